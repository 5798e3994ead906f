//! Counts jobs in and out of the totals, the queue and the demand of their consumers.

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::bills::Charge;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Delta;
use crate::engine::model::table::JobId;

impl Change<'_> {
    /// Counts a job's tasks in or out of the totals, its consumer's demand, and the queue's lists
    /// of held jobs.
    pub fn count_job(&mut self, id: JobId, delta: Delta) {
        let job = &self.cluster.jobs[id];
        let JobSpec { count, hold: is_held, .. } = job.spec;
        // An arrival that has just become due must still be removed.
        if is_held
            && let Some(arrival) = job.spec.arrives
            && (delta == Delta::Remove || arrival.now > self.cluster.now())
        {
            delta.apply_to_set(&mut self.cluster.queue.arrivals, (arrival.now, id));
        }
        if job.is_pending() {
            delta.apply_to_set(&mut self.cluster.queue.pending, id);
        }
        delta.apply(&mut self.cluster.totals.tasks, count);
        delta.apply(
            &mut self.cluster.totals.held_tasks,
            if is_held { count } else { job.state.held },
        );
        if let Some(consumer) = job.consumer {
            self.unsettled.groups_to_divide.insert(job.spec.group.clone());
            let consumer = self.cluster.consumers.edit(consumer);
            let slots = if is_held { &mut consumer.held } else { &mut consumer.wanted };
            delta.apply(slots, count * job.spec.task_slots());
        }
        self.cluster.count_pending(delta, id);
    }

    /// Counts a job into every sum, index and queue. None of its tasks may be counted on a node at
    /// the time.
    pub fn enter_job(&mut self, id: JobId) {
        self.count_work_keys(WorkId::Job(id), Delta::Add);
        self.count_job(id, Delta::Add);
        self.join_class(id);
        self.requeue(id);
        self.unsettled.queue = true;
    }

    /// Undoes [`Self::enter_job`], so that any of the job's keys may be changed.
    pub fn withdraw_job(&mut self, id: JobId) {
        self.dequeue(id);
        self.leave_class(id);
        self.count_job(id, Delta::Remove);
        self.count_work_keys(WorkId::Job(id), Delta::Remove);
    }

    /// Sets how many tasks a job has, and whether it is held. A job is removed with its last task,
    /// unless it has a controller that outlives its pods.
    pub fn set_count_and_hold(&mut self, id: JobId, count: u64, hold: bool) {
        // The line and the class of a gang depend on its count.
        let is_gang = self.cluster.jobs[id].spec.gang;
        if is_gang {
            self.dequeue(id);
            self.leave_class(id);
        }
        self.count_job(id, Delta::Remove);
        let job = self.cluster.jobs.edit(id);
        job.spec.count = count;
        job.spec.hold = hold;
        if job.state.held.max(job.state.pending) > job.waiting() {
            job.limit_waiting();
        }
        let is_over = count == 0 && !job.spec.outlives_pods();
        self.count_job(id, Delta::Add);
        self.requeue(id);
        self.unsettled.queue = true;
        if is_over {
            self.remove_job(id);
        } else if is_gang {
            self.join_class(id);
        }
    }

    /// Removes a job that has no tasks left, from every list that names it.
    pub fn remove_job(&mut self, id: JobId) {
        self.remove_job_with_event(id, EventKind::JobFinished);
    }

    /// Removes a job that has no running tasks, and records why.
    pub fn remove_job_with_event(&mut self, id: JobId, event: EventKind) {
        // An empty charge keeps the job on the list of bills.
        self.add_to_bill(id, Charge::default());
        self.withdraw_job(id);
        let name = self.cluster.jobs[id].name.clone();
        let is_part = self.cluster.jobs[id].spec.part_of().is_some();
        self.cluster.jobs.remove(&name);
        if !is_part {
            self.record_event(event, &name, None);
        }
    }

    /// Lowers a job's count. The tasks that are dropped must not be running.
    pub fn drop_tasks(&mut self, id: JobId, tasks: u64) {
        let spec = &self.cluster.jobs[id].spec;
        self.set_count_and_hold(id, spec.count - tasks, spec.hold);
    }

    /// Cuts a job down to its running tasks and detaches it from its consumer. The consumer's
    /// figures are left out of date, so this is only for a copy whose share tree is dropped.
    pub fn detach_job(&mut self, id: JobId) {
        self.drop_tasks(id, self.cluster.jobs[id].waiting());
        if self.cluster.jobs.get(id).is_some() {
            self.leave_class(id);
            self.cluster.jobs.edit(id).consumer = None;
        }
    }
}
