//! The fix that uncordons or recovers nodes.

use crate::engine::model::command::NodeVerb;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::shortage::Shortage;
use crate::engine::model::work::Cause;
use crate::engine::{Cluster, Command, Refusal};
use crate::plan::fixes::search::{Candidate, FixSearch};
use crate::plan::fixes::{MAX_STEPS, Remedy};

/// The command that brings a node back into use. `None` if it is up, or protected.
pub(super) fn reopen_command(node: &Node) -> Option<Command> {
    let verb = match node.spec.state {
        NodeState::Up => return None,
        NodeState::Cordoned => NodeVerb::Uncordon,
        NodeState::Down => NodeVerb::Recover,
    };
    (!node.spec.protected).then(|| Command::node(verb, &node.name))
}

/// Reopens one node that would take the work if it were up. A cordoned node is preferred to one
/// that is down.
fn reopen_one(cluster: &Cluster, shortage: &Shortage) -> Option<Command> {
    let mut recovery = None;
    for (id, _, causes) in shortage.diagnose().filter(|(id, ..)| shortage.in_scope(*id)) {
        // The node's state before the request counts, since a drain has cordoned its own node by
        // now.
        let command = || reopen_command(cluster.nodes.get(id)?);
        match causes[..] {
            [Cause::Cordoned] if let Some(uncordon) = command() => return Some(uncordon),
            [Cause::Down] if recovery.is_none() => recovery = command(),
            _ => {}
        }
    }
    recovery
}

impl FixSearch<'_> {
    pub(super) fn reopen_nodes(&self) -> Vec<Candidate> {
        let steps = if let Refusal::OverShare { group, .. } = self.refusal {
            // Any node enlarges the pool. The steps that are not needed are dropped later.
            let nodes = self.cluster.nodes_of(group);
            Some(nodes.filter_map(|(_, node)| reopen_command(node)).take(MAX_STEPS).collect())
        } else {
            self.step_by_step(MAX_STEPS, &mut |cluster, shortage| {
                Some(vec![reopen_one(cluster, shortage)?])
            })
        };
        self.before_request(Remedy::Reopen, steps)
    }
}
