//! What tells one pod of a workload from another: its name, its health and, in a StatefulSet, its
//! number.

use std::collections::BTreeSet;

use crate::engine::change::Change;
use crate::engine::jobs::{JobSpec, TaskId};
use crate::engine::table::JobId;
use crate::engine::{Cluster, Name};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Ready,
    Unready,
    /// It has a node, but no container yet.
    Starting,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub name: Name,
    pub health: Health,
}

fn ordinal(name: &str) -> Option<u64> {
    name.rsplit_once('-')?.1.parse().ok()
}

impl Cluster {
    /// A pod that allot started has no name, unless it has a number.
    pub fn pod(&self, task: TaskId) -> Option<&Pod> {
        self.workloads.pods.get(&task)
    }

    pub fn health(&self, task: TaskId) -> Health {
        self.pod(task).map(|pod| pod.health).unwrap_or_default()
    }

    pub fn ready(&self, job: JobId) -> u64 {
        self.tasks_of_job(job).filter(|&task| self.health(task) == Health::Ready).count() as u64
    }

    pub(super) fn ordinal(&self, task: TaskId) -> Option<u64> {
        ordinal(&self.pod(task)?.name)
    }

    /// The numbers that no running pod of a StatefulSet has, lowest first. If it lacks none, the
    /// next.
    pub(super) fn missing_ordinals(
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
            .filter(|&task| self.health(task) == Health::Unready)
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
}

impl Change<'_> {
    pub(in crate::engine) fn name_pod(&mut self, task: TaskId, pod: Pod) {
        self.cluster.workloads.pods.insert(task, pod);
    }

    pub(super) fn number_pod(&mut self, task: TaskId, job: JobId, ordinal: u64) {
        let set = self.cluster.jobs[job]
            .name
            .rsplit('/')
            .next()
            .and_then(|own| own.split('~').next())
            .unwrap_or("");
        let name: Name = format!("{set}-{ordinal}").into();
        self.cluster.jobs.edit(job).pending_pods.retain(|pending| *pending != name);
        self.name_pod(task, Pod { name, health: Health::Ready });
    }
}
