//! The planned figures of a consumer, and the faults that make a share tree impossible.

use crate::engine::Name;
use crate::engine::model::units::{Decimal, Seconds};

/// Why a share tree, or a job's place in it, is not valid. If the tree has windows, `at` is the
/// time of day from which the fault holds.
#[derive(Clone, Debug)]
pub enum PlanFault {
    /// The consumers own more slots than the group has. The sum first passes that at `consumer`.
    OverPlanned { group: Name, consumer: Name, planned: u64, slots: u64, at: Option<Seconds> },
    /// A branch states less for `key` than its children do together.
    BelowChildren {
        consumer: Name,
        key: &'static str,
        stated: u64,
        children: u64,
        at: Option<Seconds>,
    },
    /// A consumer's `hybrid_reserve` is above its `hybrid_own`.
    ReserveAboveOwn { consumer: Name, reserve: u64, own: u64, at: Option<Seconds> },
    /// The group has a share tree, and the job names no consumer.
    ConsumerRequired { job: Name, group: Name },
    /// A job names a branch as its consumer. If `job` is `None`, the branch states a `demand`.
    NotALeaf { consumer: Name, job: Option<Name> },
    /// The consumer's path is too deep, or has an empty part.
    BadPath { consumer: Name },
}

impl PlanFault {
    /// The consumer that is at fault, if there is one.
    pub fn consumer(&self) -> Option<&Name> {
        match self {
            Self::OverPlanned { consumer, .. }
            | Self::BelowChildren { consumer, .. }
            | Self::ReserveAboveOwn { consumer, .. }
            | Self::NotALeaf { consumer, .. }
            | Self::BadPath { consumer } => Some(consumer),
            Self::ConsumerRequired { .. } => None,
        }
    }
}

/// The keys of a consumer at one time of day, with its open windows applied and its defaults filled
/// in. [`super::ConsumerSpec`] explains each key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlannedFigures {
    pub ratio: Decimal,
    pub own: u64,
    pub hybrid_own: u64,
    pub hybrid_reserve: u64,
    pub share_limit: Option<u64>,
    pub lend_limit: Option<u64>,
    pub borrow_limit: Option<u64>,
    pub rank: Option<u64>,
    pub grace: Seconds,
}
