//! Turns a packing into commands. One node after another is emptied and removed, so that the plan
//! can be stopped after any of them.
//!
//! Usually the packing's moves empty the nodes. Where a scheduler chooses the nodes, only the
//! packing's choice of nodes is used, and they are drained.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::NodeVerb;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster};
use crate::plan::consolidate::Stage;
use crate::plan::consolidate::group::{GroupSearch, fewest_moves_first};
use crate::plan::consolidate::kept::KeepReason;
use crate::plan::search::{BinPacking, DraftPlan, Move, OptionalBin};
use crate::sort::StableSort;

/// The most nodes that a scheduler could not empty and that are tried once more at the end.
const MAX_RETRIES: usize = 64;

/// The parts of a packing that the engine refused.
#[derive(Default)]
pub(super) struct Refused {
    /// The work whose moves were refused.
    pub work: BTreeSet<WorkId>,
    /// The nodes that could not be removed.
    pub nodes: BTreeMap<NodeId, KeepReason>,
}

/// The commands that remove nodes from one group.
pub(super) struct Removal<'a> {
    pub draft: DraftPlan<'a>,
    pub stages: Vec<Stage>,
    pub refused: Refused,
    /// The moves so far, including those that drains make.
    moves: u64,
}

/// Which of a packing's moves a removal makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MoveScope {
    /// Only the moves until the last node to remove is empty.
    UntilRemoved,
    /// Also the later ones, which empty the nodes that are kept as spares.
    All,
}

impl<'a> Removal<'a> {
    /// The removal of no node.
    pub fn none(cluster: &Cluster, cancel: &'a CancelToken) -> Self {
        Self::after(DraftPlan::new(cluster, cancel))
    }

    fn after(draft: DraftPlan<'a>) -> Self {
        Self { draft, stages: Vec::new(), refused: Refused::default(), moves: 0 }
    }

    pub fn saving(&self) -> Decimal {
        self.stages.last().map(|stage| stage.saving).unwrap_or_default()
    }

    /// The work of each replica and task on the node that would need another node.
    fn work_to_move(&self, node: NodeId) -> Vec<WorkId> {
        let cluster = self.draft.cluster();
        cluster.work_on(node).filter(|&id| !cluster.ask(id).ends_with_node()).collect()
    }
}

impl<'a> GroupSearch<'a> {
    /// Removes all these nodes with one command, or none of them. Work may only be left on them if
    /// a scheduler will place it.
    fn remove_together(
        &self,
        removal: &mut Removal<'a>,
        nodes: &[NodeId],
    ) -> Result<(), KeepReason> {
        let cluster = removal.draft.cluster();
        let to_move: Vec<_> = nodes.iter().flat_map(|&node| removal.work_to_move(node)).collect();
        let scheduler_moves = |id| self.cluster.system().chooses_nodes() && cluster.may_move(id);
        if let Some(&stuck) = to_move.iter().find(|&&id| !scheduler_moves(id)) {
            return Err(KeepReason::FitsNowhere(cluster.work_name(stuck).clone()));
        }
        let moves = removal.moves + to_move.len() as u64;
        if moves > self.max_moves as u64 {
            return Err(KeepReason::Moves);
        }
        let mut branch = removal.draft.branch();
        branch
            .apply_to_nodes(NodeVerb::Remove, nodes)
            .map_err(|refusal| KeepReason::of_refusal(&refusal))?;
        // A smaller pool can make a share plan reclaim tasks.
        if !branch.is_harmless() {
            return Err(KeepReason::Shares);
        }

        removal.draft.append(branch);
        removal.moves = moves;
        for &node in nodes {
            removal.stages.push(Stage {
                node: self.cluster.nodes[node].name.clone(),
                moves,
                saving: Decimal(removal.saving().0.saturating_add(self.cost_of(node))),
                commands: removal.draft.commands.len(),
                may_stop: true,
            });
        }
        Ok(())
    }

    /// Removes as many of the nodes as the engine allows. If it refuses them together, each half is
    /// tried.
    fn remove(&self, removal: &mut Removal<'a>, nodes: &[NodeId]) {
        if nodes.is_empty() {
            return;
        }
        let Err(reason) = self.remove_together(removal, nodes) else { return };
        if let &[node] = nodes {
            removal.refused.nodes.insert(node, reason);
        } else {
            for half in nodes.chunks(nodes.len().div_ceil(2)) {
                self.remove(removal, half);
            }
        }
    }

    /// Lets the scheduler empty the nodes one by one. All are cordoned first, so that no pod goes
    /// to a node that is removed later.
    fn drain_in_turn(&self, nodes: &[NodeId], start: &DraftPlan<'a>) -> Removal<'a> {
        let mut removal = Removal::after(start.clone());
        let (empty, in_use): (Vec<_>, Vec<_>) =
            nodes.iter().partition(|&&node| removal.work_to_move(node).is_empty());
        self.remove(&mut removal, &empty);
        if in_use.len() > 1 && removal.draft.cordon(&in_use).is_err() {
            return removal;
        }
        for (done, &node) in in_use.iter().enumerate() {
            self.cancel.report_progress(done as u64, in_use.len() as u64);
            self.remove(&mut removal, &[node]);
        }
        removal
    }

    /// Drains as many of the nodes as the scheduler can empty. It packs worse than the search, so
    /// some may fail. Those are left open for a new attempt at the others, and are tried once more
    /// at the end.
    fn drain_most(&self, mut nodes: Vec<NodeId>, start: &DraftPlan<'a>) -> Removal<'a> {
        let mut left_open = Vec::new();
        loop {
            let mut removal = self.drain_in_turn(&nodes, start);
            if removal.refused.nodes.is_empty() {
                for node in left_open.into_iter().take(MAX_RETRIES) {
                    self.remove(&mut removal, &[node]);
                }
                return removal;
            }
            let mut failed: Vec<_> = nodes
                .iter()
                .copied()
                .filter(|node| removal.refused.nodes.contains_key(node))
                .collect();
            // Each node that stays open has room for about one other's work, so at first only the
            // later half stays.
            if left_open.is_empty() {
                failed.drain(..failed.len() / 2);
            }
            nodes.retain(|node| !failed.contains(node));
            left_open.splice(..0, failed);
        }
    }

    /// Removes nodes where a scheduler chooses. The `spares` are kept but left empty: the scheduler
    /// would spread pods over them, and after a failure a large pod needs its room in one piece.
    fn remove_by_draining(&self, nodes: Vec<NodeId>, spares: &[NodeId]) -> Removal<'a> {
        let mut start = DraftPlan::new(self.cluster, self.cancel);
        let spares = start.cordon(spares).unwrap_or_default();
        let mut removal = self.drain_most(nodes, &start);
        for &spare in &spares {
            let to_move = removal.work_to_move(spare);
            let moves = removal.moves + to_move.len() as u64;
            let may_empty = moves <= self.max_moves as u64
                && to_move.iter().all(|&id| self.cluster.may_move(id));
            let evictions = to_move.iter().map(|&id| self.cluster.evict_command(id, spare));
            if may_empty && removal.draft.apply_all(evictions.collect()).is_ok() {
                removal.moves = moves;
            }
        }
        if removal.draft.apply_to_nodes(NodeVerb::Uncordon, &spares).is_err() {
            return Removal::none(self.cluster, self.cancel);
        }
        if let Some(last) = removal.stages.last_mut() {
            last.moves = removal.moves;
            last.commands = removal.draft.commands.len();
        }
        removal
    }

    /// Makes the packing's moves, and removes each node as soon as it is empty.
    fn remove_by_moves(
        &self,
        today: &mut BinPacking<'a>,
        packed: &BinPacking<'a>,
        nodes: &[NodeId],
        scope: MoveScope,
    ) -> Removal<'a> {
        let position: BTreeMap<_, _> = nodes.iter().copied().zip(0..).collect();
        let mut moves = packed.moves();
        moves.stable_sort_by_key(|step| position.get(&step.from).copied().unwrap_or(usize::MAX));
        let moves = today.order(&moves).unwrap_or(moves);

        // Group the nodes by the number of moves after which they are empty.
        let mut empty_after: BTreeMap<_, usize> = nodes.iter().map(|&node| (node, 0)).collect();
        for (count, step) in (1..).zip(&moves) {
            empty_after.entry(step.from).and_modify(|last| *last = count);
        }
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for (node, count) in empty_after {
            batches.entry(count).or_default().push(node);
        }
        if scope == MoveScope::All
            && let Some((_, last)) = batches.pop_last()
        {
            batches.insert(moves.len(), last);
        }

        let mut removal = Removal::none(self.cluster, self.cancel);
        let mut made = 0;
        for (count, batch) in batches {
            if self.cancel.is_cancelled() {
                break;
            }
            if count > self.max_moves {
                removal
                    .refused
                    .nodes
                    .extend(batch.into_iter().map(|node| (node, KeepReason::Moves)));
                continue;
            }
            self.cancel.report_progress(made as u64, moves.len() as u64);
            self.empty_and_remove(&mut removal, &batch, &moves[made..count]);
            made = count;
        }
        removal
    }

    /// Makes the moves that empty these nodes, and removes them.
    fn empty_and_remove(&self, removal: &mut Removal<'a>, nodes: &[NodeId], moves: &[Move]) {
        let mut branch = removal.draft.branch();
        // Without a cordon, waiting work would take the room as it is freed.
        let needs_cordon = self.cluster.has_backlog() && !moves.is_empty();
        let mut cordoned =
            if needs_cordon { branch.cordon(nodes).unwrap_or_default() } else { Vec::new() };
        removal.refused.work.extend(branch.make_moves(moves, &|_, _| true));
        removal.moves += (branch.commands.len() - usize::from(!cordoned.is_empty())) as u64;
        removal.draft.append(branch);
        self.remove(removal, nodes);

        // If the uncordon is refused, the nodes stay cordoned, and the plan is still valid.
        cordoned.retain(|node| removal.refused.nodes.contains_key(node));
        _ = removal.draft.apply_to_nodes(NodeVerb::Uncordon, &cordoned);
    }

    /// The commands that remove the nodes whose bins are closed in `packed`. They remove nothing if
    /// they would harm any work.
    pub(super) fn removal_for(
        &self,
        today: &mut BinPacking<'a>,
        packed: &BinPacking<'a>,
        optional: &[OptionalBin],
        scope: MoveScope,
    ) -> Removal<'a> {
        let in_order = fewest_moves_first(today, optional)
            .into_iter()
            .map(|candidate| &packed.bins[candidate.bin]);
        let nodes: Vec<_> = in_order.filter(|bin| !bin.is_open).map(|bin| bin.node).collect();
        let removal = if self.cluster.system().chooses_nodes() {
            let mut spares = Vec::new();
            if scope == MoveScope::All {
                let bins = optional.iter().map(|candidate| &packed.bins[candidate.bin]);
                spares.extend(
                    bins.filter(|bin| bin.is_open && bin.items.is_empty()).map(|bin| bin.node),
                );
            }
            self.remove_by_draining(nodes, &spares)
        } else {
            self.remove_by_moves(today, packed, &nodes, scope)
        };
        if removal.stages.is_empty() || !removal.draft.is_harmless() {
            return Removal {
                refused: removal.refused,
                ..Removal::none(self.cluster, self.cancel)
            };
        }
        removal
    }
}
