//! How a log of jobs would have run on the cluster as it is, emptied of its own jobs.
//!
//! A log says how much a job took but not in what pieces, so the nodes of a partition, or of the
//! group, are one pool.

mod queue;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::node::Node;
use crate::engine::queue::Queueing;
use crate::engine::refusal::Kind;
use crate::engine::units::{CORE, Decimal, Seconds};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal, limits};
use crate::plan::purchase::Ware;
use crate::plan::search::least;

/// Processors, bytes of memory and GPUs.
pub type Size = [u64; 3];

#[derive(Clone, Debug)]
pub struct Entry {
    pub arrives: Seconds,
    /// The first is no longer than the second, and neither is 0.
    pub runs: Seconds,
    pub estimate: Seconds,
    pub size: Size,
    /// Positions among the log's names.
    pub account: Option<u32>,
    pub partition: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Log {
    pub origin: String,
    /// By arrival, and then in file order.
    pub entries: Vec<Entry>,
    /// Jobs with no run time or no processors.
    pub unusable: u64,
    pub names: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    pub jobs: u64,
    total: f64,
    pub longest: Seconds,
    slowdowns: f64,
}

#[derive(Clone, Debug)]
pub struct Replay {
    pub log: Arc<Log>,
    pub queueing: Queueing,
    pub processors: u64,
    pub too_wide: u64,
    pub all: Waits,
    /// By the most processors of the class, which is a power of 4.
    pub by_size: BTreeMap<u64, Waits>,
    pub by_account: BTreeMap<Name, Waits>,
    /// Of those that arrive in each of equal periods.
    pub by_period: Vec<Waits>,
    pub period: Seconds,
    /// The part of the processors that is in use, from the first arrival to the last end.
    pub usage: f64,
    /// Some partitions share nodes, so all were taken as one.
    pub merged_partitions: bool,
}

const PERIODS: u64 = 60;
/// A shorter job counts as this long in its slowdown.
const SHORTEST: Seconds = 10;

impl Waits {
    fn add(&mut self, wait: Seconds, runs: Seconds) {
        (self.jobs, self.longest) = (self.jobs + 1, self.longest.max(wait));
        self.total += wait as f64;
        self.slowdowns += ((wait + runs) as f64 / runs.max(SHORTEST) as f64).max(1.0);
    }

    pub fn mean(&self) -> f64 {
        self.total / self.jobs.max(1) as f64
    }

    pub fn slowdown(&self) -> f64 {
        self.slowdowns / self.jobs.max(1) as f64
    }
}

/// What tasks could have of these nodes.
fn pool<'a>(nodes: impl Iterator<Item = &'a Node>) -> Size {
    let has = |node: &Node| {
        let (free, tasks) = (node.free(), node.ledger.by_tasks.amounts());
        let [threads, slots, memory, gpus] = [
            (free.all.threads, tasks.threads),
            (free.all.slots, tasks.slots),
            (free.ram, tasks.memory),
            (free.all.gpus, tasks.gpus),
        ]
        .map(|(free, held)| held.saturating_add_signed(free));
        [(threads / CORE).min(slots), memory, gpus]
    };
    nodes
        .map(has)
        .fold(Size::default(), |sum, has| std::array::from_fn(|at| sum[at].saturating_add(has[at])))
}

/// Without a `group`, it is the one with most slots.
pub fn replay(
    cluster: &Cluster,
    log: &Arc<Log>,
    group: Option<&Name>,
    cancel: &CancelToken,
) -> Result<Replay, Refusal> {
    let largest =
        || cluster.groups.iter().rev().max_by_key(|(_, group)| group.slots).map(|(name, _)| name);
    let name = group.or_else(largest).cloned().unwrap_or_default();
    let queueing = cluster
        .groups
        .get(&name)
        .ok_or_else(|| Refusal::not_found(Kind::Group, &name))?
        .spec
        .queueing;
    let nodes = || cluster.nodes_of(&name).map(|(_, node)| node).filter(|node| node.is_up());
    let mut partitions = BTreeMap::<_, Vec<&Entry>>::new();
    log.entries.iter().for_each(|entry| partitions.entry(entry.partition).or_default().push(entry));
    let is_in = |node: &Node, at: Option<u32>| {
        at.is_some_and(|at| node.spec.tags.contains(&log.names[at as usize]))
    };
    let are_known =
        partitions.keys().all(|&at| cluster.nodes_of(&name).any(|(_, node)| is_in(node, at)));
    let are_apart =
        nodes().all(|node| partitions.keys().filter(|&&at| is_in(node, at)).count() <= 1);
    let pools = match are_known && are_apart {
        true => partitions
            .iter()
            .map(|(&at, entries)| (pool(nodes().filter(|node| is_in(node, at))), entries.clone()))
            .collect(),
        false => vec![(pool(nodes()), log.entries.iter().collect())],
    };
    let (first, last) = (
        log.entries.first().map_or(0, |it| it.arrives),
        log.entries.last().map_or(0, |it| it.arrives),
    );
    let mut found = Replay {
        log: log.clone(),
        queueing,
        processors: pools.iter().map(|(size, _)| size[0]).sum(),
        too_wide: 0,
        all: Waits::default(),
        by_size: BTreeMap::new(),
        by_account: BTreeMap::new(),
        by_period: vec![Waits::default(); PERIODS as usize],
        period: (last - first) / PERIODS + 1,
        usage: 0.0,
        merged_partitions: partitions.len() > 1 && !(are_known && are_apart),
    };
    let (mut work, mut end, mut accounts) =
        (0.0, first + 1, vec![Waits::default(); log.names.len()]);
    for (size, mut entries) in pools {
        let listed = entries.len();
        entries.retain(|entry| queue::fits(entry.size, size));
        found.too_wide += (listed - entries.len()) as u64;
        for (entry, start) in entries.iter().zip(queue::starts(&entries, size, queueing, cancel)?) {
            let class = 4u64.pow(entry.size[0].next_power_of_two().ilog2().div_ceil(2));
            let (period, account) = (
                (entry.arrives - first) / found.period,
                entry.account.map(|at| &mut accounts[at as usize]),
            );
            for waits in [
                &mut found.all,
                found.by_size.entry(class).or_default(),
                &mut found.by_period[period as usize],
            ]
            .into_iter()
            .chain(account)
            {
                waits.add(start - entry.arrives, entry.runs);
            }
            (work, end) =
                (work + entry.size[0] as f64 * entry.runs as f64, end.max(start + entry.runs));
        }
    }
    found.by_account =
        log.names.iter().cloned().zip(accounts).filter(|(_, waits)| waits.jobs > 0).collect();
    Ok(Replay { usage: work / (found.processors.max(1) as f64 * (end - first) as f64), ..found })
}

/// The fewest of one kind with which a log waits no longer than was asked.
#[derive(Clone, Debug)]
pub struct PurchaseForWait {
    pub like: Name,
    /// `None` if no number is enough.
    pub count: Option<u64>,
    pub price: Option<Decimal>,
    pub command: Option<Command>,
    pub mean_wait: Option<f64>,
    /// Jobs of the log that still could not run, and so are not in the mean.
    pub too_wide: u64,
}

pub fn grow(
    cluster: &Cluster,
    log: &Arc<Log>,
    likes: &[Name],
    wait: Seconds,
    cancel: &CancelToken,
) -> Result<Vec<PurchaseForWait>, Refusal> {
    let relief = |ware: Ware| {
        let add = |count| (count > 0).then(|| ware.add(cluster, 0, count, &ware.zones));
        let replayed = |count| {
            let larger = cluster.apply_all(&add(count), cancel).ok()?.cluster;
            replay(&larger, log, Some(&ware.spec.group), cancel).ok().filter(|it| it.all.jobs > 0)
        };
        let most = (16 * cluster.nodes.len() as u64)
            .max(1000)
            .min(limits::NODES - cluster.nodes.len() as u64);
        let count = least(0, most, cancel, |count| {
            replayed(count).is_some_and(|it| it.all.mean() <= wait as f64)
        });
        let found = count.and_then(replayed);
        PurchaseForWait {
            like: ware.like.clone(),
            count,
            price: count.and_then(|it| ware.price_of(it)),
            command: count.and_then(add),
            mean_wait: found.as_ref().map(|it| it.all.mean()),
            too_wide: found.map_or(0, |it| it.too_wide),
        }
    };
    let all = Ware::all_like(cluster, likes)?.into_iter().map(relief).collect();
    if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(all) }
}
