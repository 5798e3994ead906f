//! The domains, VMs and services that were added, resized, moved or removed.

use std::collections::BTreeSet;

use crate::engine::model::domain::Domain;
use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::DomainId;
use crate::engine::{Cluster, Name};
use crate::language::keys::DOMAIN;
use crate::language::text::{counted, truncated_list};
use crate::plan::diff::{changed, host_names};
use crate::report::news::keys::{changed_keys, describe};
use crate::report::news::{Area, News, Thing};
use crate::report::page::Tone;
use crate::report::wording::vms;
use crate::sources::host::model::is_service;

const SIZE_KEYS: [&str; 6] = ["threads", "memory", "index", "cache", "gpus", "storage"];
/// Each of these has a line of its own.
const IGNORED_KEYS: [&str; 3] = ["state", "replicas", "nodes"];
const MAX_NODES_NAMED: usize = 3;

impl News {
    pub(super) fn compare_domains(&mut self, old: &Cluster, new: &Cluster) {
        let is_same = |before: DomainId, after: DomainId| {
            let (before, after) = (&old.domains[before], &new.domains[after]);
            // The size of a host's service is measured, and so differs in every reading.
            is_service(new, after)
                || (before.spec == after.spec && host_names(old, before).eq(host_names(new, after)))
        };
        for pair in changed(&old.domains, &new.domains, |domain| domain.name.clone(), &is_same) {
            self.changed.extend(pair.1.map(|domain| Thing::named(Kind::Domain, &domain.name)));
            match pair {
                (None, Some(domain)) if is_service(new, domain) => {
                    self.tell_of_domain(new, domain, Tone::Plain, "started", "")
                }
                (Some(domain), None) if is_service(old, domain) => {
                    self.tell_of_domain(old, domain, Tone::Plain, "stopped", "")
                }
                (None, Some(domain)) => {
                    let hosts = truncated_list(host_names(new, domain), MAX_NODES_NAMED);
                    let place = if hosts.is_empty() { hosts } else { format!(" on {hosts}") };
                    self.tell_of_domain(new, domain, Tone::Plain, "was added", &place);
                    self.tell_of_missing_replicas(new, 0, domain);
                }
                (Some(domain), None) => {
                    self.tell_of_domain(old, domain, Tone::Plain, "was removed", "")
                }
                (Some(before), Some(after)) => {
                    self.compare_domain_keys(new, before, after);
                    self.compare_hosts(old, new, before, after);
                }
                (None, None) => {}
            }
        }
    }

    fn compare_domain_keys(&mut self, cluster: &Cluster, before: &Domain, after: &Domain) {
        let terms = cluster.terms();
        let mut tell = |verb: &str, details: String| {
            self.tell_of_domain(cluster, after, Tone::Plain, verb, &details)
        };
        let (old, new) = (&before.spec, &after.spec);
        if old.state != new.state {
            let [old, new] = [old.state, new.state].map(|state| terms.state(state.word()));
            tell("changed state", format!(" from {old} to {new}"));
        }
        if old.replicas != new.replicas {
            tell("was scaled", format!(" from {} to {}", old.replicas, new.replicas));
        }
        let (mut sizes, others): (Vec<_>, Vec<_>) = changed_keys(DOMAIN, old, new, &IGNORED_KEYS)
            .into_iter()
            .partition(|key| SIZE_KEYS.contains(&key.name));
        for key in sizes.iter_mut().filter(|key| key.name == "threads") {
            key.name = terms.threads;
        }
        for (verb, keys) in [("was resized", sizes), ("changed", others)] {
            if !keys.is_empty() {
                tell(verb, format!(": {}", describe(&keys)));
            }
        }
    }

    fn compare_hosts(&mut self, old: &Cluster, new: &Cluster, before: &Domain, after: &Domain) {
        let old_hosts: BTreeSet<&Name> = host_names(old, before).collect();
        let new_hosts: BTreeSet<&Name> = host_names(new, after).collect();
        let from = truncated_list(old_hosts.difference(&new_hosts), MAX_NODES_NAMED);
        let to = truncated_list(new_hosts.difference(&old_hosts), MAX_NODES_NAMED);
        if !from.is_empty() && !to.is_empty() {
            self.tell_of_domain(new, after, Tone::Plain, "moved", &format!(" from {from} to {to}"));
        }
        self.tell_of_missing_replicas(new, before.missing(), after);
    }

    fn tell_of_missing_replicas(
        &mut self,
        cluster: &Cluster,
        missing_before: u64,
        domain: &Domain,
    ) {
        if domain.missing() > missing_before {
            let missing = format!(" for {}", counted(domain.missing(), cluster.terms().replica));
            self.tell_of_domain(cluster, domain, Tone::Bad, "found no room", &missing);
        }
    }

    fn tell_of_domain(
        &mut self,
        cluster: &Cluster,
        domain: &Domain,
        tone: Tone,
        verb: &str,
        details: &str,
    ) {
        let noun =
            if is_service(cluster, domain) { "service" } else { vms::noun(cluster, &domain.spec) };
        let topic = Area::Work.topic(noun, verb.trim_start_matches("was "));
        self.tell(topic, &domain.name, tone, format!("{noun} {} {verb}{details}", domain.name));
    }
}
