//! A node, and the figures that follow from its keys and its ledger.

use std::sync::Arc;

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::labels::{HOSTNAME, Labels, NODE, Selector, TOPOLOGY_ZONE, ZONE};
use crate::engine::model::ledger::{Amounts, Delta, Ledger, PerResource, Resource};
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::spec::{Keyword, keywords, spec};
use crate::engine::model::taints::Taint;
use crate::engine::model::units::{Bytes, CORE, Decimal, Fraction, Milli, Name, narrow};
use crate::engine::model::work::{Resources, WorkSpec};

/// Begins a tag that stands for particular machines, which no new node can have.
pub const HOST_TAG: &str = "host:";

keywords!(NodeState { Up = "up", Cordoned = "cordoned", Down = "down", });

keywords!(Mode {
    Authenticated = "authenticated",
    Anonymous = "anonymous",
    Asynchronous = "asynchronous",
    Mixed = "mixed",
});

keywords!(
    /// What no plan may do to a node. `Disruption` includes removal.
    Exemption { Removal = "removal", Disruption = "disruption", }
);

spec!(NodeSpec, NodeOptions {
    cores: Milli = 0,
    memory: Bytes = 0,
    swap: Bytes = 0,
    cgroup_limit: Option<Bytes> = None,
    gpus: u64 = 0,
    storage: Bytes = 0,
    slots: Option<u64> = None,
    mode: Mode = Mode::Mixed,
    group: Name = DEFAULT.into(),
    zone: Option<Name> = None,
    state: NodeState = NodeState::Up,
    price: Option<Decimal> = None,
    memory_ratio: Option<Decimal> = None,
    threads_per_core: Option<Decimal> = None,
    reserved_memory: Bytes = 0,
    reserved_threads: Milli = 0,
    reserved_gpus: u64 = 0,
    reserved_storage: Bytes = 0,
    reserved_slots: u64 = 0,
    tags: Vec<Name> = Vec::new(),
    restricted: bool = false,
    note: Option<Name> = None,
    protected: bool = false,
    exempt_from: Option<Exemption> = None,
    labels: Labels = Labels::new(),
    resources: Resources = Resources::new(),
    taints: Vec<Taint> = Vec::new(),
    cpus_per_core: u64 = 1,
    weight: u64 = 1,
    unmodelled: Vec<Caveat> = Vec::new(),
});

impl NodeSpec {
    /// What `--like` copies: the machine and its place, without its present trouble.
    pub fn template(&self) -> Self {
        let tags = self.tags.iter().filter(|tag| !tag.starts_with(HOST_TAG)).cloned().collect();
        let mut spec = Self {
            state: NodeState::Up,
            note: None,
            unmodelled: Vec::new(),
            protected: false,
            tags,
            ..self.clone()
        };
        spec.exempt_from = None;
        spec.taints.retain(|taint| !taint.is_passing());
        spec.labels.remove(HOSTNAME);
        spec
    }

    /// Whether fixes and plans must leave the work on it where it is.
    pub fn keeps_its_work(&self) -> bool {
        self.protected || self.exempt_from == Some(Exemption::Disruption)
    }

    /// Kubernetes' label goes with the zone, if it is stated.
    pub fn in_zone(&self, zone: &Name) -> Self {
        let mut spec = Self { zone: Some(zone.clone()), ..self.clone() };
        spec.labels.get_mut(TOPOLOGY_ZONE).into_iter().for_each(|label| *label = zone.clone());
        spec
    }

    pub fn reserved(&self) -> Amounts {
        Amounts {
            memory: self.reserved_memory,
            threads: self.reserved_threads,
            slots: self.reserved_slots,
            gpus: self.reserved_gpus,
            storage: self.reserved_storage,
        }
    }

    /// Whether work bound to the tags `on`, or to none, may run here.
    pub fn admits(&self, on: &[Name]) -> bool {
        if on.is_empty() { !self.restricted } else { on.iter().any(|tag| self.tags.contains(tag)) }
    }
}

/// What is left on a node. A figure is negative where more is held than there is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Free {
    pub all: PerResource<i64>,
    /// Memory as a task sees it, without swap.
    pub ram: i64,
    /// Threads as an oversubscribing replica sees them.
    pub unheld_threads: i64,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: Name,
    pub spec: Arc<NodeSpec>,
    pub capacity: Amounts,
    pub usable_ram: Bytes,
    pub memory_ratio: Decimal,
    pub threads_per_core: Decimal,
    pub ledger: Ledger,
}

/// A value of some label; or a node, which is also the zone of one that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Named(Name),
    Alone(Name),
}

impl Place {
    pub fn name(&self) -> &Name {
        let (Self::Named(name) | Self::Alone(name)) = self;
        name
    }
}

impl Node {
    /// The node with nothing on it.
    pub fn new(name: Name, spec: Arc<NodeSpec>, settings: &Settings) -> Self {
        let limit = spec.cgroup_limit.unwrap_or(u64::MAX);
        let threads_per_core = spec.threads_per_core.unwrap_or(settings.threads_per_core);
        Self {
            name,
            capacity: Amounts {
                memory: spec.memory.saturating_add(spec.swap).min(limit),
                threads: threads_per_core.times(spec.cores),
                slots: spec.slots.unwrap_or((spec.cores / CORE).max(1)),
                gpus: spec.gpus,
                storage: spec.storage,
            },
            usable_ram: spec.memory.min(limit),
            memory_ratio: spec.memory_ratio.unwrap_or(settings.memory_ratio),
            threads_per_core,
            ledger: Ledger::default(),
            spec,
        }
    }

    pub fn is_up(&self) -> bool {
        self.spec.state == NodeState::Up
    }

    pub fn alone(&self) -> Place {
        Place::Alone(self.name.clone())
    }

    pub fn zone(&self) -> Place {
        self.spec.zone.clone().map_or_else(|| self.alone(), Place::Named)
    }

    pub fn label(&self, key: &str) -> Option<&Name> {
        match key {
            NODE => Some(&self.name),
            ZONE => self.spec.zone.as_ref().or(Some(&self.name)),
            HOSTNAME => self.spec.labels.get(key).or(Some(&self.name)),
            TOPOLOGY_ZONE => self.spec.labels.get(key).or(self.spec.zone.as_ref()),
            _ => self.spec.labels.get(key),
        }
    }

    /// What it has in common with the nodes that have the same value of the label `over`.
    pub fn place(&self, over: &str) -> Option<Place> {
        match over {
            NODE => Some(self.alone()),
            ZONE => Some(self.zone()),
            _ => self.label(over).cloned().map(Place::Named),
        }
    }

    pub fn is_selected(&self, selector: &Selector) -> bool {
        selector.0.iter().all(|requirement| requirement.check.passes(self.label(&requirement.key)))
    }

    /// With no selectors, every node is.
    pub fn is_selected_by_any(&self, selectors: &[Selector]) -> bool {
        selectors.is_empty() || selectors.iter().any(|selector| self.is_selected(selector))
    }

    /// By `where` and `where_any`.
    pub fn suits(&self, work: &WorkSpec) -> bool {
        self.is_selected(&work.selector) && self.is_selected_by_any(&work.where_any)
    }

    /// Counts one replica or task in or out of its ledger.
    pub(in crate::engine) fn update(&mut self, delta: Delta, work: Ask<'_>, settings: &Settings) {
        let holds = work.holds(self, settings);
        match work.size {
            Sizing::Replica(spec) => self.ledger.count_replica(delta, holds, spec.oversubscribe),
            Sizing::Task(spec) => self.ledger.count_task(delta, holds, spec.job_type),
        }
        self.ledger.count_named(delta, work.resources_on(self));
    }

    /// What a task takes where no two jobs share a core.
    pub fn in_whole_cores(&self, amounts: Amounts) -> Amounts {
        if self.spec.cpus_per_core == 1 {
            return amounts;
        }
        let threads = amounts
            .threads
            .checked_next_multiple_of(self.spec.cpus_per_core * CORE)
            .unwrap_or(u64::MAX);
        Amounts { threads, slots: amounts.slots.max(threads / CORE), ..amounts }
    }

    /// What is held of a named resource, and what there is.
    pub fn usage_of(&self, name: &str) -> (u64, u64) {
        let has = self.spec.resources.get(name).map_or(0, |quantity| quantity.value);
        (self.ledger.named.get(name).copied().map_or(0, narrow), has)
    }

    pub fn free_of(&self, name: &str) -> u64 {
        let (held, has) = self.usage_of(name);
        has.saturating_sub(held)
    }

    /// A named resource of which it holds more than it has.
    pub fn overdrawn(&self) -> Option<&Name> {
        self.ledger
            .named
            .iter()
            .find(|&(name, &held)| held > self.usage_of(name).1.into())
            .map(|(name, _)| name)
    }

    pub fn is_overcommitted(&self, exact_fit: bool) -> bool {
        self.overcommitted(exact_fit).is_some() || self.overdrawn().is_some()
    }

    pub fn used(&self) -> Amounts {
        let reserved = self.spec.reserved();
        Amounts::from_fn(|r| {
            narrow(u128::from(reserved[r]) + self.ledger.by_replicas[r] + self.ledger.by_tasks[r])
        })
    }

    pub fn free(&self) -> Free {
        let used = self.used();
        let less = |capacity: u64, used: u64| {
            (i128::from(capacity) - i128::from(used)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
        };
        Free {
            all: PerResource::from_fn(|r| less(self.capacity[r], used[r])),
            ram: less(self.usable_ram, used.memory),
            unheld_threads: less(
                self.capacity.threads,
                used.threads - self.ledger.shared_threads(),
            ),
        }
    }

    /// The common resource of which the node holds more than the tests would ever have let in.
    pub fn overcommitted(&self, exact_fit: bool) -> Option<Resource> {
        if self.spec.state == NodeState::Down {
            return None;
        }
        let (free, by_tasks) = (self.free(), self.ledger.by_tasks.memory);
        // Only a task may take the last byte, and only replicas may reach into swap.
        let brim = free.all.memory == 0 && !exact_fit && self.ledger.replicas > 0 && by_tasks == 0;
        let swapping = by_tasks > 0
            && by_tasks + u128::from(self.spec.reserved_memory) > self.usable_ram.into();
        Resource::ALL.iter().copied().find(|&resource| match resource {
            Resource::Memory => free.all.memory < 0 || brim || swapping,
            Resource::Threads => {
                i128::from(free.unheld_threads) < self.ledger.widest_shared().into()
            }
            _ => free.all[resource] < 0,
        })
    }

    /// The larger of the memory and thread fractions with `more` added and `less` taken away.
    pub fn fullness_after(&self, more: Amounts, less: Amounts) -> Fraction {
        let used = self.used();
        let part = |r| {
            Fraction::new(used[r].saturating_add(more[r]).saturating_sub(less[r]), self.capacity[r])
        };
        part(Resource::Memory).max(part(Resource::Threads))
    }

    pub fn fullness(&self) -> Fraction {
        self.fullness_after(Amounts::default(), Amounts::default())
    }

    /// The resource nearest to running out.
    pub fn binding(&self) -> Option<Resource> {
        let used = self.used();
        let held = Resource::ALL.iter().rev().copied().filter(|&r| used[r] > 0);
        held.max_by_key(|&r| Fraction::new(used[r], self.capacity[r]))
    }
}
