//! Gives an existing job a new count, size or other keys, while its tasks keep running where they
//! can.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::job::TaskId;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::job::state::JobState;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::ledger::Delta;
use crate::engine::model::refusal::Invalid;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Scale;
use crate::engine::{Cluster, Refusal};
use crate::sort::StableSort;

impl Cluster {
    /// The job's keys after an edit. A shape that `options` names sets the sizes first, then the
    /// other options apply, and then the scale.
    pub fn edited_job_spec(
        &self,
        old: &JobSpec,
        options: &JobOptions,
        scale: Option<Scale>,
    ) -> Result<JobSpec, Refusal> {
        let mut spec = old.with(options);
        if let Some(Some(name)) = &options.shape {
            let JobSpec { cores, memory, gpus, storage, slots, ref shape, .. } =
                *self.shape(name)?;
            let sized = JobSpec { cores, memory, gpus, storage, slots, ..old.clone() };
            spec = JobSpec { shape: shape.clone(), ..sized.with(options) };
        }
        if let Some(scale) = scale {
            spec = spec.scaled(scale);
        }
        spec.arrives = spec.arrives.map(|arrives| self.settings.resolve(arrives));
        if spec.arrives != old.arrives || old.hold {
            spec.hold |= spec.arrives.is_some_and(|arrives| arrives.now > self.now());
        }
        if spec.sbatch() != old.sbatch() {
            return Err(Invalid::NewRequest.into());
        }

        // With another size, the `sbatch` request no longer describes the job, so it is dropped.
        let size = |job: &JobSpec| {
            (job.request(), job.count, job.gang, job.together, job.drf, job.work.resources.clone())
        };
        if old.sbatch().is_some() && size(&spec) != size(old) {
            spec.edit_slurm(|slurm| slurm.sbatch = None);
        } else if spec.duration != old.duration {
            let duration = spec.duration;
            spec.edit_slurm(|slurm| {
                if let Some(request) = &mut slurm.sbatch {
                    request.time = duration;
                }
            });
        }
        Ok(spec)
    }
}

/// Whether the job's tasks now count against other limits than before, or count for more.
fn must_recheck_limits(old: &JobSpec, new: &JobSpec) -> bool {
    new.task_slots() > old.task_slots()
        || (&new.user, new.job_type, &new.consumer) != (&old.user, old.job_type, &old.consumer)
}

impl Change<'_> {
    /// Stops the tasks that cannot keep running under the new `spec`. Tasks above the new count
    /// end, the unready and the newest first. The rest are put back if the job is now held, changes
    /// its group, or must form a new gang.
    pub fn stop_tasks_for_edit(&mut self, id: JobId, spec: &JobSpec) {
        let old = &self.cluster.jobs[id].spec;
        let forms_new_gang = spec.gang && (!old.gang || spec.count > old.count);
        let must_restart = spec.hold || forms_new_gang || spec.group != old.group;

        let mut tasks: Vec<_> = self.cluster.tasks_of_job(id).collect();
        tasks.stable_sort_by_key(|&task| self.cluster.health(task) != PodHealth::Ready);
        self.cluster
            .sort_to_keep_spread(&spec.work, &mut tasks, |task| self.cluster.tasks[task].node);
        let (kept, surplus) = tasks.split_at(tasks.len().min(spec.count as usize));
        for &task in surplus.iter().rev() {
            self.stop_task(task, StopReason::Ended);
        }
        if must_restart {
            for &task in kept {
                self.stop_task(task, StopReason::PutBack);
            }
        }
    }

    /// Changes the keys while the tasks stay on their nodes, and then puts back the tasks that a
    /// new rule rules out.
    pub fn swap_job_keys(
        &mut self,
        id: JobId,
        spec: JobSpec,
        state: JobState,
    ) -> Result<(), Refusal> {
        let old = self.cluster.jobs[id].clone();
        let old_bill = self.running_bill(id);
        let consumer = self.cluster.leaf_consumer_of(&old.name, &spec)?;
        let rechecks_limits = must_recheck_limits(&old.spec, &spec);
        let count_task = |change: &mut Self, task: TaskId, delta| {
            change.count_task(task, change.cluster.tasks[&task], delta)
        };

        let tasks: Vec<_> = self
            .cluster
            .tasks_of_job(id)
            .map(|task| (task, self.cluster.tasks[&task].node))
            .collect();
        for &(task, _) in &tasks {
            count_task(self, task, Delta::Remove);
        }
        self.withdraw_job(id);
        let job = self.cluster.jobs.edit(id);
        job.pending_pods.truncate(state.pending as usize);
        job.spec = spec;
        job.state = state.shared();
        job.consumer = consumer;
        self.enter_job(id);
        if rechecks_limits {
            self.divide_pool(&self.cluster.jobs[id].spec.group.clone());
        }

        let count_in = |change: &mut Self, task: TaskId| {
            let job = &change.cluster.jobs[id];
            // The limits are tested once for a whole gang.
            if rechecks_limits && (!job.spec.gang || job.running == 0) {
                change
                    .cluster
                    .check_limits(job)
                    .map_err(|refusal| refusal.for_whole_command(old.running, job.running))?;
            }
            count_task(change, task, Delta::Add);
            Ok(())
        };
        let ruled_out = self.refit(WorkId::Job(id), old.ask(Some(id)), tasks, count_in)?;

        // A task must be counted on its node before it can be billed and stopped in the usual way.
        for &task in &ruled_out {
            count_task(self, task, Delta::Add);
        }
        self.correct_bill_of_job(id, old_bill);
        for task in ruled_out {
            self.put_back(task, StopReason::PutBack);
        }
        Ok(())
    }
}
