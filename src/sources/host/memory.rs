//! Corrects the kernel's figures for the whole machine's memory: swap on zram is no extra room, and
//! most of ZFS's cache can be reclaimed.

use std::fs::read_to_string;
use std::path::Path;

use crate::engine::model::units::Bytes;
use crate::sources::host::hierarchy::Hierarchies;
use crate::sources::host::{Host, Limits};

/// The machine's memory as `/proc/meminfo` states it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meminfo {
    pub total: Bytes,
    pub available: Bytes,
    pub swap: Bytes,
    pub swap_in_use: Bytes,
}

#[derive(Default)]
struct Zram {
    size: Bytes,
    in_use: Bytes,
}

/// The swap devices that are compressed RAM. The RAM that they hold is in use already.
fn zram_swap(root: &Path) -> Zram {
    let mut zram = Zram::default();
    for line in read_to_string(root.join("proc/swaps")).unwrap_or_default().lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        if let [device, "partition", size, in_use, ..] = fields[..]
            && device.rsplit('/').next().is_some_and(|name| name.starts_with("zram"))
        {
            let bytes = |kibibytes: &str| kibibytes.parse().unwrap_or(0_u64).saturating_mul(1024);
            zram.size = zram.size.saturating_add(bytes(size));
            zram.in_use = zram.in_use.saturating_add(bytes(in_use));
        }
    }
    zram
}

/// The part of ZFS's cache, the ARC, that is above its minimum. Linux reports it as in use.
fn reclaimable_arc(root: &Path) -> Option<Bytes> {
    let text = read_to_string(root.join("proc/spl/kstat/zfs/arcstats")).ok()?;
    // A line is `NAME TYPE VALUE`.
    let value = |name| -> Option<Bytes> {
        let line = text.lines().find(|line| line.split_whitespace().next() == Some(name))?;
        line.split_whitespace().nth(2)?.parse().ok()
    };
    Some(value("size")?.saturating_sub(value("c_min")?))
}

impl Host {
    /// Fills in the machine's memory, its use, and the limits on this process.
    pub(super) fn read_memory(&mut self, root: &Path, hierarchies: &Hierarchies, meminfo: Meminfo) {
        let zram = zram_swap(root);
        self.memory = meminfo.total;
        self.zram = zram.size;
        self.swap = meminfo.swap.saturating_sub(zram.size);
        self.swap_in_use = meminfo.swap_in_use.saturating_sub(zram.in_use).min(self.swap);
        self.limits = Limits::read(hierarchies);

        // A container can see the ARC of its machine, but is not charged for it.
        if !hierarchies.is_meminfo_virtual {
            let unavailable = meminfo.total.saturating_sub(meminfo.available);
            self.zfs_cache = reclaimable_arc(root).unwrap_or(0).min(unavailable);
        }
        let ram = self.allowed_ram();
        let mut available = ram.min(meminfo.available + self.zfs_cache);
        if ram < self.memory {
            available = available.min(self.limits.memory_left.unwrap_or(u64::MAX));
        }
        self.memory_in_use = ram - available;
    }
}
