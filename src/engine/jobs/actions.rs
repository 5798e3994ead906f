//! Submitting, finishing and releasing jobs.

use crate::engine::apply::select;
use crate::engine::change::Change;
use crate::engine::diagnosis::{Need, Progress, Scope, Shortage};
use crate::engine::event::EventKind;
use crate::engine::jobs::{Job, JobEntry, JobOptions, Stop};
use crate::engine::ledger::Entry;
use crate::engine::limits::Limit;
use crate::engine::place::WorkId;
use crate::engine::queue::Queueing;
use crate::engine::refusal::{Invalid, Kind};
use crate::engine::slurm::Books;
use crate::engine::table::{JobId, NodeId};
use crate::engine::{Name, Refusal, limits};

impl Change<'_> {
    pub(in crate::engine) fn insert_job(
        &mut self,
        name: &Name,
        entry: JobEntry,
    ) -> Result<JobId, Refusal> {
        let JobEntry { mut spec, state, nodes, pods } = entry;
        let cluster = &mut self.cluster;
        if cluster.jobs.id(name).is_some() {
            return Err(Refusal::Exists { kind: Kind::Job, name: name.clone() });
        }
        if cluster.jobs.len() as u64 >= limits::JOBS {
            return Err(Limit::Jobs.into());
        }
        if cluster.totals.tasks + spec.count > limits::TASKS {
            return Err(Limit::Tasks.into());
        }
        if spec.count == 0 && !spec.outlives_pods() {
            return Err(Invalid::NoTasks.into());
        }
        spec.check_for_pods()?;
        let consumer = cluster.leaf_for(name, &spec)?;
        if let Some(name) = spec
            .reservation
            .as_ref()
            .filter(|name| !self.loading && !cluster.catalog.reservations.contains_key(*name))
        {
            return Err(Refusal::not_found(Kind::Reservation, name));
        }
        let is_to_come = spec.arrives.is_some_and(|arrives| arrives.now > cluster.now());
        spec.hold |= is_to_come && nodes.is_empty();
        let mut pending_pods = pods.pending();
        if state.held + state.pending > 0 {
            pending_pods.truncate(state.pending as usize);
        }
        let job = Job {
            is_parked: state.held > 0,
            state: state.shared(),
            pending_pods,
            ..Job::supposed(name.clone(), spec, consumer)
        };
        let id = cluster.jobs.push(name.clone(), job);
        self.enter_job(id);
        if self.cluster.jobs[id].spec.part_of().is_none() {
            self.tell(EventKind::JobSubmitted, name, None);
        }
        Ok(id)
    }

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
        let admitted =
            self.cluster.admit_request(scheduler, &Books::new(&self.cluster), &entry.spec, request);
        let mut spec =
            admitted.map_err(|objection| Refusal::Waits(objection.into(), Progress::none_of(1)))?;
        if request.array.is_some() {
            spec.edit_slurm(|slurm| slurm.array = Some(name.clone()));
        }
        self.submit_entry(name, JobEntry { spec, ..entry }, queue.or(Some(true)))
    }

    pub(super) fn submit_entry(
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

    /// Starts a task on a node that a command names, if it passes.
    pub(super) fn start_on(&mut self, id: JobId, node: NodeId) -> Result<(), Refusal> {
        let (cluster, job) = (&self.cluster, &self.cluster.jobs[id]);
        if cluster.task_placer(&job.name, &job.spec).room(&cluster.nodes[node]).count == 0 {
            let need = Need::of(cluster, WorkId::Job(id));
            return Err(Shortage::new(
                cluster,
                need,
                Scope::Named(vec![node]),
                Progress::none_of(1),
            )
            .into());
        }
        if let Some(wait) = cluster.reserved_against(job, [node]) {
            return Err(Refusal::Waits(wait, Progress::none_of(1)));
        }
        self.start_task(id, node, self.cluster.now());
        Ok(())
    }

    /// Starts tasks on the nodes that a command names, with every test that any other task would
    /// meet.
    fn start_named(&mut self, id: JobId, named: &[(NodeId, u64)]) -> Result<(), Refusal> {
        if !named.is_empty() {
            self.divide_pool(&self.cluster.jobs[id].spec.group.clone());
        }
        for node in named.iter().flat_map(|&(node, tasks)| (0..tasks).map(move |_| node)) {
            let (cluster, job) = (&self.cluster, &self.cluster.jobs[id]);
            if !job.spec.gang || job.running == 0 {
                cluster.check_limits(job)?;
            }
            self.start_on(id, node)?;
        }
        Ok(())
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

    pub(in crate::engine) fn end_tasks(&mut self, id: JobId, count: u64) {
        let count = count.min(self.cluster.jobs[id].spec.count);
        let running: Vec<_> = self.cluster.tasks_of_job(id).take(count as usize).collect();
        let unstarted = count - running.len() as u64;
        for task in running {
            self.stop_task(task, Stop::Ended);
        }
        if unstarted > 0 {
            self.drop_tasks(id, unstarted);
        }
    }

    /// A job that is released before it arrives joins the queue now. Slurm still keeps to a job's
    /// `--begin`.
    fn arrive_early(&mut self, id: JobId) {
        let (job, clock) = (&self.cluster.jobs[id], self.cluster.settings.clock);
        if !job.is_pending() && job.spec.arrives.is_some_and(|arrives| arrives.now > clock.now) {
            self.post_job(id, Entry::Remove);
            self.cluster.jobs.edit(id).spec.arrives = Some(clock);
            self.post_job(id, Entry::Add);
        }
    }

    pub(in crate::engine) fn release(&mut self, pattern: &Name) -> Result<(), Refusal> {
        // Earlier imports made a job of a workload's pending pods, and scripts name it.
        let whole = pattern
            .strip_suffix("~pending")
            .filter(|_| self.cluster.select_jobs(pattern).is_err())
            .map(Name::from);
        let pattern = whole.as_ref().unwrap_or(pattern);
        let is_held = |job: &Job| match job.spec.hold || job.state.held > 0 {
            true => Ok(()),
            false => Err(Refusal::WrongState {
                kind: Kind::Job,
                name: job.name.clone(),
                state: "not held",
            }),
        };
        for id in select(&self.cluster.jobs, Kind::Job, pattern, |job| &job.name, is_held)? {
            self.tell(EventKind::JobReleased, &self.cluster.jobs[id].name.clone(), None);
            self.arrive_early(id);
            self.edit_job(id, self.cluster.jobs[id].spec.count, false);
            if self.cluster.jobs[id].spec.is_workload() {
                self.edit_waiting(id, |state| state.held = 0);
                self.unsettled.daemons.insert(id);
            }
        }
        Ok(())
    }
}
