//! The state rule: only a node that is up takes new work. A cordoned node also takes work that
//! tolerates the cordon.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::taints::tolerates_cordon;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Open {
    /// The work tolerates a cordon, and no drain is under way.
    passes_cordon: bool,
}

impl<'a> Filter<'a> for Open {
    const CONCERN: Concern = Concern::State;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        tolerates_cordon(&ask.work.tolerates)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        Some(Self { passes_cordon: cluster.passes_cordon(ask) })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let cause = match node.spec.state {
            NodeState::Up => None,
            NodeState::Cordoned if self.passes_cordon && !node.is_unready() => None,
            NodeState::Cordoned => Some(Cause::Cordoned),
            NodeState::Down => Some(Cause::Down),
        };
        pass_or_fail(cause, report)
    }
}
