//! The tests that a node must pass to take a task, and the choice among those that do.

use std::cmp::Reverse;

use super::cost::cost;
use super::{JobSpec, drf};
use crate::engine::Cluster;
use crate::engine::diagnosis::{Cause, Room};
use crate::engine::index::{Reach, tag_bits};
use crate::engine::ledger::{Amounts, PerResource, Resource};
use crate::engine::node::{Free, Mode, Node};
use crate::engine::settings::Packing;
use crate::engine::table::NodeId;
use crate::engine::units::Decimal;

const TESTED: [Resource; 5] = [Resource::Slots, Resource::Threads, Resource::Memory, Resource::Gpus, Resource::Storage];

pub struct TaskTests<'a> {
    cluster: &'a Cluster,
    spec: &'a JobSpec,
    request: Amounts,
}

/// A task never reaches into swap.
fn without_swap(free: &Free) -> PerResource<i64> {
    PerResource { memory: free.ram, ..free.all }
}

/// A resource that is not asked for is not tested.
fn rooms(need: Amounts, free: PerResource<i64>) -> impl Iterator<Item = Room> {
    TESTED.into_iter().filter(move |&r| need[r] > 0).map(move |r| Room::UNLIMITED.within(r, need[r], free[r]))
}

impl<'a> TaskTests<'a> {
    pub fn new(cluster: &'a Cluster, spec: &'a JobSpec) -> Self {
        Self { cluster, spec, request: spec.request() }
    }

    pub fn grant(&self, node: &Node) -> Option<drf::Grant> {
        drf::grant(self.request, node, self.cluster.settings.drf_rounding)
    }

    /// What one task takes from a node's ledger. One that is too large for a grant counts as its request.
    pub fn holds(&self, node: &Node) -> Amounts {
        self.spec.drf.then(|| self.grant(node)).flatten().map_or(self.request, |grant| grant.amounts)
    }

    fn free(&self, node: &Node) -> PerResource<i64> {
        let mut free = without_swap(&node.free());
        if self.spec.drf && self.request.threads > node.spec.cores {
            // A grant divides cores, however many threads they carry.
            free.threads = free.threads.min(node.spec.cores as i64);
        }
        free
    }

    fn suits_mode(&self, node: &Node) -> bool {
        node.spec.mode == Mode::Mixed || node.spec.mode == self.spec.kind.mode()
    }

    pub fn causes(&self, node: &Node) -> Vec<Cause> {
        let (need, free) = (self.holds(node), self.free(node));
        let failed = rooms(need, free).filter(|room| room.count == 0).filter_map(|room| room.binds);
        let mut causes = Cause::of_entry(node, &self.spec.on);
        causes.extend((!self.suits_mode(node)).then_some(Cause::Mode));
        causes.extend(failed.map(|r| Cause::short(r, need[r], free[r])));
        causes
    }

    pub fn room(&self, node: &Node) -> Room {
        if !(node.is_up() && node.spec.admits(&self.spec.on) && self.suits_mode(node)) {
            return Room::NONE;
        }
        rooms(self.holds(node), self.free(node)).min_by_key(|room| room.count).unwrap_or(Room::NONE)
    }

    /// For an hour; `None` on a node with no price.
    pub fn cost(&self, node: &Node) -> Option<Decimal> {
        cost(self.spec, node, self.cluster.settings.drf_rounding)
    }

    /// Exact where all the nodes charge alike. One with no price comes after all that have one.
    fn least_cost(&self, reach: &Reach) -> u64 {
        reach.tariff.map_or(0, |_| self.cost(&self.cluster.nodes[reach.first]).map_or(u64::MAX, |cost| cost.0))
    }

    /// Up to `count` distinct nodes, best first.
    pub fn pick(&self, count: u64) -> Vec<NodeId> {
        let Some(group) = self.cluster.groups.get(&self.spec.group) else { return Vec::new() };
        let (on, mode) = (tag_bits(&self.spec.on), self.spec.kind.mode());
        let bound = |reach: &Reach| {
            let free = without_swap(&reach.free);
            // A grant is never less than its request, so the request bounds a DRF task too.
            let may_fit = TESTED.iter().all(|&r| self.request[r] == 0 || i128::from(free[r]) >= self.request[r].into());
            let (cost, slots) = match self.cluster.settings.packing {
                Packing::Spread => (0, free.slots),
                Packing::Pack => (0, -reach.fewest_free_slots.max(self.request.slots as i64)),
                Packing::Cheapest => (self.least_cost(reach), free.slots),
            };
            let suits = reach.has_mode(mode) || reach.has_mode(Mode::Mixed);
            (may_fit && suits && reach.may_admit(on)).then_some((reach.has_mode(mode), Reverse(cost), slots))
        };
        let passes = |id| self.room(&self.cluster.nodes[id]).count > 0;
        group.index.best(count as usize, bound, passes).into_iter().map(|(_, id)| id).collect()
    }
}
