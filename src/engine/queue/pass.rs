//! The state of one pass over an ordered queue. Each job in turn starts now, or gets a planned
//! start that later jobs may not delay, or just waits.

use crate::engine::model::job::Job;
use crate::engine::model::queue::{Queueing, Wait};
use crate::engine::model::table::JobId;
use crate::engine::place::placer::{Placement, Placer};
use crate::engine::place::rules::Concern;
use crate::engine::slurm::SlurmScheduler;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::start::{Decision, Start};
use crate::engine::{CancelToken, Cluster, Name};

/// A pass plans no more starts than this. After that, no further job may overtake the waiting ones.
pub const MOST_PLANNED: u64 = 500;
/// Slurm plans no more than this many jobs of one array.
const MOST_PLANNED_OF_ARRAY: u64 = 20;

/// The starts and plans that one pass has made so far. A pass never changes the cluster.
pub struct QueuePass {
    pub(super) queueing: Queueing,
    pub(super) timeline: Timeline,
    /// `None` unless Slurm's rules apply to the group.
    pub slurm: Option<SlurmScheduler>,
    /// How many planned starts have room kept for them.
    planned: u64,
    /// The first job that waits for nodes.
    first_waiting: Option<Name>,
}

/// Whether a limit, a share, a quota or a rule about other work stops the job on every node. Such a
/// job holds up no other.
fn is_stopped_whatever_the_room(cluster: &Cluster, job: &Job) -> bool {
    if cluster.check_limits(job).is_err() {
        return true;
    }
    let ask = job.ask(cluster.jobs.id(&job.name));
    let placer = Placer::with_concerns(cluster, ask, &[Concern::Neighbours]);
    placer.has_rules() && !cluster.nodes_of(&job.spec.group).any(|(_, node)| placer.passes(node))
}

impl QueuePass {
    pub fn new(cluster: &Cluster, group: &Name, queueing: Queueing) -> Self {
        Self {
            queueing,
            timeline: Timeline::new(cluster, group),
            slurm: cluster.has_slurm_rules(group).then(|| SlurmScheduler::new(cluster, group)),
            planned: 0,
            first_waiting: None,
        }
    }

    /// Whether no further job may overtake the ones that wait: the queue is strict and a job waits,
    /// or too many starts have been planned.
    pub fn forbids_overtaking(&self) -> bool {
        (self.queueing == Queueing::Strict && self.planned > 0) || self.planned > MOST_PLANNED
    }

    /// Whether the next job that has to wait gets room kept for it.
    fn keeps_room_for_next(&self) -> bool {
        match self.queueing {
            Queueing::Greedy => false,
            Queueing::Strict | Queueing::Backfill => self.planned == 0,
            Queueing::Conservative => self.planned <= MOST_PLANNED,
        }
    }

    /// Decides whether the job's next tasks start now or wait. The decision is not recorded, so it
    /// does not affect later ones.
    pub fn decide_next_start(&mut self, cluster: &Cluster, job: &Job) -> Decision {
        if is_stopped_whatever_the_room(cluster, job) {
            return Decision::Waits(Wait::Busy, None);
        }
        let is_blocked = self.forbids_overtaking();
        if let Some(slurm) = &mut self.slurm {
            if let Some(request) = job.spec.sbatch() {
                return slurm.decide(cluster, &mut self.timeline, job, request, is_blocked);
            }
            if let Err(reason) = slurm.jobs_allowed(cluster, job) {
                return Decision::Waits(reason.into(), None);
            }
        }
        if !is_blocked
            && let Some(Placement { nodes, victims }) = self.timeline.start_now(cluster, job)
        {
            return Decision::Starts(Start {
                at: cluster.now(),
                nodes,
                victims,
                ..Start::default()
            });
        }
        let later = if self.keeps_room_for_next() {
            self.timeline.earliest_start(cluster, job)
        } else {
            None
        };
        Decision::Waits(self.first_waiting.clone().map_or(Wait::Busy, Wait::Behind), later)
    }

    /// Records that the job's next tasks start now. This must be called before the cluster gets the
    /// tasks.
    pub(super) fn record_start(&mut self, cluster: &Cluster, job: &Job, start: &Start) {
        match &mut self.slurm {
            Some(slurm) => slurm.record_start(cluster, &mut self.timeline, job, start),
            None => self.timeline.book_tasks(cluster, job, start),
        }
    }

    /// Records that the job's next tasks wait for a later start.
    fn record_plan(&mut self, cluster: &Cluster, job: &Job, start: &Start) {
        let keeps_room = self.keeps_room_for_next();
        match &mut self.slurm {
            Some(slurm) => slurm.record_plan(cluster, &mut self.timeline, job, start, keeps_room),
            None => self.timeline.book_tasks(cluster, job, start),
        }
        self.planned += u64::from(keeps_room);
        self.first_waiting.get_or_insert(job.name.clone());
    }

    /// Decides and records each start that the job still needs, as far as the queue plans ahead.
    /// Returns the decisions.
    pub(super) fn simulate_job(&mut self, cluster: &Cluster, job: &Job) -> Vec<Decision> {
        let mut decisions = Vec::new();
        let mut plans_left = if self.slurm.is_some() { MOST_PLANNED_OF_ARRAY } else { u64::MAX };
        for _ in 0..job.waiting() / job.next_start_size() {
            let decision = self.decide_next_start(cluster, job);
            let is_last = match &decision {
                Decision::Starts(start) => {
                    self.record_start(cluster, job, start);
                    false
                }
                Decision::Waits(_, Some(start)) => {
                    self.record_plan(cluster, job, start);
                    plans_left -= 1;
                    plans_left == 0 || !self.keeps_room_for_next()
                }
                Decision::Waits(_, None) => true,
            };
            decisions.push(decision);
            if is_last {
                break;
            }
        }
        decisions
    }

    /// Simulates the turns of these jobs, only for the room that they take from the jobs behind
    /// them.
    pub fn simulate_jobs_ahead(
        &mut self,
        cluster: &Cluster,
        ids: impl IntoIterator<Item = JobId>,
        cancel: &CancelToken,
    ) {
        self.skip_wait_reasons(true);
        for id in ids.into_iter().take_while(|_| !cancel.is_cancelled()) {
            self.simulate_job(cluster, &cluster.jobs[id]);
        }
        self.skip_wait_reasons(false);
    }

    pub(super) fn skip_wait_reasons(&mut self, skips: bool) {
        if let Some(slurm) = &mut self.slurm {
            slurm.skips_wait_reasons = skips;
        }
    }

    /// How many tasks like this job's could start next, each as a job of its own, and the code of
    /// the reason that stops one more. The code is `None` if the nodes are simply full.
    pub fn room(&mut self, cluster: &Cluster, job: &Job) -> (u64, Option<&'static str>) {
        let allowed = match self.slurm.as_ref().map(|slurm| slurm.jobs_allowed(cluster, job)) {
            Some(Err(reason)) => return (0, Some(reason.code())),
            Some(Ok(jobs)) => jobs,
            None => u64::MAX,
        };
        let placer = cluster.task_placer(&job.name, &job.spec);
        let mut free = 0u64;
        // This is the part of the free room that no reservation or planned start needs.
        let mut usable = 0u64;
        for (id, node) in cluster.nodes_of(&job.spec.group) {
            let room = placer.room(node).count;
            free = free.saturating_add(room);
            if room > 0 && !self.forbids_overtaking() {
                usable = usable.saturating_add(room.min(self.timeline.room_now(cluster, job, id)));
            }
        }
        if allowed <= usable {
            return (allowed, Some("over_quota"));
        }
        let reason = if self.first_waiting.is_some() { "queued" } else { "reserved" };
        (usable, (usable < free).then_some(reason))
    }
}
