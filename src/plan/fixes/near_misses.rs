//! Finds the nodes that would take the refused work if some other work left them, and chooses the
//! work that should leave.

use std::cmp::Reverse;

use crate::engine::model::ask::WorkId;
use crate::engine::model::node::Node;
use crate::engine::model::residents::Resident;
use crate::engine::model::shortage::Shortage;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Fraction;
use crate::engine::model::work::Cause;
use crate::engine::{Cluster, Command};
use crate::plan::fixes::search::FixSearch;
use crate::sort::StableSort;

/// How many of the nodes that come closest are looked into.
const MAX_NEAR_MISSES: usize = 8;

/// A node that turns the work away only because of the work that is on it.
pub(super) struct NearMiss {
    pub node: NodeId,
    causes: Vec<Cause>,
}

/// The fraction of the node that must be freed to remove this cause.
fn fraction_to_free(node: &Node, cause: &Cause) -> Fraction {
    let lacking = cause.need_and_free().map_or(0, |(need, free)| need.saturating_sub(free).max(1));
    let capacity = match cause {
        Cause::Short { resource, .. } => node.capacity[*resource],
        named => {
            let (_, capacity) = node.usage_of(named.code());
            capacity
        }
    };
    Fraction::new(lacking, capacity)
}

/// The few nodes that come closest to taking the work, the closest first.
pub(super) fn near_misses(shortage: &Shortage) -> Vec<NearMiss> {
    let mut misses = Vec::new();
    for (id, node, causes) in shortage.diagnose() {
        let Some(to_free) = causes.iter().map(|cause| fraction_to_free(node, cause)).max() else {
            continue;
        };
        let can_be_cleared =
            !node.spec.keeps_its_work() && causes.iter().all(Cause::yields_to_eviction);
        if shortage.in_scope(id) && can_be_cleared && to_free <= Fraction::new(1, 1) {
            misses.push((to_free, NearMiss { node: id, causes }));
        }
    }
    misses.sort_unstable_by_key(|(to_free, miss)| (*to_free, miss.node));
    misses.into_iter().take(MAX_NEAR_MISSES).map(|(_, miss)| miss).collect()
}

impl NearMiss {
    /// The work that must leave the node, with the largest first. Among the residents that
    /// `may_leave`, it chooses the fewest, then those of the work that runs least, and then the
    /// smallest.
    ///
    /// `cluster` is the one before the request. Only residents that it has may leave.
    pub fn work_to_leave(
        &self,
        cluster: &Cluster,
        shortage: &Shortage,
        may_leave: &dyn Fn(WorkId) -> bool,
    ) -> Option<Vec<WorkId>> {
        let at_shortage = &shortage.cluster;
        let node = &at_shortage.nodes[self.node];
        let work_of = |resident: Resident| {
            let (work, _) = at_shortage.locate(resident);
            work
        };
        let memory = |id| at_shortage.ask(id).holds(node, &at_shortage.settings).memory;
        let running = |id| {
            let (running, _) = at_shortage.running_and_wanted(id);
            running
        };
        let is_candidate = |&resident: &Resident| {
            cluster.has_work(work_of(resident))
                && cluster.has_resident(resident)
                && may_leave(work_of(resident))
        };
        let candidates = at_shortage.residents_on(self.node).filter(is_candidate).collect();
        let must_be_cured =
            |cause: &Cause| self.causes.iter().any(|own| own.code() == cause.code());

        let leaving = shortage.placer().cheapest_victims(
            node.clone(),
            candidates,
            must_be_cured,
            |leaving| {
                let total = |amount: &dyn Fn(WorkId) -> u64| {
                    leaving
                        .iter()
                        .map(|&resident| u128::from(amount(work_of(resident))))
                        .sum::<u128>()
                };
                (leaving.len(), total(&running), total(&memory), leaving.to_vec())
            },
        )?;
        let mut ids: Vec<_> = leaving.into_iter().map(work_of).collect();
        ids.stable_sort_by_key(|&id| (Reverse(memory(id)), id));
        Some(ids)
    }
}

impl FixSearch<'_> {
    /// Whether this work is not the one that the request is about, so that a step may act on it. A
    /// request about a node is about no work.
    pub(super) fn is_bystander(&self, id: WorkId, shortage: &Shortage) -> bool {
        matches!(self.request, Command::Node { .. })
            || shortage.need.id(&shortage.cluster) != Some(id)
    }
}
