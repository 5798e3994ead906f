//! Takes readings of the real machine.

use std::path::Path;
use std::time::{Duration, Instant};

use sysinfo::{
    CpuRefreshKind, MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, RefreshKind,
    System,
};

use crate::engine::Name;
use crate::engine::model::units::Milli;
use crate::language::text;
use crate::sources::host::activity::percent_as_cores;
use crate::sources::host::cpu::QuotaMeter;
use crate::sources::host::hierarchy::Hierarchies;
use crate::sources::host::memory::Meminfo;
use crate::sources::host::services::ServiceMeter;
use crate::sources::host::{Host, HostError, View};

/// A reading measures CPU use for at least this long.
const MEASURING_TIME: Duration = Duration::from_millis(500);
/// The mean over a longer time than this, as after a pause, is not the present use.
const LONGEST_MEASURING_TIME: Duration = Duration::from_secs(10);

/// Takes readings of this machine. It keeps the previous reading, from which CPU use is measured.
pub struct Probe {
    pub(super) system: System,
    quota: QuotaMeter,
    services: ServiceMeter,
    /// When the previous reading was taken.
    measured_at: Option<Instant>,
}

/// The numbers of the CPUs that this process may run on.
#[cfg(target_os = "linux")]
fn allowed_cpus() -> Option<Vec<usize>> {
    let allowed = rustix::thread::sched_getaffinity(None).ok()?;
    Some((0..rustix::thread::CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect())
}

#[cfg(not(target_os = "linux"))]
fn allowed_cpus() -> Option<Vec<usize>> {
    std::thread::available_parallelism().ok().map(|cpus| (0..cpus.get()).collect())
}

/// The machine's name without brackets, which would make it a host list.
fn host_name() -> Option<Name> {
    text::name(&System::host_name().ok()?.replace(['[', ']'], "")).ok()
}

impl Probe {
    pub fn new() -> Result<Self, HostError> {
        Ok(Self {
            system: System::new()?,
            quota: QuotaMeter::default(),
            services: ServiceMeter::default(),
            measured_at: None,
        })
    }

    /// A reading with all that the view needs. CPU use is the mean since the previous reading. If
    /// there is no recent one, measuring takes half a second.
    pub fn read(&mut self, view: View) -> Host {
        if view == View::Endeca {
            return self.capacity();
        }
        match self.measured_at.map(|at| at.elapsed()) {
            Some(age) if age <= LONGEST_MEASURING_TIME => {
                std::thread::sleep(MEASURING_TIME.saturating_sub(age));
            }
            Some(_) | None => {
                self.start_measuring();
                std::thread::sleep(MEASURING_TIME);
            }
        }
        self.measure()
    }

    /// The machine's capacity and its memory in use, without CPU use or services.
    pub fn capacity(&mut self) -> Host {
        self.read_capacity(&Hierarchies::read(Path::new("/")))
    }

    fn read_capacity(&mut self, hierarchies: &Hierarchies) -> Host {
        self.system.refresh_specifics(
            RefreshKind::nothing()
                .with_memory(MemoryRefreshKind::everything())
                .with_cpu(CpuRefreshKind::nothing().with_usage()),
        );
        let cpus = (self.system.cpus().len() as u64).max(1);
        let mut host = Host {
            name: host_name().unwrap_or_else(|| "host".into()),
            cpus,
            affinity: allowed_cpus().map_or(cpus, |allowed| allowed.len() as u64),
            ..Host::default()
        };
        let meminfo = Meminfo {
            total: self.system.total_memory(),
            available: self.system.available_memory(),
            swap: self.system.total_swap(),
            swap_in_use: self.system.used_swap(),
        };
        host.read_memory(Path::new("/"), hierarchies, meminfo);
        host
    }

    /// The use of each CPU that this process may run on.
    fn use_of_allowed_cpus(&self) -> Vec<Milli> {
        let cpus = self.system.cpus();
        // A container may be shown only its own CPUs, under other numbers.
        let allowed = allowed_cpus().filter(|allowed| allowed.len() < cpus.len());
        let is_allowed = |cpu: &&sysinfo::Cpu| {
            let number = cpu.name().strip_prefix("cpu").and_then(|number| number.parse().ok());
            match (&allowed, number) {
                (Some(allowed), Some(number)) => allowed.contains(&number),
                _ => true,
            }
        };
        cpus.iter().filter(is_allowed).map(|cpu| percent_as_cores(cpu.usage())).collect()
    }

    /// Takes the baseline from which the first [`Self::measure`] counts CPU use.
    pub fn start_measuring(&mut self) {
        self.measure();
        // Reading thousands of cgroups takes a while, which should not count as the machine's use.
        self.system.refresh_specifics(
            RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing().with_usage()),
        );
        self.refresh_processes();
    }

    fn refresh_processes(&mut self) {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        let remove_dead_processes = true;
        self.system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            remove_dead_processes,
            wanted,
        );
    }

    /// A whole reading, in which CPU use is the mean since the previous one.
    pub fn measure(&mut self) -> Host {
        let root = Path::new("/");
        let hierarchies = Hierarchies::read(root);
        let mut host = self.read_capacity(&hierarchies);
        self.refresh_processes();

        let cpus = self.use_of_allowed_cpus();
        let process_cpu = |id| {
            let process = self.system.process(Pid::from_u32(id));
            process.map_or(0, |process| percent_as_cores(process.cpu_usage()))
        };
        let now = Instant::now();
        self.measured_at = Some(now);
        host.cpu_in_use = self.quota.cpu_in_use(&hierarchies, &host, &cpus, now, &process_cpu);
        host.services = self.services.read(root, &hierarchies, &host, now, &process_cpu);
        host
    }
}
