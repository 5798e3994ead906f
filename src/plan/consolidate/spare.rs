//! Makes the tightest packing meet the safety target, by opening closed bins again as spares.
//!
//! 1. Bins are opened until, in total, there is room to lose any one node or zone.
//! 2. The removal is made and drilled. For each loss that hurts, more bins are opened.
//! 3. In a small cluster, bins are then closed or traded for cheaper ones, as long as the target
//!    still holds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::plan::consolidate::group::GroupSearch;
use crate::plan::consolidate::removal::{MoveScope, Removal};
use crate::plan::safety::{Level, Loss};
use crate::plan::search::{AXES, Bin, BinPacking, Load, MIN_EFFORT, OptionalBin};
use crate::sort::StableSort;

/// In a small cluster, this many bins are opened one at a time. After that, each try opens twice as
/// many.
const ONE_BY_ONE: u32 = 6;
/// A large cluster starts with one extra spare for each this many nodes.
const NODES_PER_EXTRA_SPARE: usize = 1000;
/// A scheduler scatters the free room over all nodes, where less of it is of use.
const NODES_PER_EXTRA_SPARE_IF_SCHEDULED: usize = 100;
/// The drills that the trades may take. Each trial of a trade drills every node.
const MAX_DRILLS: usize = 6000;

/// A way to pay less: close one bin, and perhaps open a cheaper one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Trade {
    close: usize,
    open: Option<usize>,
}

/// The closed bin that best replaces the `lost` load: the one with the highest `suitability`, then
/// the one that holds most of the load, and then the cheapest.
fn best_spare(
    packing: &BinPacking<'_>,
    optional: &[OptionalBin],
    lost: Load,
    suitability: &dyn Fn(usize) -> u8,
) -> Option<usize> {
    let fraction_held = |bin: usize| {
        let room = packing.bins[bin].room;
        (0..AXES)
            .filter(|&axis| lost[axis] > 0.0)
            .map(|axis| room[axis] / lost[axis])
            .fold(1.0, f64::min)
    };
    let closed = optional.iter().filter(|candidate| {
        !packing.bins[candidate.bin].is_open && packing.bins[candidate.bin].accepts_items
    });
    let best = closed.max_by_key(|&&OptionalBin { bin, price, .. }| {
        (suitability(bin), fraction_held(bin).to_bits(), Reverse(price.to_bits()))
    })?;
    Some(best.bin)
}

/// Makes the trade on the packing, and returns whether the items fit. With `empties_largest`, they
/// must fit with the largest bin left empty as a spare.
fn make_trade(
    packing: &mut BinPacking<'_>,
    trade: Trade,
    empties_largest: bool,
    effort: u64,
) -> bool {
    if let Some(bin) = trade.open {
        packing.open(bin);
    }
    if !packing.close(&[trade.close]) {
        return false;
    }
    let usable = (0..packing.bins.len())
        .filter(|&bin| packing.bins[bin].is_open && packing.bins[bin].accepts_items);
    let size =
        |&bin: &usize| (packing.bins[bin].room.to_bits(), Reverse(packing.bins[bin].items.len()));
    let spare = if empties_largest { usable.max_by_key(size) } else { None };
    let fits =
        packing.close(spare.as_slice()) && packing.has_room_in_total() && packing.repair(effort);
    if let Some(bin) = spare {
        packing.open(bin);
    }
    fits
}

impl<'a> GroupSearch<'a> {
    /// Opens bins until the slack is as large as the room of any one node, or under `--zones` of
    /// any one zone.
    fn open_spares_in_total(&self, packing: &mut BinPacking<'a>, optional: &[OptionalBin]) {
        let by_zone = self.safety.target.zones == Level::Any;
        if packing.items.is_empty() || !(by_zone || self.safety.needs_spare_node()) {
            return;
        }
        let place_of = |bin: &Bin| {
            let node = &self.cluster.nodes[bin.node];
            if by_zone { node.zone() } else { node.own_place() }
        };
        let places: Vec<_> = packing.bins.iter().map(place_of).collect();
        let mut room_by_place = BTreeMap::<_, Load>::new();
        for (bin, place) in packing.bins.iter().zip(&places).filter(|(bin, _)| bin.is_open) {
            let room = room_by_place.entry(place).or_default();
            *room = *room + bin.room;
        }
        let mut slack = packing.slack();
        if by_zone {
            slack = slack + packing.zone_bound_demand();
        }

        while let Some((&lost, &lost_room)) =
            room_by_place.iter().find(|(_, room)| !room.fits(slack))
        {
            // A spare is useless in the lost place, and best in the place that has least room so
            // far.
            let suitability = |bin: usize| {
                let relative_room = room_by_place
                    .get(&places[bin])
                    .map_or(0.0, |room| room.dot(lost_room.inverse()));
                if places[bin] == *lost { 0 } else { 255 - (40.0 * relative_room).min(250.0) as u8 }
            };
            let Some(spare) =
                best_spare(packing, optional, lost_room.excess_over(slack), &suitability)
            else {
                return;
            };
            packing.open(spare);
            slack = slack + packing.bins[spare].room;
            let room = room_by_place.entry(&places[spare]).or_default();
            *room = *room + packing.bins[spare].room;
        }
    }

    /// Opens the bin that is most likely to make this loss harmless. Returns false if none is left.
    fn open_spare_for(
        &self,
        packing: &mut BinPacking<'a>,
        optional: &[OptionalBin],
        loss: &Loss,
    ) -> bool {
        let cluster = self.cluster;
        let lost_load: Load = loss
            .nodes
            .iter()
            .filter_map(|&node| packing.bin_of(node))
            .map(|bin| packing.bins[bin].load)
            .sum();
        let hurt = loss.hurt.first().map(|&(id, _)| id).filter(|&id| cluster.has_work(id));
        let placer =
            hurt.map(|id| Placer::with_concerns(cluster, cluster.ask(id), &[Concern::Machine]));
        let lost_zone = loss.nodes.first().map(|&node| &cluster.nodes[node].spec.zone);
        let suitability = |bin: usize| {
            let node = &cluster.nodes[packing.bins[bin].node];
            let suits_hurt_work = placer
                .as_ref()
                .is_none_or(|placer| placer.causes(node).iter().all(Cause::is_about_room));
            // The work of a lost node may have to stay in its zone, and the work of a lost zone
            // cannot.
            let is_in_lost_zone = lost_zone == Some(&node.spec.zone);
            let is_well_placed = if loss.is_zone { !is_in_lost_zone } else { is_in_lost_zone };
            2 * u8::from(suits_hurt_work) + u8::from(is_well_placed)
        };
        let Some(spare) = best_spare(packing, optional, lost_load, &suitability) else {
            return false;
        };
        packing.open(spare);
        true
    }

    /// The removal for a packing, and the loss by which it misses the target, if there is one.
    fn drilled_removal(
        &self,
        today: &mut BinPacking<'a>,
        packed: &BinPacking<'a>,
        optional: &[OptionalBin],
    ) -> (Removal<'a>, Option<Loss>) {
        let mut attempt = |scope| {
            let removal = self.removal_for(today, packed, optional, scope);
            let loss = self.safety.unexcused_loss(removal.draft.cluster()).ok().flatten();
            (removal, loss)
        };
        // Emptying the spares takes more moves but is safer, since room in one piece is of most
        // use. A large cluster has time for only one attempt.
        if packed.is_small() {
            match attempt(MoveScope::UntilRemoved) {
                (removal, None) => (removal, None),
                (_, Some(_)) => attempt(MoveScope::All),
            }
        } else if self.cluster.system().chooses_nodes() {
            attempt(MoveScope::UntilRemoved)
        } else {
            attempt(MoveScope::All)
        }
    }

    /// The removal for a packing, with as many of its closed bins opened again as the target needs.
    pub(super) fn safe_removal(
        &self,
        today: &mut BinPacking<'a>,
        packed: &mut BinPacking<'a>,
        optional: &[OptionalBin],
    ) -> Removal<'a> {
        if !self.safety.target.is_on() {
            return self.removal_for(today, packed, optional, MoveScope::UntilRemoved);
        }
        self.open_spares_in_total(packed, optional);
        if !packed.is_small() {
            // Each try takes seconds in a large cluster, and a few more nodes hardly matter there.
            let largest = packed
                .bins
                .iter()
                .map(|bin| bin.room)
                .fold(Load::default(), |a, b| a.zip(b, f64::max));
            let nodes_per_spare = if self.cluster.system().chooses_nodes() {
                NODES_PER_EXTRA_SPARE_IF_SCHEDULED
            } else {
                NODES_PER_EXTRA_SPARE
            };
            for _ in 0..packed.bins.len().div_ceil(nodes_per_spare) {
                if let Some(spare) = best_spare(packed, optional, largest, &|_| 0) {
                    packed.open(spare);
                }
            }
        }

        let mut tries = 0u32;
        let mut best = loop {
            let (removal, loss) = self.drilled_removal(today, packed, optional);
            let Some(loss) = loss else { break removal };
            let doublings =
                if packed.is_small() { tries.saturating_sub(ONE_BY_ONE) } else { 3 * tries + 3 };
            let mut opened = 0u64;
            while opened < 1 << doublings.min(20) && self.open_spare_for(packed, optional, &loss) {
                opened += 1;
            }
            if opened == 0 || removal.stages.is_empty() {
                return Removal::none(self.cluster, self.cancel);
            }
            tries += 1;
        };
        if packed.is_small() {
            self.improve(today, packed, optional, &mut best);
        }
        best
    }

    /// The trades that would lower the packing's price, with the largest saving first. Of equal
    /// bins, only the one with fewest items is considered.
    fn trades(&self, packing: &BinPacking<'a>, optional: &[OptionalBin]) -> Vec<Trade> {
        let kind = |candidate: &OptionalBin| {
            let bin = &packing.bins[candidate.bin];
            (bin.room.to_bits(), candidate.price.to_bits(), &self.cluster.nodes[bin.node].spec.zone)
        };
        let one_of_each_kind = |is_open: bool| {
            let mut bins: Vec<_> = optional
                .iter()
                .filter(|candidate| packing.bins[candidate.bin].is_open == is_open)
                .collect();
            bins.stable_sort_by_key(|candidate| {
                (kind(candidate), packing.bins[candidate.bin].items.len())
            });
            bins.dedup_by_key(|candidate| kind(candidate));
            bins
        };
        let closed = one_of_each_kind(false);
        let mut trades = Vec::new();
        for costly in one_of_each_kind(true) {
            trades.push((costly.price, Trade { close: costly.bin, open: None }));
            for cheap in closed.iter().filter(|cheap| cheap.price < costly.price) {
                trades.push((
                    costly.price - cheap.price,
                    Trade { close: costly.bin, open: Some(cheap.bin) },
                ));
            }
        }
        trades.stable_sort_by(|(a, _), (b, _)| b.total_cmp(a));
        trades.into_iter().map(|(_, trade)| trade).collect()
    }

    /// Tries one trade after another, and keeps in `best` each that meets the target.
    fn improve(
        &self,
        today: &mut BinPacking<'a>,
        packed: &mut BinPacking<'a>,
        optional: &[OptionalBin],
        best: &mut Removal<'a>,
    ) {
        let total_effort = packed.effort().max(MIN_EFFORT);
        let effort = total_effort / 60;
        let deadline = packed.steps + total_effort;
        let mut trials_left = (MAX_DRILLS / packed.bins.len().max(1)).max(10);
        let mut keep_if_safe = |packed: &BinPacking<'a>| {
            let (removal, loss) = self.drilled_removal(today, packed, optional);
            let is_kept = loss.is_none() && removal.saving() >= best.saving();
            if is_kept {
                *best = removal;
            }
            is_kept
        };

        let mut failed = BTreeSet::new();
        while trials_left > 0
            && !packed.must_stop(deadline)
            && let Some(trade) =
                self.trades(packed, optional).into_iter().find(|trade| !failed.contains(trade))
        {
            let mut try_trade = |empties_largest| {
                packed.attempt(|packed| {
                    if !make_trade(packed, trade, empties_largest, effort) {
                        return false;
                    }
                    trials_left = trials_left.saturating_sub(1);
                    keep_if_safe(packed)
                })
            };
            if !try_trade(false) && !try_trade(true) {
                failed.insert(trade);
            }
        }
        // Some of the work can go home to the nodes that stay after all.
        packed.attempt(|packed| {
            packed.reduce_moves(0, effort);
            keep_if_safe(packed)
        });
    }
}
