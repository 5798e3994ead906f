//! Putting moves into an order in which each fits when it is made. Where moves wait for each other,
//! an item steps aside to a third bin first.

use std::collections::BTreeMap;

use crate::plan::search::board::{Board, Move, Undo};

/// How long a chain of moves is followed to clear the way for one.
const DEPTH: usize = 3;
/// The most extra moves that are made to let one through.
const MOST_DETOURS: usize = 8;
/// With no more waiting moves than this, all are tried again after each detour.
const FEW: usize = 100;

struct Ordering<'b, 'a> {
    board: &'b mut Board<'a>,
    /// Where each item that is not there yet must end.
    targets: BTreeMap<usize, usize>,
}

impl Ordering<'_, '_> {
    fn fits(&self, id: usize, to: usize) -> bool {
        let (item, bin) = (&self.board.items[id], &self.board.bins[to]);
        (bin.load + self.board.size(item, to)).fits(bin.limit)
            && bin.takes
            && self.board.allows(item, to)
    }

    /// Makes the item's move if it fits, once those that are to leave its target have left.
    fn advance(&mut self, id: usize, depth: usize) -> bool {
        let Some(to) = self.targets.remove(&id) else { return false };
        if depth > 0 && !self.fits(id, to) {
            for other in self.board.bins[to].items.clone() {
                if self.advance(other, depth - 1) && self.fits(id, to) {
                    break;
                }
            }
        }
        let fits = self.fits(id, to);
        if fits {
            self.board.put(id, to);
        } else {
            self.targets.insert(id, to);
        }
        fits
    }

    /// The emptiest other bin that the item fits.
    fn siding(&mut self, id: usize) -> Option<usize> {
        let item = self.board.items[id].clone();
        let bins = self.board.targets(item.choices, item.home).into_iter();
        let fill = |&bin: &usize| self.board.bins[bin].load.dot(self.board.bins[bin].per_room);
        bins.filter(|&bin| bin != item.at && self.fits(id, bin))
            .min_by(|a, b| fill(a).total_cmp(&fill(b)))
    }

    /// Has items step aside until this one fits, for at most `detours` extra moves. One that was to
    /// stay needs two.
    fn force(&mut self, id: usize, mut detours: usize) -> bool {
        let Some(&to) = self.targets.get(&id) else { return false };
        let (mark, mut returning) = (self.board.mark(), Vec::new());
        while !self.fits(id, to) {
            let (board, bin) = (&*self.board, &self.board.bins[to]);
            let wanted = bin.load + board.size(&board.items[id], to);
            let lack =
                |other: usize| (wanted - board.items[other].size).beyond(bin.limit).dot(board.unit);
            let cost = |other: usize| if self.targets.contains_key(&other) { 1 } else { 2 };
            let mut others: Vec<_> = bin.items.iter().map(|&it| (cost(it), lack(it), it)).collect();
            others.retain(|&(cost, ..)| cost <= detours);
            others.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let Some((cost, other, siding)) =
                others.into_iter().find_map(|(cost, _, it)| Some((cost, it, self.siding(it)?)))
            else {
                self.board.rewind(mark);
                return false;
            };
            self.board.put(other, siding);
            returning.extend((cost == 2).then_some(other));
            detours -= cost;
        }
        self.targets.extend(returning.into_iter().map(|other| (other, to)));
        self.advance(id, 0)
    }

    fn run(&mut self, mut waiting: Vec<usize>) -> bool {
        let (most, mut detours) = (self.board.mark() + 3 * waiting.len() + 2 * MOST_DETOURS, 0);
        while !waiting.is_empty() {
            if detours > MOST_DETOURS
                || self.board.mark() > most
                || self.board.cancel.is_cancelled()
            {
                return false;
            }
            let before = self.board.mark();
            for &id in &waiting {
                if !self.advance(id, DEPTH)
                    && detours > 0
                    && self.force(id, detours)
                    && waiting.len() <= FEW
                {
                    break;
                }
            }
            detours = if self.board.mark() > before { 0 } else { detours + 1 };
            // An item may have stepped aside to its own target.
            self.targets.retain(|&id, to| self.board.items[id].at != *to);
            waiting = self.targets.keys().copied().collect();
        }
        true
    }
}

impl Board<'_> {
    /// The moves, and any detours, in an order that works; as near as may be to the order that they
    /// are given in. Every item must be at home, and is again afterwards.
    pub fn order(&mut self, moves: &[Move]) -> Option<Vec<Move>> {
        let (mut targets, mut waiting) = (BTreeMap::new(), Vec::new());
        for step in moves {
            let is_one = |&id: &usize| {
                self.works[self.items[id].work].id == Some(step.work) && !targets.contains_key(&id)
            };
            let id = self.bins[self.bin_of(step.from)?].items.iter().copied().find(is_one)?;
            targets.insert(id, self.bin_of(step.to)?);
            waiting.push(id);
        }
        let start = self.mark();
        let is_done = Ordering { board: self, targets }.run(waiting);
        let mut steps = Vec::new();
        while self.mark() > start {
            if let Some(&Undo::Moved { item, from }) = self.trail.last() {
                let (item, node) = (&self.items[item], |bin: usize| self.bins[bin].node);
                steps.extend(self.works[item.work].id.map(|work| Move {
                    work,
                    from: node(from),
                    to: node(item.at),
                }));
            }
            self.rewind(self.mark() - 1);
        }
        steps.reverse();
        is_done.then_some(steps)
    }
}
