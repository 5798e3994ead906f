//! The limits of this process's control groups, v1 and v2: the least over the group and all its
//! ancestors.
//!
//! sysinfo gives a memory limit but not where it comes from, and reads neither a swap limit nor a
//! CPU quota.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use crate::engine::units::{Bytes, CORE};
use crate::sources::host::Limit;

/// v1 writes "no limit" as a number near the largest.
const V1_UNLIMITED: u64 = 1 << 62;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    pub memory: Limit,
    /// v2 limits swap alone; v1, memory and swap together.
    pub swap: Limit,
    pub memory_and_swap: Limit,
    /// Thousandths of a core.
    pub cpu: Limit,
    /// The least that any limited group has left, counting its other members' resident memory.
    pub memory_left: Option<Bytes>,
    /// How much of the swap that the limits allow is taken already.
    pub swap_taken: Bytes,
}

/// The folders of the group and its ancestors, for a v1 controller or else for v2.
fn folders(root: &Path, controller: &str) -> Option<Vec<PathBuf>> {
    let (groups, mounts) = (
        read_to_string(root.join("proc/self/cgroup")).ok()?,
        read_to_string(root.join("proc/self/mountinfo")).ok()?,
    );
    let lists = |list: &str, wanted: &str| list.split(',').any(|name| name == wanted);
    let group_of = |wanted| {
        groups
            .lines()
            .filter_map(|line| line.split_once(':')?.1.split_once(':'))
            .find(|(names, _)| lists(names, wanted))
    };
    let (is_v1, (_, group)) = group_of(controller)
        .map(|group| (true, group))
        .or(group_of("").map(|group| (false, group)))?;
    mounts.lines().find_map(|line| {
        let (mount, system) = line.split_once(" - ")?;
        let (mount, system): (Vec<_>, Vec<_>) =
            (mount.split(' ').collect(), system.split(' ').collect());
        let matches = if is_v1 {
            *system.first()? == "cgroup" && lists(system.get(2)?, controller)
        } else {
            *system.first()? == "cgroup2"
        };
        let unescape = |path: &str| path.replace("\\040", " ").replace("\\134", "\\");
        // In a container, the mount may begin part of the way down the tree.
        let below =
            Path::new(group).strip_prefix(unescape(mount.get(3)?)).ok().filter(|_| matches)?;
        let top = root.join(unescape(mount.get(4)?).trim_start_matches('/'));
        Some(below.ancestors().map(|group| top.join(group)).collect())
    })
}

fn number(file: &Path) -> Option<u64> {
    read_to_string(file).ok()?.trim().parse().ok().filter(|&number| number < V1_UNLIMITED)
}

fn least(folders: &[PathBuf], files: &[&str], read: impl Fn(&Path) -> Option<u64>) -> Limit {
    let files = folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file)));
    files.filter_map(|file| Some((read(&file)?, file))).min_by_key(|(amount, _)| *amount)
}

fn quota(file: &Path) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    let mut figures = text.split_whitespace().map(str::parse::<u64>);
    let (quota, period) = (
        figures.next()?.ok()?,
        figures
            .next()
            .and_then(Result::ok)
            .or_else(|| number(&file.with_file_name("cpu.cfs_period_us")))?,
    );
    quota.saturating_mul(CORE).checked_div(period)
}

/// The sum of some figures of the `memory.stat` beside a file; `None` if it has none of them.
fn stat(beside: &Path, keys: &[&str]) -> Option<u64> {
    let text = read_to_string(beside.with_file_name("memory.stat")).ok()?;
    let figures =
        text.lines().filter_map(|line| line.split_once(' ')).filter(|(key, _)| keys.contains(key));
    figures.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).reduce(u64::saturating_add)
}

/// A limit from its own file, or from v1's `memory.stat`, which also knows the ancestors that a
/// container cannot see.
fn limit(file: &Path, key_in_stat: &str) -> Option<u64> {
    if file.ends_with("memory.stat") {
        stat(file, &[key_in_stat]).filter(|&limit| limit < V1_UNLIMITED)
    } else {
        number(file)
    }
}

impl Limits {
    /// `root` is `/`, or a made-up tree in a test.
    pub fn read(root: &Path) -> Self {
        // Past a `high` mark nothing is killed, but it is throttled so hard that it does not fit in
        // any useful sense.
        const MEMORY: &[&str] =
            &["memory.max", "memory.high", "memory.limit_in_bytes", "memory.stat"];
        const SWAP: &[&str] = &["memory.swap.max", "memory.swap.high"];
        const BOTH: &[&str] = &["memory.memsw.limit_in_bytes", "memory.stat"];
        let (groups, cpu) =
            (folders(root, "memory").unwrap_or_default(), folders(root, "cpu").unwrap_or_default());
        let memory = |file: &Path| limit(file, "hierarchical_memory_limit");
        let memory_left = |file: &Path| {
            Some(
                memory(file)?
                    .saturating_sub(stat(file, &["anon", "shmem", "total_rss", "total_shmem"])?),
            )
        };
        let swap_left = |file: &Path| {
            Some(number(file)?.saturating_sub(number(&file.with_file_name("memory.swap.current"))?))
        };
        let swap = least(&groups, SWAP, number);
        let memory_and_swap = least(&groups, BOTH, |file| limit(file, "hierarchical_memsw_limit"));
        let v2_taken = swap
            .as_ref()
            .zip(least(&groups, SWAP, swap_left))
            .map(|((limit, _), (left, _))| limit.saturating_sub(left));
        let v1_taken = || stat(&memory_and_swap.as_ref()?.1, &["total_swap"]);
        Self {
            memory: least(&groups, MEMORY, memory),
            cpu: least(&cpu, &["cpu.max", "cpu.cfs_quota_us"], quota),
            memory_left: least(&groups, MEMORY, memory_left).map(|(bytes, _)| bytes),
            swap_taken: v2_taken.or_else(v1_taken).unwrap_or(0),
            swap,
            memory_and_swap,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Memory, swap, both together, CPU, memory left and swap taken, with the file that sets the
    /// first.
    fn read(files: &[(&str, &str)]) -> ([Option<u64>; 6], String) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let limits = Limits::read(root.path());
        let amount = |limit: &Limit| limit.as_ref().map(|(amount, _)| *amount);
        let file = limits
            .memory
            .as_ref()
            .map(|(_, file)| file.strip_prefix(root.path()).unwrap().display().to_string());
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
