//! Goes down through the hierarchies of cgroups, and stops at each service.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::engine::model::units::{Bytes, Milli};
use crate::sources::host::cgroup::{cpu_quota_of, memory_limit_of};
use crate::sources::host::hierarchy::{Hierarchies, Hierarchy};
use crate::sources::host::services::labels::Labels;
use crate::sources::host::services::layout::{Identity, Role, role};
use crate::sources::host::usage::{
    Extent, MemoryUse, children, counts_memory_as_a_whole, is_populated, processes,
};

#[derive(Clone, Copy, Default)]
pub struct ServiceLimits {
    pub memory: Option<Bytes>,
    pub cpu: Option<Milli>,
}

impl ServiceLimits {
    /// The limits on the cgroup at `path`, whose parent has these.
    fn of_child(self, path: &Path, hierarchies: &Hierarchies) -> Self {
        let memory = hierarchies.memory.as_ref().and_then(|memory| memory_limit_of(memory, path));
        let cpu = hierarchies.cpu.as_ref().and_then(|cpu| cpu_quota_of(cpu, path));
        Self {
            memory: memory.into_iter().chain(self.memory).min(),
            cpu: cpu.into_iter().chain(self.cpu).min(),
        }
    }
}

/// The cgroup of a service that is running.
pub struct Found {
    /// The path from the top of the hierarchy.
    pub path: PathBuf,
    pub identity: Identity,
    pub extent: Extent,
    pub memory: Option<MemoryUse>,
    pub limits: ServiceLimits,
    /// These are listed only in v1.
    pub processes: Vec<u32>,
}

#[derive(Default)]
pub struct Walk {
    pub found: Vec<Found>,
    pub cgroups_visited: usize,
}

impl Walk {
    /// Finds the services below the cgroup at `scope`.
    pub fn of(root: &Path, hierarchies: &Hierarchies, scope: &Path) -> Self {
        let mut walker = Walker {
            hierarchies,
            labels: Labels::new(root),
            paths_taken: HashSet::new(),
            processes_taken: HashSet::new(),
            walk: Self::default(),
        };
        // v2 has every service. In v1, a service may be in only some of the hierarchies.
        let all = [&hierarchies.memory, &hierarchies.systemd, &hierarchies.cpu];
        let mut walked: Vec<&Hierarchy> = Vec::new();
        for hierarchy in all.into_iter().flatten() {
            if walked.iter().all(|earlier| !earlier.is_v2 && !hierarchy.is_v2) {
                walker.descend(hierarchy, scope);
                walked.push(hierarchy);
            }
        }
        walker.walk
    }
}

struct Walker<'a> {
    hierarchies: &'a Hierarchies,
    labels: Labels<'a>,
    paths_taken: HashSet<PathBuf>,
    processes_taken: HashSet<u32>,
    walk: Walk,
}

impl Walker<'_> {
    fn descend(&mut self, hierarchy: &Hierarchy, scope: &Path) {
        let mut parents = vec![(scope.to_owned(), ServiceLimits::default())];
        while let Some((parent, parent_limits)) = parents.pop() {
            for child in children(&hierarchy.top.join(&parent)) {
                let path = parent.join(child);
                if self.paths_taken.contains(&path) {
                    continue;
                }
                self.walk.cgroups_visited += 1;
                let folder = hierarchy.top.join(&path);
                let limits = parent_limits.of_child(&path, self.hierarchies);
                match role(&path, &self.labels) {
                    Role::Parent => parents.push((path, limits)),
                    Role::Service(identity) => {
                        self.add(hierarchy, path, identity, Extent::Subtree, limits)
                    }
                    Role::Either(identity) if is_indivisible(&folder, hierarchy) => {
                        self.add(hierarchy, path, identity, Extent::Subtree, limits)
                    }
                    Role::Either(identity) => {
                        // Only v1 lets a parent have processes of its own.
                        if !hierarchy.is_v2 {
                            self.add(hierarchy, path.clone(), identity, Extent::Own, limits);
                        }
                        parents.push((path, limits));
                    }
                }
            }
        }
    }

    /// Adds a service, if it has any process that no other service has.
    fn add(
        &mut self,
        hierarchy: &Hierarchy,
        path: PathBuf,
        identity: Identity,
        extent: Extent,
        limits: ServiceLimits,
    ) {
        let folder = hierarchy.top.join(&path);
        let mut ids = Vec::new();
        let is_running = if hierarchy.is_v2 {
            is_populated(&folder)
        } else {
            ids = processes(&folder, extent);
            ids.retain(|&id| self.processes_taken.insert(id));
            !ids.is_empty()
        };
        if is_running {
            let memory = MemoryUse::read(&folder, extent);
            self.paths_taken.insert(path.clone());
            self.walk.found.push(Found { path, identity, extent, memory, limits, processes: ids });
        }
    }
}

/// Whether a cgroup has no children whose use could be told from its own.
fn is_indivisible(folder: &Path, hierarchy: &Hierarchy) -> bool {
    if hierarchy.is_v2 {
        !processes(folder, Extent::Own).is_empty() || counts_memory_as_a_whole(folder)
    } else {
        children(folder).is_empty()
    }
}
