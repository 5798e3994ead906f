//! Fails some nodes on a copy of the cluster, as `survive` does for each node or zone.

use crate::engine::change::Change;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::outcome::Outcome;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::model::table::NodeId;

impl Cluster {
    /// What `node fail` does to these nodes, but for the share history. `known` must be of this
    /// cluster alone.
    pub fn fail_nodes(
        &self,
        ids: &[NodeId],
        known: &ReallocationCache,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let (change, _) = self.in_every_order(cancel, true, |change| {
            change.drill(ids, known);
            Ok(())
        });
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(change.into_outcome()) }
    }

    /// As [`Self::fail_nodes`], without asking whether another order of scheduling gives another
    /// answer.
    pub fn fail_nodes_in_one_order(
        &self,
        ids: &[NodeId],
        known: &ReallocationCache,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let mut change = Change::new(self.clone(), cancel);
        change.drill(ids, known);
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(change.into_outcome()) }
    }
}

impl<'w> Change<'w> {
    fn drill(&mut self, ids: &[NodeId], known: &'w ReallocationCache) {
        self.drill = Some(known);
        self.fail(ids);
        self.settle();
    }
}
