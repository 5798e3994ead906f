//! Divides a group's pool again, and finds the consumers whose figures changed, so that settling
//! need look at no others.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::group::Group;
use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::shares::cache::{Reallocation, ReallocationCache};
use crate::engine::{Cluster, Name};

impl ReallocationCache {
    /// The reallocation after a failure in a drill. A drill records no history, so only a change in
    /// a consumer's total allocation matters.
    fn reallocate(&self, cluster: &Cluster, group: &Group) -> Reallocation {
        let unplaceable =
            cluster.unplaceable.iter().map(|&id| (id, cluster.jobs[id].waiting())).collect();
        let key = (Arc::as_ptr(&group.pool_allocation), group.pool(), unplaceable);
        let is_same =
            |old: &ShareRow, new: &ShareRow| old.allotment.allocated() == new.allotment.allocated();
        self.get_or_compute(key, || cluster.reallocate(group, is_same))
    }
}

/// Whether the two rows would give the same sample in a consumer's history.
fn is_same_in_history(old: &ShareRow, new: &ShareRow) -> bool {
    (old.allotment, old.figures, old.is_leaf) == (new.allotment, new.figures, new.is_leaf)
        && (&old.borrow_from, &old.lend_to) == (&new.borrow_from, &new.lend_to)
}

impl Cluster {
    /// Allocates the group's pool afresh. The consumers that are touched are those whose rows
    /// differ by `is_same`, or all of them if the tree has changed.
    fn reallocate(
        &self,
        group: &Group,
        is_same: impl Fn(&ShareRow, &ShareRow) -> bool,
    ) -> Reallocation {
        let from = group.pool_allocation.clone();
        let to = Arc::new(self.allocate(group));
        let changed_consumers = if to.is_laid_out_as(&from) {
            from.rows
                .iter()
                .zip(&to.rows)
                .filter(|(old, new)| !is_same(old, new))
                .map(|(_, row)| row.id)
                .collect()
        } else {
            from.rows.iter().chain(&to.rows).map(|row| row.id).collect()
        };
        Reallocation { _keep_alive: from, to, changed_consumers }
    }
}

impl Change<'_> {
    /// Brings the group's allocation up to date, and has settling review the consumers that this
    /// affects.
    pub fn divide_pool(&mut self, name: &Name) {
        let Some(group) = self.cluster.groups.get(name) else { return };
        // A group that has just lost its last consumer still has an allocation to clear.
        if !group.has_share_tree() && group.pool_allocation.rows.is_empty() {
            return;
        }
        let Reallocation { to, changed_consumers, .. } = match self.drill_cache {
            Some(cache) => cache.reallocate(&self.cluster, group),
            None => self.cluster.reallocate(group, is_same_in_history),
        };
        self.steps += to.rows.len() as u64;
        let group = self.cluster.group_mut(name);
        if !group.has_share_tree() {
            group.leaves_over_share.clear();
            group.leaves_ready_to_start.clear();
        }
        group.pool_allocation = to;
        group.is_laid_out = true;
        group.grace_ends = None;
        self.unsettled.consumers.entry(name.clone()).or_default().extend(changed_consumers);
        self.unsettled.queue = true;
    }
}
