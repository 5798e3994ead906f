//! [`Shortage`]: the record of work that found too few nodes. It keeps a copy of the cluster, so
//! that the cause for each node is worked out only if somebody asks.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::caveats::Unsure;
use crate::engine::model::domain::Domain;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::outcome::Surge;
use crate::engine::model::quota::QuotaExcess;
use crate::engine::model::table::NodeId;
use crate::engine::model::timers::Timers;
use crate::engine::model::work::Cause;
use crate::engine::{Cluster, Name};

/// A replica or task that needs a node. Unlike an [`Ask`], it owns its spec and so can be stored.
#[derive(Clone, Debug)]
pub enum OwnedAsk {
    Replica(Domain),
    /// The name and the spec of the job.
    Task(Name, JobSpec),
}

impl OwnedAsk {
    /// One replica or task of a domain or job in the cluster.
    pub fn of(cluster: &Cluster, id: WorkId) -> Self {
        match id {
            WorkId::Domain(id) => Self::Replica(cluster.domains[id].clone()),
            WorkId::Job(id) => {
                Self::Task(cluster.jobs[id].name.clone(), cluster.jobs[id].spec.clone())
            }
        }
    }

    /// Nameless work with the same size and rules as `ask`.
    pub fn like(ask: Ask<'_>) -> Self {
        match ask.size {
            Sizing::Replica(spec) => {
                Self::Replica(Domain::unplaced(Name::default(), spec.clone(), Timers::starting(0)))
            }
            Sizing::Task(spec) => Self::Task(Name::default(), spec.clone()),
        }
    }

    /// The work as the placer sees it. The ask has no id, as if the work were in no cluster.
    pub fn ask(&self) -> Ask<'_> {
        match self {
            Self::Replica(domain) => Ask::replica(None, &domain.spec),
            Self::Task(_, spec) => Ask::task(None, spec),
        }
    }

    /// The domain or job with this name, if the cluster has it.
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

/// The nodes that the work could have used.
#[derive(Clone, Debug, PartialEq)]
pub enum Candidates {
    /// Any node of its group.
    Group,
    /// Only these nodes, which the command named.
    Named(Vec<NodeId>),
    /// The work was resized where it runs, on `hosts`. `failing` has the nodes that lack room for
    /// the new size, and why.
    InPlace { hosts: Vec<NodeId>, failing: BTreeMap<NodeId, Vec<Cause>> },
}

/// How many replicas or tasks were to be placed, and how many could be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub wanted: u64,
    pub fit: u64,
}

impl Progress {
    /// None of the `wanted` could be placed.
    pub fn none_of(wanted: u64) -> Self {
        Self { wanted, fit: 0 }
    }
}

/// Work that found too few nodes.
#[derive(Clone, Debug)]
pub struct Shortage {
    /// The cluster as it was when the work was refused.
    pub cluster: Cluster,
    /// The work that was refused.
    pub need: OwnedAsk,
    pub scope: Candidates,
    pub progress: Progress,
    /// The nodes that were found. The work has not been put on them in `at`.
    pub(in crate::engine) found_nodes: BTreeSet<NodeId>,
    /// The quota that stops the next replica or task, if a quota does.
    pub excess: Option<QuotaExcess>,
    /// The surges of the rolling updates that the command had begun.
    pub surges: Vec<Surge>,
    /// Caveats that the command met before it was refused.
    pub(in crate::engine) caveats: Unsure,
}

impl Shortage {
    /// Whether the node is one that the work could have used.
    pub fn in_scope(&self, node: NodeId) -> bool {
        match &self.scope {
            Candidates::Group => true,
            Candidates::Named(hosts) | Candidates::InPlace { hosts, .. } => hosts.contains(&node),
        }
    }

    /// Why the API server would not create the pod, if that is the reason for the shortage.
    pub fn find_admission_denial(&self) -> Option<AdmissionDenial> {
        let ask = self.need.ask();
        let id = self.need.id(&self.cluster);
        let state = id.map_or(ask.state, |id| self.cluster.ask(id).state);
        self.cluster.find_admission_denial(Ask { id, state, ..ask })
    }
}
