//! Puts jobs into the queue and takes them out.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::ledger::Delta;
use crate::engine::model::queue::WaitingLine;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::JobId;
use crate::engine::place::rules::Concern;

impl Cluster {
    fn line(&self, id: JobId) -> WaitingLine {
        let job = &self.jobs[id];
        let user =
            job.spec.user.clone().filter(|_| self.settings.user_limit(job.spec.job_type).is_some());
        let work = &job.spec.work;
        let (priority, alone) = (
            work.preempt.then_some(job.spec.priority),
            (job.spec.together || job.spec.is_workload()).then_some(id),
        );
        let timing = if self.catalog.reservations.is_empty() {
            (None, None)
        } else {
            (job.spec.expected(), job.spec.reservation.clone())
        };
        WaitingLine {
            consumer: job.consumer,
            rules: Signature::new(job.ask(Some(id)), Concern::ALL),
            batch: job.spec.batch(),
            user,
            follows_others: work.follows_others(),
            priority,
            alone,
            timing,
        }
    }
}

impl Change<'_> {
    /// Must come before a change to any key that decides the job's line or turn.
    pub(in crate::engine) fn dequeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        if let Some(line) = job.line.clone() {
            let turn = (Reverse(job.spec.priority), id);
            self.cluster.queue.update(Delta::Remove, &line, turn);
            self.cluster.jobs.edit(id).line = None;
            self.mark_consumer_changed(line.consumer);
        }
    }

    /// Puts a job in the queue or takes it out, as its tasks now require.
    pub(in crate::engine) fn requeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        let parked = if job.keeps_held_pods_out { job.state.held } else { 0 };
        if job.waiting() <= parked || job.spec.hold || job.spec.follows_nodes() {
            self.dequeue(id);
        } else if job.line.is_none() {
            let (line, turn) = (Arc::new(self.cluster.line(id)), (Reverse(job.spec.priority), id));
            self.cluster.queue.update(Delta::Add, &line, turn);
            self.mark_consumer_changed(line.consumer);
            self.cluster.jobs.edit(id).line = Some(line);
        }
    }

    /// Sorts all waiting jobs into lines afresh.
    pub(in crate::engine) fn requeue_all(&mut self) {
        for &(_, (_, id)) in &self.cluster.queue.waiting.clone() {
            self.dequeue(id);
            self.requeue(id);
        }
    }
}
