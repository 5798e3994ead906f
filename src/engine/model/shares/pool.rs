//! Counts a group's *pool*: the slots that its share tree divides.

use crate::engine::model::ledger::{Delta, Resource};
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::spec::keywords;
use crate::engine::model::units::{CORE, narrow};

keywords!(
    /// How many of its slots each node gives to the pool.
    PoolRule {
        /// As under `Usable` if replicas or reservations hold any of the node's cores, and
        /// otherwise as under `Slots`.
        Auto = "auto",
        /// All the slots that replicas and reservations do not hold.
        Slots = "slots",
        /// No more slots than the whole threads that replicas and reservations leave.
        Usable = "usable",
    }
);

/// The slots that a node gives to the pool under each rule, or the sum of these over a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pool {
    auto: u64,
    slots: u64,
    usable: u64,
    /// How many of `slots` have their cores held by replicas or reservations.
    dead: u64,
}

impl Pool {
    /// The slots that one node gives. A cordoned node gives only the slots that its tasks hold.
    pub fn of(node: &Node) -> Self {
        match node.spec.state {
            NodeState::Up => Self::of_up_node(node),
            NodeState::Cordoned => {
                let held = narrow(node.ledger.by_tasks.slots);
                Self { auto: held, slots: held, usable: held, dead: 0 }
            }
            NodeState::Down => Self::default(),
        }
    }

    fn of_up_node(node: &Node) -> Self {
        let reserved = node.spec.reserved();
        let left_for_tasks = |resource: Resource| {
            node.capacity[resource]
                .saturating_sub(reserved[resource])
                .saturating_sub(narrow(node.ledger.by_replicas[resource]))
        };
        let slots = left_for_tasks(Resource::Slots);
        let threads = left_for_tasks(Resource::Threads);
        let usable = slots.min(threads / CORE);
        let auto = if threads < node.capacity.threads { usable } else { slots };
        Self { auto, slots, usable, dead: slots.min(node.capacity.threads / CORE) - usable }
    }

    /// How many slots the pool has under this rule.
    pub fn size(self, rule: PoolRule) -> u64 {
        match rule {
            PoolRule::Auto => self.auto,
            PoolRule::Slots => self.slots,
            PoolRule::Usable => self.usable,
        }
    }

    /// How many slots this rule divides although their cores are taken.
    pub fn dead(self, rule: PoolRule) -> u64 {
        match rule {
            PoolRule::Slots => self.dead,
            PoolRule::Auto | PoolRule::Usable => 0,
        }
    }

    /// Adds one node's slots to the sum, or removes them.
    pub(in crate::engine) fn update(&mut self, delta: Delta, part: Self) {
        delta.apply(&mut self.auto, part.auto);
        delta.apply(&mut self.slots, part.slots);
        delta.apply(&mut self.usable, part.usable);
        delta.apply(&mut self.dead, part.dead);
    }
}
