//! How full each node would have been over the recorded history, with the work that a plan puts
//! on it.
//!
//! Samples do not say which replica they are of, so every replica is taken to be as busy as the
//! busiest. In a gap, work counts at its typical use. Work with too little history counts at its
//! request, or at its peak if that is higher.

use std::collections::HashMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Fraction, Seconds, Time};
use crate::engine::{CancelToken, Cluster, Name};
use crate::plan::rightsize::rule::is_long_enough;
use crate::usage::{History, Metric, Usage};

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
}

#[derive(Clone, Debug, PartialEq)]
pub struct PastLoad {
    pub first: Time,
    pub last: Time,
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
        self.nodes.iter().filter(|node| node.memory.is_over_capacity()).map(|node| &node.name)
    }
}

/// The recorded period, cut into equal intervals.
#[derive(Clone, Copy)]
struct Intervals {
    first: Time,
    length: Seconds,
    count: usize,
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
    fn new(histories: &[History<'_>], holders: u64) -> Option<(Self, Time)> {
        let summaries = || {
            let both =
                histories.iter().flat_map(|history| Metric::ALL.map(|it| history.summary(it)));
            both.flatten()
        };
        let first = summaries().map(|summary| summary.first).min()?;
        let last = summaries().map(|summary| summary.last).max()?;
        let most = (MAX_SUMS / holders.max(1)).max(LEAST_INTERVALS);
        let coarsest = histories.iter().map(|&history| usual_step(history)).max()?;
        let length = coarsest.max(SHORTEST_INTERVAL).max((last - first).div_ceil(most));
        Some((Self { first, length, count: ((last - first) / length) as usize + 1 }, last))
    }

    fn curve(self, history: History<'_>, metric: Metric) -> Option<Curve> {
        let mut values = vec![None; self.count];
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
    usage: &'a Usage,
    metric: Metric,
    intervals: Intervals,
    /// The curve of each work whose history is long enough.
    curves: HashMap<WorkId, Curve>,
}

impl Replay<'_> {
    fn load_of(&self, id: NodeId) -> Load {
        let Self { cluster, metric, intervals, .. } = *self;
        let (capacity, mut constant) = capacity_and_reserved(&cluster.nodes[id], metric);
        let mut measured = Vec::new();
        for holder in cluster.holders(id) {
            if let Some(curve) = self.curves.get(&owner(cluster, holder.work)) {
                measured.push((curve, holder.count));
            } else {
                let history = self.usage.of_work(cluster, holder.work);
                let peak = history.and_then(|it| it.summary(metric)).map_or(0, |it| it.peak);
                let held = holder.holds[metric.resource()].max(peak.saturating_mul(holder.count));
                constant = constant.saturating_add(held);
            }
        }

        let mut load = Load { capacity, peak: constant, ..Load::default() };
        let (mut total, mut counted) = (0u128, 0u128);
        for interval in 0..intervals.count {
            let is_seen = measured.iter().any(|(curve, _)| curve.values[interval].is_some());
            if !is_seen && !measured.is_empty() {
                continue;
            }
            let sum = measured.iter().fold(constant, |sum, &(curve, count)| {
                let each = curve.values[interval].unwrap_or(curve.typical);
                sum.saturating_add(each.saturating_mul(count))
            });
            let part = &mut load.chart[interval * CHART_PARTS / intervals.count];
            *part = Some(sum).max(*part);
            load.peak = load.peak.max(sum);
            total += u128::from(sum);
            counted += 1;
        }
        load.typical = (total / counted.max(1)) as u64;
        load
    }
}

/// The work whose history this work shares.
fn owner(cluster: &Cluster, work: WorkId) -> WorkId {
    match work {
        WorkId::Domain(_) => work,
        WorkId::Job(id) => WorkId::Job(cluster.workload_of(id)),
    }
}

/// `None` if no work has a history that is long enough, or after a cancellation.
pub fn past_load(cluster: &Cluster, usage: &Usage, cancel: &CancelToken) -> Option<PastLoad> {
    let measured: Vec<_> = cluster
        .work_ids()
        .filter(|&work| owner(cluster, work) == work)
        .filter_map(|work| Some((work, usage.of_work(cluster, work)?)))
        .filter(|&(_, history)| Metric::ALL.iter().any(|&it| is_long_enough(history, it)))
        .collect();
    let histories: Vec<_> = measured.iter().map(|&(_, history)| history).collect();
    let residents: u64 = cluster.work_ids().map(|work| cluster.running_and_wanted(work).0).sum();
    let (intervals, last) = Intervals::new(&histories, residents.max(measured.len() as u64))?;

    let nodes = || cluster.nodes.iter().filter(|(_, node)| node.spec.state != NodeState::Down);
    let [cpu, memory] = Metric::ALL.map(|metric| {
        let curves = measured
            .iter()
            .filter(|&&(_, history)| is_long_enough(history, metric))
            .filter_map(|&(work, history)| Some((work, intervals.curve(history, metric)?)))
            .collect();
        let replay = Replay { cluster, usage, metric, intervals, curves };
        let until_cancelled = nodes().take_while(|_| !cancel.is_cancelled());
        until_cancelled.map(|(id, _)| replay.load_of(id)).collect::<Vec<_>>()
    });
    let loads = nodes().zip(cpu.into_iter().zip(memory));
    let nodes =
        loads.map(|((_, node), (cpu, memory))| NodeLoad { name: node.name.clone(), cpu, memory });
    (!cancel.is_cancelled()).then(|| PastLoad {
        first: intervals.first,
        last,
        nodes: nodes.collect(),
    })
}
