//! Reads the machine that allot runs on, and models it as a cluster of one node.

pub mod activity;
mod cgroup;
mod cpu;
#[cfg(test)]
pub mod fake;
pub mod fit;
mod hierarchy;
mod memory;
pub mod model;
mod probe;
pub mod services;
mod usage;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub use cgroup::Limits;
pub use probe::Probe;
#[cfg(test)]
pub use usage::MemoryUse;

use crate::engine::model::node::NodeSpec;
use crate::engine::model::units::{Bytes, CORE, MIB, Milli};
use crate::engine::{CancelToken, Name, System};
use crate::sources::host::cgroup::Limit;
use crate::sources::host::services::Service;
use crate::sources::{LiveSource, OnChange, Snapshot, SourceError, Subscription};

/// A machine that is followed is sampled this often.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);

/// CPU use is rounded up to a multiple of this, so that answers do not flicker.
const CPU_STEP: Milli = CORE / 10;

#[derive(Debug, thiserror::Error)]
#[error("cannot read this machine's capacity: {0}")]
pub struct HostError(#[from] sysinfo::Error);

/// One reading of this machine.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub name: Name,
    pub cpus: u64,
    /// The number of CPUs that this process may run on.
    pub affinity: u64,
    pub memory: Bytes,
    /// The swap that adds room, which is all but that on zram.
    pub swap: Bytes,
    /// The size of the swap devices that are compressed RAM.
    pub zram: Bytes,
    /// The part of ZFS's cache that can be reclaimed, and so is not in use.
    pub zfs_cache: Bytes,
    pub limits: Limits,
    /// The RAM that new work cannot have, out of the machine's or, under a limit, the cgroup's.
    pub memory_in_use: Bytes,
    pub swap_in_use: Bytes,
    /// The part of [`Self::cores`] that new work cannot have.
    pub cpu_in_use: Milli,
    /// Their use is part of the use above.
    pub services: Vec<Service>,
}

/// The rules by which the machine is modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The node has the machine's real cores and its present use, and a domain has one thread by
    /// default.
    Actual,
    /// As in Endeca, the node has at least 2 cores, its present use is ignored, and a domain has 4
    /// threads.
    Endeca,
}

impl View {
    /// The view that the flag `--endeca` chooses.
    pub fn from_flag(endeca: bool) -> Self {
        if endeca { Self::Endeca } else { Self::Actual }
    }
}

/// This machine as a source for `--from host`.
pub struct LiveHost {
    view: View,
    /// The probe of the last snapshot, so that the next one need not wait to measure CPU use.
    probe: Mutex<Option<Probe>>,
}

impl LiveHost {
    pub fn new(view: View) -> Self {
        Self { view, probe: Mutex::default() }
    }
}

impl fmt::Debug for LiveHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveHost").field("view", &self.view).finish_non_exhaustive()
    }
}

impl LiveSource for LiveHost {
    fn system(&self) -> System {
        System::Host
    }

    fn snapshot(&self, _: &CancelToken) -> Result<Snapshot, SourceError> {
        let mut kept = self.probe.lock().unwrap_or_else(PoisonError::into_inner);
        let probe = kept.take().map_or_else(Probe::new, Ok)?;
        Ok(kept.insert(probe).read(self.view).snapshot(self.view))
    }

    fn subscribe(&self, _: OnChange) -> Subscription {
        Subscription::Poll(SAMPLE_INTERVAL)
    }
}

fn amount_or_unlimited(limit: &Option<Limit>) -> u64 {
    limit.as_ref().map_or(u64::MAX, |limit| limit.amount)
}

impl Host {
    /// The cores that this process may use, under its CPU affinity and quota.
    pub fn cores(&self) -> Milli {
        (self.affinity * CORE).min(amount_or_unlimited(&self.limits.cpu)).max(1)
    }

    fn allowed_ram(&self) -> Bytes {
        let limits = &self.limits;
        self.memory
            .min(amount_or_unlimited(&limits.memory))
            .min(amount_or_unlimited(&limits.memory_and_swap))
    }

    /// The swap that the cgroups allow beside all of the allowed RAM. The machine may have less.
    fn swap_limit(&self) -> Bytes {
        let beyond_ram = amount_or_unlimited(&self.limits.memory_and_swap) - self.allowed_ram();
        amount_or_unlimited(&self.limits.swap).min(beyond_ram)
    }

    fn allowed_swap(&self) -> Bytes {
        self.swap.min(self.swap_limit())
    }

    /// The RAM and swap that are allowed together, if a cgroup allows less than the machine has.
    pub fn cgroup_limit(&self) -> Option<Bytes> {
        let allowed = self.allowed_ram() + self.allowed_swap();
        if allowed < self.memory + self.swap { Some(allowed) } else { None }
    }

    /// The allowed RAM and swap that new work cannot have.
    fn unavailable_memory(&self) -> Bytes {
        let free_on_machine = self.swap.saturating_sub(self.swap_in_use);
        let free_in_cgroup = self.swap_limit().saturating_sub(self.limits.swap_taken);
        let free_swap = self.allowed_swap().min(free_on_machine).min(free_in_cgroup);
        let unavailable = self.memory_in_use + self.allowed_swap() - free_swap;
        unavailable.next_multiple_of(MIB).min(self.allowed_ram() + self.allowed_swap())
    }

    /// The cgroup whose limit on memory or CPU this process shares, or else the top one. Stopping
    /// a service outside it would give this process no room.
    pub fn scope(&self) -> PathBuf {
        let memory = self.limits.memory.as_ref().filter(|limit| limit.amount < self.memory);
        let cpu = self.limits.cpu.as_ref().filter(|limit| limit.amount < self.cpus * CORE);
        match (memory, cpu) {
            (Some(memory), Some(cpu)) if cpu.cgroup.starts_with(&memory.cgroup) => {
                cpu.cgroup.clone()
            }
            (Some(limit), _) | (None, Some(limit)) => limit.cgroup.clone(),
            (None, None) => PathBuf::new(),
        }
    }

    /// The machine as a node. In the actual view, all of its present use is reserved.
    pub fn spec(&self, view: View) -> NodeSpec {
        let cgroup_limit = self.cgroup_limit();
        // A node's one limit covers RAM and swap together. So if the limit includes some swap, the
        // limit on RAM alone is stated as the node's memory.
        let limit_includes_swap = cgroup_limit.is_some() && self.allowed_swap() > 0;
        let spec = NodeSpec {
            cores: self.cores(),
            memory: if limit_includes_swap { self.allowed_ram() } else { self.memory },
            swap: self.swap,
            cgroup_limit,
            ..NodeSpec::default()
        };
        match view {
            View::Actual => NodeSpec {
                reserved_memory: self.unavailable_memory(),
                reserved_threads: self.cpu_in_use.next_multiple_of(CPU_STEP).min(spec.cores),
                ..spec
            },
            View::Endeca => NodeSpec { cores: spec.cores.max(2 * CORE), ..spec },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Command;
    use crate::engine::model::units::GIB;

    fn laptop(limits: Limits) -> Host {
        Host {
            name: "laptop".into(),
            cpus: 2,
            affinity: 2,
            memory: 8 * GIB,
            swap: 2 * GIB,
            memory_in_use: GIB,
            cpu_in_use: 30,
            limits,
            ..Host::default()
        }
    }

    fn limit(amount: u64) -> Option<Limit> {
        Some(Limit { amount, file: PathBuf::new(), cgroup: PathBuf::new() })
    }

    fn takes_a_default_domain(host: &Host, view: View) -> bool {
        let snapshot = host.snapshot(view);
        snapshot.assert_survives_storing();
        let cluster = snapshot.cluster(&CancelToken::default()).unwrap();
        cluster
            .apply(
                &Command::Create { name: "d".into(), count: 1, options: Default::default() },
                &CancelToken::default(),
            )
            .is_ok()
    }

    #[test]
    fn a_default_domain_fits_a_laptop_but_not_in_endecas_view() {
        assert!(takes_a_default_domain(&laptop(Limits::default()), View::Actual));
        assert!(takes_a_default_domain(
            &laptop(Limits { cpu: limit(500), ..Limits::default() }),
            View::Actual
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
        let node = Host { swap_in_use: GIB, ..laptop(limits) }.node(View::Actual);
        assert_eq!(node.free().all.memory as u64, 3 * GIB);
    }

    #[test]
    fn limits_on_ram_and_swap_both_reach_the_model() {
        let figures = |limits| {
            let node = laptop(limits).node(View::Actual);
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
