//! The facts that tell one pod of a workload from another: its name, its health and, in a
//! StatefulSet, its ordinal.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use crate::engine::model::job::TaskId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::table::{Id, JobId, NodeId};
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};

/// The health of a pod that has a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodHealth {
    #[default]
    Ready,
    /// The pod runs, but is not ready. A budget does not count it.
    Unready,
    /// The pod has a node, but no container yet.
    Starting,
}

/// The details of a task that is a named pod.
#[derive(Clone, Debug)]
pub struct Pod {
    pub name: Name,
    pub health: PodHealth,
    /// When the real pod started, if the snapshot says so.
    pub started: Option<StartTime>,
}

/// The start of a pod. It has only four bytes, because a large cluster has 150,000 pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartTime(NonZeroU32);

impl StartTime {
    /// `None` for the time 0, which stands for an unknown start, and for a time after 2105.
    pub fn new(time: Time) -> Option<Self> {
        NonZeroU32::new(u32::try_from(time).ok()?).map(Self)
    }

    pub fn time(self) -> Time {
        self.0.get().into()
    }
}

/// The number at the end of the name of a StatefulSet's pod, such as 2 in `db-2`.
pub fn ordinal_in(name: &str) -> Option<u64> {
    let (_, number) = name.rsplit_once('-')?;
    number.parse().ok()
}

impl Cluster {
    /// The details of a task, if it is a named pod. The only pods that allot itself names are those
    /// of a StatefulSet.
    pub fn pod(&self, task: TaskId) -> Option<&Pod> {
        self.workloads.pods.get(&task)
    }

    /// The health of a task. A task that is not a named pod is always ready.
    pub fn health(&self, task: TaskId) -> PodHealth {
        self.pod(task).map(|pod| pod.health).unwrap_or_default()
    }

    /// How many of the job's running tasks are ready.
    pub fn ready_task_count(&self, job: JobId) -> u64 {
        let (running, unready) = (self.jobs[job].running, &self.workloads.unready);
        // Every eviction under a budget asks this, so the shorter list is the one to read.
        let unready_count = if (unready.len() as u64) < running {
            unready.iter().filter(|&task| self.tasks[task].job == job).count()
        } else {
            self.tasks_of_job(job).filter(|task| unready.contains(task)).count()
        };
        running - unready_count as u64
    }

    /// Whether the workload should serve and has pods on nodes, but none that is ready. The pods
    /// of its parts count.
    pub fn has_no_ready_pod(&self, id: JobId) -> bool {
        let spec = &self.jobs[id].spec;
        if !spec.is_workload() || !spec.service || self.workload_of(id) != id {
            return false;
        }
        let replicas =
            self.job_with_parts(id).filter(|&member| self.jobs[member].spec.is_replica());
        let mut pods = replicas.flat_map(|member| self.tasks_of_job(member)).peekable();
        pods.peek().is_some() && pods.all(|pod| self.health(pod) != PodHealth::Ready)
    }

    /// The number at the end of the pod's name.
    pub(in crate::engine) fn ordinal(&self, task: TaskId) -> Option<u64> {
        ordinal_in(&self.pod(task)?.name)
    }

    /// The ordinals of a StatefulSet that no running pod has, lowest first. If none is missing,
    /// this gives the ordinal that one more pod would get.
    pub(in crate::engine) fn missing_ordinals(
        &self,
        id: Option<JobId>,
        spec: &JobSpec,
    ) -> impl Iterator<Item = u64> + use<> {
        let id = id.map(|id| self.workload_of(id));
        let tasks = id
            .into_iter()
            .flat_map(|id| self.job_with_parts(id))
            .flat_map(|member| self.tasks_of_job(member));
        let taken: BTreeSet<_> = tasks.filter_map(|task| self.ordinal(task)).collect();
        let wanted = id.map_or(spec.count, |id| self.wanted_pod_count(id));
        let missing = wanted.saturating_sub(taken.len() as u64).max(1);
        (spec.first_ordinal()..)
            .filter(move |number| !taken.contains(number))
            .take(missing as usize)
    }

    /// The name of the unready pod that an ordered StatefulSet waits for before it creates its next
    /// pod.
    pub(in crate::engine) fn awaited_pod(&self, id: JobId) -> Option<&Name> {
        let job = &self.jobs[id];
        if !job.spec.starts_in_order() {
            return None;
        }
        let tasks = self.job_with_parts(id).flat_map(|member| self.tasks_of_job(member));
        let first_unready = tasks
            .filter(|&task| self.health(task) == PodHealth::Unready)
            .min_by_key(|&task| self.ordinal(task))?;
        let next = self.missing_ordinals(Some(id), &job.spec).next();
        let next_exists = job.pending_pods.iter().any(|name| ordinal_in(name) == next);
        if next_exists || self.ordinal(first_unready) >= next {
            return None;
        }
        self.pod(first_unready).map(|pod| &pod.name)
    }

    /// Finds a pod by `name` or `namespace/name`. Returns its job, and its task if it is running.
    pub fn find_pod(&self, name: &str) -> Option<(JobId, Option<TaskId>)> {
        let (namespace, pod_name) = name.split_at(name.find('/').map_or(0, |slash| slash + 1));
        let is_in_namespace = |job: JobId| self.jobs[job].name.starts_with(namespace);
        let named = self.workloads.pods.iter().filter(|(_, pod)| &*pod.name == pod_name);
        let running = named.map(|(&task, _)| (self.tasks[&task].job, Some(task)));
        let waiting = self
            .jobs
            .iter()
            .filter(|(_, job)| job.pending_pods.iter().any(|pod| &**pod == pod_name));
        running.chain(waiting.map(|(id, _)| (id, None))).find(|&(job, _)| is_in_namespace(job))
    }

    /// The daemon's pod on a node. The pod may belong to an altered part of the daemon.
    pub(in crate::engine) fn daemon_pod(&self, id: JobId, node: NodeId) -> Option<TaskId> {
        let is_altered = |job: JobId| {
            self.jobs[job].spec.stage() == Stage::Altered && self.workload_of(job) == id
        };
        self.tasks_on(node)
            .find(|task| self.tasks[task].job == id || is_altered(self.tasks[task].job))
    }

    /// The daemons that should have a pod on the node, and do not.
    pub(in crate::engine) fn daemons_missing_on(
        &self,
        node: NodeId,
    ) -> impl Iterator<Item = JobId> {
        let all = (node, JobId::from_position(0))..=(node, JobId::from_position(usize::MAX));
        self.workloads.missing_daemon_pods.range(all).map(|&(_, id)| id)
    }

    pub(in crate::engine) fn has_daemons_missing_on(&self, node: NodeId) -> bool {
        self.daemons_missing_on(node).next().is_some()
    }

    pub(in crate::engine) fn has_daemons(&self) -> bool {
        !self.workloads.daemons.is_empty()
    }
}
