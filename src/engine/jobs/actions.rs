//! Submitting, finishing and releasing jobs.

use super::{Job, JobOptions, JobSpec, JobType, Stop};
use crate::engine::apply::select;
use crate::engine::change::Change;
use crate::engine::diagnosis::Scope;
use crate::engine::event::EventKind;
use crate::engine::ledger::Entry;
use crate::engine::limits::{self, Limit};
use crate::engine::refusal::Kind;
use crate::engine::table::{JobId, NodeId};
use crate::engine::{Name, Refusal};

impl Change<'_> {
    pub(in crate::engine) fn insert_job(&mut self, name: &Name, spec: JobSpec) -> Result<JobId, Refusal> {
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
        let consumer = cluster.leaf_for(name, &spec)?;
        let spec = JobSpec { nodes: Vec::new(), ..spec };
        let job = Job { name: name.clone(), spec, running: 0, consumer, line: None };
        let id = cluster.jobs.push(name.clone(), job);
        self.post_job(id, Entry::Add);
        self.join_class(id);
        self.requeue(id);
        self.unsettled.queue = true;
        self.tell(EventKind::JobSubmitted, name, None);
        Ok(id)
    }

    pub(in crate::engine) fn submit(
        &mut self,
        name: &Name,
        options: &JobOptions,
        queue: Option<bool>,
    ) -> Result<(), Refusal> {
        let spec = self.cluster.job_spec(options)?;
        let may_wait = spec.hold || queue.unwrap_or(spec.kind == JobType::Asynchronous);
        let named = self.cluster.pinned_tasks(&spec)?;
        let id = self.insert_job(name, spec)?;
        self.start_named(id, &named)?;
        self.settle();
        self.cluster.obstacle(&self.cluster.jobs[id]).filter(|_| !may_wait).map_or(Ok(()), Err)
    }

    /// Starts tasks on the nodes that a command names, with every test that any other task would meet.
    fn start_named(&mut self, id: JobId, named: &[(NodeId, u64)]) -> Result<(), Refusal> {
        if !named.is_empty() {
            self.divide_pool(&self.cluster.jobs[id].spec.group.clone());
        }
        for node in named.iter().flat_map(|&(node, tasks)| (0..tasks).map(move |_| node)) {
            let (cluster, job) = (&self.cluster, &self.cluster.jobs[id]);
            if !job.spec.gang || job.running == 0 {
                cluster.check_limits(job)?;
            }
            if cluster.task_placer(&job.name, &job.spec).room(&cluster.nodes[node]).count == 0 {
                return Err(cluster.task_shortage(job, Scope::Named(vec![node]), job.running));
            }
            self.start_task(id, node, self.cluster.now());
        }
        Ok(())
    }

    /// Ends the oldest running tasks, and then drops waiting ones.
    pub(in crate::engine) fn finish(&mut self, pattern: &Name, count: Option<u64>) -> Result<(), Refusal> {
        for id in select(&self.cluster.jobs, Kind::Job, pattern, |job| &job.name, |_| Ok(()))? {
            let count = count.unwrap_or(u64::MAX).min(self.cluster.jobs[id].spec.count);
            let running: Vec<_> = self.cluster.tasks_of_job(id).take(count as usize).collect();
            let unstarted = count - running.len() as u64;
            for task in running {
                self.stop_task(task, Stop::Ended);
            }
            if unstarted > 0 {
                self.drop_tasks(id, unstarted);
            }
        }
        Ok(())
    }

    pub(in crate::engine) fn release(&mut self, pattern: &Name) -> Result<(), Refusal> {
        let is_held = |job: &Job| match job.spec.hold {
            true => Ok(()),
            false => Err(Refusal::WrongState { kind: Kind::Job, name: job.name.clone(), state: "not held" }),
        };
        for id in select(&self.cluster.jobs, Kind::Job, pattern, |job| &job.name, is_held)? {
            self.tell(EventKind::JobReleased, &self.cluster.jobs[id].name.clone(), None);
            self.edit_job(id, self.cluster.jobs[id].spec.count, false);
        }
        Ok(())
    }
}
