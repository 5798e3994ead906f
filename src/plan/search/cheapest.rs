//! The cheapest set of bins that holds the items: first by closing the dearest, and then by trading
//! some for others.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::plan::search::board::Board;
use crate::plan::search::bounds::Cover;
use crate::plan::search::load::Load;

/// However few the items, the ways to trade bins are many.
pub const LEAST_EFFORT: u64 = 200_000;

/// Closing one by one stops when so many in a row have failed.
const MOST_FAILURES: usize = 24;
/// How many trades are drawn to choose one from.
const DRAWS: usize = 400;

/// A bin that need not be there.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    pub bin: usize,
    /// A whole number.
    pub price: f64,
    /// Any number like it could be had.
    pub is_unlimited: bool,
}

/// Offers that are as one to the items, in the order in which they are best closed.
struct Class {
    bins: Vec<usize>,
    room: Load,
    price: f64,
}

/// So many more of some classes, or fewer; in the order of the classes.
type Trade = Vec<(usize, i32)>;

/// The least part by which `room` passes `demand` in any resource.
fn margin(room: Load, demand: Load) -> f64 {
    let parts = room
        .0
        .into_iter()
        .zip(demand.0)
        .filter(|&(_, need)| need > 0.0)
        .map(|(has, need)| has / need - 1.0);
    parts.fold(f64::INFINITY, f64::min)
}

impl Board<'_> {
    pub fn price(&self, offers: &[Offer]) -> f64 {
        offers.iter().filter(|offer| self.bins[offer.bin].is_open).map(|offer| offer.price).sum()
    }

    /// What a bin can hold in the end.
    fn usable(&self, bin: usize) -> Load {
        let bin = &self.bins[bin];
        if bin.takes { bin.limit } else { bin.load }
    }

    fn open_room(&self) -> Load {
        (0..self.bins.len()).filter(|&bin| self.bins[bin].is_open).map(|bin| self.usable(bin)).sum()
    }

    /// Whether a repair has any chance.
    pub fn has_room_in_sum(&self) -> bool {
        self.demand(true)
            .fits(self.bins.iter().filter(|bin| bin.is_open).map(|bin| bin.limit).sum())
    }

    /// The offers, those that give least for their price first. Equals stay in their order.
    pub fn dearest_first(&self, offers: &[Offer], cover: &Cover) -> Vec<Offer> {
        let any_use = |bin: usize| 1e-6 * self.usable(bin).dot(self.unit);
        let value = |offer: &Offer| {
            (cover.worth(self.usable(offer.bin)) + any_use(offer.bin)) / offer.price.max(1e-3)
        };
        let mut rated: Vec<_> = offers.iter().map(|offer| (value(offer), *offer)).collect();
        rated.sort_by(|a, b| a.0.total_cmp(&b.0));
        rated.into_iter().map(|(_, offer)| offer).collect()
    }

    /// Closes each in turn whose items find room in the rest.
    pub fn close_in_turn(&mut self, offers: &[Offer], effort: u64) {
        let (end, demand, mut room, mut failures) =
            (self.spent + effort, self.demand(true), self.open_room(), 0);
        // Items had better not go to a bin that is likely to close.
        let mut left = room;
        for offer in offers {
            if demand.fits(left - self.usable(offer.bin)) {
                (left, self.bins[offer.bin].toll) = (left - self.usable(offer.bin), 0.5);
            }
        }
        for (done, &Offer { bin, .. }) in offers.iter().enumerate() {
            self.cancel.report_progress(done as u64, offers.len() as u64);
            let (left, items) = (room - self.usable(bin), self.bins[bin].items.len() as u64);
            let is_spent = items > 0 && (failures >= MOST_FAILURES || self.is_past(end));
            if !is_spent && self.bins[bin].is_open && demand.fits(left) {
                let effort = (effort / 12).min(50_000 * (items + 5));
                let is_closed = self.attempt(|board| board.close(&[bin]) && board.repair(effort));
                (room, failures) = if is_closed { (left, 0) } else { (room, failures + 1) };
            }
            self.bins[bin].toll = 0.0;
        }
    }

    fn classes(&self, offers: &[Offer]) -> Vec<Class> {
        // Two bins suit the same items if they are in the same lists.
        let mut lists = vec![0u64; self.bins.len()];
        for (number, list) in (1..).zip(&self.choices) {
            list.iter().for_each(|&bin| {
                lists[bin] = lists[bin].wrapping_mul(1_000_003).wrapping_add(number)
            });
        }
        let mut classes = IndexMap::new();
        for &Offer { bin, price, .. } in offers {
            let (room, zone) =
                (self.usable(bin), &self.cluster.nodes[self.bins[bin].node].spec.zone);
            let key = (room.0.map(f64::to_bits), price.to_bits(), zone, lists[bin]);
            classes.entry(key).or_insert(Class { bins: Vec::new(), room, price }).bins.push(bin);
        }
        classes.into_values().collect()
    }

    /// Opens a few bins, and closes others until that saves something.
    fn draw_trade(&mut self, classes: &[Class], open: &[i32]) -> Option<Trade> {
        let (mut trade, mut price) = (Trade::new(), 0.0);
        let openings = if self.rng.bool() { self.rng.u32(0..3) } else { self.rng.u32(0..9) };
        for turn in 0..openings + 40 {
            let by = if turn < openings { 1 } else { -1 };
            if by < 0 && price < 0.0 {
                trade.sort_unstable();
                return Some(trade);
            }
            let known = self
                .rng
                .choice(&trade)
                .filter(|_| self.rng.bool())
                .filter(|it| it.1 * by > 0)
                .map(|it| it.0);
            let class = known.unwrap_or_else(|| self.rng.u32(..classes.len() as u32) as usize);
            let at = trade.iter().position(|&(other, _)| other == class);
            let more = at.map_or(0, |at| trade[at].1);
            if more * by >= 0
                && (0..=classes[class].bins.len() as i32).contains(&(open[class] + more + by))
            {
                match at {
                    Some(at) => trade[at].1 += by,
                    None => trade.push((class, by)),
                }
                price += f64::from(by) * classes[class].price;
            }
        }
        None
    }

    fn make_trade(&mut self, classes: &[Class], trade: &Trade, effort: u64) -> bool {
        let mut closing = Vec::new();
        for &(class, by) in trade {
            let (open, closed): (Vec<_>, Vec<_>) =
                classes[class].bins.iter().partition(|&&bin| self.bins[bin].is_open);
            closed.iter().rev().take(by.max(0) as usize).for_each(|&bin| self.open(bin));
            closing.extend(open.iter().take((-by).max(0) as usize));
        }
        self.close(&closing) && self.repair(effort)
    }

    /// Trades one bin for one that is cheaper, wherever that works. Chance would seldom draw these,
    /// which leave least room.
    fn trade_down(&mut self, classes: &[Class], effort: u64) {
        let mut by_price: Vec<_> = classes.iter().collect();
        by_price.sort_by(|a, b| a.price.total_cmp(&b.price));
        let (end, demand) = (self.spent + effort, self.demand(true));
        for (dear, &bin) in
            by_price.iter().rev().flat_map(|class| class.bins.iter().map(move |bin| (class, bin)))
        {
            for cheap in by_price.iter().take_while(|cheap| cheap.price < dear.price) {
                if self.is_past(end) || !self.bins[bin].is_open {
                    break;
                }
                self.spent += self.bins.len() as u64;
                let other = cheap.bins.iter().copied().rfind(|&other| !self.bins[other].is_open);
                if let Some(other) =
                    other.filter(|_| demand.fits(self.open_room() + cheap.room - dear.room))
                {
                    self.attempt(|board| {
                        board.open(other);
                        board.close(&[bin]) && board.repair(effort / 100)
                    });
                }
            }
        }
    }

    /// Makes the trades that save anything and leave most room, until the price is `least` or the
    /// effort is spent. A trade that has failed is tried again only when none is left that has
    /// failed less, and then for longer.
    pub fn trade(&mut self, offers: &[Offer], least: f64, effort: u64) {
        let (end, demand, classes) = (self.spent + effort, self.demand(true), self.classes(offers));
        let mut failures = HashMap::<Trade, u32>::new();
        while self.price(offers) > least && !self.is_past(end) {
            let count = |class: &Class| {
                class.bins.iter().filter(|&&bin| self.bins[bin].is_open).count() as i32
            };
            let (open, room): (Vec<_>, _) = (classes.iter().map(count).collect(), self.open_room());
            self.spent += (20 * DRAWS + 2 * self.bins.len()) as u64;
            let rate = |trade: Trade| {
                let more = trade
                    .iter()
                    .map(|&(class, by)| classes[class].room * Load::all(by.into()))
                    .sum();
                let (margin, failed) =
                    (margin(room + more, demand), failures.get(&trade).copied().unwrap_or(0));
                (margin >= 0.0)
                    .then(|| ((margin + 0.002) / f64::from(1 + failed * failed), failed, trade))
            };
            let drawn =
                (0..DRAWS).filter_map(|_| self.draw_trade(&classes, &open)).filter_map(rate);
            let Some((_, failed, trade)) = drawn.max_by(|a, b| a.0.total_cmp(&b.0)) else {
                self.spent += effort / 50;
                continue;
            };
            // A trade that failed before gets longer.
            let effort = ((effort / 100) << failed.min(5)).min(end.saturating_sub(self.spent));
            if self.attempt(|board| board.make_trade(&classes, &trade, effort)) {
                failures.clear();
            } else {
                failures.insert(trade, failed + 1);
            }
        }
        if self.price(offers) > least {
            self.trade_down(&classes, (effort / 10).max(LEAST_EFFORT));
        }
    }
}
