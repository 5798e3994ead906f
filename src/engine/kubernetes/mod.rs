//! The controllers of Kubernetes. This file scales and deletes workloads.

pub mod daemons;
pub mod rollout;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::TaskId;
use crate::engine::model::table::JobId;

impl Change<'_> {
    /// Ends the pods that a workload of `scale` in all would not have, of those that a plain job
    /// would not choose. Gives the count that is left for the job itself.
    pub(in crate::engine) fn make_scale(&mut self, id: JobId, scale: u64) -> u64 {
        let (cluster, spec) = (&self.cluster, &self.cluster.jobs[id].spec);
        if spec.is_numbered() {
            let is_surplus =
                |&task: &TaskId| cluster.ordinal(task) >= Some(spec.first_ordinal() + scale);
            let tasks = cluster.family(id).flat_map(|member| cluster.tasks_of_job(member));
            for task in tasks.filter(is_surplus).collect::<Vec<_>>() {
                self.stop_task(task, StopReason::Ended);
            }
        }
        // A job that would go with its last pod keeps one.
        let kept = scale.min(u64::from(!self.cluster.jobs[id].spec.outlives_pods()));
        let mut left = scale - kept;
        for part in self.cluster.family(id).skip(1).collect::<Vec<_>>() {
            let count = self.cluster.jobs[part].spec.count;
            self.end_tasks(part, count.saturating_sub(left));
            left = left.saturating_sub(count);
        }
        left + kept
    }

    /// Gives a workload so many pods in all. The newest go first, and none stays held.
    pub(in crate::engine) fn scale_to(&mut self, id: JobId, scale: u64) {
        let count = self.make_scale(id, scale);
        for task in self.cluster.tasks_of_job(id).skip(count as usize).collect::<Vec<_>>() {
            self.stop_task(task, StopReason::Ended);
        }
        self.edit_job(id, count, false);
        self.edit_waiting(id, |state| state.held = 0);
    }

    /// Its limits are not changed with its requests, and neither is checked against a limit range.
    pub(in crate::engine) fn note_resizing_caveats(&mut self, id: JobId) {
        let (cluster, job) = (&self.cluster, &self.cluster.jobs[id]);
        let is_capped = !job.spec.work.charges.is_empty()
            && !cluster.quotas_of(cluster.ask(WorkId::Job(id))).is_empty();
        let namespace = job.spec.work.labels.get(crate::engine::model::kubernetes::NAMESPACE);
        if is_capped
            || namespace.is_some_and(|name| cluster.catalog.limit_ranges_of(name).next().is_some())
        {
            self.unsure.note(&job.name, Caveat::Limits);
        }
    }

    /// Ends a workload with all its parts.
    pub(in crate::engine) fn delete_workload(&mut self, id: JobId) {
        for part in
            self.cluster.parts_of(&self.cluster.jobs[id].name).chain([id]).collect::<Vec<_>>()
        {
            self.end_tasks(part, u64::MAX);
        }
        if self.cluster.jobs.get(id).is_some() {
            self.remove_job(id);
        }
    }
}
