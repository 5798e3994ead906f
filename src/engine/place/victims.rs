//! Chooses which replicas or tasks go first when work is scaled down, or when a consumer must give
//! slots back.

use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::model::job::TaskId;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::{ConsumerId, NodeId};
use crate::engine::model::work::WorkSpec;
use crate::sort::StableSort;

impl Cluster {
    /// The consumer's newest task that started before the task `before` and is worth reclaiming. A
    /// task is not if it, or part of its gang, is on a cordoned node, because those slots would
    /// help nobody.
    pub(in crate::engine) fn next_to_reclaim(
        &self,
        leaf: ConsumerId,
        before: TaskId,
    ) -> Option<TaskId> {
        let is_on_up_node = |resident: Resident| {
            let (_, node) = self.locate(resident);
            self.nodes[node].is_up()
        };
        let newest_first = self.tasks_by_consumer.range((leaf, 0)..(leaf, before)).rev();
        newest_first
            .map(|&(_, task)| task)
            .find(|&task| self.leaves_with(Resident::Task(task)).into_iter().all(is_on_up_node))
    }

    /// Reorders replicas or tasks so that dropping any number from the end leaves the rest spread
    /// as evenly as possible under the work's first `even` rule. `residents` must have the ones
    /// that are most worth keeping first.
    pub(in crate::engine) fn sort_to_keep_spread<T: Copy>(
        &self,
        work: &WorkSpec,
        residents: &mut [T],
        node_of: impl Fn(&T) -> NodeId,
    ) {
        let Some(rule) = work.even.first() else { return };
        // The first resident of every place goes before the second of any place, and so on.
        let mut seen_in_place: BTreeMap<_, u64> = BTreeMap::new();
        let mut numbered = Vec::with_capacity(residents.len());
        for resident in residents.iter() {
            let seen =
                seen_in_place.entry(self.nodes[node_of(resident)].place(&rule.over)).or_default();
            *seen += 1;
            numbered.push((*seen, *resident));
        }
        numbered.stable_sort_by_key(|&(number, _)| number);
        for (slot, (_, resident)) in residents.iter_mut().zip(numbered) {
            *slot = resident;
        }
    }
}
