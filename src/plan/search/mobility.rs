//! Says which replicas and tasks a search may move.

use std::cell::RefCell;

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
        Self::on_node(cluster, cluster.may_move(id), node)
    }

    fn on_node(cluster: &Cluster, may_move: bool, node: NodeId) -> Self {
        if may_move && !cluster.nodes[node].spec.keeps_its_work() {
            Self::Movable
        } else {
            Self::Fixed
        }
    }

    /// As [`Self::of`], for every resident of a cluster. It works out each job's budgets only once.
    pub fn in_cluster(cluster: &Cluster) -> impl Fn(WorkId, NodeId) -> Self {
        let known = RefCell::new(foldhash::HashMap::default());
        move |id, node| {
            let may_move = match id {
                WorkId::Domain(_) => cluster.may_move(id),
                WorkId::Job(job) => {
                    *known.borrow_mut().entry(job).or_insert_with(|| cluster.may_move(id))
                }
            };
            Self::on_node(cluster, may_move, node)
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
