//! The decision about the next tasks of a waiting job: they start now, or they wait, perhaps for a
//! planned start.

use crate::engine::model::queue::Wait;
use crate::engine::model::residents::Resident;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Name, Time};

#[derive(Clone, Debug, Default)]
pub struct Start {
    pub at: Time,
    pub nodes: Vec<NodeId>,
    /// Only of a job with a Slurm request: what it has of each node, and where.
    pub holdings: Vec<NodeAllocation>,
    pub partition: Option<Name>,
    pub victims: Vec<Resident>,
}

/// Of a job's next tasks.
#[derive(Clone, Debug)]
pub enum Decision {
    Starts(Start),
    Waits(Wait, Option<Start>),
}

impl Decision {
    pub fn start(&self) -> Option<&Start> {
        match self {
            Self::Starts(start) => Some(start),
            Self::Waits(_, start) => start.as_ref(),
        }
    }

    pub fn wait(&self) -> Option<&Wait> {
        if let Self::Waits(wait, _) = self { Some(wait) } else { None }
    }
}
