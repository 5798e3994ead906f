//! Puts moves into an order in which each one fits when it is made.
//!
//! A move may have to wait until other items have left its target. Where moves wait for each other
//! in a circle, an item makes a detour: it is parked in a third bin first.

use std::collections::BTreeMap;

use crate::plan::search::moves::Move;
use crate::plan::search::packing::{BinPacking, Undo};
use crate::sort::StableSort;

/// How long a chain of moves is followed to clear the way for one move.
const MAX_CHAIN: usize = 3;
/// The most extra moves that are made to let one move through.
const MAX_DETOURS: usize = 8;
/// With no more waiting moves than this, all are tried again after each detour, since one detour
/// may unblock many.
const FEW_MOVES: usize = 100;

/// Makes the moves on the packing, whose undo log then has the order.
struct Sequencer<'p, 'a> {
    packing: &'p mut BinPacking<'a>,
    /// For each item that is not yet where it must end, the bin that it must go to.
    targets: BTreeMap<usize, usize>,
}

/// An item that could make a detour to let another into its bin.
struct Obstructor {
    item: usize,
    /// 1 if the item was going to leave anyway, and 2 if it has to come back.
    extra_moves: usize,
    /// The overload that would remain without the item.
    remaining_overload: f64,
}

impl Sequencer<'_, '_> {
    fn fits(&self, id: usize, to: usize) -> bool {
        let item = &self.packing.items[id];
        self.packing.has_room_for(item, to)
            && self.packing.bins[to].accepts_items
            && self.packing.allows(item, to)
    }

    /// Moves the item to its target if it fits there. If it does not, the moves out of the target
    /// are tried first, up to `depth` links deep.
    fn try_move(&mut self, id: usize, depth: usize) -> bool {
        let Some(to) = self.targets.remove(&id) else { return false };
        if depth > 0 && !self.fits(id, to) {
            for other in self.packing.bins[to].items.clone() {
                if self.try_move(other, depth - 1) && self.fits(id, to) {
                    break;
                }
            }
        }
        let fits = self.fits(id, to);
        if fits {
            self.packing.move_item(id, to);
        } else {
            self.targets.insert(id, to);
        }
        fits
    }

    /// The emptiest other bin that the item fits.
    fn parking_bin(&mut self, id: usize) -> Option<usize> {
        let item = self.packing.items[id].clone();
        let candidates = self.packing.candidate_bins(item.bin_list, item.home);
        let fill = |&bin: &usize| self.packing.bins[bin].load.dot(self.packing.bins[bin].per_room);
        candidates
            .into_iter()
            .filter(|&bin| bin != item.bin && self.fits(id, bin))
            .min_by(|a, b| fill(a).total_cmp(&fill(b)))
    }

    /// The items in bin `to`, sorted by how good a detour of theirs would be for item `id`.
    fn obstructors(&self, id: usize, to: usize) -> Vec<Obstructor> {
        let packing = &*self.packing;
        let bin = &packing.bins[to];
        let load = bin.load + packing.size(&packing.items[id], to);
        let obstructor = |&item: &usize| Obstructor {
            item,
            extra_moves: if self.targets.contains_key(&item) { 1 } else { 2 },
            remaining_overload: (load - packing.items[item].size)
                .excess_over(bin.limit)
                .dot(packing.per_typical_item),
        };
        let mut all: Vec<_> = bin.items.iter().map(obstructor).collect();
        all.stable_sort_by(|a, b| {
            a.extra_moves
                .cmp(&b.extra_moves)
                .then(a.remaining_overload.total_cmp(&b.remaining_overload))
        });
        all
    }

    /// Parks other items elsewhere until this one fits its target, and moves it. Changes nothing if
    /// that takes more than `detours` extra moves.
    fn try_move_with_detours(&mut self, id: usize, mut detours: usize) -> bool {
        let Some(&to) = self.targets.get(&id) else { return false };
        let checkpoint = self.packing.checkpoint();
        let mut returning = Vec::new();
        while !self.fits(id, to) {
            let mut affordable =
                self.obstructors(id, to).into_iter().filter(|other| other.extra_moves <= detours);
            let Some((parking, other)) =
                affordable.find_map(|other| Some((self.parking_bin(other.item)?, other)))
            else {
                self.packing.roll_back(checkpoint);
                return false;
            };
            self.packing.move_item(other.item, parking);
            if !self.targets.contains_key(&other.item) {
                returning.push(other.item);
            }
            detours -= other.extra_moves;
        }
        self.targets.extend(returning.into_iter().map(|other| (other, to)));
        self.try_move(id, 0)
    }

    /// Goes through the waiting items again and again. Each pass that moves nothing allows one more
    /// detour. Returns whether all the items reached their targets.
    fn run(&mut self, mut waiting: Vec<usize>) -> bool {
        // Detours can go round in circles, so the total number of moves is limited.
        let last_checkpoint = self.packing.checkpoint() + 3 * waiting.len() + 2 * MAX_DETOURS;
        let mut detours = 0;
        while !waiting.is_empty() {
            let before = self.packing.checkpoint();
            if detours > MAX_DETOURS
                || before > last_checkpoint
                || self.packing.cancel.is_cancelled()
            {
                return false;
            }
            for &id in &waiting {
                if self.try_move(id, MAX_CHAIN) || detours == 0 {
                    continue;
                }
                if self.try_move_with_detours(id, detours) && waiting.len() <= FEW_MOVES {
                    break;
                }
            }
            detours = if self.packing.checkpoint() > before { 0 } else { detours + 1 };
            // An item may have been parked in its own target.
            self.targets.retain(|&id, to| self.packing.items[id].bin != *to);
            waiting = self.targets.keys().copied().collect();
        }
        true
    }
}

impl BinPacking<'_> {
    /// Returns the moves, with any detours, in an order that works and is close to the given one.
    /// Every item must be at home before the call, and is at home again after it.
    pub fn order(&mut self, moves: &[Move]) -> Option<Vec<Move>> {
        let mut targets = BTreeMap::new();
        let mut waiting = Vec::new();
        for step in moves {
            let can_make_move = |&id: &usize| {
                self.works[self.items[id].work].id == Some(step.work) && !targets.contains_key(&id)
            };
            let id =
                self.bins[self.bin_of(step.from)?].items.iter().copied().find(can_make_move)?;
            targets.insert(id, self.bin_of(step.to)?);
            waiting.push(id);
        }
        let start = self.checkpoint();
        let succeeded = Sequencer { packing: self, targets }.run(waiting);

        // Read the moves off the undo log, from last to first, while undoing them.
        let mut ordered = Vec::new();
        while self.checkpoint() > start {
            if let Some(&Undo::Moved { item, from }) = self.undo_log.last()
                && let Some(work) = self.works[self.items[item].work].id
            {
                let to = self.items[item].bin;
                ordered.push(Move { work, from: self.bins[from].node, to: self.bins[to].node });
            }
            self.roll_back(self.checkpoint() - 1);
        }
        ordered.reverse();
        succeeded.then_some(ordered)
    }
}
