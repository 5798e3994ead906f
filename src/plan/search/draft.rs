//! A plan under construction. Each command is applied to a copy of the cluster as it is added, so a
//! plan never holds a command that the engine would refuse.

use std::collections::BTreeSet;

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::command::NodeVerb;
use crate::engine::model::hostlist::compress;
use crate::engine::model::losses::Losses;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::plan::search::moves::Move;
use crate::plan::trial::check_cancelled;

/// Moves are applied in batches of this size, which saves a copy of the cluster for each move.
const BATCH: usize = 512;

/// Commands that were applied to a copy of a cluster, in order, and their outcome.
#[derive(Clone, Debug)]
pub struct Plan {
    pub commands: Vec<Command>,
    pub outcome: Outcome,
}

impl Plan {
    /// The plan that does nothing.
    pub fn empty(cluster: &Cluster) -> Self {
        Self { commands: Vec::new(), outcome: Outcome::unchanged(cluster) }
    }
}

/// The commands of a plan so far, and where they lead from `start`.
#[derive(Clone)]
pub struct DraftPlan<'a> {
    pub start: Cluster,
    pub commands: Vec<Command>,
    pub outcome: Outcome,
    pub cancel: &'a CancelToken,
}

/// Names the nodes with as few host lists as possible. A name that would itself read as a host list
/// is given alone.
fn host_lists(cluster: &Cluster, nodes: &[NodeId]) -> Vec<Name> {
    let is_plain = |name: &&Name| !name.contains(['[', ',']) && name.trim().len() == name.len();
    let mut ids = nodes.to_vec();
    ids.sort_unstable();
    let (plain, odd): (Vec<_>, Vec<_>) =
        ids.iter().map(|&id| &cluster.nodes[id].name).partition(is_plain);
    let mut lists = Vec::new();
    if !plain.is_empty() {
        lists.push(compress(plain.into_iter().map(|name| &**name)).join(",").into());
    }
    lists.extend(odd.into_iter().cloned());
    lists
}

/// The commands that make these moves, or `None` if one is refused. See [`DraftPlan::make_moves`].
pub fn commands_for(
    cluster: &Cluster,
    moves: &[Move],
    is_acceptable: &dyn Fn(&Cluster, Move) -> bool,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    let mut draft = DraftPlan::new(cluster, cancel);
    if !draft.make_moves(moves, is_acceptable).is_empty() {
        return None;
    }
    draft.drop_needless_uncordons();
    Some(draft.commands)
}

impl<'a> DraftPlan<'a> {
    pub fn new(cluster: &Cluster, cancel: &'a CancelToken) -> Self {
        Self {
            start: cluster.clone(),
            commands: Vec::new(),
            outcome: Outcome::unchanged(cluster),
            cancel,
        }
    }

    /// The cluster after the commands so far.
    pub fn cluster(&self) -> &Cluster {
        &self.outcome.cluster
    }

    /// How many of the commands move a replica or task.
    pub fn move_count(&self) -> usize {
        self.commands.iter().filter(|command| command.is_move()).count()
    }

    /// An empty draft that starts where this one ends. [Append](Self::append) it if it turns out
    /// well.
    pub fn branch(&self) -> Self {
        Self::new(self.cluster(), self.cancel)
    }

    pub fn append(&mut self, branch: DraftPlan<'_>) {
        self.commands.extend(branch.commands);
        self.outcome.then(branch.outcome);
    }

    pub fn apply(&mut self, command: Command) -> Result<(), Refusal> {
        self.apply_all(vec![command])
    }

    /// Adds all the commands, or none if one is refused.
    pub fn apply_all(&mut self, commands: Vec<Command>) -> Result<(), Refusal> {
        let outcome = self.cluster().apply_all(&commands, self.cancel)?;
        self.outcome.then(outcome);
        self.commands.extend(commands);
        Ok(())
    }

    pub fn apply_to_nodes(&mut self, verb: NodeVerb, nodes: &[NodeId]) -> Result<(), Refusal> {
        let lists = host_lists(self.cluster(), nodes);
        self.apply_all(lists.iter().map(|list| Command::node(verb, list)).collect())
    }

    /// Cordons the nodes that are up, and returns them, so that the caller can uncordon just those.
    pub fn cordon(&mut self, nodes: &[NodeId]) -> Result<Vec<NodeId>, Refusal> {
        let up: Vec<_> =
            nodes.iter().copied().filter(|&id| self.cluster().nodes[id].is_up()).collect();
        self.apply_to_nodes(NodeVerb::Cordon, &up)?;
        Ok(up)
    }

    /// Whether no work was preempted, and none has less running than at the start.
    pub fn is_harmless(&self) -> bool {
        Losses::between(&self.start, &self.outcome).is_harmless() && self.outcome.victims.is_empty()
    }

    /// Makes as many of the moves as the engine accepts, and returns the work whose moves it
    /// refused.
    ///
    /// Where a scheduler chooses the nodes, a move is an eviction, and the task may land on another
    /// node than was meant. `is_acceptable` is then asked about the resulting cluster and the move
    /// that really happened.
    pub fn make_moves(
        &mut self,
        moves: &[Move],
        is_acceptable: &dyn Fn(&Cluster, Move) -> bool,
    ) -> BTreeSet<WorkId> {
        let start = self.cluster().clone();
        let must_evict = start.system().chooses_nodes();
        let command = |step: &Move| start.move_command(step.work, step.from, step.to);
        let make_one = |draft: &mut Self, step: &Move| {
            if must_evict {
                draft.move_by_eviction(*step, is_acceptable)
            } else {
                draft.apply(command(step)).is_ok()
            }
        };

        let mut refused: Vec<Move> = Vec::new();
        for (done, batch) in moves.chunks(BATCH).enumerate() {
            if self.cancel.is_cancelled() {
                break;
            }
            if done > 0 {
                self.cancel.report_progress((done * BATCH) as u64, moves.len() as u64);
            }
            if must_evict || self.apply_all(batch.iter().map(command).collect()).is_err() {
                refused.extend(batch.iter().filter(|step| !make_one(self, step)));
            }
        }
        // A rule that the packing does not know may allow a move once the others are made.
        refused.retain(|step| !make_one(self, step));
        refused.iter().map(|step| step.work).collect()
    }

    /// The finished plan. Its outcome is marked as unsure if the scheduler could refuse a command
    /// by placing tasks in another order.
    pub fn finish(mut self) -> Result<Plan, Refusal> {
        self.drop_needless_uncordons();
        let Self { start, commands, mut outcome, cancel } = self;
        let starts = outcome.cluster.tasks_started_since(&start);
        if start.is_too_many_for_other_orders(starts) {
            outcome.unsure.note(&start.settings.name, Caveat::OrdersUntried);
        } else if starts > 0 {
            outcome.unsure.extend(&start.order_caveat_of_commands(&commands, cancel));
        }
        check_cancelled(cancel)?;
        Ok(Plan { commands, outcome })
    }
}
