//! Workloads: jobs that a Kubernetes controller keeps, and whose tasks are pods.
//!
//! The pods of one job are equal. Those that differ from their workload's template are jobs of
//! their own, its parts.

pub mod admission;
pub mod control_plane;
pub mod manifest;
pub mod objects;
pub mod pods;
pub mod storage;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::table::{Id, JobId, NodeId};
use crate::engine::model::units::Name;
use crate::engine::model::work::CountOrPercent;

/// The label that holds a pod's namespace. No label of Kubernetes' own begins with `@`.
pub const NAMESPACE: &str = "@namespace";

keywords!(
    #[expect(clippy::enum_variant_names, reason = "the variants have the names of Kubernetes' kinds")]
    Controller {
    Deployment = "deployment",
    ReplicaSet = "replica_set",
    ReplicationController = "replication_controller",
    StatefulSet = "stateful_set",
    DaemonSet = "daemon_set",
    Job = "job",
    Static = "static",
    None = "none",
    Other = "other",
});

keywords!(
    /// How a part stands to its workload.
    Stage {
        Current = "current",
        Older = "older",
        Altered = "altered",
        Terminating = "terminating",
        Nominated = "nominated",
    }
);

spec!(WorkloadSpec, WorkloadOptions {

    part_of: Option<Name> = None,
    /// An `Older` part replaces its own pods. An `Altered` or `Nominated` one leaves that to its workload.
    stage: Stage = Stage::Current,

    claims: Vec<Name> = Vec::new(),
    ordered: bool = false,
    first_ordinal: u64 = 0,
    surge: CountOrPercent = CountOrPercent::Count(0),
    unavailable: CountOrPercent = CountOrPercent::Percent(100),
    revision: Option<Name> = None,
    injected: bool = false,
    prefers: bool = false,
    empty_dir: bool = false,
    unstated: Vec<Name> = Vec::new(),
    forbidden: Option<Name> = None,
    request: Option<Name> = None,
});

/// What a cluster keeps about its workloads besides their jobs.
#[derive(Clone, Debug, Default)]
pub struct Workloads {
    pub(in crate::engine) pods: OrdMap<TaskId, pods::Pod>,
    pub(in crate::engine) parts: OrdSet<(Name, JobId)>,
    pub(in crate::engine) daemons: OrdSet<JobId>,
    /// Nodes that should have a daemon's pod, and do not.
    pub(in crate::engine) gaps: OrdSet<(NodeId, JobId)>,
}

impl JobSpec {
    /// Whether the job has one pod on each node that it selects.
    pub fn follows_nodes(&self) -> bool {
        matches!(self.controller(), Some(Controller::DaemonSet | Controller::Static))
    }

    /// Whether the job starts a pod on each node that comes to suit it. The parts of a DaemonSet do
    /// not.
    pub fn is_daemon(&self) -> bool {
        self.follows_nodes() && self.stage() == Stage::Current
    }

    /// Whether a pod loses data when it is moved to another node.
    pub fn loses_data(&self) -> bool {
        self.workload().is_some_and(|workload| workload.empty_dir) && self.is_movable()
    }

    /// Whether the job stays in the cluster when it has no tasks left.
    pub fn outlives_pods(&self) -> bool {
        let ends_with_pods =
            matches!(self.controller(), None | Some(Controller::Job | Controller::None));
        self.stage() == Stage::Current && !ends_with_pods
    }

    /// False for pods that are terminating or only nominated. They hold room, but do not serve.
    pub fn is_replica(&self) -> bool {
        !matches!(self.stage(), Stage::Terminating | Stage::Nominated)
    }

    /// Whether a task that is taken off its node starts again on another.
    pub fn is_movable(&self) -> bool {
        self.is_replica() && !self.follows_nodes() && self.controller() != Some(Controller::None)
    }

    /// Whether its pods have stable numbers, as those of a StatefulSet do.
    pub fn is_numbered(&self) -> bool {
        self.controller() == Some(Controller::StatefulSet)
    }
}

impl Job {
    /// All that waits of it is held, or waited in the snapshot already.
    pub fn is_held(&self) -> bool {
        self.spec.hold || (1..=self.state.held).contains(&self.waiting())
    }
}

impl Cluster {
    pub fn parts_of(&self, name: &Name) -> impl Iterator<Item = JobId> + use<'_> {
        let (first, last) = (JobId::from_position(0), JobId::from_position(usize::MAX));
        self.workloads.parts.range((name.clone(), first)..=(name.clone(), last)).map(|&(_, id)| id)
    }

    /// The workload that a job is part of, or else the job.
    pub fn workload_of(&self, id: JobId) -> JobId {
        self.jobs[id].spec.part_of().and_then(|name| self.jobs.id(name)).unwrap_or(id)
    }

    /// The workload that starts a pod in place of one of this part's, if the part does not.
    pub fn replaced_by(&self, id: JobId) -> Option<JobId> {
        (self.jobs[id].spec.stage() == Stage::Altered).then(|| self.workload_of(id))
    }

    /// The job and its parts, but for pods that are on their way out.
    pub fn family(&self, id: JobId) -> impl Iterator<Item = JobId> {
        let parts = self.parts_of(&self.jobs[id].name);
        [id].into_iter()
            .chain(parts.filter(|&part| self.jobs[part].spec.stage() != Stage::Terminating))
    }

    /// How many pods the workload should have, with its parts.
    pub fn scale(&self, id: JobId) -> u64 {
        self.family(id).map(|member| self.jobs[member].spec.count).sum()
    }

    /// How many run of the pods that this job would replace.
    pub fn serving(&self, id: JobId) -> u64 {
        let parts = self.parts_of(&self.jobs[id].name).map(|part| &self.jobs[part]);
        let altered = parts.filter(|part| part.spec.stage() == Stage::Altered);
        self.jobs[id].running + altered.map(|part| part.running).sum::<u64>()
    }
}
