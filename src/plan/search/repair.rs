//! Moving and swapping until no bin is overloaded.
//!
//! A step may overload another bin if that leaves less overload in all, which is how chains come
//! about. Where no step helps, the bin's overload is given more weight, until it pays to pass it
//! on.

use arrayvec::ArrayVec;

use crate::engine::place::WorkId;
use crate::plan::search::board::{Bin, Board, Item};
use crate::plan::search::load::Load;

// Costs are in typical items of overload.
/// What it costs to take an item from its home.
const MOVE: f64 = 0.3;
/// What any overload costs besides its size, so that it pays to end a small one.
const FLAT: f64 = 0.2;
/// The weight that an overload gains each time that no step helps.
const RISE: f64 = 0.5;
/// Between bins that are otherwise alike, fill decides. It counts for this much at most.
const MOST_FILL: f64 = 6.0;

/// One step looks at no more bins for an item than this, and no more items of a bin.
const BINS_SEEN: usize = 64;
const ITEMS_SEEN: usize = 24;
/// And it tries swaps for no more pairs of an item and a bin.
const PAIRS_SEEN: usize = 150;

#[derive(Clone, Copy)]
struct Step {
    /// Of the overload and the moves together. Less is better.
    change: f64,
    item: usize,
    to: usize,
    /// The item that comes the other way.
    other: Option<usize>,
}

fn consider(best: &mut Option<Step>, step: Step, is_allowed: impl FnOnce() -> bool) {
    if step.change < best.map_or(-1e-6, |best| best.change) && is_allowed() {
        *best = Some(step);
    }
}

/// Up to `most` of a list, in turn from any start.
fn some(list: &[usize], most: usize, start: usize) -> impl Iterator<Item = usize> {
    let (before, after) = list.split_at(start % list.len().max(1));
    after.iter().chain(before).copied().take(most)
}

impl Board<'_> {
    #[inline]
    fn penalty(&self, bin: &Bin, load: Load) -> f64 {
        let over = load.beyond(bin.limit);
        (over * self.unit + over.map(|over| if over > FLAT { FLAT } else { over })).dot(bin.weights)
    }

    /// How many more items are away from home if this one goes there.
    fn displaces(item: &Item, to: usize) -> isize {
        isize::from(item.is_away_at(to)) - isize::from(item.is_away_at(item.at))
    }

    fn may_displace(&self, more: isize) -> bool {
        more <= 0 || self.displaced.saturating_add_signed(more) <= self.most_displaced
    }

    /// The bins to look at for an item: its home, and all or a sample of the others.
    pub(super) fn targets(
        &mut self,
        choices: usize,
        home: Option<usize>,
    ) -> ArrayVec<usize, { BINS_SEEN + 1 }> {
        let (list, mut targets) = (&self.choices[choices], ArrayVec::new());
        let is_open =
            |&bin: &usize| self.bins[bin].is_open && self.bins[bin].takes && Some(bin) != home;
        let start = self.rng.u32(..) as usize;
        if list.len() > 4 * BINS_SEEN {
            let draws =
                (0..4 * BINS_SEEN).map(|_| list[self.rng.u32(..list.len() as u32) as usize]);
            targets.extend(draws.filter(is_open).take(BINS_SEEN / 2));
        }
        if targets.len() < BINS_SEEN / 8 {
            targets.clear();
            targets.extend(some(list, usize::MAX, start).filter(is_open).take(BINS_SEEN));
        }
        targets.extend(home.filter(|&home| self.bins[home].is_open));
        self.spent += targets.len() as u64 + 4;
        targets
    }

    /// What it costs to add the item to a bin. Of bins that it fits alike, the emptiest is best.
    fn cost_in(&self, item: &Item, to: usize) -> (f64, f64) {
        let bin = &self.bins[to];
        let load = bin.load + self.size(item, to);
        let overload = self.penalty(bin, load) - self.penalty(bin, bin.load);
        let fill = load * bin.per_room;
        (
            overload,
            MOVE * (Self::displaces(item, to) as f64 + bin.toll)
                + 1e-3 * fill.dot(fill).min(MOST_FILL),
        )
    }

    /// Where an item that must leave `from`, or has no bin yet, does least harm.
    pub(super) fn best_bin(&mut self, item: &Item, from: Option<usize>) -> Option<usize> {
        let sample = self.targets(item.choices, item.home);
        let best = |bins: &mut dyn Iterator<Item = usize>| {
            let mut best: Option<(f64, usize)> = None;
            for to in bins.filter(|&to| Some(to) != from) {
                let (overload, cost) = self.cost_in(item, to);
                let is_allowed = || {
                    self.suits(item, to)
                        && !self.clashes.forbid(&self.works[item.work].sides, from, to)
                };
                if best.is_none_or(|(least, _)| overload + cost < least) && is_allowed() {
                    best = Some((overload + cost, to));
                }
            }
            best.map(|(_, to)| to)
        };
        let is_first_choice = from.is_none() && self.spent < self.effort();
        if !is_first_choice && let Some(found) = best(&mut sample.into_iter()) {
            return Some(found);
        }
        let found = best(&mut self.choices[item.choices].iter().copied());
        self.spent += self.choices[item.choices].len() as u64;
        found
    }

    fn best_swap(&self, id: usize, to: usize, start: usize, best: &mut Option<Step>) {
        let item = &self.items[id];
        let (source, target) = (&self.bins[item.at], &self.bins[to]);
        let now = self.penalty(source, source.load) + self.penalty(target, target.load);
        let (left, joined, displaces) =
            (source.load - item.size, target.load + self.size(item, to), Self::displaces(item, to));
        for other_id in some(&target.items, ITEMS_SEEN, start) {
            let other = &self.items[other_id];
            let displaces = displaces + Self::displaces(other, item.at);
            let change = self.penalty(target, joined - other.size) - now + MOVE * displaces as f64;
            if change < best.map_or(0.0, |best| best.change) {
                let change = change + self.penalty(source, left + self.size(other, item.at));
                consider(best, Step { change, item: id, to, other: Some(other_id) }, || {
                    self.may_displace(displaces)
                        && self.allows(item, to)
                        && self.allows(other, item.at)
                });
            }
        }
    }

    fn best_step(&mut self, from: usize) -> Option<Step> {
        let (start, mut best, mut is_clean) = (self.rng.u32(..) as usize, None, false);
        let mut blocked = Vec::new();
        for id in
            some(&self.bins[from].items, ITEMS_SEEN, start).collect::<ArrayVec<_, ITEMS_SEEN>>()
        {
            let source = &self.bins[from];
            let relief = self.penalty(source, source.load)
                - self.penalty(source, source.load - self.items[id].size);
            if relief <= 0.0 {
                continue;
            }
            for to in self
                .targets(self.items[id].choices, self.items[id].home)
                .into_iter()
                .filter(|&to| to != from)
            {
                let item = &self.items[id];
                let (overload, cost) = self.cost_in(item, to);
                consider(
                    &mut best,
                    Step { change: overload + cost - relief, item: id, to, other: None },
                    || {
                        let is_allowed =
                            self.may_displace(Self::displaces(item, to)) && self.allows(item, to);
                        is_clean = if is_allowed { overload == 0.0 } else { is_clean };
                        is_allowed
                    },
                );
                blocked.push((id, to));
            }
        }
        // A plain move that overloads nothing is as good as a step gets.
        if !is_clean {
            self.rng.shuffle(&mut blocked);
            for (seen, &(id, to)) in blocked.iter().take(PAIRS_SEEN).enumerate() {
                // A large board has more to gain from many steps than from the best.
                if seen >= PAIRS_SEEN / 10 && best.is_some() && !self.is_small() {
                    break;
                }
                self.best_swap(id, to, start, &mut best);
                self.spent += 2 + self.bins[to].items.len().min(ITEMS_SEEN) as u64;
            }
        }
        best
    }

    /// Whether nothing is overloaded within so many more steps. If not, the board is left as it is
    /// then.
    pub fn repair(&mut self, effort: u64) -> bool {
        let (end, mut weighed) = (self.spent.saturating_add(effort), Vec::new());
        while !self.overloaded.is_empty() && !self.is_past(end) {
            let from = self.overloaded[self.rng.u32(..self.overloaded.len() as u32) as usize];
            self.spent += 20;
            match self.best_step(from) {
                Some(Step { item, to, other, .. }) => {
                    self.put(item, to);
                    other.into_iter().for_each(|other| self.put(other, from));
                }
                None => {
                    let bin = &mut self.bins[from];
                    weighed.extend((bin.weights == Load::all(1.0)).then_some(from));
                    let rise = |weight: f64, over: f64| {
                        if over > 0.0 { (weight + RISE).min(1e12) } else { weight }
                    };
                    bin.weights = bin.weights.zip(bin.load.beyond(bin.limit), rise);
                }
            }
        }
        weighed.into_iter().for_each(|bin| self.bins[bin].weights = Load::all(1.0));
        self.was_held_back |=
            !self.overloaded.is_empty() && self.displaced + 1 >= self.most_displaced;
        self.overloaded.is_empty()
    }

    /// Closes bins, and puts their items into others, which this may overload. False if an item has
    /// no other.
    pub fn close(&mut self, bins: &[usize]) -> bool {
        let open: Vec<_> = bins.iter().copied().filter(|&bin| self.bins[bin].is_open).collect();
        open.iter().for_each(|&bin| self.toggle(bin));
        let mut leaving: Vec<_> =
            open.iter().flat_map(|&bin| self.bins[bin].items.clone()).collect();
        let bulk = |&id: &usize| self.items[id].size.dot(self.unit);
        leaving.sort_by(|a, b| bulk(b).total_cmp(&bulk(a)));
        leaving.into_iter().all(|id| {
            let item = self.items[id].clone();
            let bin = self.best_bin(&item, Some(item.at)).filter(|_| !self.cancel.is_cancelled());
            bin.inspect(|&bin| self.put(id, bin)).is_some()
        }) && self.displaced <= self.most_displaced
    }

    /// The work of an item in the bin that no other would take, even empty.
    pub fn stuck_in(&mut self, bin: usize) -> Option<WorkId> {
        let mut items = self.bins[bin]
            .items
            .clone()
            .into_iter()
            .map(|id| self.items[id].clone())
            .collect::<Vec<_>>();
        items.retain(|item| self.best_bin(item, Some(bin)).is_none());
        self.works[items.first()?.work].id
    }

    pub fn open(&mut self, bin: usize) {
        if !self.bins[bin].is_open {
            self.toggle(bin);
        }
    }
}
