//! Counts the pods that a Kubernetes Job loses against its retries, and fails a Job that has none
//! left.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::TaskId;
use crate::engine::model::node::NodeState;
use crate::engine::model::table::JobId;

impl Change<'_> {
    /// Uses up a retry for a pod that is about to be taken off its node. Returns the pod's Job, if
    /// it has none left and so must fail.
    pub(super) fn spend_retry(&mut self, pod: TaskId) -> Option<JobId> {
        let cluster = &self.cluster;
        let task = cluster.tasks.get(&pod)?;
        let spec = &cluster.jobs[task.job].spec;
        if !spec.controller()?.is_batch() || !spec.is_replica() {
            return None;
        }
        let id = cluster.workload_of(task.job);
        let workload = cluster.jobs[id].spec.workload()?;
        // The containers on a dead node get no signal, and so have no exit code.
        let is_evicted = cluster.nodes[task.node].spec.state != NodeState::Down;
        let is_last_try = cluster.pod(pod).is_some_and(|pod| workload.last_try.contains(&pod.name));
        if workload.retries == Some(0) || is_last_try || (is_evicted && workload.fails_if_evicted) {
            return Some(id);
        }
        let left = workload.retries? - 1;
        self.cluster.jobs.edit(id).spec.edit_workload(|workload| workload.retries = Some(left));
        None
    }

    /// Stops all the pods of a Job, as its controller does, and holds it.
    pub(super) fn fail_job(&mut self, id: JobId) {
        for member in self.cluster.job_with_parts(id).collect::<Vec<_>>() {
            for pod in self.cluster.tasks_of_job(member).collect::<Vec<_>>() {
                self.stop_task(pod, StopReason::PutBack);
            }
            if member != id && self.cluster.jobs.get(member).is_some() {
                self.drop_tasks(member, self.cluster.jobs[member].waiting());
            }
        }
        self.edit_waiting_pods(id, |state| {
            state.pending = 0;
            state.held = 0;
        });
        self.set_count_and_hold(id, self.cluster.jobs[id].spec.count, true);
        self.cluster.jobs.edit(id).spec.edit_workload(|workload| workload.failed = true);
        self.record_event(EventKind::JobFailed, &self.cluster.jobs[id].name.clone(), None);
    }
}
