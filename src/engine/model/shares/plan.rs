//! The planned figures of a consumer, and the faults that make a plan impossible.

use crate::engine::model::units::{Decimal, Name, Seconds};

/// `at` is the time of day from which the fault holds, if windows are involved.
#[derive(Clone, Debug)]
pub enum PlanFault {
    /// `consumer` is the one with which the sum passes what the group has.
    OverPlanned {
        group: Name,
        consumer: Name,
        planned: u64,
        slots: u64,
        at: Option<Seconds>,
    },
    BelowChildren {
        consumer: Name,
        key: &'static str,
        stated: u64,
        children: u64,
        at: Option<Seconds>,
    },
    ReserveAboveOwn {
        consumer: Name,
        reserve: u64,
        own: u64,
        at: Option<Seconds>,
    },
    ConsumerRequired {
        job: Name,
        group: Name,
    },
    /// `job` is `None` where it is declared demand that sits on a branch.
    NotALeaf {
        consumer: Name,
        job: Option<Name>,
    },
    BadPath {
        consumer: Name,
    },
}

impl PlanFault {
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

/// A consumer's plan with its open windows applied and a branch's defaults filled in.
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
