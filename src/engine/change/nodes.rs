//! Changes a node, and keeps the index, the pool and the totals true.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::{Node, NodeSpec, NodeState};
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::shares::pool::Pool;
use crate::engine::model::table::NodeId;

impl<'w> Change<'w> {
    /// The only way to alter a node: it keeps the index, the pool and the totals true.
    pub(in crate::engine) fn edit_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Node)) {
        self.around_node(id, |cluster| edit(cluster.nodes.edit(id)));
    }

    pub(in crate::engine) fn around_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Cluster)) {
        let before = self.count_node(id, Delta::Remove);
        edit(&mut self.cluster);
        if before != self.count_node(id, Delta::Add) {
            self.unsettled.divisions.insert(self.cluster.nodes[id].spec.group.clone());
        }
    }

    /// Counts a node in or out of everything, with its residents: before and after a change to its
    /// keys.
    pub(in crate::engine) fn count_node_and_residents(&mut self, id: NodeId, delta: Delta) {
        self.count_node(id, delta);
        if self.cluster.count_place(delta, id) {
            (self.unsettled.neighbours, self.unsettled.queue) = (true, true);
        }
        for resident in self.cluster.residents_on(id).collect::<Vec<_>>() {
            self.count_in_census_and_quotas(self.cluster.locate(resident).0, id, delta);
        }
    }

    /// Counts a node in or out of the sums, and returns its part of the pool.
    pub(in crate::engine) fn count_node(&mut self, id: NodeId, delta: Delta) -> u64 {
        if self.loading {
            return 0;
        }
        let Cluster { nodes, groups, totals, settings, .. } = &mut self.cluster;
        let node = &nodes[id];
        totals.count_node(delta, node, settings.exact_fit);
        let Some(group) = groups.get_mut(&node.spec.group).map(Arc::make_mut) else { return 0 };
        let part = Pool::of(node);
        group.pools.update(delta, part);
        match delta {
            Delta::Add if node.is_up() => group.index.insert(id, node),
            Delta::Remove if node.is_up() => group.index.remove(id, node),
            _ => {}
        }
        part.size(group.spec.pool)
    }

    /// Notes that a node has gained room, or may take work that it would not before.
    pub(in crate::engine) fn note_gained_room(&mut self, id: NodeId) {
        if self.cluster.nodes[id].spec.state != NodeState::Down {
            (self.unsettled.room, self.unsettled.queue, self.has_gained_room) = (true, true, true);
            self.unsettled.daemon_nodes.extend(self.cluster.has_gaps_on(id).then_some(id));
        }
    }

    /// Gives a node new keys and counts its residents again, since what they hold depends on the
    /// node. The caller takes the node out of the sums first, and puts it back afterwards.
    pub(in crate::engine) fn recount_node(
        &mut self,
        id: NodeId,
        spec: Arc<NodeSpec>,
        old_rounding: DrfRounding,
    ) {
        let cluster = &mut self.cluster;
        let old = cluster.nodes[id].clone();
        let mut node = Node::new(old.name.clone(), spec, &cluster.settings);
        node.ledger.leaders = old.ledger.leaders;
        for resident in cluster.residents_on(id) {
            node.update(Delta::Add, cluster.ask_of(resident), &cluster.settings);
        }
        for (delta, member) in [(Delta::Remove, &old), (Delta::Add, &node)] {
            cluster.group_mut(&member.spec.group).count_member(delta, id, member);
            self.unsettled.divisions.insert(member.spec.group.clone());
        }
        *cluster.nodes.edit(id) = node;
        self.book_repriced(id, &old, old_rounding);
        self.unsettled.nodes.insert(id);
        // Even a node that is not up can free a zone.
        (self.unsettled.room, self.unsettled.queue, self.has_gained_room) = (true, true, true);
    }

    pub(in crate::engine) fn set_state(
        &mut self,
        ids: &[NodeId],
        state: NodeState,
        event: EventKind,
    ) {
        for &id in ids {
            let node = &self.cluster.nodes[id];
            if node.spec.state != state {
                let (name, group) = (node.name.clone(), node.spec.group.clone());
                if self.cluster.census.reads_states() {
                    self.count_node_and_residents(id, Delta::Remove);
                    Arc::make_mut(&mut self.cluster.nodes.edit(id).spec).state = state;
                    self.count_node_and_residents(id, Delta::Add);
                    self.unsettled.divisions.insert(group.clone());
                } else {
                    self.edit_node(id, |node| Arc::make_mut(&mut node.spec).state = state);
                }
                self.unsettled.nodes.insert(id);
                self.note_gained_room(id);
                // Tasks on a node that is up again can be reclaimed, even if the pool is the same.
                self.unsettled.uses.entry(group).or_default();
                self.record_event(event, &name, None);
            }
        }
    }
}
