//! Why each node passes or fails. Worked out only when somebody asks, since it visits every node.

use super::Cluster;
use super::domains::Domain;
use super::jobs::JobSpec;
use super::ledger::Resource;
use super::node::Node;
use super::place::Placer;
use super::settings::Keyword;
use super::table::NodeId;
use super::units::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Down,
    Cordoned,
    NotAllowed,
    Mode,
    HasReplica,
    ZoneTaken,
    /// `free` is never below 0.
    Short {
        resource: Resource,
        need: u64,
        free: u64,
    },
}

impl Cause {
    pub fn code(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Cordoned => "cordoned",
            Self::NotAllowed => "not_allowed",
            Self::Mode => "mode",
            Self::HasReplica => "has_replica",
            Self::ZoneTaken => "zone_taken",
            Self::Short { resource, .. } => resource.word(),
        }
    }
}

/// How many copies of something a node takes, and the resource that runs out first. `u64::MAX` is no limit.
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
    pub fn name(&self) -> &Name {
        match self {
            Self::Replica(domain) => &domain.name,
            Self::Task(name, _) => name,
        }
    }

    pub fn group(&self) -> &Name {
        match self {
            Self::Replica(domain) => &domain.spec.group,
            Self::Task(_, spec) => &spec.group,
        }
    }

    pub fn on(&self) -> &[Name] {
        match self {
            Self::Replica(domain) => &domain.spec.on,
            Self::Task(_, spec) => &spec.on,
        }
    }

    pub fn note(&self) -> Option<&Name> {
        match self {
            Self::Replica(domain) => domain.spec.note.as_ref(),
            Self::Task(_, spec) => spec.note.as_ref(),
        }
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
    /// The replicas stay on these nodes, and only the resources that grew are tested.
    InPlace(Vec<NodeId>, Vec<Resource>),
}

/// Too few nodes pass. Holds the cluster as it was judged, so that the diagnosis can wait until it is wanted.
#[derive(Clone, Debug)]
pub struct Shortage {
    pub at: Cluster,
    pub need: Need,
    pub scope: Scope,
    /// How many replicas or tasks were to be placed, and how many could be.
    pub wanted: u64,
    pub fit: u64,
}

impl Shortage {
    pub fn in_scope(&self, node: NodeId) -> bool {
        match &self.scope {
            Scope::Group => true,
            Scope::Named(nodes) | Scope::InPlace(nodes, _) => nodes.contains(&node),
        }
    }

    /// Every node of the group, in file order, with the tests that it fails.
    pub fn diagnose(&self) -> impl Iterator<Item = (NodeId, &Node, Vec<Cause>)> {
        let mut placer = self.need.placer(&self.at);
        match &self.scope {
            Scope::InPlace(hosts, _) => hosts.iter().for_each(|&host| placer.vacate(host)),
            Scope::Group | Scope::Named(_) => {}
        }
        self.at.nodes_of(self.need.group()).map(move |(id, node)| {
            let mut causes = placer.causes(node);
            if let Scope::InPlace(hosts, grew) = &self.scope {
                causes.retain(
                    |c| matches!(c, Cause::Short { resource, .. } if grew.contains(resource) && hosts.contains(&id)),
                );
            }
            (id, node, causes)
        })
    }
}
