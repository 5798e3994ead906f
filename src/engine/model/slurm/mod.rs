//! The data of a Slurm site: its policy, and the requests and allocations of its jobs.

pub mod policy;
pub mod reason;
pub mod request;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::request::Request;
use crate::engine::model::spec::spec;
use crate::engine::model::units::{Bytes, CORE, Name};
use crate::engine::model::work::Resources;

/// What a job has of one node.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct NodeAllocation {
    /// As limits count them. The node loses whole cores.
    pub cpus: u64,
    /// CPUs that it also keeps from others, where it leaves threads of more than its last core
    /// unused.
    pub idle: u64,
    pub memory: Bytes,
    pub gpus: u64,
    pub resources: Resources,
}

impl NodeAllocation {
    pub fn taken(&self) -> u64 {
        self.cpus.saturating_add(self.idle)
    }

    /// Limits count `cpus` of the `lost` that a node with so many `threads` to a core loses.
    pub fn count(&mut self, cpus: u64, lost: u64, threads: u64) {
        (self.cpus, self.idle) =
            (cpus, if cpus.next_multiple_of(threads) < lost { lost - cpus } else { 0 });
    }

    pub fn amounts(&self) -> Amounts {
        Amounts {
            threads: self.taken().saturating_mul(CORE),
            slots: self.taken(),
            memory: self.memory,
            gpus: self.gpus,
            storage: 0,
        }
    }
}

spec!(
    /// The keys of a Slurm job. A job with an `sbatch` request runs as one task on each of its nodes.
    SlurmSpec,
    SlurmOptions {
        sbatch: Option<Request> = None,

        array: Option<Name> = None,
        throttle: Option<u64> = None,
    }
);

impl Cluster {
    /// `None` unless Slurm schedules the group.
    pub fn scheduler(&self, group: &str) -> Option<&SchedulerSpec> {
        self.catalog.schedulers.get(group)
    }

    pub fn has_slurm(&self) -> bool {
        !self.catalog.schedulers.is_empty()
    }
}
