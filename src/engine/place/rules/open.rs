//! Only a node that is up takes anything new, unless the work tolerates a cordon.

use std::hash::Hash;

use crate::engine::node::NodeState;
use crate::engine::place::rules::{Ask, Cause, Cluster, Concern, Node, Room, Test, gate};
use crate::engine::taints::tolerates_cordon;

pub struct Open {
    passes_cordon: bool,
}

impl<'a> Test<'a> for Open {
    const CONCERN: Concern = Concern::State;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        tolerates_cordon(&ask.work.tolerates)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        Some(Self { passes_cordon: cluster.passes_cordon(ask) })
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let cause = match node.spec.state {
            NodeState::Up => None,
            NodeState::Cordoned if self.passes_cordon && !node.is_unready() => None,
            NodeState::Cordoned => Some(Cause::Cordoned),
            NodeState::Down => Some(Cause::Down),
        };
        gate(cause, failed)
    }
}
