//! A node that is set aside for one type of task takes no other. Replicas have no type.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::node::{Mode, Node};
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct ModeSuits(Mode);

impl<'a> Filter<'a> for ModeSuits {
    const CONCERN: Concern = Concern::Machine;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.mode()
    }

    fn prepare(_: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        ask.mode().map(Self)
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail(
            (![Mode::Mixed, self.0].contains(&node.spec.mode)).then_some(Cause::Mode),
            failed,
        )
    }

    fn max_room(&self, reach: &NodeBounds) -> u64 {
        if reach.has_mode(self.0) || reach.has_mode(Mode::Mixed) { u64::MAX } else { 0 }
    }
}
