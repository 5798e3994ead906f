//! Counts jobs in and out of the totals, the queue and the demand of their consumers.

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::bills::Charge;
use crate::engine::model::ledger::Delta;
use crate::engine::model::table::JobId;

impl Change<'_> {
    /// Counts a job's tasks in or out of the totals and its consumer's demand.
    pub(in crate::engine) fn count_job(&mut self, id: JobId, delta: Delta) {
        let job = &self.cluster.jobs[id];
        let (count, held, slots) =
            (job.spec.count, job.spec.hold, job.spec.count * job.spec.task_slots());
        if let Some(arrives) = job
            .spec
            .arrives
            .filter(|it| held && (delta == Delta::Remove || it.now > self.cluster.now()))
        {
            delta.apply_to_set(&mut self.cluster.queue.arrivals, (arrives.now, id));
        }
        if job.is_pending() {
            delta.apply_to_set(&mut self.cluster.queue.pending, id);
        }
        delta.apply(&mut self.cluster.totals.tasks, count);
        delta.apply(&mut self.cluster.totals.held_tasks, if held { count } else { job.state.held });
        if let Some(consumer) = job.consumer {
            self.unsettled.divisions.insert(job.spec.group.clone());
            let consumer = self.cluster.consumers.edit(consumer);
            delta.apply(if held { &mut consumer.held } else { &mut consumer.wanted }, slots);
        }
        self.cluster.count_pending(delta, id);
    }

    /// Counts a job in everywhere, while none of its tasks is counted.
    pub(in crate::engine) fn enter_job(&mut self, id: JobId) {
        self.count_work(WorkId::Job(id), Delta::Add);
        self.count_job(id, Delta::Add);
        self.join_class(id);
        self.requeue(id);
        self.unsettled.queue = true;
    }

    /// The reverse, so that any of its keys may change.
    pub(in crate::engine) fn withdraw_job(&mut self, id: JobId) {
        self.dequeue(id);
        self.leave_class(id);
        self.count_job(id, Delta::Remove);
        self.count_work(WorkId::Job(id), Delta::Remove);
    }

    /// Changes a job's count and hold. A job goes with its last task, unless its controller stays.
    pub(in crate::engine) fn edit_job(&mut self, id: JobId, count: u64, hold: bool) {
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
    pub(in crate::engine) fn remove_job(&mut self, id: JobId) {
        self.book(id, Charge::default());
        self.withdraw_job(id);
        let name = self.cluster.jobs[id].name.clone();
        let is_part = self.cluster.jobs[id].spec.part_of().is_some();
        self.cluster.jobs.remove(&name);
        if !is_part {
            self.record_event(EventKind::JobFinished, &name, None);
        }
    }

    pub(in crate::engine) fn drop_tasks(&mut self, id: JobId, tasks: u64) {
        let spec = &self.cluster.jobs[id].spec;
        self.edit_job(id, spec.count - tasks, spec.hold);
    }

    /// Cuts a job down to its running tasks and parts it from its consumer, whose figures are not
    /// kept true.
    pub(in crate::engine) fn detach_job(&mut self, id: JobId) {
        self.drop_tasks(id, self.cluster.jobs[id].waiting());
        if self.cluster.jobs.get(id).is_some() {
            self.leave_class(id);
            self.cluster.jobs.edit(id).consumer = None;
        }
    }
}
