//! A job of equal tasks, and its running tasks.

pub mod bills;
pub mod class;
pub mod cost;
pub mod drf;
pub mod entry;
pub mod kind;
pub mod spec;
pub mod state;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::model::ask::Ask;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::queue::WaitingLine;
use crate::engine::model::table::{ConsumerId, JobId, NodeId};
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};

/// A job in a cluster. Its running tasks are in [`Cluster::tasks`].
#[derive(Clone, Debug)]
pub struct Job {
    pub name: Name,
    pub spec: JobSpec,
    pub state: Arc<JobState>,
    /// How many of its tasks are running.
    pub running: u64,
    /// The names of a workload's Pending pods, where they are known.
    pub pending_pods: Vec<Name>,
    /// The leaf of the share tree that the job draws on.
    pub consumer: Option<ConsumerId>,
    /// The line of the queue that the job waits in. It is `None` if the job is not in the queue.
    pub(in crate::engine) line: Option<Arc<WaitingLine>>,
    /// Whether the pods that were Pending in the snapshot stay out of the queue.
    pub(in crate::engine) keeps_held_pods_out: bool,
}

impl Job {
    /// A name for the pending jobs of a Slurm array that stays the same while some of them start.
    pub fn name_of_pending_array(array: &str) -> String {
        format!("{array}_[]")
    }

    /// The name by which Slurm knows the job. For a pending array it has the indexes, as in
    /// `5_[4-20]`.
    pub fn slurm_id(&self) -> String {
        let indexes = self.spec.sbatch().and_then(|request| request.array.as_ref());
        match (self.name.strip_suffix("_[]"), indexes) {
            (Some(array), Some(indexes)) => format!("{array}_[{}]", indexes.text),
            _ => self.name.to_string(),
        }
    }
    /// A job with no running tasks that is not in any cluster yet, such as one that a question is
    /// about.
    pub fn new_unstarted(name: Name, spec: JobSpec, consumer: Option<ConsumerId>) -> Self {
        let state = JobState::initial().clone();
        Self {
            name,
            spec,
            state,
            running: 0,
            pending_pods: Vec::new(),
            consumer,
            line: None,
            keeps_held_pods_out: false,
        }
    }

    pub(in crate::engine) fn state_mut(&mut self) -> &mut JobState {
        Arc::make_mut(&mut self.state)
    }

    /// Lowers the counts of held and Pending pods, if the job has fewer pods without a node than
    /// that.
    pub(in crate::engine) fn limit_waiting(&mut self) {
        let waiting = self.spec.count.saturating_sub(self.running);
        if self.state.held.max(self.state.pending) > waiting {
            let state = self.state_mut();
            state.held = state.held.min(waiting);
            state.pending = state.pending.min(waiting);
        }
        self.pending_pods.truncate(self.state.pending as usize);
    }

    /// The tags that its nodes must have one of. Under Slurm these are its partitions, and a job
    /// that has started keeps to the one that it started in.
    pub fn on(&self) -> &[Name] {
        self.ask(None).on
    }

    /// One task of the job, as the placer sees it.
    pub fn ask(&self, id: Option<JobId>) -> Ask<'_> {
        Ask::task_in_state(id, &self.spec, &self.state)
    }

    /// Tasks that are not running, held or not.
    pub fn waiting(&self) -> u64 {
        self.spec.count - self.running
    }

    /// How many tasks must start together the next time that the job starts any.
    pub fn next_start_size(&self) -> u64 {
        if self.spec.together && !self.spec.gang {
            self.waiting().max(1)
        } else {
            self.spec.batch()
        }
    }

    /// Whether the job was pending in a snapshot of Slurm, and has not been released since.
    pub fn is_pending(&self) -> bool {
        self.spec.hold && self.state.queued
    }
}

/// Identifies a running task. A task that starts later has a higher id.
pub type TaskId = u64;

/// A running task.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub job: JobId,
    pub node: NodeId,
    pub started: Time,
}

impl Cluster {
    /// A job's running tasks on each node, oldest first.
    pub fn tasks_by_node(&self, job: JobId) -> BTreeMap<NodeId, Vec<TaskId>> {
        let mut nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for task in self.tasks_of_job(job) {
            nodes.entry(self.tasks[&task].node).or_default().push(task);
        }
        nodes
    }
}
