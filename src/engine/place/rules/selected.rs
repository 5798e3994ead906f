//! The selector rule: work with `where` or `where_any` needs a node whose labels match.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::group::Group;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::labels::{Selector, means_zone};
use crate::engine::model::node::Node;
use crate::engine::model::work::{Cause, WorkSpec};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};
use crate::engine::{Cluster, Name};

/// False only if the selector rules out every node of the zone.
pub(super) fn may_select_zone(Selector(requirements): &Selector, zone: &Name) -> bool {
    requirements
        .iter()
        .filter(|requirement| means_zone(&requirement.key))
        .all(|requirement| requirement.check.passes(Some(zone)))
}

pub struct Selected<'a> {
    work: &'a WorkSpec,
    /// The bit by which the index marks the nodes that match `where`, if the index knows this
    /// selector.
    index_bit: Option<u64>,
    group: Option<&'a Group>,
}

impl<'a> Filter<'a> for Selected<'a> {
    const CONCERN: Concern = Concern::Machine;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        (&ask.work.selector, &ask.work.where_any)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let work = ask.work;
        if work.selector.is_empty() && work.where_any.is_empty() {
            return None;
        }
        let group = cluster.groups.get(ask.group).map(|group| &**group);
        let index_bit = group.and_then(|group| group.index.bit_of(&work.selector));
        Some(Self { work, index_bit, group })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail((!node.suits(self.work)).then_some(Cause::NotSelected), report)
    }

    fn max_room(&self, bounds: &NodeBounds) -> u64 {
        if self.index_bit.is_none_or(|bit| bounds.selected & bit != 0) { u64::MAX } else { 0 }
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        may_select_zone(&self.work.selector, zone)
    }

    fn required_attributes(&self) -> Option<Vec<NodeAttribute>> {
        self.group?.directory.rarest_attributes(&self.work.selector)
    }
}
