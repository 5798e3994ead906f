//! Who starts next.
//!
//! A line that cannot start is not tried again in the same pass. If a later start could let it in,
//! by preempting or by being its neighbour, settling makes another pass.

pub mod obstacles;
pub mod ordered;
pub mod pass;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::queue::{Head, first_turn};
use crate::engine::model::settings::Packing;
use crate::engine::model::table::{ConsumerId, Id, JobId};
use crate::engine::model::units::{Fraction, Name};
use crate::engine::model::variation::Variation;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;

/// In the first pass, how many tasks of each group and size may still start. The second pass has no
/// such limit.
type Offers = Option<BTreeMap<(Name, Amounts), u64>>;

/// Siblings go in this order: a planned quota of 0 last, then by use over planned quota, then in
/// file order.
type SiblingOrder = (bool, Fraction, ConsumerId);

impl Cluster {
    fn standing(&self, id: ConsumerId) -> SiblingOrder {
        match self.share(id).map_or(0, |row| row.allotment.planned_quota) {
            0 => (true, Fraction::ZERO, id),
            planned => (false, Fraction::new(self.consumers[id].used, planned), id),
        }
    }
}

impl Change<'_> {
    pub(in crate::engine) fn dispatch(&mut self) {
        let vacated = take(&mut self.unsettled.vacated);
        if !vacated.is_empty() {
            self.pass(&mut Some(vacated));
        }
        self.pass(&mut None);
        self.dispatch_in_order();
    }

    /// Its pods had no node in the snapshot, no node has gained room, and nothing else bears on
    /// them.
    fn is_still_stuck(&self, id: JobId) -> bool {
        let has_neighbours = || {
            Placer::heeding(
                &self.cluster,
                self.cluster.ask(WorkId::Job(id)),
                &[Concern::Neighbours],
            )
            .has_rules()
        };
        !self.has_gained_room && self.cluster.jobs[id].is_held() && !has_neighbours()
    }

    fn pass(&mut self, offers: &mut Offers) {
        if self.cluster.queue.heads.is_empty() {
            return;
        }
        if let Some(variation) = self.cluster.variation {
            self.start_by_chance(variation);
        }
        let mut place = (None, first_turn());
        while self.start_next(&mut place, offers) {}
        let plans: Vec<_> =
            self.cluster.plans().into_iter().map(|(name, _)| name.clone()).collect();
        for group in plans {
            self.walk_tree(&group, offers);
        }
    }

    /// Starts all that can start of the jobs without a consumer, in another order than the queue's.
    fn start_by_chance(&mut self, variation: Variation) {
        let heads = self.cluster.queue.heads.iter().filter(|head| head.0.is_none());
        let mut ids: Vec<_> =
            heads.map(|&(_, (_, id))| id).filter(|&id| !self.is_still_stuck(id)).collect();
        ids.retain(|&id| !self.cluster.is_ordered(&self.cluster.jobs[id].spec.group));
        while !self.cancel.is_cancelled() {
            let cluster = &self.cluster;
            ids.retain(|&id| cluster.jobs.get(id).is_some_and(|job| job.line.is_some()));
            let Some(&id) = ids
                .iter()
                .min_by_key(|&&id| variation.turn(id, &cluster.jobs[id], cluster.next_task))
            else {
                return;
            };
            match cluster.next_nodes(&cluster.jobs[id]) {
                Some(placement) => self.start_placed(id, placement),
                None => ids.retain(|&other| other != id),
            }
        }
    }

    fn walk_tree(&mut self, group: &Name, offers: &mut Offers) {
        // For the root and each branch, the children below which something may yet start.
        let mut turns: BTreeMap<Option<ConsumerId>, BTreeSet<SiblingOrder>> = BTreeMap::new();
        let mut places = BTreeMap::new();
        for &leaf in &self.cluster.groups[group].ready {
            places.insert(leaf, (Some(leaf), first_turn()));
            for (id, consumer) in self.cluster.lineage(leaf) {
                turns.entry(consumer.parent).or_default().insert(self.cluster.standing(id));
            }
        }
        loop {
            let mut path: Vec<ConsumerId> = Vec::new();
            while let Some((.., child)) =
                turns.get_mut(&path.last().copied()).and_then(BTreeSet::pop_first)
            {
                path.push(child);
            }
            let Some(place) = path.last().and_then(|leaf| places.get_mut(leaf)) else { return };
            let mut goes_on = self.start_next(place, offers);
            while let Some(id) = path.pop() {
                let siblings = turns.entry(path.last().copied()).or_default();
                if goes_on {
                    siblings.insert(self.cluster.standing(id));
                }
                goes_on = !siblings.is_empty();
            }
        }
    }

    /// Starts one task or gang from one queue, at or after `place`, and leaves `place` at its job.
    fn start_next(&mut self, place: &mut Head, offers: &mut Offers) -> bool {
        let any_slot = self.cluster.groups.values().any(|group| group.index.has_free_slot());
        let is_hopeless = !any_slot && self.cluster.queue.preempting == 0;
        if is_hopeless
            || self.cancel.is_cancelled()
            || offers.as_ref().is_some_and(BTreeMap::is_empty)
        {
            return false;
        }
        while let Some(next) = self.cluster.queue.next(*place) {
            self.work += 1;
            *place = next;
            let (_, (priority, id)) = next;
            let job = &self.cluster.jobs[id];
            let size = || (job.spec.group.clone(), job.spec.request());
            let offered = offers.as_ref().is_none_or(|offers| offers.contains_key(&size()))
                && !self.is_still_stuck(id)
                && !self.cluster.is_ordered(&job.spec.group);
            if offered && self.cluster.settings.packing == Packing::LeastAllocated {
                self.contending_jobs.insert(id);
            }
            if let Some(placement) = offered.then(|| self.cluster.next_nodes(job)).flatten() {
                let started = placement.nodes.len() as u64;
                if let Some(offers) = offers
                    && let Some(left) = offers.remove(&size()).filter(|&left| left > started)
                {
                    offers.insert(size(), left - started);
                }
                self.start_placed(id, placement);
                return true;
            }
            place.1 = (priority, JobId::from_position(id.position() + 1));
        }
        false
    }
}

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::queue::Queue;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::queue::Queueing;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::queue::Wait;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::queue::WaitingLine as Line;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::reservation::ReservationOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::reservation::ReservationSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::queue::pass::MOST_PLANNED;
#[allow(unused_imports)]
pub(crate) use crate::engine::queue::pass::QueuePass as Pass;
#[allow(unused_imports)]
pub(crate) use crate::engine::timeline::node::NodeTimeline as Lane;
#[allow(unused_imports)]
pub(crate) use crate::engine::timeline::start::Decision as Fate;
#[allow(unused_imports)]
pub(crate) use crate::engine::timeline::start::Start;
pub mod lane {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::timeline::node::NodeTimeline as Lane;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::timeline::node::Opening;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::timeline::node::copies;
}
pub mod reservations {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::reservation::ReservationOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::reservation::ReservationSpec;
}
