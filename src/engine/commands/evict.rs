//! `evict`: one replica or task leaves its node, within its budget, and is placed again.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::{CaveatScope, Unsure};
use crate::engine::model::losses::Losses;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::residents::Resident;
use crate::engine::model::shortage::Progress;
use crate::engine::{Cluster, Name, Refusal};

impl Cluster {
    /// The replica or task on `node` that `evict NAME` acts on. The name may be a domain's, a job's
    /// or a pod's. Of a job's tasks it is the newest that its budgets let go. With `is_job`, the
    /// name never means a domain.
    pub fn resident_to_evict(
        &self,
        name: &Name,
        node: &Name,
        is_job: bool,
    ) -> Result<Resident, Refusal> {
        let host = self.node_id(node)?;
        if !is_job && let Some(id) = self.domains.id(name) {
            if !self.domains[id].is_on(host) {
                return Err(Invalid::NotAHost { domain: name.clone(), node: node.clone() }.into());
            }
            return Ok(Resident::Replica(id, host));
        }

        let task = if let Some(job) = self.jobs.id(name) {
            let tasks = self.tasks_on(host).filter(|task| self.tasks[task].job == job);
            tasks.max_by_key(|&task| self.may_evict(Resident::Task(task)))
        } else if let Some((_, pod)) = self.find_pod(name) {
            pod.filter(|task| self.tasks[task].node == host)
        } else {
            let kind = if is_job || self.domains.is_empty() { Kind::Job } else { Kind::Domain };
            return Err(Refusal::not_found(kind, name));
        };
        task.map(Resident::Task)
            .ok_or_else(|| Invalid::NoTaskThere { job: name.clone(), node: node.clone() }.into())
    }
}

impl Change<'_> {
    /// Refuses if a budget keeps the resident where it is, or if the eviction leaves any work with
    /// less running.
    pub fn evict_one(&mut self, resident: Resident) -> Result<(), Refusal> {
        let before = self.cluster.clone();
        let (id, node) = before.locate(resident);
        let may_evict = before.may_evict(resident);
        if may_evict {
            if let WorkId::Job(job) = id {
                before.jobs[job].check_movable()?;
            }
            self.unsure.add_for_leaving_node(&before, &before.nodes[node], CaveatScope::Evicting);
            self.evict(resident, StopReason::PutBack);
            self.settle();
        }
        let losses = Losses::between(&before, &self.outcome());
        if may_evict && losses.is_harmless() {
            return Ok(());
        }
        Err(Refusal::CannotDrain {
            losses: Box::new(losses),
            blocked: if may_evict { Vec::new() } else { vec![id] },
            progress: Progress::none_of(1),
            after: Box::new(self.cluster.clone()),
            add_caveats: Unsure::default(),
        })
    }
}
