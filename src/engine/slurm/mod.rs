//! Slurm's own rules: what a job asks for, who may ask for it, and who goes first.

mod admission;
mod backfill;
mod books;
mod fair_share;
mod limits;
mod objection;
mod policy;
mod priority;
mod request;
mod search;
mod shape;
mod start;

pub use backfill::{Choice, Slurm};
pub use books::Books;
pub use fair_share::Standing;
pub use limits::{Each, ROOT};
pub use objection::Objection;
pub use policy::{
    Enforcement, FairShare, PartitionOptions, PartitionSpec, PartitionState, QosOptions, QosSpec,
    SchedulerOptions, SchedulerSpec,
};
pub use priority::Ranks;
pub use request::{Array, Clash, FOR_EVER, GPU, Memory, Request, SHARD, feature, is_gpu};

use crate::engine::ledger::Amounts;
use crate::engine::spec::spec;
use crate::engine::units::{Bytes, CORE};
use crate::engine::work::Resources;
use crate::engine::{Cluster, Name};

/// What a job has of one node.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Holding {
    /// As limits count them. The node loses whole cores.
    pub cpus: u64,
    /// CPUs that it also keeps from others, where it leaves threads of more than its last core
    /// unused.
    pub idle: u64,
    pub memory: Bytes,
    pub gpus: u64,
    pub resources: Resources,
}

impl Holding {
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
