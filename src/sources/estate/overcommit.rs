//! Chooses `threads_per_core`, the number of vCPUs that each core of a host may carry.
//!
//! A hypervisor has no such limit, so the choice must not call today's load a fault, nor report an
//! outage that the real cluster would not have.

use std::collections::{BTreeMap, HashMap};

use crate::engine::Name;
use crate::engine::model::node::{NodeState, Place};
use crate::engine::model::units::Decimal;
use crate::language::text::{counted, shown};
use crate::sources::caveats::listed;
use crate::sources::estate::residents::Resident;
use crate::sources::estate::{Host, Power};

/// The ratio that is usual for general workloads. It is OpenStack's default.
const USUAL: u64 = 4;
/// Nothing larger is chosen, however wrong the figures are.
const LARGEST: u64 = 1000;
/// At the chosen ratio, today's vCPUs fill no more than this part of a host.
const FULLEST: f64 = 0.8;

/// The vCPUs and cores of one cluster, in thousandths.
#[derive(Default)]
struct ClusterLoad {
    /// The vCPUs for each core on the host that has the most.
    busiest: f64,
    vcpus: f64,
    /// The cores of the hosts that are up, in each zone and on each host.
    cores_by_place: BTreeMap<Place, f64>,
    cores: f64,
}

impl ClusterLoad {
    fn add_cores(&mut self, host: &Host) {
        let cores = host.cores() as f64;
        self.cores += cores;
        self.cores_by_place.insert(Place::Alone(host.name.clone()), cores);
        if let Some(Some(zone)) = &host.options.zone {
            *self.cores_by_place.entry(Place::Named(zone.clone())).or_default() += cores;
        }
    }

    /// The ratio that has room for today's vCPUs, also after the loss of a host or a zone. A loss
    /// counts as half of the cluster at most.
    fn ratio(&self) -> u64 {
        let survivable = self.cores_by_place.values().filter(|&&cores| cores < self.cores);
        let lost = survivable.fold(0.0, |most: f64, &cores| most.max(cores)).min(self.cores / 2.0);
        let after_loss = if self.cores > 0.0 { self.vcpus / (self.cores - lost) } else { 0.0 };
        ((self.busiest.max(after_loss) / FULLEST).ceil() as u64).clamp(USUAL, LARGEST)
    }
}

pub struct Overcommit {
    /// The setting for the whole estate.
    common: u64,
    /// The clusters that need more, each with its own ratio.
    higher: BTreeMap<Name, u64>,
    /// The vCPUs for each core on the host that has the most.
    busiest: f64,
}

impl Overcommit {
    /// Chooses one ratio for the estate. A cluster that needs over twice as much as another must not
    /// loosen the others, so its hosts get their own ratio, unless they state one.
    pub fn choose(hosts: &mut [Host], residents: &[Resident<'_>]) -> Self {
        let mut loads = HashMap::<Name, ClusterLoad>::new();
        let mut vcpus_on = vec![0.0; hosts.len()];
        for resident in residents.iter().filter(|resident| resident.vm.power == Power::On) {
            let vcpus = resident.vm.size.vcpus as f64;
            loads.entry(resident.group.clone()).or_default().vcpus += vcpus;
            if let Some(index) = resident.host {
                vcpus_on[index] += vcpus;
            }
        }
        for (host, vcpus) in hosts.iter().zip(vcpus_on) {
            let Some(load) = loads.get_mut(&host.group()) else { continue };
            if host.cores() > 0 {
                load.busiest = load.busiest.max(vcpus / host.cores() as f64);
            }
            if host.options.state.is_none_or(|state| state == NodeState::Up) {
                load.add_cores(host);
            }
        }
        let busiest = loads.values().fold(0.0, |most: f64, load| most.max(load.busiest));
        let mut higher: BTreeMap<_, _> =
            loads.iter().map(|(group, load)| (group.clone(), load.ratio())).collect();
        let lowest = higher.values().copied().min().unwrap_or(USUAL);
        let alike = higher.values().copied().filter(|&ratio| ratio <= 2 * lowest);
        let common = alike.max().unwrap_or(USUAL);
        higher.retain(|_, ratio| *ratio > common);
        for host in hosts {
            if let Some(&ratio) = higher.get(&host.group()) {
                host.options.threads_per_core.get_or_insert(Some(Decimal::whole(ratio)));
            }
        }
        Self { common, higher, busiest }
    }

    pub fn threads_per_core(&self) -> Decimal {
        Decimal::whole(self.common)
    }

    /// The lines of the summary that say what was chosen.
    pub fn explanation(&self) -> String {
        let Self { common, higher, busiest } = self;
        let mut text = format!(
            "Chose threads_per_core = {common} (vCPUs for each core); the busiest host has {busiest:.1}."
        );
        if !higher.is_empty() {
            let ratios: Vec<_> = higher
                .iter()
                .map(|(group, ratio)| format!("{ratio} in {}", shown(group)))
                .collect();
            let clusters = counted(higher.len() as u64, "denser cluster");
            text += &format!("\nChose more for the hosts of {clusters}: {}.", listed(&ratios));
        }
        text
    }
}
