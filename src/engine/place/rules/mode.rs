//! The mode rule: a node that is set aside for one type of task takes no other type. Replicas have
//! no type, so the rule does not apply to them.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::node::{Mode, Node};
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct ModeSuits {
    /// The mode of the nodes that are set aside for this task's type.
    own_mode: Mode,
}

impl<'a> Filter<'a> for ModeSuits {
    const CONCERN: Concern = Concern::Machine;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.mode()
    }

    fn prepare(_: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        ask.mode().map(|own_mode| Self { own_mode })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let is_for_others = node.spec.mode != Mode::Mixed && node.spec.mode != self.own_mode;
        pass_or_fail(is_for_others.then_some(Cause::Mode), report)
    }

    fn max_room(&self, bounds: &NodeBounds) -> u64 {
        if bounds.has_mode(self.own_mode) || bounds.has_mode(Mode::Mixed) { u64::MAX } else { 0 }
    }
}
