//! What a node has, and who holds it.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use crate::engine::model::spec::{Keyword, keywords};
use crate::engine::model::units::{Milli, Name, narrow};
use crate::engine::model::work::Resources;

keywords!(Resource { Memory = "memory", Threads = "threads", Slots = "slots", Gpus = "gpus", Storage = "storage", });

/// One figure for each resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PerResource<T> {
    pub memory: T,
    pub threads: T,
    pub slots: T,
    pub gpus: T,
    pub storage: T,
}

pub type Amounts = PerResource<u64>;

/// An exact sum of amounts.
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

/// Whether something enters or leaves a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delta {
    Add,
    Remove,
}

impl Delta {
    pub fn apply<T: std::ops::AddAssign + std::ops::SubAssign>(self, sum: &mut T, amount: T) {
        match self {
            Self::Add => *sum += amount,
            Self::Remove => *sum -= amount,
        }
    }

    pub fn apply_to_set<K: Ord + Clone>(self, set: &mut imbl::OrdSet<K>, key: K) {
        match self {
            Self::Add => set.insert(key),
            Self::Remove => set.remove(&key),
        };
    }
}

impl Sum {
    pub fn update(&mut self, delta: Delta, amounts: Amounts) {
        for &resource in Resource::ALL {
            delta.apply(&mut self[resource], amounts[resource].into());
        }
    }

    pub fn amounts(&self) -> Amounts {
        Amounts::from_fn(|resource| narrow(self[resource]))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    pub by_replicas: Sum,
    pub by_tasks: Sum,
    /// The threads of oversubscribing replicas, as (threads of one, how many), smallest first.
    shared: Vec<(Milli, u32)>,
    /// What replicas and tasks hold of each named resource.
    pub named: BTreeMap<Name, u128>,
    /// Slots held by tasks, by `JobType`.
    pub slots_by_type: [u64; 3],
    pub replicas: u32,
    pub leaders: u32,
    pub tasks: u32,
}

impl Ledger {
    pub(in crate::engine) fn count_replica(
        &mut self,
        delta: Delta,
        amounts: Amounts,
        oversubscribes: bool,
    ) {
        self.by_replicas.update(delta, amounts);
        delta.apply(&mut self.replicas, 1);
        if oversubscribes {
            match self.shared.binary_search_by_key(&amounts.threads, |&(threads, _)| threads) {
                Ok(at) => delta.apply(&mut self.shared[at].1, 1),
                Err(at) => self.shared.insert(at, (amounts.threads, 1)),
            }
            self.shared.retain(|&(_, count)| count > 0);
        }
    }

    pub(in crate::engine) fn count_task(
        &mut self,
        delta: Delta,
        amounts: Amounts,
        kind: crate::engine::model::job::spec::JobType,
    ) {
        self.by_tasks.update(delta, amounts);
        delta.apply(&mut self.slots_by_type[kind as usize], amounts.slots);
        delta.apply(&mut self.tasks, 1);
    }

    pub(in crate::engine) fn count_named(&mut self, delta: Delta, resources: &Resources) {
        for (name, quantity) in resources {
            delta.apply(self.named.entry(name.clone()).or_default(), quantity.value.into());
        }
        if !resources.is_empty() {
            self.named.retain(|_, held| *held > 0);
        }
    }

    pub fn shared_threads(&self) -> Milli {
        self.shared.iter().map(|&(threads, count)| threads * u64::from(count)).sum()
    }

    pub fn widest_shared(&self) -> Milli {
        self.shared.last().map_or(0, |&(threads, _)| threads)
    }
}
