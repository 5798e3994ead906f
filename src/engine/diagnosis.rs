//! Why each node passes or fails. Worked out only when somebody asks, since it visits every node.

use super::Cluster;
use super::domains::{Domain, Replica};
use super::jobs::{JobSpec, TaskTests};
use super::ledger::{Amounts, Resource};
use super::node::{Node, NodeState};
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

    pub(super) fn short(resource: Resource, need: u64, free: i64) -> Self {
        Self::Short { resource, need, free: free.max(0) as u64 }
    }

    /// The tests that replicas and tasks share.
    pub(super) fn of_entry(node: &Node, on: &[Name]) -> Vec<Self> {
        let state = match node.spec.state {
            NodeState::Up => None,
            NodeState::Cordoned => Some(Self::Cordoned),
            NodeState::Down => Some(Self::Down),
        };
        state.into_iter().chain((!node.spec.admits(on)).then_some(Self::NotAllowed)).collect()
    }
}

/// How many copies of something a node takes, and the resource that runs out first. `u64::MAX` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    pub count: u64,
    pub binds: Option<Resource>,
}

impl Room {
    pub const UNLIMITED: Self = Self { count: u64::MAX, binds: None };
    pub const NONE: Self = Self { count: 0, binds: None };

    /// No more than `free` holds of `need` each.
    pub(super) fn within(self, resource: Resource, need: u64, free: i64) -> Self {
        let count = u64::try_from(free).map_or(0, |free| free.checked_div(need).unwrap_or(u64::MAX));
        if count < self.count { Self { count, binds: Some(resource) } } else { self }
    }
}

/// A replica or a task that wants a node.
#[derive(Clone, Debug)]
pub enum Need {
    Replica(Domain),
    Task(Name, JobSpec),
}

/// The tests of a [`Need`], ready to run on many nodes.
pub enum Judge<'a> {
    Replica(Replica<'a>),
    Task(TaskTests<'a>),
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

    pub fn judge<'a>(&'a self, cluster: &'a Cluster) -> Judge<'a> {
        match self {
            Self::Replica(domain) => Judge::Replica(Replica::new(cluster, &domain.spec, &domain.hosts)),
            Self::Task(_, spec) => Judge::Task(TaskTests::new(cluster, spec)),
        }
    }
}

impl Judge<'_> {
    /// Every test that the node fails.
    pub fn causes(&self, node: &Node) -> Vec<Cause> {
        match self {
            Self::Replica(replica) => replica.causes(node),
            Self::Task(task) => task.causes(node),
        }
    }

    pub fn room(&self, node: &Node) -> Room {
        match self {
            Self::Replica(replica) => replica.room(node),
            Self::Task(task) => task.room(node),
        }
    }

    pub fn holds(&self, node: &Node) -> Amounts {
        match self {
            Self::Replica(replica) => replica.holds(node),
            Self::Task(task) => task.holds(node),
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
        let judge = self.need.judge(&self.at);
        self.at.nodes_of(self.need.group()).map(move |(id, node)| {
            let mut causes = judge.causes(node);
            if let Scope::InPlace(hosts, grew) = &self.scope {
                causes.retain(
                    |c| matches!(c, Cause::Short { resource, .. } if grew.contains(resource) && hosts.contains(&id)),
                );
            }
            (id, node, causes)
        })
    }
}
