//! The load of a node: how much is in use, how much is free, and whether the node is overcommitted.

use crate::engine::Name;
use crate::engine::model::ledger::{Amounts, PerResource, Resource};
use crate::engine::model::node::{Free, Node, NodeState};
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{Fraction, narrow};

/// The capacity less the use, which is negative if more is used than there is.
fn remaining(capacity: u64, used: u64) -> i64 {
    (i128::from(capacity) - i128::from(used)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

impl Node {
    /// The amounts that are reserved, or held by replicas and tasks.
    pub fn used(&self) -> Amounts {
        let reserved = self.spec.reserved();
        Amounts::from_fn(|resource| {
            let held = self.ledger.by_replicas[resource] + self.ledger.by_tasks[resource];
            narrow(u128::from(reserved[resource]) + held)
        })
    }

    /// The amounts that are left for more replicas and tasks.
    pub fn free(&self) -> Free {
        let used = self.used();
        let unshared_threads = used.threads - self.ledger.shared_threads();
        Free {
            all: PerResource::from_fn(|resource| {
                remaining(self.capacity[resource], used[resource])
            }),
            ram: remaining(self.usable_ram, used.memory),
            threads_for_oversubscribing: remaining(self.capacity.threads, unshared_threads),
        }
    }

    /// How much of a named resource is held, and how much the node has.
    pub fn usage_of(&self, name: &str) -> (u64, u64) {
        let reserved = self.spec.reserved_resources.get(name).map_or(0, |quantity| quantity.value);
        let held = self.ledger.named.get(name).copied().map_or(0, narrow).saturating_add(reserved);
        let capacity = self.spec.resources.get(name).map_or(0, |quantity| quantity.value);
        (held, capacity)
    }

    /// How much of a named resource is free.
    pub fn free_of(&self, name: &str) -> u64 {
        let (held, capacity) = self.usage_of(name);
        capacity.saturating_sub(held)
    }

    /// Whether the node holds more than the placement rules would have let in. That can happen when
    /// work is pinned, or when the node is made smaller.
    pub fn is_overcommitted(&self, exact_fit: bool) -> bool {
        self.overcommitted_common_resource(exact_fit).is_some()
            || self.overcommitted_named_resource().is_some()
    }

    /// The first of the five common resources that is overcommitted.
    pub fn overcommitted_common_resource(&self, exact_fit: bool) -> Option<Resource> {
        if self.spec.state == NodeState::Down {
            return None;
        }
        let free = self.free();
        let task_memory = self.ledger.by_tasks.memory;
        // Only a task may take the last byte, and only replicas may reach into swap.
        let replica_has_last_byte =
            free.all.memory == 0 && !exact_fit && self.ledger.replicas > 0 && task_memory == 0;
        let tasks_use_swap = task_memory > 0
            && task_memory + u128::from(self.spec.reserved_memory) > self.usable_ram.into();
        Resource::ALL.iter().copied().find(|&resource| match resource {
            Resource::Memory => free.all.memory < 0 || replica_has_last_byte || tasks_use_swap,
            Resource::Threads => {
                i128::from(free.threads_for_oversubscribing)
                    < self.ledger.largest_shared_threads().into()
            }
            Resource::Slots | Resource::Gpus | Resource::Storage => free.all[resource] < 0,
        })
    }

    /// The first named resource of which more is held than the node has.
    pub fn overcommitted_named_resource(&self) -> Option<&Name> {
        for (name, &held) in &self.ledger.named {
            let (_, capacity) = self.usage_of(name);
            if held > capacity.into() {
                return Some(name);
            }
        }
        None
    }

    /// The fraction of the memory or of the threads that is in use, whichever is larger.
    pub fn fullness(&self) -> Fraction {
        self.fullness_after(Amounts::default(), Amounts::default())
    }

    /// The [`Self::fullness`] that the node would have with some amounts added and others removed.
    pub fn fullness_after(&self, added: Amounts, removed: Amounts) -> Fraction {
        let used = self.used();
        let fraction_of = |resource| {
            let after =
                used[resource].saturating_add(added[resource]).saturating_sub(removed[resource]);
            Fraction::new(after, self.capacity[resource])
        };
        fraction_of(Resource::Memory).max(fraction_of(Resource::Threads))
    }

    /// The resource that is nearest to running out. It is `None` if nothing is in use.
    pub fn tightest_common_resource(&self) -> Option<Resource> {
        let used = self.used();
        // The last of equals is the maximum, so reversing gives a tie to the first resource.
        let in_use = Resource::ALL.iter().rev().copied().filter(|&resource| used[resource] > 0);
        in_use.max_by_key(|&resource| Fraction::new(used[resource], self.capacity[resource]))
    }
}
