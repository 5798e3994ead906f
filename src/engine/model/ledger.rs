//! Amounts of the five common resources, and the [`Ledger`] of what is in use on one node.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use crate::engine::Name;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::spec::{Keyword, keywords};
use crate::engine::model::units::{Milli, narrow};
use crate::engine::model::work::Resources;

keywords!(
    /// The five resources that every node has. Any other resource is a *named* resource.
    Resource {
        Memory = "memory",
        /// CPU, in thousandths of a thread.
        Threads = "threads",
        /// The unit in which tasks are counted and shared.
        Slots = "slots",
        Gpus = "gpus",
        Storage = "storage",
    }
);

/// One figure for each resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PerResource<T> {
    pub memory: T,
    pub threads: T,
    pub slots: T,
    pub gpus: T,
    pub storage: T,
}

/// An amount of each resource.
pub type Amounts = PerResource<u64>;

/// A sum of [`Amounts`], which is wide enough never to overflow.
pub type Sum = PerResource<u128>;

impl<T> PerResource<T> {
    pub fn from_fn(mut figure: impl FnMut(Resource) -> T) -> Self {
        Self {
            memory: figure(Resource::Memory),
            threads: figure(Resource::Threads),
            slots: figure(Resource::Slots),
            gpus: figure(Resource::Gpus),
            storage: figure(Resource::Storage),
        }
    }
}

impl<T> Index<Resource> for PerResource<T> {
    type Output = T;

    fn index(&self, resource: Resource) -> &T {
        match resource {
            Resource::Memory => &self.memory,
            Resource::Threads => &self.threads,
            Resource::Slots => &self.slots,
            Resource::Gpus => &self.gpus,
            Resource::Storage => &self.storage,
        }
    }
}

impl<T> IndexMut<Resource> for PerResource<T> {
    fn index_mut(&mut self, resource: Resource) -> &mut T {
        match resource {
            Resource::Memory => &mut self.memory,
            Resource::Threads => &mut self.threads,
            Resource::Slots => &mut self.slots,
            Resource::Gpus => &mut self.gpus,
            Resource::Storage => &mut self.storage,
        }
    }
}

/// Whether something is being added or removed. One function can then do both, so that a removal
/// always undoes exactly what the addition did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delta {
    Add,
    Remove,
}

impl Delta {
    /// Adds `amount` to the sum, or subtracts it.
    pub fn apply<T: std::ops::AddAssign + std::ops::SubAssign>(self, sum: &mut T, amount: T) {
        match self {
            Self::Add => *sum += amount,
            Self::Remove => *sum -= amount,
        }
    }

    /// Inserts `key` into the set, or removes it.
    pub fn apply_to_set<K: Ord + Clone>(self, set: &mut imbl::OrdSet<K>, key: K) {
        match self {
            Self::Add => set.insert(key),
            Self::Remove => set.remove(&key),
        };
    }
}

impl Sum {
    /// Adds the amounts to the sum, or subtracts them.
    pub fn update(&mut self, delta: Delta, amounts: Amounts) {
        for &resource in Resource::ALL {
            delta.apply(&mut self[resource], amounts[resource].into());
        }
    }

    /// The sum in 64 bits. A figure that is too large saturates.
    pub fn amounts(&self) -> Amounts {
        Amounts::from_fn(|resource| narrow(self[resource]))
    }
}

/// The oversubscribing replicas on a node that have one number of threads.
#[derive(Clone, Copy, Debug, PartialEq)]
struct SharedThreads {
    threads_each: Milli,
    replicas: u32,
}

/// The resources that replicas and tasks hold on one node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    pub by_replicas: Sum,
    pub by_tasks: Sum,
    /// The replicas that oversubscribe threads, sorted by their number of threads.
    shared: Vec<SharedThreads>,
    /// How much replicas and tasks hold of each named resource.
    pub named: BTreeMap<Name, u128>,
    /// The slots that tasks hold, indexed by [`JobType`].
    pub slots_by_type: [u64; 3],
    pub replicas: u32,
    /// How many of the replicas lead their domains.
    pub leaders: u32,
    pub tasks: u32,
}

impl Ledger {
    /// Adds one replica to the ledger, or removes it.
    pub(in crate::engine) fn count_replica(
        &mut self,
        delta: Delta,
        amounts: Amounts,
        oversubscribes: bool,
    ) {
        self.by_replicas.update(delta, amounts);
        delta.apply(&mut self.replicas, 1);
        if oversubscribes {
            let threads_each = amounts.threads;
            match self.shared.binary_search_by_key(&threads_each, |shared| shared.threads_each) {
                Ok(position) => delta.apply(&mut self.shared[position].replicas, 1),
                Err(position) => {
                    self.shared.insert(position, SharedThreads { threads_each, replicas: 1 })
                }
            }
            self.shared.retain(|shared| shared.replicas > 0);
        }
    }

    /// Adds one task to the ledger, or removes it.
    pub(in crate::engine) fn count_task(
        &mut self,
        delta: Delta,
        amounts: Amounts,
        job_type: JobType,
    ) {
        self.by_tasks.update(delta, amounts);
        delta.apply(&mut self.slots_by_type[job_type as usize], amounts.slots);
        delta.apply(&mut self.tasks, 1);
    }

    /// Adds the named resources of one replica or task, or removes them.
    pub(in crate::engine) fn count_named(&mut self, delta: Delta, resources: &Resources) {
        for (name, quantity) in resources {
            delta.apply(self.named.entry(name.clone()).or_default(), quantity.value.into());
        }
        if !resources.is_empty() {
            self.named.retain(|_, held| *held > 0);
        }
    }

    /// The threads of all the oversubscribing replicas together.
    pub fn shared_threads(&self) -> Milli {
        self.shared.iter().map(|shared| shared.threads_each * u64::from(shared.replicas)).sum()
    }

    /// The threads of the largest oversubscribing replica.
    pub fn largest_shared_threads(&self) -> Milli {
        self.shared.last().map_or(0, |shared| shared.threads_each)
    }
}
