//! Giving a domain new keys. `rescale`, `resize` and `configure` are this one rule, with different
//! keys.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::engine::change::Change;
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::command::DomainVerb;
use crate::engine::model::domain::{Domain, DomainOptions, DomainSpec, DomainState, Spread};
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::DomainId;
use crate::engine::model::units::{Name, Scale};

impl Change<'_> {
    pub(in crate::engine) fn configure(
        &mut self,
        pattern: &Name,
        options: &DomainOptions,
        scale: Option<Scale>,
    ) -> Result<(), Refusal> {
        for id in self.cluster.select_domains(pattern, |_| Ok(()))? {
            let old = &self.cluster.domains[id].spec;
            let mut spec = match &options.profile {
                Some(profile) => old.on_profile(self.cluster.profile(profile)?).with(options),
                None => old.with(options),
            };
            if let Some(scale) = scale {
                spec = spec.scaled(scale);
            }
            self.reshape(id, spec)?;
            if options.replicas.is_some() && !self.cluster.domains[id].is_active() {
                self.cluster.check_places(&self.cluster.domains[id])?;
            }
        }
        Ok(())
    }

    fn reshape(&mut self, id: DomainId, mut spec: DomainSpec) -> Result<(), Refusal> {
        let Domain { name, spec: old, .. } = self.cluster.domains[id].clone();
        if spec == old {
            return Ok(());
        }
        if spec.threads != old.threads {
            self.cluster.check_threads(&name, &spec)?;
        }
        self.record_event(EventKind::DomainChanged, &name, None);
        let state = spec.state;
        if state != old.state && state != DomainState::Active {
            self.deactivate(
                id,
                state,
                if state == DomainState::Idle { EventKind::Idled } else { EventKind::Disabled },
            );
        }
        spec.state = self.cluster.domains[id].spec.state;
        self.shed_followers(id, spec.replicas);
        let displaced = self.displace(id, &spec);
        let grows = spec.replicas > old.replicas;
        let needs_places = grows || (spec.spread, &spec.group) != (old.spread, &old.group);
        let displaced = displaced + self.swap_keys(id, spec)?;

        let domain = &self.cluster.domains[id];
        if needs_places {
            self.cluster.check_places(domain)?;
        }
        if state != domain.spec.state {
            let verb =
                if old.state == DomainState::Idle { DomainVerb::Wake } else { DomainVerb::Enable };
            return self.act_on_domain(verb, id);
        }
        self.elect(id);
        if grows {
            self.unsure.growing(&self.cluster);
        }
        self.place_more(id, if grows { self.cluster.domains[id].missing() } else { displaced })
    }

    /// Missing replicas go first, for free; then the followers on the nodes with least free memory.
    fn shed_followers(&mut self, id: DomainId, replicas: u64) {
        let domain = &self.cluster.domains[id];
        let surplus = domain.hosts.len().saturating_sub(replicas as usize);
        let mut hosts = domain.hosts.to_vec();
        let merit = |&host: &_| {
            (Some(host) == domain.leader, self.cluster.nodes[host].free().all.memory, Reverse(host))
        };
        hosts.sort_by_cached_key(|host| Reverse(merit(host)));
        self.cluster.keep_even(&domain.spec.work, &mut hosts, |&host| host);
        for &host in hosts.iter().rev().take(surplus) {
            self.remove_replica(id, host, EventKind::ReplicaRemoved);
        }
    }

    /// Takes off the replicas that a new group, `on` or spread rules out where they are, and says
    /// how many.
    fn displace(&mut self, id: DomainId, spec: &DomainSpec) -> u64 {
        let (domain, mut zones) = (&self.cluster.domains[id], BTreeSet::new());
        let newly_by_zone = spec.spread == Spread::Zone && domain.spec.spread != Spread::Zone;
        let ruled_out = |&host: &_| {
            let node = &self.cluster.nodes[host];
            node.spec.group != spec.group
                || (spec.on != domain.spec.on && !node.spec.admits(&spec.on))
                || (newly_by_zone && !zones.insert(node.zone()))
        };
        let hosts: Vec<_> = domain.hosts_from_leader().filter(ruled_out).collect();
        for &host in &hosts {
            self.remove_replica(id, host, EventKind::ReplicaRemoved);
        }
        hosts.len() as u64
    }

    /// Swaps the keys under the replicas where they stand. Takes off those that a new rule rules
    /// out, and says how many.
    fn swap_keys(&mut self, id: DomainId, spec: DomainSpec) -> Result<u64, Refusal> {
        let (now, old, work) =
            (self.cluster.now(), self.cluster.domains[id].clone(), WorkId::Domain(id));
        old.hosts.iter().for_each(|&host| self.count_resident(work, host, Delta::Remove, false));
        self.count_work(work, Delta::Remove);
        self.edit_domain(id, |domain| {
            if spec.traffic != old.spec.traffic {
                domain.timers.traffic_from = now;
            }
            domain.spec = spec;
        });
        self.count_work(work, Delta::Add);
        let restore = |change: &mut Self, host| {
            change.count_resident(work, host, Delta::Add, false);
            Ok(())
        };
        let hosts = old.hosts_from_leader().map(|host| (host, host)).collect();
        let ruled_out = self.refit(work, Ask::replica(Some(id), &old.spec), hosts, restore)?;
        for &host in &ruled_out {
            restore(self, host)?;
            self.remove_replica(id, host, EventKind::ReplicaRemoved);
        }
        Ok(ruled_out.len() as u64)
    }
}
