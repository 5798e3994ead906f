//! Finds the host and the cluster of each VM, and names the VMs that have to be left out.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use crate::engine::Name;
use crate::language::text::shown;
use crate::sources::caveats::CaveatCounts;
use crate::sources::estate::{Host, Power, Vm};
use crate::sources::names::folded;

/// A VM that is part of the model.
pub struct Resident<'a> {
    pub vm: &'a Vm,
    /// The index of the VM's host, if the source states one.
    pub host: Option<usize>,
    /// The group of the VM's cluster. It is set by [`Found::keep_those_with_cluster`].
    pub group: Name,
}

impl Resident<'_> {
    /// The index of the host that the VM is running on.
    pub fn running_on(&self) -> Option<usize> {
        self.host.filter(|_| self.vm.power == Power::On)
    }
}

pub struct Found<'a> {
    pub residents: Vec<Resident<'a>>,
    /// How many VMs and templates the source lists for each host.
    pub listed_on: Vec<u64>,
    /// The indexes of the hosts that run a VM of unknown size.
    pub with_unsized_vm: HashSet<usize>,
    /// Whether a VM that was left out may be running on any of the hosts.
    pub misses_load: bool,
    /// Whether some running VM states no host, and so gets one from the engine.
    pub guesses_hosts: bool,
}

/// The part of a host's name before its DNS domain. An address has no such part.
fn short_name(name: &str) -> &str {
    if name.parse::<IpAddr>().is_ok() { name } else { name.split('.').next().unwrap_or(name) }
}

/// Looks up hosts by the names that a list of VMs has for them. That list may use another letter
/// case, and only one of the two lists may have the DNS domain.
struct HostFinder<'a> {
    exact: HashMap<&'a str, usize>,
    /// The hosts with each folded short name.
    by_short_name: HashMap<String, Vec<usize>>,
    hosts: &'a [Host],
}

impl<'a> HostFinder<'a> {
    fn new(hosts: &'a [Host]) -> Self {
        let mut finder = Self { exact: HashMap::new(), by_short_name: HashMap::new(), hosts };
        for (index, host) in hosts.iter().enumerate() {
            finder.exact.insert(&host.name, index);
            let short = folded(short_name(&host.name));
            finder.by_short_name.entry(short).or_default().push(index);
        }
        finder
    }

    fn find(&self, wanted: &str) -> Option<usize> {
        if let Some(&index) = self.exact.get(wanted) {
            return Some(index);
        }
        let is_short = |name: &str| short_name(name) == name;
        let namesakes = self.by_short_name.get(&folded(short_name(wanted)))?;
        let mut matches = namesakes.iter().copied().filter(|&index| {
            let name = &self.hosts[index].name;
            is_short(name) || is_short(wanted) || folded(name) == folded(wanted)
        });
        matches.next().filter(|_| matches.next().is_none())
    }
}

pub fn find<'a>(hosts: &[Host], vms: &'a [Vm], caveats: &mut CaveatCounts) -> Found<'a> {
    let finder = HostFinder::new(hosts);
    let mut found = Found {
        residents: Vec::new(),
        listed_on: vec![0; hosts.len()],
        with_unsized_vm: HashSet::new(),
        misses_load: false,
        guesses_hosts: false,
    };
    let mut strays = Vec::new();
    let mut of_unknown_size = Vec::new();
    for vm in vms {
        let host = finder.find(&vm.host);
        if let Some(index) = host {
            found.listed_on[index] += 1;
        }
        if vm.power == Power::Template {
            continue;
        }
        if host.is_none() && !vm.host.is_empty() {
            strays.push(format!("{} on {}", shown(&vm.name), shown(&vm.host)));
        } else if vm.size.memory == 0 {
            of_unknown_size.push(shown(&vm.name));
            if vm.power == Power::On {
                found.with_unsized_vm.extend(host);
                found.misses_load |= host.is_none();
            }
        } else {
            found.residents.push(Resident { vm, host, group: Name::default() });
        }
    }
    // If no VM is on a listed host, the two lists probably have different names for the same hosts.
    found.misses_load |= !strays.is_empty() && found.listed_on.iter().all(|&vms| vms == 0);
    // With no VM at all, the source probably leaves them out, or its user may not see them.
    if vms.is_empty() {
        found.misses_load = true;
        caveats.add_everywhere("no VM is listed, so every answer that places one is unsure");
    }
    caveats.add_named("VM", "left out, since the host is not listed", &strays);
    caveats.add_named("VM", "left out, since the size is not stated", &of_unknown_size);
    found
}

impl Found<'_> {
    /// Gives each VM the group of its host. A VM with no host gets the cluster that it states, or
    /// else the only one, and is left out if there is neither.
    pub fn keep_those_with_cluster(&mut self, hosts: &[Host], caveats: &mut CaveatCounts) {
        let groups: HashMap<_, _> =
            hosts.iter().map(|host| (folded(&host.group()), host.group())).collect();
        let only_group = groups.values().next().filter(|_| groups.len() == 1);
        let mut placed_by_allot = Vec::new();
        let mut left_out = Vec::new();
        self.residents.retain_mut(|Resident { vm, host, group }| {
            if let Some(index) = *host {
                *group = hosts[index].group();
                return true;
            }
            let is_on = vm.power == Power::On;
            let Some(known) = groups.get(&folded(&vm.cluster)).or(only_group) else {
                left_out.push(shown(&vm.name));
                self.misses_load |= is_on;
                return false;
            };
            *group = known.clone();
            if is_on {
                placed_by_allot.push(shown(&vm.name));
            }
            true
        });
        self.guesses_hosts = !placed_by_allot.is_empty();
        caveats.add_named("VM", "placed by allot, since no host is stated", &placed_by_allot);
        let remark = "left out, since neither a host nor a listed cluster is stated";
        caveats.add_named("VM", remark, &left_out);
    }
}
