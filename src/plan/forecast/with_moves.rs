//! Finds moves after which more steps of growth fit.
//!
//! The work is packed at its future size. The moves to that packing are then made today, while the
//! work is still small, and the growth follows them.
//!
//! Throughout, `today` is the packing at today's sizes with every item at home, and `grown` is one
//! at future sizes.

use std::cmp::Reverse;

use crate::engine::Cluster;
use crate::plan::forecast::growth::Growth;
use crate::plan::rebalance::Rebalance;
use crate::plan::search::{
    BinPacking, DraftPlan, Load, Move, largest, largest_by_doubling, moves_between,
};

impl<'a> Growth<'a> {
    /// Makes the moves that lead to `grown`, and then the steps.
    fn move_and_grow(
        &self,
        today: &mut BinPacking<'_>,
        grown: &BinPacking<'_>,
        steps: u64,
    ) -> Option<DraftPlan<'a>> {
        let moves = today.order(&grown.moves())?;
        let attempt = |accepts_any_node: bool| {
            let moved = self.harmless_moves(today.cluster, &moves, accepts_any_node)?;
            self.grow(&moved, steps).ok()
        };
        // Where a scheduler chooses the nodes, its own choices are tried before it is steered.
        let may_steer = self.cluster.system().chooses_nodes() && today.is_small();
        match attempt(true) {
            None if may_steer => attempt(false),
            found => found,
        }
    }

    /// A draft with as many of the moves as the engine accepts, unless they harm some work.
    fn harmless_moves(
        &self,
        cluster: &Cluster,
        moves: &[Move],
        accepts_any_node: bool,
    ) -> Option<DraftPlan<'a>> {
        let mut draft = DraftPlan::new(cluster, self.cancel);
        draft.make_moves(moves, &|_, _| accepts_any_node);
        draft.is_harmless().then_some(draft)
    }

    /// Packs the work at its size after `steps`, with the `spare` bins left empty.
    fn pack_grown<'p>(
        &self,
        today: &BinPacking<'p>,
        steps: u64,
        spare: &[usize],
    ) -> Option<BinPacking<'p>> {
        let effort = today.effort() / if today.is_small() { 20 } else { 4 };
        let mut grown = today.clone();
        self.resize(&mut grown, steps);
        let fits = grown.close(spare) && grown.may_fit() && grown.repair(effort);
        if !fits {
            return None;
        }
        grown.reduce_moves(0, effort / 2);
        Some(grown)
    }

    /// A draft that makes moves and then this many steps, and keeps the safety target.
    pub fn reach(&self, today: &mut BinPacking<'_>, steps: u64) -> Option<DraftPlan<'a>> {
        let grown = self.pack_grown(today, steps, &[])?;
        let plain = self.move_and_grow(today, &grown, steps);
        if plain.is_some() || !self.safety.target.is_on() || !today.is_small() {
            return plain;
        }
        // The packing knows nothing of failures, so the safety target may be all that is in the
        // way.
        self.reach_by_safe_placement(today, &grown, steps)
            .or_else(|| self.reach_with_spare_node(today, steps))
    }

    /// Grows the work, searches for a placement of it that keeps the safety target, and then plans
    /// the moves to that placement from today's.
    fn reach_by_safe_placement(
        &self,
        today: &mut BinPacking<'_>,
        grown: &BinPacking<'_>,
        steps: u64,
    ) -> Option<DraftPlan<'a>> {
        let cluster = today.cluster;
        let mut moved = |moves: &[Move]| self.harmless_moves(cluster, &today.order(moves)?, true);
        let unsafe_draft = self.grow_unchecked(&moved(&grown.moves())?, steps).ok()?;
        let goal = self.safety.find_safe_placement(unsafe_draft.outcome.cluster, cluster)?;
        self.grow(&moved(&moves_between(cluster, &goal))?, steps).ok()
    }

    /// Packs the work with the largest node left empty. When a node is lost, room in one piece is
    /// of most use.
    fn reach_with_spare_node(
        &self,
        today: &mut BinPacking<'_>,
        steps: u64,
    ) -> Option<DraftPlan<'a>> {
        let can_be_emptied = today
            .bins
            .iter()
            .enumerate()
            .filter(|(_, bin)| bin.accepts_items && bin.pinned_work.is_none());
        let (spare, _) = can_be_emptied
            .min_by_key(|(_, bin)| (Reverse(bin.room[Load::MEMORY].to_bits()), bin.home_items))?;
        let grown = self.pack_grown(today, steps, &[spare])?;
        self.move_and_grow(today, &grown, steps)
    }

    /// The moves of a rebalance, as a draft.
    fn rebalanced(&self) -> Option<DraftPlan<'a>> {
        let (plan, _) = Rebalance::default().most_even(self.cluster, self.cancel).ok()?;
        let mut draft = DraftPlan::new(self.cluster, self.cancel);
        draft.apply_all(plan.commands).ok()?;
        Some(draft)
    }

    /// The most steps, above `in_place` and up to `bound`, for which moves were found, and the
    /// draft that makes them.
    pub fn most_steps_with_moves(
        &self,
        today: &mut BinPacking<'_>,
        in_place: u64,
        bound: u64,
    ) -> Option<(u64, DraftPlan<'a>)> {
        // First find the most steps that can be packed, which is quick, and ask the engine only
        // once.
        let effort = today.effort() / if today.is_small() { 10 } else { 5 };
        let mut grown = today.clone();
        let mut can_pack = |steps| {
            self.cancel.report_progress(steps - in_place, bound - in_place);
            self.resize(&mut grown, steps);
            grown.attempt(|packing| packing.repair(effort))
        };
        let packable = if bound > in_place && can_pack(bound) {
            bound
        } else {
            largest(in_place + 1, bound.saturating_sub(1), &mut can_pack).unwrap_or(in_place)
        };
        if packable > in_place {
            self.resize(&mut grown, packable);
            grown.reduce_moves(0, effort);
            if let Some(draft) = self.move_and_grow(today, &grown, packable) {
                return Some((packable, draft));
            }
        }
        if !today.is_small() {
            return None;
        }

        // The scheduler or the safety target allows less than the packing does, so each number of
        // steps is tried in the engine. A rebalance is tried too, since an even load leaves most
        // room for a failure.
        let rebalanced = if self.safety.target.is_on() { self.rebalanced() } else { None };
        let max_steps = if rebalanced.is_some() { bound } else { packable };
        let mut best = None;
        largest_by_doubling(in_place, max_steps, &mut |steps| {
            let after_rebalance = || self.grow(rebalanced.as_ref()?, steps).ok();
            let Some(draft) = self.reach(today, steps).or_else(after_rebalance) else {
                return false;
            };
            best = Some((steps, draft));
            true
        });
        best
    }
}
