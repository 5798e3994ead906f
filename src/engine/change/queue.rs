//! Puts jobs into the queue and takes them out.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::engine::Cluster;
use crate::engine::change::Change;
use crate::engine::model::ledger::Delta;
use crate::engine::model::queue::WaitingLine;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::JobId;
use crate::engine::place::rules::Concern;

impl Cluster {
    /// The line that the job waits in. Keys that cannot affect its start are left out, so that as
    /// many jobs as possible share a line.
    fn waiting_line_of(&self, id: JobId) -> WaitingLine {
        let job = &self.jobs[id];
        let spec = &job.spec;
        let has_user_limit = self.settings.user_limit(spec.job_type).is_some();
        let has_reservations = !self.catalog.reservations.is_empty();
        WaitingLine {
            consumer: job.consumer,
            rules: Signature::new(job.ask(Some(id)), Concern::ALL),
            batch: spec.batch(),
            user: if has_user_limit { spec.user.clone() } else { None },
            has_near_or_even_rule: spec.work.has_near_or_even_rule(),
            priority: spec.work.preempt.then_some(spec.priority),
            sole_job: (spec.together || spec.is_workload()).then_some(id),
            timing: if has_reservations {
                (spec.expected_run_time(), spec.reservation.clone())
            } else {
                (None, None)
            },
        }
    }
}

impl Change<'_> {
    /// Takes a job out of the queue. This must come before a change to any key that decides the
    /// job's line or its turn.
    pub fn dequeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        if let Some(line) = job.line.clone() {
            let turn = (Reverse(job.spec.priority), id);
            self.cluster.queue.update(Delta::Remove, &line, turn);
            self.cluster.jobs.edit(id).line = None;
            self.mark_consumer_changed(line.consumer);
        }
    }

    /// Puts a job into the queue if it has tasks that could start, and otherwise takes it out.
    /// Daemons are never queued, because settling places their pods.
    pub fn requeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        let held_out = if job.keeps_held_pods_out { job.state.held } else { 0 };
        if job.waiting() <= held_out || job.spec.hold || job.spec.follows_nodes() {
            self.dequeue(id);
        } else if job.line.is_none() {
            let line = Arc::new(self.cluster.waiting_line_of(id));
            let turn = (Reverse(job.spec.priority), id);
            self.cluster.queue.update(Delta::Add, &line, turn);
            self.mark_consumer_changed(line.consumer);
            self.cluster.jobs.edit(id).line = Some(line);
        }
    }

    /// Sorts all waiting jobs into lines afresh, after a change to a setting or a reservation that
    /// the lines depend on.
    pub fn requeue_all(&mut self) {
        for &(_, (_, id)) in &self.cluster.queue.waiting.clone() {
            self.dequeue(id);
            self.requeue(id);
        }
    }
}
