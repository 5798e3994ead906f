//! The reasons why Slurm rejects a job, or keeps it waiting however much room is free.

use crate::engine::Name;
use crate::engine::model::quota::{Measure, QuotaExcess};
use crate::engine::model::slurm::policy::PartitionState;
use crate::engine::model::slurm::request::OptionConflict;

/// A rule of Slurm that stops a job.
#[derive(Clone, Debug, PartialEq)]
pub enum SlurmReason {
    /// The job names something that does not exist. `what` is Slurm's word for its kind.
    Unknown { what: &'static str, name: Name },
    /// The job names something that its user may not use. `what` is Slurm's word for its kind.
    NotAllowed { what: &'static str, name: Name },
    /// The user is not in the account, or has no account at all.
    NoAssociation { user: Name, account: Option<Name> },
    /// The job names no partition, and none is the default.
    NoDefaultPartition,
    /// `sbatch` cannot read an option or the job script. The text says why.
    Unreadable(Name),
    /// The job has options that cannot be used together.
    Clash(OptionConflict),
    /// The partition does not accept jobs, or does not start them.
    Closed { partition: Name, state: PartitionState },
    /// The job needs more than the partition's maximum, or less than its minimum.
    Bound { partition: Name, measure: Measure, bound: u64, need: u64 },
    /// No nodes could run the job, even if all were up and empty.
    NoSuchNodes,
    /// Nodes could run the job, but no one island of the topology has enough of them.
    Islands,
    /// The job asks for more shards or MPS shares than one GPU has.
    BeyondOneGpu,
    /// The job could run only with nodes that are down or drained.
    Unavailable,
    /// The job would pass a limit of its association or QOS.
    Limit(QuotaExcess),
    /// The job asks for less of a trackable resource than its QOS requires.
    TooSmall { qos: Name, resource: Name, least: u64, need: u64 },
    /// The job preempts others, which may go on running for their grace time.
    Grace,
    /// The array has more jobs than this maximum.
    ArrayTooLarge(u64),
    /// The array has an index that is not below this limit.
    ArrayIndex { index: u64, limit: u64 },
    /// The step of an array's range is not below `MaxArraySize`.
    ArrayStep { step: u64, limit: u64 },
    /// With this submission the controller would have too many jobs.
    TooManyJobs { limit: u64, present: u64 },
    /// The array already runs as many jobs as this throttle allows.
    Throttle(u64),
    /// The job waits for this other job.
    Dependency(Name),
    /// The job is held until it is released.
    Held,
    /// The job's `--begin` time has not come.
    Deferred,
}

impl SlurmReason {
    /// The word for this reason in JSON.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unknown { .. } | Self::NoDefaultPartition => "not_found",
            Self::NotAllowed { .. } | Self::NoAssociation { .. } | Self::Closed { .. } => {
                "forbidden"
            }
            Self::Unreadable(_) | Self::Clash(_) => "invalid",
            Self::Bound { .. } => "partition_limit",
            Self::NoSuchNodes | Self::Unavailable | Self::BeyondOneGpu => "no_capacity",
            Self::Limit(_)
            | Self::Throttle(_)
            | Self::ArrayTooLarge(_)
            | Self::ArrayIndex { .. }
            | Self::ArrayStep { .. }
            | Self::TooManyJobs { .. } => "over_quota",
            Self::TooSmall { .. } => "under_minimum",
            Self::Grace => "grace",
            Self::Islands => "topology",
            Self::Dependency(_) => "dependency",
            Self::Held | Self::Deferred => "held",
        }
    }

    /// Whether the reason can go away by itself, as time passes and other jobs end.
    pub fn may_clear_by_itself(&self) -> bool {
        match self {
            // The minutes that a job has used stay on the account when it ends.
            Self::Limit(excess) if matches!(excess.cap.measure, Measure::Minutes(_)) => false,
            Self::Limit(excess) => excess.need <= excess.cap.most,
            other => matches!(other, Self::Throttle(_) | Self::Dependency(_) | Self::Deferred),
        }
    }
}
