//! Only a node that is up takes anything new.

use super::{Ask, Cause, Cluster, Concern, Node, Room, Test, gate};
use crate::engine::node::NodeState;

pub struct Open;

impl<'a> Test<'a> for Open {
    const CONCERN: Concern = Concern::State;

    fn prepare(_: &'a Cluster, _: Ask<'a>) -> Option<Self> {
        Some(Self)
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let cause = match node.spec.state {
            NodeState::Up => None,
            NodeState::Cordoned => Some(Cause::Cordoned),
            NodeState::Down => Some(Cause::Down),
        };
        gate(cause, failed)
    }
}
