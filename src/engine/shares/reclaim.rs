//! Takes slots back from a leaf that has used more than its allocation for longer than its grace
//! period.

use std::collections::BTreeSet;

use imbl::OrdSet;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::job::TaskId;
use crate::engine::model::table::ConsumerId;
use crate::engine::{Cluster, Name};

/// Puts `id` into the set or takes it out. The set is shared with earlier clusters, so it is not
/// touched unless it must change.
fn set_membership(set: &mut OrdSet<ConsumerId>, id: ConsumerId, is_member: bool) {
    if set.contains(&id) == is_member {
        return;
    }
    if is_member {
        set.insert(id);
    } else {
        set.remove(&id);
    }
}

impl Change<'_> {
    /// Reviews the consumers that have `changed`, and those that were over their allocation before.
    /// It reclaims slots where that is due, and updates the group's lists of the leaves that are
    /// over and of those that are ready to start tasks.
    pub fn reclaim(&mut self, name: &Name, changed: &BTreeSet<ConsumerId>) {
        let now = self.cluster.now();
        let group = &self.cluster.groups[name];
        let allocation = group.pool_allocation.clone();
        let may_reclaim = group.spec.reclaim;
        let mut over = group.leaves_over_share.clone();
        let mut ready = group.leaves_ready_to_start.clone();
        for removed in changed.iter().filter(|&&id| allocation.row(id).is_none()) {
            over.remove(removed);
            ready.remove(removed);
        }

        let mut grace_ends = Vec::new();
        let positions: BTreeSet<_> =
            changed.iter().chain(&over).filter_map(|&id| allocation.position(id)).collect();
        for row in positions.into_iter().map(|position| &allocation.rows[position]) {
            let allocated = row.allotment.allocated();
            let is_over = |cluster: &Cluster| {
                may_reclaim && row.is_leaf && cluster.consumers[row.id].used > allocated
            };
            let old_over_since = self.cluster.consumers[row.id].over_since;
            let since = old_over_since.unwrap_or(now);
            if is_over(&self.cluster) {
                let grace_end = since + row.figures.grace;
                if grace_end > now {
                    grace_ends.push(grace_end);
                } else {
                    self.reclaim_tasks(row.id, allocated);
                }
            }

            let over_since = is_over(&self.cluster).then_some(since);
            if over_since != old_over_since {
                self.cluster.consumers.edit(row.id).over_since = over_since;
            }
            let is_ready = self.cluster.consumers[row.id].used < allocated
                && self.cluster.queue.has_jobs_of(row.id);
            set_membership(&mut over, row.id, over_since.is_some());
            set_membership(&mut ready, row.id, is_ready);
        }

        let group = self.cluster.group_mut(name);
        group.grace_ends = grace_ends.into_iter().min();
        group.leaves_over_share = over;
        group.leaves_ready_to_start = ready;
    }

    /// Puts back the leaf's tasks, newest first, for as long as that leaves it at or above its
    /// allocation.
    fn reclaim_tasks(&mut self, leaf: ConsumerId, allocated: u64) {
        let mut before = TaskId::MAX;
        while let Some(task) = self.cluster.next_to_reclaim(leaf, before) {
            let spec = &self.cluster.jobs[self.cluster.tasks[&task].job].spec;
            let freed = spec.task_slots() * spec.batch();
            if self.cluster.consumers[leaf].used < allocated + freed {
                return;
            }
            self.put_back(task, StopReason::Reclaimed);
            before = task;
        }
    }
}
