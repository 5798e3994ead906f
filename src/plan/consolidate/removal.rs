//! A packing as commands: each node is emptied and removed in turn, so that the plan can be stopped
//! after any.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::command::NodeVerb;
use crate::engine::place::WorkId;
use crate::engine::table::NodeId;
use crate::engine::units::Decimal;
use crate::engine::{CancelToken, Cluster};
use crate::plan::consolidate::{KeepReason, Search, Stage};
use crate::plan::search::{Board, Course, Offer};

pub(super) struct Removal<'w> {
    pub course: Course<'w>,
    pub stages: Vec<Stage>,
    /// Work whose moves the engine refused, and nodes that it would not remove.
    pub barred: BTreeSet<WorkId>,
    pub refused: BTreeMap<NodeId, KeepReason>,
    moves: u64,
}

impl<'w> Removal<'w> {
    pub fn none(cluster: &Cluster, cancel: &'w CancelToken) -> Self {
        let (stages, barred, refused) = Default::default();
        Self { course: Course::new(cluster, cancel), stages, barred, refused, moves: 0 }
    }

    pub fn saving(&self) -> Decimal {
        self.stages.last().map(|stage| stage.saving).unwrap_or_default()
    }

    /// The work of each resident that would need another node.
    fn lodgers(&self, node: NodeId) -> Vec<WorkId> {
        let cluster = self.course.cluster();
        let all = cluster.residents_on(node).map(|resident| cluster.locate(resident).0);
        all.filter(|&id| !cluster.ask(id).ends_with_node()).collect()
    }
}

impl<'a> Search<'a> {
    /// Together if the engine lets them, and else those that it does. Only a scheduler is left to
    /// place anything.
    fn remove(&self, removal: &mut Removal<'a>, nodes: &[NodeId]) {
        if nodes.is_empty() {
            return;
        }
        let (lodgers, mut branch) = (
            nodes.iter().flat_map(|&node| removal.lodgers(node)).collect::<Vec<_>>(),
            removal.course.branch(),
        );
        let stays = lodgers
            .iter()
            .find(|&&id| !self.cluster.system().chooses_nodes() || !branch.cluster().may_move(id))
            .copied();
        let verdict = match stays {
            Some(id) => Err(KeepReason::FitsNowhere(branch.cluster().work_name(id).clone())),
            None if removal.moves + lodgers.len() as u64 > self.most_moves as u64 => {
                Err(KeepReason::Moves)
            }
            None => {
                branch.act_on(NodeVerb::Remove, nodes).map_err(|refusal| KeepReason::of(&refusal))
            }
        };
        match (
            verdict
                .and_then(|()| if branch.is_harmless() { Ok(()) } else { Err(KeepReason::Shares) }),
            nodes,
        ) {
            (Ok(()), _) => {
                removal.course.join(branch);
                removal.moves += lodgers.len() as u64;
                for &node in nodes {
                    let (name, saving) = (
                        self.cluster.nodes[node].name.clone(),
                        removal.saving().0.saturating_add(self.price(node)),
                    );
                    let (moves, commands) = (removal.moves, removal.course.commands.len());
                    removal.stages.push(Stage {
                        node: name,
                        moves,
                        saving: Decimal(saving),
                        commands,
                        may_stop: true,
                    });
                }
            }
            (Err(keep), &[node]) => drop(removal.refused.insert(node, keep)),
            (Err(_), _) => nodes
                .chunks(nodes.len().div_ceil(2).max(1))
                .for_each(|half| self.remove(removal, half)),
        }
    }

    /// All are cordoned first, so that no pod goes to one that is to follow.
    fn drain(&self, nodes: &[NodeId], start: &Course<'a>) -> Removal<'a> {
        let mut removal =
            Removal { course: start.clone(), ..Removal::none(self.cluster, self.cancel) };
        let (empty, held): (Vec<_>, Vec<_>) =
            nodes.iter().partition(|&&node| removal.lodgers(node).is_empty());
        self.remove(&mut removal, &empty);
        if held.len() < 2 || removal.course.cordon(&held).is_ok() {
            for (done, node) in held.iter().enumerate() {
                self.cancel.report_progress(done as u64, held.len() as u64);
                self.remove(&mut removal, &[*node]);
            }
        }
        removal
    }

    /// The scheduler packs worse than the board. What it could not empty stays open, and is tried
    /// again at the end.
    fn by_scheduler(&self, mut nodes: Vec<NodeId>, start: &Course<'a>) -> Removal<'a> {
        let mut failed = Vec::new();
        loop {
            let mut removal = self.drain(&nodes, start);
            if removal.refused.is_empty() {
                failed.into_iter().take(64).for_each(|node| self.remove(&mut removal, &[node]));
                return removal;
            }
            // Each that stays open has room for about one more to go.
            let keep = removal.refused.len().div_ceil(if failed.is_empty() { 2 } else { 1 });
            let staying: Vec<_> = nodes
                .iter()
                .rev()
                .filter(|node| removal.refused.contains_key(node))
                .take(keep)
                .copied()
                .collect();
            nodes.retain(|node| !staying.contains(node));
            failed.splice(..0, staying.into_iter().rev());
        }
    }

    /// Also leaves the `spares` empty. The scheduler would spread pods over them, and a large pod
    /// needs its room in one piece.
    fn by_scheduler_keeping(&self, nodes: Vec<NodeId>, spares: &[NodeId]) -> Removal<'a> {
        let mut start = Course::new(self.cluster, self.cancel);
        let spares = start.cordon(spares).unwrap_or_default();
        let mut removal = self.by_scheduler(nodes, &start);
        for &spare in &spares {
            let lodgers = removal.lodgers(spare);
            let moves = removal.moves + lodgers.len() as u64;
            let may_empty = moves <= self.most_moves as u64
                && lodgers.iter().all(|&id| self.cluster.may_move(id));
            let evictions = lodgers.iter().map(|&id| self.cluster.evict_command(id, spare));
            if may_empty && removal.course.take(evictions).is_ok() {
                removal.moves = moves;
            }
        }
        if removal.course.act_on(NodeVerb::Uncordon, &spares).is_err() {
            return Removal::none(self.cluster, self.cancel);
        }
        if let Some(last) = removal.stages.last_mut() {
            (last.moves, last.commands) = (removal.moves, removal.course.commands.len());
        }
        removal
    }

    fn by_moves(
        &self,
        start: &mut Board<'a>,
        board: &Board<'a>,
        nodes: &[NodeId],
        moves_all: bool,
    ) -> Removal<'a> {
        let (mut removal, mut moves) = (Removal::none(self.cluster, self.cancel), board.moves());
        let turn: BTreeMap<_, _> = nodes.iter().copied().zip(0..).collect();
        moves.sort_by_key(|step| turn.get(&step.from).copied().unwrap_or(usize::MAX));
        let steps = start.order(&moves).unwrap_or(moves);
        let mut last_use: BTreeMap<_, usize> = nodes.iter().map(|&node| (node, 0)).collect();
        for (made, step) in (1..).zip(&steps) {
            last_use.entry(step.from).and_modify(|last| *last = made);
        }
        let mut due = BTreeMap::<_, Vec<_>>::new();
        last_use.into_iter().for_each(|(node, made)| due.entry(made).or_default().push(node));
        if moves_all && let Some((_, last)) = due.pop_last() {
            due.insert(steps.len(), last);
        }
        // What is waiting would take the room as it is freed.
        let is_wanted = self.cluster.has_backlog();
        let mut made = 0;
        for (until, nodes) in due.into_iter().take_while(|_| !self.cancel.is_cancelled()) {
            if until > self.most_moves {
                removal.refused.extend(nodes.into_iter().map(|node| (node, KeepReason::Moves)));
                continue;
            }
            self.cancel.report_progress(made as u64, steps.len() as u64);
            let mut branch = removal.course.branch();
            let cordoned = if is_wanted && until > made {
                branch.cordon(&nodes).unwrap_or_default()
            } else {
                Vec::new()
            };
            removal.barred.extend(branch.make(&steps[made..until], &|_, _| true));
            removal.moves += (branch.commands.len() - usize::from(!cordoned.is_empty())) as u64;
            removal.course.join(branch);
            self.remove(&mut removal, &nodes);
            let staying: Vec<_> =
                cordoned.into_iter().filter(|node| removal.refused.contains_key(node)).collect();
            drop(removal.course.act_on(NodeVerb::Uncordon, &staying));
            made = until;
        }
        removal
    }

    /// Unless it `moves_all`, it leaves out the board's moves that come after the last node is
    /// empty.
    pub(super) fn carry_out(
        &self,
        start: &mut Board<'a>,
        board: &Board<'a>,
        offers: &[Offer],
        moves_all: bool,
    ) -> Removal<'a> {
        let closed = Self::quickest_first(start, offers)
            .into_iter()
            .filter(|offer| !board.bins[offer.bin].is_open);
        let nodes: Vec<_> = closed.map(|offer| board.bins[offer.bin].node).collect();
        let removal = if self.cluster.system().chooses_nodes() {
            let offered = offers.iter().map(|offer| &board.bins[offer.bin]);
            let spares = offered.filter(|bin| moves_all && bin.is_open && bin.items.is_empty());
            self.by_scheduler_keeping(nodes, &spares.map(|bin| bin.node).collect::<Vec<_>>())
        } else {
            self.by_moves(start, board, &nodes, moves_all)
        };
        if removal.stages.is_empty() || !removal.course.is_harmless() {
            return Removal {
                barred: removal.barred,
                refused: removal.refused,
                ..Removal::none(self.cluster, self.cancel)
            };
        }
        removal
    }
}
