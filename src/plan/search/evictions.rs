//! Moves in a cluster whose scheduler chooses the nodes, as Kubernetes does.
//!
//! A plan cannot name a task's new node there. It can only evict the task, and steer the scheduler
//! by cordoning other nodes for the moment.

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::NodeVerb;
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command};
use crate::plan::search::draft::DraftPlan;
use crate::plan::search::moves::Move;

/// The most nodes, besides the source, that are cordoned to steer one task.
const MAX_EXTRA_CORDONS: usize = 3;

impl DraftPlan<'_> {
    /// Tries an eviction on a branch, with these nodes cordoned meanwhile. Returns the branch, and
    /// the node that the scheduler chose.
    fn try_eviction(&self, step: Move, to_cordon: &[NodeId]) -> Option<(Self, NodeId)> {
        let cluster = self.cluster();
        let mut branch = self.branch();
        let cordoned = branch.cordon(to_cordon).ok()?;
        branch.apply(cluster.evict_command(step.work, step.from)).ok()?;
        branch.apply_to_nodes(NodeVerb::Uncordon, &cordoned).ok()?;

        // The pod that replaces an evicted one may belong to another job of the same workload.
        let replacement = match step.work {
            WorkId::Job(id) => cluster.replaced_by(id).map_or(step.work, WorkId::Job),
            WorkId::Domain(_) => step.work,
        };
        let before = cluster.hosts(replacement);
        let after = branch.cluster().hosts(replacement);
        let count = |hosts: &[NodeId], node| hosts.iter().filter(|&&host| host == node).count();
        let &chosen = after.iter().rfind(|&&node| count(&after, node) > count(&before, node))?;
        Some((branch, chosen))
    }

    /// Has the scheduler make this move, or another that `is_acceptable`. Each time that it chooses
    /// badly, the eviction is tried again with that node cordoned too.
    pub(super) fn move_by_eviction(
        &mut self,
        step: Move,
        is_acceptable: &dyn Fn(&Cluster, Move) -> bool,
    ) -> bool {
        let mut to_cordon = vec![step.from];
        while to_cordon.len() <= 1 + MAX_EXTRA_CORDONS && self.cluster().has_work(step.work) {
            let Some((branch, chosen)) = self.try_eviction(step, &to_cordon) else { return false };
            let is_protected = self.cluster().nodes[chosen].spec.protected;
            if chosen == step.to
                || (!is_protected && is_acceptable(branch.cluster(), Move { to: chosen, ..step }))
            {
                self.append(branch);
                return true;
            }
            to_cordon.push(chosen);
        }
        false
    }

    /// Drops each uncordon that is followed at once by a cordon of the same nodes, and that cordon,
    /// provided that every task still ends on the same node.
    pub(super) fn drop_needless_uncordons(&mut self) {
        if !self.start.system().chooses_nodes() {
            return;
        }
        let mut fewer: Vec<Command> = Vec::new();
        for command in &self.commands {
            if let Command::Node { verb: NodeVerb::Cordon, name, .. } = command
                && fewer.last() == Some(&Command::node(NodeVerb::Uncordon, name))
            {
                fewer.pop();
            } else {
                fewer.push(command.clone());
            }
        }
        let placement = |cluster: &Cluster| {
            cluster.tasks.values().map(|task| (task.job, task.node)).collect::<Vec<_>>()
        };
        if (1..self.commands.len()).contains(&fewer.len())
            && let Ok(outcome) = self.start.apply_all(&fewer, self.cancel)
            && placement(&outcome.cluster) == placement(self.cluster())
        {
            self.commands = fewer;
            self.outcome = outcome;
        }
    }
}
