//! Gives a domain new keys. `rescale`, `resize` and `configure` all do this, each with different
//! keys.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::engine::change::Change;
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::command::DomainVerb;
use crate::engine::model::domain::{Domain, DomainOptions, DomainSpec, DomainState, Spread};
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::DomainId;
use crate::engine::model::units::Scale;
use crate::engine::{Name, Refusal};
use crate::sort::StableSort;

impl Change<'_> {
    /// Applies the options to each domain that the name or glob picks out.
    pub fn configure_domains(
        &mut self,
        pattern: &Name,
        options: &DomainOptions,
    ) -> Result<(), Refusal> {
        let ids = self.cluster.select_domains(pattern, |_| Ok(()))?;
        self.change_domains(ids, options, None)
    }

    /// Runs `resize`. A group among the options narrows the glob to the domains of that group.
    pub fn resize_domains(
        &mut self,
        pattern: &Name,
        options: &DomainOptions,
        scale: Option<Scale>,
    ) -> Result<(), Refusal> {
        let ids = self.cluster.select_domains_in(pattern, options.group.as_ref())?;
        self.change_domains(ids, options, scale)
    }

    /// Applies the options, and then the scale, to each of these domains.
    fn change_domains(
        &mut self,
        ids: Vec<DomainId>,
        options: &DomainOptions,
        scale: Option<Scale>,
    ) -> Result<(), Refusal> {
        for id in ids {
            let old = &self.cluster.domains[id].spec;
            let mut spec = match &options.profile {
                Some(profile) => old.on_profile(self.cluster.profile(profile)?).with(options),
                None => old.with(options),
            };
            if let Some(scale) = scale {
                spec = spec.scaled(scale);
            }
            self.reconfigure_domain(id, spec)?;
            if options.replicas.is_some() && !self.cluster.domains[id].is_active() {
                self.cluster.check_enough_nodes_and_zones(&self.cluster.domains[id])?;
            }
        }
        Ok(())
    }

    /// Gives one domain its new keys. Replicas stay on their nodes where they can, and the others
    /// are placed again.
    fn reconfigure_domain(&mut self, id: DomainId, mut spec: DomainSpec) -> Result<(), Refusal> {
        let Domain { name, spec: old, .. } = self.cluster.domains[id].clone();
        if spec == old {
            return Ok(());
        }
        if spec.threads != old.threads {
            self.cluster.check_threads(&name, &spec)?;
        }
        self.record_event(EventKind::DomainChanged, &name, None);

        // A domain stops before its keys change, and starts only afterwards, so that its replicas
        // are tested only with keys that they will run with.
        let wanted_state = spec.state;
        if wanted_state != old.state {
            match wanted_state {
                DomainState::Idle => self.deactivate(id, wanted_state, EventKind::Idled),
                DomainState::Disabled => self.deactivate(id, wanted_state, EventKind::Disabled),
                DomainState::Active => spec.state = old.state,
            }
        }

        let gains_replicas = spec.replicas > old.replicas;
        let needs_more_places =
            gains_replicas || spec.spread != old.spread || spec.group != old.group;
        self.remove_surplus_replicas(id, spec.replicas);
        let mut displaced = self.remove_ruled_out_replicas(id, &spec);
        displaced += self.swap_domain_keys(id, spec)?;

        let domain = &self.cluster.domains[id];
        if needs_more_places {
            self.cluster.check_enough_nodes_and_zones(domain)?;
        }
        if domain.spec.state != wanted_state {
            let verb =
                if old.state == DomainState::Idle { DomainVerb::Wake } else { DomainVerb::Enable };
            return self.act_on_domain(verb, id);
        }
        self.elect_leader(id);
        if gains_replicas {
            self.unsure.add_for_growth(&self.cluster);
        }
        // Replicas that were missing before need find a node only if the command asked for more.
        let to_place = if gains_replicas { self.cluster.domains[id].missing() } else { displaced };
        self.place_more_replicas(id, to_place)
    }

    /// Takes replicas off until no more than `replicas` are left. The followers on the nodes with
    /// the least free memory go first, and the leader goes last.
    fn remove_surplus_replicas(&mut self, id: DomainId, replicas: u64) {
        let domain = &self.cluster.domains[id];
        let surplus = domain.hosts.len().saturating_sub(replicas as usize);
        let mut hosts = domain.hosts.to_vec();
        let worth_keeping = |&host: &_| {
            (Some(host) == domain.leader, self.cluster.nodes[host].free().all.memory, Reverse(host))
        };
        hosts.stable_sort_by_key(|host| Reverse(worth_keeping(host)));
        self.cluster.sort_to_keep_spread(&domain.spec.work, &mut hosts, |&host| host);
        for &host in hosts.iter().rev().take(surplus) {
            self.remove_replica(id, host, EventKind::ReplicaRemoved);
        }
    }

    /// Takes off the replicas whose nodes are ruled out by a new group, new `on` tags or zone
    /// spread. Returns how many it took off.
    fn remove_ruled_out_replicas(&mut self, id: DomainId, spec: &DomainSpec) -> u64 {
        let domain = &self.cluster.domains[id];
        let mut zones = BTreeSet::new();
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

    /// Changes the keys while the replicas stay on their nodes, and then takes off the replicas
    /// that a new rule rules out. Returns how many it took off.
    fn swap_domain_keys(&mut self, id: DomainId, spec: DomainSpec) -> Result<u64, Refusal> {
        let now = self.cluster.now();
        let old = self.cluster.domains[id].clone();
        let work = WorkId::Domain(id);
        for &host in &old.hosts {
            self.count_resident(work, host, Delta::Remove, false);
        }
        self.count_work_keys(work, Delta::Remove);
        self.edit_domain(id, |domain| {
            if spec.traffic != old.spec.traffic {
                domain.timers.traffic_from = now;
            }
            domain.spec = spec;
        });
        self.count_work_keys(work, Delta::Add);
        let count_in = |change: &mut Self, host| {
            change.count_resident(work, host, Delta::Add, false);
            Ok(())
        };
        let hosts = old.hosts_from_leader().map(|host| (host, host)).collect();
        let ruled_out = self.refit(work, Ask::replica(Some(id), &old.spec), hosts, count_in)?;
        // A replica must be counted on its node before it can be removed in the usual way.
        for &host in &ruled_out {
            count_in(self, host)?;
            self.remove_replica(id, host, EventKind::ReplicaRemoved);
        }
        Ok(ruled_out.len() as u64)
    }
}
