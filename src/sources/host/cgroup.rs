//! Reads the limits of this process's control groups (cgroups), in both v1 and v2. Each limit is
//! the lowest of those on the process's group and all its ancestors.
//!
//! sysinfo is not enough for this: it does not say which file sets its memory limit, and it reads
//! neither a swap limit nor a CPU quota.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use crate::engine::model::units::{Bytes, CORE, Milli};
use crate::sources::host::hierarchy::{Hierarchies, Hierarchy};
use crate::sources::host::usage::{Extent, MemoryUse, keyed_numbers};

/// v1 writes "no limit" as a number near the largest that there is.
const V1_UNLIMITED: u64 = 1 << 62;

// The files that may limit each resource, in v2 or in v1. Past a `high` mark nothing is killed, but
// the group is slowed so much that more work does not fit in any useful sense.
const MEMORY_FILES: &[&str] =
    &["memory.max", "memory.high", "memory.limit_in_bytes", "memory.stat"];
const SWAP_FILES: &[&str] = &["memory.swap.max", "memory.swap.high"];
const MEMORY_AND_SWAP_FILES: &[&str] = &["memory.memsw.limit_in_bytes", "memory.stat"];
const CPU_FILES: &[&str] = &["cpu.max", "cpu.cfs_quota_us"];

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub amount: u64,
    /// The file that sets the limit.
    pub file: PathBuf,
    /// The cgroup whose processes share the limit, as a path from the top of the hierarchy.
    pub cgroup: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    pub memory: Option<Limit>,
    /// Only v2 limits swap alone.
    pub swap: Option<Limit>,
    /// Only v1 limits memory and swap together.
    pub memory_and_swap: Option<Limit>,
    /// In thousandths of a core.
    pub cpu: Option<Limit>,
    /// The minimum memory that any limited group has left, after the resident memory of all its
    /// processes.
    pub memory_left: Option<Bytes>,
    /// The swap that is already in use out of the amount that the limits allow.
    pub swap_taken: Bytes,
}

/// The lowest amount that `read` finds in any of these files, for this process's group or any of
/// its ancestors.
fn lowest(
    hierarchy: Option<&Hierarchy>,
    names: &[&str],
    read: fn(&Path) -> Option<u64>,
) -> Option<Limit> {
    let hierarchy = hierarchy?;
    let mut limits = Vec::new();
    for cgroup in hierarchy.own.ancestors() {
        // The limit in `memory.stat` may be an ancestor's, so it is news only in the top group.
        let is_top = cgroup.as_os_str().is_empty();
        for &name in names.iter().filter(|&&name| is_top || name != "memory.stat") {
            let file = hierarchy.top.join(cgroup).join(name);
            if let Some(amount) = read(&file) {
                limits.push(Limit { amount, file, cgroup: cgroup.into() });
            }
        }
    }
    limits.into_iter().min_by_key(|limit| limit.amount)
}

/// The memory limit that one cgroup sets.
pub fn memory_limit_of(hierarchy: &Hierarchy, cgroup: &Path) -> Option<Bytes> {
    let names: &[&str] =
        if hierarchy.is_v2 { &["memory.max", "memory.high"] } else { &["memory.limit_in_bytes"] };
    names.iter().filter_map(|name| read_number(&hierarchy.top.join(cgroup).join(name))).min()
}

/// The CPU quota that one cgroup sets.
pub fn cpu_quota_of(hierarchy: &Hierarchy, cgroup: &Path) -> Option<Milli> {
    let name = if hierarchy.is_v2 { "cpu.max" } else { "cpu.cfs_quota_us" };
    read_cpu_quota(&hierarchy.top.join(cgroup).join(name))
}

/// The number in a file, unless the file says that there is no limit.
fn read_number(file: &Path) -> Option<u64> {
    read_to_string(file).ok()?.trim().parse().ok().filter(|&number| number < V1_UNLIMITED)
}

/// A CPU quota is a time in each period. v2 has both in one file, and v1 has the period in another.
fn read_cpu_quota(file: &Path) -> Option<Milli> {
    let text = read_to_string(file).ok()?;
    let mut figures = text.split_whitespace().map(|figure| figure.parse::<u64>().ok());
    let time = figures.next()??;
    let period = figures
        .next()
        .flatten()
        .or_else(|| read_number(&file.with_file_name("cpu.cfs_period_us")))?;
    time.saturating_mul(CORE).checked_div(period)
}

/// An entry of the `memory.stat` in the same folder as `sibling`.
fn read_stat(sibling: &Path, key: &str) -> Option<Bytes> {
    let text = read_to_string(sibling.with_file_name("memory.stat")).ok()?;
    keyed_numbers(&text).find(|&(other, _)| other == key).map(|(_, bytes)| bytes)
}

/// Reads a limit from a file of its own, or from an entry of v1's `memory.stat`. That entry also
/// covers ancestors which a container cannot see.
fn read_limit(file: &Path, key_in_stat: &str) -> Option<Bytes> {
    if file.ends_with("memory.stat") {
        read_stat(file, key_in_stat).filter(|&limit| limit < V1_UNLIMITED)
    } else {
        read_number(file)
    }
}

fn read_memory_limit(file: &Path) -> Option<Bytes> {
    read_limit(file, "hierarchical_memory_limit")
}

fn read_memory_left(file: &Path) -> Option<Bytes> {
    let limit = read_memory_limit(file)?;
    Some(limit.saturating_sub(MemoryUse::read(file.parent()?, Extent::Subtree)?.in_use))
}

fn read_swap_left(file: &Path) -> Option<Bytes> {
    let in_use = read_number(&file.with_file_name("memory.swap.current"))?;
    Some(read_number(file)?.saturating_sub(in_use))
}

impl Limits {
    pub(super) fn read(hierarchies: &Hierarchies) -> Self {
        let memory = hierarchies.memory.as_ref();
        let swap = lowest(memory, SWAP_FILES, read_number);
        let swap_left = lowest(memory, SWAP_FILES, read_swap_left);
        let memory_and_swap = lowest(memory, MEMORY_AND_SWAP_FILES, |file| {
            read_limit(file, "hierarchical_memsw_limit")
        });
        let swap_taken = if let (Some(limit), Some(left)) = (&swap, swap_left) {
            limit.amount.saturating_sub(left.amount)
        } else {
            memory_and_swap
                .as_ref()
                .and_then(|limit| read_stat(&limit.file, "total_swap"))
                .unwrap_or(0)
        };
        Self {
            memory: lowest(memory, MEMORY_FILES, read_memory_limit),
            swap,
            memory_and_swap,
            cpu: lowest(hierarchies.cpu.as_ref(), CPU_FILES, read_cpu_quota),
            memory_left: lowest(memory, MEMORY_FILES, read_memory_left).map(|left| left.amount),
            swap_taken,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads the limits from a tree of these files. Returns memory, swap, both together, CPU,
    /// memory left and swap taken, and then the file that limits memory.
    fn read(files: &[(&str, &str)]) -> ([Option<u64>; 6], String) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let limits = Limits::read(&Hierarchies::read(root.path()));
        let amount = |limit: &Option<Limit>| limit.as_ref().map(|limit| limit.amount);
        let file = limits
            .memory
            .as_ref()
            .map(|limit| limit.file.strip_prefix(root.path()).unwrap().display().to_string());
        (
            [
                amount(&limits.memory),
                amount(&limits.swap),
                amount(&limits.memory_and_swap),
                amount(&limits.cpu),
                limits.memory_left,
                Some(limits.swap_taken).filter(|&taken| taken > 0),
            ],
            file.unwrap_or_default(),
        )
    }

    #[test]
    fn v2_takes_the_least_over_all_ancestors() {
        let found = read(&[
            ("proc/self/cgroup", "0::/a/b\n"),
            ("proc/self/mountinfo", "30 25 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"),
            ("cg/a/memory.max", "4000\n"),
            ("cg/a/memory.stat", "anon 900\nfile 2000\nshmem 100\n"),
            ("cg/a/cpu.max", "150000 100000\n"),
            ("cg/a/b/memory.max", "max\n"),
            ("cg/a/b/memory.swap.max", "0\n"),
            ("cg/a/b/cpu.max", "max 100000\n"),
        ]);
        assert_eq!(
            found,
            ([Some(4000), Some(0), None, Some(1500), Some(3000), None], "cg/a/memory.max".into())
        );
    }

    #[test]
    fn v1_in_a_container_ignores_its_unlimited_marks() {
        let found = read(&[
            (
                "proc/self/cgroup",
                "4:memory:/docker/c/job\n3:cpuset:/\n2:cpu,cpuacct:/docker/c/job\n0::/\n",
            ),
            (
                "proc/self/mountinfo",
                "1 1 0:1 /docker/c /cg/memory ro - cgroup cgroup rw,memory\n2 1 0:2 /docker/c /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n",
            ),
            ("cg/memory/memory.limit_in_bytes", "2000\n"),
            ("cg/memory/job/memory.limit_in_bytes", "9223372036854771712\n"),
            ("cg/memory/job/memory.memsw.limit_in_bytes", "3000\n"),
            ("cg/cpu/cpu.cfs_quota_us", "-1\n"),
            ("cg/cpu/cpu.cfs_period_us", "100000\n"),
            ("cg/cpu/job/cpu.cfs_quota_us", "25000\n"),
            ("cg/cpu/job/cpu.cfs_period_us", "50000\n"),
        ]);
        assert_eq!(
            found,
            (
                [Some(2000), None, Some(3000), Some(500), None, None],
                "cg/memory/memory.limit_in_bytes".into()
            )
        );
    }

    #[test]
    fn v2_heeds_the_high_mark_and_the_groups_own_swap() {
        let found = read(&[
            ("proc/self/cgroup", "0::/a/b\n"),
            ("proc/self/mountinfo", "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw\n"),
            ("cg/a/memory.max", "9000\n"),
            ("cg/a/memory.swap.max", "900\n"),
            ("cg/a/memory.swap.current", "800\n"),
            ("cg/a/b/memory.high", "2000\n"),
            ("cg/a/b/memory.stat", "anon 500\n"),
            ("cg/a/b/memory.swap.max", "400\n"),
            ("cg/a/b/memory.swap.current", "50\n"),
        ]);
        assert_eq!(
            found,
            (
                [Some(2000), Some(400), None, None, Some(1500), Some(300)],
                "cg/a/b/memory.high".into()
            )
        );
    }

    #[test]
    fn v1_knows_the_limit_of_an_ancestor_that_is_not_mounted() {
        let stat = "hierarchical_memory_limit 2000\nhierarchical_memsw_limit 3000\ntotal_rss 100\ntotal_swap 700\n";
        let found = read(&[
            ("proc/self/cgroup", "4:memory:/pod/c\n"),
            ("proc/self/mountinfo", "1 1 0:1 /pod/c /cg ro - cgroup cgroup rw,memory\n"),
            ("cg/memory.limit_in_bytes", "9223372036854771712\n"),
            ("cg/memory.stat", stat),
        ]);
        assert_eq!(
            found,
            ([Some(2000), None, Some(3000), None, Some(1900), Some(700)], "cg/memory.stat".into())
        );
    }

    #[test]
    fn a_machine_without_cgroups_has_no_limits() {
        assert_eq!(read(&[]).0, [None; 6]);
    }
}
