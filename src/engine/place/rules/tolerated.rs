//! The taint rule: a tainted node takes only work that tolerates each of its taints.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::node::Node;
use crate::engine::model::taints::Toleration;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Tolerated<'a> {
    tolerations: &'a [Toleration],
}

impl<'a> Filter<'a> for Tolerated<'a> {
    const CONCERN: Concern = Concern::Machine;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        &ask.work.tolerates
    }

    fn prepare(_: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        Some(Self { tolerations: &ask.work.tolerates })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail(node.untolerated(self.tolerations).next().cloned().map(Cause::Tainted), report)
    }

    fn max_room(&self, bounds: &NodeBounds) -> u64 {
        if bounds.is_tainted && self.tolerations.is_empty() { 0 } else { u64::MAX }
    }
}
