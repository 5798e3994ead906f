//! What a request comes to, before anybody words it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::engine::caveats::Unsure;
use crate::engine::event::Events;
use crate::engine::jobs::{JobSpec, TaskId};
use crate::engine::place::WorkId;
use crate::engine::table::{ConsumerId, DomainId, JobId, NodeId};
use crate::engine::workloads::rollout::Surge;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::language::request::Listing;
use crate::language::sieve::Sieve;
use crate::plan::advice::Advice;
use crate::plan::capabilities::Capability;
use crate::plan::compare::Comparison;
use crate::plan::findings::Finding;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::fixes::{Fix, fixes};
use crate::plan::grow::Purchases;
use crate::plan::replay::{PurchaseForWait, Replay};
use crate::plan::resume::preview_resume;
use crate::plan::sbatch;
use crate::plan::sbatch::Prediction;
use crate::plan::survive::{Failure, unsure_of};
use crate::plan::when::When;
use crate::workspace::LogEntry;

#[derive(Clone, Debug)]
pub enum Answer {
    Accepted(Box<Accepted>),
    Refused(Arc<Refused>),
    Listing(Listing, Cluster),
    Events(imbl::Vector<Arc<LogEntry>>, Cluster),
    Capabilities(Vec<Capability>, Cluster),
    Findings(Vec<Finding>, Cluster),
    Size(Box<JobSpec>, Cluster),
    Why(Subject, Cluster),
    Fit(Box<FitQuery>, Fit, Cluster),
    Survive(Vec<Failure>, Cluster),
    Grow(Purchases, Cluster),
    Advice(Arc<Advice>),
    Compare(Box<Comparison>),
    Switched(Switched),
    When(Box<When>, Cluster),
    Sbatch(Box<Prediction>, Cluster),
    Replay(Box<Replay>),
    Reliefs(Vec<PurchaseForWait>),
    Diff(Box<Cluster>, Cluster),
    Sifted(Box<Answer>, Sieve),
    /// Yet to be worded and written.
    Report(Box<Dossier>),
    Wrote(PathBuf),
    /// Nothing was written, for this reason; with `--force` it would be.
    WouldReplace(String),
    Replayed(Replayed),
    Discarded(u64),
}

/// What came of `scenario`.
#[derive(Clone, Debug)]
pub struct Switched {
    pub now: Name,
    /// The one that it has just been made the same as.
    pub from: Option<Name>,
    pub dropped: Option<Name>,
    /// Its stored commands that no longer work.
    pub unmade: Vec<String>,
}

/// What came of `recover` or `refresh`.
#[derive(Clone, Debug, Default)]
pub struct Replayed {
    /// How many changes were made again, and those that no longer can be.
    pub made: u64,
    pub refused: Vec<Arc<Refused>>,
    /// Newer edits that they replaced, in words.
    pub overwritten: Vec<String>,
    /// Scenarios that were not dropped after all, since the file has newer work in them.
    pub not_dropped: Vec<Name>,
    /// Scenarios that were started both here and in the file, and now hold the changes of both.
    pub merged: Vec<Name>,
    /// Where the journal stays, because not all of it could be made again.
    pub kept: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Accepted {
    pub before: Cluster,
    pub after: Cluster,
    pub events: Events,
    pub victims: BTreeSet<Name>,
    pub unsure: Unsure,
    pub surges: Vec<Surge>,
    /// If a manifest was applied: the kinds in it that are not read.
    pub passed_over: Option<Vec<Name>>,
    pub dry_run: bool,
    /// If a planner chose the commands.
    pub advice: Option<Arc<Advice>>,
    /// The commands that `undo`, `redo` or `reset` took back or made again.
    pub travelled: Option<Vec<String>>,
}

impl Accepted {
    pub fn new(before: &Cluster, outcome: Outcome) -> Self {
        Self {
            before: before.clone(),
            after: outcome.cluster,
            events: outcome.events,
            victims: outcome.victims,
            unsure: outcome.unsure,
            surges: outcome.surges,
            passed_over: None,
            dry_run: false,
            advice: None,
            travelled: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Refused {
    /// As typed, but redacted.
    pub text: String,
    /// The cluster after the `earlier` commands of the same step, which is what refused `command`.
    pub at: Cluster,
    pub earlier: Vec<Command>,
    pub command: Option<Command>,
    pub refusal: Refusal,
    /// Of those that a glob matched, the one that failed.
    pub member: Option<Name>,
}

impl Refused {
    /// Each is the whole step, to be run in its place.
    pub fn fixes(&self, cancel: &CancelToken) -> Vec<Fix> {
        let found =
            self.command.iter().flat_map(|command| fixes(&self.at, command, &self.refusal, cancel));
        found
            .map(|fix| Fix { commands: [self.earlier.clone(), fix.commands].concat(), ..fix })
            .collect()
    }
}

#[derive(Clone, Debug)]
pub enum Subject {
    Domain(DomainId),
    Job(JobId),
    /// By its name, with its task if it runs.
    Pod(Name, JobId, Option<TaskId>),
    Node(NodeId),
    Consumer(ConsumerId),
    Refusal(Arc<Refused>),
}

impl From<WorkId> for Subject {
    fn from(id: WorkId) -> Self {
        match id {
            WorkId::Domain(id) => Self::Domain(id),
            WorkId::Job(id) => Self::Job(id),
        }
    }
}

/// Everything that a report says.
#[derive(Clone, Debug)]
pub struct Dossier {
    pub path: PathBuf,
    pub before: Cluster,
    pub after: Cluster,
    pub script: Vec<String>,
    /// Each profile or shape, with how many more fit before and after.
    pub room: Vec<(Name, Unit, Option<Fit>, Fit)>,
    /// The loss of each node, and of each named zone, before and after.
    pub survival: [Vec<Failure>; 2],
    pub zone_survival: [Vec<Failure>; 2],
    /// Oldest first, and how many came before those.
    pub refusals: Vec<Arc<Refused>>,
    pub earlier_refusals: u64,
    pub scenario: Name,
    /// Only if there are several scenarios.
    pub comparison: Option<Comparison>,
    pub advice: Vec<Arc<Advice>>,
}

impl Answer {
    /// The refusal that this is, or that it explains.
    pub fn refusal(&self) -> Option<&Arc<Refused>> {
        if let Self::Refused(refused) | Self::Why(Subject::Refusal(refused), _) = self {
            Some(refused)
        } else {
            None
        }
    }

    pub fn advice(&self) -> Option<&Arc<Advice>> {
        match self {
            Self::Advice(advice) => Some(advice),
            Self::Accepted(accepted) => accepted.advice.as_ref(),
            _ => None,
        }
    }

    /// What it rests on that is not modelled.
    pub fn unsure(&self) -> Unsure {
        match self {
            Self::Accepted(accepted) => accepted.unsure.clone(),
            Self::Refused(refused) | Self::Why(Subject::Refusal(refused), _) => {
                refused.refusal.unsure()
            }
            Self::Why(Subject::Domain(id), cluster) => {
                preview_resume(cluster, WorkId::Domain(*id)).map(|it| it.unsure).unwrap_or_default()
            }
            Self::Why(Subject::Job(id), cluster)
                if let Some(fate) = cluster.fate(*id, &CancelToken::default()) =>
            {
                sbatch::start_caveats(cluster, &cluster.jobs[*id], &fate)
            }
            Self::Why(Subject::Job(id) | Subject::Pod(_, id, _), cluster) => {
                let started = preview_resume(cluster, WorkId::Job(*id))
                    .filter(|it| it.cluster.jobs[*id].waiting() == 0);
                started.map(|it| it.unsure).unwrap_or_default()
            }
            Self::Advice(advice) => advice.unsure(),
            Self::Compare(all) => all.summaries.iter().map(|standing| &standing.unsure).collect(),
            Self::Sbatch(ruling, _) => ruling.unsure.clone(),
            Self::When(when, _) => when.unsure.clone(),
            Self::Sifted(all, _) => all.unsure(),
            Self::Fit(_, fit, _) => fit.unsure.clone(),
            Self::Survive(failures, _) => unsure_of(failures),
            Self::Findings(_, cluster) => Unsure::about_load(cluster),
            Self::Grow(purchases, _) => purchases.assurance.unsure.clone(),
            Self::Capabilities(all, _) => {
                all.iter().flat_map(|row| &row.more).map(|fit| &fit.unsure).collect()
            }
            Self::Why(Subject::Node(_) | Subject::Consumer(_), _)
            | Self::Listing(..)
            | Self::Events(..)
            | Self::Size(..)
            | Self::Diff(..)
            | Self::Report(_)
            | Self::Switched(_)
            | Self::Replay(_)
            | Self::Reliefs(_)
            | Self::Wrote(_)
            | Self::WouldReplace(_)
            | Self::Replayed(_)
            | Self::Discarded(_) => Unsure::default(),
        }
    }

    /// The code of a refusal, or of a check that found something.
    pub fn reason(&self) -> Option<&'static str> {
        match self {
            Self::Refused(refused) => Some(refused.refusal.code()),
            Self::Advice(advice) => advice.reason(),
            Self::Sbatch(ruling, _) if ruling.outcome == sbatch::Outcome::Rejected => {
                Some("rejected")
            }
            Self::Reliefs(all) if all.iter().all(|it| it.count.is_none()) => Some("no_capacity"),
            Self::Survive(failures, _) if failures.iter().any(|failure| !failure.survives) => {
                Some("does_not_survive")
            }
            Self::Fit(query, fit, _)
                if fit.count.zip(query.at_least).is_some_and(|(count, wanted)| count < wanted) =>
            {
                Some("too_little_room")
            }
            Self::Grow(purchases, _)
                if purchases.kinds.iter().all(|purchase| purchase.count.is_none()) =>
            {
                Some("no_capacity")
            }
            _ => None,
        }
    }
}
