//! `evict`: one replica or task leaves its node, within its budget, and is placed again.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::{CaveatScope, Unsure};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::losses::Losses;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::residents::Resident;
use crate::engine::model::shortage::Progress;
use crate::engine::model::units::Name;

impl Cluster {
    /// What the command acts on: the domain's replica, the pod so named, or the job's newest task
    /// there that may go.
    pub fn evictee(&self, name: &Name, node: &Name, is_job: bool) -> Result<Resident, Refusal> {
        let host = self.node_id(node)?;
        if let Some(id) = self.domains.id(name).filter(|_| !is_job) {
            let replica = self.domains[id].is_on(host).then_some(Resident::Replica(id, host));
            return replica.ok_or_else(|| {
                Invalid::NotAHost { domain: name.clone(), node: node.clone() }.into()
            });
        }
        let (job, pod) = match self.jobs.id(name) {
            Some(job) => (job, None),
            None => {
                let kind = if is_job || self.domains.is_empty() { Kind::Job } else { Kind::Domain };
                self.find_pod(name)
                    .map(|(job, task)| (job, Some(task)))
                    .ok_or_else(|| Refusal::not_found(kind, name))?
            }
        };
        let is_meant =
            |task: &_| self.tasks[task].job == job && pod.is_none_or(|pod| pod == Some(*task));
        let tasks = self.tasks_on(host).filter(is_meant).map(Resident::Task);
        let task = tasks.max_by_key(|&task| self.may_evict(task));
        task.ok_or_else(|| Invalid::NoTaskThere { job: name.clone(), node: node.clone() }.into())
    }
}

impl Change<'_> {
    pub(in crate::engine) fn evict_one(&mut self, resident: Resident) -> Result<(), Refusal> {
        let (before, (id, node)) = (self.cluster.clone(), self.cluster.locate(resident));
        let blocked = if before.may_evict(resident) { Vec::new() } else { vec![id] };
        if blocked.is_empty() {
            if let WorkId::Job(job) = id {
                before.jobs[job].check_movable()?;
            }
            self.unsure.leaving(&before, &before.nodes[node], CaveatScope::Evicting);
            self.evict(resident, StopReason::PutBack);
            self.settle();
        }
        let losses = Losses::between(&before, &self.outcome());
        if blocked.is_empty() && losses.is_harmless() {
            return Ok(());
        }
        Err(Refusal::CannotDrain {
            losses: Box::new(losses),
            blocked,
            progress: Progress::none_of(1),
            after: Box::new(self.cluster.clone()),
            doubt: Unsure::default(),
        })
    }
}
