//! Changing a job that is there: its count, size and other keys, and where a task runs.

use crate::engine::apply::select;
use crate::engine::change::Change;
use crate::engine::command::JobEdit;
use crate::engine::event::EventKind;
use crate::engine::jobs::{Job, JobOptions, JobSpec, JobState, Stop, TaskId};
use crate::engine::ledger::Entry;
use crate::engine::limits::Limit;
use crate::engine::place::WorkId;
use crate::engine::refusal::{Invalid, Kind};
use crate::engine::settings::Spec;
use crate::engine::table::{JobId, NodeId};
use crate::engine::units::Scale;
use crate::engine::workloads::Stage;
use crate::engine::workloads::pods::Health;
use crate::engine::{Cluster, Name, Refusal, limits};

impl Cluster {
    /// The job's keys with `options` over them. A shape brings its sizes.
    pub fn revised_job(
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
        let mut spec = scale.map(|scale| spec.scaled(scale)).unwrap_or(spec);
        if spec.arrives != old.arrives || old.hold {
            spec.hold |= spec.arrives.is_some_and(|arrives| arrives.now > self.now());
        }
        if spec.sbatch() != old.sbatch() {
            return Err(Invalid::NewRequest.into());
        }
        // With another size it is no longer what Slurm was asked for.
        let size = |it: &JobSpec| {
            (it.request(), it.count, it.gang, it.together, it.drf, it.work.resources.clone())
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

    fn newest_task_on(&self, job: JobId, node: NodeId) -> Option<TaskId> {
        self.tasks_on(node).rev().find(|task| self.tasks[task].job == job)
    }
}

/// Whether its tasks count against other limits than they did, or for more.
fn is_admitted_anew(old: &JobSpec, new: &JobSpec) -> bool {
    new.task_slots() > old.task_slots()
        || (&new.user, new.job_type, &new.consumer) != (&old.user, old.job_type, &old.consumer)
}

impl Change<'_> {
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

    /// Of each job, the newest task on `from` starts afresh on `to`.
    fn move_tasks(&mut self, pattern: &Name, from: &Name, to: &Name) -> Result<(), Refusal> {
        let cluster = self.cluster.clone();
        let (source, target) = (cluster.node_id(from)?, cluster.node_id(to)?);
        let task_of = |job: &Job| {
            job.check_movable()?;
            let task = cluster.jobs.id(&job.name).and_then(|id| cluster.newest_task_on(id, source));
            task.ok_or_else(|| {
                Invalid::NoTaskThere { job: job.name.clone(), node: from.clone() }.into()
            })
        };
        for id in select(
            &cluster.jobs,
            Kind::Job,
            pattern,
            |job| &job.name,
            |job| task_of(job).map(drop),
        )? {
            let job = &cluster.jobs[id];
            if cluster.nodes[target].spec.group != job.spec.group {
                return Err(Invalid::OtherGroup {
                    node: to.clone(),
                    group: job.spec.group.clone(),
                }
                .into());
            }
            self.stop_task(task_of(job)?, Stop::PutBack);
            let is_altered = job.spec.stage() == Stage::Altered;
            self.start_on(if is_altered { cluster.workload_of(id) } else { id }, target)?;
        }
        Ok(())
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
                self.doubt_resizing(id);
            }
            if spec == old && state == *old_state && (own_count.is_none() || running == spec.count)
            {
                continue;
            }
            if self.cluster.totals.tasks - old.count + spec.count > limits::TASKS {
                return Err(Limit::Tasks.into());
            }
            self.tell(EventKind::JobChanged, &name, None);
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

    /// Drops waiting tasks, and then the newest, down to the new count; and puts back all that must
    /// start afresh.
    fn shed_tasks(&mut self, id: JobId, spec: &JobSpec) {
        let old = self.cluster.jobs[id].spec.clone();
        let mut tasks: Vec<_> = self.cluster.tasks_of_job(id).collect();
        tasks.sort_by_key(|&task| self.cluster.health(task) != Health::Ready);
        self.cluster.keep_even(&spec.work, &mut tasks, |task| self.cluster.tasks[task].node);
        let (kept, surplus) = tasks.split_at(tasks.len().min(spec.count as usize));
        surplus.iter().rev().for_each(|&task| self.stop_task(task, Stop::Ended));
        let regroups = spec.gang && (!old.gang || spec.count > old.count);
        if spec.hold || regroups || spec.group != old.group {
            kept.iter().for_each(|&task| self.stop_task(task, Stop::PutBack));
        }
    }

    /// Swaps the keys under the tasks where they run, and puts back those that a new rule rules
    /// out.
    pub(in crate::engine) fn swap_job_keys(
        &mut self,
        id: JobId,
        spec: JobSpec,
        state: JobState,
    ) -> Result<(), Refusal> {
        let (old, bill) = (self.cluster.jobs[id].clone(), self.running_bill(id));
        let tasks: Vec<_> =
            self.cluster.tasks_of_job(id).map(|task| (task, self.cluster.tasks[&task])).collect();
        let (consumer, is_tested) =
            (self.cluster.leaf_for(&old.name, &spec)?, is_admitted_anew(&old.spec, &spec));
        tasks.iter().for_each(|&(number, task)| self.post_task(number, task, Entry::Remove));
        self.withdraw_job(id);
        let job = self.cluster.jobs.edit(id);
        job.pending_pods.truncate(state.pending as usize);
        job.spec = spec;
        job.state = state.shared();
        job.consumer = consumer;
        self.enter_job(id);
        if is_tested {
            self.divide_pool(&self.cluster.jobs[id].spec.group.clone());
        }
        let restore = |change: &mut Self, number: TaskId| {
            let job = &change.cluster.jobs[id];
            if is_tested && (!job.spec.gang || job.running == 0) {
                change
                    .cluster
                    .check_limits(job)
                    .map_err(|refusal| refusal.within(old.running, job.running))?;
            }
            change.post_task(number, change.cluster.tasks[&number], Entry::Add);
            Ok(())
        };
        let residents = tasks.iter().map(|&(number, task)| (number, task.node)).collect();
        let ruled_out = self.refit(WorkId::Job(id), old.ask(Some(id)), residents, restore)?;
        ruled_out
            .iter()
            .for_each(|number| self.post_task(*number, self.cluster.tasks[number], Entry::Add));
        self.book_revised(id, bill);
        ruled_out.into_iter().for_each(|number| self.put_back(number, Stop::PutBack));
        Ok(())
    }
}
