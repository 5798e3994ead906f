//! The nodes that could take one more replica or task, if moves emptied them or a purchase added
//! them.

use crate::engine::Cluster;
use crate::engine::ledger::Ledger;
use crate::engine::node::{Node, NodeSpec};
use crate::engine::place::{Placer, WorkId};
use crate::engine::table::NodeId;
use crate::plan::search::trial_name;

pub struct Takers<'a> {
    cluster: &'a Cluster,
    id: WorkId,
    placer: Placer<'a>,
}

/// An empty node of this kind, which the cluster does not have.
pub fn new_node(cluster: &Cluster, spec: NodeSpec) -> Node {
    Node::new(trial_name(0), spec.into(), &cluster.settings)
}

impl<'a> Takers<'a> {
    pub fn of(cluster: &'a Cluster, id: WorkId) -> Self {
        Self { cluster, id, placer: Placer::new(cluster, cluster.ask(id)) }
    }

    /// Whether the node would take one if it were empty.
    pub fn include(&self, node: &Node) -> bool {
        let empty = Node { ledger: Ledger::default(), ..node.clone() };
        node.spec.group == *self.cluster.ask(self.id).group && self.placer.room(&empty).count > 0
    }

    /// Those that the cluster has.
    pub fn present(&self) -> impl Iterator<Item = NodeId> {
        self.cluster.nodes.iter().filter(|(_, node)| self.include(node)).map(|(id, _)| id)
    }
}
