//! Turns hosts and their virtual machines into a snapshot, in which each VM is a domain.
//!
//! A spreadsheet or Proxmox fills in an [`Estate`]. `residents` finds each VM's host, `hosts` and
//! `overcommit` make the hosts agree with what runs on them, and `domains` groups and names the
//! VMs.

mod domains;
mod hosts;
mod overcommit;
mod present_use;
mod residents;

use std::sync::Arc;

pub use present_use::PresentUse;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::units::{Bytes, CORE, GIB, Milli, Time};
use crate::engine::{Name, System};
use crate::language::text::{counted, thousands};
use crate::sources::caveats::{CaveatCounts, applicable};
use crate::sources::estate::domains::Domain;
use crate::sources::estate::overcommit::Overcommit;
use crate::sources::snapshot::{Object, Snapshot, base_settings};
use crate::usage::{Measurements, SubjectKind};

pub struct Host {
    pub name: Name,
    pub options: NodeOptions,
    /// How many VMs the list of hosts says that this one has.
    pub vm_count: Option<u64>,
    pub used: PresentUse,
}

impl Host {
    fn group(&self) -> Name {
        self.options.group.clone().unwrap_or_else(|| DEFAULT.into())
    }

    fn cores(&self) -> Milli {
        self.options.cores.unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Power {
    #[default]
    On,
    Off,
    /// An image or a placeholder, which is never powered on.
    Template,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VmSize {
    /// 0 if the source does not know the VM's size.
    pub memory: Bytes,
    pub vcpus: Milli,
    pub gpus: u64,
}

/// A virtual machine or a container. A text is empty if the source does not state it.
#[derive(Clone, Debug, Default)]
pub struct Vm {
    pub name: String,
    /// The source's identifier, which tells apart VMs of one name.
    pub id: String,
    pub host: String,
    pub cluster: String,
    pub service: String,
    pub size: VmSize,
    pub power: Power,
    /// Whether the source has lost its connection to the VM's host.
    pub is_disconnected: bool,
    pub has_affinity_rule: bool,
    pub used: PresentUse,
}

pub struct Estate {
    pub name: String,
    /// Says where the estate was read from, such as `an RVTools export`.
    pub source: String,
    pub hosts: Vec<Host>,
    pub vms: Vec<Vm>,
    /// The time of the present use of the hosts and VMs.
    pub measured_at: Time,
    /// The remarks that reading the source gave.
    pub caveats: CaveatCounts,
}

/// The keys of a new VM that states none. A profile has no `memory`, but with no index the cache is
/// the whole of it.
fn default_profile() -> DomainOptions {
    DomainOptions {
        threads: Some(2 * CORE),
        cache: Some(4 * GIB),
        read_only: Some(true),
        ..DomainOptions::default()
    }
}

impl Estate {
    pub fn snapshot(self) -> Snapshot {
        let Self { name, source, mut hosts, vms, measured_at, mut caveats } = self;
        let mut found = residents::find(&hosts, &vms, &mut caveats);
        hosts::take_clusters_from_vms(&mut hosts, &found.residents);
        found.keep_those_with_cluster(&hosts, &mut caveats);
        hosts::agree_with_vms(&mut hosts, &found, &mut caveats);
        let overcommit = Overcommit::choose(&mut hosts, &found.residents);

        let unmodelled = applicable(&[
            (true, Caveat::Hypervisor),
            (found.misses_load, Caveat::Load),
            (found.guesses_hosts, Caveat::GuessedHosts),
        ]);
        let mut snapshot = Snapshot::new(&Settings {
            threads_per_core: overcommit.threads_per_core(),
            min_threads: 0,
            exact_fit: true,
            unmodelled,
            ..base_settings(System::Estate, &name)
        });

        let residents = &found.residents;
        let off = residents.iter().filter(|resident| resident.vm.power == Power::Off).count();
        let off = if off > 0 { format!(" ({} off)", thousands(off as u64)) } else { String::new() };
        snapshot.summary = format!(
            "Imported {} and {}{off} from {source}.\n{}",
            counted(hosts.len() as u64, "host"),
            counted(residents.len() as u64, "VM"),
            overcommit.explanation(),
        );
        let templates = vms.iter().filter(|vm| vm.power == Power::Template).count() as u64;
        if templates > 0 {
            snapshot.summary += &format!("\nSkipped {}.", counted(templates, "template"));
        }

        let domains = domains::of(residents, &hosts, &mut caveats);
        let mut measured = Measurements::default();
        for Host { name, options, used, .. } in hosts {
            if let Some(sample) = used.of_host(measured_at, &options) {
                measured.add_one(SubjectKind::Node, &name, sample);
            }
            snapshot.insert(name, Object::Node(Arc::new(options)));
        }
        snapshot.insert(DEFAULT.into(), Object::Profile(default_profile().into()));
        for (name, Domain { options, members }) in domains {
            for sample in members.iter().filter_map(|member| member.vm.sample(measured_at)) {
                measured.add_one(SubjectKind::Work, &name, sample);
            }
            snapshot.insert(name, Object::Domain(options));
        }
        snapshot.measured = measured.into();
        snapshot.caveats = caveats;
        snapshot
    }
}
