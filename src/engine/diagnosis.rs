//! Why each node passes or fails. Worked out only when somebody asks, since it visits every node.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Cluster;
use crate::engine::caveats::Unsure;
use crate::engine::domains::{Domain, Timers};
use crate::engine::jobs::JobSpec;
use crate::engine::ledger::Resource;
use crate::engine::node::Node;
use crate::engine::place::{Ask, Placer, Sizing, WorkId};
use crate::engine::quota::{Ban, Excess};
use crate::engine::settings::Keyword;
use crate::engine::table::NodeId;
use crate::engine::taints::Taint;
use crate::engine::units::Name;
use crate::engine::work::{Neighbours, Port, Quantity};
use crate::engine::workloads::rollout::Surge;
use crate::engine::workloads::storage::ClaimFault;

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
    OverQuota(Box<Excess>),
    Forbidden(Ban),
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

    fn excess(&self) -> Option<&Excess> {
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

/// How many copies of something a node takes, and the resource that runs out first. `u64::MAX` is
/// no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room<'a> {
    pub count: u64,
    pub binds: Option<&'a str>,
}

impl Room<'_> {
    pub const UNLIMITED: Self = Self { count: u64::MAX, binds: None };
    pub const NONE: Self = Self { count: 0, binds: None };

    /// How many of `need` each there are in `free`.
    pub(super) fn copies(need: u64, free: i64) -> u64 {
        u64::try_from(free).map_or(0, |free| free.checked_div(need).unwrap_or(u64::MAX))
    }

    /// The smaller; among equals, this one.
    pub(super) fn least(self, other: Self) -> Self {
        if other.count < self.count { other } else { self }
    }
}

/// A replica or a task that wants a node.
#[derive(Clone, Debug)]
pub enum Need {
    Replica(Domain),
    Task(Name, JobSpec),
}

impl Need {
    pub fn of(cluster: &Cluster, id: WorkId) -> Self {
        match id {
            WorkId::Domain(id) => Self::Replica(cluster.domains[id].clone()),
            WorkId::Job(id) => {
                Self::Task(cluster.jobs[id].name.clone(), cluster.jobs[id].spec.clone())
            }
        }
    }

    /// Of the same size and rules, with no name.
    pub fn like(ask: Ask<'_>) -> Self {
        match ask.size {
            Sizing::Replica(spec) => {
                Self::Replica(Domain::unplaced(Name::default(), spec.clone(), Timers::starting(0)))
            }
            Sizing::Task(spec) => Self::Task(Name::default(), spec.clone()),
        }
    }

    /// As of work that no cluster has.
    pub fn ask(&self) -> Ask<'_> {
        match self {
            Self::Replica(domain) => Ask::replica(None, &domain.spec),
            Self::Task(_, spec) => Ask::task(None, spec),
        }
    }

    /// The work of this kind and name, if the cluster has it.
    pub fn id(&self, cluster: &Cluster) -> Option<WorkId> {
        match self {
            Self::Replica(domain) => cluster.domains.id(&domain.name).map(WorkId::Domain),
            Self::Task(name, _) => cluster.jobs.id(name).map(WorkId::Job),
        }
    }

    pub fn name(&self) -> &Name {
        match self {
            Self::Replica(domain) => &domain.name,
            Self::Task(name, _) => name,
        }
    }

    pub fn group(&self) -> &Name {
        self.ask().group
    }

    pub fn placer<'a>(&'a self, cluster: &'a Cluster) -> Placer<'a> {
        match self {
            Self::Replica(domain) => cluster.replica_placer(domain),
            Self::Task(name, spec) => cluster.task_placer(name, spec),
        }
    }
}

/// Which nodes a request could have used.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Group,
    /// The request named these nodes.
    Named(Vec<NodeId>),
    /// The replicas or tasks stay on `hosts`, and only what grew is tested.
    InPlace {
        hosts: Vec<NodeId>,
        failing: BTreeMap<NodeId, Vec<Cause>>,
    },
}

/// How many replicas or tasks were to be placed, and how many could be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub wanted: u64,
    pub fit: u64,
}

impl Progress {
    pub fn none_of(wanted: u64) -> Self {
        Self { wanted, fit: 0 }
    }
}

/// Too few nodes pass. Holds the cluster as it was judged, so that the diagnosis can wait until it
/// is wanted.
#[derive(Clone, Debug)]
pub struct Shortage {
    pub at: Cluster,
    pub need: Need,
    pub scope: Scope,
    pub progress: Progress,
    /// The nodes that were found, which the work is not on in `at`.
    picks: BTreeSet<NodeId>,
    /// The quota, if that is what stops the next.
    pub excess: Option<Excess>,
    pub surges: Vec<Surge>,
    pub(super) doubt: Unsure,
}

impl Shortage {
    pub fn new(at: &Cluster, need: Need, scope: Scope, progress: Progress) -> Self {
        Self::of(at, need, scope, progress, BTreeSet::new())
    }

    fn of(
        at: &Cluster,
        need: Need,
        scope: Scope,
        progress: Progress,
        picks: BTreeSet<NodeId>,
    ) -> Self {
        let (surges, doubt) = Default::default();
        Self { at: at.clone(), need, scope, progress, picks, excess: None, surges, doubt }
            .with_excess()
    }

    /// Of the `wanted`, only so many found a node in the group.
    pub fn after(at: &Cluster, need: Need, wanted: u64, picks: Vec<NodeId>) -> Self {
        let progress = Progress { wanted, fit: picks.len() as u64 };
        Self::of(at, need, Scope::Group, progress, picks.into_iter().collect())
    }

    /// A quota is at fault if some node fails for nothing else, or if it would stop the work on
    /// every node.
    fn with_excess(self) -> Self {
        if self.at.quotas_of(self.need.ask()).is_empty() {
            return self;
        }
        let (mut first, mut is_everywhere, mut decisive) = (None, true, None);
        for (.., causes) in
            self.diagnose().filter(|(id, _, causes)| self.in_scope(*id) && !causes.is_empty())
        {
            let excess = causes.iter().find_map(Cause::excess).cloned();
            if causes.iter().all(|cause| cause.excess().is_some()) {
                decisive = excess;
                break;
            }
            is_everywhere &= excess.is_some();
            first = first.or(excess);
        }
        Self { excess: decisive.or(first.filter(|_| is_everywhere)), ..self }
    }

    pub fn in_scope(&self, node: NodeId) -> bool {
        match &self.scope {
            Scope::Group => true,
            Scope::Named(hosts) | Scope::InPlace { hosts, .. } => hosts.contains(&node),
        }
    }

    pub fn ban(&self) -> Option<Ban> {
        self.at.ban(self.need.ask())
    }

    /// The rules as the first that found no node met them.
    pub fn placer(&self) -> Placer<'_> {
        let mut placer = self.need.placer(&self.at);
        if placer.is_coupled() {
            self.picks.iter().for_each(|&node| placer.occupy(node));
        }
        placer
    }

    /// The tests that one node fails. `placer` is that of [`Self::placer`].
    pub fn causes(&self, placer: &Placer<'_>, id: NodeId) -> Vec<Cause> {
        match &self.scope {
            Scope::InPlace { failing, .. } => failing.get(&id).cloned().unwrap_or_default(),
            Scope::Group | Scope::Named(_) if self.picks.contains(&id) => Vec::new(),
            Scope::Group | Scope::Named(_) => placer.causes(&self.at.nodes[id]),
        }
    }

    /// Every node of the group, in file order, with the tests that it fails.
    pub fn diagnose(&self) -> impl Iterator<Item = (NodeId, &Node, Vec<Cause>)> {
        let placer = self.placer();
        self.at
            .nodes_of(self.need.group())
            .map(move |(id, node)| (id, node, self.causes(&placer, id)))
    }
}
