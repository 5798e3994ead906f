//! What a change cost the work that was running: the one measure behind `drain` and `survive`.

use super::diagnosis::{Need, Scope, Shortage};
use super::table::{DomainId, JobId};
use super::{Cluster, Outcome};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Losses {
    /// Domains left with no replica, with fewer, and with as many as before.
    pub down: Vec<DomainId>,
    pub degraded: Vec<DomainId>,
    pub moved: Vec<DomainId>,
    /// Jobs left with more tasks waiting, and those whose tasks all started again.
    pub waiting: Vec<JobId>,
    pub restarted: Vec<JobId>,
}

impl Losses {
    pub fn between(before: &Cluster, outcome: &Outcome) -> Self {
        let (after, mut losses) = (&outcome.cluster, Self::default());
        for &id in &outcome.disturbed_domains {
            let (Some(was), Some(is)) = (before.domains.get(id), after.domains.get(id)) else { continue };
            match is.hosts.len() {
                0 => losses.down.push(id),
                left if left < was.hosts.len() => losses.degraded.push(id),
                _ => losses.moved.push(id),
            }
        }
        for &id in &outcome.disturbed_jobs {
            let (Some(was), Some(is)) = (before.jobs.get(id), after.jobs.get(id)) else { continue };
            if is.waiting() > was.waiting() { losses.waiting.push(id) } else { losses.restarted.push(id) }
        }
        losses
    }

    pub fn is_harmless(&self) -> bool {
        self.down.is_empty() && self.degraded.is_empty() && self.waiting.is_empty()
    }

    /// What has nowhere to go in `after`, each with what it lacks.
    pub fn shortages<'a>(&'a self, after: &'a Cluster) -> impl Iterator<Item = Shortage> {
        let domains = self.down.iter().chain(&self.degraded).map(|&id| {
            let domain = &after.domains[id];
            (Need::Replica(domain.clone()), domain.missing())
        });
        let jobs = self.waiting.iter().map(|&id| {
            let job = &after.jobs[id];
            (Need::Task(job.name.clone(), job.spec.clone()), job.waiting())
        });
        domains.chain(jobs).map(|(need, wanted)| Shortage {
            at: after.clone(),
            need,
            scope: Scope::Group,
            wanted,
            fit: 0,
        })
    }
}
