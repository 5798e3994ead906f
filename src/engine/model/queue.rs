//! The jobs that wait, in lines of equal asks. If the head of a line cannot start, nobody behind it
//! can, so a pass reads only the heads: a backlog costs as much as it has kinds of job, however
//! long it is.

use std::cmp::Reverse;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::cluster::Cluster;
use crate::engine::model::ledger::Delta;
use crate::engine::model::signature::Signature;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::spec::keywords;
use crate::engine::model::table::{ConsumerId, Id, JobId};
use crate::engine::model::units::{Name, Seconds, Time};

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
    Slurm(Box<SlurmReason>),
}

impl From<SlurmReason> for Wait {
    fn from(objection: SlurmReason) -> Self {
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
pub(in crate::engine) type Head = (Option<ConsumerId>, Turn);

pub(in crate::engine) fn first_turn() -> Turn {
    (Reverse(i64::MAX), JobId::from_position(0))
}

/// All that decides whether a job's next task can start.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitingLine {
    pub(in crate::engine) consumer: Option<ConsumerId>,
    pub(in crate::engine) rules: Signature,
    /// How many tasks start at once, each on its own node.
    pub(in crate::engine) batch: u64,
    /// Only if a limit applies, or every user would have lines of their own.
    pub(in crate::engine) user: Option<Name>,
    /// Whether the start of other work can make a node pass.
    pub(in crate::engine) follows_others: bool,
    /// Only if it preempts.
    pub(in crate::engine) priority: Option<i64>,
    /// Only if its tasks start together, or it is a workload, whose pods each have their own
    /// claims.
    pub(in crate::engine) alone: Option<JobId>,
    /// What decides which reservations are in its way.
    pub(in crate::engine) timing: (Option<Seconds>, Option<Name>),
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    pub(in crate::engine) waiting: OrdSet<(Arc<WaitingLine>, Turn)>,
    pub(in crate::engine) heads: OrdSet<Head>,
    /// How many waiting jobs preempt, and how many have `near` or `even`.
    pub(in crate::engine) preempting: u64,
    following: u64,
    /// Held jobs that are released when they arrive.
    pub(in crate::engine) arrivals: OrdSet<(Time, JobId)>,
    /// Held jobs that keep their place.
    pub(in crate::engine) pending: OrdSet<JobId>,
    /// How many quotas the queue keeps.
    pub(in crate::engine) quotas: u64,
    /// Why each job that the last ordered pass came to did not start.
    pub(in crate::engine) waits: OrdMap<JobId, Wait>,
}

impl Queue {
    fn head_of(&self, line: &Arc<WaitingLine>) -> Option<Turn> {
        let first = self.waiting.get_next(&(line.clone(), first_turn()))?;
        (first.0 == *line).then_some(first.1)
    }

    pub(in crate::engine) fn update(&mut self, delta: Delta, line: &Arc<WaitingLine>, turn: Turn) {
        let was = self.head_of(line);
        delta.apply_to_set(&mut self.waiting, (line.clone(), turn));
        delta.apply(&mut self.preempting, line.priority.is_some().into());
        delta.apply(&mut self.following, line.follows_others.into());
        let is = self.head_of(line);
        if was != is {
            if let Some(turn) = was {
                self.heads.remove(&(line.consumer, turn));
            }
            self.heads.extend(is.map(|turn| (line.consumer, turn)));
        }
    }

    /// The head of a line that comes at or after `from`, for the same consumer.
    pub(in crate::engine) fn next(&self, from: Head) -> Option<Head> {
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

    pub(in crate::engine) fn has_slurm_rules(&self, group: &Name) -> bool {
        self.scheduler(group).is_some() || self.queue.quotas > 0
    }

    /// Whether its jobs are gone through one by one, and not by lines.
    pub(in crate::engine) fn is_ordered(&self, group: &Name) -> bool {
        self.queueing(group) != Queueing::Greedy || self.has_slurm_rules(group)
    }

    /// Whether more than the room that is free now decides what starts there.
    pub fn keeps_time(&self, group: &Name) -> bool {
        self.is_ordered(group) || !self.catalog.reservations.is_empty()
    }

    pub fn pending_jobs(&self) -> u64 {
        self.queue.pending.len() as u64
    }
}
