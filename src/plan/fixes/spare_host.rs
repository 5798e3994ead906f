//! Keeps the fixes for an estate from using up the room that its VMs need after a host fails.

use std::collections::BTreeSet;

use crate::engine::{CancelToken, Cluster, Command, Name};
use crate::plan::fixes::search::FixSearch;
use crate::plan::purchase::groups_of_domains;
use crate::plan::survive::has_spare_host;

/// The groups of an estate that the request adds load to, and that can lose any one host today.
pub(super) fn groups_with_spare_host(
    cluster: &Cluster,
    request: &Command,
    cancel: &CancelToken,
) -> Vec<Name> {
    if !cluster.system().runs_vms() {
        return Vec::new();
    }
    let groups: BTreeSet<_> = groups_of_domains(cluster, request).into_iter().collect();
    groups.into_iter().filter(|group| has_spare_host(cluster, group, cancel)).collect()
}

/// Whether each of these groups can lose any one host.
pub(super) fn have_spare_hosts(cluster: &Cluster, groups: &[Name], cancel: &CancelToken) -> bool {
    groups.iter().all(|group| has_spare_host(cluster, group, cancel))
}

impl FixSearch<'_> {
    /// The same search, in which a request counts as accepted only if it leaves a spare host.
    /// `None` if there is no spare host to keep.
    pub(super) fn keeping_spare_host(&self) -> Option<Self> {
        if self.groups_with_spare_host.is_empty() {
            return None;
        }
        Some(Self { keeps_spare_host: true, ..*self })
    }

    /// The same search, with none of its effort spent.
    pub(super) fn afresh(&self) -> Self {
        Self { steps_at_start: self.cancel.steps_spent(), ..*self }
    }
}
