//! Commands that are applied to a copy as they are chosen.

use std::collections::BTreeSet;

use crate::engine::command::NodeVerb;
use crate::engine::hostlist::compress;
use crate::engine::losses::Losses;
use crate::engine::place::WorkId;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::plan::search::board::Move;

/// Moves are applied so many at a time, which spares a copy of the cluster for each.
const BATCH: usize = 512;
/// How many nodes that the scheduler would prefer are cordoned to have it choose the right one.
const MOST_STEERED_FROM: usize = 3;

/// Commands that were applied to a copy, in order, and where they lead.
#[derive(Clone, Debug)]
pub struct Plan {
    pub commands: Vec<Command>,
    pub outcome: Outcome,
}

impl Plan {
    pub fn none(cluster: &Cluster) -> Self {
        Self { commands: Vec::new(), outcome: Outcome::unchanged(cluster) }
    }
}

#[derive(Clone)]
pub struct Course<'w> {
    pub start: Cluster,
    pub commands: Vec<Command>,
    pub outcome: Outcome,
    pub cancel: &'w CancelToken,
}

/// As few host lists as name these nodes. A name that would read as more than itself stands alone.
fn node_lists(cluster: &Cluster, nodes: &[NodeId]) -> Vec<Name> {
    let is_plain = |name: &&Name| !name.contains(['[', ',']) && name.trim().len() == name.len();
    let mut ids = nodes.to_vec();
    ids.sort_unstable();
    let (plain, odd): (Vec<_>, Vec<_>) =
        ids.iter().map(|&id| &cluster.nodes[id].name).partition(is_plain);
    let list =
        (!plain.is_empty()).then(|| compress(plain.iter().map(|name| &***name)).join(",").into());
    list.into_iter().chain(odd.into_iter().cloned()).collect()
}

/// The commands that make these moves, if all can be made. See [`Course::make`].
pub fn commands_for(
    cluster: &Cluster,
    moves: &[Move],
    will_do: &dyn Fn(&Cluster, Move) -> bool,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    let mut course = Course::new(cluster, cancel);
    course.make(moves, will_do).is_empty().then(|| course.without_idle_cordons().commands)
}

/// The moves, in no order yet, that take the work from its places in `now` to those that it has in
/// `goal`.
pub fn moves_between(now: &Cluster, goal: &Cluster) -> Vec<Move> {
    let mut moves = Vec::new();
    for work in now.work_ids().filter(|&id| goal.has_work(id) && now.may_move(id)) {
        let (mut sources, mut targets) = (now.hosts(work), goal.hosts(work));
        sources.retain(|host| {
            targets.iter().position(|it| it == host).map(|at| targets.swap_remove(at)).is_none()
        });
        // Pairs within a zone come first, so that each move leaves the work spread as it was.
        for is_local in [true, false] {
            sources.retain(|&from| {
                let suits = |&to: &NodeId| {
                    !is_local || now.nodes[to].spec.zone == now.nodes[from].spec.zone
                };
                let to = targets.iter().position(suits).map(|at| targets.swap_remove(at));
                moves.extend(to.map(|to| Move { work, from, to }));
                to.is_none()
            });
        }
    }
    moves
}

impl<'w> Course<'w> {
    pub fn new(cluster: &Cluster, cancel: &'w CancelToken) -> Self {
        Self {
            start: cluster.clone(),
            commands: Vec::new(),
            outcome: Outcome::unchanged(cluster),
            cancel,
        }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.outcome.cluster
    }

    /// How many of its commands move a replica or task.
    pub fn moves(&self) -> usize {
        self.commands.iter().filter(|command| command.is_move()).count()
    }

    /// A course that begins where this one has got to, to be [joined](Self::join) if it turns out
    /// well.
    pub fn branch(&self) -> Self {
        Self::new(self.cluster(), self.cancel)
    }

    pub fn join(&mut self, branch: Course<'_>) {
        self.commands.extend(branch.commands);
        self.outcome.then(branch.outcome);
    }

    /// All or none.
    pub fn take(&mut self, commands: impl IntoIterator<Item = Command>) -> Result<(), Refusal> {
        let commands: Vec<_> = commands.into_iter().collect();
        let outcome = self.cluster().apply_all(&commands, self.cancel)?;
        self.outcome.then(outcome);
        self.commands.extend(commands);
        Ok(())
    }

    pub fn act_on(&mut self, verb: NodeVerb, nodes: &[NodeId]) -> Result<(), Refusal> {
        self.take(node_lists(self.cluster(), nodes).iter().map(|list| Command::node(verb, list)))
    }

    /// Cordons those of the nodes that are up, and gives them.
    pub fn cordon(&mut self, nodes: &[NodeId]) -> Result<Vec<NodeId>, Refusal> {
        let up: Vec<_> =
            nodes.iter().copied().filter(|&id| self.cluster().nodes[id].is_up()).collect();
        self.act_on(NodeVerb::Cordon, &up).map(|()| up)
    }

    /// Nothing has less running than it had.
    pub fn is_harmless(&self) -> bool {
        Losses::between(&self.start, &self.outcome).is_harmless() && self.outcome.victims.is_empty()
    }

    /// Evicts with these nodes cordoned meanwhile, and gives the node that the scheduler chose.
    fn evict(&self, step: Move, closed: &[NodeId]) -> Option<(Self, NodeId)> {
        let (mut branch, cluster) = (self.branch(), self.cluster());
        let cordoned = branch.cordon(closed).ok()?;
        branch.take([cluster.evict_command(step.work, step.from)]).ok()?;
        branch.act_on(NodeVerb::Uncordon, &cordoned).ok()?;
        let owner = if let WorkId::Job(id) = step.work {
            cluster.replaced_by(id).map(WorkId::Job)
        } else {
            None
        };
        let [before, after] =
            [cluster, branch.cluster()].map(|it| it.hosts(owner.unwrap_or(step.work)));
        let count = |hosts: &[NodeId], node| hosts.iter().filter(|&&host| host == node).count();
        let landed =
            after.iter().rev().copied().find(|&node| count(&after, node) > count(&before, node))?;
        Some((branch, landed))
    }

    /// Has the scheduler make a move, or another that `will_do`, by cordoning its source and a few
    /// that it prefers.
    fn steer(&mut self, step: Move, will_do: &dyn Fn(&Cluster, Move) -> bool) -> Option<()> {
        let mut closed = vec![step.from];
        while closed.len() <= 1 + MOST_STEERED_FROM && self.cluster().has_work(step.work) {
            let (branch, landed) = self.evict(step, &closed)?;
            let node = &self.cluster().nodes[landed];
            if landed == step.to
                || (!node.spec.protected && will_do(branch.cluster(), Move { to: landed, ..step }))
            {
                self.join(branch);
                return Some(());
            }
            closed.push(landed);
        }
        None
    }

    /// Makes the moves, and gives the work whose moves were refused. Where the scheduler chooses
    /// the nodes, each is an eviction, and `will_do` is asked about the cluster that it leaves
    /// if the choice is not the one that was meant.
    pub fn make(
        &mut self,
        moves: &[Move],
        will_do: &dyn Fn(&Cluster, Move) -> bool,
    ) -> BTreeSet<WorkId> {
        let (start, mut refused) = (self.cluster().clone(), Vec::new());
        let command = |step: &Move| start.move_command(step.work, step.from, step.to);
        let make = |course: &mut Self, step: &Move| match start.system().chooses_nodes() {
            true => course.steer(*step, will_do).is_some(),
            false => course.take([command(step)]).is_ok(),
        };
        for (done, batch) in
            moves.chunks(BATCH).enumerate().take_while(|_| !self.cancel.is_cancelled())
        {
            if done > 0 {
                self.cancel.report_progress((done * BATCH) as u64, moves.len() as u64);
            }
            if start.system().chooses_nodes() || self.take(batch.iter().map(command)).is_err() {
                refused.extend(batch.iter().filter(|step| !make(self, step)));
            }
        }
        // A rule that the board does not know may allow it after the others.
        refused.retain(|step| !make(self, step));
        refused.iter().map(|step: &Move| step.work).collect()
    }

    /// A node that is uncordoned only to be cordoned again can stay so, if nothing starts on it
    /// between.
    fn without_idle_cordons(mut self) -> Self {
        let mut fewer: Vec<Command> = Vec::new();
        for command in self.commands.iter().filter(|_| self.start.system().chooses_nodes()) {
            let undone = command.subject().map(|name| Command::node(NodeVerb::Uncordon, name));
            if matches!(command, Command::Node { verb: NodeVerb::Cordon, .. })
                && fewer.last() == undone.as_ref()
            {
                fewer.pop();
            } else {
                fewer.push(command.clone());
            }
        }
        let places = |cluster: &Cluster| {
            cluster.tasks.values().map(|task| (task.job, task.node)).collect::<Vec<_>>()
        };
        if (1..self.commands.len()).contains(&fewer.len())
            && let Ok(outcome) = self.start.apply_all(&fewer, self.cancel)
            && places(&outcome.cluster) == places(self.cluster())
        {
            (self.commands, self.outcome) = (fewer, outcome);
        }
        self
    }

    /// The commands and where they lead. That is unsure if the scheduler, in another order, would
    /// have one refused.
    pub fn finish(self) -> Result<Plan, Refusal> {
        let Self { start, commands, mut outcome, cancel } = self.without_idle_cordons();
        outcome.unsure.extend(&start.doubt_order(&commands, cancel));
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(Plan { commands, outcome }) }
    }
}
