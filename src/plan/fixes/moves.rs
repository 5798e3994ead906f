//! Making room by moves alone, in as few as can be found.

use crate::engine::command::NodeVerb;
use crate::engine::diagnosis::{Scope, Shortage};
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Command};
use crate::plan::fixes::{Attempt, Remedy, Trial};
use crate::plan::search::{Board, Move, Role, commands_for};

/// A longer list is a rebalance, not a fix.
pub(super) const MOST_MOVES: usize = 60;
/// A refusal is answered while the user types, so it gets less effort than a plan, and no more in a
/// large cluster.
const MOST_EFFORT: u64 = 40_000_000;
/// The search begins afresh at least this often.
const STARTS: u64 = 6;

pub(super) fn count_moves(steps: &[Command]) -> usize {
    steps
        .iter()
        .filter(|step| {
            !matches!(step, Command::Node { verb: NodeVerb::Cordon | NodeVerb::Uncordon, .. })
        })
        .count()
}

impl Trial<'_> {
    /// The cluster as the request would leave it if all fitted, and so overloaded. `None` if moves
    /// cannot help.
    fn wished<'b>(&'b self, before: &'b Cluster, shortage: &'b Shortage) -> Option<Board<'b>> {
        let (at, group) = (&shortage.at, Some(shortage.need.group()));
        if let Command::Node { name, .. } = self.request {
            let leaving = before.select_nodes(name, |_| Ok(())).ok()?;
            let role = |_, id, node| match Role::usual(before, id, node) {
                Role::Fixed if leaving.contains(&node) && !before.ask(id).ends_with_node() => {
                    Role::Free
                }
                usual => usual,
            };
            let mut board = Board::new(before, group, None, &role, self.cancel);
            board.tolerate(|_| true);
            let bins: Vec<_> = leaving.iter().filter_map(|&node| board.bin_of(node)).collect();
            return board.close(&bins).then_some(board);
        }
        let id = shortage.need.id(at);
        let role = |resident, work, node: NodeId| match before.has_work(work)
            && before.has_resident(resident)
        {
            true if Some(work) != id || matches!(shortage.scope, Scope::InPlace { .. }) => {
                Role::usual(before, work, node)
            }
            false if Some(work) == id => Role::Free,
            _ => Role::Fixed,
        };
        if let Scope::InPlace { failing, .. } = &shortage.scope {
            let role = |resident, work, node| match role(resident, work, node) {
                Role::Fixed if Some(work) == id => Role::Stuck,
                role => role,
            };
            let mut board = Board::new(at, group, None, &role, self.cancel);
            board.tolerate(|node| !failing.contains_key(&node));
            return Some(board);
        }
        let mut board = Board::new(
            at,
            group,
            Some(id.map_or(shortage.need.ask(), |id| at.ask(id))),
            &role,
            self.cancel,
        );
        board.tolerate(|_| true);
        let missing =
            id.map(|id| at.strength(id)).map_or(u64::MAX, |(has, wants)| wants.saturating_sub(has));
        let count = if shortage.scope == Scope::Group {
            missing.clamp(1, shortage.progress.wanted.max(1))
        } else {
            1
        };
        let is_few = count <= (10 * (board.items.len() + board.bins.len())) as u64;
        (is_few && board.add_coming(id, count, |node| shortage.in_scope(node))).then_some(board)
    }

    /// Fewer than `to_beat` moves, in order, that end this shortage; and how few there could be.
    fn search(
        &self,
        before: &Cluster,
        shortage: &Shortage,
        to_beat: usize,
    ) -> Option<(Option<Vec<Move>>, usize)> {
        let mut board = self
            .wished(before, shortage)
            .filter(|board| shortage.excess.is_none() && board.may_fit())?;
        let is_placing =
            shortage.scope == Scope::Group && !matches!(self.request, Command::Node { .. });
        let least = if is_placing { board.least_moves()?.max(1) } else { 1 };
        let (mut best, mut start, effort) =
            (None::<Vec<Move>>, None, board.effort().min(MOST_EFFORT));
        if board.is_sound() && board.displaced == 0 {
            // What is in the way is a rule that the board does not know.
            return None;
        }
        let (mark, end, floor) = (board.mark(), board.spent + effort, board.displaced.max(least));
        while best.as_ref().map_or(to_beat, Vec::len) > least && !board.is_past(end) {
            let share = if best.is_some() || to_beat <= MOST_MOVES {
                effort / STARTS / 2
            } else {
                effort / 2
            };
            if board.repair(share) {
                board.spare_moves(floor, effort / STARTS);
                let start = start.get_or_insert_with(|| {
                    Board::of(before, Some(shortage.need.group()), &Default::default(), self.cancel)
                });
                let to_beat = best.as_ref().map_or(to_beat, Vec::len);
                best = start.order(&board.moves()).filter(|steps| steps.len() < to_beat).or(best);
            }
            board.rewind(mark);
            board.spent += effort / 100;
        }
        Some((best, least))
    }

    pub(super) fn move_work(&self) -> Vec<Attempt> {
        let obvious = self.step_by_step(|cluster, shortage| self.move_one(cluster, shortage));
        let (to_beat, mut bound) = (obvious.as_deref().map_or(MOST_MOVES + 1, count_moves), None);
        let searched = (to_beat > 1).then(|| {
            self.step_by_step_up_to(MOST_MOVES, |cluster, shortage| {
                let (moves, least) = self.search(cluster, shortage, to_beat)?;
                bound.get_or_insert(least);
                // Where the scheduler chooses, its own choice is tried before the board's.
                let commands = |any_will_do| {
                    commands_for(cluster, moves.as_ref()?, &|_, _| any_will_do, self.cancel)
                };
                let is_enough = |steps: &Vec<_>| {
                    cluster.apply_all(steps.iter().chain([self.request]), self.cancel).is_ok()
                };
                commands(true)
                    .filter(|steps| !cluster.system().chooses_nodes() || is_enough(steps))
                    .or_else(|| commands(false))
            })
        });
        let steps = searched.flatten().filter(|steps| count_moves(steps) < to_beat).or(obvious);
        self.before_request(Remedy::Move { bound: bound.unwrap_or(1) as u64 }, steps)
    }
}
