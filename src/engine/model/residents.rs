//! Replicas and tasks as one kind of thing: what a move, a drain or preemption acts on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::TaskId;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::units::{Fraction, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resident {
    Replica(DomainId, NodeId),
    Task(TaskId),
}

/// The replica or the tasks that one domain or job has on a node.
#[derive(Clone, Copy, Debug)]
pub struct WorkOnNode {
    pub work: WorkId,
    pub count: u64,
    /// Of all of them together.
    pub holds: Amounts,
}

impl Cluster {
    /// The one with the largest part of any resource comes first.
    pub fn holders(&self, id: NodeId) -> Vec<WorkOnNode> {
        let (node, mut counts) = (&self.nodes[id], BTreeMap::new());
        self.residents_on(id)
            .for_each(|resident| *counts.entry(self.locate(resident).0).or_insert(0u64) += 1);
        let holder = |(work, count)| {
            let each = self.ask(work).holds(node, &self.settings);
            WorkOnNode { work, count, holds: Amounts::from_fn(|r| each[r].saturating_mul(count)) }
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
}
