//! The decision about the next tasks of a waiting job: they start now, or they wait, perhaps for a
//! planned start.

use crate::engine::Name;
use crate::engine::model::queue::Wait;
use crate::engine::model::residents::Resident;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::preemption::Preemption;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Time;

/// When and where the next tasks of a job start.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub at: Time,
    /// The node of each task.
    pub nodes: Vec<NodeId>,
    /// The job's allocation on each of `nodes`. This is empty unless the job has an `sbatch`
    /// request.
    pub allocations: Vec<NodeAllocation>,
    /// The partition that a job with an `sbatch` request starts in.
    pub partition: Option<Name>,
    /// The replicas and tasks that must be preempted first.
    pub victims: Vec<Resident>,
    /// The jobs that Slurm preempts for a job with an `sbatch` request.
    pub preemption: Preemption,
    /// The job is too far back in the queue for Slurm to plan it, so this is only an estimate.
    pub is_estimate: bool,
}

/// The outcome of a queue pass for the next tasks of one job.
#[derive(Clone, Debug)]
pub enum Decision {
    Starts(Start),
    /// The tasks wait for this reason. They have a planned start, if one was found.
    Waits(Wait, Option<Start>),
}

impl Decision {
    /// The start, whether it is now or planned.
    pub fn start(&self) -> Option<&Start> {
        match self {
            Self::Starts(start) => Some(start),
            Self::Waits(_, start) => start.as_ref(),
        }
    }

    /// The same decision if victims left at once, as they do when the model carries out a start.
    pub fn without_grace(self) -> Self {
        match self {
            Self::Waits(_, Some(start)) if start.preemption.grace > 0 => {
                Self::Starts(Start { at: start.at - start.preemption.grace, ..start })
            }
            other => other,
        }
    }

    /// The reason why the tasks wait, if they do.
    pub fn wait(&self) -> Option<&Wait> {
        if let Self::Waits(wait, _) = self { Some(wait) } else { None }
    }
}
