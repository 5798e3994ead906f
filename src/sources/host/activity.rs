//! Measures the present use of this machine, for the Host tab: its cores, its disks, and its
//! processes.

use std::collections::{BTreeMap, HashMap};

use sysinfo::{DiskRefreshKind, Disks, System};

use crate::engine::Name;
use crate::engine::model::units::{Bytes, CORE, Milli};
use crate::language::text::printable;
use crate::sources::host::Probe;

/// All the processes that have one name, added together.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub name: Name,
    pub processes: u64,
    pub cpu: Milli,
    /// Resident memory, in which a page that processes share counts once for each of them.
    pub memory: Bytes,
}

#[derive(Clone, Debug)]
pub struct Disk {
    pub mount: String,
    pub used: Bytes,
    pub size: Bytes,
}

/// The use of the CPUs since the previous reading, and the programs that are running.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// How much of each CPU was in use.
    pub cores: Vec<Milli>,
    /// The load averages over 1, 5 and 15 minutes.
    pub load: Option<[f64; 3]>,
    pub programs: Vec<Program>,
}

pub(super) fn percent_as_cores(percent: f32) -> Milli {
    (f64::from(percent) / 100.0 * CORE as f64).round() as Milli
}

/// The disks that can be written to, in the order of their mount points. A disk that is mounted
/// several times is listed at its shortest one.
pub fn disks() -> Vec<Disk> {
    let Ok(all) =
        Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing().with_storage())
    else {
        return Vec::new();
    };
    let mut by_device = BTreeMap::<_, Disk>::new();
    for disk in all.iter() {
        if disk.is_read_only() || disk.total_space() == 0 || !disk.mount_point().is_dir() {
            continue;
        }
        let device = (disk.name(), disk.total_space());
        let mount = printable(&disk.mount_point().to_string_lossy()).into_owned();
        if by_device.get(&device).is_none_or(|known| mount.len() < known.mount.len()) {
            let size = disk.total_space();
            by_device.insert(
                device,
                Disk { mount, used: size.saturating_sub(disk.available_space()), size },
            );
        }
    }
    let mut disks: Vec<_> = by_device.into_values().collect();
    disks.sort_unstable_by(|a, b| a.mount.cmp(&b.mount));
    disks
}

impl Probe {
    /// The activity at the last [`Probe::measure`].
    pub fn activity(&self) -> Activity {
        let mut programs = HashMap::<_, Program>::new();
        // A kernel thread has no memory of its own, and is listed only while it works.
        let is_listed = |process: &&sysinfo::Process| {
            process.thread_kind() != Some(sysinfo::ThreadKind::Userland)
                && (process.memory() > 0 || process.cpu_usage() > 0.0)
        };
        for process in self.system.processes().values().filter(is_listed) {
            let program = programs.entry(process.name()).or_insert_with_key(|name| Program {
                name: printable(&name.to_string_lossy()).into(),
                ..Program::default()
            });
            program.processes += 1;
            program.cpu += percent_as_cores(process.cpu_usage());
            program.memory += process.memory();
        }
        Activity {
            cores: self
                .system
                .cpus()
                .iter()
                .map(|cpu| percent_as_cores(cpu.usage()).min(CORE))
                .collect(),
            load: System::load_average().ok().map(|load| [load.one, load.five, load.fifteen]),
            programs: programs.into_values().collect(),
        }
    }
}
