//! The search for the cheapest set of bins that holds all the items.
//!
//! It has two phases. [`BinPacking::close_in_turn`] greedily closes the bins that give least for
//! their price. [`BinPacking::trade`] then opens some bins and closes others, as long as that
//! lowers the price.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::engine::model::node::NodeSpec;
use crate::engine::model::units::Decimal;
use crate::plan::search::bounds::SharedThreads;
use crate::plan::search::cover::Cover;
use crate::plan::search::load::{AXES, Load};
use crate::plan::search::packing::BinPacking;
use crate::sort::StableSort;

/// The least effort for this search. Even with few items, there are many ways to trade bins.
pub const MIN_EFFORT: u64 = 200_000;
/// The greedy phase gives up on bins that hold items after this many failures in a row.
const MAX_FAILURES: usize = 24;
/// How many random trades are drawn, of which the most promising is tried.
const DRAWS: usize = 400;

/// The cost that a search gives a node: its price, or 1 if the search counts nodes because some
/// have no price.
pub fn node_cost(spec: &NodeSpec, by_price: bool) -> u64 {
    match spec.price {
        Some(price) if by_price => price.0,
        _ => Decimal::ONE.0,
    }
}

/// A bin that costs money while it is open: a node that could be removed, or one that could be
/// bought.
#[derive(Clone, Copy, Debug)]
pub struct OptionalBin {
    pub bin: usize,
    /// A whole number, from [`node_cost`].
    pub price: f64,
    /// Whether any number of such bins could be bought.
    pub is_unlimited: bool,
}

/// Optional bins that are interchangeable, in the order in which they are best closed.
struct BinClass {
    bins: Vec<usize>,
    room: Load,
    price: f64,
}

/// Pairs of a class and a change in its number of open bins, sorted by class.
type Trade = Vec<(usize, i32)>;

/// The fraction by which `room` exceeds `demand`, in the resource where that is least.
fn spare_fraction(room: Load, demand: Load) -> f64 {
    let needed = (0..AXES).filter(|&axis| demand[axis] > 0.0);
    needed.map(|axis| room[axis] / demand[axis] - 1.0).fold(f64::INFINITY, f64::min)
}

impl BinPacking<'_> {
    /// The price of the optional bins that are open.
    pub fn price(&self, optional: &[OptionalBin]) -> f64 {
        optional
            .iter()
            .filter(|candidate| self.bins[candidate.bin].is_open)
            .map(|candidate| candidate.price)
            .sum()
    }

    /// The most that a bin can end up holding.
    fn usable_room(&self, bin: usize) -> Load {
        let bin = &self.bins[bin];
        if bin.accepts_items { bin.limit } else { bin.load }
    }

    fn open_room(&self) -> Load {
        (0..self.bins.len())
            .filter(|&bin| self.bins[bin].is_open)
            .map(|bin| self.usable_room(bin))
            .sum()
    }

    /// Whether the open bins' limits add up to the items' demand. If not, a repair has no chance.
    pub fn has_room_in_total(&self) -> bool {
        self.demand(SharedThreads::Counted).fits(self.open_bins().map(|bin| bin.limit).sum())
    }

    /// Sorts the optional bins so that those that give least for their price come first. Equal bins
    /// keep their order.
    pub fn worst_value_first(&self, optional: &[OptionalBin], cover: &Cover) -> Vec<OptionalBin> {
        let value = |candidate: &OptionalBin| {
            let room = self.usable_room(candidate.bin);
            // Size breaks the tie between bins that are worth nothing to the cover.
            let tie_break = 1e-6 * room.dot(self.per_typical_item);
            (cover.worth(room) + tie_break) / candidate.price.max(1e-3)
        };
        let mut rated: Vec<_> =
            optional.iter().map(|candidate| (value(candidate), *candidate)).collect();
        rated.stable_sort_by(|(a, _), (b, _)| a.total_cmp(b));
        rated.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// Goes through the bins in this order, and closes each whose items find room in the rest.
    pub fn close_in_turn(&mut self, optional: &[OptionalBin], effort: u64) {
        let deadline = self.steps + effort;
        let demand = self.demand(SharedThreads::Counted);
        let mut room = self.open_room();

        // Steer items away from the bins that are likely to close later.
        let mut expected_room = room;
        for &OptionalBin { bin, .. } in optional {
            let without_bin = expected_room - self.usable_room(bin);
            if demand.fits(without_bin) {
                expected_room = without_bin;
                self.bins[bin].extra_cost = 0.5;
            }
        }

        let mut failures = 0;
        for (done, &OptionalBin { bin, .. }) in optional.iter().enumerate() {
            self.cancel.report_progress(done as u64, optional.len() as u64);
            let without_bin = room - self.usable_room(bin);
            let items = self.bins[bin].items.len() as u64;
            let is_worth_trying =
                items == 0 || (failures < MAX_FAILURES && !self.must_stop(deadline));
            if is_worth_trying && self.bins[bin].is_open && demand.fits(without_bin) {
                let effort = (effort / 12).min(50_000 * (items + 5));
                if self.attempt(|packing| packing.close(&[bin]) && packing.repair(effort)) {
                    room = without_bin;
                    failures = 0;
                } else {
                    failures += 1;
                }
            }
            self.bins[bin].extra_cost = 0.0;
        }
    }

    /// Groups the optional bins by room, price, zone, and the items that they suit.
    fn classes(&self, optional: &[OptionalBin]) -> Vec<BinClass> {
        // Two bins suit the same items if they are in the same lists, so those are hashed.
        let mut list_hashes = vec![0u64; self.bins.len()];
        for (number, list) in (1..).zip(&self.bin_lists) {
            for &bin in list.iter() {
                list_hashes[bin] = list_hashes[bin].wrapping_mul(1_000_003).wrapping_add(number);
            }
        }
        let mut classes = IndexMap::new();
        for &OptionalBin { bin, price, .. } in optional {
            let room = self.usable_room(bin);
            let zone = &self.cluster.nodes[self.bins[bin].node].spec.zone;
            let key = (room.to_bits(), price.to_bits(), zone, list_hashes[bin]);
            classes.entry(key).or_insert(BinClass { bins: Vec::new(), room, price }).bins.push(bin);
        }
        classes.into_values().collect()
    }

    /// Draws the class for the next change of a trade. Half of the draws try a class that the trade
    /// already changes in the same direction.
    fn draw_class(&mut self, classes: usize, trade: &Trade, direction: i32) -> usize {
        if let Some(&(class, change)) = self.rng.choice(trade)
            && self.rng.bool()
            && change * direction > 0
        {
            return class;
        }
        self.rng.u32(..classes as u32) as usize
    }

    /// Draws a random trade that saves money: it opens a few bins, and closes others until the
    /// price has fallen. `open` has the number of open bins in each class.
    fn draw_trade(&mut self, classes: &[BinClass], open: &[i32]) -> Option<Trade> {
        let mut trade = Trade::new();
        let mut price_change = 0.0;
        let openings = if self.rng.bool() { self.rng.u32(0..3) } else { self.rng.u32(0..9) };
        for turn in 0..openings + 40 {
            let direction = if turn < openings { 1 } else { -1 };
            if direction < 0 && price_change < 0.0 {
                trade.sort_unstable();
                return Some(trade);
            }
            let class = self.draw_class(classes.len(), &trade, direction);
            let entry = trade.iter_mut().find(|(other, _)| *other == class);
            let change = entry.as_ref().map_or(0, |(_, change)| *change);
            let undoes_a_change = change * direction < 0;
            let has_such_a_bin = (0..=classes[class].bins.len() as i32)
                .contains(&(open[class] + change + direction));
            if undoes_a_change || !has_such_a_bin {
                continue;
            }
            match entry {
                Some((_, change)) => *change += direction,
                None => trade.push((class, direction)),
            }
            price_change += f64::from(direction) * classes[class].price;
        }
        None
    }

    /// Opens and closes the bins of a trade, and returns whether the items fit afterwards.
    fn make_trade(&mut self, classes: &[BinClass], trade: &Trade, effort: u64) -> bool {
        let mut closing = Vec::new();
        for &(class, change) in trade {
            let (open, closed): (Vec<usize>, Vec<usize>) =
                classes[class].bins.iter().partition(|&&bin| self.bins[bin].is_open);
            let count = change.unsigned_abs() as usize;
            if change > 0 {
                for &bin in closed.iter().rev().take(count) {
                    self.open(bin);
                }
            } else {
                closing.extend(open.iter().take(count));
            }
        }
        self.close(&closing) && self.repair(effort)
    }

    /// Replaces single bins by cheaper ones, wherever the items still fit. Such trades leave little
    /// room, so the random search seldom chooses them.
    fn replace_with_cheaper(&mut self, classes: &[BinClass], effort: u64) {
        let mut by_price: Vec<_> = classes.iter().collect();
        by_price.stable_sort_by(|a, b| a.price.total_cmp(&b.price));
        let deadline = self.steps + effort;
        let demand = self.demand(SharedThreads::Counted);
        for costly in by_price.iter().rev() {
            for &bin in &costly.bins {
                for cheap in by_price.iter().take_while(|cheap| cheap.price < costly.price) {
                    if self.must_stop(deadline) || !self.bins[bin].is_open {
                        break;
                    }
                    self.steps += self.bins.len() as u64;
                    if let Some(&replacement) =
                        cheap.bins.iter().rfind(|&&other| !self.bins[other].is_open)
                        && demand.fits(self.open_room() + cheap.room - costly.room)
                    {
                        self.attempt(|packing| {
                            packing.open(replacement);
                            packing.close(&[bin]) && packing.repair(effort / 100)
                        });
                    }
                }
            }
        }
    }

    /// Draws many trades, and returns the one that leaves most room to spare. A trade's score falls
    /// with each time that it has failed.
    fn most_promising_trade(
        &mut self,
        classes: &[BinClass],
        demand: Load,
        failures: &HashMap<Trade, u32>,
    ) -> Option<Trade> {
        let count_open = |class: &BinClass| {
            class.bins.iter().filter(|&&bin| self.bins[bin].is_open).count() as i32
        };
        let open: Vec<_> = classes.iter().map(count_open).collect();
        let room = self.open_room();
        self.steps += (20 * DRAWS + 2 * self.bins.len()) as u64;

        let mut best = None;
        let mut best_score = 0.0;
        for _ in 0..DRAWS {
            let Some(trade) = self.draw_trade(classes, &open) else { continue };
            let room_change = trade
                .iter()
                .map(|&(class, change)| classes[class].room * Load::all(change.into()))
                .sum();
            let spare = spare_fraction(room + room_change, demand);
            if spare >= 0.0 {
                let failed = failures.get(&trade).copied().unwrap_or(0);
                let score = (spare + 0.002) / f64::from(1 + failed * failed);
                if score >= best_score {
                    best_score = score;
                    best = Some(trade);
                }
            }
        }
        best
    }

    /// Makes one trade after another, until the price is down to `min_price` or the effort is
    /// spent.
    pub fn trade(&mut self, optional: &[OptionalBin], min_price: f64, effort: u64) {
        let deadline = self.steps + effort;
        let demand = self.demand(SharedThreads::Counted);
        let classes = self.classes(optional);
        let mut failures = HashMap::<Trade, u32>::new();
        while self.price(optional) > min_price && !self.must_stop(deadline) {
            let Some(trade) = self.most_promising_trade(&classes, demand, &failures) else {
                self.steps += effort / 50;
                continue;
            };
            // Each earlier failure of this trade doubles the effort for its repair.
            let failed = failures.get(&trade).copied().unwrap_or(0);
            let effort = ((effort / 100) << failed.min(5)).min(deadline.saturating_sub(self.steps));
            if self.attempt(|packing| packing.make_trade(&classes, &trade, effort)) {
                failures.clear();
            } else {
                failures.insert(trade, failed + 1);
            }
        }
        if self.price(optional) > min_price {
            self.replace_with_cheaper(&classes, (effort / 10).max(MIN_EFFORT));
        }
    }
}
