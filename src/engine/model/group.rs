//! A group: a set of nodes with its own queue and share tree.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::Name;
use crate::engine::model::index::NodeIndex;
use crate::engine::model::index::directory::{Directory, NodeAttribute};
use crate::engine::model::labels::TOPOLOGY_ZONE;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::Node;
use crate::engine::model::shares::GroupSpec;
use crate::engine::model::shares::allocation::PoolAllocation;
use crate::engine::model::shares::pool::Pool;
use crate::engine::model::table::{ConsumerId, NodeId};
use crate::engine::model::units::Time;

/// A group's settings, with running sums and indexes over its nodes and consumers.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub spec: GroupSpec,
    /// How many nodes the group has, in any state.
    pub nodes: u64,
    /// How many slots those nodes have.
    pub slots: u64,
    /// The size of the pool of slots under each rule for counting it.
    pub pools: Pool,
    /// How many nodes each zone has. The key `None` counts the nodes without a zone.
    zones: OrdMap<Option<Name>, u64>,
    /// How many nodes have a Kubernetes zone label that differs from their `zone`. While there are
    /// any, a search cannot skip a whole zone.
    pub(in crate::engine) nodes_with_other_zone_label: u64,
    /// Finds the best of the nodes that are up.
    pub(in crate::engine) index: NodeIndex,
    /// Finds the nodes that have a given tag, label or named resource.
    pub(in crate::engine) directory: Directory,
    /// The top consumers of the share tree, in file order. It is empty if there is no tree.
    pub roots: imbl::Vector<ConsumerId>,
    /// The current allocation of the pool to the consumers.
    pub pool_allocation: Arc<PoolAllocation>,
    /// Whether the rows of the allocation still match the consumers and their keys, and so can be
    /// used again.
    pub(in crate::engine) is_laid_out: bool,
    /// When the first grace period that is still running ends.
    pub(in crate::engine) grace_ends: Option<Time>,
    /// The leaves that use more than they are allocated.
    pub(in crate::engine) leaves_over_share: OrdSet<ConsumerId>,
    /// The leaves that use less than they are allocated, and have a job waiting.
    pub(in crate::engine) leaves_ready_to_start: OrdSet<ConsumerId>,
}

impl Group {
    /// How many zones the group has. Each node without a zone counts as a zone of its own.
    pub fn zones(&self) -> u64 {
        let entries = self.zones.len() as u64;
        match self.zones.get(&None) {
            Some(unzoned_nodes) => entries - 1 + unzoned_nodes,
            None => entries,
        }
    }

    /// How many slots the share tree divides.
    pub fn pool(&self) -> u64 {
        self.pools.size(self.spec.pool)
    }

    /// How many slots the share tree divides although replicas and reservations hold their cores.
    pub fn slots_without_cores(&self) -> u64 {
        if self.has_share_tree() { self.pools.dead(self.spec.pool) } else { 0 }
    }

    /// Whether the group has a share tree.
    pub fn has_share_tree(&self) -> bool {
        !self.roots.is_empty()
    }

    /// Adds a node to the group's sums and directory, or removes it.
    pub(in crate::engine) fn count_member(&mut self, delta: Delta, id: NodeId, node: &Node) {
        self.directory.update(delta, id, &node.spec);
        delta.apply(&mut self.nodes, 1);
        if node.label(TOPOLOGY_ZONE) != node.spec.zone.as_ref() {
            delta.apply(&mut self.nodes_with_other_zone_label, 1);
        }
        delta.apply(&mut self.slots, node.capacity.slots);
        let members = self.zones.entry(node.spec.zone.clone()).or_default();
        delta.apply(members, 1);
        if *members == 0 {
            self.zones.remove(&node.spec.zone);
        }
    }

    /// Whether so few nodes have any of these attributes that testing each of them is quicker than
    /// searching the index.
    pub(in crate::engine) fn has_few_nodes_with(&self, attributes: &[NodeAttribute]) -> bool {
        self.directory.max_nodes_with(attributes) <= 2 * self.nodes.isqrt() as usize
    }
}
