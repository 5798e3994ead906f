//! Fails some nodes on a copy of the cluster, as `survive` does for each node or zone.

use crate::engine::change::Change;
use crate::engine::commands::orders::Success;
use crate::engine::model::settings::Packing;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Outcome, Refusal};

impl Cluster {
    /// The outcome of `node fail` on these nodes, except that no share history is recorded. `cache`
    /// must be used with this cluster only.
    pub fn fail_nodes(
        &self,
        ids: &[NodeId],
        cache: &ReallocationCache,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        if self.settings.packing != Packing::LeastAllocated {
            return self.fail_nodes_in_one_order(ids, cache, cancel);
        }
        // The orders differ only in how the work is placed again.
        let lost = Change::after_loss(self, ids, cache, cancel);
        let (change, _) = self.in_every_order(cancel, Success::Harmless, |change| {
            let variation = change.cluster.variation;
            *change = lost.clone();
            change.cluster.variation = variation;
            change.settle();
            Ok(())
        });
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(change.into_outcome()) }
    }

    /// As [`Self::fail_nodes`], without asking whether another order of scheduling gives another
    /// answer.
    pub fn fail_nodes_in_one_order(
        &self,
        ids: &[NodeId],
        cache: &ReallocationCache,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let mut change = Change::after_loss(self, ids, cache, cancel);
        change.settle();
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(change.into_outcome()) }
    }
}

impl<'w> Change<'w> {
    /// A drill in which the nodes are lost, and nothing has been placed again yet.
    fn after_loss(
        cluster: &Cluster,
        ids: &[NodeId],
        cache: &'w ReallocationCache,
        cancel: &'w CancelToken,
    ) -> Self {
        let mut change = Self::new(cluster.clone(), cancel);
        change.drill_cache = Some(cache);
        change.lose_nodes(ids);
        change
    }
}
