//! Starting and stopping tasks, with the ledgers, the queue and each consumer's figures kept true.

use crate::engine::change::Change;
use crate::engine::event::EventKind;
use crate::engine::jobs::bills::Charge;
use crate::engine::jobs::{Task, TaskId};
use crate::engine::ledger::Entry;
use crate::engine::place::WorkId;
use crate::engine::table::{JobId, NodeId};
use crate::engine::units::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Ended,
    /// Its node was lost or drained, or it must move.
    PutBack,
    Reclaimed,
    Preempted,
}

impl Change<'_> {
    /// Counts a job's tasks in or out of the totals and its consumer's demand.
    pub(in crate::engine) fn post_job(&mut self, id: JobId, entry: Entry) {
        let job = &self.cluster.jobs[id];
        let (count, held, slots) =
            (job.spec.count, job.spec.hold, job.spec.count * job.spec.task_slots());
        if let Some(arrives) = job
            .spec
            .arrives
            .filter(|it| held && (entry == Entry::Remove || it.now > self.cluster.now()))
        {
            entry.post_member(&mut self.cluster.queue.arrivals, (arrives.now, id));
        }
        if job.is_pending() {
            entry.post_member(&mut self.cluster.queue.pending, id);
        }
        entry.post(&mut self.cluster.totals.tasks, count);
        entry.post(&mut self.cluster.totals.held_tasks, if held { count } else { job.state.held });
        if let Some(consumer) = job.consumer {
            self.unsettled.divisions.insert(job.spec.group.clone());
            let consumer = self.cluster.consumers.edit(consumer);
            entry.post(if held { &mut consumer.held } else { &mut consumer.wanted }, slots);
        }
        self.cluster.post_pending(entry, id);
    }

    /// Counts a job in everywhere, while none of its tasks is counted.
    pub(in crate::engine) fn enter_job(&mut self, id: JobId) {
        self.post_work(WorkId::Job(id), Entry::Add);
        self.post_job(id, Entry::Add);
        self.join_class(id);
        self.requeue(id);
        self.unsettled.queue = true;
    }

    /// The reverse, so that any of its keys may change.
    pub(in crate::engine) fn withdraw_job(&mut self, id: JobId) {
        self.dequeue(id);
        self.leave_class(id);
        self.post_job(id, Entry::Remove);
        self.post_work(WorkId::Job(id), Entry::Remove);
    }

    /// Changes a job's count and hold. A job goes with its last task, unless its controller stays.
    pub(in crate::engine) fn edit_job(&mut self, id: JobId, count: u64, hold: bool) {
        let is_gang = self.cluster.jobs[id].spec.gang;
        if is_gang {
            self.dequeue(id);
            self.leave_class(id);
        }
        self.post_job(id, Entry::Remove);
        let job = self.cluster.jobs.edit(id);
        job.spec.count = count;
        job.spec.hold = hold;
        if job.state.held.max(job.state.pending) > job.waiting() {
            job.limit_waiting();
        }
        let is_over = count == 0 && !job.spec.outlives_pods();
        self.post_job(id, Entry::Add);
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
            self.tell(EventKind::JobFinished, &name, None);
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

    pub(super) fn post_task(&mut self, id: TaskId, task: Task, entry: Entry) {
        let cluster = &mut self.cluster;
        entry.post(&mut cluster.jobs.edit(task.job).running, 1);
        let job = &cluster.jobs[task.job];
        let (slots, kind) = (job.spec.task_slots(), job.spec.job_type);
        entry.post_member(&mut cluster.tasks_by_node, (task.node, id));
        entry.post_member(&mut cluster.tasks_by_job, (task.job, id));
        if let Some(duration) = job.spec.duration {
            entry.post_member(&mut cluster.task_ends, (task.started + duration, id));
        }
        if let Some(user) = &job.spec.user {
            let running = cluster.user_slots.entry((user.clone(), kind)).or_default();
            entry.post(running, slots);
            if *running == 0 {
                cluster.user_slots.remove(&(user.clone(), kind));
            }
        }
        if let Some(leaf) = job.consumer {
            entry.post_member(&mut cluster.tasks_by_consumer, (leaf, id));
            let reviewed = self.unsettled.uses.entry(job.spec.group.clone()).or_default();
            if cluster.unplaceable.contains(&task.job) {
                // Such a task is demand only while it runs.
                self.unsettled.divisions.insert(job.spec.group.clone());
            }
            let mut next = Some(leaf);
            while let Some(id) = next {
                let consumer = cluster.consumers.edit(id);
                entry.post(&mut consumer.used, slots);
                next = consumer.parent;
                reviewed.insert(id);
            }
        }
        self.post_resident(WorkId::Job(task.job), task.node, entry, false);
        self.requeue(task.job);
    }

    pub(in crate::engine) fn start_task(
        &mut self,
        job: JobId,
        node: NodeId,
        started: Time,
    ) -> TaskId {
        let is_new_pod = self.cluster.jobs[job].spec.is_workload() && !self.loading;
        let ordinal = if is_new_pod { self.bind_claims(job, node) } else { None };
        let (id, task) = (self.cluster.next_task, Task { job, node, started });
        self.cluster.next_task += 1;
        self.cluster.tasks.insert(id, task);
        self.post_task(id, task, Entry::Add);
        if is_new_pod {
            self.started_pod(id, task, ordinal);
        }
        self.doubt(WorkId::Job(job), node);
        self.tell(EventKind::TasksStarted, &self.cluster.jobs[job].name.clone(), Some(node));
        id
    }

    pub(in crate::engine) fn stop_task(&mut self, id: TaskId, why: Stop) {
        let Some(task) = self.cluster.tasks.remove(&id) else { return };
        self.book_stopped(&task);
        self.post_task(id, task, Entry::Remove);
        self.opened(task.node);
        self.unsettled.queue = true;
        let job = &self.cluster.jobs[task.job];
        let (name, size) = (job.name.clone(), (job.spec.group.clone(), job.spec.request()));
        let event = match why {
            Stop::Ended => EventKind::TasksEnded,
            Stop::PutBack => EventKind::TasksPutBack,
            Stop::Reclaimed => EventKind::TasksReclaimed,
            Stop::Preempted => EventKind::TasksPreempted,
        };
        self.tell(event, &name, Some(task.node));
        if self.cluster.jobs[task.job].spec.is_workload() {
            self.stopped_pod(id, task, why);
        } else if why == Stop::Ended {
            *self.unsettled.vacated.entry(size).or_default() += 1;
            self.drop_tasks(task.job, 1);
        } else {
            self.disturbed_jobs.insert(task.job);
            self.leave_partition(task.job);
        }
    }

    /// A Slurm job that is requeued may start in any of the partitions that it asked for.
    fn leave_partition(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        if job.running == 0 && job.state.partition.is_some() {
            self.withdraw_job(id);
            self.cluster.jobs.edit(id).state_mut().partition = None;
            self.enter_job(id);
        }
    }

    /// Gives all of a job's tasks, where they run, to another that has the same size and room in
    /// its count.
    pub(in crate::engine) fn hand_over_tasks(&mut self, from: JobId, to: JobId) {
        for id in self.cluster.tasks_of_job(from).collect::<Vec<_>>() {
            let task = self.cluster.tasks[&id];
            self.post_task(id, task, Entry::Remove);
            self.cluster.tasks.insert(id, Task { job: to, ..task });
            self.post_task(id, Task { job: to, ..task }, Entry::Add);
        }
    }

    /// Sends a task back to wait, and with it those that started together with it.
    pub(in crate::engine) fn put_back(&mut self, id: TaskId, why: Stop) {
        let Some(&Task { job, .. }) = self.cluster.tasks.get(&id) else { return };
        let spec = &self.cluster.jobs[job].spec;
        let tasks = if spec.gang || spec.together {
            self.cluster.tasks_of_job(job).collect()
        } else {
            vec![id]
        };
        for task in tasks {
            self.stop_task(task, why);
        }
    }
}
