//! Creates, clones, idles, wakes and deletes domains.

pub mod configure;
pub mod moves;
pub mod profiles;

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::command::DomainVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::{Kind, Refusal};
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::units::Name;
use crate::engine::place::placer::Placement;

fn in_state(domain: &Domain, states: &[DomainState]) -> Result<(), Refusal> {
    let state = domain.spec.state;
    if states.contains(&state) {
        Ok(())
    } else {
        Err(Refusal::WrongState {
            kind: Kind::Domain,
            name: domain.name.clone(),
            state: state.word(),
        })
    }
}

impl DomainVerb {
    fn check(self, domain: &Domain) -> Result<(), Refusal> {
        use DomainState::{Active, Disabled, Idle};
        let from: &[DomainState] = match self {
            Self::Idle => &[Active],
            Self::Wake => &[Idle],
            Self::Query | Self::Disable => &[Active, Idle],
            Self::Enable => &[Disabled],
            Self::Delete => DomainState::ALL,
        };
        in_state(domain, from)
    }
}

impl Cluster {
    pub fn check_threads(&self, domain: &Name, spec: &DomainSpec) -> Result<(), Refusal> {
        let minimum = self.settings.min_threads;
        if spec.threads < minimum {
            Err(Refusal::TooFewThreads { domain: domain.clone(), threads: spec.threads, minimum })
        } else {
            Ok(())
        }
    }

    /// Are there enough nodes and zones, whatever state they are in?
    pub(super) fn check_places(&self, domain: &Domain) -> Result<(), Refusal> {
        let (spec, group) = (&domain.spec, self.groups.get(&domain.spec.group));
        let (nodes, zones) = group.map_or((0, 0), |group| (group.nodes, group.zones()));
        let (zones, has) = match spec.replicas {
            wanted if wanted > nodes => (false, nodes),
            wanted if wanted > zones && spec.spread == Spread::Zone => (true, zones),
            _ => return Ok(()),
        };
        let wanted = spec.replicas - domain.hosts.len() as u64;
        let shortage = Box::new(Shortage::after(
            self,
            OwnedAsk::Replica(domain.clone()),
            wanted,
            self.pick_nodes(domain, wanted),
        ));
        Err(Refusal::TooFewPlaces { zones, has, shortage })
    }

    /// Nodes for `count` more replicas, all or none.
    pub(super) fn require_nodes(&self, domain: &Domain, count: u64) -> Result<Placement, Refusal> {
        match self.replica_placer(domain).place(count) {
            placement if placement.nodes.len() as u64 == count => Ok(placement),
            placement => Err(Shortage::after(
                self,
                OwnedAsk::Replica(domain.clone()),
                count,
                placement.nodes,
            )
            .into()),
        }
    }

    /// Where a domain that is on no node would go, or why it would be refused.
    pub fn admit(&self, domain: &Domain) -> Result<Placement, Refusal> {
        self.check_threads(&domain.name, &domain.spec)?;
        self.check_places(domain)?;
        self.require_nodes(domain, domain.spec.replicas)
    }
}

impl Change<'_> {
    pub(in crate::engine) fn insert_domain(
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
        self.count_work(WorkId::Domain(id), Delta::Add);
        self.edit_domain(id, |_| {});
        self.record_event(EventKind::DomainCreated, name, None);
        Ok(id)
    }

    pub(in crate::engine) fn create(
        &mut self,
        name: &Name,
        spec: DomainSpec,
    ) -> Result<(), Refusal> {
        let named = self.cluster.pinned_replicas(&spec)?;
        let id = self.insert_domain(name, spec, Timers::starting(self.cluster.now()))?;
        let domain = &self.cluster.domains[id];
        self.cluster.check_threads(name, &domain.spec)?;
        self.cluster.check_places(domain)?;
        named.into_iter().try_for_each(|node| self.place_named(id, node))?;
        self.place_more(id, self.cluster.domains[id].missing())
    }

    /// Tests a node that a command names, as a file does not.
    fn place_named(&mut self, id: DomainId, node: NodeId) -> Result<(), Refusal> {
        let (cluster, domain) = (&self.cluster, &self.cluster.domains[id]);
        if cluster.replica_placer(domain).room(&cluster.nodes[node]).count == 0 {
            let need = OwnedAsk::Replica(domain.clone());
            return Err(Shortage::new(
                cluster,
                need,
                Candidates::Named(vec![node]),
                Progress::none_of(1),
            )
            .into());
        }
        self.place_replicas(id, &[node]);
        Ok(())
    }

    /// Places `count` more replicas, or refuses.
    pub(super) fn place_more(&mut self, id: DomainId, count: u64) -> Result<(), Refusal> {
        let nodes =
            self.preempt_victims(self.cluster.require_nodes(&self.cluster.domains[id], count)?);
        self.place_replicas(id, &nodes);
        Ok(())
    }

    pub(in crate::engine) fn clone_domain(
        &mut self,
        name: &Name,
        new: &Name,
    ) -> Result<(), Refusal> {
        let source = self
            .cluster
            .domains
            .named(name)
            .ok_or_else(|| Refusal::not_found(Kind::Domain, name))?;
        self.create(
            new,
            DomainSpec { state: DomainState::Active, protected: false, ..source.spec.clone() },
        )
    }

    pub(in crate::engine) fn act_on_domains(
        &mut self,
        verb: DomainVerb,
        pattern: &Name,
    ) -> Result<(), Refusal> {
        self.cluster
            .select_domains(pattern, |domain| verb.check(domain))?
            .into_iter()
            .try_for_each(|id| self.act_on_domain(verb, id))
    }

    /// Changes nothing if it refuses, so that the clock can go on after a refused wake.
    pub(in crate::engine) fn act_on_domain(
        &mut self,
        verb: DomainVerb,
        id: DomainId,
    ) -> Result<(), Refusal> {
        let (now, name) = (self.cluster.now(), self.cluster.domains[id].name.clone());
        match verb {
            DomainVerb::Idle => self.deactivate(id, DomainState::Idle, EventKind::Idled),
            DomainVerb::Disable => self.deactivate(id, DomainState::Disabled, EventKind::Disabled),
            DomainVerb::Delete => {
                self.deactivate(id, DomainState::Disabled, EventKind::DomainDeleted);
                self.count_work(WorkId::Domain(id), Delta::Remove);
                self.cluster.domains.remove(&name);
            }
            DomainVerb::Query if self.cluster.domains[id].is_active() => {
                self.edit_domain(id, |domain| domain.timers.queried = now);
                self.record_event(EventKind::Queried, &name, None);
            }
            DomainVerb::Wake | DomainVerb::Query | DomainVerb::Enable => {
                let placement = self.cluster.admit(&self.cluster.domains[id])?;
                self.edit_domain(id, |domain| {
                    (domain.spec.state, domain.timers.queried) = (DomainState::Active, now)
                });
                self.record_event(
                    if verb == DomainVerb::Enable { EventKind::Enabled } else { EventKind::Woken },
                    &name,
                    None,
                );
                let nodes = self.preempt_victims(placement);
                self.place_replicas(id, &nodes);
            }
        }
        Ok(())
    }

    pub(super) fn deactivate(&mut self, id: DomainId, state: DomainState, event: EventKind) {
        let Domain { name, hosts, .. } = self.cluster.domains[id].clone();
        self.record_event(event, &name, None);
        self.edit_domain(id, |domain| domain.spec.state = state);
        for host in hosts {
            self.remove_replica(id, host, EventKind::ReplicaRemoved);
        }
    }
}

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::domain::Domain;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::domain::DomainOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::domain::DomainSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::domain::DomainState;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::domain::Health;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::domain::Spread;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::timers::Timers;
pub mod timers {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::timers::Timers;
}
