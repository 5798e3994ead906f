//! Fails some nodes on a copy of the cluster, as `survive` does for each node or zone.

use crate::engine::change::Change;
use crate::engine::commands::orders::Success;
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
        let (change, _) = self.in_every_order(cancel, Success::Harmless, |change| {
            change.run_drill(ids, cache);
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
        let mut change = Change::new(self.clone(), cancel);
        change.run_drill(ids, cache);
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(change.into_outcome()) }
    }
}

impl<'w> Change<'w> {
    fn run_drill(&mut self, ids: &[NodeId], cache: &'w ReallocationCache) {
        self.drill_cache = Some(cache);
        self.lose_nodes(ids);
        self.settle();
    }
}
