//! The extra steps when a task that starts or stops is a pod: it gets its name, the counts of
//! Pending pods are updated, and a lost pod is replaced.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::job::{Task, TaskId};
use crate::engine::model::kubernetes::pods::{Pod, PodHealth};
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::ledger::Delta;
use crate::engine::model::quota::Cap;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};

impl Cluster {
    /// Whether any quota that selects the job is exceeded.
    fn is_over_quota(&self, id: JobId) -> bool {
        let quotas = self.quotas_of(self.ask(WorkId::Job(id)));
        quotas.into_iter().any(|quota| self.quotas[quota].caps.iter().any(Cap::is_exceeded))
    }

    /// Whether the job's newest pod could not have been created, because of a quota or Pod
    /// Security.
    pub(in crate::engine) fn is_past_admission(&self, id: JobId) -> bool {
        self.is_over_quota(id) || self.security_denial(&self.jobs[id].spec).is_some()
    }
}

impl Change<'_> {
    /// Counts a job in or out of the lists of daemons and of the parts of workloads.
    pub(super) fn count_workload(&mut self, id: JobId, delta: Delta) {
        let Cluster { jobs, workloads, .. } = &mut self.cluster;
        if let Some(workload) = jobs[id].spec.part_of() {
            delta.apply_to_set(&mut workloads.parts, (workload.clone(), id));
        }
        if jobs[id].spec.is_daemon() {
            delta.apply_to_set(&mut workloads.daemons, id);
            // Settling works out afresh which nodes lack the daemon's pod.
            workloads.missing_daemon_pods = workloads
                .missing_daemon_pods
                .iter()
                .copied()
                .filter(|&(_, job)| job != id)
                .collect();
            self.unsettled.daemons.insert(id);
        }
    }

    /// Edits how many of a job's waiting pods are held, and how many exist as Pending pods. Both
    /// are then capped at the number that wait.
    pub fn edit_waiting_pods(&mut self, id: JobId, edit: impl FnOnce(&mut JobState)) {
        self.count_job(id, Delta::Remove);
        let job = self.cluster.jobs.edit(id);
        edit(job.state_mut());
        job.limit_waiting();
        self.count_job(id, Delta::Add);
        self.requeue(id);
    }

    pub fn name_pod(&mut self, task: TaskId, pod: Pod) {
        let delta = if pod.health == PodHealth::Ready { Delta::Remove } else { Delta::Add };
        delta.apply_to_set(&mut self.cluster.workloads.unready, task);
        self.cluster.workloads.pods.insert(task, pod);
    }

    /// Names a StatefulSet's pod after the set and its ordinal, such as `db-2`.
    fn number_pod(&mut self, task: TaskId, job: JobId, ordinal: u64) {
        // The job is named `namespace/set`, and a part of it `namespace/set~part`.
        let without_namespace = self.cluster.jobs[job].name.rsplit('/').next();
        let set = without_namespace.and_then(|name| name.split('~').next()).unwrap_or("");
        let name: Name = format!("{set}-{ordinal}").into();
        self.cluster.jobs.edit(job).pending_pods.retain(|pending| *pending != name);
        self.name_pod(task, Pod { name, health: PodHealth::Ready, started: None });
    }

    /// Updates the workload after one of its pods has been counted onto a node.
    pub(super) fn after_pod_start(&mut self, id: TaskId, task: Task, ordinal: Option<u64>) {
        let Task { job, node, .. } = task;
        if let Some(ordinal) = ordinal {
            self.number_pod(id, job, ordinal);
        }
        self.cluster.workloads.missing_daemon_pods.remove(&(node, job));
        let state = &self.cluster.jobs[job].state;
        if state.pending + state.held > 0 {
            // One pod fewer waits, so an empty edit lowers both counts if they are now too high.
            self.edit_waiting_pods(job, |_| {});
            // If no new pod would be admitted, the pod that started was a Pending one.
            if self.cluster.is_past_admission(job) {
                self.edit_waiting_pods(job, |state| {
                    state.pending = state.pending.saturating_sub(1)
                });
            }
        }
    }

    /// Does what the pod's controller would do, after the pod has been counted off its node.
    pub(super) fn after_pod_stop(&mut self, id: TaskId, task: Task, reason: StopReason) {
        let Task { job, node, .. } = task;
        if self.cluster.workloads.pods.remove(&id).is_some_and(|pod| pod.health != PodHealth::Ready)
        {
            self.cluster.workloads.unready.remove(&id);
        }
        let workload = self.cluster.workload_of(job);
        let spec = &self.cluster.jobs[job].spec;

        if spec.follows_nodes() {
            // Settling gives the node a new daemon pod if it should have one.
            self.unsettled.daemon_nodes.insert(node);
            if reason == StopReason::Preempted {
                self.disturbed_jobs.insert(workload);
            }
            return self.drop_tasks(job, 1);
        }
        if reason == StopReason::Ended {
            return self.drop_tasks(job, 1);
        }

        let is_part = workload != job;
        match spec.stage() {
            Stage::Altered if is_part => {
                self.replace_from_template(job, workload);
                self.disturbed_jobs.insert(workload);
            }
            Stage::Nominated if is_part => {
                // A nominated pod was not running yet, so it is held like any other Pending pod.
                self.replace_from_template(job, workload);
                self.edit_waiting_pods(workload, |state| state.held += 1);
            }
            Stage::Terminating | Stage::Nominated => self.drop_tasks(job, 1),
            Stage::Current | Stage::Older | Stage::Altered => self.replace_lost_pod(job),
        }
    }

    /// Drops a pod from a part of a workload, and has the workload itself create the replacement.
    fn replace_from_template(&mut self, part: JobId, workload: JobId) {
        self.drop_tasks(part, 1);
        let JobSpec { count, hold, .. } = self.cluster.jobs[workload].spec;
        self.set_count_and_hold(workload, count + 1, hold);
        self.create_pending_pod(workload);
    }

    /// Replaces a pod that was taken off its node, if it has a controller. The last pod of a job
    /// with no controller stays as a held job, so that the loss is seen.
    fn replace_lost_pod(&mut self, id: JobId) {
        self.disturbed_jobs.insert(id);
        let job = &self.cluster.jobs[id];
        if job.spec.controller() != Some(Controller::None) {
            self.create_pending_pod(id);
        } else if job.running == 0 {
            self.set_count_and_hold(id, job.spec.count, true);
        } else {
            self.drop_tasks(id, 1);
        }
    }

    /// Creates a replacement as a Pending pod, which counts against quotas at once. A pod that
    /// would not be admitted is not created.
    fn create_pending_pod(&mut self, id: JobId) {
        self.edit_waiting_pods(id, |state| state.pending += 1);
        if self.cluster.is_past_admission(id) {
            self.edit_waiting_pods(id, |state| state.pending -= 1);
        }
    }
}
