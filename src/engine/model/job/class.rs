//! Groups the jobs that ask alike, to record which of them no node could take even if it were
//! empty.

use imbl::OrdSet;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::{JobId, NodeId};

/// All that decides whether an empty node could take a job's tasks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobClass {
    pub(in crate::engine) rules: Signature,
    /// How many nodes it needs at once.
    pub(in crate::engine) batch: u64,
}

/// The jobs of one class that draw on a consumer.
#[derive(Clone, Debug)]
pub struct ClassMembers {
    pub(in crate::engine) jobs: OrdSet<JobId>,
    /// A node that is up and could take a task; for a gang, enough others too, in any state.
    /// `None` if there are none.
    pub(in crate::engine) proof: Option<Vec<NodeId>>,
}

impl Cluster {
    /// Whether the job draws on a consumer, and its tasks could not start even on empty nodes.
    pub fn is_unplaceable(&self, job: &Job) -> bool {
        !self.unplaceable.is_empty()
            && self.jobs.id(&job.name).is_some_and(|id| self.unplaceable.contains(&id))
    }
}
