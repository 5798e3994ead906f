//! What tells one pod of a workload from another: its name, its health and, in a StatefulSet, its
//! number.

use std::collections::BTreeSet;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::TaskId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::table::{Id, JobId, NodeId};
use crate::engine::model::units::Name;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodHealth {
    #[default]
    Ready,
    Unready,
    /// It has a node, but no container yet.
    Starting,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub name: Name,
    pub health: PodHealth,
}

fn ordinal(name: &str) -> Option<u64> {
    name.rsplit_once('-')?.1.parse().ok()
}

impl Cluster {
    /// A pod that allot started has no name, unless it has a number.
    pub fn pod(&self, task: TaskId) -> Option<&Pod> {
        self.workloads.pods.get(&task)
    }

    pub fn health(&self, task: TaskId) -> PodHealth {
        self.pod(task).map(|pod| pod.health).unwrap_or_default()
    }

    pub fn ready(&self, job: JobId) -> u64 {
        self.tasks_of_job(job).filter(|&task| self.health(task) == PodHealth::Ready).count() as u64
    }

    pub(in crate::engine) fn ordinal(&self, task: TaskId) -> Option<u64> {
        ordinal(&self.pod(task)?.name)
    }

    /// The numbers that no running pod of a StatefulSet has, lowest first. If it lacks none, the
    /// next.
    pub(in crate::engine) fn missing_ordinals(
        &self,
        id: Option<JobId>,
        spec: &JobSpec,
    ) -> impl Iterator<Item = u64> + use<> {
        let id = id.map(|id| self.workload_of(id));
        let tasks = id
            .into_iter()
            .flat_map(|id| self.family(id))
            .flat_map(|member| self.tasks_of_job(member));
        let taken: BTreeSet<_> = tasks.filter_map(|task| self.ordinal(task)).collect();
        let missing =
            id.map_or(spec.count, |id| self.scale(id)).saturating_sub(taken.len() as u64).max(1);
        (spec.first_ordinal()..)
            .filter(move |number| !taken.contains(number))
            .take(missing as usize)
    }

    /// The pod that is not ready, for which an ordered StatefulSet waits before it creates its
    /// next.
    pub(in crate::engine) fn awaited_pod(&self, id: JobId) -> Option<&Name> {
        let spec = Some(&self.jobs[id].spec).filter(|spec| spec.starts_in_order())?;
        let tasks = self.family(id).flat_map(|member| self.tasks_of_job(member));
        let unready = tasks
            .filter(|&task| self.health(task) == PodHealth::Unready)
            .min_by_key(|&task| self.ordinal(task))?;
        let next = self.missing_ordinals(Some(id), spec).next();
        let exists = self.jobs[id].pending_pods.iter().any(|name| ordinal(name) == next);
        self.pod(unready).filter(|_| !exists && self.ordinal(unready) < next).map(|pod| &pod.name)
    }

    /// The job of the pod that is called `name` or `namespace/name`, and its task if it runs.
    pub fn find_pod(&self, name: &str) -> Option<(JobId, Option<TaskId>)> {
        let (namespace, own) = name.split_at(name.find('/').map_or(0, |at| at + 1));
        let is_there = |job: JobId| self.jobs[job].name.starts_with(namespace);
        let named = self.workloads.pods.iter().filter(|(_, pod)| &*pod.name == own);
        let running = named.map(|(&task, _)| (self.tasks[&task].job, Some(task)));
        let waiting =
            self.jobs.iter().filter(|(_, job)| job.pending_pods.iter().any(|pod| &**pod == own));
        running.chain(waiting.map(|(id, _)| (id, None))).find(|&(job, _)| is_there(job))
    }

    /// The daemon's pod on a node, as its template has it or altered.
    pub(in crate::engine) fn daemon_pod(&self, id: JobId, node: NodeId) -> Option<TaskId> {
        let is_altered = |job: JobId| {
            self.jobs[job].spec.stage() == Stage::Altered && self.workload_of(job) == id
        };
        self.tasks_on(node)
            .find(|task| self.tasks[task].job == id || is_altered(self.tasks[task].job))
    }

    pub(in crate::engine) fn gaps_on(&self, node: NodeId) -> impl Iterator<Item = JobId> {
        let all = (node, JobId::from_position(0))..=(node, JobId::from_position(usize::MAX));
        self.workloads.gaps.range(all).map(|&(_, id)| id)
    }

    pub(in crate::engine) fn has_gaps_on(&self, node: NodeId) -> bool {
        self.gaps_on(node).next().is_some()
    }

    pub(in crate::engine) fn has_daemons(&self) -> bool {
        !self.workloads.daemons.is_empty()
    }
}
