//! Counts replicas and tasks in and out of their nodes, and evicts them.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::residents::Resident;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placement;

impl<'w> Change<'w> {
    /// Counts one replica or task in or out of its node's ledger, and of all that other work reads
    /// of it.
    pub(in crate::engine) fn count_resident(
        &mut self,
        id: WorkId,
        node: NodeId,
        delta: Delta,
        leads: bool,
    ) {
        self.around_node(node, |Cluster { nodes, domains, jobs, settings, .. }| {
            let node = nodes.edit(node);
            node.update(delta, Ask::among(domains, jobs, id), settings);
            delta.apply(&mut node.ledger.leaders, leads.into());
        });
        self.count_in_census_and_quotas(id, node, delta);
    }

    /// Counts a domain's or job's keys in or out, while none of its replicas or tasks is counted.
    pub(in crate::engine) fn count_work(&mut self, id: WorkId, delta: Delta) {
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

    /// Counts one replica or task in or out of all that its neighbours' rules and the quotas read.
    pub(in crate::engine) fn count_in_census_and_quotas(
        &mut self,
        id: WorkId,
        node: NodeId,
        delta: Delta,
    ) {
        let is_counted = self.cluster.count_in_census(delta, id, node);
        let is_capped =
            !self.cluster.quotas.is_empty() && self.cluster.count_in_quotas(delta, id, node);
        if is_counted || (is_capped && delta == Delta::Remove) {
            (self.unsettled.neighbours, self.unsettled.queue) = (true, true);
        }
    }

    /// Notes what it rests on that this work was put on a node, or grew there.
    pub(in crate::engine) fn note_placement_caveats(&mut self, id: WorkId, node: NodeId) {
        let cluster = &self.cluster;
        if !self.loading {
            self.unsure.placing(
                cluster,
                cluster.work_name(id),
                cluster.ask(id),
                &cluster.nodes[node],
            );
        }
    }

    /// Takes a replica or task off its node, to be placed again when the cluster settles. Its gang
    /// goes with a task.
    pub(in crate::engine) fn evict(&mut self, resident: Resident, why: StopReason) {
        match resident {
            Resident::Replica(id, node) => {
                let event = if why == StopReason::Preempted {
                    EventKind::ReplicaPreempted
                } else {
                    EventKind::ReplicaRemoved
                };
                self.remove_replica(id, node, event);
                self.elect(id);
            }
            Resident::Task(task) => self.put_back(task, why),
        }
    }

    /// Preempts the victims, and gives the nodes that are then free to take.
    pub(in crate::engine) fn preempt_victims(&mut self, placement: Placement) -> Vec<NodeId> {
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
