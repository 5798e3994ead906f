//! Lists the machine's services and containers from its cgroups, with their limits and use.
//!
//! `layout.rs` knows what each cgroup stands for, `labels.rs` looks up the names behind ids, and
//! `walk.rs` goes through the hierarchies.

mod labels;
mod layout;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::engine::model::units::{Bytes, CORE, Milli, narrow};
use crate::engine::{Name, keywords};
use crate::sources::host::Host;
use crate::sources::host::hierarchy::Hierarchies;
use crate::sources::host::services::walk::{Found, Walk};
use crate::sources::host::usage::{Extent, MemoryUse, cpu_time};
use crate::sources::names::{Names, short_digest, to_prose};

/// With more cgroups than this, some readings keep the earlier list of services, so that no more
/// than this many are read for each reading, on average.
const CGROUPS_PER_READING: usize = 200;

keywords!(
    /// The kind of thing that a cgroup stands for.
    ServiceKind {
        Service = "service",
        Session = "session",
        Container = "container",
        Pod = "pod",
        Vm = "vm",
        Job = "job",
        Cgroup = "cgroup",
    }
);

/// A service, container or other cgroup that has processes. No process is in two of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub name: Name,
    pub kind: ServiceKind,
    /// The cgroup's path.
    pub cgroup: Name,
    /// `None` if the kernel does not count the cgroup's memory, or the figures cannot be read.
    pub memory: Option<MemoryUse>,
    pub cpu: Milli,
    /// CPU use takes two readings, so it is 0 and unknown for a service that has just started.
    pub is_cpu_known: bool,
    /// Each limit is the lowest of those on the cgroup and on the cgroups around it.
    pub memory_limit: Option<Bytes>,
    pub cpu_limit: Option<Milli>,
}

impl Service {
    pub fn memory_in_use(&self) -> Bytes {
        self.memory.map_or(0, |memory| memory.in_use)
    }
}

/// The cores that each process has used since the previous reading, by its id.
pub type ProcessCpu<'a> = &'a dyn Fn(u32) -> Milli;

/// The CPU time of some cgroups at one moment.
#[derive(Default)]
pub(super) struct CpuTimes {
    at: Option<Instant>,
    by_cgroup: HashMap<PathBuf, Duration>,
}

impl CpuTimes {
    pub fn new(at: Instant, by_cgroup: HashMap<PathBuf, Duration>) -> Self {
        Self { at: Some(at), by_cgroup }
    }

    /// The mean cores that a cgroup has used since `earlier`, if it was read both times.
    pub fn cores_since(&self, earlier: &Self, cgroup: &Path) -> Option<Milli> {
        let used = self.by_cgroup.get(cgroup)?.checked_sub(*earlier.by_cgroup.get(cgroup)?)?;
        let elapsed = self.at?.saturating_duration_since(earlier.at?);
        (used.as_micros() * u128::from(CORE)).checked_div(elapsed.as_micros()).map(narrow)
    }
}

/// Lists the services again and again. It keeps the previous CPU times, from which use is measured.
#[derive(Default)]
pub(super) struct ServiceMeter {
    services: Vec<Service>,
    cpu_times: CpuTimes,
    readings_to_skip: usize,
}

impl ServiceMeter {
    /// The services that take from this process's room, in the order of their names.
    pub fn read(
        &mut self,
        root: &Path,
        hierarchies: &Hierarchies,
        host: &Host,
        now: Instant,
        process_cpu: ProcessCpu<'_>,
    ) -> Vec<Service> {
        if self.readings_to_skip > 0 {
            self.readings_to_skip -= 1;
            return self.services.clone();
        }
        let Walk { found, cgroups_visited } = Walk::of(root, hierarchies, &host.scope());
        let cpu_times = CpuTimes::new(now, read_cpu_times(&found, hierarchies));
        // In v1 a process can be counted under one path and limited under another. Taking some
        // figures from cgroups and others from processes could then count it twice.
        let is_by_process = found
            .iter()
            .any(|one| !one.processes.is_empty() && !cpu_times.by_cgroup.contains_key(&one.path));
        let cpu_of = |one: &Found| {
            if is_by_process {
                Some(one.processes.iter().map(|&id| process_cpu(id)).sum())
            } else {
                cpu_times.cores_since(&self.cpu_times, &one.path)
            }
        };
        self.services = name_services(&found, &cpu_of);

        // The first reading has no CPU use yet, so the second is never skipped.
        if self.cpu_times.at.is_some() {
            self.readings_to_skip = cgroups_visited / CGROUPS_PER_READING;
        }
        self.cpu_times = cpu_times;
        self.services.clone()
    }
}

/// The CPU time of each service for which the kernel counts it.
fn read_cpu_times(found: &[Found], hierarchies: &Hierarchies) -> HashMap<PathBuf, Duration> {
    let Some(cpuacct) = &hierarchies.cpuacct else { return HashMap::new() };
    let read = |one: &Found| {
        Some((one.path.clone(), cpu_time(&cpuacct.top.join(&one.path), cpuacct.is_v2)?))
    };
    found.iter().filter(|one| one.extent == Extent::Subtree).filter_map(read).collect()
}

/// Gives each service a distinct name, and sorts them by it.
fn name_services(found: &[Found], cpu_of: &dyn Fn(&Found) -> Option<Milli>) -> Vec<Service> {
    let mut names = Names::default();
    for one in found {
        names.claim(&one.identity.name);
    }
    let mut services = Vec::new();
    for one in found {
        let cgroup = format!("/{}", one.path.display());
        let cpu = cpu_of(one);
        services.push(Service {
            name: names.name(&one.identity.name, &short_digest(&cgroup)),
            kind: one.identity.kind,
            cgroup: to_prose(&cgroup),
            memory: one.memory,
            cpu: cpu.unwrap_or(0),
            is_cpu_known: cpu.is_some(),
            memory_limit: one.limits.memory,
            cpu_limit: one.limits.cpu,
        });
    }
    services.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    services
}
