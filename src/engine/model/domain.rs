//! A domain, which is a replicated data service: its keys, its replicas and the size of each.

use crate::engine::model::ledger::Amounts;
use crate::engine::model::limits;
use crate::engine::model::node::Node;
use crate::engine::model::refusal::Kind;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::spec::{Spec, keywords, spec};
use crate::engine::model::table::NodeId;
use crate::engine::model::timers::Timers;
use crate::engine::model::units::{Bytes, CORE, Decimal, Milli, Scale, Scaled, Seconds, Time};
use crate::engine::model::work::{WorkOptions, WorkSpec};
use crate::engine::{Cluster, Name, Refusal};

keywords!(
    /// Whether a domain is running. Only an active domain has replicas.
    DomainState {
        Active = "active",
        /// The domain has given up its replicas until it is queried or woken.
        Idle = "idle",
        /// The domain stays off until it is enabled.
        Disabled = "disabled",
    }
);

keywords!(
    /// Whether each replica of a domain needs its own node, or its own zone.
    Spread {
        Node = "node",
        Zone = "zone",
    }
);

keywords!(
    /// Whether an active domain has all of its replicas, some of them, or none.
    Health {
        Ok = "ok",
        Degraded = "degraded",
        Down = "down",
    }
);

spec!(
    /// The keys of a domain. A profile is a spec too, in which only the keys up to `spread` are
    /// set.
    DomainSpec,
    DomainOptions {
        /// How many replicas the domain should have, counting the leader.
        replicas: u64 = 1,
        /// The threads of each replica.
        threads: Milli = 4 * CORE,
        /// The cache of each replica. 0 means a tenth of the node's RAM.
        cache: Bytes = 0,
        /// Whether a replica shares its threads with other oversubscribing domains.
        oversubscribe: bool = false,
        /// Whether the domain runs without a leader.
        read_only: bool = false,
        /// Whether the domain idles after `idle_timeout` without a query.
        auto_idle: bool = false,
        idle_timeout: Seconds = 600,
        spread: Spread = Spread::Node,
        /// The profile that unstated keys came from.
        profile: Name = DEFAULT.into(),
        /// The size of the index. A replica takes `memory_ratio` times this, plus its cache.
        index: Bytes = 0,
        /// The memory of each replica. If stated, it replaces the formula of index and cache.
        memory: Option<Bytes> = None,
        group: Name = DEFAULT.into(),
        state: DomainState = DomainState::Active,
        /// The time between the queries that the domain receives by itself.
        traffic: Option<Seconds> = None,
        /// The tags of which a replica's node must have one.
        on: Vec<Name> = Vec::new(),
        note: Option<Name> = None,
        /// Whether fixes and plans must leave the domain alone.
        protected: bool = false,
        /// The nodes of the replicas, as a file or a command states them. A domain in a cluster has
        /// [`Domain::hosts`] instead.
        nodes: Vec<Name> = Vec::new(),
        gpus: u64 = 0,
        storage: Bytes = 0,
        /// Higher is placed first, and preempted last.
        priority: i64 = 0,
    } + work: WorkSpec, WorkOptions
);

impl DomainSpec {
    /// The cache of a replica on a node with this much RAM.
    pub fn cache_on(&self, usable_ram: Bytes) -> Bytes {
        if self.cache == 0 { usable_ram / 10 } else { self.cache }
    }

    /// The memory of a replica on a node with this ratio and this much RAM.
    pub fn footprint(&self, memory_ratio: Decimal, usable_ram: Bytes) -> Bytes {
        self.memory.unwrap_or_else(|| {
            memory_ratio.times(self.index).saturating_add(self.cache_on(usable_ram))
        })
    }

    /// The amounts that one replica takes from the ledger of `node`.
    pub fn holds(&self, node: &Node, settings: &Settings) -> Amounts {
        self.holds_with(self.footprint(node.memory_ratio, node.usable_ram), settings)
    }

    /// The amounts that one replica takes if its memory is `footprint`.
    pub fn holds_with(&self, footprint: Bytes, settings: &Settings) -> Amounts {
        Amounts {
            memory: footprint,
            threads: self.threads,
            slots: settings.replica_slots,
            gpus: self.gpus,
            storage: self.storage,
        }
    }

    /// Returns a copy with the index, cache and memory scaled, or the threads if the scale is only
    /// for CPU. A stated cache never shrinks to 0, because 0 means a tenth of the node.
    pub fn scaled(&self, scale: Scale) -> Self {
        if scale.only == Some(Scaled::Cpu) {
            return Self { threads: scale.of(self.threads, limits::COUNT * CORE), ..self.clone() };
        }
        let scaled = |size| scale.of(size, limits::SIZE);
        Self {
            index: scaled(self.index),
            cache: scaled(self.cache),
            memory: self.memory.map(scaled),
            ..self.clone()
        }
    }

    /// Returns a copy in which every key that a profile sets is taken from `profile`.
    pub(in crate::engine) fn on_profile(&self, profile: &Self) -> Self {
        Self {
            replicas: profile.replicas,
            threads: profile.threads,
            cache: profile.cache,
            oversubscribe: profile.oversubscribe,
            read_only: profile.read_only,
            auto_idle: profile.auto_idle,
            idle_timeout: profile.idle_timeout,
            spread: profile.spread,
            profile: profile.profile.clone(),
            ..self.clone()
        }
    }
}

/// A domain in a cluster, and where its replicas are.
#[derive(Clone, Debug)]
pub struct Domain {
    pub name: Name,
    pub spec: DomainSpec,
    /// The nodes that have a replica, in file order.
    pub hosts: Vec<NodeId>,
    /// The node of the leading replica. A read-only domain has none.
    pub leader: Option<NodeId>,
    pub timers: Timers,
    /// When the domain next idles, or is woken by traffic.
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

    /// Whether the domain has a replica on `node`.
    pub fn is_on(&self, node: NodeId) -> bool {
        self.hosts.binary_search(&node).is_ok()
    }

    /// How many more replicas the domain needs. One that is not active needs none.
    pub fn missing(&self) -> u64 {
        if self.is_active() {
            self.spec.replicas.saturating_sub(self.hosts.len() as u64)
        } else {
            0
        }
    }

    /// Only an active domain has a health.
    pub fn health(&self) -> Option<Health> {
        if !self.is_active() {
            None
        } else if self.missing() == 0 {
            Some(Health::Ok)
        } else if self.hosts.is_empty() {
            Some(Health::Down)
        } else {
            Some(Health::Degraded)
        }
    }

    /// The node of the leader, and then the nodes of the followers in file order.
    pub fn hosts_from_leader(&self) -> impl Iterator<Item = NodeId> {
        self.leader
            .into_iter()
            .chain(self.hosts.iter().copied().filter(|&host| Some(host) != self.leader))
    }
}

impl Cluster {
    /// The amounts that the domain's first replica takes from its node, if it has a replica.
    pub fn replica_holds(&self, domain: &Domain) -> Option<Amounts> {
        domain.hosts.first().map(|&host| domain.spec.holds(&self.nodes[host], &self.settings))
    }

    /// Looks up a profile by name.
    pub fn profile(&self, name: &Name) -> Result<&DomainSpec, Refusal> {
        self.profiles
            .named(name)
            .map(|profile| &profile.spec)
            .ok_or_else(|| Refusal::not_found(Kind::Profile, name))
    }

    /// Builds a domain's spec from the stated keys. Its profile supplies the other keys.
    pub fn domain_spec(&self, options: &DomainOptions) -> Result<DomainSpec, Refusal> {
        Ok(self.profile(options.profile.as_ref().unwrap_or(&DEFAULT.into()))?.with(options))
    }
}
