//! A quick proof that a node's loss is harmless, which saves a large cluster most of its drills.
//!
//! Free room is counted in *copies* of one replica that is as large as any on the lost node.
//! Wherever the engine puts a real replica, it uses up at most one copy. So a replica finds a node
//! if the nodes that it may use have as many copies as there are replicas to place.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use crate::engine::model::ask::Ask;
use crate::engine::model::domain::{Domain, DomainSpec, Spread};
use crate::engine::model::node::Place;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::{Id, NodeId};
use crate::engine::model::units::{Bytes, Decimal};
use crate::engine::model::work::WorkSpec;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::{Cluster, Name};

/// Copies are counted for this many sizes: the largest replica, one with half its memory, and so
/// on.
const SIZES: usize = 8;

/// How many copies one node has room for, and all the nodes of its zone and of its group.
#[derive(Clone, Copy, Default)]
struct Copies {
    node: u64,
    zone: u64,
    group: u64,
}

/// The free room of a cluster, in a form that proves losses harmless.
pub struct Headroom<'a> {
    cluster: &'a Cluster,
    /// The highest memory ratio and RAM of any node. With both, a replica takes the most memory
    /// that it can.
    max_ratio: Decimal,
    max_ram: Bytes,
    /// A replica that takes at least as much of each resource as any that goes anywhere.
    largest: DomainSpec,
    /// For each size, the copies by the position of the node's id. They are counted on first use.
    copies: [OnceCell<Vec<Copies>>; SIZES],
}

/// Most domains state no rule at all, and this is far quicker than asking the placer about them.
fn states_no_rule(spec: &DomainSpec) -> bool {
    static NO_RULES: LazyLock<Arc<WorkSpec>> = LazyLock::new(|| DomainSpec::default().work);
    spec.on.is_empty() && spec.work == *NO_RULES
}

/// Whether a replica may use any node that takes the largest replica.
fn goes_anywhere(spec: &DomainSpec) -> bool {
    if states_no_rule(spec) {
        return spec.gpus == 0;
    }
    let plain = DomainSpec { group: spec.group.clone(), ..DomainSpec::default() };
    let rules = |spec| Signature::ignoring_size(Ask::replica(None, spec), &[Concern::Machine]);
    spec.gpus == 0 && spec.work.resources.is_empty() && rules(spec) == rules(&plain)
}

/// Whether other work on a node, apart from its size, decides if a replica may go there.
fn heeds_neighbours(cluster: &Cluster, spec: &DomainSpec) -> bool {
    !states_no_rule(spec) && cluster.has_neighbour_rules(Ask::replica(None, spec))
}

fn count_copies(cluster: &Cluster, replica: &DomainSpec) -> Vec<Copies> {
    let placer = Placer::with_concerns(
        cluster,
        Ask::replica(None, replica),
        &[Concern::State, Concern::Machine],
    );
    let mut copies =
        vec![Copies::default(); cluster.nodes.ids().last().map_or(0, |id| id.position() + 1)];
    let mut by_zone = HashMap::<(&Name, Place), u64>::new();
    let mut by_group = HashMap::<&Name, u64>::new();
    for (id, node) in cluster.nodes.iter() {
        // A node takes at most one replica of each domain.
        let count = placer.room(node).count.min(cluster.domains.len() as u64);
        copies[id.position()].node = count;
        *by_zone.entry((&node.spec.group, node.zone())).or_default() += count;
        *by_group.entry(&node.spec.group).or_default() += count;
    }
    for (id, node) in cluster.nodes.iter() {
        copies[id.position()].zone = by_zone[&(&node.spec.group, node.zone())];
        copies[id.position()].group = by_group[&node.spec.group];
    }
    copies
}

/// The copies on the nodes that the domain could use in place of `lost`: those of its group, less
/// the nodes or zones that have one of its replicas.
fn copies_open_to(copies: &[Copies], domain: &Domain, lost: NodeId) -> u64 {
    let on = |id: NodeId| copies[id.position()];
    let closed_by = |&host: &NodeId| {
        if domain.spec.spread == Spread::Zone { on(host).zone } else { on(host).node }
    };
    let closed: u64 = domain.hosts.iter().filter(|&&host| host != lost).map(closed_by).sum();
    on(lost).group.saturating_sub(on(lost).node + closed)
}

impl<'a> Headroom<'a> {
    /// `None` if more than the room on each node decides where a replica can go, so that the proof
    /// does not hold.
    pub fn of(cluster: &'a Cluster) -> Option<Self> {
        if !cluster.jobs.is_empty()
            || !cluster.quotas.is_empty()
            || !cluster.incomplete_domains.is_empty()
        {
            return None;
        }
        let max_ratio = cluster.nodes.values().map(|node| node.memory_ratio).max()?;
        let max_ram = cluster.nodes.values().map(|node| node.usable_ram).max()?;
        let mut largest = DomainSpec { threads: 0, memory: Some(0), ..DomainSpec::default() };
        for spec in cluster.domains.values().map(|domain| &domain.spec) {
            if heeds_neighbours(cluster, spec) {
                return None;
            }
            if goes_anywhere(spec) {
                largest.memory = largest.memory.max(Some(spec.footprint(max_ratio, max_ram)));
                largest.threads = largest.threads.max(spec.threads);
                largest.storage = largest.storage.max(spec.storage);
            }
        }
        Some(Self { cluster, max_ratio, max_ram, largest, copies: Default::default() })
    }

    /// Whether the node's loss is sure to be harmless. If this is false, only a drill can tell.
    pub fn covers(&self, lost: NodeId) -> bool {
        let cluster = self.cluster;
        let domains: Vec<_> = cluster.domains_on(lost).map(|id| &cluster.domains[id]).collect();
        let needed =
            domains.iter().map(|domain| domain.spec.footprint(self.max_ratio, self.max_ram)).max();
        let memory = |size: usize| self.largest.memory.map(|bytes| bytes >> size);
        let Some(size) = (0..SIZES).rfind(|&size| memory(size) >= needed) else { return false };
        let copies = self.copies[size].get_or_init(|| {
            count_copies(cluster, &DomainSpec { memory: memory(size), ..self.largest.clone() })
        });
        domains.iter().all(|domain| {
            goes_anywhere(&domain.spec)
                && copies_open_to(copies, domain, lost) >= domains.len() as u64
        })
    }
}
