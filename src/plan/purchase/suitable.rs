//! Chooses the kinds of node that are worth adding for work that found no node.
//!
//! Copies of the group's own nodes are preferred. If none of those would take the work, the closest
//! is adapted until it does.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::engine::model::node::{Node, NodeOptions, NodeSpec};
use crate::engine::model::shortage::{Candidates, OwnedAsk, Shortage};
use crate::engine::model::units::{CORE, GIB};
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::{Cluster, Name};
use crate::plan::purchase::offer::MachineOffer;
use crate::plan::purchase::zones;
use crate::sort::StableSort;

/// The most kinds of node that are offered.
const MAX_OFFERS: usize = 4;

/// How well a copy of a node would serve. The fields are in order of importance, and lower is
/// better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Other work, or a volume, would keep the work off a node in that place.
    is_in_wrong_place: bool,
    room: Reverse<u64>,
    /// The node is set aside for some purpose.
    is_special: bool,
    price: u64,
    memory: Reverse<u64>,
}

/// Tests new nodes for the work of a shortage.
struct NodeTest<'a> {
    need: &'a OwnedAsk,
    /// Tests only what the node is, whatever is on other nodes.
    machine: Placer<'a>,
    /// Sees the other work where it was when the shortage arose. `None` if the request named its
    /// nodes.
    neighbours: Option<Placer<'a>>,
}

impl<'a> NodeTest<'a> {
    fn new(cluster: &'a Cluster, shortage: &'a Shortage) -> Self {
        let names_its_nodes = matches!(shortage.scope, Candidates::Named(_));
        Self {
            need: &shortage.need,
            machine: Placer::with_concerns(cluster, shortage.need.ask(), &[Concern::Machine]),
            neighbours: if names_its_nodes { None } else { Some(shortage.placer()) },
        }
    }

    /// The rules that the node fails because of where it is.
    fn causes_of_place(&self, node: &Node) -> Vec<Cause> {
        let Some(placer) = &self.neighbours else { return Vec::new() };
        let is_about_place = |cause: &Cause| {
            matches!(
                cause,
                Cause::KeptApart { .. }
                    | Cause::NotNear(_)
                    | Cause::Uneven { .. }
                    | Cause::Claim { .. }
            )
        };
        placer.causes(node).into_iter().filter(is_about_place).collect()
    }

    fn causes(&self, node: &Node) -> Vec<Cause> {
        [self.machine.causes(node), self.causes_of_place(node)].concat()
    }
}

/// Whether two specs make no difference to this work.
fn are_interchangeable(a: &NodeSpec, b: &NodeSpec, need: Option<&OwnedAsk>) -> bool {
    let hardware = |spec: &NodeSpec| {
        (spec.cores, spec.logical_cpus, spec.memory, spec.gpus, spec.slots, spec.mode)
    };
    let zone_matters = need.is_some_and(|need| {
        let work = need.ask().work;
        zones::is_spread_by_zone(need) || work.has_near_or_even_rule() || !work.apart.is_empty()
    });
    hardware(a) == hardware(b) && a.resources == b.resources && (!zone_matters || a.zone == b.zone)
}

/// A copy of each node of the group, the best first.
fn ranked_copies(
    cluster: &Cluster,
    group: &Name,
    test: Option<&NodeTest<'_>>,
) -> Vec<(Rank, MachineOffer)> {
    let mut copies = Vec::new();
    let mut previous_spec = None;
    for (_, node) in cluster.nodes_of(group) {
        // The nodes of one host list share a spec, so only the first need be looked at.
        if previous_spec.is_some_and(|previous| Arc::ptr_eq(previous, &node.spec)) {
            continue;
        }
        previous_spec = Some(&node.spec);
        let offer = MachineOffer::copy_of(node);
        let new_node = offer.new_node(cluster);
        let rank = Rank {
            is_in_wrong_place: test.is_some_and(|test| !test.causes_of_place(&new_node).is_empty()),
            room: Reverse(
                test.map_or(node.capacity.slots, |test| test.machine.room(&new_node).count),
            ),
            is_special: node.spec.protected || node.spec.restricted || !node.spec.taints.is_empty(),
            price: offer.price_rank(1),
            memory: Reverse(node.capacity.memory),
        };
        copies.push((rank, offer));
    }
    copies.stable_sort_by_key(|&(rank, _)| rank);
    copies
}

/// A small node to start from, for a group that has none to copy.
fn minimal_offer(group: &Name) -> MachineOffer {
    let spec = NodeSpec::default();
    let group = (*group != spec.group).then(|| group.clone());
    let changes = NodeOptions { cores: Some(CORE), memory: Some(GIB), group, ..Default::default() };
    MachineOffer { like: None, spec, changes, zones: Vec::new() }
}

/// A few different kinds of node for a group, those with most room first. If there is a shortage,
/// each of them would take its work.
pub fn suitable_offers(
    cluster: &Cluster,
    group: &Name,
    shortage: Option<&Shortage>,
) -> Vec<MachineOffer> {
    let test = shortage.map(|shortage| NodeTest::new(cluster, shortage));
    let need = test.as_ref().map(|test| test.need);
    let copies = ranked_copies(cluster, group, test.as_ref());

    let mut offers: Vec<MachineOffer> = Vec::new();
    for (rank, offer) in &copies {
        if rank.is_in_wrong_place || rank.room == Reverse(0) || offers.len() == MAX_OFFERS {
            break;
        }
        if offers.iter().all(|other| !are_interchangeable(&other.spec, &offer.spec, need)) {
            offers.push(offer.clone());
        }
    }
    if offers.is_empty() && test.is_some() {
        offers.push(
            copies.into_iter().next().map_or_else(|| minimal_offer(group), |(_, closest)| closest),
        );
    }

    // In a group that has zones, even the copy of a node without a zone goes into one.
    let last_zone = zones::of_group(cluster, group).pop();
    let zoned = offers.into_iter().map(|offer| match &last_zone {
        Some(zone) if offer.spec.zone.is_none() => offer.in_zone(zone),
        _ => offer,
    });
    match &test {
        Some(test) => zoned
            .filter_map(|offer| offer.adapted(cluster, test.need, &|node| test.causes(node)))
            .collect(),
        None => zoned.collect(),
    }
}
