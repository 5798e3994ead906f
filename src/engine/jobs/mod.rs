//! Adds jobs, starts their tasks on named nodes, ends their tasks, and releases held jobs.

pub mod checks;
pub mod configure;
pub mod shapes;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::select::select;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::Name;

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
            keeps_held_pods_out: state.held > 0,
            state: state.shared(),
            pending_pods,
            ..Job::supposed(name.clone(), spec, consumer)
        };
        let id = cluster.jobs.push(name.clone(), job);
        self.enter_job(id);
        if self.cluster.jobs[id].spec.part_of().is_none() {
            self.record_event(EventKind::JobSubmitted, name, None);
        }
        Ok(id)
    }

    /// Starts a task on a node that a command names, if it passes.
    pub(super) fn start_on(&mut self, id: JobId, node: NodeId) -> Result<(), Refusal> {
        let (cluster, job) = (&self.cluster, &self.cluster.jobs[id]);
        if cluster.task_placer(&job.name, &job.spec).room(&cluster.nodes[node]).count == 0 {
            let need = OwnedAsk::of(cluster, WorkId::Job(id));
            return Err(Shortage::new(
                cluster,
                need,
                Candidates::Named(vec![node]),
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
    pub(in crate::engine) fn start_named(
        &mut self,
        id: JobId,
        named: &[(NodeId, u64)],
    ) -> Result<(), Refusal> {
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

    pub(in crate::engine) fn end_tasks(&mut self, id: JobId, count: u64) {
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

    /// A job that is released before it arrives joins the queue now. Slurm still keeps to a job's
    /// `--begin`.
    fn arrive_early(&mut self, id: JobId) {
        let (job, clock) = (&self.cluster.jobs[id], self.cluster.settings.clock);
        if !job.is_pending() && job.spec.arrives.is_some_and(|arrives| arrives.now > clock.now) {
            self.count_job(id, Delta::Remove);
            self.cluster.jobs.edit(id).spec.arrives = Some(clock);
            self.count_job(id, Delta::Add);
        }
    }

    pub(in crate::engine) fn release(&mut self, pattern: &Name) -> Result<(), Refusal> {
        let is_held = |job: &Job| match job.spec.hold || job.state.held > 0 {
            true => Ok(()),
            false => Err(Refusal::WrongState {
                kind: Kind::Job,
                name: job.name.clone(),
                state: "not held",
            }),
        };
        for id in select(&self.cluster.jobs, Kind::Job, pattern, |job| &job.name, is_held)? {
            self.record_event(EventKind::JobReleased, &self.cluster.jobs[id].name.clone(), None);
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

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::Job;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::Task;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::TaskId;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::entry::JobEntry;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::kind::JobKind;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::kind::JobKindOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::spec::JobOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::spec::JobSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::spec::JobType;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::spec::built_in_shapes;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::job::state::JobState;
pub mod bills {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::bills::Account;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::bills::Bill;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::bills::Charge;
}
pub mod cost {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::cost::cost;
}
pub mod drf {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::drf::grant;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::drf::whole;
}
pub mod entry {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::entry::JobEntry;
}
pub mod kind {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::kind::JobKind;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::kind::JobKindOptions;
}
pub mod placeable {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::class::JobClass as Class;
}
pub mod state {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::job::state::JobState;
}
pub mod tasks {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::change::tasks::StopReason as Stop;
}
