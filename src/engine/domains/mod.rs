//! The life cycle of a domain. This file creates, clones, idles, wakes and deletes domains.

pub mod configure;
pub mod moves;
pub mod profiles;

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::command::{DomainVerb, numbered_names};
use crate::engine::model::domain::{Domain, DomainSpec, DomainState, Spread};
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::Kind;
use crate::engine::model::shortage::{OwnedAsk, Shortage};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::timers::Timers;
use crate::engine::place::placer::Placement;
use crate::engine::{Cluster, Name, Refusal};

/// Checks that the domain is in one of the `allowed` states.
fn check_state(domain: &Domain, allowed: &[DomainState]) -> Result<(), Refusal> {
    let state = domain.spec.state;
    if allowed.contains(&state) {
        return Ok(());
    }
    Err(Refusal::WrongState { kind: Kind::Domain, name: domain.name.clone(), state: state.word() })
}

impl DomainVerb {
    /// Checks that the domain is in a state to which this verb applies.
    fn check(self, domain: &Domain) -> Result<(), Refusal> {
        use DomainState::{Active, Disabled, Idle};
        let allowed: &[DomainState] = match self {
            Self::Idle => &[Active],
            Self::Wake => &[Idle],
            Self::Query | Self::Disable => &[Active, Idle],
            Self::Enable => &[Disabled],
            Self::Delete => DomainState::ALL,
        };
        check_state(domain, allowed)
    }
}

impl Cluster {
    /// Checks that each replica has at least the cluster's `min_threads`.
    pub fn check_threads(&self, domain: &Name, spec: &DomainSpec) -> Result<(), Refusal> {
        let minimum = self.settings.min_threads;
        if spec.threads < minimum {
            Err(Refusal::TooFewThreads { domain: domain.clone(), threads: spec.threads, minimum })
        } else {
            Ok(())
        }
    }

    /// Checks that the group has a node for each replica, and under zone spread a zone for each.
    /// Nodes count whatever their state.
    fn check_enough_nodes_and_zones(&self, domain: &Domain) -> Result<(), Refusal> {
        let spec = &domain.spec;
        let group = self.groups.get(&spec.group);
        let nodes = group.map_or(0, |group| group.nodes);
        let zones = group.map_or(0, |group| group.zones());
        let shortage = || {
            let wanted = spec.replicas - domain.hosts.len() as u64;
            let found = self.pick_nodes(domain, wanted);
            Box::new(Shortage::after_finding(
                self,
                OwnedAsk::Replica(domain.clone()),
                wanted,
                found,
            ))
        };
        if spec.replicas > nodes {
            return Err(Refusal::TooFewPlaces { zones: false, has: nodes, shortage: shortage() });
        }
        if spec.spread == Spread::Zone && spec.replicas > zones {
            return Err(Refusal::TooFewPlaces { zones: true, has: zones, shortage: shortage() });
        }
        Ok(())
    }

    /// Nodes for `count` more replicas, or a refusal if any of them finds none.
    fn require_nodes(&self, domain: &Domain, count: u64) -> Result<Placement, Refusal> {
        let placement = self.replica_placer(domain).place(count);
        if placement.nodes.len() as u64 == count {
            return Ok(placement);
        }
        Err(Shortage::after_finding(
            self,
            OwnedAsk::Replica(domain.clone()),
            count,
            placement.nodes,
        )
        .into())
    }

    /// The nodes that a domain with no replicas yet would get, or the reason why it would be
    /// refused.
    pub fn admit_domain(&self, domain: &Domain) -> Result<Placement, Refusal> {
        self.check_threads(&domain.name, &domain.spec)?;
        self.check_enough_nodes_and_zones(domain)?;
        self.require_nodes(domain, domain.spec.replicas)
    }
}

impl Change<'_> {
    /// Adds a domain with no replica on any node.
    pub fn insert_domain(
        &mut self,
        name: &Name,
        spec: DomainSpec,
        timers: Timers,
    ) -> Result<DomainId, Refusal> {
        if self.cluster.domains.id(name).is_some() {
            return Err(Refusal::Exists { kind: Kind::Domain, name: name.clone() });
        }
        if self.cluster.domains.len() as u64 >= limits::DOMAINS {
            return Err(Limit::Domains.into());
        }
        let domain =
            Domain::unplaced(name.clone(), DomainSpec { nodes: Vec::new(), ..spec }, timers);
        let id = self.cluster.domains.push(name.clone(), domain);
        self.count_work_keys(WorkId::Domain(id), Delta::Add);
        // An empty edit starts the domain's timer, and lists it as incomplete.
        self.edit_domain(id, |_| {});
        self.record_event(EventKind::DomainCreated, name, None);
        Ok(id)
    }

    /// Creates `count` equal domains. If one finds no room, the refusal counts the replicas of all.
    pub fn create_domains(
        &mut self,
        name: &Name,
        count: u64,
        spec: &DomainSpec,
    ) -> Result<(), Refusal> {
        // An estate's groups are real clusters, so one without hosts is a mistyped name.
        let has_hosts = self.cluster.groups.get(&spec.group).is_some_and(|group| group.nodes > 0);
        if self.cluster.system().runs_vms() && !has_hosts {
            return Err(Refusal::not_found(Kind::Group, &spec.group));
        }
        for (created, name) in (0..).zip(numbered_names(name, count)) {
            if self.cancel.is_cancelled() {
                return Err(Refusal::Cancelled);
            }
            let mut result = self.create_domain(&name, spec.clone());
            if let Err(Refusal::NoCapacity(shortage)) = &mut result
                && count > 1
            {
                shortage.progress.wanted = count * spec.replicas;
                shortage.progress.fit += created * spec.replicas;
            }
            result?;
        }
        Ok(())
    }

    /// Adds a domain and places all its replicas, first on the nodes that its `nodes` key names.
    pub fn create_domain(&mut self, name: &Name, spec: DomainSpec) -> Result<(), Refusal> {
        let pinned_nodes = self.cluster.pinned_replicas(&spec)?;
        let id = self.insert_domain(name, spec, Timers::starting(self.cluster.now()))?;
        let domain = &self.cluster.domains[id];
        self.cluster.check_threads(name, &domain.spec)?;
        self.cluster.check_enough_nodes_and_zones(domain)?;
        for node in pinned_nodes {
            self.place_on_named_node(id, node)?;
        }
        self.place_more_replicas(id, self.cluster.domains[id].missing())
    }

    /// Places a replica on a node that a command names, if the node passes the rules. The nodes
    /// that a file names are not tested.
    fn place_on_named_node(&mut self, id: DomainId, node: NodeId) -> Result<(), Refusal> {
        let cluster = &self.cluster;
        let domain = &cluster.domains[id];
        if !cluster.replica_placer(domain).passes(&cluster.nodes[node]) {
            return Err(
                Shortage::on_named_node(cluster, OwnedAsk::Replica(domain.clone()), node).into()
            );
        }
        self.place_replicas(id, &[node]);
        Ok(())
    }

    /// Places `count` more replicas, or refuses.
    fn place_more_replicas(&mut self, id: DomainId, count: u64) -> Result<(), Refusal> {
        let nodes =
            self.preempt_victims(self.cluster.require_nodes(&self.cluster.domains[id], count)?);
        self.place_replicas(id, &nodes);
        Ok(())
    }

    /// Creates an active, unprotected domain with the keys of an existing one.
    pub fn clone_domain(&mut self, name: &Name, new: &Name) -> Result<(), Refusal> {
        let original = self
            .cluster
            .domains
            .named(name)
            .ok_or_else(|| Refusal::not_found(Kind::Domain, name))?;
        self.create_domain(
            new,
            DomainSpec { state: DomainState::Active, protected: false, ..original.spec.clone() },
        )
    }

    /// Applies a verb to each domain that the name or glob picks out.
    pub fn act_on_domains(&mut self, verb: DomainVerb, pattern: &Name) -> Result<(), Refusal> {
        for id in self.cluster.select_domains(pattern, |domain| verb.check(domain))? {
            self.act_on_domain(verb, id)?;
        }
        Ok(())
    }

    /// Applies a verb to one domain. A refusal changes nothing, so that the clock can go on after a
    /// wake is refused.
    pub fn act_on_domain(&mut self, verb: DomainVerb, id: DomainId) -> Result<(), Refusal> {
        let now = self.cluster.now();
        let name = self.cluster.domains[id].name.clone();
        match verb {
            DomainVerb::Idle => self.deactivate(id, DomainState::Idle, EventKind::Idled),
            DomainVerb::Disable => self.deactivate(id, DomainState::Disabled, EventKind::Disabled),
            DomainVerb::Delete => {
                self.deactivate(id, DomainState::Disabled, EventKind::DomainDeleted);
                self.count_work_keys(WorkId::Domain(id), Delta::Remove);
                self.cluster.domains.remove(&name);
            }
            DomainVerb::Query if self.cluster.domains[id].is_active() => {
                self.edit_domain(id, |domain| domain.timers.queried = now);
                self.record_event(EventKind::Queried, &name, None);
            }
            DomainVerb::Wake | DomainVerb::Query => self.activate(id, EventKind::Woken)?,
            DomainVerb::Enable => self.activate(id, EventKind::Enabled)?,
        }
        Ok(())
    }

    /// Makes an idle or disabled domain active, if all its replicas find nodes.
    fn activate(&mut self, id: DomainId, event: EventKind) -> Result<(), Refusal> {
        let placement = self.cluster.admit_domain(&self.cluster.domains[id])?;
        let now = self.cluster.now();
        self.edit_domain(id, |domain| {
            domain.spec.state = DomainState::Active;
            domain.timers.queried = now;
        });
        self.record_event(event, &self.cluster.domains[id].name.clone(), None);
        let nodes = self.preempt_victims(placement);
        self.place_replicas(id, &nodes);
        Ok(())
    }

    /// Makes a domain idle or disabled, and takes all its replicas off their nodes.
    fn deactivate(&mut self, id: DomainId, state: DomainState, event: EventKind) {
        let Domain { name, hosts, .. } = self.cluster.domains[id].clone();
        self.record_event(event, &name, None);
        self.edit_domain(id, |domain| domain.spec.state = state);
        for host in hosts {
            self.remove_replica(id, host, EventKind::ReplicaRemoved);
        }
    }
}
