//! One pass over a queue that keeps its order: each job in turn starts, or has room kept for it, or
//! just waits.

use crate::engine::model::cancel::CancelToken;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::queue::{Queueing, Wait};
use crate::engine::model::table::JobId;
use crate::engine::model::units::Name;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::slurm::SlurmScheduler;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::start::{Decision, Start};

/// A pass plans no more starts than this, and lets nothing behind them by.
pub const MOST_PLANNED: u64 = 500;

/// Slurm plans so many jobs of one array.
const MOST_OF_ARRAY: u64 = 20;

pub struct QueuePass {
    queueing: Queueing,
    agenda: Timeline,
    pub slurm: Option<SlurmScheduler>,
    planned: u64,
    /// The first job that waits for nodes.
    head: Option<Name>,
}

impl Cluster {
    /// A job that a limit, a share or a quota keeps back holds no place in the queue.
    fn is_capped(&self, job: &Job) -> bool {
        let others =
            Placer::heeding(self, job.ask(self.jobs.id(&job.name)), &[Concern::Neighbours]);
        self.check_limits(job).is_err()
            || (others.has_rules()
                && self.nodes_of(&job.spec.group).all(|(_, node)| others.room(node).count == 0))
    }
}

impl QueuePass {
    pub fn new(cluster: &Cluster, group: &Name, queueing: Queueing) -> Self {
        let slurm = cluster.has_slurm_rules(group).then(|| SlurmScheduler::new(cluster, group));
        Self { queueing, agenda: Timeline::new(cluster, group), slurm, planned: 0, head: None }
    }

    pub fn is_shut(&self) -> bool {
        (self.queueing == Queueing::Strict && self.planned > 0) || self.planned > MOST_PLANNED
    }

    /// Whether the next job that waits has room kept for it, or shuts the queue.
    fn protects(&self) -> bool {
        match self.queueing {
            Queueing::Greedy => false,
            Queueing::Strict | Queueing::Backfill => self.planned == 0,
            Queueing::Conservative => self.planned <= MOST_PLANNED,
        }
    }

    /// Changes nothing.
    pub fn judge(&mut self, cluster: &Cluster, job: &Job) -> Decision {
        let is_shut = self.is_shut();
        if cluster.is_capped(job) {
            return Decision::Waits(Wait::Busy, None);
        }
        match (&mut self.slurm, job.spec.sbatch()) {
            (Some(slurm), Some(request)) => {
                return slurm.judge(cluster, &mut self.agenda, job, request, is_shut);
            }
            (Some(slurm), None) if let Err(objection) = slurm.allowance(cluster, job) => {
                return Decision::Waits(objection.into(), None);
            }
            _ => {}
        }
        if let Some(placement) = (!is_shut).then(|| self.agenda.start_now(cluster, job)).flatten() {
            return Decision::Starts(Start {
                at: cluster.now(),
                nodes: placement.nodes,
                victims: placement.victims,
                ..Start::default()
            });
        }
        let later = self.protects().then(|| self.agenda.earliest(cluster, job)).flatten();
        Decision::Waits(
            self.head.clone().map_or(Wait::Busy, Wait::Behind),
            later.map(|(at, nodes)| Start { at, nodes, ..Start::default() }),
        )
    }

    /// Must come before the tasks start, if they do.
    pub fn commit(&mut self, cluster: &Cluster, job: &Job, fate: &Decision) {
        let protects = self.protects();
        match (fate, &mut self.slurm) {
            (Decision::Waits(_, None), _) => return,
            (Decision::Starts(start), Some(slurm)) => {
                return slurm.start(cluster, &mut self.agenda, job, start);
            }
            (Decision::Starts(start), None) => {
                return self.agenda.book(cluster, job, start.at, &start.nodes);
            }
            (Decision::Waits(_, Some(start)), Some(slurm)) => {
                slurm.plan(cluster, &mut self.agenda, job, start, protects)
            }
            (Decision::Waits(_, Some(start)), None) => {
                self.agenda.book(cluster, job, start.at, &start.nodes)
            }
        }
        self.planned += u64::from(protects);
        self.head.get_or_insert(job.name.clone());
    }

    /// Judges and commits all that is to come of a job, without starting it. Gives what became of
    /// each of its starts.
    pub fn stand(&mut self, cluster: &Cluster, job: &Job) -> Vec<Decision> {
        let (mut fates, mut may_plan) =
            (Vec::new(), if self.slurm.is_some() { MOST_OF_ARRAY } else { u64::MAX });
        for _ in 0..job.waiting() / job.at_once() {
            let fate = self.judge(cluster, job);
            self.commit(cluster, job, &fate);
            may_plan -= u64::from(fate.wait().is_some());
            let is_last = fate.start().is_none()
                || (fate.wait().is_some() && (may_plan == 0 || !self.protects()));
            fates.push(fate);
            if is_last {
                break;
            }
        }
        fates
    }

    /// As [`Self::stand`], for jobs of which only the room that they take matters.
    pub fn pass_by(
        &mut self,
        cluster: &Cluster,
        ids: impl IntoIterator<Item = JobId>,
        cancel: &CancelToken,
    ) {
        self.slurm.iter_mut().for_each(|slurm| slurm.skips_wait_reasons = true);
        for id in ids.into_iter().take_while(|_| !cancel.is_cancelled()) {
            self.stand(cluster, &cluster.jobs[id]);
        }
        self.slurm.iter_mut().for_each(|slurm| slurm.skips_wait_reasons = false);
    }

    /// How many tasks like this job's could start next, each as a job of its own, and the code of
    /// what stops one more. `None` for the code means the nodes.
    pub fn room(&mut self, cluster: &Cluster, job: &Job) -> (u64, Option<&'static str>) {
        let allowed =
            match self.slurm.as_ref().map_or(Ok(None), |slurm| slurm.allowance(cluster, job)) {
                Err(objection) => return (0, Some(objection.code())),
                Ok(tightest) => tightest.map_or(u64::MAX, |(count, _)| count),
            };
        let (placer, mut free, mut open) = (cluster.task_placer(&job.name, &job.spec), 0u64, 0u64);
        for (id, room) in cluster
            .nodes_of(&job.spec.group)
            .map(|(id, node)| (id, placer.room(node).count))
            .filter(|it| it.1 > 0)
        {
            free = free.saturating_add(room);
            open = open.saturating_add(if self.is_shut() {
                0
            } else {
                room.min(self.agenda.room_now(cluster, job, id))
            });
        }
        let in_the_way = if self.head.is_some() { "queued" } else { "reserved" };
        if allowed <= open {
            (allowed, Some("over_quota"))
        } else {
            (open, (open < free).then_some(in_the_way))
        }
    }
}
