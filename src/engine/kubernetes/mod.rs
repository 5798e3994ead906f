//! The rules that only Kubernetes has: what its controllers do. This file scales and deletes
//! workloads.
//!
//! A workload is a job with a controller. Pods that differ from its template, such as those of an
//! older revision, are kept in separate jobs that are called its parts.

pub mod autoscaling;
pub mod daemons;
pub mod held_updates;
pub mod loss_proof;
pub mod rollout;
mod templates;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::TaskId;
use crate::engine::model::kubernetes::NAMESPACE;
use crate::engine::model::table::JobId;

impl Change<'_> {
    /// Prepares a workload to have `scale` pods in all, counting its parts. It ends a StatefulSet's
    /// pods whose ordinals are out of range, and the pods of parts that are beyond the scale.
    /// Returns the count that is left for the job itself.
    pub fn trim_to_scale(&mut self, id: JobId, scale: u64) -> u64 {
        let cluster = &self.cluster;
        let spec = &cluster.jobs[id].spec;
        if spec.is_numbered() {
            let wanted = spec.first_ordinal()..spec.first_ordinal() + scale;
            let is_surplus = |&task: &TaskId| {
                cluster.ordinal(task).is_some_and(|number| !wanted.contains(&number))
            };
            let pods = cluster.job_with_parts(id).flat_map(|member| cluster.tasks_of_job(member));
            for pod in pods.filter(is_surplus).collect::<Vec<_>>() {
                self.stop_task(pod, StopReason::Ended);
            }
        }

        // A job that would be removed with its last pod keeps one for itself.
        let kept_for_job =
            if self.cluster.jobs[id].spec.outlives_pods() { 0 } else { scale.min(1) };
        let mut remaining = scale - kept_for_job;
        for part in self.live_parts(id) {
            let count = self.cluster.jobs[part].spec.count;
            self.end_tasks(part, count.saturating_sub(remaining));
            remaining = remaining.saturating_sub(count);
        }
        remaining + kept_for_job
    }

    /// The workload's parts, without those whose pods are terminating.
    pub(in crate::engine) fn live_parts(&self, id: JobId) -> Vec<JobId> {
        self.cluster.job_with_parts(id).skip(1).collect()
    }

    /// Gives a workload `scale` pods in all. The newest pods end first, and no pod stays held.
    pub fn scale_to(&mut self, id: JobId, scale: u64) {
        let count = self.trim_to_scale(id, scale);
        let surplus: Vec<_> = self.cluster.tasks_of_job(id).skip(count as usize).collect();
        for pod in surplus {
            self.stop_task(pod, StopReason::Ended);
        }
        self.set_count_and_hold(id, count, false);
        self.edit_waiting_pods(id, |state| state.held = 0);
    }

    /// Notes a caveat if resizing the workload could break a quota on its limits, or a LimitRange.
    /// The model changes only a pod's requests, and checks neither.
    pub fn note_resizing_caveats(&mut self, id: JobId) {
        let cluster = &self.cluster;
        let job = &cluster.jobs[id];
        let has_quota_on_limits =
            !job.spec.work.charges.is_empty() && !cluster.quotas_of(job.ask(Some(id))).is_empty();
        let namespace = job.spec.work.labels.get(NAMESPACE);
        let has_limit_range =
            namespace.is_some_and(|name| cluster.catalog.limit_ranges_of(name).next().is_some());
        if has_quota_on_limits || has_limit_range {
            self.unsure.note(&job.name, Caveat::Limits);
        }
    }

    /// Removes a workload with all its parts and pods.
    pub fn delete_workload(&mut self, id: JobId) {
        let members: Vec<_> =
            self.cluster.parts_of(&self.cluster.jobs[id].name).chain([id]).collect();
        for member in members {
            self.end_tasks(member, u64::MAX);
        }
        if self.cluster.jobs.get(id).is_some() {
            self.remove_job(id);
        }
    }
}
