//! The life cycle of a job. This file adds jobs, starts their tasks on named nodes, ends their
//! tasks, and releases held jobs.

pub mod checks;
pub mod configure;
pub mod moves;
mod resize;
pub mod shapes;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::Job;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::ledger::Delta;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::shortage::{OwnedAsk, Progress, Shortage};
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::{Name, Refusal};

impl Change<'_> {
    /// Adds a job with all its tasks waiting. The caller starts the tasks that `entry` puts on
    /// nodes.
    pub fn insert_job(&mut self, name: &Name, entry: JobEntry) -> Result<JobId, Refusal> {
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
        let consumer = cluster.leaf_consumer_of(name, &spec)?;
        // A file may name a reservation that is over, or that it lists later.
        if !self.loading
            && let Some(reservation) = &spec.reservation
            && !cluster.catalog.reservations.contains_key(reservation)
        {
            return Err(Refusal::not_found(Kind::Reservation, reservation));
        }
        let arrives_later = spec.arrives.is_some_and(|arrives| arrives.now > cluster.now());
        spec.hold |= arrives_later && nodes.is_empty();
        let mut pending_pods = pods.pending();
        if state.held + state.pending > 0 {
            pending_pods.truncate(state.pending as usize);
        }
        let job = Job {
            keeps_held_pods_out: state.held > 0,
            state: state.shared(),
            pending_pods,
            ..Job::new_unstarted(name.clone(), spec, consumer)
        };
        let id = cluster.jobs.push(name.clone(), job);
        self.enter_job(id);
        if self.cluster.jobs[id].spec.part_of().is_none() {
            self.record_event(EventKind::JobSubmitted, name, None);
        }
        Ok(id)
    }

    /// Starts a task on a node that a command names, if the node passes the rules and is not
    /// reserved.
    fn start_on_named_node(&mut self, id: JobId, node: NodeId) -> Result<(), Refusal> {
        let cluster = &self.cluster;
        let job = &cluster.jobs[id];
        if !cluster.task_placer(&job.name, &job.spec).passes(&cluster.nodes[node]) {
            let need = OwnedAsk::of(cluster, WorkId::Job(id));
            return Err(Shortage::on_named_node(cluster, need, node).into());
        }
        if let Some(wait) = cluster.blocking_reservation(job, &[node]) {
            return Err(Refusal::Waits(wait, Progress::none_of(1)));
        }
        self.start_task(id, node, self.cluster.now());
        Ok(())
    }

    /// Starts the stated number of tasks on each node that a command names. They must pass every
    /// test that other tasks do.
    pub fn start_on_named_nodes(
        &mut self,
        id: JobId,
        pinned_nodes: &[(NodeId, u64)],
    ) -> Result<(), Refusal> {
        if !pinned_nodes.is_empty() {
            self.divide_pool(&self.cluster.jobs[id].spec.group.clone());
        }
        for node in pinned_nodes.iter().flat_map(|&(node, tasks)| (0..tasks).map(move |_| node)) {
            let job = &self.cluster.jobs[id];
            // The limits are tested once for a whole gang.
            if !job.spec.gang || job.running == 0 {
                self.cluster.check_limits(job)?;
            }
            self.start_on_named_node(id, node)?;
        }
        Ok(())
    }

    /// Ends up to `count` tasks for good: the oldest running tasks first, and then waiting ones.
    pub fn end_tasks(&mut self, id: JobId, count: u64) {
        let count = count.min(self.cluster.jobs[id].spec.count);
        let running: Vec<_> = self.cluster.tasks_of_job(id).take(count as usize).collect();
        let unstarted = count - running.len() as u64;
        for task in running {
            self.stop_task(task, StopReason::Ended);
        }
        if unstarted > 0 {
            self.drop_tasks(id, unstarted);
        }
    }

    /// Moves the arrival of a job that is released early to now. A job that was pending in Slurm
    /// keeps its `--begin` time.
    fn arrive_early(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        let clock = self.cluster.settings.clock;
        if !job.is_pending() && job.spec.arrives.is_some_and(|arrives| arrives.now > clock.now) {
            self.count_job(id, Delta::Remove);
            self.cluster.jobs.edit(id).spec.arrives = Some(clock);
            self.count_job(id, Delta::Add);
        }
    }

    /// Runs `release`, which lets held jobs and held pods join the queue.
    pub fn release(&mut self, pattern: &Name) -> Result<(), Refusal> {
        let check_held = |job: &Job| {
            if job.spec.hold || job.state.held > 0 { Ok(()) } else { job.wrong_state("not held") }
        };
        for id in self.cluster.select_checked_jobs(pattern, check_held)? {
            self.record_event(EventKind::JobReleased, &self.cluster.jobs[id].name.clone(), None);
            self.arrive_early(id);
            self.set_count_and_hold(id, self.cluster.jobs[id].spec.count, false);
            if self.cluster.jobs[id].spec.is_workload() {
                self.edit_waiting_pods(id, |state| state.held = 0);
                self.cluster.jobs.edit(id).spec.edit_workload(|workload| workload.failed = false);
                self.unsettled.daemons.insert(id);
            }
        }
        Ok(())
    }
}
