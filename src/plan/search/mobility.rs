//! Says which replicas and tasks a search may move.

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::table::NodeId;

/// The freedom that the search has with one replica or task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mobility {
    /// It is not an item, only a part of its bin's fixed load.
    Fixed,
    /// It is an item that stays in its bin, so that its size can change.
    Resizable,
    Movable,
    /// It must be placed anew anyway, so it goes anywhere without counting as a move.
    Unplaced,
}

impl Mobility {
    /// `Movable` if a plan may move this work off this node, and otherwise `Fixed`.
    pub fn of(cluster: &Cluster, id: WorkId, node: NodeId) -> Self {
        if cluster.may_move(id) && !cluster.nodes[node].spec.keeps_its_work() {
            Self::Movable
        } else {
            Self::Fixed
        }
    }

    /// As [`Self::of`], for a plan that drains some nodes. A drain also takes off the work that no
    /// move may, and that work needs room elsewhere.
    pub fn in_drain(cluster: &Cluster, id: WorkId, node: NodeId, is_drained: bool) -> Self {
        match Self::of(cluster, id, node) {
            Self::Fixed if is_drained && !cluster.ask(id).ends_with_node() => Self::Unplaced,
            usual => usual,
        }
    }
}
