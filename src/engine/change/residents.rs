//! Counts replicas and tasks in and out of their nodes, and evicts them.

use crate::engine::Cluster;
use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placement;

impl Change<'_> {
    /// Counts one replica or task in or out of its node's ledger, the census and the quotas.
    /// `leads` is true for a domain's leader.
    pub fn count_resident(&mut self, id: WorkId, node: NodeId, delta: Delta, leads: bool) {
        self.edit_node_in_cluster(node, |Cluster { nodes, domains, jobs, settings, .. }| {
            let node = nodes.edit(node);
            node.update(delta, Ask::from_tables(domains, jobs, id), settings);
            delta.apply(&mut node.ledger.leaders, leads.into());
        });
        self.count_in_census_and_quotas(id, node, delta);
    }

    /// Counts the labels, rules and priority of a domain or job in or out of the cluster's indexes.
    /// None of its replicas or tasks may be counted at the time.
    pub fn count_work_keys(&mut self, id: WorkId, delta: Delta) {
        if let WorkId::Job(job) = id {
            self.count_workload(job, delta);
        }
        self.cluster.register_rules(delta, id);
        if delta == Delta::Add {
            let priority = self.cluster.ask(id).priority;
            self.cluster.lowest_priority =
                Some(self.cluster.lowest_priority.map_or(priority, |lowest| lowest.min(priority)));
            self.cluster.index_selector(id, self.loading);
        }
    }

    /// Counts one replica or task in or out of the census and the quotas, which the rules of other
    /// work read.
    pub fn count_in_census_and_quotas(&mut self, id: WorkId, node: NodeId, delta: Delta) {
        let is_counted = self.cluster.count_in_census(delta, id, node);
        let is_capped =
            !self.cluster.quotas.is_empty() && self.cluster.count_in_quotas(delta, id, node);
        // Using more of a quota cannot let any waiting work in.
        if is_counted || (is_capped && delta == Delta::Remove) {
            self.unsettled.note_changed_neighbours();
        }
    }

    /// Notes the caveats that apply because this work was put on the node, or grew there.
    pub fn note_placement_caveats(&mut self, id: WorkId, node: NodeId) {
        let cluster = &self.cluster;
        if !self.loading {
            self.unsure.add_for_placement(
                cluster,
                cluster.work_name(id),
                cluster.ask(id),
                &cluster.nodes[node],
            );
        }
    }

    /// Takes a replica or task off its node, to be placed again when the cluster settles. A task
    /// takes its whole gang with it.
    pub fn evict(&mut self, resident: Resident, reason: StopReason) {
        match resident {
            Resident::Replica(id, node) => {
                let event = if reason == StopReason::Preempted {
                    EventKind::ReplicaPreempted
                } else {
                    EventKind::ReplicaRemoved
                };
                self.remove_replica(id, node, event);
                self.elect_leader(id);
            }
            Resident::Task(task) => self.put_back(task, reason),
        }
    }

    /// Preempts the victims of a placement, and returns its nodes, which then have room.
    pub fn preempt_victims(&mut self, placement: Placement) -> Vec<NodeId> {
        for victim in placement.victims {
            if self.cluster.has_resident(victim) {
                let (id, _) = self.cluster.locate(victim);
                self.victims.insert(self.cluster.work_name(id).clone());
                self.unsettled.preempted.insert(id);
                self.evict(victim, StopReason::Preempted);
            }
        }
        placement.nodes
    }
}
