//! This machine. The only user of sysinfo.

pub mod activity;
mod cgroup;
pub mod outlook;

use std::path::{Path, PathBuf};

pub use cgroup::Limits;
use sysinfo::{
    CpuRefreshKind, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

use crate::engine::Name;
use crate::engine::domains::DomainOptions;
use crate::engine::node::{Node, NodeSpec};
use crate::engine::settings::{DEFAULT, Settings};
use crate::engine::units::{Bytes, CORE, MIB, Milli};
use crate::file::describe::stated_node;
use crate::file::wall_clock;
use crate::file::write::Writer;
use crate::language::keys;

/// A cgroup's limit, and the file that sets it.
pub type Limit = Option<(u64, PathBuf)>;

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub name: Name,
    pub cpus: u64,
    /// The CPUs that this process may run on.
    pub affinity: u64,
    pub memory: Bytes,
    pub swap: Bytes,
    pub limits: Limits,
    /// What is not available to new work: of the machine's RAM or, under a limit, of the cgroup's.
    pub memory_in_use: Bytes,
    pub swap_in_use: Bytes,
}

/// Whose rules the model of the host follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Its real cores, memory in use reserved, and domains of one thread.
    Honest,
    /// At least 2 cores, 4 threads a domain, and present use ignored.
    Endeca,
}

/// Keeps what sysinfo needs between readings.
pub struct Probe {
    system: System,
}

#[cfg(target_os = "linux")]
fn affinity() -> Option<u64> {
    rustix::thread::sched_getaffinity(None).ok().map(|cpus| cpus.count().into())
}

#[cfg(not(target_os = "linux"))]
fn affinity() -> Option<u64> {
    std::thread::available_parallelism().ok().map(|cpus| cpus.get() as u64)
}

impl Probe {
    pub fn new() -> Result<Self, String> {
        let system = System::new()
            .map_err(|error| format!("cannot read this machine's capacity: {error}"))?;
        Ok(Self { system })
    }

    pub fn read(&mut self) -> Host {
        let system = &mut self.system;
        system.refresh_specifics(
            RefreshKind::nothing()
                .with_memory(MemoryRefreshKind::everything())
                .with_cpu(CpuRefreshKind::nothing().with_usage()),
        );

        let own_cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
            system.refresh_processes_specifics(
                ProcessesToUpdate::Some(&[pid]),
                false,
                ProcessRefreshKind::nothing().without_tasks(),
            );
            system.process(pid)?.cgroup_limits()
        });
        let (memory, cpus) = (system.total_memory(), (system.cpus().len() as u64).max(1));
        let mut host = Host {
            name: System::host_name()
                .ok()
                .and_then(|name| crate::language::text::name(&name.replace(['[', ']'], "")).ok())
                .unwrap_or_else(|| "host".into()),
            cpus,
            affinity: affinity().unwrap_or(cpus),
            memory,
            swap: system.total_swap(),
            limits: Limits::read(Path::new("/")),
            memory_in_use: 0,
            swap_in_use: system.used_swap(),
        };
        let ram = host.ram();
        // The page cache is not use, so a cgroup's is measured by its resident memory.
        let own = own_cgroup.map_or(0, |cgroup| cgroup.rss);
        let left_in_cgroup = if ram < memory {
            host.limits.memory_left.unwrap_or(u64::MAX).min(ram.saturating_sub(own))
        } else {
            ram
        };
        host.memory_in_use = ram - left_in_cgroup.min(system.available_memory());
        host
    }
}

fn amount(limit: &Limit) -> u64 {
    limit.as_ref().map_or(u64::MAX, |(amount, _)| *amount)
}

impl Host {
    pub fn cores(&self) -> Milli {
        (self.affinity * CORE).min(amount(&self.limits.cpu)).max(1)
    }

    fn ram(&self) -> Bytes {
        self.memory.min(amount(&self.limits.memory)).min(amount(&self.limits.memory_and_swap))
    }

    /// Memory and swap together, if a cgroup allows less than the machine has.
    pub fn cgroup_limit(&self) -> Option<Bytes> {
        let allowed = (self.ram() + self.swap.min(amount(&self.limits.swap)))
            .min(amount(&self.limits.memory_and_swap));
        Some(allowed).filter(|&allowed| allowed < self.memory + self.swap)
    }

    pub fn spec(&self, view: View) -> NodeSpec {
        let cgroup_limit = self.cgroup_limit();
        // One limit cannot say "this much RAM and that much swap", so there `memory` carries the
        // first.
        let memory = if cgroup_limit.is_some_and(|limit| limit > self.ram()) {
            self.ram()
        } else {
            self.memory
        };
        let spec = NodeSpec {
            cores: self.cores(),
            memory,
            swap: self.swap,
            cgroup_limit,
            ..NodeSpec::default()
        };
        let swap_allowed = cgroup_limit.map_or(self.swap, |limit| limit - self.ram());
        // What the machine has free may be less than the group is allowed, and the group may have
        // used some of that.
        let not_free = swap_allowed.saturating_sub(self.swap.saturating_sub(self.swap_in_use));
        let swap_limit =
            amount(&self.limits.swap).min(amount(&self.limits.memory_and_swap) - self.ram());
        let beyond_machine = swap_limit.saturating_sub(swap_allowed);
        let swap_in_use = not_free.max(self.limits.swap_taken.saturating_sub(beyond_machine));
        match view {
            View::Honest => NodeSpec {
                reserved_memory: (self.memory_in_use + swap_in_use)
                    .next_multiple_of(MIB)
                    .min(self.ram() + swap_allowed),
                ..spec
            },
            View::Endeca => NodeSpec { cores: spec.cores.max(2 * CORE), ..spec },
        }
    }

    /// A default domain has one thread, or all of a quota that is less.
    fn default_threads(&self) -> Milli {
        self.cores().min(CORE)
    }

    fn settings(&self, view: View) -> Settings {
        let settings = Settings {
            name: self.name.clone(),
            source: Some("host".into()),
            ..Settings::default()
        };
        if view == View::Honest {
            Settings { min_threads: self.default_threads(), ..settings }
        } else {
            settings
        }
    }

    pub fn node(&self, view: View) -> Node {
        Node::new(self.name.clone(), self.spec(view).into(), &self.settings(view))
    }

    /// A cluster file with this one node.
    pub fn cluster_file(&self, view: View) -> String {
        let heading = match view {
            View::Honest => "This machine, with the memory that was in use reserved.",
            View::Endeca => {
                "This machine as Endeca sees it: at least 2 cores, and present use ignored."
            }
        };
        let now = wall_clock::now();
        let mut writer = Writer::new(
            &[heading.into()],
            &Settings { clock: now, taken: Some(now), ..self.settings(view) },
        );
        writer.entry("node", &self.name, keys::NODE, &stated_node(&self.spec(view)));
        if view == View::Honest {
            writer.entry(
                "profile",
                DEFAULT,
                keys::PROFILE,
                &DomainOptions { threads: Some(self.default_threads()), ..Default::default() },
            );
        }
        writer.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::units::GIB;
    use crate::engine::{CancelToken, Command};

    fn laptop(limits: Limits) -> Host {
        Host {
            name: "laptop".into(),
            cpus: 2,
            affinity: 2,
            memory: 8 * GIB,
            swap: 2 * GIB,
            memory_in_use: GIB,
            limits,
            ..Host::default()
        }
    }

    fn limit(amount: u64) -> Limit {
        Some((amount, PathBuf::new()))
    }

    fn takes_a_default_domain(host: &Host, view: View) -> bool {
        let cluster =
            crate::file::load(&host.cluster_file(view), "host", "host", &CancelToken::default())
                .unwrap();
        cluster
            .apply(
                &Command::Create { name: "d".into(), options: Default::default() },
                &CancelToken::default(),
            )
            .is_ok()
    }

    #[test]
    fn a_default_domain_fits_a_laptop_but_not_in_endecas_view() {
        assert!(takes_a_default_domain(&laptop(Limits::default()), View::Honest));
        assert!(takes_a_default_domain(
            &laptop(Limits { cpu: limit(500), ..Limits::default() }),
            View::Honest
        ));
        assert!(!takes_a_default_domain(&laptop(Limits::default()), View::Endeca));
    }

    #[test]
    fn swap_that_the_group_has_taken_is_not_free() {
        let limits = Limits {
            memory: limit(4 * GIB),
            swap: limit(GIB),
            swap_taken: GIB,
            ..Limits::default()
        };
        let node = Host { swap_in_use: GIB, ..laptop(limits) }.node(View::Honest);
        assert_eq!(node.free().all.memory as u64, 3 * GIB);
    }

    #[test]
    fn limits_on_ram_and_swap_both_reach_the_model() {
        let figures = |limits| {
            let node = laptop(limits).node(View::Honest);
            (node.usable_ram / GIB, node.capacity.memory / GIB)
        };
        assert_eq!(figures(Limits::default()), (8, 10));
        assert_eq!(figures(Limits { memory: limit(4 * GIB), ..Limits::default() }), (4, 6));
        assert_eq!(
            figures(Limits { memory: limit(4 * GIB), swap: limit(0), ..Limits::default() }),
            (4, 4)
        );
        assert_eq!(
            figures(Limits {
                memory: limit(4 * GIB),
                memory_and_swap: limit(5 * GIB),
                ..Limits::default()
            }),
            (4, 5)
        );
    }
}
