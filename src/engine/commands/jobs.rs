//! The commands that submit, edit and finish jobs. Each settles the cluster to learn whether the
//! tasks start.

use crate::engine::change::Change;
use crate::engine::model::command::JobEdit;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::Job;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::queue::Queueing;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::select::select;
use crate::engine::model::shortage::Progress;
use crate::engine::model::units::{Name, Scale};
use crate::engine::slurm::usage::LimitUsage;

impl Change<'_> {
    pub(in crate::engine) fn submit(
        &mut self,
        name: &Name,
        options: &JobOptions,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        let entry = self.cluster.job_entry(options)?;
        let Some(request) = entry.spec.sbatch() else {
            return self.submit_entry(name, entry, queue);
        };
        let scheduler = self.cluster.scheduler(&entry.spec.group).ok_or(Invalid::NeedsSlurm)?;
        let admitted = self.cluster.admit_request(
            scheduler,
            &LimitUsage::new(&self.cluster),
            &entry.spec,
            request,
        );
        let mut spec =
            admitted.map_err(|objection| Refusal::Waits(objection.into(), Progress::none_of(1)))?;
        if request.array.is_some() {
            spec.edit_slurm(|slurm| slurm.array = Some(name.clone()));
        }
        self.submit_entry(name, JobEntry { spec, ..entry }, queue.or(Some(true)))
    }

    pub(in crate::engine) fn submit_entry(
        &mut self,
        name: &Name,
        mut entry: JobEntry,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        let (count, named) = (entry.spec.count, self.cluster.pinned_tasks(&entry)?);
        if self.cluster.queueing(&entry.spec.group) != Queueing::Greedy {
            entry.spec.arrives.get_or_insert(self.cluster.settings.clock);
        }
        let id = self.insert_job(name, entry)?;
        let may_wait = self.cluster.jobs[id].spec.may_wait(queue);
        self.start_named(id, &named)
            .map_err(|refusal| refusal.within(count, self.cluster.jobs[id].running))?;
        self.settle();
        let obstacle = self
            .cluster
            .jobs
            .get(id)
            .filter(|_| !may_wait)
            .and_then(|job| self.cluster.obstacle(job));
        obstacle.map_or(Ok(()), Err)
    }

    /// Ends the oldest running tasks, and then drops waiting ones.
    pub(in crate::engine) fn finish(
        &mut self,
        pattern: &Name,
        count: Option<u64>,
    ) -> Result<(), Refusal> {
        for id in select(&self.cluster.jobs, Kind::Job, pattern, |job| &job.name, |_| Ok(()))? {
            match (self.cluster.jobs.get(id).map(|job| &job.spec), count) {
                // It went with the workload that it was part of.
                (None, _) => {}
                (Some(spec), None) if spec.is_workload() => self.delete_workload(id),
                (Some(spec), Some(_)) if spec.follows_nodes() => {
                    self.cluster.jobs[id].check_editable(count)?
                }
                (Some(_), count) => self.end_tasks(id, count.unwrap_or(u64::MAX)),
            }
        }
        Ok(())
    }

    pub(in crate::engine) fn edit_jobs(
        &mut self,
        pattern: &Name,
        edit: &JobEdit,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        match edit {
            JobEdit::Clone { new } => {
                let source = self
                    .cluster
                    .jobs
                    .named(pattern)
                    .ok_or_else(|| Refusal::not_found(Kind::Job, pattern))?;
                source.check_clonable(new)?;
                self.submit_entry(new, source.spec.for_clone().into(), queue)
            }
            JobEdit::Rescale(count) => self.configure_jobs(
                pattern,
                &JobOptions { count: Some(*count), ..Default::default() },
                None,
                queue,
            ),
            JobEdit::Resize { options, scale } => {
                self.configure_jobs(pattern, options, *scale, queue)
            }
            JobEdit::Configure(options) => self.configure_jobs(pattern, options, None, queue),
            JobEdit::Move { from, to } => self.move_tasks(pattern, from, to),
            JobEdit::Delete => self.finish(pattern, None),
        }
    }

    fn configure_jobs(
        &mut self,
        pattern: &Name,
        options: &JobOptions,
        scale: Option<Scale>,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        for id in select(
            &self.cluster.jobs,
            Kind::Job,
            pattern,
            |job| &job.name,
            |job| job.check_editable(options.count),
        )? {
            let is_workload = self.cluster.jobs.get(id).is_some_and(|job| job.spec.is_workload());
            let own_count =
                options.count.filter(|_| is_workload).map(|count| self.make_scale(id, count));
            let Some(Job { name, spec: old, state: old_state, running, .. }) =
                self.cluster.jobs.get(id).cloned()
            else {
                continue;
            };
            let mut spec = self.cluster.revised_job(&old, options, scale)?;
            spec.check_for_pods()?;
            let mut state = (*old_state).clone();
            if let Some(count) = own_count {
                spec.count = count;
                state.held = 0;
                state.pending = state.pending.min(count.saturating_sub(running));
            }
            if old.sbatch().is_some() && spec.sbatch().is_none() {
                state.holds.clear();
            }
            if spec.on != old.on {
                state.partition = None;
            }
            if (spec.request(), &spec.work) != (old.request(), &old.work) {
                spec.edit_workload(|workload| {
                    workload.revision = None;
                    workload.request = None;
                });
            }
            if is_workload && spec.request() != old.request() {
                self.note_resizing_caveats(id);
            }
            if spec == old && state == *old_state && (own_count.is_none() || running == spec.count)
            {
                continue;
            }
            if self.cluster.totals.tasks - old.count + spec.count > limits::TASKS {
                return Err(Limit::Tasks.into());
            }
            self.record_event(EventKind::JobChanged, &name, None);
            let must_run = if spec.count > old.count || own_count.is_some() {
                spec.count
            } else {
                running.min(spec.count)
            };
            let may_wait = spec.may_wait(queue);
            if spec.count > old.count {
                self.unsure.growing(&self.cluster);
            }
            self.shed_tasks(id, &spec);
            self.swap_job_keys(id, spec, state)?;
            let stayed = self.cluster.jobs[id].running;
            // A shorter duration may be over already.
            self.run_due();
            self.settle();
            let job = self
                .cluster
                .jobs
                .get(id)
                .filter(|job| !may_wait && job.running < must_run.min(job.spec.count));
            if let Some((job, obstacle)) =
                job.and_then(|job| Some((job, self.cluster.next_obstacle(job)?)))
            {
                let kept = stayed.min(job.running).min(must_run);
                return Err(obstacle.within(must_run - kept, job.running - kept));
            }
        }
        Ok(())
    }
}
