//! Whether a job's next task may start: its user's limit, then its consumer's share, then a node.

use super::Job;
use crate::engine::diagnosis::{Need, Scope, Shortage};
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Refusal};

impl Cluster {
    /// Nodes for the next task, or for the whole of a gang.
    pub(in crate::engine) fn next_nodes(&self, job: &Job) -> Option<Vec<NodeId>> {
        self.check_limits(job).ok()?;
        Some(self.task_placer(&job.name, &job.spec).pick(job.spec.batch()))
            .filter(|nodes| nodes.len() as u64 == job.spec.batch())
    }

    pub(super) fn check_limits(&self, job: &Job) -> Result<(), Refusal> {
        let (spec, wanted) = (&job.spec, job.spec.task_slots() * job.spec.batch());
        if let (Some(user), Some(limit)) = (&spec.user, self.settings.user_limit(spec.kind)) {
            let running = self.user_slots.get(&(user.clone(), spec.kind)).copied().unwrap_or(0);
            if running + wanted > limit {
                return Err(Refusal::UserLimit { user: user.clone(), kind: spec.kind, running, wanted, limit });
            }
        }
        // What no node could take has no share, but it is the nodes that are at fault.
        job.consumer.filter(|_| !self.is_unplaceable(job)).map_or(Ok(()), |consumer| self.check_share(consumer, wanted))
    }

    /// Why the job's next task could not start now, whether or not the job is held.
    pub fn obstacle(&self, job: &Job) -> Option<Refusal> {
        if job.waiting() == 0 {
            return None;
        }
        self.check_limits(job).err().or_else(|| {
            let passing = self.task_placer(&job.name, &job.spec).pick(job.spec.batch()).len() as u64;
            (passing < job.spec.batch()).then(|| self.task_shortage(job, Scope::Group, job.running + passing))
        })
    }

    /// The code of why a job waits.
    pub fn wait_reason(&self, job: &Job) -> Option<&'static str> {
        if job.spec.hold { Some("held") } else { self.obstacle(job).map(|refusal| refusal.code()) }
    }

    pub(super) fn task_shortage(&self, job: &Job, scope: Scope, fit: u64) -> Refusal {
        let need = Need::Task(job.name.clone(), job.spec.clone());
        Refusal::NoCapacity(Box::new(Shortage { at: self.clone(), need, scope, wanted: job.spec.count, fit }))
    }
}
