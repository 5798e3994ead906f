//! Packs the coming work onto the cheapest subset of an oversupply's new nodes.

use std::collections::BTreeMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Decimal;
use crate::engine::{Cluster, Name};
use crate::plan::mix::buyer::Buyer;
use crate::plan::mix::oversupply::{NewNodes, Oversupply};
use crate::plan::search::{BinPacking, MIN_EFFORT, Mobility, OptionalBin};
use crate::sort::StableSort;

/// The nodes that the packing chose for the replicas of each coming domain, and the tasks of each
/// coming job.
#[derive(Default)]
pub(super) struct Pins {
    pub domains: BTreeMap<Name, Vec<NodeId>>,
    pub jobs: BTreeMap<Name, Vec<NodeId>>,
}

/// The purchase that the packing proposes. The engine has not checked it yet.
pub(super) struct Proposal {
    pub nodes: NewNodes,
    pub pins: Pins,
    /// No purchase costs less than this.
    pub bound: Decimal,
}

fn pins_of(packing: &BinPacking<'_>) -> Pins {
    let mut pins = Pins::default();
    for item in &packing.items {
        let Some(id) = packing.works[item.work].id else { continue };
        let by_name = match id {
            WorkId::Domain(_) => &mut pins.domains,
            WorkId::Job(_) => &mut pins.jobs,
        };
        by_name
            .entry(packing.cluster.work_name(id).clone())
            .or_default()
            .push(packing.bins[item.bin].node);
    }
    pins
}

impl Buyer<'_> {
    /// The packing of a cluster after the script. Only new replicas and tasks are items, because
    /// `grow` moves no running work.
    pub(super) fn packing<'p>(&'p self, after: &'p Cluster) -> BinPacking<'p> {
        let today = self.demand.cluster;
        let mobility = |resident, id, _| {
            let runs_today = today.has_work(id) && today.has_resident(resident);
            if runs_today || after.ask(id).ends_with_node() {
                Mobility::Fixed
            } else {
                Mobility::Unplaced
            }
        };
        let mut packing = BinPacking::new(after, None, None, &mobility, self.demand.cancel);
        // New work may go to a protected node, though no move may.
        for bin in &mut packing.bins {
            bin.accepts_items = after.nodes[bin.node].is_up();
        }
        packing.accept_overloads();
        packing
    }

    pub(super) fn propose(&self, supply: &Oversupply) -> Proposal {
        let today = self.demand.cluster;
        let mut packing = self.packing(&supply.cluster);
        let for_sale = |(&id, &offer)| {
            Some(OptionalBin {
                bin: packing.bin_of(id)?,
                price: self.cost_of_one(offer) as f64,
                is_unlimited: true,
            })
        };
        // The last nodes are closed first, which leaves the zones even.
        let optional: Vec<_> = supply.new_nodes.iter().rev().filter_map(for_sale).collect();

        let cover = packing.cover(&optional, false);
        let mut patterns = packing.pattern_bound(&optional);
        let mut min_price = cover.min_price();
        let mut closing_order = packing.worst_value_first(&optional, &cover);
        if let Some(patterns) = &patterns {
            let surplus = |candidate: &OptionalBin| {
                patterns.surplus.get(&candidate.bin).copied().unwrap_or(0.0)
            };
            closing_order.stable_sort_by(|a, b| surplus(b).total_cmp(&surplus(a)));
            min_price = min_price.max(patterns.min_price);
        }
        let effort = packing.effort().max(MIN_EFFORT);
        packing.close_in_turn(&closing_order, effort / 3);
        packing.trade(&optional, min_price, effort);

        let mut nodes = supply.new_nodes.clone();
        nodes.retain(|&id, _| packing.bin_of(id).is_some_and(|bin| packing.bins[bin].is_open));
        // Where a scheduler chooses the nodes, a command cannot name them.
        let pins = if today.system().chooses_nodes() { Pins::default() } else { pins_of(&packing) };

        // Work that was already waiting has taken some of the new room, but a purchase need not be
        // for it. So the bound must leave it out.
        let was_waiting = |id| {
            today.has_work(id) && {
                let (running, wanted) = today.running_and_wanted(id);
                running < wanted
            }
        };
        if packing.exclude_from_bounds(&was_waiting) {
            patterns = packing.pattern_bound(&optional);
        }
        let by_cover = packing.cover(&optional, self.demand.safety.needs_spare_node()).min_price();
        let by_patterns = patterns.map_or(0.0, |patterns| patterns.min_price);
        Proposal { nodes, pins, bound: Decimal(by_cover.max(by_patterns) as u64) }
    }
}
