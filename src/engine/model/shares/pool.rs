//! How many slots a group has to divide.

use crate::engine::model::ledger::Delta;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::spec::keywords;
use crate::engine::model::units::{CORE, narrow};

keywords!(
    /// `Auto` counts a node as `Usable` does once replicas or reservations hold some of its cores, and else as `Slots`.
    PoolRule { Auto = "auto", Slots = "slots", Usable = "usable", }
);

/// What a node gives to the pool under each rule, or the sum of that over a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pool {
    auto: u64,
    slots: u64,
    usable: u64,
    /// Those of `slots` whose cores are held by replicas or reservations.
    dead: u64,
}

impl Pool {
    pub fn of(node: &Node) -> Self {
        let by_tasks = narrow(node.ledger.by_tasks.slots);
        match node.spec.state {
            NodeState::Up => {
                let left = |has: u64, reserved: u64, by_replicas| {
                    has.saturating_sub(reserved).saturating_sub(narrow(by_replicas))
                };
                let slots = left(
                    node.capacity.slots,
                    node.spec.reserved_slots,
                    node.ledger.by_replicas.slots,
                );
                let threads = left(
                    node.capacity.threads,
                    node.spec.reserved_threads,
                    node.ledger.by_replicas.threads,
                );
                let usable = slots.min(threads / CORE);
                let auto = if threads < node.capacity.threads { usable } else { slots };
                Self { auto, slots, usable, dead: slots.min(node.capacity.threads / CORE) - usable }
            }
            NodeState::Cordoned => {
                Self { auto: by_tasks, slots: by_tasks, usable: by_tasks, dead: 0 }
            }
            NodeState::Down => Self::default(),
        }
    }

    pub fn size(self, rule: PoolRule) -> u64 {
        match rule {
            PoolRule::Auto => self.auto,
            PoolRule::Slots => self.slots,
            PoolRule::Usable => self.usable,
        }
    }

    /// The slots that this rule divides although their cores are taken.
    pub fn dead(self, rule: PoolRule) -> u64 {
        match rule {
            PoolRule::Slots => self.dead,
            PoolRule::Auto | PoolRule::Usable => 0,
        }
    }

    pub(in crate::engine) fn update(&mut self, delta: Delta, part: Self) {
        delta.apply(&mut self.auto, part.auto);
        delta.apply(&mut self.slots, part.slots);
        delta.apply(&mut self.usable, part.usable);
        delta.apply(&mut self.dead, part.dead);
    }
}
