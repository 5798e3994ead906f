//! Reads what one cgroup uses: its memory, its CPU time and its processes. A cgroup can vanish or
//! be unreadable at any moment, so a failed read is never an error.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{read_dir, read_to_string};
use std::path::Path;
use std::time::Duration;

use crate::engine::model::units::Bytes;

/// Which processes a figure covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The cgroup and all those below it.
    Subtree,
    /// The cgroup without those below it. Only v1 has such figures.
    Own,
}

/// The RAM of a cgroup, without the page cache and the kernel's caches, which can be reclaimed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MemoryUse {
    pub in_use: Bytes,
    /// The part that is freed when the processes end. Files in a tmpfs and shared memory can
    /// outlive them, and so can the kernel's objects.
    pub private: Bytes,
}

/// The entries of a file whose lines are `KEY NUMBER`.
pub fn keyed_numbers(text: &str) -> impl Iterator<Item = (&str, u64)> {
    text.lines().filter_map(|line| {
        let (key, number) = line.split_once(' ')?;
        Some((key, number.parse().ok()?))
    })
}

impl MemoryUse {
    /// Returns `None` if the cgroup's memory is not counted.
    pub fn read(folder: &Path, extent: Extent) -> Option<Self> {
        Self::parse(&read_to_string(folder.join("memory.stat")).ok()?, extent)
    }

    fn parse(text: &str, extent: Extent) -> Option<Self> {
        // In v1, the entry `total_KEY` covers the subtree. It comes after `KEY`, and so replaces
        // it.
        let mut stat = HashMap::with_capacity(128);
        for (key, bytes) in keyed_numbers(text) {
            let of_subtree = key.strip_prefix("total_").filter(|_| extent == Extent::Subtree);
            stat.insert(of_subtree.unwrap_or(key), bytes);
        }
        let sum = |keys: &[&str]| {
            keys.iter().filter_map(|key| stat.get(key).copied()).reduce(u64::saturating_add)
        };
        let shared = sum(&["shmem"]).unwrap_or(0);
        let mut anonymous = sum(&["anon", "rss"])?;
        // Pages that a program gave back with MADV_FREE still count as anonymous, but the kernel
        // keeps them on the lists of the page cache, and reports them as available already.
        if let Some(listed) = sum(&["active_anon", "inactive_anon", "unevictable"]) {
            anonymous = anonymous.min(listed.saturating_sub(shared));
        }
        let private = anonymous.saturating_add(sum(&["kernel_stack", "pagetables"]).unwrap_or(0));
        let lasting = sum(&["shmem", "sock", "slab_unreclaimable"]).unwrap_or(0);
        Some(Self { in_use: private.saturating_add(lasting), private })
    }
}

/// The CPU time that a cgroup and those below it have ever used.
pub fn cpu_time(folder: &Path, is_v2: bool) -> Option<Duration> {
    if is_v2 {
        let text = read_to_string(folder.join("cpu.stat")).ok()?;
        let (_, microseconds) = keyed_numbers(&text).find(|&(key, _)| key == "usage_usec")?;
        Some(Duration::from_micros(microseconds))
    } else {
        let text = read_to_string(folder.join("cpuacct.usage")).ok()?;
        text.trim().parse().ok().map(Duration::from_nanos)
    }
}

/// The names of the cgroups directly below this one, in order.
pub fn children(folder: &Path) -> Vec<OsString> {
    let entries = read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.file_name())
        .collect();
    names.sort_unstable();
    names
}

/// The ids of a cgroup's processes.
pub fn processes(folder: &Path, extent: Extent) -> Vec<u32> {
    let mut ids = Vec::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let text = read_to_string(folder.join("cgroup.procs")).unwrap_or_default();
        ids.extend(text.lines().filter_map(|line| line.parse::<u32>().ok()));
        if extent == Extent::Subtree {
            folders.extend(children(&folder).iter().map(|child| folder.join(child)));
        }
    }
    // v1 can list a process twice.
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// Whether a cgroup of v2, or any below it, has a process.
pub fn is_populated(folder: &Path) -> bool {
    let text = read_to_string(folder.join("cgroup.events")).unwrap_or_default();
    keyed_numbers(&text).any(|entry| entry == ("populated", 1))
}

/// Whether a cgroup of v2 counts its memory only as a whole, and not for each child.
pub fn counts_memory_as_a_whole(folder: &Path) -> bool {
    let lists_memory = |file: &str| {
        let text = read_to_string(folder.join(file)).unwrap_or_default();
        text.split_whitespace().any(|controller| controller == "memory")
    };
    lists_memory("cgroup.controllers") && !lists_memory("cgroup.subtree_control")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(text: &str, extent: Extent) -> Option<(Bytes, Bytes)> {
        MemoryUse::parse(text, extent).map(|memory| (memory.in_use, memory.private))
    }

    #[test]
    fn caches_are_not_use_and_shared_memory_is_not_private() {
        let v2 = "anon 1000\nfile 9300\nkernel 900\nkernel_stack 10\npagetables 20\nsock 4\n\
                  shmem 300\ninactive_anon 1200\nactive_anon 50\ninactive_file 8000\n\
                  active_file 1000\nunevictable 50\nslab_reclaimable 800\nslab_unreclaimable 6\n";
        assert_eq!(figures(v2, Extent::Subtree), Some((1340, 1030)));
        assert_eq!(figures("", Extent::Subtree), None);
    }

    #[test]
    fn pages_that_were_given_back_lazily_are_not_promised_again() {
        let v2 = "anon 1000\nshmem 0\ninactive_anon 400\nactive_anon 0\ninactive_file 600\n";
        assert_eq!(figures(v2, Extent::Subtree), Some((400, 400)));
    }

    #[test]
    fn v1_has_figures_with_and_without_the_children() {
        let v1 = "cache 70\nrss 100\nshmem 20\ntotal_cache 900\ntotal_rss 500\ntotal_shmem 50\n";
        assert_eq!(figures(v1, Extent::Subtree), Some((550, 500)));
        assert_eq!(figures(v1, Extent::Own), Some((120, 100)));
    }
}
