//! The keys that domains and jobs have alike.

use std::collections::BTreeMap;

use super::caveats::Caveat;
use super::labels::{Labels, Selector};
use super::spec::spec;
use super::units::Name;

/// So much of a named resource. A count never fits a size, nor a size a count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    pub value: u64,
    pub is_size: bool,
}

/// Resources beyond the five that every node has.
pub type Resources = BTreeMap<Name, Quantity>;

/// The work that `apart` or `near` is about, and the node label by which two of them are in one place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Neighbours {
    pub work: Selector,
    pub over: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Even {
    pub over: Name,
    pub skew: u64,
    /// Work that is counted besides its own.
    pub of: Option<Selector>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Portion {
    Count(u64),
    Percent(u64),
}

impl Portion {
    /// A percentage is rounded up.
    pub fn of(self, whole: u64) -> u64 {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (whole * percent).div_ceil(100),
        }
    }
}

spec!(
    #[derive(Eq, PartialOrd, Ord)]
    WorkSpec,
    WorkOptions {
        labels: Labels = Labels::new(),
        resources: Resources = Resources::new(),
        /// The key `where`.
        selector: Selector = Selector::default(),
        apart: Vec<Neighbours> = Vec::new(),
        near: Vec<Neighbours> = Vec::new(),
        even: Vec<Even> = Vec::new(),
        min_available: Option<Portion> = None,
        max_unavailable: Option<Portion> = None,
        preempt: bool = false,
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

impl WorkSpec {
    /// Whether placing other work can make a node pass that did not.
    pub fn follows_others(&self) -> bool {
        !self.near.is_empty() || !self.even.is_empty()
    }

    pub fn has_budget(&self) -> bool {
        self.min_available.is_some() || self.max_unavailable.is_some()
    }

    /// How many of `wanted` replicas or tasks its budget keeps running.
    pub fn must_keep(&self, wanted: u64) -> u64 {
        let by_least = self.min_available.map_or(0, |least| least.of(wanted));
        by_least.max(self.max_unavailable.map_or(0, |most| wanted.saturating_sub(most.of(wanted))))
    }
}
