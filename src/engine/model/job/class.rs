//! Groups the jobs that have the same needs, to record which of them no node could take even if it
//! were empty. The waiting tasks of such jobs do not count as demand in a share tree.

use imbl::OrdSet;

use crate::engine::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::{JobId, NodeId};

/// Everything that decides whether empty nodes could take a job's tasks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobClass {
    /// The inputs of the placement rules that look only at the node itself.
    pub(in crate::engine) rules: Signature,
    /// How many nodes the job needs at once.
    pub(in crate::engine) batch: u64,
}

/// The jobs of one class that draw on a consumer.
#[derive(Clone, Debug)]
pub struct ClassMembers {
    pub(in crate::engine) jobs: OrdSet<JobId>,
    /// Nodes that show that the jobs could run: one that is up and could take a task, and for a
    /// gang enough others in any state. It is `None` if there are no such nodes.
    pub(in crate::engine) witness_nodes: Option<Vec<NodeId>>,
}

impl Cluster {
    /// Whether the job draws on a consumer, and its tasks could not start even on empty nodes.
    pub fn is_unplaceable(&self, job: &Job) -> bool {
        !self.unplaceable.is_empty()
            && self.jobs.id(&job.name).is_some_and(|id| self.unplaceable.contains(&id))
    }
}
