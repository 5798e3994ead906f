//! The keys and placement rules that domains and jobs share, and the cause that each rule gives for
//! rejecting a node.

use std::collections::BTreeMap;

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::kubernetes::storage::ClaimFault;
use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::ledger::Resource;
use crate::engine::model::quota::QuotaExcess;
use crate::engine::model::slurm::tenants::Tenant;
use crate::engine::model::spec::{Keyword, keywords, spec};
use crate::engine::model::taints::{Taint, Toleration};
use crate::engine::model::units::Milli;

/// An amount of a named resource. A count never satisfies a need for a size, nor the reverse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    pub value: u64,
    /// Whether the value is in bytes. Otherwise it is a count.
    pub is_size: bool,
}

/// Named resources, such as FPGAs, beyond the five resources that every node has.
pub type Resources = BTreeMap<Name, Quantity>;

/// An `apart` or `near` rule, which is like a pod's anti-affinity or affinity in Kubernetes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Neighbours {
    /// Selects the work to keep apart from, or to stay near.
    pub work: Selector,
    /// The node label that defines a place: nodes with the same value are one place.
    pub over: Name,
}

/// An `even` rule, which spreads work evenly over places, like a topology spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Even {
    /// The node label that defines a place: nodes with the same value are one place.
    pub over: Name,
    /// How many more a place may have than the emptiest place.
    pub skew: u64,
    /// Selects other work that is counted together with the work that has the rule.
    pub of: Option<Selector>,
    /// Whether to count as Kubernetes does: only the work that `of` selects, and only on nodes
    /// that have the label of every one of the work's `even` rules.
    pub counts_as_kubernetes: bool,
    /// If there are fewer places than this, the emptiest place counts as having none.
    pub min_place_count: u64,
    /// Whether nodes count even if the work's `where` rules them out.
    pub any_node: bool,
    /// Whether nodes count only if the work tolerates their taints and their state.
    pub tolerated: bool,
}

impl Even {
    /// A rule with the default way of counting.
    pub fn new(over: Name, skew: u64, of: Option<Selector>) -> Self {
        Self {
            over,
            skew,
            of,
            counts_as_kubernetes: false,
            min_place_count: 1,
            any_node: false,
            tolerated: false,
        }
    }

    /// Whether the work that has this rule, and these labels, counts towards the rule itself.
    pub fn counts(&self, labels: &Labels) -> bool {
        !self.counts_as_kubernetes || self.of.as_ref().is_some_and(|of| of.selects(labels))
    }
}

keywords!(
    /// The protocol of a [`Port`].
    Protocol {
        Tcp = "TCP",
        Udp = "UDP",
        Sctp = "SCTP",
    }
);

/// A port of the node itself, which only one replica or task can hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    pub number: u16,
    pub protocol: Protocol,
    /// The address that is listened on. `None` means every address.
    pub address: Option<Name>,
}

impl Port {
    /// Whether one node cannot serve both ports.
    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.number, self.protocol) == (other.number, other.protocol)
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

/// A number of replicas or tasks, either stated outright or as a percentage of their total.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CountOrPercent {
    Count(u64),
    Percent(u64),
}

impl CountOrPercent {
    /// The number out of a total of `whole`. A percentage is rounded up.
    pub fn of(self, whole: u64) -> u64 {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (whole * percent).div_ceil(100),
        }
    }
}

spec!(
    /// The keys that domains and jobs have in common. Most of them are placement rules.
    #[derive(Eq, PartialOrd, Ord)]
    WorkSpec,
    WorkOptions {
        /// The labels that rules, quotas and budgets select the work by.
        labels: Labels = Labels::new(),
        /// The named resources that each replica or task takes.
        resources: Resources = Resources::new(),
        /// Amounts that only quotas count for each replica or task, such as `limits.memory`.
        charges: Resources = Resources::new(),
        /// The key `where`: a node's labels must match this.
        selector: Selector = Selector::default(),
        /// A node's labels must also match one of these, if there are any.
        where_any: Vec<Selector> = Vec::new(),
        tolerates: Vec<Toleration> = Vec::new(),
        ports: Vec<Port> = Vec::new(),
        /// The work never shares a place with the work that these rules select.
        apart: Vec<Neighbours> = Vec::new(),
        /// The work runs only in a place that has the work that these rules select.
        near: Vec<Neighbours> = Vec::new(),
        even: Vec<Even> = Vec::new(),
        /// How many replicas or tasks a drain must leave running.
        min_available: Option<CountOrPercent> = None,
        /// How many replicas or tasks a drain may leave missing.
        max_unavailable: Option<CountOrPercent> = None,
        /// Whether the work may displace work of lower priority when no node has room.
        preempt: bool = false,
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

impl WorkSpec {
    /// Whether the work has a `near` or `even` rule. Placing other work can then make a node pass
    /// that failed before.
    pub fn has_near_or_even_rule(&self) -> bool {
        !self.near.is_empty() || !self.even.is_empty()
    }

    /// The selectors by which the work's rules refer to other work.
    #[cfg(feature = "program")]
    pub fn selectors_of_work(&self) -> impl Iterator<Item = &Selector> {
        let neighbours = self.apart.iter().chain(&self.near).map(|rule| &rule.work);
        neighbours.chain(self.even.iter().flat_map(|rule| &rule.of))
    }
}

/// The word for a port in JSON, as a cause or as the limit on a node's room.
pub const HOST_PORT: &str = "host_port";

/// Why one node cannot take a replica or task.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Down,
    Cordoned,
    /// The node's tags do not let the work in, or its partition starts no jobs.
    NotAllowed,
    /// The node does not match `where` or `where_any`.
    NotSelected,
    /// The work does not tolerate this taint.
    Tainted(Taint),
    /// Other work holds this port.
    PortTaken(Port),
    /// The node is set aside for another type of task.
    Mode,
    /// The node lacks the hardware that this option of `sbatch` asks for.
    LacksHardware(&'static str),
    /// Another user's job runs on the node, and one of the two jobs is exclusive to its user.
    OtherUser(Tenant),
    /// The node already has one of the work's replicas or tasks, and each needs its own node.
    HasReplica,
    /// The node's zone already has a replica, and each needs its own zone.
    ZoneTaken,
    /// An `apart` rule keeps the work out of the node's place.
    KeptApart {
        rule: Neighbours,
        /// Whether the rule is the work's own. Otherwise it belongs to work that is already there.
        is_own: bool,
    },
    /// The node's place has none of the work that this `near` rule selects.
    NotNear(Neighbours),
    /// One more in the node's place would break an `even` rule.
    Uneven {
        over: Name,
        /// The count in the node's place. It is `None` if the node lacks the label `over`.
        here: Option<u64>,
        /// The count in the emptiest place.
        emptiest: u64,
        /// Whether there are fewer places than the rule asks for.
        lacks_places: bool,
    },
    /// The node has too little of a common resource. `free` is 0 if the node is overcommitted.
    Short {
        resource: Resource,
        need: u64,
        free: u64,
    },
    /// The replica has more threads than the node has logical CPUs, however empty the node is.
    TooFewCpus {
        need: Milli,
        has: Milli,
    },
    /// The node has too little of a named resource.
    Lacks {
        resource: Name,
        need: Quantity,
        free: u64,
    },
    /// The work would pass a quota with the size that it has on this node.
    OverQuota(Box<QuotaExcess>),
    /// The API server would not create the pod.
    Forbidden(AdmissionDenial),
    /// The pod cannot use this volume claim on the node.
    Claim {
        claim: Name,
        fault: ClaimFault,
    },
    /// The pod would take the node past its limit on the attached volumes of one driver.
    VolumeLimit {
        driver: Name,
        need: u64,
        attached: u64,
        limit: u64,
    },
}

impl Cause {
    /// The word for this cause in JSON.
    pub fn code(&self) -> &str {
        match self {
            Self::Down => "down",
            Self::Cordoned => "cordoned",
            Self::NotAllowed | Self::NotSelected | Self::LacksHardware(_) => "not_allowed",
            Self::Tainted(_) => "tainted",
            Self::PortTaken(_) => HOST_PORT,
            Self::Mode => "mode",
            Self::OtherUser(_) => "other_user",
            Self::HasReplica => "has_replica",
            Self::ZoneTaken => "zone_taken",
            Self::KeptApart { .. } => "kept_apart",
            Self::NotNear(_) => "not_near",
            Self::Uneven { .. } => "uneven",
            Self::Short { resource, .. } => resource.word(),
            Self::TooFewCpus { .. } => "logical_cpus",
            Self::Lacks { resource, .. } => resource,
            Self::OverQuota(_) => "over_quota",
            Self::Forbidden(_) => "forbidden",
            Self::Claim { .. } => "volume",
            Self::VolumeLimit { .. } => "volume_limit",
        }
    }

    /// How much is needed and how much is free, if the node has too little of a resource.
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
            | Self::OtherUser(_)
            | Self::HasReplica
            | Self::ZoneTaken
            | Self::KeptApart { .. }
            | Self::NotNear(_)
            | Self::Uneven { .. }
            | Self::TooFewCpus { .. }
            | Self::Forbidden(_)
            | Self::Claim { .. }
            | Self::VolumeLimit { .. }
            | Self::OverQuota(_) => None,
        }
    }

    /// The details, if the cause is a quota.
    pub(in crate::engine) fn excess(&self) -> Option<&QuotaExcess> {
        if let Self::OverQuota(excess) = self { Some(excess) } else { None }
    }

    /// Whether asking for less could remove the cause.
    pub fn is_about_size(&self) -> bool {
        self.is_about_room() || matches!(self, Self::TooFewCpus { .. })
    }

    /// Whether the cause is a lack of free room, on the node or under a quota.
    pub fn is_about_room(&self) -> bool {
        self.need_and_free().is_some() || self.excess().is_some()
    }

    /// Whether taking other work off the node could remove the cause.
    pub fn yields_to_eviction(&self) -> bool {
        self.need_and_free().is_some()
            || matches!(
                self,
                Self::PortTaken(_)
                    | Self::VolumeLimit { .. }
                    | Self::KeptApart { .. }
                    | Self::Uneven { here: Some(_), .. }
            )
    }
}
