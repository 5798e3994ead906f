//! Putting replicas on nodes and taking them off, with the ledgers and timers kept true. Nothing
//! here refuses.

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::Domain;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::table::{DomainId, NodeId};

impl Cluster {
    /// The cluster as if one replica had left, unsettled: for asking how its node compares with the
    /// others.
    pub fn without_replica(&self, id: DomainId, node: NodeId) -> Self {
        let cancel = CancelToken::default();
        let mut change = Change::new(self.clone(), &cancel);
        change.remove_replica(id, node, EventKind::ReplicaRemoved);
        change.cluster
    }
}

impl Change<'_> {
    /// The only way to alter a domain: it keeps the timers and the list of incomplete domains true.
    pub(in crate::engine) fn edit_domain(&mut self, id: DomainId, edit: impl FnOnce(&mut Domain)) {
        let now = self.cluster.now();
        let Cluster { domains, timers, incomplete, .. } = &mut self.cluster;
        let domain = domains.edit(id);
        domain.timers.queried = domain.last_query(now);
        edit(domain);
        let due = domain.next_due(now);
        if due != domain.due {
            if let Some(old) = std::mem::replace(&mut domain.due, due) {
                timers.remove(&(old, id));
            }
            timers.extend(due.map(|at| (at, id)));
        }
        if domain.missing() > 0 {
            incomplete.insert(id);
            self.unsettled.domains.insert(id);
        } else if incomplete.contains(&id) {
            incomplete.remove(&id);
            self.unsettled.domains.remove(&id);
        }
    }

    /// The first of `nodes` leads, if the domain is to have a leader and has none.
    pub(in crate::engine) fn place_replicas(&mut self, id: DomainId, nodes: &[NodeId]) {
        let Some(&first) = nodes.first() else { return };
        let domain = &self.cluster.domains[id];
        let (name, leader) =
            (domain.name.clone(), domain.leader.or((!domain.spec.read_only).then_some(first)));
        for &node in nodes {
            let leads = leader == Some(node);
            self.count_resident(WorkId::Domain(id), node, Delta::Add, leads);
            self.note_placement_caveats(WorkId::Domain(id), node);
            self.cluster.replicas_by_node.insert((node, id));
            self.record_event(
                if leads { EventKind::LeaderPlaced } else { EventKind::ReplicaPlaced },
                &name,
                Some(node),
            );
        }
        self.edit_domain(id, |domain| {
            domain.hosts.extend(nodes);
            domain.hosts.sort();
            domain.leader = leader;
        });
    }

    /// May leave the domain without a leader: see [`Self::elect`].
    pub(in crate::engine) fn remove_replica(
        &mut self,
        id: DomainId,
        node: NodeId,
        event: EventKind,
    ) {
        let domain = &self.cluster.domains[id];
        let (name, led) = (domain.name.clone(), domain.leader == Some(node));
        self.count_resident(WorkId::Domain(id), node, Delta::Remove, led);
        self.cluster.replicas_by_node.remove(&(node, id));
        self.edit_domain(id, |domain| {
            domain.hosts.retain(|&host| host != node);
            domain.leader = domain.leader.filter(|_| !led);
        });
        self.note_gained_room(node);
        self.disturbed_domains.insert(id);
        self.record_event(event, &name, Some(node));
    }

    pub(in crate::engine) fn set_leader(&mut self, id: DomainId, leader: Option<NodeId>) {
        let domain = &self.cluster.domains[id];
        let (name, old) = (domain.name.clone(), domain.leader);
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
    pub(in crate::engine) fn elect(&mut self, id: DomainId) {
        let domain = &self.cluster.domains[id];
        let fewest = || {
            domain.hosts.iter().copied().min_by_key(|&host| self.cluster.nodes[host].ledger.leaders)
        };
        let leader = if domain.spec.read_only { None } else { domain.leader.or_else(fewest) };
        self.set_leader(id, leader);
    }
}
