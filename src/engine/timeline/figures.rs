//! Turns amounts of resources into the flat lists that a node's timeline stores.
//!
//! A list has the five common resources in the order of [`Resource::ALL`], and then the node's
//! named resources in the order of their names.

use crate::engine::model::job::Job;
use crate::engine::model::ledger::{Amounts, PerResource, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::request::GPU;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::CORE;
use crate::engine::{Cluster, Name};

/// The position of the threads in a list.
pub(super) const THREADS: usize = Resource::Threads as usize;

fn figures(node: &Node, common: Amounts, named: impl Fn(&Name) -> u64) -> Vec<u64> {
    let common = Resource::ALL.iter().map(|&resource| common[resource]);
    common.chain(node.spec.resources.keys().map(named)).collect()
}

/// The resources that one task of the job takes on the node.
pub(super) fn task_figures(cluster: &Cluster, job: &Job, node: &Node) -> Vec<u64> {
    let ask = job.ask(None);
    figures(node, ask.holds(node, &cluster.settings), |name| {
        ask.resources_on(node).get(name).map_or(0, |quantity| quantity.value)
    })
}

/// The resources that a Slurm allocation takes on the node.
pub(super) fn allocation_figures(allocation: &NodeAllocation, node: &Node) -> Vec<u64> {
    figures(node, node.in_whole_cores(allocation.amounts()), |name| {
        allocation.resources.get(name).map_or(0, |quantity| quantity.value)
    })
}

/// All of the node's common resources. Holding these keeps every task off the node.
pub(super) fn whole_node_figures(node: &Node) -> Vec<u64> {
    figures(node, node.capacity, |_| 0)
}

/// The common `amounts`, each cut down to the most that a task can have of it on the node.
pub(super) fn least_figures(amounts: Amounts, node: &Node) -> Vec<u64> {
    let core = node.spec.cpus_per_core * CORE;
    let threads = node.capacity.threads / core * core;
    let all = Amounts { memory: node.usable_ram, threads, gpus: u64::MAX, ..node.capacity };
    Resource::ALL.iter().map(|&resource| amounts[resource].min(all[resource])).collect()
}

/// The resources that a reservation keeps on one of its nodes.
pub(super) fn reserved_figures(reservation: &ReservationSpec, node: &Node) -> Vec<u64> {
    match reservation.cores_on(node) {
        Some(threads) => figures(node, Amounts { threads, ..Amounts::default() }, |_| 0),
        None => whole_node_figures(node),
    }
}

/// The resources that are free to tasks now. Tasks cannot use swap.
pub(super) fn free_figures(node: &Node) -> Vec<i64> {
    let free = node.free();
    let common = PerResource { memory: free.ram, ..free.all };
    let named = node.spec.resources.keys().map(|name| {
        let (held, total) = node.usage_of(name);
        (total as i64).saturating_sub_unsigned(held)
    });
    Resource::ALL.iter().map(|&resource| common[resource]).chain(named).collect()
}

/// The resources that would be free if nothing ran on the node and nothing were reserved.
pub fn empty_figures(node: &Node) -> Vec<i64> {
    let common = Amounts { memory: node.usable_ram, ..node.capacity };
    let all = figures(node, common, |name| node.spec.resources[name].value);
    all.into_iter().map(|figure| 0i64.saturating_add_unsigned(figure)).collect()
}

/// Reads the free GPUs, or a free named resource, out of one of the node's lists.
pub fn free_by_name(node: &Node, free: &[i64], name: &str) -> u64 {
    let position = if name == GPU {
        Some(Resource::Gpus as usize)
    } else {
        let among_named = node.spec.resources.keys().position(|key| &**key == name);
        among_named.map(|position| Resource::ALL.len() + position)
    };
    position.map_or(0, |position| free[position].max(0) as u64)
}
