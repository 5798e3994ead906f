//! Starts and stops tasks, and keeps the ledgers, the queue and each consumer's use true. Nothing
//! here tests a rule or refuses.

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::{Task, TaskId};
use crate::engine::model::ledger::Delta;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::Time;
use crate::engine::place::placer::Placement;

/// Why a task leaves its node. After any reason but `Ended`, the task waits to start again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    Ended,
    /// The task's node was lost or drained, or the task must move.
    PutBack,
    /// The task's consumer has used more than it is allocated.
    Reclaimed,
    Preempted,
}

impl Change<'_> {
    /// Counts a running task in or out of its job, its node, its user's slots, its consumers and
    /// the indexes of tasks.
    pub fn count_task(&mut self, id: TaskId, task: Task, delta: Delta) {
        let cluster = &mut self.cluster;
        delta.apply(&mut cluster.jobs.edit(task.job).running, 1);
        let job = &cluster.jobs[task.job];
        let slots = job.spec.task_slots();
        let job_type = job.spec.job_type;
        delta.apply_to_set(&mut cluster.tasks_by_node, (task.node, id));
        delta.apply_to_set(&mut cluster.tasks_by_job, (task.job, id));
        if let Some(duration) = job.spec.duration {
            delta.apply_to_set(&mut cluster.task_ends, (task.started + duration, id));
        }
        if let Some(user) = &job.spec.user {
            let running = cluster.user_slots.entry((user.clone(), job_type)).or_default();
            delta.apply(running, slots);
            if *running == 0 {
                cluster.user_slots.remove(&(user.clone(), job_type));
            }
        }
        if let Some(leaf) = job.consumer {
            delta.apply_to_set(&mut cluster.tasks_by_consumer, (leaf, id));
            let changed_consumers =
                self.unsettled.consumers.entry(job.spec.group.clone()).or_default();
            if cluster.unplaceable.contains(&task.job) {
                // The tasks of an unplaceable job count as demand only while they run.
                self.unsettled.groups_to_divide.insert(job.spec.group.clone());
            }
            let mut next = Some(leaf);
            while let Some(id) = next {
                let consumer = cluster.consumers.edit(id);
                delta.apply(&mut consumer.used, slots);
                next = consumer.parent;
                changed_consumers.insert(id);
            }
        }
        self.count_resident(WorkId::Job(task.job), task.node, delta, false);
        self.requeue(task.job);
    }

    /// Starts one of the job's waiting tasks on a node. `started` is in the past for a task that is
    /// loaded from a file.
    pub fn start_task(&mut self, job: JobId, node: NodeId, started: Time) -> TaskId {
        let is_new_pod = self.cluster.jobs[job].spec.is_workload() && !self.loading;
        let ordinal = if is_new_pod { self.bind_claims(job, node) } else { None };
        let id = self.cluster.next_task;
        let task = Task { job, node, started };
        self.cluster.next_task += 1;
        self.cluster.tasks.insert(id, task);
        self.count_task(id, task, Delta::Add);
        if is_new_pod {
            self.after_pod_start(id, task, ordinal);
        }
        self.note_placement_caveats(WorkId::Job(job), node);
        self.record_event(
            EventKind::TasksStarted,
            &self.cluster.jobs[job].name.clone(),
            Some(node),
        );
        id
    }

    /// Takes one task off its node, if it is still running. The rest of its gang stays: see
    /// [`Self::put_back`].
    pub fn stop_task(&mut self, id: TaskId, reason: StopReason) {
        let Some(task) = self.cluster.tasks.remove(&id) else { return };
        self.bill_stopped_task(&task);
        self.count_task(id, task, Delta::Remove);
        self.note_gained_room(task.node);
        self.unsettled.queue = true;
        let job = &self.cluster.jobs[task.job];
        let name = job.name.clone();
        let size = (job.spec.group.clone(), job.spec.request());
        let event = match reason {
            StopReason::Ended => EventKind::TasksEnded,
            StopReason::PutBack => EventKind::TasksPutBack,
            StopReason::Reclaimed => EventKind::TasksReclaimed,
            StopReason::Preempted => EventKind::TasksPreempted,
        };
        self.record_event(event, &name, Some(task.node));
        if self.cluster.jobs[task.job].spec.is_workload() {
            self.after_pod_stop(id, task, reason);
        } else if reason == StopReason::Ended {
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

    /// Gives all of a job's running tasks to another job without moving them. The other job must
    /// have the same size of task, and a count that is high enough.
    pub fn hand_over_tasks(&mut self, from: JobId, to: JobId) {
        for id in self.cluster.tasks_of_job(from).collect::<Vec<_>>() {
            let task = self.cluster.tasks[&id];
            self.count_task(id, task, Delta::Remove);
            self.cluster.tasks.insert(id, Task { job: to, ..task });
            self.count_task(id, Task { job: to, ..task }, Delta::Add);
        }
    }

    /// Sends a task back to wait, along with the tasks that had to start together with it. That
    /// costs a Kubernetes Job one of its retries.
    pub fn put_back(&mut self, id: TaskId, reason: StopReason) {
        let Some(&Task { job, .. }) = self.cluster.tasks.get(&id) else { return };
        let spec = &self.cluster.jobs[job].spec;
        let tasks = if spec.gang || spec.together {
            self.cluster.tasks_of_job(job).collect()
        } else {
            vec![id]
        };
        let failing_job = self.spend_retry(id);
        for task in tasks {
            self.stop_task(task, reason);
        }
        if let Some(job) = failing_job {
            self.fail_job(job);
        }
    }

    /// Preempts the victims of a placement, and starts a task of the job on each of its nodes.
    pub fn start_placed(&mut self, id: JobId, placement: Placement) {
        for node in self.preempt_victims(placement) {
            self.start_task(id, node, self.cluster.now());
            self.starts += 1;
        }
    }
}
