//! The jobs that wait, in lines of equal asks. If the head of a line cannot start, nobody behind it
//! can, so a pass reads only the heads: a backlog costs as much as it has kinds of job, however
//! long it is.

mod agenda;
mod dispatch;
mod lane;
mod ordered;
mod pass;
mod reservations;

use std::cmp::Reverse;
use std::sync::Arc;

pub use agenda::{Agenda, empty_figures};
use imbl::{OrdMap, OrdSet};
pub use lane::Lane;
pub use pass::{Fate, MOST_PLANNED, Pass, Start};
pub use reservations::{ReservationOptions, ReservationSpec};

use crate::engine::change::Change;
use crate::engine::ledger::Entry;
use crate::engine::place::{Concern, Signature};
use crate::engine::slurm::Objection;
use crate::engine::spec::keywords;
use crate::engine::table::{ConsumerId, Id, JobId};
use crate::engine::units::{Seconds, Time};
use crate::engine::{CancelToken, Cluster, Name};

keywords!(Queueing { Greedy = "greedy", Strict = "strict", Backfill = "backfill", Conservative = "conservative", });

/// Why a job waits.
#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// This job is ahead of it.
    Behind(Name),
    /// It would run into this reservation.
    Reserved(Name),
    /// Its own reservation has no such room, for as long as it would run.
    Outside(Name),
    /// Too little is free.
    Busy,
    Slurm(Box<Objection>),
}

impl From<Objection> for Wait {
    fn from(objection: Objection) -> Self {
        Self::Slurm(objection.into())
    }
}

impl Wait {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Behind(_) => "queued",
            Self::Reserved(_) | Self::Outside(_) => "reserved",
            Self::Busy => "no_capacity",
            Self::Slurm(objection) => objection.code(),
        }
    }
}

/// Higher priority first, and then file order.
type Turn = (Reverse<i64>, JobId);
/// Each consumer has its own order, and so have the jobs without one.
type Head = (Option<ConsumerId>, Turn);

fn first_turn() -> Turn {
    (Reverse(i64::MAX), JobId::from_position(0))
}

/// All that decides whether a job's next task can start.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    consumer: Option<ConsumerId>,
    rules: Signature,
    /// How many tasks start at once, each on its own node.
    batch: u64,
    /// Only if a limit applies, or every user would have lines of their own.
    user: Option<Name>,
    /// Whether the start of other work can make a node pass.
    follows_others: bool,
    /// Only if it preempts.
    priority: Option<i64>,
    /// Only if its tasks start together, or it is a workload, whose pods each have their own
    /// claims.
    alone: Option<JobId>,
    /// What decides which reservations are in its way.
    timing: (Option<Seconds>, Option<Name>),
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    pub(super) waiting: OrdSet<(Arc<Line>, Turn)>,
    heads: OrdSet<Head>,
    /// How many waiting jobs preempt, and how many have `near` or `even`.
    preempting: u64,
    following: u64,
    /// Held jobs that are released when they arrive.
    pub(super) arrivals: OrdSet<(Time, JobId)>,
    /// Held jobs that keep their place.
    pub(super) pending: OrdSet<JobId>,
    /// How many quotas the queue keeps.
    pub(super) quotas: u64,
    /// Why each job that the last ordered pass came to did not start.
    waits: OrdMap<JobId, Wait>,
}

impl Queue {
    fn head_of(&self, line: &Arc<Line>) -> Option<Turn> {
        let first = self.waiting.get_next(&(line.clone(), first_turn()))?;
        (first.0 == *line).then_some(first.1)
    }

    fn post(&mut self, entry: Entry, line: &Arc<Line>, turn: Turn) {
        let was = self.head_of(line);
        entry.post_member(&mut self.waiting, (line.clone(), turn));
        entry.post(&mut self.preempting, line.priority.is_some().into());
        entry.post(&mut self.following, line.follows_others.into());
        let is = self.head_of(line);
        if was != is {
            if let Some(turn) = was {
                self.heads.remove(&(line.consumer, turn));
            }
            self.heads.extend(is.map(|turn| (line.consumer, turn)));
        }
    }

    /// The head of a line that comes at or after `from`, for the same consumer.
    fn next(&self, from: Head) -> Option<Head> {
        self.heads.get_next(&from).copied().filter(|head| head.0 == from.0)
    }

    pub fn has_followers(&self) -> bool {
        self.following > 0
    }

    pub fn has_jobs_of(&self, consumer: ConsumerId) -> bool {
        self.next((Some(consumer), first_turn())).is_some()
    }
}

impl Cluster {
    pub fn queueing(&self, group: &Name) -> Queueing {
        self.groups.get(group).map_or(Queueing::Greedy, |group| group.spec.queueing)
    }

    fn has_slurm_rules(&self, group: &Name) -> bool {
        self.scheduler(group).is_some() || self.queue.quotas > 0
    }

    /// Whether its jobs are gone through one by one, and not by lines.
    fn is_ordered(&self, group: &Name) -> bool {
        self.queueing(group) != Queueing::Greedy || self.has_slurm_rules(group)
    }

    /// Whether more than the room that is free now decides what starts there.
    pub fn keeps_time(&self, group: &Name) -> bool {
        self.is_ordered(group) || !self.catalog.reservations.is_empty()
    }

    pub fn pending_jobs(&self) -> u64 {
        self.queue.pending.len() as u64
    }

    /// As it would be if the pending jobs were released, and each task that has no duration ended
    /// when it is expected to.
    pub fn as_expected(&self, cancel: &CancelToken) -> Self {
        let mut change = Change::new(self.clone(), cancel);
        for (id, job) in self.jobs.iter() {
            if let (None, Some(estimate)) = (job.spec.duration, job.spec.estimate) {
                change.cluster.jobs.edit(id).spec.duration = Some(estimate);
                change.cluster.task_ends.extend(
                    self.tasks_of_job(id).map(|task| (self.tasks[&task].started + estimate, task)),
                );
            }
        }
        for &id in self
            .queue
            .pending
            .iter()
            .filter(|&&id| self.jobs[id].spec.arrives.is_none_or(|it| it.now <= self.now()))
        {
            change.edit_job(id, self.jobs[id].spec.count, false);
        }
        change.run_due();
        change.settle();
        change.cluster
    }

    fn line(&self, id: JobId) -> Line {
        let job = &self.jobs[id];
        let user =
            job.spec.user.clone().filter(|_| self.settings.user_limit(job.spec.job_type).is_some());
        let work = &job.spec.work;
        let (priority, alone) = (
            work.preempt.then_some(job.spec.priority),
            (job.spec.together || job.spec.is_workload()).then_some(id),
        );
        let timing = if self.catalog.reservations.is_empty() {
            (None, None)
        } else {
            (job.spec.expected(), job.spec.reservation.clone())
        };
        Line {
            consumer: job.consumer,
            rules: Signature::new(job.ask(Some(id)), Concern::ALL),
            batch: job.spec.batch(),
            user,
            follows_others: work.follows_others(),
            priority,
            alone,
            timing,
        }
    }
}

impl Change<'_> {
    /// Must come before a change to any key that decides the job's line or turn.
    pub(super) fn dequeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        if let Some(line) = job.line.clone() {
            let turn = (Reverse(job.spec.priority), id);
            self.cluster.queue.post(Entry::Remove, &line, turn);
            self.cluster.jobs.edit(id).line = None;
            self.review_consumer(line.consumer);
        }
    }

    /// Puts a job in the queue or takes it out, as its tasks now require.
    pub(super) fn requeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        let parked = if job.is_parked { job.state.held } else { 0 };
        if job.waiting() <= parked || job.spec.hold || job.spec.follows_nodes() {
            self.dequeue(id);
        } else if job.line.is_none() {
            let (line, turn) = (Arc::new(self.cluster.line(id)), (Reverse(job.spec.priority), id));
            self.cluster.queue.post(Entry::Add, &line, turn);
            self.review_consumer(line.consumer);
            self.cluster.jobs.edit(id).line = Some(line);
        }
    }

    /// Sorts all waiting jobs into lines afresh.
    pub(super) fn requeue_all(&mut self) {
        for &(_, (_, id)) in &self.cluster.queue.waiting.clone() {
            self.dequeue(id);
            self.requeue(id);
        }
    }
}
