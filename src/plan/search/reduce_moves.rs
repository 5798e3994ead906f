//! Lowers the number of moves in a packing that already fits.
//!
//! A repair displaces more items than it must. This local search sends home every item that fits
//! there. It then forces a few random items home and repairs again, and keeps the result if no more
//! items are displaced than before.

use crate::plan::search::packing::BinPacking;

/// One perturbation forces up to this many items home, and has this many steps for its repair.
const MAX_FORCED: u32 = 3;
const PERTURBATION_EFFORT: u64 = 30_000;
/// The search gives up after this many rounds in a row that saved no move.
const MAX_ROUNDS_WITHOUT_GAIN: usize = 40;

impl BinPacking<'_> {
    /// The item's home, if the item is elsewhere and its home is open.
    fn home_to_return_to(&self, id: usize) -> Option<usize> {
        let item = &self.items[id];
        item.home.filter(|&home| home != item.bin && self.bins[home].is_open)
    }

    /// The displaced items whose home is open.
    fn returnable_items(&self) -> Vec<usize> {
        (0..self.items.len()).filter(|&id| self.home_to_return_to(id).is_some()).collect()
    }

    /// Sends each of these items home if it fits there.
    fn send_home(&mut self, ids: &[usize]) {
        for &id in ids {
            let Some(home) = self.home_to_return_to(id) else { continue };
            let item = &self.items[id];
            if self.has_room_for(item, home) && self.allows(item, home) {
                self.move_item(id, home);
            }
        }
        self.steps += ids.len() as u64;
    }

    /// Forces a few of the items home, whether or not they fit. Returns whether a repair then
    /// succeeds with no more items displaced than before.
    fn perturb(&mut self, ids: &[usize]) -> bool {
        let displaced_before = self.displaced;
        for _ in 0..self.rng.u32(1..=MAX_FORCED) {
            let id = ids[self.rng.u32(..ids.len() as u32) as usize];
            if let Some(home) = self.home_to_return_to(id)
                && self.allows(&self.items[id], home)
            {
                self.move_item(id, home);
            }
        }
        self.max_displaced = displaced_before;
        self.steps += 100;
        self.repair(PERTURBATION_EFFORT)
    }

    /// The packing must be feasible, and stays so. The search stops early once only `min_displaced`
    /// items are away from home.
    pub fn reduce_moves(&mut self, min_displaced: usize, effort: u64) {
        // Among very many items, a perturbation seldom saves a move.
        let effort = if self.is_small() { effort } else { effort / 20 };
        let deadline = self.steps + effort;
        // Perturbations change these two, so they are put back at the end.
        let Self { max_displaced, hit_move_limit, .. } = *self;

        let mut rounds_without_gain = 0;
        while !self.must_stop(deadline) {
            let displaced_before = self.displaced;
            let returnable = self.returnable_items();
            self.steps += self.items.len() as u64 / 4;
            self.send_home(&returnable);
            if returnable.is_empty()
                || self.displaced <= min_displaced
                || rounds_without_gain > MAX_ROUNDS_WITHOUT_GAIN
            {
                break;
            }
            for _ in 0..returnable.len() {
                if self.must_stop(deadline) {
                    break;
                }
                self.attempt(|packing| packing.perturb(&returnable));
            }
            rounds_without_gain =
                if self.displaced < displaced_before { 0 } else { rounds_without_gain + 1 };
        }
        self.send_home(&self.returnable_items());
        self.max_displaced = max_displaced;
        self.hit_move_limit = hit_move_limit;
    }
}
