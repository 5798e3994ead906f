//! Work with `where` or `where_any` needs a node whose labels it selects.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::labels::{Selector, means_zone};
use crate::engine::model::node::Node;
use crate::engine::model::units::Name;
use crate::engine::model::work::{Cause, WorkSpec};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Selected<'a> {
    selector: &'a Selector,
    work: &'a WorkSpec,
    /// Its bit in the index, if it has one.
    bit: Option<u64>,
    cluster: &'a Cluster,
    group: &'a Name,
}

impl<'a> Filter<'a> for Selected<'a> {
    const CONCERN: Concern = Concern::Machine;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        (&ask.work.selector, &ask.work.where_any)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let selector = Some(&ask.work.selector)
            .filter(|selector| !selector.is_empty() || !ask.work.where_any.is_empty())?;
        let bit = cluster.groups.get(ask.group).and_then(|group| group.index.bit_of(selector));
        Some(Self { selector, work: ask.work, bit, cluster, group: ask.group })
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail((!node.suits(self.work)).then_some(Cause::NotSelected), failed)
    }

    fn max_room(&self, reach: &NodeBounds) -> u64 {
        if self.bit.is_none_or(|bit| reach.selected & bit != 0) { u64::MAX } else { 0 }
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.selector.0.iter().all(|requirement| {
            !means_zone(&requirement.key) || requirement.check.passes(Some(zone))
        })
    }

    fn marks(&self) -> Option<Vec<NodeAttribute>> {
        self.cluster.groups.get(self.group)?.directory.rarest(self.selector)
    }
}
