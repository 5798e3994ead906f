//! The keys and placement rules that domains and jobs share, and the cause that each rule gives for
//! rejecting a node.

use std::collections::BTreeMap;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::kubernetes::storage::ClaimFault;
use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::ledger::Resource;
use crate::engine::model::quota::QuotaExcess;
use crate::engine::model::spec::{Keyword, keywords, spec};
use crate::engine::model::taints::{Taint, Toleration};
use crate::engine::model::units::Name;

/// So much of a named resource. A count never fits a size, nor a size a count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    pub value: u64,
    pub is_size: bool,
}

/// Resources beyond the five that every node has.
pub type Resources = BTreeMap<Name, Quantity>;

/// The work that `apart` or `near` is about, and the node label by which two of them are in one
/// place.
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
    /// Counts as Kubernetes does: only what `of` selects, on nodes that have the label of each of
    /// the work's rules.
    pub only: bool,
    /// With fewer places than this, the emptiest counts as having none.
    pub places: u64,
    /// Nodes count though `where` rules them out.
    pub any_node: bool,
    /// Nodes count only if the work tolerates their taints and their state.
    pub tolerated: bool,
}

impl Even {
    pub fn new(over: Name, skew: u64, of: Option<Selector>) -> Self {
        Self { over, skew, of, only: false, places: 1, any_node: false, tolerated: false }
    }

    /// Whether one more of work with these labels adds to what is counted.
    pub fn counts(&self, labels: &Labels) -> bool {
        !self.only || self.of.as_ref().is_some_and(|of| of.selects(labels))
    }
}

keywords!(Protocol { Tcp = "TCP", Udp = "UDP", Sctp = "SCTP", });

/// A port of the node itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    pub number: u16,
    pub protocol: Protocol,
    /// `None` is every address.
    pub address: Option<Name>,
}

impl Port {
    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.number, self.protocol) == (other.number, other.protocol)
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CountOrPercent {
    Count(u64),
    Percent(u64),
}

impl CountOrPercent {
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
        charges: Resources = Resources::new(),
        /// The key `where`.
        selector: Selector = Selector::default(),
        where_any: Vec<Selector> = Vec::new(),
        tolerates: Vec<Toleration> = Vec::new(),
        ports: Vec<Port> = Vec::new(),
        apart: Vec<Neighbours> = Vec::new(),
        near: Vec<Neighbours> = Vec::new(),
        even: Vec<Even> = Vec::new(),
        min_available: Option<CountOrPercent> = None,
        max_unavailable: Option<CountOrPercent> = None,
        preempt: bool = false,
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

impl WorkSpec {
    /// Whether placing other work can make a node pass that did not.
    pub fn follows_others(&self) -> bool {
        !self.near.is_empty() || !self.even.is_empty()
    }

    /// Those by which its rules pick out other work.
    #[cfg(feature = "program")]
    pub fn selectors_of_work(&self) -> impl Iterator<Item = &Selector> {
        let neighbours = self.apart.iter().chain(&self.near).map(|rule| &rule.work);
        neighbours.chain(self.even.iter().flat_map(|rule| &rule.of))
    }
}

pub const HOST_PORT: &str = "host_port";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Down,
    Cordoned,
    /// By its tags.
    NotAllowed,
    /// By `where`.
    NotSelected,
    Tainted(Taint),
    PortTaken(Port),
    Mode,
    /// The node lacks the hardware that this option of `sbatch` asks for.
    LacksHardware(&'static str),
    HasReplica,
    ZoneTaken,
    /// The rule is the work's own, or else that of something that is there.
    KeptApart {
        rule: Neighbours,
        is_own: bool,
    },
    NotNear(Neighbours),
    /// `here` is `None` if the node lacks the label.
    Uneven {
        over: Name,
        here: Option<u64>,
        emptiest: u64,
        /// There are fewer places than the rule asks for.
        lacks_places: bool,
    },
    /// `free` is never below 0.
    Short {
        resource: Resource,
        need: u64,
        free: u64,
    },
    /// A named resource.
    Lacks {
        resource: Name,
        need: Quantity,
        free: u64,
    },
    OverQuota(Box<QuotaExcess>),
    Forbidden(AdmissionDenial),
    Claim {
        claim: Name,
        fault: ClaimFault,
    },
}

impl Cause {
    pub fn code(&self) -> &str {
        match self {
            Self::Down => "down",
            Self::Cordoned => "cordoned",
            Self::NotAllowed | Self::NotSelected | Self::LacksHardware(_) => "not_allowed",
            Self::Tainted(_) => "tainted",
            Self::PortTaken(_) => HOST_PORT,
            Self::Mode => "mode",
            Self::HasReplica => "has_replica",
            Self::ZoneTaken => "zone_taken",
            Self::KeptApart { .. } => "kept_apart",
            Self::NotNear(_) => "not_near",
            Self::Uneven { .. } => "uneven",
            Self::Short { resource, .. } => resource.word(),
            Self::Lacks { resource, .. } => resource,
            Self::OverQuota(_) => "over_quota",
            Self::Forbidden(_) => "forbidden",
            Self::Claim { .. } => "volume",
        }
    }

    /// For a resource of the node.
    pub fn need_and_free(&self) -> Option<(u64, u64)> {
        match self {
            Self::Short { need, free, .. } => Some((*need, *free)),
            Self::Lacks { need, free, .. } => Some((need.value, *free)),
            Self::Down
            | Self::Cordoned
            | Self::NotAllowed
            | Self::NotSelected
            | Self::Tainted(_)
            | Self::PortTaken(_)
            | Self::Mode
            | Self::LacksHardware(_)
            | Self::HasReplica
            | Self::ZoneTaken
            | Self::KeptApart { .. }
            | Self::NotNear(_)
            | Self::Uneven { .. }
            | Self::Forbidden(_)
            | Self::Claim { .. }
            | Self::OverQuota(_) => None,
        }
    }

    pub(in crate::engine) fn excess(&self) -> Option<&QuotaExcess> {
        if let Self::OverQuota(excess) = self { Some(excess) } else { None }
    }

    /// Whether asking for less could cure it.
    pub fn is_about_size(&self) -> bool {
        self.need_and_free().is_some() || self.excess().is_some()
    }

    /// Whether taking other work off the node could cure it.
    pub fn yields_to_eviction(&self) -> bool {
        self.need_and_free().is_some()
            || matches!(
                self,
                Self::PortTaken(_) | Self::KeptApart { .. } | Self::Uneven { here: Some(_), .. }
            )
    }
}
