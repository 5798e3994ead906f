//! The queue of waiting jobs.
//!
//! Jobs with equal needs wait in one *line*. If the head of a line cannot start, no job behind it
//! can, so the scheduler reads only the heads. The cost of a backlog thus depends on how many kinds
//! of job it has, and not on its length.

use std::cmp::Reverse;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::ledger::Delta;
use crate::engine::model::signature::Signature;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::spec::keywords;
use crate::engine::model::table::{ConsumerId, Id, JobId};
use crate::engine::model::units::{Seconds, Time};
use crate::engine::{Cluster, Name};

keywords!(
    /// A group's rule for when a job may start before one that is ahead of it.
    Queueing {
        /// Whenever the job fits.
        Greedy = "greedy",
        /// Never.
        Strict = "strict",
        /// Only if the first waiting job is not delayed.
        Backfill = "backfill",
        /// Only if no job ahead is delayed, as in Slurm.
        Conservative = "conservative",
    }
);

/// Why a job waits.
#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// The job must give way to this job, which is ahead of it.
    Behind(Name),
    /// The job would run into this reservation.
    Reserved(Name),
    /// The job's own reservation has no room for as long as the job would run.
    Outside(Name),
    /// The nodes have too little free.
    Busy,
    /// The nodes that have room are another user's, or the job wants nodes for its user alone.
    OtherUsers,
    /// Enough nodes have room, but not within one island of the topology.
    Islands,
    /// One of Slurm's rules holds the job back.
    Slurm(Box<SlurmReason>),
}

impl From<SlurmReason> for Wait {
    fn from(reason: SlurmReason) -> Self {
        Self::Slurm(reason.into())
    }
}

impl Wait {
    /// The quota whose budget of minutes holds the job back, if that is the reason.
    pub fn budget(&self) -> Option<&Name> {
        let Self::Slurm(reason) = self else { return None };
        let SlurmReason::Limit(excess) = &**reason else { return None };
        excess.cap.measure.timed_resource().map(|_| &excess.quota)
    }

    /// The word for this reason in JSON.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Behind(_) => "queued",
            Self::Reserved(_) | Self::Outside(_) => "reserved",
            Self::Busy => "no_capacity",
            Self::OtherUsers => "other_user",
            Self::Islands => "topology",
            Self::Slurm(reason) => reason.code(),
        }
    }
}

/// A job's position in its line: higher priority first, and then file order.
type Turn = (Reverse<i64>, JobId);

/// The first job of a line, under its consumer. The jobs of each consumer are ordered separately,
/// and so are the jobs without one.
pub(in crate::engine) type Head = (Option<ConsumerId>, Turn);

/// Sorts at or before every turn, and so starts a search.
pub(in crate::engine) fn first_turn() -> Turn {
    (Reverse(i64::MAX), JobId::from_position(0))
}

/// Everything that decides whether a job's next task can start. Jobs with equal values share a
/// line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitingLine {
    pub(in crate::engine) consumer: Option<ConsumerId>,
    /// The inputs of all the placement rules.
    pub(in crate::engine) rules: Signature,
    /// How many tasks start at once, each on its own node.
    pub(in crate::engine) batch: u64,
    /// The user, if a limit applies. Otherwise it is left out, so that users share lines.
    pub(in crate::engine) user: Option<Name>,
    /// Whether the start of other work can make a node pass.
    pub(in crate::engine) has_near_or_even_rule: bool,
    /// The priority, if the job may preempt.
    pub(in crate::engine) priority: Option<i64>,
    /// The job itself, if it needs a line of its own: its tasks start together, or it is a
    /// workload, whose pods each have their own claims.
    pub(in crate::engine) sole_job: Option<JobId>,
    /// The expected run time and the job's reservation, which decide what reservations are in its
    /// way.
    pub(in crate::engine) timing: (Option<Seconds>, Option<Name>),
}

/// The jobs of a cluster that have tasks waiting.
#[derive(Clone, Debug, Default)]
pub struct Queue {
    /// Every job that would start a task if it could, by line and then by turn.
    pub(in crate::engine) waiting: OrdSet<(Arc<WaitingLine>, Turn)>,
    /// The first job of each line.
    pub(in crate::engine) heads: OrdSet<Head>,
    /// How many waiting jobs may preempt.
    pub(in crate::engine) preempting: u64,
    /// How many waiting jobs have a `near` or `even` rule.
    with_near_or_even: u64,
    /// The held jobs that are released when they arrive, by time of arrival.
    pub(in crate::engine) arrivals: OrdSet<(Time, JobId)>,
    /// The held jobs that keep their place in the queue, because Slurm had them pending.
    pub(in crate::engine) pending: OrdSet<JobId>,
    /// How many quotas the queue enforces.
    pub(in crate::engine) quotas: u64,
    /// Why each job did not start, if the last pass over an ordered queue reached it.
    pub(in crate::engine) waits: OrdMap<JobId, Wait>,
}

impl Queue {
    /// The turn of the first job in a line.
    fn head_of(&self, line: &Arc<WaitingLine>) -> Option<Turn> {
        let (found_line, turn) = self.waiting.get_next(&(line.clone(), first_turn()))?;
        (found_line == line).then_some(*turn)
    }

    /// Adds a job to a line, or removes it.
    pub(in crate::engine) fn update(&mut self, delta: Delta, line: &Arc<WaitingLine>, turn: Turn) {
        let old_head = self.head_of(line);
        delta.apply_to_set(&mut self.waiting, (line.clone(), turn));
        delta.apply(&mut self.preempting, line.priority.is_some().into());
        delta.apply(&mut self.with_near_or_even, line.has_near_or_even_rule.into());
        let new_head = self.head_of(line);
        if old_head != new_head {
            if let Some(turn) = old_head {
                self.heads.remove(&(line.consumer, turn));
            }
            if let Some(turn) = new_head {
                self.heads.insert((line.consumer, turn));
            }
        }
    }

    /// The first head at or after `from` that has the same consumer.
    pub(in crate::engine) fn next_head_from(&self, from: Head) -> Option<Head> {
        let (consumer, _) = from;
        self.heads.get_next(&from).copied().filter(|&(other, _)| other == consumer)
    }

    /// Whether any waiting job has a `near` or `even` rule.
    pub fn has_near_or_even(&self) -> bool {
        self.with_near_or_even > 0
    }

    /// Whether any job of this consumer is waiting.
    pub fn has_jobs_of(&self, consumer: ConsumerId) -> bool {
        self.next_head_from((Some(consumer), first_turn())).is_some()
    }
}

impl Cluster {
    /// The queueing rule of a group.
    pub fn queueing(&self, group: &Name) -> Queueing {
        self.groups.get(group).map_or(Queueing::Greedy, |group| group.spec.queueing)
    }

    /// Whether a Slurm scheduler, or a quota that the queue enforces, applies to the group.
    pub(in crate::engine) fn has_slurm_rules(&self, group: &Name) -> bool {
        self.scheduler(group).is_some() || self.queue.quotas > 0
    }

    /// Whether the group's jobs must be tried one by one in order, and not line by line.
    pub(in crate::engine) fn is_ordered(&self, group: &Name) -> bool {
        self.queueing(group) != Queueing::Greedy || self.has_slurm_rules(group)
    }

    /// Whether a start in the group depends on the future, and not only on the room that is free
    /// now.
    pub fn schedules_ahead(&self, group: &Name) -> bool {
        self.is_ordered(group) || !self.catalog.reservations.is_empty()
    }

    /// How many jobs are still pending from a snapshot of Slurm.
    pub fn pending_jobs(&self) -> u64 {
        self.queue.pending.len() as u64
    }
}
