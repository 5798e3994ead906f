//! Finds the moves that make a group's fullest nodes less full.
//!
//! The *level* is the fullness of the fullest bin. The search limits every bin to a lower level and
//! repairs the packing, bisecting for the lowest level that works. If the fullest bins cannot be
//! lowered, they are set aside and the rest are levelled.

use std::collections::BTreeSet;

use crate::plan::search::{BinPacking, Load, Move};

/// A gain in fullness below this is not worth a move.
const MIN_GAIN: f64 = 0.005;
/// If the fullest bins cannot be lowered, the rest must gain this much for their moves to be
/// worthwhile.
const MIN_GAIN_OF_REST: f64 = 0.05;
/// How often the search is run with fewer displaced items, if its moves cannot be ordered within
/// the limit.
const ATTEMPTS: usize = 3;

struct Leveller<'a> {
    packing: BinPacking<'a>,
    /// The bins that are still being lowered. The others keep the limit that they have.
    bins: Vec<usize>,
    /// The effort for one repair.
    effort: u64,
}

impl Leveller<'_> {
    fn level(&self) -> f64 {
        self.bins.iter().map(|&bin| self.packing.bins[bin].fullness()).fold(0.0, f64::max)
    }

    /// Limits a bin's memory and threads to this fullness.
    fn limit(&mut self, index: usize, level: f64) {
        let bin = &self.packing.bins[index];
        let mut limit = bin.room;
        for axis in [Load::MEMORY, Load::THREADS] {
            // The tiny factor keeps rounding from overloading a bin that is exactly at the level.
            limit[axis] =
                limit[axis].min(bin.capacity[axis] * level * (1.0 + 1e-12) - bin.fixed[axis]);
        }
        self.packing.set_limit(index, limit);
    }

    fn limit_all(&mut self, level: f64) {
        for bin in self.bins.clone() {
            self.limit(bin, level);
        }
    }

    /// Lowers the level as far as the search can. `unreachable` is a level that is known to be too
    /// low.
    fn lower(&mut self, unreachable: f64) {
        let when_empty =
            self.bins.iter().map(|&bin| self.packing.bins[bin].fullness_with(Load::default()));
        let mut unreachable = when_empty.fold(unreachable, f64::max);
        // A failed repair is wasted, which is costly in a large packing. So that goes down in short
        // steps, which share one effort.
        let (fraction_of_gap, deadline) = if self.packing.is_small() {
            (0.5, u64::MAX)
        } else {
            (0.2, self.packing.steps + self.effort)
        };
        while self.level() - unreachable > MIN_GAIN && !self.packing.must_stop(deadline) {
            let target =
                self.level() - (fraction_of_gap * (self.level() - unreachable)).max(MIN_GAIN);
            let effort = self.effort.min(deadline - self.packing.steps);
            self.limit_all(target);
            if !self
                .packing
                .attempt(|packing| packing.has_room_in_total() && packing.repair(effort))
            {
                // Without the tiny addition, rounding could have the same target tried again.
                unreachable = target + 1e-9;
            }
        }
        self.limit_all(self.level());
    }

    /// Lowers one bin a little, without making any other as full as that one was. Returns whether
    /// it could.
    fn lower_one(&mut self, bin: usize) -> bool {
        let target = self.packing.bins[bin].fullness() - MIN_GAIN;
        for other in self.bins.clone() {
            let keeps = if other == bin { 0.0 } else { self.packing.bins[other].fullness() };
            self.limit(other, keeps.max(target));
        }
        self.packing.steps += self.bins.len() as u64;
        let effort = self.effort.min(3_000_000) / 20;
        let is_lower = self.packing.attempt(|packing| packing.repair(effort));
        self.limit(bin, self.packing.bins[bin].fullness().max(target));
        is_lower
    }

    /// The bins that are at the level, or too close to it to tell.
    fn fullest_bins(&self) -> Vec<usize> {
        let level = self.level();
        self.bins
            .iter()
            .copied()
            .filter(|&bin| self.packing.bins[bin].fullness() > level - MIN_GAIN)
            .collect()
    }

    /// The fullness that the bins would have if the load were spread perfectly.
    fn mean_fullness(&self) -> f64 {
        let bins = || self.bins.iter().map(|&bin| &self.packing.bins[bin]);
        let used: Load = bins().map(|bin| bin.load + bin.fixed).sum();
        let capacity: Load = bins().map(|bin| bin.capacity).sum();
        let fractions = used * capacity.inverse();
        fractions[Load::MEMORY].max(fractions[Load::THREADS])
    }

    /// Sets aside the fullest bins that cannot be lowered, up to half of all, and lowers the rest.
    /// If that gains too little, it is undone and false is returned.
    fn lower_the_rest(&mut self, deadline: u64) -> bool {
        let level = self.level();
        if level - self.mean_fullness() < MIN_GAIN_OF_REST {
            return false;
        }
        let checkpoint = self.packing.checkpoint();
        let all_bins = self.bins.clone();
        while !self.packing.must_stop(deadline) && 2 * self.bins.len() > all_bins.len() {
            let mut stuck = BTreeSet::new();
            for bin in self.fullest_bins() {
                if self.packing.must_stop(deadline) || !self.lower_one(bin) {
                    stuck.insert(bin);
                }
            }
            self.bins.retain(|bin| !stuck.contains(bin));
            let level_of_rest = self.level();
            self.lower(0.0);
            if self.level() < level_of_rest && self.level() <= level - MIN_GAIN_OF_REST {
                return true;
            }
        }
        self.packing.roll_back(checkpoint);
        self.bins = all_bins;
        self.limit_all(level);
        false
    }

    /// If several bins are fullest and moves are limited, the level cannot fall, but the moves can
    /// still lower some of those bins.
    fn spend_remaining_moves(&mut self) {
        let deadline = self.packing.steps + self.packing.effort() / 3;
        while self.packing.displaced < self.packing.max_displaced
            && !self.packing.must_stop(deadline)
        {
            let has_lowered = self
                .fullest_bins()
                .into_iter()
                .any(|bin| !self.packing.must_stop(deadline) && self.lower_one(bin));
            if !has_lowered {
                break;
            }
        }
    }

    fn run(&mut self, bound: f64) {
        let effort = self.packing.effort();
        self.lower(bound);
        let deadline =
            if self.packing.is_small() { self.packing.steps + effort / 3 } else { self.effort };
        while self.lower_the_rest(deadline) {}
        self.packing.reduce_moves(0, effort / 3);
        if self.packing.hit_move_limit {
            self.spend_remaining_moves();
        }
    }
}

/// Up to `max_moves` moves that level the packing, in an order that works. Also returns a level
/// that no moves can go below.
pub(super) fn levelling_moves(mut today: BinPacking<'_>, max_moves: usize) -> (Vec<Move>, f64) {
    let is_unprotected = |&bin: &usize| !today.cluster.nodes[today.bins[bin].node].spec.protected;
    let bins: Vec<_> = (0..today.bins.len()).filter(is_unprotected).collect();
    let bound = today.min_fullness(&bins);
    let effort = today.effort() / if today.is_small() { 10 } else { 2 };
    let mut max_displaced = max_moves;
    for _ in 0..ATTEMPTS {
        let mut leveller = Leveller { packing: today.clone(), bins: bins.clone(), effort };
        leveller.packing.max_displaced = max_displaced;
        leveller.run(bound);
        let moves = leveller.packing.moves();
        max_displaced = match today.order(&moves) {
            Some(ordered) if ordered.len() <= max_moves => return (ordered, bound),
            // Detours have taken the plan over its limit.
            Some(ordered) => moves.len().saturating_sub(ordered.len() - max_moves),
            None => moves.len() / 2,
        };
    }
    (Vec::new(), bound)
}
