//! What this machine is doing: its cores, its disks, and its processes by name.

use std::collections::HashMap;

use sysinfo::{DiskRefreshKind, Disks, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::engine::Name;
use crate::engine::units::{Bytes, CORE, Milli};
use crate::language::text::printable;
use crate::sources::host::Probe;

/// All the processes of one name.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub name: Name,
    pub processes: u64,
    pub cpu: Milli,
    /// Resident, so a page that they share counts once for each.
    pub memory: Bytes,
}

#[derive(Clone, Debug)]
pub struct Disk {
    pub mount: String,
    pub used: Bytes,
    pub size: Bytes,
}

/// Use of the CPUs is measured since the reading before.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// How much of each CPU was in use.
    pub cores: Vec<Milli>,
    /// Over 1, 5 and 15 minutes.
    pub load: Option<[f64; 3]>,
    pub programs: Vec<Program>,
}

impl Activity {
    /// How much of the `allowed` cores is not to be had. Under a quota the machine may be idle
    /// though the quota is used up, and in a container the machine may be busy with processes
    /// that cannot be seen; so it is the larger of the two.
    pub fn busy(&self, allowed: Milli) -> Milli {
        let idle: Milli = self.cores.iter().map(|&used| CORE.saturating_sub(used)).sum();
        let by_processes = self.programs.iter().map(|program| program.cpu).sum();
        allowed.saturating_sub(idle).max(by_processes).min(allowed)
    }
}

fn of_percent(percent: f32) -> Milli {
    (f64::from(percent) / 100.0 * CORE as f64).round() as Milli
}

/// Those that can be written to, once each however often they are mounted.
pub fn disks() -> Vec<Disk> {
    let Ok(all) =
        Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing().with_storage())
    else {
        return Vec::new();
    };
    let mut found: Vec<_> = all
        .iter()
        .filter(|disk| {
            !disk.is_read_only() && disk.total_space() > 0 && disk.mount_point().is_dir()
        })
        .collect();
    found.sort_by_key(|disk| {
        (disk.name(), disk.total_space(), disk.mount_point().as_os_str().len())
    });
    found.dedup_by_key(|disk| (disk.name(), disk.total_space()));
    found.sort_by_key(|disk| disk.mount_point());
    let describe = |disk: &sysinfo::Disk| Disk {
        mount: printable(&disk.mount_point().to_string_lossy()).into_owned(),
        used: disk.total_space().saturating_sub(disk.available_space()),
        size: disk.total_space(),
    };
    found.into_iter().map(describe).collect()
}

impl Probe {
    /// Call after [`Probe::read`], which measures the CPUs.
    pub fn activity(&mut self) -> Activity {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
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
            program.cpu += of_percent(process.cpu_usage());
            program.memory += process.memory();
        }
        Activity {
            cores: self.system.cpus().iter().map(|cpu| of_percent(cpu.usage()).min(CORE)).collect(),
            load: System::load_average().ok().map(|load| [load.one, load.five, load.fifteen]),
            programs: programs.into_values().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_busy_by_the_machine_or_by_the_processes_in_a_quota() {
        let busy = |cores: &[Milli], cpu, allowed| {
            Activity {
                cores: cores.into(),
                programs: vec![Program { cpu, ..Program::default() }],
                load: None,
            }
            .busy(allowed)
        };
        assert_eq!(busy(&[1000, 500], 0, 2000), 1500);
        assert_eq!(busy(&[400, 400, 0, 0], 800, 1000), 800);
        assert_eq!(busy(&[1000, 1000, 1000, 700], 0, 1000), 700);
        assert_eq!(busy(&[1000, 1000], 2100, 1000), 1000);
    }
}
