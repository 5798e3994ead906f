//! Puts replicas on nodes and takes them off, and keeps the ledgers, leaders and timers true.
//! Nothing here tests a rule or refuses.

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::domain::Domain;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::{CancelToken, Cluster};

impl Cluster {
    /// A copy of the cluster with one replica taken off, and not placed again. It shows how the
    /// replica's node compares with the others.
    pub fn without_replica(&self, id: DomainId, node: NodeId) -> Self {
        let cancel = CancelToken::default();
        let mut change = Change::new(self.clone(), &cancel);
        change.remove_replica(id, node, EventKind::ReplicaRemoved);
        change.cluster
    }
}

impl Change<'_> {
    /// Edits a domain, and keeps the timers and the list of incomplete domains true. Every change
    /// to a domain must go through here.
    pub fn edit_domain(&mut self, id: DomainId, edit: impl FnOnce(&mut Domain)) {
        let now = self.cluster.now();
        let Cluster { domains, timers, incomplete_domains: incomplete, .. } = &mut self.cluster;
        let domain = domains.edit(id);
        // Past traffic is recorded first, because the edit may change or stop it.
        domain.timers.queried = domain.last_query(now);
        edit(domain);
        let due = domain.next_due(now);
        if due != domain.due {
            if let Some(old) = std::mem::replace(&mut domain.due, due) {
                timers.remove(&(old, id));
            }
            if let Some(due) = due {
                timers.insert((due, id));
            }
        }
        if domain.missing() > 0 {
            incomplete.insert(id);
            self.unsettled.domains.insert(id);
        } else if incomplete.contains(&id) {
            incomplete.remove(&id);
            self.unsettled.domains.remove(&id);
        }
    }

    /// Puts a replica on each of `nodes`. The first becomes the leader if the domain needs one.
    pub fn place_replicas(&mut self, id: DomainId, nodes: &[NodeId]) {
        let Some(&first) = nodes.first() else { return };
        let domain = &self.cluster.domains[id];
        let name = domain.name.clone();
        let leader = domain.leader.or((!domain.spec.read_only).then_some(first));
        for &node in nodes {
            let leads = leader == Some(node);
            self.count_resident(WorkId::Domain(id), node, Delta::Add, leads);
            self.note_placement_caveats(WorkId::Domain(id), node);
            self.cluster.replicas_by_node.insert((node, id));
            let event = if leads { EventKind::LeaderPlaced } else { EventKind::ReplicaPlaced };
            self.record_event(event, &name, Some(node));
        }
        self.edit_domain(id, |domain| {
            domain.hosts.extend(nodes);
            domain.hosts.sort_unstable();
            domain.leader = leader;
        });
    }

    /// Takes a replica off its node. This may leave the domain without a leader until
    /// [`Self::elect_leader`] is called.
    pub fn remove_replica(&mut self, id: DomainId, node: NodeId, event: EventKind) {
        let domain = &self.cluster.domains[id];
        let name = domain.name.clone();
        let was_leader = domain.leader == Some(node);
        self.count_resident(WorkId::Domain(id), node, Delta::Remove, was_leader);
        self.cluster.replicas_by_node.remove(&(node, id));
        self.edit_domain(id, |domain| {
            domain.hosts.retain(|&host| host != node);
            if was_leader {
                domain.leader = None;
            }
        });
        self.note_gained_room(node);
        self.disturbed_domains.insert(id);
        self.record_event(event, &name, Some(node));
    }

    /// Makes the replica on `leader` the domain's leader, or leaves the domain with none.
    pub fn set_leader(&mut self, id: DomainId, leader: Option<NodeId>) {
        let domain = &self.cluster.domains[id];
        let name = domain.name.clone();
        let old = domain.leader;
        if old == leader {
            return;
        }
        if let Some(node) = old {
            self.edit_node(node, |node| node.ledger.leaders -= 1);
        }
        if let Some(node) = leader {
            self.edit_node(node, |node| node.ledger.leaders += 1);
            self.record_event(EventKind::Promoted, &name, leader);
        }
        self.edit_domain(id, |domain| domain.leader = leader);
    }

    /// If the domain should have a leader and has none, promotes the follower whose node has the
    /// fewest leaders.
    pub fn elect_leader(&mut self, id: DomainId) {
        let domain = &self.cluster.domains[id];
        let with_fewest_leaders = || {
            domain.hosts.iter().copied().min_by_key(|&host| self.cluster.nodes[host].ledger.leaders)
        };
        let leader =
            if domain.spec.read_only { None } else { domain.leader.or_else(with_fewest_leaders) };
        self.set_leader(id, leader);
    }
}
