//! The tag rule: work with `on` needs a node with one of those tags, and a restricted node takes
//! only work that names one of its tags.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::index::bounds::{NodeBounds, tag_bits};
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::node::Node;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};
use crate::engine::{Cluster, Name};

pub struct Tags<'a> {
    on: &'a [Name],
    /// The tags in the form that the index stores.
    bits: u64,
}

impl<'a> Filter<'a> for Tags<'a> {
    const CONCERN: Concern = Concern::Machine;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.on
    }

    fn prepare(_: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        Some(Self { on: ask.on, bits: tag_bits(ask.on) })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail((!node.spec.admits(self.on)).then_some(Cause::NotAllowed), report)
    }

    fn max_room(&self, bounds: &NodeBounds) -> u64 {
        if bounds.may_admit(self.bits) { u64::MAX } else { 0 }
    }

    fn required_attributes(&self) -> Option<Vec<NodeAttribute>> {
        (!self.on.is_empty()).then(|| self.on.iter().cloned().map(NodeAttribute::Tag).collect())
    }
}
