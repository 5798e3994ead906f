//! Predicts what an ordered queue will do with its jobs. Each question makes a pass of its own, and
//! starts nothing.

use std::collections::BTreeMap;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::Job;
use crate::engine::model::queue::{Queueing, Wait};
use crate::engine::model::table::JobId;
use crate::engine::queue::pass::QueuePass;
use crate::engine::slurm::priority::Priorities;
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster, Name};

impl Cluster {
    /// A pass that imitates the real Slurm's queue. If Slurm's configuration was not read, it is
    /// taken to backfill, as it does by default.
    pub fn slurm_pass(&self, group: &Name) -> QueuePass {
        let mut queueing = self.queueing(group);
        if queueing == Queueing::Greedy && self.settings.unmodelled.contains(&Caveat::Policy) {
            queueing = Queueing::Conservative;
        }
        QueuePass::new(self, group, queueing)
    }

    /// For each job that waits in a group that Slurm schedules, the decision about each of its
    /// starts.
    pub fn predict_all_starts(&self, cancel: &CancelToken) -> BTreeMap<JobId, Vec<Decision>> {
        let mut decisions = BTreeMap::new();
        for group in self.catalog.schedulers.keys() {
            let mut pass = self.slurm_pass(group);
            for id in self.queued_jobs_in_order(group, true) {
                if cancel.is_cancelled() {
                    break;
                }
                decisions.insert(id, pass.simulate_job(self, &self.jobs[id]));
            }
        }
        decisions
    }

    /// The decision about one job's next start. `None` unless the job is in Slurm's queue.
    ///
    /// It is also `None` if the job waits for nodes and has rules about other work.
    pub fn predict_next_start(&self, id: JobId, cancel: &CancelToken) -> Option<Decision> {
        let job = &self.jobs[id];
        let group = &job.spec.group;
        let is_queued = job.is_pending() || job.line.is_some();
        if !is_queued || self.scheduler(group).is_none() {
            return None;
        }
        let mut pass = self.slurm_pass(group);
        let queue = self.queued_jobs_in_order(group, true);
        let ahead: Vec<_> = queue.into_iter().take_while(|&other| other != id).collect();
        pass.simulate_jobs_ahead(self, ahead.iter().copied(), cancel);
        let decision = pass.decide_next_start(self, job);
        // A pass plans by sizes alone. It cannot tell when a port comes free or a neighbour leaves.
        if decision.wait() == Some(&Wait::Busy) && self.has_neighbour_rules(job.ask(Some(id))) {
            return None;
        }
        Some(pass.with_estimate(self, job, &ahead, decision, cancel))
    }

    /// The jobs that would be ahead of this one if it were submitted now.
    pub fn jobs_queued_ahead_of(&self, job: &Job) -> Vec<JobId> {
        let priorities = Priorities::new(self);
        let order = priorities.queue_order(job);
        let mut queue = self.queued_jobs_in_order(&job.spec.group, true);
        queue
            .truncate(queue.partition_point(|&id| priorities.queue_order(&self.jobs[id]) <= order));
        queue
    }

    /// The answer of [`QueuePass::room`] for a job that would join the queue now.
    pub fn room_in_queue(&self, job: &Job, cancel: &CancelToken) -> (u64, Option<&'static str>) {
        let queueing = self.queueing(&job.spec.group);
        let mut pass = QueuePass::new(self, &job.spec.group, queueing);
        if queueing != Queueing::Greedy {
            pass.simulate_jobs_ahead(self, self.jobs_queued_ahead_of(job), cancel);
        }
        pass.room(self, job)
    }
}
