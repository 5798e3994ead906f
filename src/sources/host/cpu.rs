//! Works out how much of the CPU that this process may use is in use already.

use std::time::Instant;

use crate::engine::model::units::{CORE, Milli};
use crate::sources::host::Host;
use crate::sources::host::hierarchy::Hierarchies;
use crate::sources::host::services::{CpuTimes, ProcessCpu};
use crate::sources::host::usage::{Extent, cpu_time, processes};

/// Measures the use of the CPU quota that this process is under.
#[derive(Default)]
pub struct QuotaMeter {
    cpu_times: CpuTimes,
}

impl QuotaMeter {
    /// The cores that the quota's cgroup has used since the previous reading.
    fn read(
        &mut self,
        hierarchies: &Hierarchies,
        host: &Host,
        now: Instant,
        process_cpu: ProcessCpu<'_>,
    ) -> Option<Milli> {
        let cgroup = &host.limits.cpu.as_ref()?.cgroup;
        let hierarchy = hierarchies.cpu.as_ref()?;
        let folder = hierarchy.top.join(cgroup);
        // v1 counts time here only if its controllers `cpu` and `cpuacct` are mounted together.
        let Some(time) = cpu_time(&folder, hierarchy.is_v2) else {
            return Some(processes(&folder, Extent::Subtree).into_iter().map(process_cpu).sum());
        };
        let earlier = std::mem::replace(
            &mut self.cpu_times,
            CpuTimes::new(now, [(cgroup.clone(), time)].into()),
        );
        self.cpu_times.cores_since(&earlier, cgroup)
    }

    /// The part of the host's cores that is in use. `allowed_cpus` has the use of each CPU that
    /// this process may run on. New work needs both an idle CPU and some of the quota.
    pub fn cpu_in_use(
        &mut self,
        hierarchies: &Hierarchies,
        host: &Host,
        allowed_cpus: &[Milli],
        now: Instant,
        process_cpu: ProcessCpu<'_>,
    ) -> Milli {
        let mut free: Milli = allowed_cpus.iter().map(|&used| CORE.saturating_sub(used)).sum();
        if let Some(quota) = &host.limits.cpu {
            let used = self.read(hierarchies, host, now, process_cpu).unwrap_or(0);
            free = free.min(quota.amount.saturating_sub(used));
        }
        host.cores().saturating_sub(free)
    }
}
