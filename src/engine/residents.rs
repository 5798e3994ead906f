//! Replicas and tasks as one kind of thing: what a move, a drain or preemption acts on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::change::Change;
use crate::engine::event::EventKind;
use crate::engine::jobs::{JobSpec, Stop, TaskId};
use crate::engine::ledger::{Amounts, Entry, Resource};
use crate::engine::place::{Ask, Placement, WorkId};
use crate::engine::settings::Keyword;
use crate::engine::table::{DomainId, NodeId};
use crate::engine::units::Fraction;
use crate::engine::workloads::pods::Health;
use crate::engine::{Cluster, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resident {
    Replica(DomainId, NodeId),
    Task(TaskId),
}

/// The replica or the tasks that one domain or job has on a node.
#[derive(Clone, Copy, Debug)]
pub struct Holder {
    pub work: WorkId,
    pub count: u64,
    /// Of all of them together.
    pub holds: Amounts,
}

impl Cluster {
    /// The one with the largest part of any resource comes first.
    pub fn holders(&self, id: NodeId) -> Vec<Holder> {
        let (node, mut counts) = (&self.nodes[id], BTreeMap::new());
        self.residents_on(id)
            .for_each(|resident| *counts.entry(self.locate(resident).0).or_insert(0u64) += 1);
        let holder = |(work, count)| {
            let each = self.ask(work).holds(node, &self.settings);
            Holder { work, count, holds: Amounts::from_fn(|r| each[r].saturating_mul(count)) }
        };
        let mut holders: Vec<_> = counts.into_iter().map(holder).collect();
        let parts = |holds: Amounts| {
            Resource::ALL.iter().map(move |&r| Fraction::new(holds[r], node.capacity[r]))
        };
        holders.sort_by_cached_key(|holder| Reverse(parts(holder.holds).max()));
        holders
    }

    /// Domains, and then jobs.
    pub fn work_ids(&self) -> impl Iterator<Item = WorkId> {
        self.domains.ids().map(WorkId::Domain).chain(self.jobs.ids().map(WorkId::Job))
    }

    pub fn has_work(&self, id: WorkId) -> bool {
        match id {
            WorkId::Domain(id) => self.domains.get(id).is_some(),
            WorkId::Job(id) => self.jobs.get(id).is_some(),
        }
    }

    pub fn ask(&self, id: WorkId) -> Ask<'_> {
        Ask::among(&self.domains, &self.jobs, id)
    }

    pub fn work_name(&self, id: WorkId) -> &Name {
        match id {
            WorkId::Domain(id) => &self.domains[id].name,
            WorkId::Job(id) => &self.jobs[id].name,
        }
    }

    /// The node of each replica or running task.
    pub fn hosts(&self, id: WorkId) -> Vec<NodeId> {
        match id {
            WorkId::Domain(id) => self.domains[id].hosts.clone(),
            WorkId::Job(id) => self.tasks_of_job(id).map(|task| self.tasks[&task].node).collect(),
        }
    }

    /// How many replicas or tasks it has on nodes, and how many it should have.
    pub fn strength(&self, id: WorkId) -> (u64, u64) {
        match id {
            WorkId::Domain(id) => {
                (self.domains[id].hosts.len() as u64, self.domains[id].spec.replicas)
            }
            WorkId::Job(id) => (self.jobs[id].running, self.jobs[id].spec.count),
        }
    }

    /// How many run, with the altered pods that it would replace.
    pub fn serves_with(&self, id: WorkId) -> u64 {
        match id {
            WorkId::Domain(_) => self.strength(id).0,
            WorkId::Job(id) => self.serving(id),
        }
    }

    /// Replicas in file order, and then tasks, oldest first.
    pub fn residents_on(&self, node: NodeId) -> impl Iterator<Item = Resident> {
        self.domains_on(node)
            .map(move |id| Resident::Replica(id, node))
            .chain(self.tasks_on(node).map(Resident::Task))
    }

    /// Whose it is, and where.
    pub fn locate(&self, resident: Resident) -> (WorkId, NodeId) {
        match resident {
            Resident::Replica(id, node) => (WorkId::Domain(id), node),
            Resident::Task(task) => (WorkId::Job(self.tasks[&task].job), self.tasks[&task].node),
        }
    }

    pub fn ask_of(&self, resident: Resident) -> Ask<'_> {
        self.ask(self.locate(resident).0)
    }

    pub fn has_resident(&self, resident: Resident) -> bool {
        match resident {
            Resident::Replica(id, node) => self.domains[id].is_on(node),
            Resident::Task(task) => self.tasks.contains_key(&task),
        }
    }

    /// What leaves if this does: itself, or its whole gang.
    pub fn leaves_with(&self, resident: Resident) -> Vec<Resident> {
        match self.locate(resident).0 {
            WorkId::Job(id) if self.jobs[id].spec.gang => {
                self.tasks_of_job(id).map(Resident::Task).collect()
            }
            WorkId::Job(_) | WorkId::Domain(_) => vec![resident],
        }
    }

    /// Whether a plan may move one of its replicas or tasks.
    pub fn may_move(&self, id: WorkId) -> bool {
        let ask = self.ask(id);
        ask.serves()
            && !ask.is_protected()
            && ask.workload().is_none_or(JobSpec::is_movable)
            && self.own_budget_allows(id)
            && self.obstruction(id, Health::Ready).is_none()
    }

    /// Whether its `min_available` and `max_unavailable` let one more of this work be evicted now.
    pub(super) fn own_budget_allows(&self, id: WorkId) -> bool {
        let (ask, (running, wanted)) = (self.ask(id), self.strength(id));
        running.saturating_sub(ask.batch()) >= ask.work.must_keep(wanted)
    }
}

impl Change<'_> {
    /// Counts a domain's or job's keys in or out, while none of its replicas or tasks is counted.
    pub(super) fn post_work(&mut self, id: WorkId, entry: Entry) {
        if let WorkId::Job(job) = id {
            self.post_workload(job, entry);
        }
        self.cluster.enrol(entry, id);
        if entry == Entry::Add {
            let priority = self.cluster.ask(id).priority;
            self.cluster.lowest_priority =
                Some(self.cluster.lowest_priority.map_or(priority, |lowest| lowest.min(priority)));
            self.cluster.index_selector(id, self.loading);
        }
    }

    /// Counts one replica or task in or out of all that its neighbours' rules and the quotas read.
    pub(super) fn post_neighbour(&mut self, id: WorkId, node: NodeId, entry: Entry) {
        let is_counted = self.cluster.post_to_census(entry, id, node);
        let is_capped =
            !self.cluster.quotas.is_empty() && self.cluster.post_to_quotas(entry, id, node);
        if is_counted || (is_capped && entry == Entry::Remove) {
            (self.unsettled.neighbours, self.unsettled.queue) = (true, true);
        }
    }

    /// Notes what it rests on that this work was put on a node, or grew there.
    pub(super) fn doubt(&mut self, id: WorkId, node: NodeId) {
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
    pub(super) fn evict(&mut self, resident: Resident, why: Stop) {
        match resident {
            Resident::Replica(id, node) => {
                let event = if why == Stop::Preempted {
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
    pub(super) fn make_way(&mut self, placement: Placement) -> Vec<NodeId> {
        for victim in placement.victims {
            if self.cluster.has_resident(victim) {
                let (id, _) = self.cluster.locate(victim);
                self.victims.insert(self.cluster.work_name(id).clone());
                self.unsettled.preempted.insert(id);
                self.evict(victim, Stop::Preempted);
            }
        }
        placement.nodes
    }
}
