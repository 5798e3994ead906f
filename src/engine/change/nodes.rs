//! Changes a node, and keeps the index, the pool and the totals true.

use std::sync::Arc;

use crate::engine::Cluster;
use crate::engine::change::Change;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::{Node, NodeSpec, NodeState};
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::shares::pool::Pool;
use crate::engine::model::table::NodeId;

impl Change<'_> {
    /// Edits a node's ledger or state, and keeps the index, the pool and the totals true.
    pub fn edit_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Node)) {
        self.edit_node_in_cluster(id, |cluster| edit(cluster.nodes.edit(id)));
    }

    /// As [`Self::edit_node`], for an edit that must also read the rest of the cluster.
    pub fn edit_node_in_cluster(&mut self, id: NodeId, edit: impl FnOnce(&mut Cluster)) {
        let old_pool_slots = self.count_node(id, Delta::Remove);
        edit(&mut self.cluster);
        let new_pool_slots = self.count_node(id, Delta::Add);
        if new_pool_slots != old_pool_slots {
            self.unsettled.groups_to_divide.insert(self.cluster.nodes[id].spec.group.clone());
        }
    }

    /// Counts a node in or out of the totals, the pool and the index. Returns how many slots it
    /// gives to the pool.
    pub fn count_node(&mut self, id: NodeId, delta: Delta) -> u64 {
        if self.loading {
            return 0;
        }
        let Cluster { nodes, groups, totals, settings, .. } = &mut self.cluster;
        let node = &nodes[id];
        totals.count_node(delta, node, settings.exact_fit);
        let Some(group) = groups.get_mut(&node.spec.group).map(Arc::make_mut) else { return 0 };
        let node_pool = Pool::of(node);
        group.pools.update(delta, node_pool);
        if node.is_up() {
            match delta {
                Delta::Add => group.index.insert(id, node),
                Delta::Remove => group.index.remove(id, node),
            }
        }
        node_pool.size(group.spec.pool)
    }

    /// As [`Self::count_node`], and also counts the node and its residents in or out of the census
    /// and the quotas. A change to the node's keys needs this, because those counts depend on its
    /// labels and size.
    pub fn count_node_and_residents(&mut self, id: NodeId, delta: Delta) {
        self.count_node(id, delta);
        if self.cluster.count_node_in_census(delta, id) {
            self.unsettled.note_changed_neighbours();
        }
        for resident in self.cluster.residents_on(id).collect::<Vec<_>>() {
            let (work, _) = self.cluster.locate(resident);
            self.count_in_census_and_quotas(work, id, delta);
        }
    }

    /// Notes that a node has gained room, or may now take work that it would not take before.
    pub fn note_gained_room(&mut self, id: NodeId) {
        if self.cluster.nodes[id].spec.state == NodeState::Down {
            return;
        }
        self.retry_waiting_work();
        if self.cluster.has_daemons_missing_on(id) {
            self.unsettled.daemon_nodes.insert(id);
        }
    }

    /// Has settling retry every missing replica and every waiting task.
    fn retry_waiting_work(&mut self) {
        self.unsettled.room = true;
        self.unsettled.queue = true;
        self.has_gained_room = true;
    }

    /// Gives a node new keys and builds its ledger again, because the size of a resident can depend
    /// on the node. The caller must count the node out first, and in again afterwards.
    pub fn rebuild_node(&mut self, id: NodeId, spec: Arc<NodeSpec>, old_rounding: DrfRounding) {
        let cluster = &mut self.cluster;
        let old = cluster.nodes[id].clone();
        let mut node = Node::new(old.name.clone(), spec, &cluster.settings);
        node.ledger.leaders = old.ledger.leaders;
        for resident in cluster.residents_on(id) {
            node.update(Delta::Add, cluster.ask_of(resident), &cluster.settings);
        }
        for (delta, member) in [(Delta::Remove, &old), (Delta::Add, &node)] {
            cluster.group_mut(&member.spec.group).count_member(delta, id, member);
            self.unsettled.groups_to_divide.insert(member.spec.group.clone());
        }
        *cluster.nodes.edit(id) = node;
        self.correct_bills_of_node(id, &old, old_rounding);
        self.unsettled.nodes.insert(id);
        // Even a node that is not up can free a zone by leaving it.
        self.retry_waiting_work();
    }

    /// Puts nodes into a state, and records the event for each node that was in another state. The
    /// residents stay on the nodes.
    pub fn set_node_state(&mut self, ids: &[NodeId], state: NodeState, event: EventKind) {
        for &id in ids {
            let node = &self.cluster.nodes[id];
            if node.spec.state == state {
                continue;
            }
            let name = node.name.clone();
            let group = node.spec.group.clone();
            if self.cluster.census.reads_states() {
                self.count_node_and_residents(id, Delta::Remove);
                Arc::make_mut(&mut self.cluster.nodes.edit(id).spec).state = state;
                self.count_node_and_residents(id, Delta::Add);
                self.unsettled.groups_to_divide.insert(group.clone());
            } else {
                self.edit_node(id, |node| Arc::make_mut(&mut node.spec).state = state);
            }
            self.unsettled.nodes.insert(id);
            self.note_gained_room(id);
            // Tasks on a node that is up again can be reclaimed, even if the pool is the same.
            self.unsettled.consumers.entry(group).or_default();
            self.record_event(event, &name, None);
        }
    }
}
