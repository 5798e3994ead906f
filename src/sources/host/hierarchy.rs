//! Finds where the hierarchies of control groups (cgroups) are mounted, and where this process is
//! in each. v1 has a hierarchy for each controller, and v2 has one for all of them.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub struct Hierarchy {
    /// The folder of the highest cgroup that can be seen.
    pub top: PathBuf,
    /// This process's cgroup, as a path from `top`.
    pub own: PathBuf,
    pub is_v2: bool,
}

/// The hierarchy of each controller that allot reads. Several of them may be the same one.
#[derive(Default)]
pub struct Hierarchies {
    pub memory: Option<Hierarchy>,
    /// This one has the CPU quotas.
    pub cpu: Option<Hierarchy>,
    /// This one counts CPU time.
    pub cpuacct: Option<Hierarchy>,
    /// systemd keeps all its units in this one, even those for which nothing is counted.
    pub systemd: Option<Hierarchy>,
    /// Whether `/proc/meminfo` describes a container and not the machine, as it does under LXCFS.
    pub is_meminfo_virtual: bool,
}

impl Hierarchies {
    /// `root` is `/`, or a made-up tree in a test.
    pub fn read(root: &Path) -> Self {
        // A mount point or a cgroup can have a name that is not UTF-8.
        let read = |path: &str| {
            let bytes = std::fs::read(root.join(path)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let groups = read("proc/self/cgroup");
        let mountinfo = read("proc/self/mountinfo");
        let mounts: Vec<_> = mountinfo.lines().filter_map(Mount::parse).collect();
        let find = |controller| find_hierarchy(root, &groups, &mounts, controller);
        Self {
            memory: find("memory"),
            cpu: find("cpu"),
            cpuacct: find("cpuacct"),
            systemd: find("name=systemd"),
            is_meminfo_virtual: mounts.iter().any(|mount| mount.mount_point == "/proc/meminfo"),
        }
    }
}

fn is_listed(name: &str, comma_separated: &str) -> bool {
    comma_separated.split(',').any(|other| other == name)
}

/// This process's group for a v1 controller, from the lines `ID:CONTROLLERS:PATH` of
/// `/proc/self/cgroup`. The line for v2 has no controllers, so an empty name finds it.
fn group_path<'a>(groups: &'a str, controller: &str) -> Option<&'a Path> {
    groups.lines().find_map(|line| {
        let (_id, rest) = line.split_once(':')?;
        let (controllers, path) = rest.split_once(':')?;
        if is_listed(controller, controllers) { Some(Path::new(path)) } else { None }
    })
}

/// One line of `/proc/self/mountinfo`.
struct Mount<'a> {
    /// The folder of the file system that is mounted. In a container, it is often not the top one.
    root: String,
    mount_point: String,
    file_system: &'a str,
    options: &'a str,
}

impl<'a> Mount<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let unescape = |path: &str| path.replace("\\040", " ").replace("\\134", "\\");
        let (mount_fields, file_system_fields) = line.split_once(" - ")?;
        Some(Self {
            root: unescape(mount_fields.split(' ').nth(3)?),
            mount_point: unescape(mount_fields.split(' ').nth(4)?),
            file_system: file_system_fields.split(' ').next()?,
            options: file_system_fields.split(' ').nth(2).unwrap_or(""),
        })
    }
}

/// The v1 hierarchy of `controller` if there is one, and otherwise v2.
fn find_hierarchy(
    root: &Path,
    groups: &str,
    mounts: &[Mount<'_>],
    controller: &str,
) -> Option<Hierarchy> {
    let v1_group = group_path(groups, controller);
    let group = v1_group.or(group_path(groups, ""))?;
    let has_hierarchy = |mount: &&Mount<'_>| match v1_group {
        Some(_) => mount.file_system == "cgroup" && is_listed(controller, mount.options),
        None => mount.file_system == "cgroup2",
    };
    mounts.iter().filter(has_hierarchy).find_map(|mount| {
        Some(Hierarchy {
            own: group.strip_prefix(&mount.root).ok()?.into(),
            top: root.join(mount.mount_point.trim_start_matches('/')),
            is_v2: v1_group.is_none(),
        })
    })
}
