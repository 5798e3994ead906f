//! A whole job as a file or a source states it: its spec, its state, and where its tasks run.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::job::state::JobState;
use crate::engine::model::kubernetes::pods::{Pod, PodHealth, StartTime};
use crate::engine::model::spec::{Spec, spec};
use crate::engine::model::table::JobId;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name, Refusal};

spec!(
    /// The pods of a workload, by name.
    PodList,
    PodListOptions {
        /// Each pod's name and node. The node is empty if the pod is Pending.
        pods: Vec<(Name, Name)> = Vec::new(),
        /// The names of the pods that run but are not ready.
        unready: Vec<Name> = Vec::new(),
        /// The names of the pods that have a node but do not run yet.
        starting: Vec<Name> = Vec::new(),
        /// When each pod started, in the order of their names. It is 0 or missing if that is not
        /// known.
        start_times: Vec<Time> = Vec::new(),
    }
);

/// A job in the form in which it enters a cluster, or is written out of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobEntry {
    pub spec: JobSpec,
    pub state: JobState,
    /// How many tasks run on each node.
    pub nodes: Vec<(Name, u64)>,
    pub pods: PodList,
}

impl PodList {
    /// The names of the pods that have no node.
    pub fn pending(&self) -> Vec<Name> {
        let pending = self.pods.iter().filter(|(_, node)| node.is_empty());
        pending.map(|(name, _)| name.clone()).collect()
    }

    fn start_times_by_name(&self) -> BTreeMap<&Name, Time> {
        if self.start_times.is_empty() {
            return BTreeMap::new();
        }
        let names: BTreeSet<_> = self.pods.iter().map(|(name, _)| name).collect();
        names.into_iter().zip(self.start_times.iter().copied()).collect()
    }

    /// The pods that have a node, by the name of that node, in the order of the list.
    pub fn by_node(&self) -> BTreeMap<Name, Vec<Pod>> {
        let unready = BTreeSet::from_iter(&self.unready);
        let starting = BTreeSet::from_iter(&self.starting);
        let start_times = self.start_times_by_name();
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        for (name, node) in self.pods.iter().filter(|(_, node)| !node.is_empty()) {
            let health = if starting.contains(name) {
                PodHealth::Starting
            } else if unready.contains(name) {
                PodHealth::Unready
            } else {
                PodHealth::Ready
            };
            let started = start_times.get(name).copied().and_then(StartTime::new);
            let pod = Pod { name: name.clone(), health, started };
            by_node.entry(node.clone()).or_default().push(pod);
        }
        by_node
    }

    /// A list of these pods, each with its node, which is `None` for a Pending pod.
    pub fn of(pods: Vec<(Pod, Option<Name>)>) -> Self {
        let mut list = Self::default();
        if pods.iter().any(|(pod, _)| pod.started.is_some()) {
            let by_name: BTreeMap<_, _> = pods
                .iter()
                .map(|(pod, _)| (&pod.name, pod.started.map_or(0, StartTime::time)))
                .collect();
            list.start_times = by_name.into_values().collect();
        }
        list.pods.reserve_exact(pods.len());
        for (Pod { name, health, .. }, node) in pods {
            match (&node, health) {
                (None, _) | (Some(_), PodHealth::Ready) => {}
                (Some(_), PodHealth::Unready) => list.unready.push(name.clone()),
                (Some(_), PodHealth::Starting) => list.starting.push(name.clone()),
            }
            list.pods.push((name, node.unwrap_or_default()));
        }
        list
    }
}

impl From<JobSpec> for JobEntry {
    /// A job that has just been submitted.
    fn from(spec: JobSpec) -> Self {
        Self { spec, state: JobState::default(), nodes: Vec::new(), pods: PodList::default() }
    }
}

impl Spec for JobEntry {
    type Options = JobOptions;

    fn with(&self, options: &JobOptions) -> Self {
        Self {
            spec: self.spec.with(options),
            state: self.state.with(options.state.as_deref().unwrap_or(&Default::default())),
            nodes: options.nodes.as_ref().unwrap_or(&self.nodes).clone(),
            pods: self.pods.with(options.pods.as_deref().unwrap_or(&Default::default())),
        }
    }

    fn options(&self) -> JobOptions {
        JobOptions {
            state: Some(self.state.options().into()),
            nodes: Some(self.nodes.clone()),
            pods: Some(self.pods.options().into()),
            ..self.spec.options()
        }
    }

    fn differences_from(&self, base: &Self) -> JobOptions {
        JobOptions {
            state: (self.state != base.state)
                .then(|| self.state.differences_from(&base.state).into()),
            nodes: (self.nodes != base.nodes).then(|| self.nodes.clone()),
            pods: (self.pods != base.pods).then(|| self.pods.differences_from(&base.pods).into()),
            ..self.spec.differences_from(&base.spec)
        }
    }
}

impl Cluster {
    /// The job that these options state. Unstated sizes come from the shape that they name.
    pub fn job_entry(&self, options: &JobOptions) -> Result<JobEntry, Refusal> {
        let mut entry =
            JobEntry { spec: self.job_spec(options)?, ..JobEntry::default().with(options) };
        entry.state.planned_for = entry.state.planned_for.map(|at| self.settings.resolve(at));
        Ok(entry)
    }

    /// A job of this cluster, as a file would state it.
    pub fn entry_of(&self, id: JobId) -> JobEntry {
        let job = &self.jobs[id];
        let nodes = self
            .tasks_by_node(id)
            .into_iter()
            .map(|(node, tasks)| (self.nodes[node].name.clone(), tasks.len() as u64))
            .collect();
        let mut pods = Vec::new();
        for name in &job.pending_pods {
            pods.push((Pod { name: name.clone(), health: PodHealth::Ready, started: None }, None));
        }
        for task in self.tasks_of_job(id) {
            if let Some(pod) = self.pod(task) {
                let node = &self.nodes[self.tasks[&task].node];
                pods.push((pod.clone(), Some(node.name.clone())));
            }
        }
        let pods = PodList::of(pods);
        JobEntry { spec: job.spec.clone(), state: (*job.state).clone(), nodes, pods }
    }
}
