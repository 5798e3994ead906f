//! Queries that treat domains and jobs alike. A replica or task on a node is a *resident*: the unit
//! that a move, a drain or preemption acts on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::job::TaskId;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::units::Fraction;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

/// One replica or one running task.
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
    /// The amounts that all of them take together.
    pub holds: Amounts,
}

impl Cluster {
    /// The work on a node. The work that takes the largest fraction of any resource comes first.
    pub fn holders(&self, id: NodeId) -> Vec<WorkOnNode> {
        let node = &self.nodes[id];
        let mut counts = BTreeMap::new();
        for resident in self.residents_on(id) {
            let (work, _) = self.locate(resident);
            *counts.entry(work).or_insert(0u64) += 1;
        }
        let mut holders = Vec::new();
        for (work, count) in counts {
            let each = self.ask(work).holds(node, &self.settings);
            let holds = Amounts::from_fn(|resource| each[resource].saturating_mul(count));
            holders.push(WorkOnNode { work, count, holds });
        }
        let largest_fraction = |holds: Amounts| {
            Resource::ALL
                .iter()
                .map(|&resource| Fraction::new(holds[resource], node.capacity[resource]))
                .max()
        };
        holders.stable_sort_by_key(|holder| Reverse(largest_fraction(holder.holds)));
        holders
    }

    /// Every domain and then every job, in file order.
    pub fn work_ids(&self) -> impl Iterator<Item = WorkId> {
        self.domains.ids().map(WorkId::Domain).chain(self.jobs.ids().map(WorkId::Job))
    }

    /// Whether the domain or job is still in the cluster.
    pub fn has_work(&self, id: WorkId) -> bool {
        match id {
            WorkId::Domain(id) => self.domains.get(id).is_some(),
            WorkId::Job(id) => self.jobs.get(id).is_some(),
        }
    }

    /// One replica or task of the work, as the placer sees it.
    pub fn ask(&self, id: WorkId) -> Ask<'_> {
        Ask::from_tables(&self.domains, &self.jobs, id)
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

    /// How many replicas or tasks the work has on nodes, and how many it should have.
    pub fn running_and_wanted(&self, id: WorkId) -> (u64, u64) {
        match id {
            WorkId::Domain(id) => {
                (self.domains[id].hosts.len() as u64, self.domains[id].spec.replicas)
            }
            WorkId::Job(id) => (self.jobs[id].running, self.jobs[id].spec.count),
        }
    }

    /// Whether the work is a Kubernetes Job that has failed, so that no room would bring it back.
    pub fn has_failed(&self, id: WorkId) -> bool {
        self.ask(id).workload().is_some_and(|workload| workload.has_failed())
    }

    /// How many replicas or tasks of the work are running. A workload's altered pods count too.
    pub fn serving_count(&self, id: WorkId) -> u64 {
        match id {
            WorkId::Domain(id) => self.domains[id].hosts.len() as u64,
            WorkId::Job(id) => self.running_pods_with_altered(id),
        }
    }

    /// The replicas on a node in file order, and then its tasks, oldest first.
    pub fn residents_on(&self, node: NodeId) -> impl Iterator<Item = Resident> {
        self.domains_on(node)
            .map(move |id| Resident::Replica(id, node))
            .chain(self.tasks_on(node).map(Resident::Task))
    }

    /// The work of each replica and task on a node. A job appears once for each of its tasks there.
    pub fn work_on(&self, node: NodeId) -> impl Iterator<Item = WorkId> {
        self.residents_on(node).map(|resident| self.locate(resident).0)
    }

    /// The domain or job that a resident belongs to, and its node.
    pub fn locate(&self, resident: Resident) -> (WorkId, NodeId) {
        match resident {
            Resident::Replica(id, node) => (WorkId::Domain(id), node),
            Resident::Task(task) => (WorkId::Job(self.tasks[&task].job), self.tasks[&task].node),
        }
    }

    /// The resident as the placer sees it.
    pub fn ask_of(&self, resident: Resident) -> Ask<'_> {
        let (work, _) = self.locate(resident);
        self.ask(work)
    }

    /// Whether the replica or task is still on its node.
    pub fn has_resident(&self, resident: Resident) -> bool {
        match resident {
            Resident::Replica(id, node) => self.domains[id].is_on(node),
            Resident::Task(task) => self.tasks.contains_key(&task),
        }
    }

    /// Every resident that must leave if this one does: its whole gang, or else only itself.
    pub fn leaves_with(&self, resident: Resident) -> Vec<Resident> {
        let (work, _) = self.locate(resident);
        match work {
            WorkId::Job(id) if self.jobs[id].spec.gang => {
                self.tasks_of_job(id).map(Resident::Task).collect()
            }
            WorkId::Job(_) | WorkId::Domain(_) => vec![resident],
        }
    }
}
