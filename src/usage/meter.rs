//! The use of each node, and of a whole cluster, in any scenario.
//!
//! A node's own samples describe it as it really is. When a scenario moves work, the figure follows
//! that work. A node without samples adds up its work. Work that was never measured counts at its
//! request.

use std::collections::HashMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Fraction;
use crate::engine::{Cluster, Name};
use crate::usage::{History, Metric, Usage};

/// The use of one metric on a node, or on several nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Used {
    /// The part that rests on samples.
    pub measured: u64,
    /// The requests of the work that has no samples, as far as the hardware could meet them.
    pub assumed: u64,
    /// The cores or the RAM. Requests are held against more than that if the node is overcommitted
    /// on purpose, or has swap.
    pub hardware: u64,
}

impl Used {
    fn on(node: &Node, metric: Metric, measured: u64, assumed: u64) -> Self {
        let hardware = match metric {
            Metric::Cpu => node.spec.cores,
            Metric::Memory => node.usable_ram,
        };
        Self { measured, assumed: assumed.min(hardware.saturating_sub(measured)), hardware }
    }

    pub fn amount(self) -> u64 {
        self.measured.saturating_add(self.assumed)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            measured: self.measured.saturating_add(other.measured),
            assumed: self.assumed.saturating_add(other.assumed),
            hardware: self.hardware.saturating_add(other.hardware),
        }
    }
}

/// The use of one metric on every node of a cluster.
#[derive(Clone, Debug, Default)]
pub struct ClusterUse {
    /// The nodes that have a figure. They go by name, so that the figures outlast an update.
    nodes: HashMap<Name, Used>,
    /// The sum over the nodes that are up. `None` if none of them has a figure.
    pub total: Option<Used>,
}

impl ClusterUse {
    /// The sum over those of the nodes that are up, in which a node without a figure counts at its
    /// requests. `None` if none of them has a figure.
    pub fn sum(&self, nodes: &mut dyn Iterator<Item = &Node>, metric: Metric) -> Option<Used> {
        if self.nodes.is_empty() {
            return None;
        }
        let mut sum = Used::default();
        let mut has_figure = false;
        for node in nodes.filter(|node| node.is_up()) {
            let figure = self.nodes.get(&node.name).copied();
            has_figure |= figure.is_some();
            let requested = || Used::on(node, metric, 0, node.used()[metric.resource()]);
            sum = sum.plus(figure.unwrap_or_else(requested));
        }
        has_figure.then_some(sum)
    }
}

impl History<'_> {
    /// The present reading if the source gives one, and otherwise the typical use.
    pub fn level(self, metric: Metric) -> Option<u64> {
        self.present(metric).or_else(|| Some(self.summary(metric)?.typical()))
    }
}

/// Identifies work from one cluster to another. A domain and a job may have the same name.
#[derive(PartialEq, Eq, Hash)]
enum WorkName<'a> {
    Domain(&'a Name),
    Job(&'a Name),
}

impl<'a> WorkName<'a> {
    fn of(cluster: &'a Cluster, work: WorkId) -> Self {
        match work {
            WorkId::Domain(id) => Self::Domain(&cluster.domains[id].name),
            WorkId::Job(id) => Self::Job(&cluster.jobs[cluster.workload_of(id)].name),
        }
    }
}

/// The sums over some replicas and tasks of a node.
#[derive(Clone, Copy, Default)]
struct WorkSum {
    /// The use of those that have samples. `None` if none has.
    measured: Option<u64>,
    /// The requests of the others.
    unmeasured: u64,
}

impl WorkSum {
    fn of(
        cluster: &Cluster,
        node: NodeId,
        work: &[WorkId],
        metric: Metric,
        level: Level<'_>,
    ) -> Self {
        let mut sum = Self::default();
        for &work in work {
            if let Some(level) = level(work) {
                sum.measured = Some(sum.measured.unwrap_or(0).saturating_add(level));
            } else {
                let holds = cluster.ask(work).holds(&cluster.nodes[node], &cluster.settings);
                sum.unmeasured = sum.unmeasured.saturating_add(holds[metric.resource()]);
            }
        }
        sum
    }
}

/// Gives the use of one replica or task of some work, if it has samples.
type Level<'a> = &'a dyn Fn(WorkId) -> Option<u64>;

/// The replicas and tasks of `work` that have no counterpart in `others`.
fn beyond(cluster: &Cluster, work: &[WorkId], other: &Cluster, others: &[WorkId]) -> Vec<WorkId> {
    let mut counterparts = HashMap::<_, u64>::new();
    for &work in others {
        *counterparts.entry(WorkName::of(other, work)).or_default() += 1;
    }
    let mut extra = Vec::new();
    for &work in work {
        match counterparts.get_mut(&WorkName::of(cluster, work)) {
            Some(count) if *count > 0 => *count -= 1,
            Some(_) | None => extra.push(work),
        }
    }
    extra
}

/// The samples, together with the cluster that they describe. A copy costs almost nothing.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    pub usage: Usage,
    /// The cluster as its source has it, without any change of the user's.
    real: Cluster,
}

impl Meter {
    pub fn new(usage: Usage, real: Cluster) -> Self {
        Self { usage, real }
    }

    /// The use of a node of `cluster`, which may be any scenario. `None` if the node is down, or if
    /// neither it nor any of its work has samples. This does not walk any history.
    pub fn of_node(&self, cluster: &Cluster, id: NodeId, metric: Metric) -> Option<Used> {
        self.with_levels(cluster, id, metric, &|work| self.level(cluster, work, metric))
    }

    /// The use of every node. This visits all the work, so it is too slow for a frame.
    pub fn of_cluster(&self, cluster: &Cluster, metric: Metric) -> ClusterUse {
        let mut all = ClusterUse::default();
        if self.usage.is_empty() {
            return all;
        }
        let with_level = |work| Some((work, self.level(cluster, work, metric)?));
        let levels: HashMap<_, _> = cluster.work_ids().filter_map(with_level).collect();
        for (id, node) in cluster.nodes.iter() {
            let used = self.with_levels(cluster, id, metric, &|work| levels.get(&work).copied());
            all.nodes.extend(used.map(|used| (node.name.clone(), used)));
        }
        all.total = all.sum(&mut cluster.nodes.values(), metric);
        all
    }

    /// Whether the node has the work that it had when its own samples were taken.
    pub fn has_real_work(&self, cluster: &Cluster, id: NodeId) -> bool {
        let Some(real_id) = self.real.nodes.id(&cluster.nodes[id].name) else { return true };
        let now = Vec::from_iter(cluster.work_on(id));
        let really = Vec::from_iter(self.real.work_on(real_id));
        now.len() == really.len() && beyond(cluster, &now, &self.real, &really).is_empty()
    }

    fn level(&self, cluster: &Cluster, work: WorkId, metric: Metric) -> Option<u64> {
        self.usage.of_work(cluster, work)?.level(metric)
    }

    fn with_levels(
        &self,
        cluster: &Cluster,
        id: NodeId,
        metric: Metric,
        level: Level<'_>,
    ) -> Option<Used> {
        let node = &cluster.nodes[id];
        if self.usage.is_empty() || node.spec.state == NodeState::Down {
            return None;
        }
        let now = Vec::from_iter(cluster.work_on(id));
        let Some(own) = self.usage.of_node(&node.name).and_then(|own| own.level(metric)) else {
            let sum = WorkSum::of(cluster, id, &now, metric, level);
            let reserved = node.spec.reserved()[metric.resource()];
            return Some(Used::on(
                node,
                metric,
                sum.measured?,
                sum.unmeasured.saturating_add(reserved),
            ));
        };
        let Some(real_id) = self.real.nodes.id(&node.name) else {
            return Some(Used::on(node, metric, own, 0));
        };
        let really = Vec::from_iter(self.real.work_on(real_id));
        let arrived = beyond(cluster, &now, &self.real, &really);
        let arrived_sum = WorkSum::of(cluster, id, &arrived, metric, level);
        let mut measured = own;
        if really.len() + arrived.len() > now.len() {
            let left = beyond(&self.real, &really, cluster, &now);
            measured = own.saturating_sub(self.freed(real_id, metric, own, &really, &left));
        }
        measured = measured.saturating_add(arrived_sum.measured.unwrap_or(0));
        Some(Used::on(node, metric, measured, arrived_sum.unmeasured))
    }

    /// How much of a real node's `own` use goes with the work that has `left`, out of `all` its
    /// work.
    ///
    /// Unmeasured work takes only its share of the use that the measured work does not explain. If
    /// it took its whole request, the work that stays would seem to use nothing.
    fn freed(&self, id: NodeId, metric: Metric, own: u64, all: &[WorkId], left: &[WorkId]) -> u64 {
        let level = |work| self.level(&self.real, work, metric);
        let [all, left] = [all, left].map(|work| WorkSum::of(&self.real, id, work, metric, &level));
        let all_measured = all.measured.unwrap_or(0);
        let explained = all_measured.min(own);
        let reserved = self.real.nodes[id].spec.reserved()[metric.resource()];
        let all_unmeasured = all.unmeasured.saturating_add(reserved);
        let unexplained = (own - explained).min(all_unmeasured);
        Fraction::new(left.measured.unwrap_or(0), all_measured)
            .of(explained)
            .saturating_add(Fraction::new(left.unmeasured, all_unmeasured).of(unexplained))
    }
}
