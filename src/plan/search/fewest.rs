//! Reaching the same limits with fewer moves.

use crate::plan::search::board::Board;

/// One shake sends up to so many items home, and has so many steps to repair what that overloads.
const SHAKEN: u32 = 3;
const SHAKE_EFFORT: u64 = 30_000;
/// It gives up after so many rounds of shakes that spared no move.
const MOST_STALE: usize = 40;

impl Board<'_> {
    fn away(&self) -> Vec<usize> {
        (0..self.items.len()).filter(|&id| self.way_home(id).is_some()).collect()
    }

    /// The item's home, if it is away and that is open.
    fn way_home(&self, id: usize) -> Option<usize> {
        let item = &self.items[id];
        item.home.filter(|&home| home != item.at && self.bins[home].is_open)
    }

    /// Sends home those of `ids` that fit there.
    fn bring_home(&mut self, ids: &[usize]) {
        for &id in ids {
            let Some(home) = self.way_home(id) else { continue };
            let (item, bin) = (&self.items[id], &self.bins[home]);
            if (bin.load + self.size(item, home)).fits(bin.limit) && self.allows(item, home) {
                self.put(id, home);
            }
        }
        self.spent += ids.len() as u64;
    }

    /// Sends a few items home, whether or not they fit, and repairs. It succeeds if no more are
    /// away than before.
    fn shake(&mut self, away: &[usize], effort: u64) -> bool {
        let before = self.displaced;
        for _ in 0..self.rng.u32(1..=SHAKEN) {
            let id = away[self.rng.u32(..away.len() as u32) as usize];
            if let Some(home) = self.way_home(id).filter(|&home| self.allows(&self.items[id], home))
            {
                self.put(id, home);
            }
        }
        self.most_displaced = before;
        self.spent += 100;
        self.repair(effort)
    }

    /// Nothing may be overloaded, and nothing is afterwards. It stops early when only `least` items
    /// are away.
    pub fn spare_moves(&mut self, least: usize, effort: u64) {
        // Among very many items, a shake seldom finds a move to spare.
        let effort = if self.is_small() { effort } else { effort / 20 };
        let (end, before) = (self.spent + effort, (self.most_displaced, self.was_held_back));
        let mut stale = 0;
        while !self.is_past(end) {
            let (before, away) = (self.displaced, self.away());
            self.spent += self.items.len() as u64 / 4;
            self.bring_home(&away);
            if away.is_empty() || self.displaced <= least || stale > MOST_STALE {
                break;
            }
            for _ in 0..away.len() {
                if !self.is_past(end) {
                    self.attempt(|board| board.shake(&away, SHAKE_EFFORT));
                }
            }
            stale = if self.displaced < before { 0 } else { stale + 1 };
        }
        self.bring_home(&self.away());
        (self.most_displaced, self.was_held_back) = before;
    }
}
