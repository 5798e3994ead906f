//! Starts waiting tasks in the groups whose queue is greedy.
//!
//! Jobs that ask for the same thing wait in one line, and a pass tries only the first job of each
//! line. A line that cannot start is not tried again in the same pass. If a later start could let
//! it in, by preempting or by becoming its neighbour, settling makes another pass.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use crate::engine::change::Change;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::queue::{Head, first_turn};
use crate::engine::model::settings::Packing;
use crate::engine::model::table::{ConsumerId, Id, JobId};
use crate::engine::model::units::Fraction;
use crate::engine::model::variation::Variation;
use crate::engine::{Cluster, Name};

/// The tasks that a pass may start.
pub(super) enum Offer {
    /// Only tasks that replace ones which have just ended: this many of each group and size.
    Vacated(BTreeMap<(Name, Amounts), u64>),
    AnyRoom,
}

impl Offer {
    fn is_used_up(&self) -> bool {
        matches!(self, Self::Vacated(counts) if counts.is_empty())
    }

    fn covers(&self, spec: &JobSpec) -> bool {
        match self {
            Self::Vacated(counts) => counts.contains_key(&(spec.group.clone(), spec.request())),
            Self::AnyRoom => true,
        }
    }

    fn count_starts(&mut self, spec: &JobSpec, started: u64) {
        let Self::Vacated(counts) = self else { return };
        let size = (spec.group.clone(), spec.request());
        if let Some(count) = counts.remove(&size)
            && count > started
        {
            counts.insert(size, count - started);
        }
    }
}

/// A consumer's turn among its siblings. The lesser goes first, comparing field by field.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SiblingOrder {
    has_no_planned_quota: bool,
    used_part_of_quota: Fraction,
    id: ConsumerId,
}

impl SiblingOrder {
    fn of(cluster: &Cluster, id: ConsumerId) -> Self {
        let quota = cluster.share(id).map_or(0, |row| row.allotment.planned_quota);
        let used_part_of_quota = if quota == 0 {
            Fraction::ZERO
        } else {
            Fraction::new(cluster.consumers[id].used, quota)
        };
        Self { has_no_planned_quota: quota == 0, used_part_of_quota, id }
    }
}

impl Change<'_> {
    /// One pass over the greedy queues: first the jobs without a consumer, and then each share
    /// tree.
    pub(super) fn greedy_pass(&mut self, offer: &mut Offer) {
        if self.cluster.queue.heads.is_empty() {
            return;
        }
        if let Some(variation) = self.cluster.variation {
            self.start_in_varied_order(variation);
        }
        let mut cursor = (None, first_turn());
        while self.start_next(&mut cursor, offer) {}
        let groups: Vec<_> = self
            .cluster
            .groups_with_share_tree()
            .into_iter()
            .map(|(name, _)| name.clone())
            .collect();
        for group in groups {
            self.serve_share_tree(&group, offer);
        }
    }

    /// Whether the job's pods were Pending in the snapshot and nothing has happened that could help
    /// them: no node has gained room, and they have no rules about other work.
    fn is_still_stuck(&self, id: JobId) -> bool {
        let job = &self.cluster.jobs[id];
        !self.has_gained_room
            && job.is_held()
            && !self.cluster.has_neighbour_rules(job.ask(Some(id)))
    }

    /// Whether a greedy pass should look for nodes for the job.
    fn is_greedy_candidate(&self, id: JobId) -> bool {
        !self.is_still_stuck(id) && !self.cluster.is_ordered(&self.cluster.jobs[id].spec.group)
    }

    /// Starts the jobs without a consumer in the order that the variation gives, and not in the
    /// queue's.
    fn start_in_varied_order(&mut self, variation: Variation) {
        let heads = self.cluster.queue.heads.iter().filter(|(consumer, _)| consumer.is_none());
        let ids = heads.map(|&(_, (_, id))| id).filter(|&id| self.is_greedy_candidate(id));
        let first_turn_of = |id| variation.turn(id, &self.cluster.jobs[id], self.cluster.next_task);
        let mut turns: BinaryHeap<_> = ids.map(|id| Reverse((first_turn_of(id), id))).collect();
        while let Some(Reverse((turn, id))) = turns.pop()
            && !self.cancel.is_cancelled()
        {
            let job = self.cluster.jobs.get(id).filter(|job| job.line.is_some());
            if let Some(placement) = job.and_then(|job| self.cluster.next_placement(job)) {
                self.start_placed(id, placement);
                turns.push(Reverse((variation.next_turn(turn, self.cluster.next_task), id)));
            }
        }
    }

    /// Starts the tasks of a group's consumers, one at a time. Each start goes down the tree, at
    /// every level to the child that has used the least of its planned quota.
    fn serve_share_tree(&mut self, group: &Name, offer: &mut Offer) {
        // For the root (`None`) and each branch, the children below which a task may yet start.
        let mut candidates: BTreeMap<Option<ConsumerId>, BTreeSet<SiblingOrder>> = BTreeMap::new();
        let mut cursors = BTreeMap::new();
        for &leaf in &self.cluster.groups[group].leaves_ready_to_start {
            cursors.insert(leaf, (Some(leaf), first_turn()));
            for (id, consumer) in self.cluster.lineage(leaf) {
                candidates
                    .entry(consumer.parent)
                    .or_default()
                    .insert(SiblingOrder::of(&self.cluster, id));
            }
        }
        loop {
            let mut path: Vec<ConsumerId> = Vec::new();
            while let Some(child) =
                candidates.get_mut(&path.last().copied()).and_then(BTreeSet::pop_first)
            {
                path.push(child.id);
            }
            let Some(cursor) = path.last().and_then(|leaf| cursors.get_mut(leaf)) else { return };

            // On the way back up, each consumer that may start more rejoins its siblings with its
            // new use.
            let mut may_start_more = self.start_next(cursor, offer);
            while let Some(id) = path.pop() {
                let siblings = candidates.entry(path.last().copied()).or_default();
                if may_start_more {
                    siblings.insert(SiblingOrder::of(&self.cluster, id));
                }
                may_start_more = !siblings.is_empty();
            }
        }
    }

    /// Starts one task or gang from one consumer's queue, at or after `cursor`, and leaves the
    /// cursor at that job. Returns false if nothing could start.
    fn start_next(&mut self, cursor: &mut Head, offer: &mut Offer) -> bool {
        let has_free_slot = self.cluster.groups.values().any(|group| group.index.has_free_slot());
        let is_full = !has_free_slot && self.cluster.queue.preempting == 0;
        if is_full || offer.is_used_up() || self.cancel.is_cancelled() {
            return false;
        }
        while let Some(head) = self.cluster.queue.next_head_from(*cursor) {
            self.steps += 1;
            let (consumer, (priority, id)) = head;
            let job = &self.cluster.jobs[id];
            if offer.covers(&job.spec) && self.is_greedy_candidate(id) {
                if self.cluster.settings.packing == Packing::LeastAllocated {
                    self.contending_jobs.insert(id);
                }
                if let Some(placement) = self.cluster.next_placement(job) {
                    offer.count_starts(&job.spec, placement.nodes.len() as u64);
                    self.start_placed(id, placement);
                    *cursor = head;
                    return true;
                }
            }
            let next_id = JobId::from_position(id.position() + 1);
            *cursor = (consumer, (priority, next_id));
        }
        false
    }
}
