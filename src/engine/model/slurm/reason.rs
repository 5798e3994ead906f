//! Why Slurm rejects a job, or lets it wait however much is free.

use crate::engine::model::quota::{Measure, QuotaExcess};
use crate::engine::model::slurm::policy::PartitionState;
use crate::engine::model::slurm::request::OptionConflict;
use crate::engine::model::units::Name;

#[derive(Clone, Debug, PartialEq)]
pub enum SlurmReason {
    /// `what` is Slurm's word for the kind of thing, here and in the next.
    Unknown {
        what: &'static str,
        name: Name,
    },
    NotAllowed {
        what: &'static str,
        name: Name,
    },
    NoAssociation {
        user: Name,
        account: Option<Name>,
    },
    NoDefaultPartition,
    Clash(OptionConflict),
    Closed {
        partition: Name,
        state: PartitionState,
    },
    /// It needs more than the partition's `bound`; or less, if that is a minimum.
    Bound {
        partition: Name,
        measure: Measure,
        bound: u64,
        need: u64,
    },
    /// Not even if they were all up and empty.
    NoSuchNodes,
    /// Only with nodes that are down or drained.
    Unavailable,
    Limit(QuotaExcess),
    ArrayTooLarge(u64),
    Throttle(u64),
    Dependency(Name),
    Held,
    Deferred,
}

impl SlurmReason {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unknown { .. } | Self::NoDefaultPartition => "not_found",
            Self::NotAllowed { .. } | Self::NoAssociation { .. } | Self::Closed { .. } => {
                "forbidden"
            }
            Self::Clash(_) => "invalid",
            Self::Bound { .. } => "partition_limit",
            Self::NoSuchNodes | Self::Unavailable => "no_capacity",
            Self::Limit(_) | Self::Throttle(_) | Self::ArrayTooLarge(_) => "over_quota",
            Self::Dependency(_) => "dependency",
            Self::Held | Self::Deferred => "held",
        }
    }

    /// Whether it can go away as time passes and other jobs end.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Limit(excess) => excess.need <= excess.cap.most,
            other => matches!(other, Self::Throttle(_) | Self::Dependency(_) | Self::Deferred),
        }
    }
}
