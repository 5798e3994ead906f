//! Carries out a preemption: each victim is cancelled, requeued or suspended.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Delta;
use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::preemption::{PreemptMode, Preemption, Victim};
use crate::engine::model::slurm::request::FOR_EVER;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Seconds;

/// Slurm lets a requeued job start again only once its old credentials have expired.
const REQUEUE_DELAY: Seconds = 121;

impl Change<'_> {
    /// Takes the victims out of the way of the job `preemptor`, without waiting for their grace
    /// time.
    pub(super) fn preempt_for(&mut self, preemptor: JobId, preemption: &Preemption) {
        let job = &self.cluster.jobs[preemptor];
        let length = job.spec.duration;
        if preemption.has_other_choices {
            self.unsure.note(&job.name, Caveat::Victims);
        }
        for &Victim { job: id, mode } in &preemption.victims {
            let name = self.cluster.jobs[id].name.clone();
            match mode {
                PreemptMode::Off => continue,
                PreemptMode::Cancel => {
                    self.stop_victim(id);
                    self.disturbed_jobs.remove(&id);
                    self.remove_job_with_event(id, EventKind::JobCancelled);
                }
                PreemptMode::Requeue => {
                    self.stop_victim(id);
                    self.hold_for_requeue(id);
                    self.record_event(EventKind::JobRequeued, &name, None);
                }
                PreemptMode::Suspend => {
                    self.suspend(id, length);
                    self.record_event(EventKind::JobSuspended, &name, None);
                }
            }
            self.victims.insert(name);
        }
    }

    fn stop_victim(&mut self, id: JobId) {
        self.charge_budgets(id);
        for task in self.cluster.tasks_of_job(id).collect::<Vec<_>>() {
            self.stop_task(task, StopReason::Preempted);
        }
    }

    /// The job arrives again after a delay, and then starts from its beginning.
    fn hold_for_requeue(&mut self, id: JobId) {
        let arrival = self.cluster.clock_at((self.cluster.now() + REQUEUE_DELAY).min(LAST_TIME));
        self.withdraw_job(id);
        let job = self.cluster.jobs.edit(id);
        if let Some(time) = job.spec.sbatch().and_then(|request| request.time) {
            job.spec.duration = (time < FOR_EVER).then_some(time);
        }
        job.spec.hold = true;
        job.spec.arrives = Some(arrival);
        job.state = JobState { queued: true, ..JobState::default() }.shared();
        self.enter_job(id);
    }

    /// The job keeps all but its CPUs, and ends later by the `pause`. It never gets its CPUs back
    /// in the model, so it has a caveat.
    fn suspend(&mut self, id: JobId, pause: Option<Seconds>) {
        let cluster = &self.cluster;
        let tasks: Vec<_> = cluster.tasks_of_job(id).map(|id| (id, cluster.tasks[&id])).collect();
        let mut holds = cluster.jobs[id].state.holds.clone();
        for node in tasks.iter().map(|(_, task)| &cluster.nodes[task.node]) {
            let held = cluster.jobs[id].ask(None).allocation_on(node, &cluster.settings);
            holds.insert(node.name.clone(), NodeAllocation { cpus: 0, idle: 0, ..held });
        }
        for &(task_id, task) in &tasks {
            self.count_task(task_id, task, Delta::Remove);
        }
        self.withdraw_job(id);
        let job = self.cluster.jobs.edit(id);
        job.state_mut().holds = holds;
        job.spec.duration =
            job.spec.duration.zip(pause).map(|(own, pause)| (own + pause).min(LAST_TIME));
        Arc::make_mut(&mut job.spec.work).unmodelled.push(Caveat::Suspended);
        self.enter_job(id);
        for &(task_id, task) in &tasks {
            self.count_task(task_id, task, Delta::Add);
            self.note_gained_room(task.node);
        }
    }
}
