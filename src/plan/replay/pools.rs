//! Divides a group's nodes into the pools that a log is replayed on.
//!
//! A log says how much a job took, but not on how many nodes. So the nodes of a partition are added
//! up into one pool. If the partitions are unknown or share nodes, the whole group is one pool.

use std::collections::BTreeMap;

use crate::engine::model::node::Node;
use crate::engine::model::units::CORE;
use crate::engine::{Cluster, Name};
use crate::plan::replay::log::{Entry, Log, Size, processors};

/// Resources, and the jobs of the log that run on them.
#[derive(Clone)]
pub(super) struct Pool<'a> {
    pub size: Size,
    pub entries: Vec<&'a Entry>,
}

#[derive(Clone)]
pub(super) struct Pools<'a> {
    pub pools: Vec<Pool<'a>>,
    /// The log has several partitions, but they are replayed as one pool.
    pub merged_partitions: bool,
}

impl<'a> Pools<'a> {
    /// One pool, of which only the processors are known.
    pub fn of_processors(processors: u64, log: &'a Log) -> Self {
        let pool =
            Pool { size: [processors, u64::MAX, u64::MAX], entries: log.entries.iter().collect() };
        Self { pools: vec![pool], merged_partitions: false }
    }

    pub fn sizes(&self) -> Vec<Size> {
        self.pools.iter().map(|pool| pool.size).collect()
    }

    pub fn processors(&self) -> u64 {
        self.pools.iter().map(|pool| processors(pool.size)).sum()
    }
}

/// The resources that tasks could have on these nodes if none ran now. Replicas and reservations
/// keep what they hold.
fn total_size(nodes: &mut dyn Iterator<Item = &Node>) -> Size {
    let mut total = Size::default();
    for node in nodes {
        let (free, held) = (node.free(), node.ledger.by_tasks.amounts());
        let cores = held.threads.saturating_add_signed(free.all.threads) / CORE;
        let slots = held.slots.saturating_add_signed(free.all.slots);
        let memory = held.memory.saturating_add_signed(free.ram);
        let gpus = held.gpus.saturating_add_signed(free.all.gpus);
        for (sum, amount) in total.iter_mut().zip([cores.min(slots), memory, gpus]) {
            *sum = sum.saturating_add(amount);
        }
    }
    total
}

pub(super) fn pools<'a>(cluster: &Cluster, group: &Name, log: &'a Log) -> Pools<'a> {
    let mut partitions = BTreeMap::<_, Vec<&Entry>>::new();
    for entry in &log.entries {
        partitions.entry(entry.partition).or_default().push(entry);
    }
    let nodes = || cluster.nodes_of(group).map(|(_, node)| node);
    let up_nodes = || nodes().filter(|node| node.is_up());
    // A node is in the partitions that its tags name.
    let is_in = |node: &Node, partition: Option<u32>| {
        partition.is_some_and(|index| node.spec.tags.contains(&log.names[index as usize]))
    };
    let are_known = partitions.keys().all(|&partition| nodes().any(|node| is_in(node, partition)));
    let are_disjoint = up_nodes()
        .all(|node| partitions.keys().filter(|&&partition| is_in(node, partition)).count() <= 1);

    if are_known && are_disjoint {
        let pool = |(partition, entries)| Pool {
            size: total_size(&mut up_nodes().filter(|node| is_in(node, partition))),
            entries,
        };
        Pools { pools: partitions.into_iter().map(pool).collect(), merged_partitions: false }
    } else {
        let whole_group =
            Pool { size: total_size(&mut up_nodes()), entries: log.entries.iter().collect() };
        Pools { pools: vec![whole_group], merged_partitions: partitions.len() > 1 }
    }
}
