//! Changing a job that is there: its count, size and other keys, and where a task runs.

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::job::state::JobState;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::ledger::Delta;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::select::select;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::{Name, Scale};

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
    /// Of each job, the newest task on `from` starts afresh on `to`.
    pub(in crate::engine) fn move_tasks(
        &mut self,
        pattern: &Name,
        from: &Name,
        to: &Name,
    ) -> Result<(), Refusal> {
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
            self.stop_task(task_of(job)?, StopReason::PutBack);
            let is_altered = job.spec.stage() == Stage::Altered;
            self.start_on(if is_altered { cluster.workload_of(id) } else { id }, target)?;
        }
        Ok(())
    }

    /// Drops waiting tasks, and then the newest, down to the new count; and puts back all that must
    /// start afresh.
    pub(in crate::engine) fn shed_tasks(&mut self, id: JobId, spec: &JobSpec) {
        let old = self.cluster.jobs[id].spec.clone();
        let mut tasks: Vec<_> = self.cluster.tasks_of_job(id).collect();
        tasks.sort_by_key(|&task| self.cluster.health(task) != PodHealth::Ready);
        self.cluster.keep_even(&spec.work, &mut tasks, |task| self.cluster.tasks[task].node);
        let (kept, surplus) = tasks.split_at(tasks.len().min(spec.count as usize));
        surplus.iter().rev().for_each(|&task| self.stop_task(task, StopReason::Ended));
        let regroups = spec.gang && (!old.gang || spec.count > old.count);
        if spec.hold || regroups || spec.group != old.group {
            kept.iter().for_each(|&task| self.stop_task(task, StopReason::PutBack));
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
        tasks.iter().for_each(|&(number, task)| self.count_task(number, task, Delta::Remove));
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
            change.count_task(number, change.cluster.tasks[&number], Delta::Add);
            Ok(())
        };
        let residents = tasks.iter().map(|&(number, task)| (number, task.node)).collect();
        let ruled_out = self.refit(WorkId::Job(id), old.ask(Some(id)), residents, restore)?;
        ruled_out
            .iter()
            .for_each(|number| self.count_task(*number, self.cluster.tasks[number], Delta::Add));
        self.book_revised(id, bill);
        ruled_out.into_iter().for_each(|number| self.put_back(number, StopReason::PutBack));
        Ok(())
    }
}
