//! Finds nodes for the next tasks of a job, or says why the job waits.

use crate::engine::change::Change;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::queue::Wait;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::shortage::{OwnedAsk, Progress, Shortage};
use crate::engine::place::placer::Placement;
use crate::engine::timeline::Timeline;

impl Cluster {
    /// Nodes for the tasks that start next, whoever else is waiting.
    pub(in crate::engine) fn next_nodes(&self, job: &Job) -> Option<Placement> {
        self.check_limits(job).ok()?;
        match self.catalog.reservations.is_empty() {
            true => Some(self.free_nodes(job))
                .filter(|placement| placement.nodes.len() as u64 == job.at_once()),
            false => Timeline::new(self, &job.spec.group).start_now(self, job),
        }
    }

    /// Why the job's next task could not start now, whether or not the job is held. Its figures are
    /// of the whole job.
    pub fn obstacle(&self, job: &Job) -> Option<Refusal> {
        Some(self.next_obstacle(job)?.within(job.spec.count, job.running))
    }

    pub(in crate::engine) fn next_obstacle(&self, job: &Job) -> Option<Refusal> {
        if job.waiting() == 0 {
            return None;
        }
        self.check_limits(job).err().or_else(|| {
            let (wanted, need) =
                (job.at_once(), || OwnedAsk::Task(job.name.clone(), job.spec.clone()));
            let is_request = job.spec.sbatch().is_some();
            let last = self.last_wait(job).filter(|wait| {
                matches!(wait, Wait::Slurm(_)) || (is_request && **wait != Wait::Busy)
            });
            match self.free_nodes(job).nodes {
                _ if let Some(wait) = last => {
                    Some(Refusal::Waits(wait.clone(), Progress::none_of(wanted)))
                }
                nodes if (nodes.len() as u64) < wanted => {
                    Some(Shortage::after(self, need(), wanted, nodes).into())
                }
                nodes => self
                    .wait_of(job, nodes)
                    .map(|wait| Refusal::Waits(wait, Progress::none_of(wanted))),
            }
        })
    }

    /// The code of why a job waits.
    pub fn wait_reason(&self, job: &Job) -> Option<&'static str> {
        if job.is_held() { Some("held") } else { self.obstacle(job).map(|refusal| refusal.code()) }
    }
}

impl Change<'_> {
    /// Pods that waited in the snapshot stay held if they could start, since their cluster may know
    /// better. The others stand in the queue, and take the first room that comes.
    pub(in crate::engine) fn queue_unplaceable_pods(&mut self) {
        for id in self
            .cluster
            .jobs
            .iter()
            .filter(|(_, job)| job.keeps_held_pods_out)
            .map(|(id, _)| id)
            .collect::<Vec<_>>()
        {
            if self.cluster.next_nodes(&self.cluster.jobs[id]).is_none() {
                self.cluster.jobs.edit(id).keeps_held_pods_out = false;
                self.requeue(id);
            }
        }
    }
}
