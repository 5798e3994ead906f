//! Whether a job's next task may start: its user's limit, then its consumer's share, then a node.

use super::Job;
use crate::engine::diagnosis::{Need, Progress, Shortage};
use crate::engine::place::Placement;
use crate::engine::{Cluster, Refusal};

impl Cluster {
    /// Nodes for the next task, or for the whole of a gang.
    pub(in crate::engine) fn next_nodes(&self, job: &Job) -> Option<Placement> {
        self.check_limits(job).ok()?;
        let placement = self.task_placer(&job.name, &job.spec).place(job.spec.batch());
        (placement.nodes.len() as u64 == job.spec.batch()).then_some(placement)
    }

    pub(super) fn check_limits(&self, job: &Job) -> Result<(), Refusal> {
        let (spec, wanted) = (&job.spec, job.spec.task_slots() * job.spec.batch());
        if let (Some(user), Some(limit)) = (&spec.user, self.settings.user_limit(spec.kind)) {
            let running = self.user_slots.get(&(user.clone(), spec.kind)).copied().unwrap_or(0);
            if running + wanted > limit {
                return Err(Refusal::UserLimit {
                    user: user.clone(),
                    kind: spec.kind,
                    running,
                    wanted,
                    limit,
                    progress: Progress::none_of(spec.batch()),
                });
            }
        }
        // What no node could take has no share, but it is the nodes that are at fault.
        job.consumer.filter(|_| !self.is_unplaceable(job)).map_or(Ok(()), |consumer| self.check_share(consumer, wanted))
    }

    /// Why the job's next task could not start now, whether or not the job is held. Its figures are of the whole job.
    pub fn obstacle(&self, job: &Job) -> Option<Refusal> {
        Some(self.next_obstacle(job)?.within(job.spec.count, job.running))
    }

    pub(in crate::engine) fn next_obstacle(&self, job: &Job) -> Option<Refusal> {
        if job.waiting() == 0 {
            return None;
        }
        self.check_limits(job).err().or_else(|| {
            let (wanted, need) = (job.spec.batch(), || Need::Task(job.name.clone(), job.spec.clone()));
            let nodes = self.task_placer(&job.name, &job.spec).place(wanted).nodes;
            ((nodes.len() as u64) < wanted).then(|| Shortage::after(self, need(), wanted, nodes).into())
        })
    }

    /// The code of why a job waits.
    pub fn wait_reason(&self, job: &Job) -> Option<&'static str> {
        if job.is_held() { Some("held") } else { self.obstacle(job).map(|refusal| refusal.code()) }
    }
}
