//! The fix that makes room by moves alone, with as few as can be found.
//!
//! Single obvious moves are tried first. The packing search then looks for a shorter list: it packs
//! the cluster as if the request had been accepted, which overloads some bins, and repairs that.

use std::collections::BTreeSet;

use crate::engine::model::domain::Domain;
use crate::engine::model::ledger::Resource;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Shortage};
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command, Name, Refusal};
use crate::plan::fixes::search::{Candidate, FixSearch, count_steps};
use crate::plan::fixes::{MAX_STEPS, Remedy};
use crate::plan::search::{BinPacking, Mobility, Move, commands_for};

/// A longer list of moves is a rebalance, not a fix.
const MAX_MOVES: usize = 60;
/// Fixes are sought while the user types, so the effort does not grow beyond this in a large
/// cluster.
const MAX_EFFORT: u64 = 40_000_000;
/// The effort is divided so that the search can start afresh about this often.
const RESTARTS: u64 = 6;

/// The result of the packing search for one shortage.
struct SearchedMoves {
    /// In an order that works. `None` if no list was found that is short enough.
    moves: Option<Vec<Move>>,
    /// No list is shorter than this.
    bound: usize,
}

impl FixSearch<'_> {
    /// For a drain or removal: the packing with those nodes' bins closed.
    fn packing_without_nodes<'p>(
        &'p self,
        before: &'p Cluster,
        group: &Name,
        pattern: &Name,
    ) -> Option<BinPacking<'p>> {
        let leaving = before.select_nodes(pattern, |_| Ok(())).ok()?;
        let mobility = |_, id, node| Mobility::in_drain(before, id, node, leaving.contains(&node));
        let mut packing = BinPacking::new(before, Some(group), None, &mobility, self.cancel);
        packing.accept_overloads();
        let bins: Vec<_> = leaving.iter().filter_map(|&node| packing.bin_of(node)).collect();
        packing.close(&bins).then_some(packing)
    }

    /// For work that cannot grow where it is: the packing with the work at its new size.
    fn packing_with_grown_work<'p>(
        &'p self,
        before: &Cluster,
        shortage: &'p Shortage,
        is_failing: &dyn Fn(NodeId) -> bool,
    ) -> BinPacking<'p> {
        let grown = shortage.need.id(&shortage.cluster);
        let mobility = |resident, work, node| {
            let was_there = before.has_work(work) && before.has_resident(resident);
            match (was_there, Some(work) == grown) {
                (true, true) if Mobility::of(before, work, node) == Mobility::Fixed => {
                    Mobility::Resizable
                }
                (true, _) => Mobility::of(before, work, node),
                (false, true) => Mobility::Unplaced,
                (false, false) => Mobility::Fixed,
            }
        };
        let mut packing = BinPacking::new(
            &shortage.cluster,
            Some(shortage.need.group()),
            None,
            &mobility,
            self.cancel,
        );
        packing.accept_overloads_except(is_failing);
        packing
    }

    /// For work that found too few nodes: the packing with the missing replicas or tasks added.
    /// `None` if they are too many to search for, or the rules allow no node.
    fn packing_with_new_work<'p>(
        &'p self,
        before: &Cluster,
        shortage: &'p Shortage,
    ) -> Option<BinPacking<'p>> {
        let at_shortage = &shortage.cluster;
        let refused = shortage.need.id(at_shortage);
        let mobility = |resident, work, node| {
            let was_there = before.has_work(work) && before.has_resident(resident);
            match (was_there, Some(work) == refused) {
                (true, false) => Mobility::of(before, work, node),
                // The part of the request that did fit can be placed anew at no cost.
                (false, true) => Mobility::Unplaced,
                (true, true) | (false, false) => Mobility::Fixed,
            }
        };
        let ask = refused.map_or(shortage.need.ask(), |id| at_shortage.ask(id));
        let mut packing = BinPacking::new(
            at_shortage,
            Some(shortage.need.group()),
            Some(ask),
            &mobility,
            self.cancel,
        );
        packing.accept_overloads();

        let missing = refused.map_or(u64::MAX, |id| {
            let (running, wanted) = at_shortage.running_and_wanted(id);
            wanted.saturating_sub(running)
        });
        let count = if shortage.scope == Candidates::Group {
            missing.clamp(1, shortage.progress.wanted.max(1))
        } else {
            1
        };
        if count > 10 * (packing.items.len() + packing.bins.len()) as u64 {
            return None;
        }
        packing.add_new_items(refused, count, &|node| shortage.in_scope(node)).then_some(packing)
    }

    /// The packing as if the request had been accepted. `None` if moves cannot help.
    fn overloaded_packing<'p>(
        &'p self,
        before: &'p Cluster,
        shortage: &'p Shortage,
    ) -> Option<BinPacking<'p>> {
        if shortage.excess.is_some() {
            return None;
        }
        let packing = match (self.request, &shortage.scope) {
            (Command::Node { name, .. }, _) => {
                self.packing_without_nodes(before, shortage.need.group(), name)?
            }
            (_, Candidates::InPlace { failing, .. }) => {
                self.packing_with_grown_work(before, shortage, &|node| failing.contains_key(&node))
            }
            (_, Candidates::Group | Candidates::Named(_)) => {
                self.packing_with_new_work(before, shortage)?
            }
        };
        // If the packing is fine as it is, the obstacle is a rule that it does not know.
        let needs_moves = !packing.is_feasible() || packing.displaced > 0;
        (needs_moves && packing.may_fit()).then_some(packing)
    }

    /// Searches for fewer than `to_beat` moves that end this shortage.
    fn search_moves(
        &self,
        before: &Cluster,
        shortage: &Shortage,
        mut to_beat: usize,
    ) -> Option<SearchedMoves> {
        let mut packing = self.overloaded_packing(before, shortage)?;
        let places_new_work =
            shortage.scope == Candidates::Group && !matches!(self.request, Command::Node { .. });
        let bound = if places_new_work { packing.min_moves()?.max(1) } else { 1 };
        let min_displaced = packing.displaced.max(bound);
        let effort = packing.effort().min(MAX_EFFORT);
        let deadline = packing.steps + effort;
        let start = packing.checkpoint();

        let mut best = None;
        let mut today = None;
        while to_beat > bound && !packing.must_stop(deadline) {
            // Until some fix is known, one long search is better than several short ones.
            let has_a_fix = best.is_some() || to_beat <= MAX_MOVES;
            if packing.repair(if has_a_fix { effort / RESTARTS / 2 } else { effort / 2 }) {
                packing.reduce_moves(min_displaced, effort / RESTARTS);
                let today = today.get_or_insert_with(|| {
                    BinPacking::of(
                        before,
                        Some(shortage.need.group()),
                        &BTreeSet::new(),
                        self.cancel,
                    )
                });
                if let Some(moves) = today.order(&packing.moves())
                    && moves.len() < to_beat
                {
                    to_beat = moves.len();
                    best = Some(moves);
                }
            }
            packing.roll_back(start);
            packing.steps += effort / 100;
        }
        Some(SearchedMoves { moves: best, bound })
    }

    /// The commands for the moves. Where a scheduler chooses the nodes, its own choices are taken
    /// if they are enough, and otherwise it is steered.
    fn commands_for_moves(&self, cluster: &Cluster, moves: &[Move]) -> Option<Vec<Command>> {
        let commands =
            |accepts_any_node| commands_for(cluster, moves, &|_, _| accepts_any_node, self.cancel);
        let is_enough = |steps: &Vec<Command>| {
            !cluster.system().chooses_nodes()
                || cluster.apply_all(steps.iter().chain([self.request]), self.cancel).is_ok()
        };
        commands(true).filter(is_enough).or_else(|| commands(false))
    }

    /// Whether the request creates several domains, and those that found no node need more memory
    /// or threads than their whole group has free. No moves can cure that.
    fn lacks_room_in_total(&self) -> bool {
        let (Command::Create { count: 2.., .. }, Refusal::NoCapacity(shortage)) =
            (self.request, self.refusal)
        else {
            return false;
        };
        let OwnedAsk::Replica(Domain { spec, .. }) = &shortage.need else { return false };
        // The replicas that the refused domain did find nodes for are not on them.
        let placed = shortage.progress.fit - shortage.progress.fit % spec.replicas;
        let missing = u128::from(shortage.progress.wanted - placed);
        let lacks = |resource: Resource, each: u64| {
            let nodes = shortage.cluster.nodes_of(&spec.group).filter(|(_, node)| node.is_up());
            let free: u128 = nodes.map(|(_, node)| node.free().all[resource].max(0) as u128).sum();
            missing * u128::from(each) > free
        };
        lacks(Resource::Memory, spec.memory.unwrap_or(spec.cache))
            || (!spec.oversubscribe && lacks(Resource::Threads, spec.threads))
    }

    pub(super) fn move_work(&self) -> Vec<Candidate> {
        if self.lacks_room_in_total() {
            return Vec::new();
        }
        let mut best = self
            .step_by_step(MAX_STEPS, &mut |cluster, shortage| self.single_move(cluster, shortage));
        let to_beat = best.as_deref().map_or(MAX_MOVES + 1, count_steps);
        // Only the first shortage is in today's cluster, so only its bound is true of the whole
        // fix.
        let mut first_bound = None;
        if to_beat > 1 {
            let searched = self.step_by_step(MAX_MOVES, &mut |cluster, shortage| {
                let SearchedMoves { moves, bound } =
                    self.search_moves(cluster, shortage, to_beat)?;
                first_bound.get_or_insert(bound);
                self.commands_for_moves(cluster, &moves?)
            });
            best = searched.filter(|steps| count_steps(steps) < to_beat).or(best);
        }
        self.before_request(Remedy::Move { bound: first_bound.unwrap_or(1) as u64 }, best)
    }
}
