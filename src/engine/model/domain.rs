//! A replicated data domain: its keys, and the size of one replica.

use crate::engine::model::cluster::Cluster;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::refusal::{Kind, Refusal};
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::spec::{Spec, keywords, spec};
use crate::engine::model::table::NodeId;
use crate::engine::model::timers::Timers;
use crate::engine::model::units::{Bytes, CORE, Decimal, Milli, Name, Scale, Seconds, Time};
use crate::engine::model::work::{WorkOptions, WorkSpec};

keywords!(DomainState { Active = "active", Idle = "idle", Disabled = "disabled", });

keywords!(Spread { Node = "node", Zone = "zone", });

keywords!(Health { Ok = "ok", Degraded = "degraded", Down = "down", });

spec!(
    /// A profile is a spec too, in which only the keys up to `spread` are set.
    DomainSpec,
    DomainOptions {
        replicas: u64 = 1,
        threads: Milli = 4 * CORE,
        cache: Bytes = 0,
        oversubscribe: bool = false,
        read_only: bool = false,
        auto_idle: bool = false,
        idle_timeout: Seconds = 600,
        spread: Spread = Spread::Node,
        profile: Name = DEFAULT.into(),
        index: Bytes = 0,
        memory: Option<Bytes> = None,
        group: Name = DEFAULT.into(),
        state: DomainState = DomainState::Active,
        traffic: Option<Seconds> = None,
        on: Vec<Name> = Vec::new(),
        note: Option<Name> = None,
        protected: bool = false,
        /// Only on the way in and out; a stored domain has `hosts`.
        nodes: Vec<Name> = Vec::new(),
        gpus: u64 = 0,
        storage: Bytes = 0,
        priority: i64 = 0,
    } + work: WorkSpec, WorkOptions
);

impl DomainSpec {
    pub fn cache_on(&self, usable_ram: Bytes) -> Bytes {
        if self.cache == 0 { usable_ram / 10 } else { self.cache }
    }

    pub fn footprint(&self, memory_ratio: Decimal, usable_ram: Bytes) -> Bytes {
        self.memory.unwrap_or_else(|| {
            memory_ratio.times(self.index).saturating_add(self.cache_on(usable_ram))
        })
    }

    /// What one replica takes from a node's ledger.
    pub fn holds(&self, node: &Node, settings: &Settings) -> Amounts {
        self.holds_with(self.footprint(node.memory_ratio, node.usable_ram), settings)
    }

    pub fn holds_with(&self, footprint: Bytes, settings: &Settings) -> Amounts {
        Amounts {
            memory: footprint,
            threads: self.threads,
            slots: settings.replica_slots,
            gpus: self.gpus,
            storage: self.storage,
        }
    }

    /// A cache of 0 means a tenth of the node, and a stated one never shrinks to it.
    pub fn scaled(&self, scale: Scale) -> Self {
        let scaled = |size| scale.of(size, crate::engine::model::limits::SIZE);
        Self {
            index: scaled(self.index),
            cache: scaled(self.cache),
            memory: self.memory.map(scaled),
            ..self.clone()
        }
    }

    /// This domain with every key that a profile sets taken from `profile`.
    pub(in crate::engine) fn on_profile(&self, profile: &Self) -> Self {
        let Self {
            replicas,
            threads,
            cache,
            oversubscribe,
            read_only,
            auto_idle,
            idle_timeout,
            spread,
            ..
        } = *profile;
        let profile = profile.profile.clone();
        Self {
            replicas,
            threads,
            cache,
            oversubscribe,
            read_only,
            auto_idle,
            idle_timeout,
            spread,
            profile,
            ..self.clone()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Domain {
    pub name: Name,
    pub spec: DomainSpec,
    /// In file order.
    pub hosts: Vec<NodeId>,
    pub leader: Option<NodeId>,
    pub timers: Timers,
    /// When it next idles, or is woken by traffic.
    pub due: Option<Time>,
}

impl Domain {
    /// A domain that is on no node.
    pub fn unplaced(name: Name, spec: DomainSpec, timers: Timers) -> Self {
        Self { name, spec, hosts: Vec::new(), leader: None, timers, due: None }
    }

    pub fn is_active(&self) -> bool {
        self.spec.state == DomainState::Active
    }

    pub fn is_on(&self, node: NodeId) -> bool {
        self.hosts.binary_search(&node).is_ok()
    }

    pub fn missing(&self) -> u64 {
        if self.is_active() {
            self.spec.replicas.saturating_sub(self.hosts.len() as u64)
        } else {
            0
        }
    }

    pub fn health(&self) -> Option<Health> {
        self.is_active().then(|| match self.missing() {
            0 => Health::Ok,
            _ if self.hosts.is_empty() => Health::Down,
            _ => Health::Degraded,
        })
    }

    /// The leader, then the followers in file order.
    pub fn hosts_from_leader(&self) -> impl Iterator<Item = NodeId> {
        self.leader
            .into_iter()
            .chain(self.hosts.iter().copied().filter(|&host| Some(host) != self.leader))
    }
}

impl Cluster {
    /// What the domain's first replica holds, if it has one.
    pub fn replica_holds(&self, domain: &Domain) -> Option<Amounts> {
        domain.hosts.first().map(|&host| domain.spec.holds(&self.nodes[host], &self.settings))
    }

    pub fn profile(&self, name: &Name) -> Result<&DomainSpec, Refusal> {
        self.profiles
            .named(name)
            .map(|profile| &profile.spec)
            .ok_or_else(|| Refusal::not_found(Kind::Profile, name))
    }

    /// The stated keys over those of the profile.
    pub fn domain_spec(&self, options: &DomainOptions) -> Result<DomainSpec, Refusal> {
        Ok(self.profile(options.profile.as_ref().unwrap_or(&DEFAULT.into()))?.with(options))
    }
}
