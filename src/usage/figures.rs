//! The use of one node or piece of work, beside its request.

use crate::engine::model::ask::WorkId;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};
use crate::usage::{History, Meter, Metric};

/// A thing in a cluster whose use can be measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metered {
    Work(WorkId),
    Node(NodeId),
}

impl Metered {
    pub fn name(self, cluster: &Cluster) -> &Name {
        match self {
            Self::Work(work) => cluster.work_name(work),
            Self::Node(id) => &cluster.nodes[id].name,
        }
    }

    /// The requests of one replica or task, or of all that a node holds.
    pub fn request(self, cluster: &Cluster, metric: Metric) -> u64 {
        match self {
            Self::Work(work) => request_of(cluster, work)[metric.resource()],
            Self::Node(id) => cluster.nodes[id].used()[metric.resource()],
        }
    }
}

/// The request of a running replica or task, which for a pod need not be that of its template.
fn request_of(cluster: &Cluster, work: WorkId) -> Amounts {
    let holds = |work, node| cluster.ask(work).holds(node, &cluster.settings);
    match work {
        WorkId::Domain(id) => {
            let domain = &cluster.domains[id];
            // A cache that is not stated depends on the node.
            let on_hosts = domain.hosts.iter().map(|&host| holds(work, &cluster.nodes[host]));
            on_hosts.max_by_key(|amounts| amounts.memory).unwrap_or_else(|| {
                let any_node = cluster.nodes_of(&domain.spec.group).next();
                let ram = any_node.map_or(0, |(_, node)| node.usable_ram);
                let memory = domain.spec.footprint(cluster.settings.memory_ratio, ram);
                domain.spec.holds_with(memory, &cluster.settings)
            })
        }
        WorkId::Job(id) => {
            let mut tasks = cluster.job_with_parts(id).flat_map(|job| cluster.tasks_of_job(job));
            match tasks.next().map(|task| cluster.tasks[&task]) {
                Some(task) => holds(WorkId::Job(task.job), &cluster.nodes[task.node]),
                None => cluster.jobs[id].spec.request(),
            }
        }
    }
}

/// How many replicas or tasks of the work are on nodes, with those of a workload's parts.
pub fn running_count(cluster: &Cluster, work: WorkId) -> u64 {
    match work {
        WorkId::Domain(id) => cluster.domains[id].hosts.len() as u64,
        WorkId::Job(id) => cluster.job_with_parts(id).map(|job| cluster.jobs[job].running).sum(),
    }
}

/// Every domain and job but the parts of workloads, which share their workload's history.
pub fn whole_work(cluster: &Cluster) -> impl Iterator<Item = WorkId> {
    cluster.work_ids().filter(|&work| cluster.whole_of(work) == work)
}

/// One metric of one node, or of one replica or task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Figures {
    pub request: u64,
    pub typical: u64,
    pub peak: u64,
    /// The newest reading, if the cluster's source gives any.
    pub present: Option<u64>,
    pub samples: u64,
    pub first: Time,
    pub last: Time,
}

impl Figures {
    /// The request less the peak, which is negative if the peak is above the request.
    pub fn slack(self) -> i128 {
        i128::from(self.request) - i128::from(self.peak)
    }
}

/// The samples of one metric, with the difference that the user's changes make to each.
#[derive(Clone, Copy)]
pub(super) struct Adjusted<'a> {
    pub history: History<'a>,
    really: u64,
    in_scenario: u64,
}

impl Adjusted<'_> {
    pub fn apply(self, value: u64) -> u64 {
        value.saturating_add(self.in_scenario).saturating_sub(self.really)
    }
}

impl Meter {
    /// The thing's own samples. Those of a node are adjusted for the work that has come or left.
    pub(super) fn own_samples(
        &self,
        cluster: &Cluster,
        thing: Metered,
        metric: Metric,
    ) -> Option<Adjusted<'_>> {
        match thing {
            Metered::Work(work) => {
                let history = self.usage.of_work(cluster, work)?;
                history.summary(metric).map(|_| Adjusted { history, really: 0, in_scenario: 0 })
            }
            Metered::Node(id) => {
                let history = self.usage.of_node(&cluster.nodes[id].name)?;
                let really = history.level(metric)?;
                let in_scenario = self.of_node(cluster, id, metric)?.amount();
                Some(Adjusted { history, really, in_scenario })
            }
        }
    }

    /// `None` unless the thing has samples of its own. This does not walk the history.
    pub fn figures(&self, cluster: &Cluster, thing: Metered, metric: Metric) -> Option<Figures> {
        let samples = self.own_samples(cluster, thing, metric)?;
        let summary = samples.history.summary(metric)?;
        Some(Figures {
            request: thing.request(cluster, metric),
            typical: samples.apply(summary.typical()),
            peak: samples.apply(summary.peak),
            present: samples.history.present(metric).map(|present| samples.apply(present)),
            samples: summary.count,
            first: summary.first,
            last: summary.last,
        })
    }
}

/// The time from the start of the earliest period to the end of the latest.
pub fn whole_period(periods: impl Iterator<Item = (Time, Time)>) -> Option<(Time, Time)> {
    periods.reduce(|(first, last), (from, to)| (first.min(from), last.max(to)))
}

impl History<'_> {
    /// The times of the first and the last sample.
    pub fn period(self) -> Option<(Time, Time)> {
        let summaries = Metric::ALL.into_iter().filter_map(|metric| self.summary(metric));
        whole_period(summaries.map(|summary| (summary.first, summary.last)))
    }
}
