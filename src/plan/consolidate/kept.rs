//! Explains why each node that `consolidate` does not remove has to stay.

use std::collections::BTreeMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::NodeState;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::consolidate::group::GroupSearch;
use crate::plan::consolidate::removal::Removal;
use crate::plan::safety::Target;
use crate::plan::search::pending::pending_work;
use crate::plan::search::{AXES, Bin, BinPacking, PossibleHosts};

/// The reason why a node stays. A name is that of a domain or job, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeepReason {
    Protected,
    Down,
    ControlPlane,
    /// The node has opted out of removal, as with an autoscaler's annotation.
    Exempt,
    /// The node may hold work that the model does not know of.
    UnknownLoad,
    /// This work is pending, and the node could give it room.
    Pending(Name),
    HoldsProtected(Name),
    /// This job is not a service, so its tasks would lose their progress.
    RunsTasks(Name),
    /// A budget forbids the eviction of this work, or nothing would start it again.
    CannotEvict(Name),
    /// No other node would take this work.
    FitsNowhere(Name),
    /// The other nodes have too little of the resource with this name.
    Needed(Name),
    /// Some work needs this many separate nodes.
    Replicas(u64),
    /// The share plan needs the node's slots.
    Shares,
    /// The safety target needs the node's room.
    Spare,
    /// The autoscaler of this workload needs the node's room to reach its maximum.
    Autoscaler(Name),
    /// Emptying the node would take more moves than are allowed.
    Moves,
    /// The other nodes may have room in total, but no way was found to use it.
    Gaps,
}

impl KeepReason {
    /// The reason that lies in the node itself, whatever is on it.
    pub(super) fn of_node(cluster: &Cluster, id: NodeId) -> Option<Self> {
        let spec = &cluster.nodes[id].spec;
        if spec.protected {
            Some(Self::Protected)
        } else if spec.state == NodeState::Down {
            Some(Self::Down)
        } else if cluster.is_control_plane(id) {
            Some(Self::ControlPlane)
        } else if spec.exempt_from.is_some() {
            Some(Self::Exempt)
        } else {
            None
        }
    }

    /// The reason behind a refused `node remove`.
    pub(super) fn of_refusal(refusal: &Refusal) -> Self {
        let Refusal::CannotDrain { losses, blocked, after, .. } = refusal else {
            return Self::Shares;
        };
        let failed = losses.hurt().find(|&id| after.has_failed(id));
        if let Some(id) = blocked.first().copied().or(failed) {
            Self::CannotEvict(after.work_name(id).clone())
        } else if let Some(id) = losses.hurt().next() {
            Self::FitsNowhere(after.work_name(id).clone())
        } else {
            Self::Gaps
        }
    }

    /// The reason for a node that holds work which the search may not move.
    fn of_pinned_work(cluster: &Cluster, id: WorkId) -> Self {
        let name = cluster.work_name(id).clone();
        if cluster.ask(id).is_protected() {
            Self::HoldsProtected(name)
        } else if !cluster.ask(id).is_service() {
            Self::RunsTasks(name)
        } else if cluster.may_move(id) {
            Self::FitsNowhere(name)
        } else {
            Self::CannotEvict(name)
        }
    }
}

/// The workload whose pod on this node has a volume that no other node reaches. A packing does not
/// know volumes, so this takes a drill.
fn tied_by_volume(cluster: &Cluster, id: NodeId, cancel: &CancelToken) -> Option<Name> {
    let has_volumes = |work: WorkId| {
        cluster
            .ask(work)
            .workload()
            .is_some_and(|workload| workload.is_movable() && !workload.claims().is_empty())
    };
    if !cluster.work_on(id).any(has_volumes) {
        return None;
    }
    let failed =
        cluster.fail_nodes_in_one_order(&[id], &ReallocationCache::default(), cancel).ok()?;
    let is_tied = |&work: &WorkId| {
        has_volumes(work) && !PossibleHosts::of(&failed.cluster, work).any_exists()
    };
    let tied = Losses::between(cluster, &failed).hurt().find(is_tied)?;
    Some(cluster.work_name(tied).clone())
}

/// The nodes that stay however the work is packed.
pub(super) fn nodes_that_must_stay(
    cluster: &Cluster,
    target: Target,
    cancel: &CancelToken,
) -> BTreeMap<NodeId, KeepReason> {
    let mut must_stay = BTreeMap::new();
    for (id, node) in cluster.nodes.iter() {
        let has_unknown_load = cluster.settings.unmodelled.contains(&Caveat::Load)
            || node.spec.unmodelled.contains(&Caveat::Load);
        if let Some(reason) = KeepReason::of_node(cluster, id) {
            must_stay.insert(id, reason);
        } else if has_unknown_load && target.is_on() {
            must_stay.insert(id, KeepReason::UnknownLoad);
        } else if let Some(workload) = tied_by_volume(cluster, id, cancel) {
            must_stay.insert(id, KeepReason::FitsNowhere(workload));
        }
    }
    for work in pending_work(cluster) {
        for id in PossibleHosts::of(cluster, work).existing() {
            must_stay
                .entry(id)
                .or_insert_with(|| KeepReason::Pending(cluster.work_name(work).clone()));
        }
    }
    must_stay
}

impl<'a> GroupSearch<'a> {
    /// The nodes of the group that the removal leaves, each with the most certain reason that
    /// applies.
    pub(super) fn kept_nodes(
        &self,
        packing: &mut BinPacking<'a>,
        removal: &Removal<'_>,
    ) -> Vec<(NodeId, KeepReason)> {
        let staying: Vec<_> =
            removal.draft.cluster().nodes_of(self.group).map(|(id, _)| id).collect();
        for &id in &staying {
            if let Some(bin) = packing.bin_of(id) {
                packing.open(bin);
            }
        }
        let slack = packing.slack();
        let min_bins = packing.min_bins();
        let has_no_bin_to_spare = packing.open_bins().count() <= min_bins;
        let moves_made = removal.stages.last().map_or(0, |stage| stage.moves as usize);

        let mut reason = |id: NodeId| {
            if let Some(reason) = self.must_stay.get(&id) {
                return reason.clone();
            }
            let Some(bin) = packing.bin_of(id) else { return KeepReason::Down };
            let Bin { pinned_work, max_room, home_items, .. } = packing.bins[bin];
            if let Some(work) = pinned_work {
                KeepReason::of_pinned_work(self.cluster, work)
            } else if let Some(axis) = (0..AXES).find(|&axis| max_room[axis] > slack[axis].max(0.0))
            {
                KeepReason::Needed(packing.axes.name(axis))
            } else if has_no_bin_to_spare {
                KeepReason::Replicas(min_bins as u64)
            } else if let Some(reason) = self.refused.nodes.get(&id) {
                reason.clone()
            } else if let Some(work) = packing.work_with_no_other_bin(bin) {
                KeepReason::FitsNowhere(self.cluster.work_name(work).clone())
            } else if moves_made + home_items > self.max_moves {
                KeepReason::Moves
            } else if self.safety.target.is_on() {
                KeepReason::Spare
            } else {
                KeepReason::Gaps
            }
        };
        staying.into_iter().map(|id| (id, reason(id))).collect()
    }
}
