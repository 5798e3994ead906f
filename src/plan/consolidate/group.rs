//! Packs one group's work onto its cheapest nodes, and bounds what that can save.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::table::NodeId;
use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster, Name};
use crate::plan::consolidate::kept::KeepReason;
use crate::plan::consolidate::removal::{Refused, Removal};
use crate::plan::safety::{Level, Safety};
use crate::plan::search::{Bin, BinPacking, MIN_EFFORT, OptionalBin, node_cost};
use crate::sort::StableSort;

/// How often the search is run. Each round does without the moves and removals that the engine
/// refused in the one before.
const ROUNDS: usize = 3;

/// The search for nodes to remove from one group.
pub(super) struct GroupSearch<'a> {
    pub cluster: &'a Cluster,
    pub group: &'a Name,
    pub by_price: bool,
    pub safety: &'a Safety<'a>,
    /// The nodes that stay however the work is packed.
    pub must_stay: &'a BTreeMap<NodeId, KeepReason>,
    pub max_moves: usize,
    /// The refusals of earlier rounds.
    pub refused: Refused,
    pub cancel: &'a CancelToken,
}

pub(super) struct GroupResult<'a> {
    pub removal: Removal<'a>,
    /// The group's other nodes.
    pub kept: Vec<(NodeId, KeepReason)>,
    /// No plan saves more in this group.
    pub bound: f64,
}

/// Sorts the optional bins so that those that save most for each move come first.
pub(super) fn fewest_moves_first(
    packing: &BinPacking<'_>,
    optional: &[OptionalBin],
) -> Vec<OptionalBin> {
    let moves_per_saving =
        |candidate: &OptionalBin| packing.bins[candidate.bin].home_items as f64 / candidate.price;
    let mut sorted = optional.to_vec();
    sorted.stable_sort_by(|a, b| moves_per_saving(a).total_cmp(&moves_per_saving(b)));
    sorted
}

impl<'a> GroupSearch<'a> {
    pub fn cost_of(&self, node: NodeId) -> u64 {
        node_cost(&self.cluster.nodes[node].spec, self.by_price)
    }

    /// The bins whose nodes could be removed, those with fewest items first.
    fn removable_bins(&self, packing: &BinPacking<'_>) -> Vec<OptionalBin> {
        let mut removable = Vec::new();
        for (index, bin) in packing.bins.iter().enumerate() {
            let stays = self.must_stay.contains_key(&bin.node)
                || bin.pinned_work.is_some()
                || self.refused.nodes.contains_key(&bin.node);
            if !stays {
                removable.push(OptionalBin {
                    bin: index,
                    price: self.cost_of(bin.node) as f64,
                    is_unlimited: false,
                });
            }
        }
        removable.stable_sort_by_key(|candidate| packing.bins[candidate.bin].home_items);
        removable
    }

    /// If zones matter to the target, reorders the bins so that the zone with most nodes left
    /// always gives up the next. Under `--zones`, the last node of each zone stays.
    fn balance_zones(
        &self,
        packing: &BinPacking<'_>,
        optional: Vec<OptionalBin>,
    ) -> Vec<OptionalBin> {
        let level = self.safety.target.zones;
        if level == Level::Off {
            return optional;
        }
        let zone_of = |bin: &Bin| &self.cluster.nodes[bin.node].spec.zone;
        let mut nodes_left = BTreeMap::<_, usize>::new();
        for bin in &packing.bins {
            *nodes_left.entry(zone_of(bin)).or_default() += 1;
        }
        let mut ranked = Vec::new();
        for candidate in optional {
            let zone = zone_of(&packing.bins[candidate.bin]);
            let left = nodes_left.entry(zone).or_default();
            let is_last_of_zone = *left == 1 && zone.is_some();
            if !is_last_of_zone || level != Level::Any {
                ranked.push((Reverse(*left), candidate));
            }
            *left -= 1;
        }
        ranked.stable_sort_by_key(|&(left, _)| left);
        ranked.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// No plan saves more than this. It must be asked before the engine has refused anything.
    pub fn bound(&self) -> f64 {
        self.bound_for(&BinPacking::of(
            self.cluster,
            Some(self.group),
            &BTreeSet::new(),
            self.cancel,
        ))
    }

    /// The lower of two bounds: one from the moves that are allowed, and one from the room that
    /// must stay.
    fn bound_for(&self, packing: &BinPacking<'_>) -> f64 {
        let optional = self.removable_bins(packing);
        // This is a fractional knapsack: removing a node takes a move for each of its items.
        let mut moves_left = self.max_moves as f64;
        let mut by_moves = 0.0;
        for candidate in fewest_moves_first(packing, &optional) {
            let moves = packing.bins[candidate.bin].home_items as f64;
            if moves <= self.max_moves as f64 {
                by_moves +=
                    candidate.price * if moves <= moves_left { 1.0 } else { moves_left / moves };
                moves_left = (moves_left - moves).max(0.0);
            }
        }
        let by_room = packing.price(&optional)
            - packing.cover(&optional, self.safety.needs_spare_node()).min_price();
        // Where nodes are counted, the bound is rounded down to whole nodes.
        let unit = if self.by_price { 1.0 } else { Decimal::SCALE as f64 };
        (by_room.min(by_moves).max(0.0) / unit + 1e-6).floor() * unit
    }

    /// The cheapest packing that the search finds, with no regard to failures.
    fn pack(&self, today: &BinPacking<'a>, optional: &[OptionalBin]) -> BinPacking<'a> {
        let cover = today.cover(optional, false);
        let effort = today.effort().max(MIN_EFFORT);
        let closed_in_order = |order: &[OptionalBin]| {
            let mut packing = today.clone();
            packing.max_displaced = self.max_moves;
            packing.close_in_turn(order, effort / 3);
            packing
        };
        let mut best = closed_in_order(&today.worst_value_first(optional, &cover));
        let moves_are_scarce = self.max_moves < today.items.len();
        if moves_are_scarce {
            let thrifty = closed_in_order(&fewest_moves_first(today, optional));
            if thrifty.price(optional) <= best.price(optional) {
                best = thrifty;
            }
        }
        // Trades would undo the balance between the zones.
        if self.safety.target.zones != Level::Any {
            best.trade(optional, cover.min_price(), effort / 2);
        }

        // The search has made moves along the way that the result does not need. Closing the same
        // bins all at once often takes fewer.
        let closed: Vec<_> = optional
            .iter()
            .map(|candidate| candidate.bin)
            .filter(|&bin| !best.bins[bin].is_open)
            .collect();
        if today.is_small() {
            let mut direct = today.clone();
            if direct.close(&closed)
                && direct.repair(effort / 6)
                && direct.displaced < best.displaced
            {
                best = direct;
            }
        }
        let must_move = closed.iter().map(|&bin| today.bins[bin].home_items).sum();
        best.reduce_moves(must_move, effort / 6);
        best
    }

    pub fn run(mut self) -> GroupResult<'a> {
        let mut best = GroupResult {
            removal: Removal::none(self.cluster, self.cancel),
            kept: Vec::new(),
            bound: 0.0,
        };
        for round in 0..ROUNDS {
            let mut today =
                BinPacking::of(self.cluster, Some(self.group), &self.refused.work, self.cancel);
            if round == 0 {
                best.bound = self.bound_for(&today);
            }
            let optional = self.balance_zones(&today, self.removable_bins(&today));
            let mut packed = self.pack(&today, &optional);
            let removal = self.safe_removal(&mut today, &mut packed, &optional);

            let had_refusals =
                !removal.refused.work.is_empty() || !removal.refused.nodes.is_empty();
            self.refused.work.extend(&removal.refused.work);
            self.refused.nodes.extend(removal.refused.nodes.clone());
            if round == 0 || removal.saving() >= best.removal.saving() {
                best.kept = self.kept_nodes(&mut packed, &removal);
                best.removal = removal;
            }
            if !had_refusals || !today.is_small() {
                break;
            }
        }
        best
    }
}
