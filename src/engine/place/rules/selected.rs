//! Work with `where` needs a node whose labels it selects.

use super::{Ask, Cause, Cluster, Concern, Mark, Name, Node, Reach, Room, Test, gate};
use crate::engine::labels::{Selector, ZONE};

pub struct Selected<'a> {
    selector: &'a Selector,
    /// Its bit in the index, if it has one.
    bit: Option<u64>,
    cluster: &'a Cluster,
    group: &'a Name,
}

impl<'a> Test<'a> for Selected<'a> {
    const CONCERN: Concern = Concern::Machine;

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let selector = Some(&ask.work.selector).filter(|selector| !selector.is_empty())?;
        let bit = cluster.groups.get(ask.group).and_then(|group| group.index.bit_of(selector));
        Some(Self { selector, bit, cluster, group: ask.group })
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        gate((!node.is_selected(self.selector)).then_some(Cause::NotSelected), failed)
    }

    fn most_room(&self, reach: &Reach) -> u64 {
        if self.bit.is_none_or(|bit| reach.selected & bit != 0) { u64::MAX } else { 0 }
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.selector.0.iter().all(|requirement| &*requirement.key != ZONE || requirement.check.passes(Some(zone)))
    }

    fn marks(&self) -> Option<Vec<Mark>> {
        self.cluster.groups.get(self.group)?.directory.rarest(self.selector)
    }
}
