//! A group: a set of nodes with its own queue and share tree.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::index::NodeIndex;
use crate::engine::model::index::directory::{Directory, NodeAttribute};
use crate::engine::model::labels::TOPOLOGY_ZONE;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::Node;
use crate::engine::model::shares::GroupSpec;
use crate::engine::model::shares::allocation::PoolAllocation;
use crate::engine::model::shares::pool::Pool;
use crate::engine::model::table::{ConsumerId, NodeId};
use crate::engine::model::units::{Name, Time};

/// A group's settings, with sums over its nodes that are kept up to date.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub spec: GroupSpec,
    /// Nodes and their slots, in any state.
    pub nodes: u64,
    pub slots: u64,
    pub pools: Pool,
    /// How many nodes each zone has; `None` counts those without one.
    zones: OrdMap<Option<Name>, u64>,
    /// How many nodes state Kubernetes' zone label, and as other than their zone.
    pub(in crate::engine) nodes_with_other_zone_label: u64,
    pub(in crate::engine) index: NodeIndex,
    pub(in crate::engine) directory: Directory,
    /// The top of the plan, in file order. Empty if the group has none.
    pub roots: imbl::Vector<ConsumerId>,
    pub division: Arc<PoolAllocation>,
    /// The division has the plan's present consumers and keys.
    pub(in crate::engine) is_laid_out: bool,
    /// When the first grace that is still running ends.
    pub(in crate::engine) grace_ends: Option<Time>,
    /// Leaves that use more than they are allocated, and those that use less and have a job
    /// waiting.
    pub(in crate::engine) over: OrdSet<ConsumerId>,
    pub(in crate::engine) ready: OrdSet<ConsumerId>,
}

impl Group {
    pub fn zones(&self) -> u64 {
        self.zones
            .get(&None)
            .map_or(self.zones.len() as u64, |alone| self.zones.len() as u64 - 1 + alone)
    }

    /// The slots that its plan divides.
    pub fn pool(&self) -> u64 {
        self.pools.size(self.spec.pool)
    }

    /// Slots that its plan divides although replicas and reservations hold their cores.
    pub fn dead_slots(&self) -> u64 {
        if self.has_plan() { self.pools.dead(self.spec.pool) } else { 0 }
    }

    pub fn has_plan(&self) -> bool {
        !self.roots.is_empty()
    }

    pub(in crate::engine) fn count_member(&mut self, delta: Delta, id: NodeId, node: &Node) {
        self.directory.update(delta, id, &node.spec);
        delta.apply(&mut self.nodes, 1);
        delta.apply(
            &mut self.nodes_with_other_zone_label,
            (node.label(TOPOLOGY_ZONE) != node.spec.zone.as_ref()).into(),
        );
        delta.apply(&mut self.slots, node.capacity.slots);
        let members = self.zones.entry(node.spec.zone.clone()).or_default();
        delta.apply(members, 1);
        if *members == 0 {
            self.zones.remove(&node.spec.zone);
        }
    }

    pub(in crate::engine) fn has_few(&self, marks: &[NodeAttribute]) -> bool {
        self.directory.most(marks) <= 2 * self.nodes.isqrt() as usize
    }
}
