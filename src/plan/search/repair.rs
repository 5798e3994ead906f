//! The local search that moves and swaps items until no bin is overloaded.
//!
//! Each step picks an overloaded bin at random, and makes the move or swap that lowers the total
//! cost most. The cost is the weighted overload of all bins, plus a little for each item that is
//! away from home. A step may overload another bin if that lowers the total, which is how chains of
//! moves come about.
//!
//! Where no step helps, the bin's overload is given more weight, until it pays to pass the overload
//! on. This leads the search out of a local minimum.
//!
//! The unit of all costs is an overload by one typical item.

use arrayvec::ArrayVec;

use crate::engine::model::ask::WorkId;
use crate::plan::search::load::Load;
use crate::plan::search::packing::{Bin, BinPacking, Item};
use crate::sort::StableSort;

/// The cost of taking an item from its home.
const MOVE_COST: f64 = 0.3;
/// The cost of any overload, besides its size, so that it pays to end a small one.
const FLAT_OVERLOAD_COST: f64 = 0.2;
/// The weight that an overload gains each time that no step helps.
const WEIGHT_INCREASE: f64 = 0.5;
/// A bin's fill only breaks ties between bins, so its part in a cost is capped.
const MAX_FILL: f64 = 6.0;
/// One step looks at no more than this many bins for an item, items of a bin, and pairs of an item
/// and a bin to swap with.
const MAX_BINS_SEEN: usize = 64;
const MAX_ITEMS_SEEN: usize = 24;
const MAX_PAIRS_SEEN: usize = 150;

/// A move of one item, or a swap of two.
#[derive(Clone, Copy)]
struct Step {
    /// The change in the total cost. Lower is better.
    cost_change: f64,
    item: usize,
    to: usize,
    /// For a swap, the item that goes the other way.
    swapped_with: Option<usize>,
}

/// Whether a step with this change in cost beats the best so far. The first step must lower the
/// cost.
fn beats(cost_change: f64, best: Option<Step>) -> bool {
    cost_change < best.map_or(-1e-6, |best| best.cost_change)
}

/// Up to `count` entries of a list, from any start, wrapping round at the end.
fn rotated(list: &[usize], count: usize, start: usize) -> impl Iterator<Item = usize> {
    let (before, after) = list.split_at(start % list.len().max(1));
    after.iter().chain(before).copied().take(count)
}

/// The change in the number of displaced items if this item goes to bin `to`.
fn displacement_change(item: &Item, to: usize) -> isize {
    isize::from(item.is_away_at(to)) - isize::from(item.is_away_at(item.bin))
}

impl BinPacking<'_> {
    /// The cost of the bin's overload if its items added up to `load`.
    #[inline]
    fn overload_cost(&self, bin: &Bin, load: Load) -> f64 {
        let excess = load.excess_over(bin.limit);
        // An excess is a whole number, so this is the flat cost for any excess and 0 for none.
        let flat = excess
            .map(|excess| if excess > FLAT_OVERLOAD_COST { FLAT_OVERLOAD_COST } else { excess });
        (excess * self.per_typical_item + flat).dot(bin.weights)
    }

    fn is_within_move_limit(&self, displacement_change: isize) -> bool {
        displacement_change <= 0
            || self.displaced.saturating_add_signed(displacement_change) <= self.max_displaced
    }

    /// The bins to look at for an item: the open bins of its list, or a random sample if they are
    /// many, and then its home.
    pub(super) fn candidate_bins(
        &mut self,
        bin_list: usize,
        home: Option<usize>,
    ) -> ArrayVec<usize, { MAX_BINS_SEEN + 1 }> {
        let list = &self.bin_lists[bin_list];
        let mut candidates = ArrayVec::new();
        let is_candidate = |&bin: &usize| {
            self.bins[bin].is_open && self.bins[bin].accepts_items && Some(bin) != home
        };
        let start = self.rng.u32(..) as usize;
        if list.len() > 4 * MAX_BINS_SEEN {
            let draws =
                (0..4 * MAX_BINS_SEEN).map(|_| list[self.rng.u32(..list.len() as u32) as usize]);
            candidates.extend(draws.filter(is_candidate).take(MAX_BINS_SEEN / 2));
        }
        // A short list, or one with few open bins, is scanned instead.
        if candidates.len() < MAX_BINS_SEEN / 8 {
            candidates.clear();
            candidates
                .extend(rotated(list, usize::MAX, start).filter(is_candidate).take(MAX_BINS_SEEN));
        }
        candidates.extend(home.filter(|&home| self.bins[home].is_open));
        self.steps += candidates.len() as u64 + 4;
        candidates
    }

    /// The whole cost of adding the item to a bin, and whether that adds no overload. Of bins that
    /// cost the same otherwise, the emptiest is cheapest.
    fn cost_of_adding(&self, item: &Item, to: usize) -> (f64, bool) {
        let bin = &self.bins[to];
        let load = bin.load + self.size(item, to);
        let overload = self.overload_cost(bin, load) - self.overload_cost(bin, bin.load);
        let moving = MOVE_COST * (displacement_change(item, to) as f64 + bin.extra_cost);
        let fill = load * bin.per_room;
        let tie_break = 1e-3 * fill.dot(fill).min(MAX_FILL);
        (overload + (moving + tie_break), overload == 0.0)
    }

    /// The cheapest of these bins that the rules allow for an item that leaves `from`.
    fn cheapest_bin(&self, item: &Item, from: Option<usize>, bins: &[usize]) -> Option<usize> {
        let mut best: Option<(f64, usize)> = None;
        for &to in bins.iter().filter(|&&to| Some(to) != from) {
            let (cost, _) = self.cost_of_adding(item, to);
            if best.is_none_or(|(best_cost, _)| cost < best_cost)
                && self.suits(item, to)
                && !self.conflicts.forbid(&self.works[item.work].conflicts, from, to)
            {
                best = Some((cost, to));
            }
        }
        best.map(|(_, bin)| bin)
    }

    /// The best bin for an item that must leave `from`, or is in no bin yet. The bin may become
    /// overloaded.
    pub(super) fn best_bin(&mut self, item: &Item, from: Option<usize>) -> Option<usize> {
        let sample = self.candidate_bins(item.bin_list, item.home);
        // A new item is worth a look at every bin, while effort is left.
        let deserves_full_scan = from.is_none() && self.steps < self.effort();
        if !deserves_full_scan && let Some(found) = self.cheapest_bin(item, from, &sample) {
            return Some(found);
        }
        let all = &self.bin_lists[item.bin_list];
        self.steps += all.len() as u64;
        self.cheapest_bin(item, from, all)
    }

    /// Updates `best` if a swap of item `id` with an item in bin `to` beats it.
    fn find_better_swap(&self, id: usize, to: usize, start: usize, best: &mut Option<Step>) {
        let item = &self.items[id];
        let (source, target) = (&self.bins[item.bin], &self.bins[to]);
        let cost_now =
            self.overload_cost(source, source.load) + self.overload_cost(target, target.load);
        let source_without_item = source.load - item.size;
        let target_with_item = target.load + self.size(item, to);
        let own_displacement = displacement_change(item, to);
        for other_id in rotated(&target.items, MAX_ITEMS_SEEN, start) {
            let other = &self.items[other_id];
            let displacement = own_displacement + displacement_change(other, item.bin);
            // The source's overload can only add to this, so most swaps are ruled out without it.
            let partial_change = self.overload_cost(target, target_with_item - other.size)
                - cost_now
                + MOVE_COST * displacement as f64;
            if partial_change >= best.map_or(0.0, |best| best.cost_change) {
                continue;
            }
            let cost_change = partial_change
                + self.overload_cost(source, source_without_item + self.size(other, item.bin));
            if beats(cost_change, *best)
                && self.is_within_move_limit(displacement)
                && self.allows(item, to)
                && self.allows(other, item.bin)
            {
                *best = Some(Step { cost_change, item: id, to, swapped_with: Some(other_id) });
            }
        }
    }

    /// The best move or swap that takes an item out of this overloaded bin. `None` if none lowers
    /// the cost.
    fn best_step(&mut self, from: usize) -> Option<Step> {
        let start = self.rng.u32(..) as usize;
        let mut best = None;
        let mut best_adds_no_overload = false;
        let mut pairs = Vec::new();
        let ids: ArrayVec<_, MAX_ITEMS_SEEN> =
            rotated(&self.bins[from].items, MAX_ITEMS_SEEN, start).collect();
        for id in ids {
            let source = &self.bins[from];
            let relief = self.overload_cost(source, source.load)
                - self.overload_cost(source, source.load - self.items[id].size);
            if relief <= 0.0 {
                continue;
            }
            let candidates = self.candidate_bins(self.items[id].bin_list, self.items[id].home);
            for to in candidates.into_iter().filter(|&to| to != from) {
                let item = &self.items[id];
                let (cost, adds_no_overload) = self.cost_of_adding(item, to);
                let cost_change = cost - relief;
                if beats(cost_change, best)
                    && self.is_within_move_limit(displacement_change(item, to))
                    && self.allows(item, to)
                {
                    best = Some(Step { cost_change, item: id, to, swapped_with: None });
                    best_adds_no_overload = adds_no_overload;
                }
                pairs.push((id, to));
            }
        }
        // A plain move that overloads nothing is good enough, and swaps are costly to try.
        if best_adds_no_overload {
            return best;
        }
        self.rng.shuffle(&mut pairs);
        for (seen, &(id, to)) in pairs.iter().take(MAX_PAIRS_SEEN).enumerate() {
            // A large packing gains more from many steps than from the best one.
            if seen >= MAX_PAIRS_SEEN / 10 && best.is_some() && !self.is_small() {
                break;
            }
            self.find_better_swap(id, to, start, &mut best);
            self.steps += 2 + self.bins[to].items.len().min(MAX_ITEMS_SEEN) as u64;
        }
        best
    }

    /// Searches for up to `effort` steps, and returns whether the packing is feasible. A failed
    /// repair is not rolled back.
    pub fn repair(&mut self, effort: u64) -> bool {
        let deadline = self.steps.saturating_add(effort);
        let mut reweighted = Vec::new();
        while !self.is_feasible() && !self.must_stop(deadline) {
            let from = self.overloaded[self.rng.u32(..self.overloaded.len() as u32) as usize];
            self.steps += 20;
            if let Some(step) = self.best_step(from) {
                self.move_item(step.item, step.to);
                if let Some(other) = step.swapped_with {
                    self.move_item(other, from);
                }
            } else {
                let bin = &mut self.bins[from];
                if bin.weights == Load::all(1.0) {
                    reweighted.push(from);
                }
                let raise = |weight: f64, excess: f64| {
                    if excess > 0.0 { (weight + WEIGHT_INCREASE).min(1e12) } else { weight }
                };
                bin.weights = bin.weights.zip(bin.load.excess_over(bin.limit), raise);
            }
        }
        for bin in reweighted {
            self.bins[bin].weights = Load::all(1.0);
        }
        if !self.is_feasible() && self.displaced + 1 >= self.max_displaced {
            self.hit_move_limit = true;
        }
        self.is_feasible()
    }

    /// Closes the bins and moves their items, largest first, into other bins, which may become
    /// overloaded. Returns false if an item has no other bin, or too many items are displaced.
    pub fn close(&mut self, bins: &[usize]) -> bool {
        let open: Vec<_> = bins.iter().copied().filter(|&bin| self.bins[bin].is_open).collect();
        let mut leaving: Vec<usize> = Vec::new();
        for bin in open {
            self.toggle(bin);
            leaving.extend(&self.bins[bin].items);
        }
        let size = |&id: &usize| self.items[id].size.dot(self.per_typical_item);
        leaving.stable_sort_by(|a, b| size(b).total_cmp(&size(a)));
        for id in leaving {
            let item = self.items[id].clone();
            match self.best_bin(&item, Some(item.bin)) {
                Some(to) if !self.cancel.is_cancelled() => self.move_item(id, to),
                _ => return false,
            }
        }
        self.displaced <= self.max_displaced
    }

    /// The work of an item in this bin that the rules allow in no other bin, whatever its size.
    pub fn work_with_no_other_bin(&mut self, bin: usize) -> Option<WorkId> {
        let mut items: Vec<_> =
            self.bins[bin].items.iter().map(|&id| self.items[id].clone()).collect();
        items.retain(|item| self.best_bin(item, Some(bin)).is_none());
        self.works[items.first()?.work].id
    }
}
