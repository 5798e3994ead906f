//! Taking slots back from a leaf that has used more than it is allocated for its grace.

use std::collections::BTreeSet;

use imbl::OrdSet;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::job::TaskId;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Name;

fn keep(set: &mut OrdSet<ConsumerId>, id: ConsumerId, belongs: bool) {
    match (set.contains(&id), belongs) {
        (false, true) => drop(set.insert(id)),
        (true, false) => drop(set.remove(&id)),
        (false, false) | (true, true) => {}
    }
}

impl Change<'_> {
    /// Looks at the consumers that have `changed`, and at those that were over before.
    pub(in crate::engine) fn reclaim(&mut self, name: &Name, changed: &BTreeSet<ConsumerId>) {
        let (now, group) = (self.cluster.now(), &self.cluster.groups[name]);
        let (division, reclaims, mut grace_ends) =
            (group.division.clone(), group.spec.reclaim, Vec::new());
        let (mut over, mut ready) = (group.over.clone(), group.ready.clone());
        for &gone in changed.iter().filter(|&&id| division.row(id).is_none()) {
            over.remove(&gone);
            ready.remove(&gone);
        }
        let positions: BTreeSet<_> =
            changed.iter().chain(&over).filter_map(|&id| division.position(id)).collect();
        for row in positions.into_iter().map(|at| &division.rows[at]) {
            let allocated = row.allotment.allocated();
            let is_over = |change: &Self| {
                reclaims && row.is_leaf && change.cluster.consumers[row.id].used > allocated
            };
            let recorded = self.cluster.consumers[row.id].over_since;
            let since = recorded.unwrap_or(now);
            if is_over(self) {
                match since + row.figures.grace {
                    end if end > now => grace_ends.push(end),
                    _ => self.shed(row.id, allocated),
                }
            }
            let over_since = is_over(self).then_some(since);
            if over_since != recorded {
                self.cluster.consumers.edit(row.id).over_since = over_since;
            }
            let is_ready = self.cluster.consumers[row.id].used < allocated
                && self.cluster.queue.has_jobs_of(row.id);
            keep(&mut over, row.id, over_since.is_some());
            keep(&mut ready, row.id, is_ready);
        }
        let group = self.cluster.group_mut(name);
        (group.grace_ends, group.over, group.ready) = (grace_ends.into_iter().min(), over, ready);
    }

    /// Puts back the newest task, for as long as that leaves the leaf at or above its allocation.
    fn shed(&mut self, leaf: ConsumerId, allocated: u64) {
        let mut before = TaskId::MAX;
        loop {
            let cluster = &self.cluster;
            let Some(task) = cluster.next_to_reclaim(leaf, before) else { return };
            let spec = &cluster.jobs[cluster.tasks[&task].job].spec;
            if cluster.consumers[leaf].used < allocated + spec.task_slots() * spec.batch() {
                return;
            }
            self.put_back(task, StopReason::Reclaimed);
            before = task;
        }
    }
}
