//! The state of a job: the facts that come from scheduling it, and not from its submitter.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use crate::engine::Name;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::spec::spec;
use crate::engine::model::units::{Clock, Seconds};

spec!(
    /// The scheduling state of a job. Most of it comes from a snapshot of Kubernetes or Slurm.
    JobState,
    JobStateOptions {
        /// How many pods were Pending in the snapshot. They do not start when the file is opened.
        held: u64 = 0,
        /// How many pods exist without a node. They count against quotas.
        pending: u64 = 0,
        /// Whether the job was pending in a snapshot of Slurm. It then keeps its place in the queue
        /// while it is held.
        queued: bool = false,
        /// When a job that was pending in a snapshot of Slurm had been submitted.
        submitted: Option<Clock> = None,
        /// Slurm's own reason why the job was pending.
        slurm_reason: Option<Name> = None,
        /// When Slurm expected the job to start, if it had planned no nodes for it.
        expected: Option<Clock> = None,
        /// The nodes on which Slurm planned to start the job.
        planned: Vec<Name> = Vec::new(),
        /// When Slurm planned to start the job.
        planned_for: Option<Clock> = None,
        /// The partition that Slurm started the job in, if the job asked for several.
        partition: Option<Name> = None,
        /// How long the job had run when it was imported.
        ran: Seconds = 0,
        /// The job's allocation on each node where that differs from the size in its spec.
        holds: BTreeMap<Name, NodeAllocation> = BTreeMap::new(),
    }
);

impl JobState {
    /// The state of a job that has just been submitted. All such jobs share one copy.
    pub fn initial() -> &'static Arc<Self> {
        static INITIAL: LazyLock<Arc<JobState>> = LazyLock::new(Arc::default);
        &INITIAL
    }

    /// Slurm's own estimate of the job's start.
    pub fn slurm_start(&self) -> Option<Clock> {
        self.planned_for.or(self.expected)
    }

    /// Wraps the state for storing in a job. The initial state takes no new allocation.
    pub fn shared(self) -> Arc<Self> {
        if self == **Self::initial() { Self::initial().clone() } else { Arc::new(self) }
    }
}
