//! Tests whether a consumer's allocation lets more of its tasks start.

use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::shortage::Progress;
use crate::engine::model::table::ConsumerId;
use crate::engine::{Cluster, Refusal};

impl Cluster {
    /// Checks that a leaf may start tasks with `wanted` slots. A leaf that is below its allocation
    /// may overshoot it, but no consumer may pass a stated ceiling.
    pub(in crate::engine) fn check_share(
        &self,
        leaf: ConsumerId,
        wanted: u64,
    ) -> Result<(), Refusal> {
        let group = &self.groups[&self.consumers[leaf].spec.group];
        for (id, consumer) in self.lineage(leaf) {
            let Some(row) = group.pool_allocation.row(id) else { continue };
            let used = consumer.used;
            let allocated = row.allotment.allocated();
            let passed_ceiling =
                row.ceiling(group.spec.policy).filter(|&ceiling| used + wanted > ceiling);
            let has_used_allocation = id == leaf && used >= allocated;
            if passed_ceiling.is_some() || has_used_allocation {
                return Err(Refusal::OverShare {
                    consumer: consumer.name.clone(),
                    group: consumer.spec.group.clone(),
                    used,
                    wanted,
                    allocated,
                    ceiling: passed_ceiling,
                    progress: Progress::none_of(1),
                });
            }
        }
        Ok(())
    }

    /// How many more tasks of `slots` slots each the leaf could start if its demand had no limit.
    /// `None` if that demand would take slots back from another consumer, because only a simulation
    /// can tell the result.
    pub fn share_room(&self, leaf: ConsumerId, slots: u64) -> Option<u64> {
        let group = &self.groups[&self.consumers[leaf].spec.group];
        let supposed = self.allocate_with_greedy_leaf(group, Some(leaf));
        let would_lose_tasks = |(supposed, present): (&ShareRow, &ShareRow)| {
            let allocated = supposed.allotment.allocated();
            supposed.is_leaf
                && allocated < self.consumers[supposed.id].used
                && allocated < present.allotment.allocated()
        };
        if group.spec.reclaim
            && supposed.rows.iter().zip(&group.pool_allocation.rows).any(would_lose_tasks)
        {
            return None;
        }
        let below_ceilings = self.lineage(leaf).filter_map(|(id, consumer)| {
            let ceiling = supposed.row(id)?.ceiling(group.spec.policy)?;
            Some(ceiling.saturating_sub(consumer.used) / slots)
        });
        let unused =
            supposed.row(leaf)?.allotment.allocated().saturating_sub(self.consumers[leaf].used);
        below_ceilings.chain([unused.div_ceil(slots)]).min()
    }
}
