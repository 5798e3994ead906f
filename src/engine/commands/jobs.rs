//! The commands that submit, edit and finish jobs. Submitting and editing settle the cluster to
//! learn whether the tasks start.
//!
//! In each of them, `queue` says whether tasks that cannot start may wait. If they may not, the
//! command is refused. `None` leaves that to the job's type.

use crate::engine::change::Change;
use crate::engine::model::command::JobEdit;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::Job;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::job::state::JobState;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::queue::Queueing;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::shortage::Progress;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Scale;
use crate::engine::slurm::usage::LimitUsage;
use crate::engine::{Name, Refusal};

impl Change<'_> {
    /// Runs `submit`. A job with an `sbatch` request goes through Slurm's admission first, and may
    /// wait unless the command says otherwise.
    pub fn submit_job(
        &mut self,
        name: &Name,
        options: &JobOptions,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        let entry = self.cluster.job_entry(options)?;
        let Some(request) = entry.spec.sbatch() else {
            let spec = self.cluster.submitted_job_spec(options)?;
            return self.submit_entry(name, JobEntry { spec, ..entry }, queue);
        };
        let scheduler = self.cluster.scheduler(&entry.spec.group).ok_or(Invalid::NeedsSlurm)?;
        let usage = LimitUsage::new(&self.cluster);
        let mut spec = self
            .cluster
            .admit_request(scheduler, &usage, &entry.spec, request)
            .map_err(|reason| Refusal::Waits(reason.into(), Progress::none_of(1)))?;
        if request.array.is_some() {
            spec.edit_slurm(|slurm| slurm.array = Some(name.clone()));
        }
        self.submit_entry(name, JobEntry { spec, ..entry }, queue.or(Some(true)))
    }

    /// Adds a job, starts the tasks whose nodes it names, and lets the queue start the rest.
    fn submit_entry(
        &mut self,
        name: &Name,
        mut entry: JobEntry,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        let count = entry.spec.count;
        let pinned_nodes = self.cluster.pinned_tasks(&entry)?;
        self.cluster
            .check_new_job(&entry.spec, !pinned_nodes.is_empty())
            .map_err(|reason| Refusal::Waits(reason.into(), Progress::none_of(count)))?;
        // An ordered queue needs the time of arrival to order jobs of equal priority.
        if self.cluster.queueing(&entry.spec.group) != Queueing::Greedy {
            entry.spec.arrives.get_or_insert(self.cluster.settings.clock);
        }
        let id = self.insert_job(name, entry)?;
        let may_wait = self.cluster.jobs[id].spec.may_wait(queue);
        self.start_on_named_nodes(id, &pinned_nodes)
            .map_err(|refusal| refusal.for_whole_command(count, self.cluster.jobs[id].running))?;
        self.settle();
        if !may_wait
            && let Some(job) = self.cluster.jobs.get(id)
            && let Some(obstacle) = self.cluster.obstacle(job)
        {
            return Err(obstacle);
        }
        Ok(())
    }

    /// Runs `finish`: ends `count` tasks of each job, the oldest running ones first. Without a
    /// count, it removes the whole job.
    pub fn finish_jobs(&mut self, pattern: &Name, count: Option<u64>) -> Result<(), Refusal> {
        for id in self.cluster.select_jobs(pattern)? {
            self.charge_budgets(id);
            // A part may have been removed already, along with its workload.
            let Some(job) = self.cluster.jobs.get(id) else { continue };
            match count {
                None if job.spec.is_workload() => self.delete_workload(id),
                None => self.end_tasks(id, u64::MAX),
                // A daemon has no count to lower, and this check says so.
                Some(_) if job.spec.follows_nodes() => job.check_editable(count)?,
                Some(count) => self.end_tasks(id, count),
            }
        }
        Ok(())
    }

    /// Runs, on jobs, one of the commands that domains and jobs have in common.
    pub fn edit_jobs(
        &mut self,
        pattern: &Name,
        edit: &JobEdit,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        match edit {
            JobEdit::Clone { new } => {
                let original = self
                    .cluster
                    .jobs
                    .named(pattern)
                    .ok_or_else(|| Refusal::not_found(Kind::Job, pattern))?;
                original.check_clonable(new)?;
                self.submit_entry(new, original.spec.for_clone().into(), queue)
            }
            JobEdit::Rescale(count) => {
                let options = JobOptions { count: Some(*count), ..Default::default() };
                self.configure_jobs(pattern, &options, None, queue)
            }
            JobEdit::Resize { options, scale } => {
                self.configure_jobs(pattern, options, *scale, queue)
            }
            JobEdit::ResizeContainers(resizes) => self.resize_containers(pattern, resizes),
            JobEdit::Configure(options) => self.configure_jobs(pattern, options, None, queue),
            JobEdit::Move { from, to } => self.move_tasks(pattern, from, to),
            JobEdit::Delete => self.finish_jobs(pattern, None),
        }
    }

    fn configure_jobs(
        &mut self,
        pattern: &Name,
        options: &JobOptions,
        scale: Option<Scale>,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        let check = |job: &Job| job.check_editable(options.count);
        for id in self.cluster.select_checked_jobs(pattern, check)? {
            self.configure_job(id, options, scale, queue)?;
        }
        Ok(())
    }

    /// Gives one job new keys, and checks that the tasks which must run afterwards do.
    fn configure_job(
        &mut self,
        id: JobId,
        options: &JobOptions,
        scale: Option<Scale>,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        // The count of a workload includes its parts, so the job itself gets only what they leave.
        let is_workload = self.cluster.jobs.get(id).is_some_and(|job| job.spec.is_workload());
        let workload_count = match options.count {
            Some(count) if is_workload => {
                let may_wait = self.cluster.jobs[id].spec.may_wait(queue);
                if let Err(refusal) = self.scale_held_back_pods(id, count)
                    && !may_wait
                {
                    return Err(refusal);
                }
                Some(self.trim_to_scale(id, count))
            }
            Some(_) | None => None,
        };
        // The job may have ended while the cluster settled after an earlier one.
        let Some(old) = self.cluster.jobs.get(id).cloned() else { return Ok(()) };

        let mut spec = self.cluster.edited_job_spec(&old.spec, options, scale)?;
        spec.check_for_pods()?;
        let mut state = (*old.state).clone();
        if let Some(scale) = options.count {
            self.warn_of_autoscaler(&old.name, &old.spec, scale);
        }
        if let Some(count) = workload_count {
            spec.count = count;
            state.held = 0;
            state.pending = state.pending.min(count.saturating_sub(old.running));
        }
        clear_outdated_keys(&old.spec, &mut spec, &mut state);
        if is_workload && spec.request() != old.spec.request() {
            self.note_resizing_caveats(id);
        }

        // Setting a workload's count asks for all its pods to run, even if the count is the same.
        let asks_for_missing_pods = workload_count.is_some() && old.running != spec.count;
        if spec == old.spec && state == *old.state && !asks_for_missing_pods {
            return Ok(());
        }
        if self.cluster.totals.tasks - old.spec.count + spec.count > limits::TASKS {
            return Err(Limit::Tasks.into());
        }
        self.record_event(EventKind::JobChanged, &old.name, None);

        let gains_tasks = spec.count > old.spec.count;
        if gains_tasks {
            self.unsure.add_for_growth(&self.cluster);
        }
        let must_run = if spec.may_wait(queue) {
            0
        } else if gains_tasks || workload_count.is_some() {
            spec.count
        } else {
            old.running.min(spec.count)
        };
        let only_scales =
            *options == JobOptions::default() && spec.hold == old.spec.hold && state == *old.state;
        if !(only_scales && self.resize_in_place(id, &spec)) {
            self.stop_tasks_for_edit(id, &spec);
            self.swap_job_keys(id, spec, state)?;
        }
        self.settle_and_require(id, must_run)
    }

    /// Settles the cluster after a job was edited, and refuses if fewer than `must_run` of its
    /// tasks then run. The progress in the refusal counts only the tasks that had to start.
    fn settle_and_require(&mut self, id: JobId, must_run: u64) -> Result<(), Refusal> {
        let stayed = self.cluster.jobs[id].running;
        // With a shorter duration, some tasks may be over already.
        self.run_due();
        self.settle();
        if let Some(job) = self.cluster.jobs.get(id)
            && job.running < must_run.min(job.spec.count)
            && let Some(obstacle) = self.cluster.next_obstacle(job)
        {
            let kept = stayed.min(job.running).min(must_run);
            return Err(obstacle.for_whole_command(must_run - kept, job.running - kept));
        }
        Ok(())
    }
}

/// Clears the keys and the state that described the job as it was, and that an edit has made
/// untrue.
fn clear_outdated_keys(old: &JobSpec, spec: &mut JobSpec, state: &mut JobState) {
    if old.sbatch().is_some() && spec.sbatch().is_none() {
        state.holds.clear();
    }
    if spec.on != old.on {
        state.partition = None;
    }
    if spec.request() != old.request() || spec.work != old.work {
        let resize = old.container_resize_to(spec);
        spec.edit_workload(|workload| {
            if let Some(resize) = resize {
                workload.containers = workload.containers.resized(&resize);
            }
            workload.revision = None;
            workload.request = None;
        });
    }
}
