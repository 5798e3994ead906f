//! Starting and stopping tasks, with the ledgers, the queue and each consumer's figures kept true.

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::{Task, TaskId};
use crate::engine::model::ledger::Delta;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::Time;
use crate::engine::place::placer::Placement;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    Ended,
    /// Its node was lost or drained, or it must move.
    PutBack,
    Reclaimed,
    Preempted,
}

impl Change<'_> {
    pub(in crate::engine) fn count_task(&mut self, id: TaskId, task: Task, delta: Delta) {
        let cluster = &mut self.cluster;
        delta.apply(&mut cluster.jobs.edit(task.job).running, 1);
        let job = &cluster.jobs[task.job];
        let (slots, kind) = (job.spec.task_slots(), job.spec.job_type);
        delta.apply_to_set(&mut cluster.tasks_by_node, (task.node, id));
        delta.apply_to_set(&mut cluster.tasks_by_job, (task.job, id));
        if let Some(duration) = job.spec.duration {
            delta.apply_to_set(&mut cluster.task_ends, (task.started + duration, id));
        }
        if let Some(user) = &job.spec.user {
            let running = cluster.user_slots.entry((user.clone(), kind)).or_default();
            delta.apply(running, slots);
            if *running == 0 {
                cluster.user_slots.remove(&(user.clone(), kind));
            }
        }
        if let Some(leaf) = job.consumer {
            delta.apply_to_set(&mut cluster.tasks_by_consumer, (leaf, id));
            let reviewed = self.unsettled.uses.entry(job.spec.group.clone()).or_default();
            if cluster.unplaceable.contains(&task.job) {
                // Such a task is demand only while it runs.
                self.unsettled.divisions.insert(job.spec.group.clone());
            }
            let mut next = Some(leaf);
            while let Some(id) = next {
                let consumer = cluster.consumers.edit(id);
                delta.apply(&mut consumer.used, slots);
                next = consumer.parent;
                reviewed.insert(id);
            }
        }
        self.count_resident(WorkId::Job(task.job), task.node, delta, false);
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
        self.count_task(id, task, Delta::Add);
        if is_new_pod {
            self.started_pod(id, task, ordinal);
        }
        self.note_placement_caveats(WorkId::Job(job), node);
        self.record_event(
            EventKind::TasksStarted,
            &self.cluster.jobs[job].name.clone(),
            Some(node),
        );
        id
    }

    pub(in crate::engine) fn stop_task(&mut self, id: TaskId, why: StopReason) {
        let Some(task) = self.cluster.tasks.remove(&id) else { return };
        self.book_stopped(&task);
        self.count_task(id, task, Delta::Remove);
        self.note_gained_room(task.node);
        self.unsettled.queue = true;
        let job = &self.cluster.jobs[task.job];
        let (name, size) = (job.name.clone(), (job.spec.group.clone(), job.spec.request()));
        let event = match why {
            StopReason::Ended => EventKind::TasksEnded,
            StopReason::PutBack => EventKind::TasksPutBack,
            StopReason::Reclaimed => EventKind::TasksReclaimed,
            StopReason::Preempted => EventKind::TasksPreempted,
        };
        self.record_event(event, &name, Some(task.node));
        if self.cluster.jobs[task.job].spec.is_workload() {
            self.stopped_pod(id, task, why);
        } else if why == StopReason::Ended {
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
            self.count_task(id, task, Delta::Remove);
            self.cluster.tasks.insert(id, Task { job: to, ..task });
            self.count_task(id, Task { job: to, ..task }, Delta::Add);
        }
    }

    /// Sends a task back to wait, and with it those that started together with it.
    pub(in crate::engine) fn put_back(&mut self, id: TaskId, why: StopReason) {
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

    pub(in crate::engine) fn start_placed(&mut self, id: JobId, placement: Placement) {
        for node in self.preempt_victims(placement) {
            self.start_task(id, node, self.cluster.now());
            self.starts += 1;
        }
    }
}
