//! Measures this machine's capacity and memory in use.

use std::path::Path;

use sysinfo::{
    CpuRefreshKind, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

use crate::engine::Name;
use crate::engine::model::units::Bytes;
use crate::language::text;
use crate::sources::host::{Host, HostError, Limits};

/// Takes readings of this machine. It keeps the previous reading, from which CPU use is measured.
pub struct Probe {
    pub(super) system: System,
}

#[cfg(target_os = "linux")]
fn allowed_cpus() -> Option<u64> {
    rustix::thread::sched_getaffinity(None).ok().map(|cpus| cpus.count().into())
}

#[cfg(not(target_os = "linux"))]
fn allowed_cpus() -> Option<u64> {
    std::thread::available_parallelism().ok().map(|cpus| cpus.get() as u64)
}

/// The machine's name without brackets, which would make it a host list.
fn host_name() -> Option<Name> {
    text::name(&System::host_name().ok()?.replace(['[', ']'], "")).ok()
}

impl Probe {
    pub fn new() -> Result<Self, HostError> {
        Ok(Self { system: System::new()? })
    }

    /// The resident memory of this process's cgroup. Unlike the cgroup's own figure for its use,
    /// this leaves out the page cache, which new work can take.
    fn cgroup_resident_memory(&mut self) -> Option<Bytes> {
        let pid = sysinfo::get_current_pid().ok()?;
        let details = ProcessRefreshKind::nothing().without_tasks();
        let remove_dead_processes = false;
        self.system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            remove_dead_processes,
            details,
        );
        Some(self.system.process(pid)?.cgroup_limits()?.rss)
    }

    pub fn read(&mut self) -> Host {
        self.system.refresh_specifics(
            RefreshKind::nothing()
                .with_memory(MemoryRefreshKind::everything())
                .with_cpu(CpuRefreshKind::nothing().with_usage()),
        );
        let cpus = (self.system.cpus().len() as u64).max(1);
        let mut host = Host {
            name: host_name().unwrap_or_else(|| "host".into()),
            cpus,
            affinity: allowed_cpus().unwrap_or(cpus),
            memory: self.system.total_memory(),
            swap: self.system.total_swap(),
            limits: Limits::read(Path::new("/")),
            memory_in_use: 0,
            swap_in_use: self.system.used_swap(),
        };
        let ram = host.allowed_ram();
        let mut available = ram.min(self.system.available_memory());
        if ram < host.memory {
            let resident = self.cgroup_resident_memory().unwrap_or(0);
            let left_in_ancestors = host.limits.memory_left.unwrap_or(u64::MAX);
            available = available.min(ram.saturating_sub(resident)).min(left_in_ancestors);
        }
        host.memory_in_use = ram - available;
        host
    }
}
