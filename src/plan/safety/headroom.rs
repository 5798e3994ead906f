//! A quick proof that a node's loss is harmless, which spares a large cluster most of its drills.
//!
//! Free room is counted in copies of one replica that is as large as any on the lost node. Wherever
//! the placer puts a real replica, it uses up at most one copy. So a replica finds a node if the
//! nodes that it may use have as many copies as there are replicas to place.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::engine::domains::{Domain, DomainSpec, Spread};
use crate::engine::node::Place;
use crate::engine::place::{Ask, Concern, Placer, Signature};
use crate::engine::table::{Id, NodeId};
use crate::engine::units::{Bytes, Decimal};
use crate::engine::{Cluster, Name};

/// Room is counted for the largest replica, for one with half its memory, and so on, for so many
/// sizes.
const SIZES: usize = 8;

/// The copies that one node has room for, and all the nodes of its zone and of its group.
#[derive(Clone, Copy, Default)]
struct Copies {
    node: u64,
    zone: u64,
    group: u64,
}

pub struct Headroom<'a> {
    cluster: &'a Cluster,
    /// A node with the largest ratio and RAM of any, on which every replica takes the most memory.
    costliest: (Decimal, Bytes),
    /// A replica that takes at least as much as any that goes anywhere.
    largest: DomainSpec,
    /// For each size, and then by the position of the node's id.
    copies: [OnceCell<Vec<Copies>>; SIZES],
}

/// Whether it may use any node that takes the largest replica.
fn goes_anywhere(spec: &DomainSpec) -> bool {
    let plain = DomainSpec { group: spec.group.clone(), ..DomainSpec::default() };
    let rules = |spec| Signature::ignoring_size(Ask::replica(None, spec), &[Concern::Machine]);
    spec.gpus == 0 && spec.work.resources.is_empty() && rules(spec) == rules(&plain)
}

fn heeds_neighbours(cluster: &Cluster, spec: &DomainSpec) -> bool {
    Placer::heeding(cluster, Ask::replica(None, spec), &[Concern::Neighbours]).has_rules()
}

fn count_copies(cluster: &Cluster, replica: &DomainSpec) -> Vec<Copies> {
    let placer =
        Placer::heeding(cluster, Ask::replica(None, replica), &[Concern::State, Concern::Machine]);
    let mut copies =
        vec![Copies::default(); cluster.nodes.ids().last().map_or(0, |id| id.position() + 1)];
    let mut in_zone = HashMap::<(&Name, Place), u64>::new();
    let mut in_group = HashMap::<&Name, u64>::new();
    for (id, node) in cluster.nodes.iter() {
        let count = placer.room(node).count.min(cluster.domains.len() as u64);
        copies[id.position()].node = count;
        *in_zone.entry((&node.spec.group, node.zone())).or_default() += count;
        *in_group.entry(&node.spec.group).or_default() += count;
    }
    for (id, node) in cluster.nodes.iter() {
        copies[id.position()].zone = in_zone[&(&node.spec.group, node.zone())];
        copies[id.position()].group = in_group[&node.spec.group];
    }
    copies
}

/// The copies on the nodes that the domain could use in place of `lost`.
fn open_to(copies: &[Copies], domain: &Domain, lost: NodeId) -> u64 {
    let of = |id: NodeId| copies[id.position()];
    let others = domain.hosts.iter().filter(|&&host| host != lost);
    let barred =
        others.map(
            |&host| if domain.spec.spread == Spread::Zone { of(host).zone } else { of(host).node },
        );
    of(lost).group.saturating_sub(of(lost).node + barred.sum::<u64>())
}

impl<'a> Headroom<'a> {
    /// `None` if more than the room on each node decides where a replica can go.
    pub fn of(cluster: &'a Cluster) -> Option<Self> {
        if !cluster.jobs.is_empty() || !cluster.quotas.is_empty() || !cluster.incomplete.is_empty()
        {
            return None;
        }
        let ratio = cluster.nodes.values().map(|node| node.memory_ratio).max()?;
        let ram = cluster.nodes.values().map(|node| node.usable_ram).max()?;
        let mut largest = DomainSpec { threads: 0, memory: Some(0), ..DomainSpec::default() };
        for spec in cluster.domains.values().map(|domain| &domain.spec) {
            if heeds_neighbours(cluster, spec) {
                return None;
            }
            if goes_anywhere(spec) {
                largest.memory = largest.memory.max(Some(spec.footprint(ratio, ram)));
                largest.threads = largest.threads.max(spec.threads);
                largest.storage = largest.storage.max(spec.storage);
            }
        }
        Some(Self { cluster, costliest: (ratio, ram), largest, copies: Default::default() })
    }

    /// If false, only a drill can tell.
    pub fn covers(&self, lost: NodeId) -> bool {
        let (cluster, (ratio, ram)) = (self.cluster, self.costliest);
        let domains: Vec<_> = cluster.domains_on(lost).map(|id| &cluster.domains[id]).collect();
        let needed = domains.iter().map(|domain| domain.spec.footprint(ratio, ram)).max();
        let memory = |size: usize| self.largest.memory.map(|bytes| bytes >> size);
        let Some(size) = (0..SIZES).rfind(|&size| memory(size) >= needed) else { return false };
        let count =
            || count_copies(cluster, &DomainSpec { memory: memory(size), ..self.largest.clone() });
        let copies = self.copies[size].get_or_init(count);
        domains.iter().all(|domain| {
            goes_anywhere(&domain.spec) && open_to(copies, domain, lost) >= domains.len() as u64
        })
    }
}
