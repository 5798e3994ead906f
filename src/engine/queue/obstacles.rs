//! Finds nodes for the next tasks of one job, or says why the job waits.

use crate::engine::change::Change;
use crate::engine::model::job::Job;
use crate::engine::model::queue::Wait;
use crate::engine::model::shortage::{OwnedAsk, Progress, Shortage};
use crate::engine::place::placer::Placement;
use crate::engine::timeline::Timeline;
use crate::engine::{Cluster, Refusal};

impl Cluster {
    /// Nodes for the tasks that the job starts next, if its limits and the reservations allow them
    /// to start. Other waiting jobs are not considered.
    pub(in crate::engine) fn next_placement(&self, job: &Job) -> Option<Placement> {
        self.check_limits(job).ok()?;
        if !self.catalog.reservations.is_empty() {
            return Timeline::new(self, &job.spec.group).start_now(self, job);
        }
        let placement = self.place_next_tasks(job);
        (placement.nodes.len() as u64 == job.next_start_size()).then_some(placement)
    }

    /// Why the job's next task could not start now, whether or not the job is held. The progress in
    /// the refusal counts all of the job's tasks.
    pub fn obstacle(&self, job: &Job) -> Option<Refusal> {
        Some(self.next_obstacle(job)?.for_whole_command(job.spec.count, job.running))
    }

    /// As [`Self::obstacle`], but the progress counts only the tasks that would start next.
    pub(in crate::engine) fn next_obstacle(&self, job: &Job) -> Option<Refusal> {
        if job.waiting() == 0 {
            return None;
        }
        if let Err(refusal) = self.check_limits(job) {
            return Some(refusal);
        }
        let wanted = job.next_start_size();
        let waits = |wait| Refusal::Waits(wait, Progress::none_of(wanted));

        // A reason that Slurm gave says more than a shortage of nodes would.
        let last_wait = self.last_wait(job);
        if let Some(wait) = last_wait {
            let is_from_slurm = matches!(wait, Wait::Slurm(_))
                || (job.spec.sbatch().is_some() && *wait != Wait::Busy);
            if is_from_slurm {
                return Some(waits(wait.clone()));
            }
        }

        let nodes = self.place_next_tasks(job).nodes;
        if (nodes.len() as u64) < wanted {
            let need = OwnedAsk::Task(job.name.clone(), job.spec.clone());
            return Some(Shortage::after_finding(self, need, wanted, nodes).into());
        }

        // The nodes have room, so only a reservation or a job that is ahead can be in the way.
        if !self.catalog.reservations.is_empty()
            && self.next_placement(job).is_none()
            && let Some(wait) = self.blocking_reservation(job, &nodes)
        {
            return Some(waits(wait));
        }
        last_wait.cloned().map(waits)
    }

    /// The reason that the last pass over an ordered queue gave for the job, if the job is still
    /// queued.
    fn last_wait(&self, job: &Job) -> Option<&Wait> {
        job.line.as_ref()?;
        self.queue.waits.get(&self.jobs.id(&job.name)?)
    }

    /// The code of the reason why a job waits, as reports show it.
    pub fn wait_reason(&self, job: &Job) -> Option<&'static str> {
        if job.is_held() { Some("held") } else { self.obstacle(job).map(|refusal| refusal.code()) }
    }
}

impl Change<'_> {
    /// Queues the pods that were Pending in the snapshot and that fit nowhere, so that they take
    /// the first room that comes free. A Pending pod that would fit stays held, because the real
    /// cluster may know of an obstacle that the model does not.
    pub fn queue_unplaceable_pods(&mut self) {
        let held = self.cluster.jobs.iter().filter(|(_, job)| job.keeps_held_pods_out);
        let ids: Vec<_> = held.map(|(id, _)| id).collect();
        for id in ids {
            if self.cluster.next_placement(&self.cluster.jobs[id]).is_none() {
                self.cluster.jobs.edit(id).keeps_held_pods_out = false;
                self.requeue(id);
            }
        }
    }
}
