//! The data of a Slurm site: its policy, and the requests and allocations of its jobs.

mod constraint;
pub mod gres;
mod implied;
pub mod policy;
pub mod preemption;
pub mod reason;
pub mod request;
pub mod tenants;

use crate::engine::model::ledger::Amounts;
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::spec::spec;
use crate::engine::model::units::{Bytes, CORE};
use crate::engine::model::work::Resources;
use crate::engine::{Cluster, Name};

/// The resources that Slurm gives a job on one node.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct NodeAllocation {
    /// The CPUs that limits count. The node itself loses whole cores.
    pub cpus: u64,
    /// More CPUs that the job keeps from others, but that limits do not count. A job has these if
    /// it leaves threads unused on more than its last core.
    pub idle: u64,
    pub memory: Bytes,
    pub gpus: u64,
    pub resources: Resources,
}

impl NodeAllocation {
    /// The CPUs that no other job can use.
    pub fn cpus_kept_from_others(&self) -> u64 {
        self.cpus.saturating_add(self.idle)
    }

    /// Records that limits count `counted` CPUs, of the `lost` CPUs that the node gives up.
    pub fn set_counted_cpus(&mut self, counted: u64, lost: u64, threads_per_core: u64) {
        self.cpus = counted;
        // Rounding up to a whole core happens anyway, so only a larger gap is recorded.
        let has_gap = counted.next_multiple_of(threads_per_core) < lost;
        self.idle = if has_gap { lost - counted } else { 0 };
    }

    /// The allocation as amounts in a node's ledger. Each CPU takes one thread and one slot.
    pub fn amounts(&self) -> Amounts {
        Amounts {
            threads: self.cpus_kept_from_others().saturating_mul(CORE),
            slots: self.cpus_kept_from_others(),
            memory: self.memory,
            gpus: self.gpus,
            storage: 0,
        }
    }
}

spec!(
    /// The keys that only a Slurm job has. A job with an `sbatch` request runs as one task on each
    /// of its nodes.
    SlurmSpec,
    SlurmOptions {
        /// The options that the job was submitted with.
        sbatch: Option<SbatchRequest> = None,
        /// The name that the job's user gave it. Many jobs may have the same.
        job_name: Option<Name> = None,
        /// The name of the job array that the job belongs to.
        array: Option<Name> = None,
        /// How many jobs of that array may run at once.
        throttle: Option<u64> = None,
    }
);

impl Cluster {
    /// Slurm's settings for a group. It is `None` unless Slurm schedules the group.
    pub fn scheduler(&self, group: &str) -> Option<&SchedulerSpec> {
        self.catalog.schedulers.get(group)
    }

    /// Whether Slurm schedules any group.
    pub fn has_slurm(&self) -> bool {
        !self.catalog.schedulers.is_empty()
    }
}
