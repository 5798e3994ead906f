//! Counts and sizes of domains, for the systems that show each replica as a VM and for those that
//! do not.

use crate::engine::Cluster;
use crate::engine::model::domain::{Domain, DomainSpec};
use crate::engine::model::units::{Bytes, CORE, Milli};
use crate::language::quantity::write_milli;

/// How many a domain adds to a count of domains. A service counts as all its VMs.
pub fn count_of(cluster: &Cluster, domain: &Domain) -> u64 {
    if cluster.shows_vms() { domain.spec.replicas } else { 1 }
}

/// The number of domains, or of VMs.
pub fn count(cluster: &Cluster) -> u64 {
    if cluster.shows_vms() {
        cluster.domains.values().map(|domain| domain.spec.replicas).sum()
    } else {
        cluster.domains.len() as u64
    }
}

/// The number of domains that are missing replicas, or of VMs that have no host.
pub fn count_incomplete(cluster: &Cluster) -> u64 {
    if cluster.shows_vms() {
        cluster.incomplete_domains.iter().map(|&id| cluster.domains[id].missing()).sum()
    } else {
        cluster.incomplete_domains.len() as u64
    }
}

/// The noun for this domain: `domain`, `VM` or `service`.
pub fn noun(cluster: &Cluster, spec: &DomainSpec) -> &'static str {
    if cluster.shows_vms() && spec.replicas > 1 { "service" } else { cluster.terms().domain }
}

/// For example `4 threads`, or `1 vCPU`.
pub fn threads(cluster: &Cluster, milli: Milli) -> String {
    let terms = cluster.terms();
    let noun = if cluster.shows_vms() && milli == CORE { terms.thread } else { terms.threads };
    format!("{} {noun}", write_milli(milli))
}

/// The memory of one VM, whether or not it runs.
pub fn memory(cluster: &Cluster, spec: &DomainSpec) -> Bytes {
    spec.memory.unwrap_or_else(|| {
        let ram = cluster.nodes_of(&spec.group).next().map_or(0, |(_, node)| node.usable_ram);
        spec.footprint(cluster.settings.memory_ratio, ram)
    })
}
