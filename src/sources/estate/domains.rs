//! Makes domains of VMs. The equal VMs of one service are the replicas of one domain, and any other
//! VM is a domain by itself.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::domain::{DomainOptions, DomainSpec, DomainState};
use crate::engine::model::spec::Spec;
use crate::engine::model::work::WorkSpec;
use crate::language::quantity::{write_milli, write_size};
use crate::language::text::shown;
use crate::sources::caveats::{CaveatCounts, listed};
use crate::sources::estate::residents::Resident;
use crate::sources::estate::{Host, Power, VmSize};
use crate::sources::names::{Names, folded, to_prose};

const UNLIKE_ITS_SERVICE: &str =
    "kept apart from the service, since no other of its VMs has that size and cluster";

/// The VMs of one domain. There is at least one.
type Members<'a> = Vec<&'a Resident<'a>>;

pub struct Domain<'a> {
    pub options: Box<DomainOptions>,
    pub members: Members<'a>,
}

/// What the replicas of one domain have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Class<'a> {
    service: String,
    group: &'a Name,
    size: VmSize,
}

/// Divides the VMs into domains, in the order of the source.
fn divide<'a>(
    residents: &'a [Resident<'a>],
    hosts: &[Host],
    caveats: &mut CaveatCounts,
) -> Vec<Members<'a>> {
    let mut hosts_in = HashMap::<Name, usize>::new();
    for host in hosts {
        *hosts_in.entry(host.group()).or_default() += 1;
    }
    let mut domains = Vec::<Members<'a>>::new();
    // The index of each class's domain, and the hosts that have a replica of it.
    let mut classes = HashMap::<Class<'a>, (usize, HashSet<usize>)>::new();
    let mut doubled = Vec::new();
    for resident @ Resident { vm, host, group } in residents {
        if vm.service.is_empty() || vm.power != Power::On {
            domains.push(vec![resident]);
            continue;
        }
        let class = Class { service: folded(&vm.service), group, size: vm.size };
        let (index, taken) = classes.entry(class).or_insert_with(|| {
            domains.push(Vec::new());
            (domains.len() - 1, HashSet::new())
        });
        // Each replica of a domain needs a host of its own.
        let has_host_left = domains[*index].len() < hosts_in.get(group).copied().unwrap_or(1);
        if has_host_left && host.is_none_or(|host| taken.insert(host)) {
            domains[*index].push(resident);
        } else {
            doubled.push(shown(&vm.name));
            domains.push(vec![resident]);
        }
    }
    let remark = "kept apart from the service, since another of its VMs is on the same host";
    caveats.add_named("VM", remark, &doubled);
    domains
}

/// The running VMs that are alone in their size or cluster, though their service has others.
fn unlike_their_services(domains: &[Members<'_>]) -> Vec<String> {
    let mut classes_of = HashMap::<String, HashMap<_, Vec<&str>>>::new();
    for &Resident { vm, ref group, .. } in domains.iter().flatten().copied() {
        if !vm.service.is_empty() && vm.power == Power::On {
            let classes = classes_of.entry(folded(&vm.service)).or_default();
            classes.entry((group, vm.size)).or_default().push(&vm.name);
        }
    }
    let of_mixed_services = classes_of.values().filter(|classes| classes.len() > 1);
    let alone = of_mixed_services.flat_map(HashMap::values).filter(|names| names.len() == 1);
    let mut names: Vec<_> = alone.map(|names| shown(names[0])).collect();
    names.sort_unstable();
    names
}

/// The name that a domain wants, and the word that tells it from others which want that name too.
fn wanted_name<'a>(members: &Members<'a>) -> (&'a str, String) {
    let Resident { vm, group, .. } = members[0];
    if members.len() > 1 {
        let size = format!("{}x{}", write_milli(vm.size.vcpus), write_size(vm.size.memory, ""));
        return (&vm.service, format!("{group}-{size}"));
    }
    let qualifiers = [&vm.id, &vm.host];
    let stated = qualifiers.into_iter().find(|text| !text.is_empty());
    (&vm.name, stated.cloned().unwrap_or_else(|| group.to_string()))
}

fn options(members: &Members<'_>, hosts: &[Host]) -> DomainOptions {
    let Resident { vm, group, .. } = members[0];
    let running_on = members.iter().filter_map(|member| member.running_on());
    let mut spec = DomainSpec {
        replicas: members.len() as u64,
        memory: Some(vm.size.memory),
        gpus: vm.size.gpus,
        group: group.clone(),
        state: if vm.power == Power::On { DomainState::Active } else { DomainState::Idle },
        nodes: running_on.map(|index| hosts[index].name.clone()).collect(),
        ..DomainSpec::default()
    };
    if members.len() > 1 {
        let names: Vec<_> = members.iter().map(|member| member.vm.name.clone()).collect();
        spec.note = Some(to_prose(&format!("VMs {}", listed(&names))));
    }
    if members.iter().any(|member| member.vm.has_affinity_rule) {
        spec.work =
            WorkSpec { unmodelled: vec![Caveat::ClusterRule], ..WorkSpec::default() }.into();
    }
    DomainOptions { threads: Some(vm.size.vcpus), ..spec.differences_from(&DomainSpec::default()) }
}

/// The domains of an estate, by their names.
pub fn of<'a>(
    residents: &'a [Resident<'a>],
    hosts: &[Host],
    caveats: &mut CaveatCounts,
) -> IndexMap<Name, Domain<'a>> {
    let domains = divide(residents, hosts, caveats);
    caveats.add_named("VM", UNLIKE_ITS_SERVICE, &unlike_their_services(&domains));
    let mut names = Names::default();
    for members in &domains {
        names.claim(wanted_name(members).0);
    }
    let mut renamed = Vec::new();
    let mut named = IndexMap::new();
    for members in domains {
        let (wanted, qualifier) = wanted_name(&members);
        let name = names.name(wanted, &qualifier);
        if *name != *wanted {
            renamed.push(shown(&name));
        }
        named.insert(name, Domain { options: options(&members, hosts).into(), members });
    }
    caveats.add_named(
        "name",
        "shared by several rows or not valid, so changed; take out any row that is a duplicate",
        &renamed,
    );
    let ruled = residents.iter().filter(|resident| resident.vm.has_affinity_rule).count();
    caveats.add_each(ruled as u64, "VM", &[Caveat::ClusterRule]);
    named
}
