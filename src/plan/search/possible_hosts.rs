//! Says which nodes could take one more replica or task of some work, if moves emptied them or a
//! purchase added them.

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::ledger::Ledger;
use crate::engine::model::node::{Node, NodeSpec};
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placer;
use crate::plan::trial::empty_node;

/// The nodes that pass every placement rule of one domain or job, if their load is left aside.
pub struct PossibleHosts<'a> {
    cluster: &'a Cluster,
    work: WorkId,
    placer: Placer<'a>,
}

impl<'a> PossibleHosts<'a> {
    pub fn of(cluster: &'a Cluster, work: WorkId) -> Self {
        Self { cluster, work, placer: Placer::new(cluster, cluster.ask(work)) }
    }

    /// Whether the node would take one replica or task if it were empty. The node need not be in
    /// the cluster.
    pub fn contains(&self, node: &Node) -> bool {
        let empty = Node { ledger: Ledger::default(), ..node.clone() };
        node.spec.group == *self.cluster.ask(self.work).group && self.placer.passes(&empty)
    }

    /// Whether a new node like this one would be a possible host.
    pub fn contains_new(&self, like: &NodeSpec) -> bool {
        self.contains(&empty_node(self.cluster, like.template()))
    }

    /// The possible hosts that the cluster has.
    pub fn existing(&self) -> impl Iterator<Item = NodeId> {
        self.cluster.nodes.iter().filter(|(_, node)| self.contains(node)).map(|(id, _)| id)
    }

    pub fn any_exists(&self) -> bool {
        self.existing().next().is_some()
    }
}
