//! A node: its keys, its capacity and its labels. The figures of its use are in `load.rs`.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::labels::{HOSTNAME, Labels, NODE, Selector, TOPOLOGY_ZONE, ZONE};
use crate::engine::model::ledger::{Amounts, Delta, Ledger, PerResource};
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::system::System;
use crate::engine::model::taints::Taint;
use crate::engine::model::units::{Bytes, CORE, Decimal, Milli};
use crate::engine::model::work::{Resources, WorkSpec};

/// The prefix of a tag that stands for particular machines. A copy of a node does not get such
/// tags.
pub const HOST_TAG: &str = "host:";

keywords!(
    /// Whether a node can run work.
    NodeState {
        Up = "up",
        /// The node keeps its work, but takes nothing new.
        Cordoned = "cordoned",
        /// The node holds nothing.
        Down = "down",
    }
);

keywords!(
    /// The type of task that a node is set aside for. Replicas ignore the mode.
    Mode {
        Authenticated = "authenticated",
        Anonymous = "anonymous",
        Asynchronous = "asynchronous",
        /// The node takes tasks of every type.
        Mixed = "mixed",
    }
);

keywords!(
    /// An action that no plan may take on a node.
    Exemption {
        /// No plan may remove the node.
        Removal = "removal",
        /// No plan may remove the node, or move work off it.
        Disruption = "disruption",
    }
);

spec!(
    /// The keys of a node. The `reserved_` amounts are held by things outside the model.
    NodeSpec,
    NodeOptions {
        cores: Milli = 0,
        /// The hardware threads of a host, which are the most vCPUs that one VM can have there.
        logical_cpus: Option<Milli> = None,
        memory: Bytes = 0,
        /// Adds to the memory that replicas may use. Tasks never use swap.
        swap: Bytes = 0,
        /// Caps memory and swap together.
        cgroup_limit: Option<Bytes> = None,
        gpus: u64 = 0,
        storage: Bytes = 0,
        /// By default, the node has a slot for each whole core, and at least one.
        slots: Option<u64> = None,
        mode: Mode = Mode::Mixed,
        group: Name = DEFAULT.into(),
        /// The set of nodes that this one fails together with, such as a rack.
        zone: Option<Name> = None,
        state: NodeState = NodeState::Up,
        /// The price for an hour.
        price: Option<Decimal> = None,
        /// Replaces the cluster's setting of the same name.
        memory_ratio: Option<Decimal> = None,
        /// Replaces the cluster's setting of the same name.
        threads_per_core: Option<Decimal> = None,
        reserved_memory: Bytes = 0,
        reserved_threads: Milli = 0,
        reserved_gpus: u64 = 0,
        reserved_storage: Bytes = 0,
        reserved_slots: u64 = 0,
        reserved_resources: Resources = Resources::new(),
        /// The words that the `on` key of work selects nodes by.
        tags: Vec<Name> = Vec::new(),
        /// Whether the node takes only work whose `on` names one of its tags.
        restricted: bool = false,
        note: Option<Name> = None,
        /// Whether fixes and plans must leave the node alone.
        protected: bool = false,
        exempt_from: Option<Exemption> = None,
        labels: Labels = Labels::new(),
        /// The named resources, such as FPGAs.
        resources: Resources = Resources::new(),
        /// How many volumes of each storage driver the node can attach.
        volume_limits: Resources = Resources::new(),
        taints: Vec<Taint> = Vec::new(),
        /// A task takes its threads in multiples of this, as Slurm hands out whole cores.
        cpus_per_core: u64 = 1,
        /// Slurm uses the nodes with a lower weight first.
        weight: u64 = 1,
        /// The kinds of named resource that Slurm's jobs need but do not use up.
        unconsumed: Vec<Name> = Vec::new(),
        /// The sets of nodes, such as those under one top switch, within which a Slurm job may
        /// span. A node that states none can be part of any.
        islands: Vec<Name> = Vec::new(),
        /// The user to whom Slurm has given the node, for jobs that are outside the model.
        slurm_owner: Option<Name> = None,
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

impl NodeSpec {
    /// The keys that `--like` copies to a new node. They leave out this node's identity and its
    /// current problems.
    pub fn template(&self) -> Self {
        let tags = self.tags.iter().filter(|tag| !tag.starts_with(HOST_TAG)).cloned().collect();
        let mut spec = Self {
            state: NodeState::Up,
            note: None,
            unmodelled: Vec::new(),
            protected: false,
            exempt_from: None,
            slurm_owner: None,
            tags,
            ..self.clone()
        };
        spec.taints.retain(|taint| !taint.is_temporary());
        spec.labels.remove(HOSTNAME);
        spec
    }

    /// Whether fixes and plans must leave the node's work where it is.
    pub fn keeps_its_work(&self) -> bool {
        self.protected || self.exempt_from == Some(Exemption::Disruption)
    }

    /// Returns a copy in another zone. Kubernetes' zone label changes too, if the node states it.
    pub fn in_zone(&self, zone: &Name) -> Self {
        let mut spec = Self { zone: Some(zone.clone()), ..self.clone() };
        if let Some(label) = spec.labels.get_mut(TOPOLOGY_ZONE) {
            *label = zone.clone();
        }
        spec
    }

    /// The amounts that things outside the model hold.
    pub fn reserved(&self) -> Amounts {
        Amounts {
            memory: self.reserved_memory,
            threads: self.reserved_threads,
            slots: self.reserved_slots,
            gpus: self.reserved_gpus,
            storage: self.reserved_storage,
        }
    }

    /// Whether the node's tags let in work that has this `on` key.
    pub fn admits(&self, on: &[Name]) -> bool {
        if on.is_empty() { !self.restricted } else { on.iter().any(|tag| self.tags.contains(tag)) }
    }
}

/// The amounts that are free on a node. A figure is negative if more is held than the node has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Free {
    /// The capacity less everything in use.
    pub all: PerResource<i64>,
    /// The memory that is free for a task, which cannot use swap.
    pub ram: i64,
    /// The threads that are free for an oversubscribing replica, which ignores others of its kind.
    pub threads_for_oversubscribing: i64,
}

/// A node in a cluster. The fields between `spec` and `ledger` follow from the spec and the
/// cluster's settings.
#[derive(Clone, Debug)]
pub struct Node {
    pub name: Name,
    pub spec: Arc<NodeSpec>,
    /// The amounts that the node has. The memory includes swap.
    pub capacity: Amounts,
    /// The memory without swap, within the cgroup limit.
    pub usable_ram: Bytes,
    pub memory_ratio: Decimal,
    pub threads_per_core: Decimal,
    /// The most threads that one replica may have here, if there is such a limit.
    pub logical_cpus: Option<Milli>,
    pub ledger: Ledger,
}

/// A set of nodes that a rule treats as one location, such as a zone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// The nodes that have this value of some label.
    Named(Name),
    /// The one node with this name. A node without a zone is also a zone by itself.
    Alone(Name),
}

impl Place {
    pub fn name(&self) -> &Name {
        let (Self::Named(name) | Self::Alone(name)) = self;
        name
    }
}

impl Node {
    /// Creates a node with nothing on it.
    pub fn new(name: Name, spec: Arc<NodeSpec>, settings: &Settings) -> Self {
        let limit = spec.cgroup_limit.unwrap_or(u64::MAX);
        let threads_per_core = spec.threads_per_core.unwrap_or(settings.threads_per_core);
        let runs_vms = System::from_source(settings.source.as_deref()).runs_vms();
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
            logical_cpus: spec.logical_cpus.or(runs_vms.then_some(spec.cores)),
            ledger: Ledger::default(),
            spec,
        }
    }

    pub fn is_up(&self) -> bool {
        self.spec.state == NodeState::Up
    }

    /// The place that consists of only this node.
    pub fn own_place(&self) -> Place {
        Place::Alone(self.name.clone())
    }

    /// The node's zone. A node without one is a zone by itself.
    pub fn zone(&self) -> Place {
        self.spec.zone.clone().map_or_else(|| self.own_place(), Place::Named)
    }

    /// The value of a label. The labels for the node's name and zone need not be stated.
    pub fn label(&self, key: &str) -> Option<&Name> {
        match key {
            NODE => Some(&self.name),
            ZONE => self.spec.zone.as_ref().or(Some(&self.name)),
            HOSTNAME => self.spec.labels.get(key).or(Some(&self.name)),
            TOPOLOGY_ZONE => self.spec.labels.get(key).or(self.spec.zone.as_ref()),
            _ => self.spec.labels.get(key),
        }
    }

    /// The place that the node shares with all nodes that have the same value of the label `over`.
    /// It is `None` if the node lacks the label.
    pub fn place(&self, over: &str) -> Option<Place> {
        match over {
            NODE => Some(self.own_place()),
            ZONE => Some(self.zone()),
            _ => self.label(over).cloned().map(Place::Named),
        }
    }

    /// Whether the node's labels meet every requirement of the selector.
    pub fn is_selected(&self, selector: &Selector) -> bool {
        selector
            .requirements()
            .all(|requirement| requirement.check.passes(self.label(&requirement.key)))
    }

    /// Whether any of the selectors matches the node. An empty list matches every node.
    pub fn is_selected_by_any(&self, selectors: &[Selector]) -> bool {
        selectors.is_empty() || selectors.iter().any(|selector| self.is_selected(selector))
    }

    /// Whether the node matches the work's `where` and `where_any`.
    pub fn suits(&self, work: &WorkSpec) -> bool {
        self.is_selected(&work.selector) && self.is_selected_by_any(&work.where_any)
    }

    /// Adds one replica or task to the node's ledger, or removes it.
    pub(in crate::engine) fn update(&mut self, delta: Delta, ask: Ask<'_>, settings: &Settings) {
        let amounts = ask.holds(self, settings);
        match ask.size {
            Sizing::Replica(spec) => self.ledger.count_replica(delta, amounts, spec.oversubscribe),
            Sizing::Task(spec) => self.ledger.count_task(delta, amounts, spec.job_type),
        }
        self.ledger.count_named(delta, ask.resources_on(self));
    }

    /// Rounds a task's threads and slots up to whole cores, because no two jobs share a core.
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
}
