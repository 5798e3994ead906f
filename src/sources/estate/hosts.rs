//! Corrects what the list of hosts says by what the list of VMs shows.

use crate::engine::model::caveats::Caveat;
use crate::engine::model::node::NodeState;
use crate::engine::model::units::{Bytes, Milli};
use crate::language::text::shown;
use crate::sources::caveats::CaveatCounts;
use crate::sources::estate::Host;
use crate::sources::estate::residents::{Found, Resident};
use crate::sources::names::to_name;

/// If only the list of VMs has clusters, each host is in the cluster of its VMs. A column whose
/// values differ on one host means something else, such as the Kubernetes cluster that a VM is in.
pub fn take_clusters_from_vms(hosts: &mut [Host], residents: &[Resident<'_>]) {
    if hosts.iter().any(|host| host.options.group.is_some()) {
        return;
    }
    let mut clusters = vec![None; hosts.len()];
    for Resident { vm, host, .. } in residents {
        if let Some(index) = *host
            && *clusters[index].get_or_insert(&vm.cluster) != &vm.cluster
        {
            return;
        }
    }
    for (host, cluster) in hosts.iter_mut().zip(clusters) {
        host.options.group = cluster.filter(|name| !name.is_empty()).map(|name| to_name(name));
    }
}

/// The VMs that run on one host, taken together.
#[derive(Clone, Copy, Default)]
struct Running {
    memory: Bytes,
    most_vcpus: Milli,
    is_disconnected: bool,
}

fn running_on_each(host_count: usize, residents: &[Resident<'_>]) -> Vec<Running> {
    let mut running = vec![Running::default(); host_count];
    for resident @ Resident { vm, host, .. } in residents {
        let Some(index) = *host else { continue };
        let sums = &mut running[index];
        sums.is_disconnected |= vm.is_disconnected;
        if resident.running_on().is_some() {
            sums.memory = sums.memory.saturating_add(vm.size.memory);
            sums.most_vcpus = sums.most_vcpus.max(vm.size.vcpus);
        }
    }
    running
}

/// A VM with more vCPUs than its host has cores shows that hyperthreading is on. The hosts that do
/// not say are then taken to have it too.
fn infer_logical_cpus(hosts: &mut [Host], running: &[Running]) {
    let shows_hyperthreading = hosts.iter().zip(running).any(|(host, running)| {
        host.options.logical_cpus.is_none() && running.most_vcpus > host.cores()
    });
    for host in hosts {
        let cores = host.cores();
        let inferred = shows_hyperthreading.then_some(2 * cores);
        let logical_cpus = host.options.logical_cpus.flatten().or(inferred);
        host.options.logical_cpus = logical_cpus.filter(|&cpus| cpus != cores).map(Some);
    }
}

pub fn agree_with_vms(hosts: &mut [Host], found: &Found<'_>, caveats: &mut CaveatCounts) {
    let running = running_on_each(hosts.len(), &found.residents);
    infer_logical_cpus(hosts, &running);
    let mut unreachable = Vec::new();
    let mut overcommitted = Vec::new();
    let mut partly_known = Vec::new();
    for (index, (host, running)) in hosts.iter_mut().zip(running).enumerate() {
        let options = &mut host.options;
        // A host that its manager cannot reach usually goes on running its VMs.
        let is_down = options.state == Some(NodeState::Down);
        let is_unreachable = if is_down { running.memory > 0 } else { running.is_disconnected };
        if is_unreachable {
            options.state = Some(NodeState::Cordoned);
            unreachable.push(shown(&host.name));
        }
        if running.memory > options.memory.unwrap_or(0) {
            overcommitted.push(shown(&host.name));
        }
        if host.vm_count > Some(found.listed_on[index]) || found.with_unsized_vm.contains(&index) {
            options.unmodelled.get_or_insert_default().push(Caveat::Load);
            partly_known.push(shown(&host.name));
        }
    }
    let remark = "down or disconnected, but listed with VMs, so read as cordoned";
    caveats.add_named("host", remark, &unreachable);
    let remark = "the running VMs have more memory than the host, so nothing more fits there";
    caveats.add_named("host", remark, &overcommitted);
    let remark = "some VMs are missing from the list, so answers about these hosts are unsure";
    caveats.add_named("host", remark, &partly_known);
}
