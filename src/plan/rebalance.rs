//! Evening out leaders, and then load.

use std::collections::BTreeSet;

use super::leaders::handovers;
use crate::engine::ledger::Amounts;
use crate::engine::place::{Placer, WorkId};
use crate::engine::table::NodeId;
use crate::engine::units::Fraction;
use crate::engine::{Cluster, Command, Outcome, Refusal, Watch};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rebalance {
    pub leaders_only: bool,
    pub max_moves: Option<u64>,
}

struct Steps<'w> {
    commands: Vec<Command>,
    outcome: Outcome,
    watch: &'w Watch,
}

/// Unprotected nodes, emptiest first.
type ByFullness = BTreeSet<(Fraction, NodeId)>;

fn by_fullness(cluster: &Cluster) -> ByFullness {
    cluster.nodes.iter().filter(|(_, node)| !node.spec.protected).map(|(id, node)| (node.fullness(), id)).collect()
}

/// The domains and services on a node that may be moved, in file order.
fn movable(cluster: &Cluster, node: NodeId) -> BTreeSet<WorkId> {
    cluster.residents_on(node).map(|resident| cluster.locate(resident).0).filter(|&id| cluster.may_move(id)).collect()
}

/// The move off `from` that leaves the fuller of its two nodes least full, if that is less full than `from` is now.
fn best_move(cluster: &Cluster, from: NodeId, targets: &ByFullness) -> Option<(WorkId, NodeId)> {
    let (source, none) = (&cluster.nodes[from], Amounts::default());
    let (mut bar, mut best) = (source.fullness(), None);
    for id in movable(cluster, from) {
        let mut placer = Placer::new(cluster, cluster.ask(id));
        placer.vacate(from);
        let left = source.fullness_after(none, placer.holds(source));
        for &(fullness, to) in targets {
            if left.max(fullness) >= bar {
                break;
            }
            let target = &cluster.nodes[to];
            let worse = left.max(target.fullness_after(placer.holds(target), none));
            if worse < bar && to != from && target.spec.group == *cluster.ask(id).group && placer.room(target).count > 0
            {
                (bar, best) = (worse, Some((id, to)));
            }
        }
    }
    best
}

/// The best move off the fullest node that has something to give, or off one just as full.
fn next_move(cluster: &Cluster, nodes: &ByFullness) -> Option<(WorkId, NodeId, NodeId)> {
    let can_give = |&&(_, id): &&(Fraction, NodeId)| !movable(cluster, id).is_empty();
    let mut givers = nodes.iter().rev().filter(can_give).peekable();
    let fullest = givers.peek()?.0;
    let tied: Vec<_> = givers.take_while(|(fullness, _)| *fullness == fullest).map(|&(_, id)| id).collect();
    tied.into_iter().rev().find_map(|from| best_move(cluster, from, nodes).map(|(work, to)| (work, from, to)))
}

impl Steps<'_> {
    fn take(&mut self, command: Command) -> Result<(), Refusal> {
        let next = self.outcome.cluster.apply(&command, self.watch)?;
        self.outcome.then(next);
        self.commands.push(command);
        self.watch.report(self.commands.len() as u64, 0);
        Ok(())
    }

    fn spread_leaders(&mut self) -> Result<(), Refusal> {
        let cluster = self.outcome.cluster.clone();
        handovers(&cluster, self.watch).into_iter().try_for_each(|(domain, node)| {
            self.take(Command::Promote {
                name: cluster.domains[domain].name.clone(),
                node: cluster.nodes[node].name.clone(),
            })
        })
    }

    fn spread_load(&mut self, max_moves: u64) -> Result<(), Refusal> {
        let mut nodes = by_fullness(&self.outcome.cluster);
        for _ in 0..max_moves {
            let before = self.outcome.cluster.clone();
            let Some((work, from, to)) = next_move(&before, &nodes) else { break };
            self.take(before.move_command(work, from, to))?;
            let after = &self.outcome.cluster;
            if before.waiting_tasks() + after.waiting_tasks() > 0 || !before.incomplete.is_empty() {
                // Settling may have changed other nodes too.
                nodes = by_fullness(after);
                continue;
            }
            for node in [from, to] {
                nodes.remove(&(before.nodes[node].fullness(), node));
                nodes.insert((after.nodes[node].fullness(), node));
            }
        }
        Ok(())
    }
}

impl Rebalance {
    /// The `promote` and `move` steps, and where they lead.
    pub fn run(self, cluster: &Cluster, watch: &Watch) -> Result<(Vec<Command>, Outcome), Refusal> {
        let mut steps = Steps { commands: Vec::new(), outcome: Outcome::unchanged(cluster), watch };
        steps.spread_leaders()?;
        if !self.leaders_only {
            steps.spread_load(self.max_moves.unwrap_or(u64::MAX))?;
            // A moved leader stays leader, which may have spoilt the spread.
            steps.spread_leaders()?;
        }
        if watch.cancelled() { Err(Refusal::Cancelled) } else { Ok((steps.commands, steps.outcome)) }
    }
}
