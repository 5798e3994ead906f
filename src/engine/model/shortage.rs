//! The record of work that found too few nodes. It keeps the cluster, so the causes can be worked
//! out later.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::caveats::Unsure;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::Domain;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::outcome::Surge;
use crate::engine::model::quota::QuotaExcess;
use crate::engine::model::table::NodeId;
use crate::engine::model::timers::Timers;
use crate::engine::model::units::Name;
use crate::engine::model::work::Cause;

/// A replica or a task that wants a node.
#[derive(Clone, Debug)]
pub enum OwnedAsk {
    Replica(Domain),
    Task(Name, JobSpec),
}

impl OwnedAsk {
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
}

/// Which nodes a request could have used.
#[derive(Clone, Debug, PartialEq)]
pub enum Candidates {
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
    pub need: OwnedAsk,
    pub scope: Candidates,
    pub progress: Progress,
    /// The nodes that were found, which the work is not on in `at`.
    pub(in crate::engine) picks: BTreeSet<NodeId>,
    /// The quota, if that is what stops the next.
    pub excess: Option<QuotaExcess>,
    pub surges: Vec<Surge>,
    pub(in crate::engine) doubt: Unsure,
}

impl Shortage {
    pub fn in_scope(&self, node: NodeId) -> bool {
        match &self.scope {
            Candidates::Group => true,
            Candidates::Named(hosts) | Candidates::InPlace { hosts, .. } => hosts.contains(&node),
        }
    }

    pub fn ban(&self) -> Option<AdmissionDenial> {
        self.at.ban(self.need.ask())
    }
}
