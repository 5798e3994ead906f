//! How full each node would have been over the recorded history, with the work that a plan puts
//! on it.
//!
//! Samples do not say which replica they are of, so every replica is taken to be as busy as the
//! busiest. In a gap, work counts at its typical use. Work with too little history always counts at
//! its peak, and work with none at its request. If a node's own samples show more use than its work
//! explains, that stays on the node.

use std::collections::HashMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Fraction, Seconds, Time, narrow};
use crate::engine::{CancelToken, Cluster, Name};
use crate::plan::rightsize::rule::is_long_enough;
use crate::usage::{History, Meter, Metric, Usage, Used, whole_period, whole_work};

/// How many parts of the period a node's chart has.
pub const CHART_PARTS: usize = 14;
/// The period is cut into intervals, and each is added up for every work on every node. In a large
/// cluster they are made longer, to keep within this many sums. That can only raise a peak.
const MAX_SUMS: u64 = 4_000_000;
const LEAST_INTERVALS: u64 = 100;
const SHORTEST_INTERVAL: Seconds = 60;

/// The load of one resource on one node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Load {
    pub capacity: u64,
    pub typical: u64,
    pub peak: u64,
    /// The peak in each part of the period. A part in which nothing was measured has none.
    pub chart: [Option<u64>; CHART_PARTS],
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeLoad {
    pub name: Name,
    pub cpu: Load,
    pub memory: Load,
    /// Whether the peak of memory is beyond the node's RAM and swap together.
    pub is_out_of_memory: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PastLoad {
    /// How long the history is. `None` if no work has enough history, so that the figures rest on
    /// a few readings.
    pub span: Option<Seconds>,
    /// Every node that is not down, in file order.
    pub nodes: Vec<NodeLoad>,
}

impl Load {
    pub fn fullness(&self) -> Fraction {
        Fraction::new(self.peak, self.capacity)
    }

    pub fn is_over_capacity(&self) -> bool {
        self.peak > self.capacity
    }
}

impl PastLoad {
    /// The nodes whose work would have needed more memory than they have.
    pub fn out_of_memory(&self) -> impl Iterator<Item = &Name> {
        self.nodes.iter().filter(|node| node.is_out_of_memory).map(|node| &node.name)
    }
}

/// The recorded period, cut into equal intervals.
#[derive(Clone, Copy)]
struct Intervals {
    first: Time,
    span: Seconds,
    length: Seconds,
}

/// The use of one replica in each interval.
struct Curve {
    values: Vec<Option<u64>>,
    typical: u64,
}

/// The median time between two readings of a history.
fn usual_step(history: History<'_>) -> Seconds {
    let mut times: Vec<_> = history.samples().map(|sample| sample.time()).collect();
    times.dedup();
    let mut steps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let middle = steps.len() / 2;
    if steps.is_empty() { 0 } else { *steps.select_nth_unstable(middle).1 }
}

impl Intervals {
    /// An interval is as long as the step of the coarsest history, so that work whose samples are
    /// taken at different moments is still added up.
    fn new(histories: &[History<'_>], holders: u64) -> Option<Self> {
        let (first, last) = whole_period(histories.iter().filter_map(|history| history.period()))?;
        let most = (MAX_SUMS / holders.max(1)).max(LEAST_INTERVALS);
        let coarsest = histories.iter().map(|&history| usual_step(history)).max()?;
        let length = coarsest.max(SHORTEST_INTERVAL).max((last - first).div_ceil(most));
        Some(Self { first, span: last - first, length })
    }

    fn count(self) -> usize {
        (self.span / self.length) as usize + 1
    }

    fn curve(self, history: History<'_>, metric: Metric) -> Option<Curve> {
        let mut values = vec![None; self.count()];
        for (time, value) in history.values(metric) {
            let busiest = &mut values[((time - self.first) / self.length) as usize];
            *busiest = Some(value).max(*busiest);
        }
        Some(Curve { values, typical: history.summary(metric)?.typical() })
    }
}

/// The cores or memory that the node really has, and how much of that is reserved.
fn capacity_and_reserved(node: &Node, metric: Metric) -> (u64, u64) {
    match metric {
        Metric::Memory => (node.usable_ram, node.spec.reserved_memory),
        Metric::Cpu => {
            let cores = node.spec.cores;
            (cores, Fraction::new(node.spec.reserved_threads, node.capacity.threads).of(cores))
        }
    }
}

/// Adds up the use of one resource on nodes.
struct Replay<'a> {
    cluster: &'a Cluster,
    meter: &'a Meter,
    metric: Metric,
    /// How many intervals each curve has.
    intervals: usize,
    /// The curve of each work whose history is long enough.
    curves: HashMap<WorkId, Curve>,
}

/// The use of one resource on a node: some curves, each for a number of replicas, and a constant.
struct Parts<'a> {
    curves: Vec<(&'a Curve, u64)>,
    constant: u64,
}

impl Replay<'_> {
    fn parts_of(&self, id: NodeId, reserved: u64) -> Parts<'_> {
        let Self { cluster, meter, metric, .. } = *self;
        let mut curves = Vec::new();
        let (mut explained, mut peaks, mut unmeasured) = (0u64, 0u64, reserved);
        for holder in cluster.holders(id) {
            let history = meter.usage.of_work(cluster, holder.work);
            let Some((level, summary)) =
                history.and_then(|history| history.level(metric).zip(history.summary(metric)))
            else {
                unmeasured = unmeasured.saturating_add(holder.holds[metric.resource()]);
                continue;
            };
            explained = explained.saturating_add(level.saturating_mul(holder.count));
            match self.curves.get(&cluster.whole_of(holder.work)) {
                Some(curve) => curves.push((curve, holder.count)),
                None => peaks = peaks.saturating_add(summary.peak.saturating_mul(holder.count)),
            }
        }
        let on_node = meter.of_node(cluster, id, metric).map_or(0, Used::amount);
        let unexplained = on_node.saturating_sub(explained);
        Parts { curves, constant: peaks.saturating_add(unmeasured.max(unexplained)) }
    }

    fn load_of(&self, id: NodeId) -> Load {
        let (capacity, reserved) = capacity_and_reserved(&self.cluster.nodes[id], self.metric);
        let Parts { curves, constant } = self.parts_of(id, reserved);
        let mut load = Load { capacity, typical: constant, peak: constant, ..Load::default() };
        if curves.is_empty() {
            return Load { chart: [Some(constant); CHART_PARTS], ..load };
        }
        let (mut total, mut counted) = (0u128, 0u128);
        for interval in 0..self.intervals {
            if curves.iter().all(|(curve, _)| curve.values[interval].is_none()) {
                continue;
            }
            let sum = curves.iter().fold(constant, |sum, &(curve, count)| {
                let each = curve.values[interval].unwrap_or(curve.typical);
                sum.saturating_add(each.saturating_mul(count))
            });
            let part = &mut load.chart[interval * CHART_PARTS / self.intervals];
            *part = Some(sum).max(*part);
            load.peak = load.peak.max(sum);
            total += u128::from(sum);
            counted += 1;
        }
        load.typical = narrow(total / counted.max(1));
        load
    }
}

/// The load on the nodes of the cluster that a plan makes of `before`. `None` if nothing was
/// measured. After a cancellation, some nodes are missing.
pub fn past_load(
    before: &Cluster,
    cluster: &Cluster,
    usage: &Usage,
    cancel: &CancelToken,
) -> Option<PastLoad> {
    if usage.is_empty() {
        return None;
    }
    let measured: Vec<_> = whole_work(cluster)
        .filter_map(|work| Some((work, usage.of_work(cluster, work)?)))
        .filter(|&(_, history)| Metric::ALL.iter().any(|&it| is_long_enough(history, it)))
        .collect();
    let histories: Vec<_> = measured.iter().map(|&(_, history)| history).collect();
    let residents: u64 = cluster.work_ids().map(|work| cluster.running_and_wanted(work).0).sum();
    let intervals = Intervals::new(&histories, residents.max(measured.len() as u64));

    let meter = &Meter::new(usage.clone(), before.clone());
    let [cpu, memory] = Metric::ALL.map(|metric| {
        let curves = measured
            .iter()
            .filter(|&&(_, history)| is_long_enough(history, metric))
            .filter_map(|&(work, history)| Some((work, intervals?.curve(history, metric)?)))
            .collect();
        Replay { cluster, meter, metric, intervals: intervals.map_or(0, Intervals::count), curves }
    });
    let mut nodes = Vec::new();
    for (id, node) in cluster.nodes.iter() {
        if node.spec.state != NodeState::Down && !cancel.is_cancelled() {
            let (cpu, memory) = (cpu.load_of(id), memory.load_of(id));
            let is_out_of_memory = memory.peak > node.capacity.memory;
            nodes.push(NodeLoad { name: node.name.clone(), cpu, memory, is_out_of_memory });
        }
    }
    Some(PastLoad { span: intervals.map(|intervals| intervals.span), nodes })
}
