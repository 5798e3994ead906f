//! Workloads: jobs whose tasks are pods, which a Kubernetes controller keeps running.
//!
//! All the pods of one job are equal. Pods that differ from their workload's template therefore
//! form jobs of their own, which are called the *parts* of the workload.

pub mod admission;
pub mod attachments;
pub mod autoscalers;
pub mod containers;
pub mod control_plane;
pub mod manifest;
pub mod object_quotas;
pub mod objects;
pub mod pods;
pub mod quantity;
pub mod security;
pub mod size_bounds;
pub mod storage;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::ask::WorkId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::table::{Id, JobId, NodeId};
use crate::engine::model::work::CountOrPercent;
use crate::engine::{Cluster, Name};

/// The label that holds a pod's namespace. No label of Kubernetes' own begins with `@`.
pub const NAMESPACE: &str = "@namespace";
/// The label of a pod that states no CPU or memory, which a quota's scope can select.
pub const BEST_EFFORT: &str = "@best_effort";
/// The label by which a Deployment marks the revision of a pod.
pub const TEMPLATE_HASH: &str = "pod-template-hash";
/// The label by which a StatefulSet or a DaemonSet does the same.
pub const REVISION_HASH: &str = "controller-revision-hash";
pub const REVISION_LABELS: [&str; 2] = [TEMPLATE_HASH, REVISION_HASH];
/// The name of a pod's CPU limit among its `charges`.
pub const CPU_LIMIT: &str = "limits.millicores";

keywords!(
    /// The kind of Kubernetes object that keeps a workload's pods running.
    #[expect(clippy::enum_variant_names, reason = "the variants are named as in Kubernetes")]
    Controller {
        Deployment = "deployment",
        ReplicaSet = "replica_set",
        ReplicationController = "replication_controller",
        StatefulSet = "stateful_set",
        DaemonSet = "daemon_set",
        /// Another project's kind of DaemonSet, such as OpenKruise's. `kubectl drain` evicts its
        /// pods.
        OtherDaemonSet = "other_daemon_set",
        Job = "job",
        /// It has no pods between its runs. A run that a snapshot shows is a Job of its own.
        CronJob = "cron_job",
        /// The kubelet runs the pod from a file on its node.
        Static = "static",
        /// Nothing starts the pod again if it is lost.
        None = "none",
        /// A controller that allot does not know, such as an operator.
        Other = "other",
    }
);

keywords!(
    /// How the pods of a part differ from the template of their workload.
    Stage {
        /// The pods match the template. This is the workload itself.
        Current = "current",
        /// The pods come from an earlier template. The part replaces its own lost pods.
        Older = "older",
        /// The pods differ in another way. The workload replaces a lost one from its template.
        Altered = "altered",
        /// The pods are shutting down, and are not replaced.
        Terminating = "terminating",
        /// The pods do not run yet, but the scheduler keeps room for them on a node.
        Nominated = "nominated",
    }
);

keywords!(
    /// When Helm runs a hook's pods. It waits for each hook to end before it goes on.
    Hook {
        /// Before the other workloads of the manifest are applied.
        Before = "before",
        /// Once they are applied, and so beside them.
        After = "after",
        Both = "both",
    }
);

spec!(
    /// The keys that only a Kubernetes workload has.
    WorkloadSpec,
    WorkloadOptions {
        /// The workload that this job is a part of.
        part_of: Option<Name> = None,
        /// How this part differs from its workload.
        stage: Stage = Stage::Current,
        /// The names of the volume claims that each pod mounts.
        claims: Vec<Name> = Vec::new(),
        /// Whether a StatefulSet starts its pods in the order of their numbers.
        ordered: bool = false,
        /// The number of a StatefulSet's first pod.
        first_ordinal: u64 = 0,
        /// How many extra pods there may be during an update.
        surge: CountOrPercent = CountOrPercent::Count(0),
        /// How many pods may be missing during an update.
        unavailable: CountOrPercent = CountOrPercent::Percent(100),
        /// Whether a Deployment is paused, so that it makes no pod from a new template.
        paused: bool = false,
        /// Whether a pod keeps its template until something else deletes it.
        on_delete: bool = false,
        /// How many of a StatefulSet's first pods an update leaves on their old template.
        not_updated: u64 = 0,
        /// How many more pods a Job may lose before it fails. `None` if there is no limit.
        retries: Option<u64> = None,
        /// The pods whose loss fails the Job, because their own index has no retry left.
        last_try: Vec<Name> = Vec::new(),
        /// Whether the Job fails if a pod is told to stop, as in a drain or a preemption.
        fails_if_evicted: bool = false,
        /// Whether the Job is held because it has failed.
        failed: bool = false,
        /// When a CronJob starts its runs.
        schedule: Option<Name> = None,
        /// Whether a CronJob never has two runs at once.
        one_run: bool = false,
        /// When the workload runs, if it is a Helm hook.
        hook: Option<Hook> = None,
        /// A checksum of the template, by which `apply` knows that it is unchanged.
        revision: Option<Name> = None,
        /// Whether the pods have more than the template asks for, such as a sidecar.
        injected: bool = false,
        /// Whether the pods have preferences among nodes, so that any node that passes may be
        /// chosen.
        prefers: bool = false,
        /// Whether the pods have an emptyDir volume, whose data is lost when they move.
        empty_dir: bool = false,
        /// Whether the template names its node, so that only the kubelet tests the pods.
        skips_scheduler: bool = false,
        /// The requests and limits that some container does not state, such as `limits.cpu`.
        unstated: Vec<Name> = Vec::new(),
        /// The checks of Pod Security that the pods fail, whether or not those are enforced.
        breaches: Vec<security::Breach> = Vec::new(),
        /// The reason why no new pod would be created.
        forbidden: Option<Name> = None,
        /// Text that explains how the pod's request was worked out, if `containers` does not.
        request: Option<Name> = None,
        /// Read these through [`JobSpec::containers`], which checks that they still hold.
        containers: containers::Containers = Default::default(),
        /// The kind of thing that sets the sizes of its pods, and would undo a resize.
        sized_by: Option<Name> = None,
    }
);

/// The data that a cluster keeps about its workloads, besides their jobs.
#[derive(Clone, Debug, Default)]
pub struct Workloads {
    /// The name and health of each running pod that has a name.
    pub(in crate::engine) pods: OrdMap<TaskId, pods::Pod>,
    /// The running pods that are not ready.
    pub(in crate::engine) unready: OrdSet<TaskId>,
    /// Each part, under the name of its workload.
    pub(in crate::engine) parts: OrdSet<(Name, JobId)>,
    /// The jobs that start a pod on every node that suits them.
    pub(in crate::engine) daemons: OrdSet<JobId>,
    /// Each node that should have a pod of a daemon and does not, with that daemon.
    pub(in crate::engine) missing_daemon_pods: OrdSet<(NodeId, JobId)>,
}

impl Controller {
    /// Whether it keeps one pod on each node that it selects.
    pub fn follows_nodes(self) -> bool {
        matches!(self, Self::DaemonSet | Self::OtherDaemonSet | Self::Static)
    }

    /// Whether it has a template that `kubectl set resources` can change.
    pub fn has_editable_template(self) -> bool {
        !matches!(self, Self::OtherDaemonSet | Self::Job | Self::Static | Self::None | Self::Other)
    }

    /// Whether the pods run to an end, and do not serve.
    pub fn is_batch(self) -> bool {
        matches!(self, Self::Job | Self::CronJob)
    }
}

impl JobSpec {
    /// The namespace of a workload.
    pub fn namespace(&self) -> Option<&Name> {
        self.work.labels.get(NAMESPACE)
    }

    /// Whether the job has one pod on each node that it selects.
    pub fn follows_nodes(&self) -> bool {
        self.controller().is_some_and(Controller::follows_nodes)
    }

    /// Whether the job starts a pod on each node that comes to suit it. The parts of a DaemonSet do
    /// not.
    pub fn is_daemon(&self) -> bool {
        self.follows_nodes() && self.stage() == Stage::Current
    }

    /// Whether the pods are bound to their node from the start, without the scheduler.
    pub fn skips_scheduler(&self) -> bool {
        self.workload().is_some_and(|workload| workload.skips_scheduler)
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

    /// Whether the pods count as replicas of their workload. Pods that are terminating or only
    /// nominated hold room, but do not serve.
    pub fn is_replica(&self) -> bool {
        !matches!(self.stage(), Stage::Terminating | Stage::Nominated)
    }

    /// Whether a task that is taken off its node starts again on another.
    pub fn is_movable(&self) -> bool {
        let is_replaced = self.controller() != Some(Controller::None) && !self.has_no_retries();
        self.is_replica() && !self.follows_nodes() && is_replaced
    }

    /// Whether this is a Job that fails with the next pod that it loses.
    pub fn has_no_retries(&self) -> bool {
        self.workload().is_some_and(|workload| workload.retries == Some(0))
    }

    /// Whether this is a Job that has lost a pod with no retry left. It stays as a held job, so
    /// that the loss is seen.
    pub fn has_failed(&self) -> bool {
        self.hold && self.workload().is_some_and(|workload| workload.failed)
    }

    pub fn is_paused(&self) -> bool {
        self.workload().is_some_and(|workload| workload.paused)
    }

    /// Whether a new template leaves the existing pods as they are. A ReplicaSet and a
    /// ReplicationController have no updates at all.
    pub fn updates_on_delete(&self) -> bool {
        matches!(
            self.controller(),
            Some(Controller::ReplicaSet | Controller::ReplicationController)
        ) || self.workload().is_some_and(|workload| workload.on_delete)
    }

    /// How many of the first pods an update leaves alone, which Kubernetes calls the partition.
    pub fn not_updated(&self) -> u64 {
        self.workload().map_or(0, |workload| workload.not_updated)
    }

    pub fn hook(&self) -> Option<Hook> {
        self.workload()?.hook
    }

    /// Whether the pods of a manifest's workload only come and go, as those of a hook or a CronJob.
    pub fn runs_briefly(&self) -> bool {
        self.hook().is_some() || self.controller() == Some(Controller::CronJob)
    }

    /// Whether its pods have stable numbers, as those of a StatefulSet do.
    pub fn is_numbered(&self) -> bool {
        self.controller() == Some(Controller::StatefulSet)
    }
}

impl Job {
    /// Whether the job is held, or all of its waiting pods were already Pending in the snapshot.
    pub fn is_held(&self) -> bool {
        self.spec.hold || (1..=self.state.held).contains(&self.waiting())
    }
}

impl Cluster {
    /// The parts of the workload with this name.
    pub fn parts_of(&self, name: &Name) -> impl Iterator<Item = JobId> + use<'_> {
        let first = (name.clone(), JobId::from_position(0));
        let last = (name.clone(), JobId::from_position(usize::MAX));
        self.workloads.parts.range(first..=last).map(|&(_, id)| id)
    }

    /// The workload that a job is a part of. A job that is not a part is its own workload.
    pub fn workload_of(&self, id: JobId) -> JobId {
        self.jobs[id].spec.part_of().and_then(|name| self.jobs.id(name)).unwrap_or(id)
    }

    /// As [`Self::workload_of`], for any work. A domain has no parts.
    pub fn whole_of(&self, work: WorkId) -> WorkId {
        match work {
            WorkId::Domain(_) => work,
            WorkId::Job(id) => WorkId::Job(self.workload_of(id)),
        }
    }

    /// The workload that replaces the lost pods of this job, if the job is an altered part.
    pub fn replaced_by(&self, id: JobId) -> Option<JobId> {
        (self.jobs[id].spec.stage() == Stage::Altered).then(|| self.workload_of(id))
    }

    /// The job itself, and then its parts that are not terminating.
    pub fn job_with_parts(&self, id: JobId) -> impl Iterator<Item = JobId> {
        let parts = self.parts_of(&self.jobs[id].name);
        [id].into_iter()
            .chain(parts.filter(|&part| self.jobs[part].spec.stage() != Stage::Terminating))
    }

    /// How many pods the workload should have, with its parts.
    pub fn wanted_pod_count(&self, id: JobId) -> u64 {
        self.job_with_parts(id).map(|member| self.jobs[member].spec.count).sum()
    }

    /// How many pods of the job are running, with the pods of its altered parts.
    pub fn running_pods_with_altered(&self, id: JobId) -> u64 {
        let parts = self.parts_of(&self.jobs[id].name).map(|part| &self.jobs[part]);
        let altered = parts.filter(|part| part.spec.stage() == Stage::Altered);
        self.jobs[id].running + altered.map(|part| part.running).sum::<u64>()
    }
}
