//! The answer to a request, as data that the CLI or the console has yet to format, and the function
//! that answers each question.

use std::path::PathBuf;
use std::sync::Arc;

use crate::engine::model::job::spec::JobSpec;
use crate::engine::{CancelToken, Cluster};
use crate::file::disk::shown_path;
use crate::language::row_filter::RowFilter;
use crate::language::{Listing, Question};
use crate::plan::advice::{Advice, Planner};
use crate::plan::capabilities::{Capability, capabilities};
use crate::plan::compare::Comparison;
use crate::plan::findings::{Finding, findings};
use crate::plan::fit::{Fit, FitQuery};
use crate::plan::grow::{Purchases, grow};
use crate::plan::replay;
use crate::plan::replay::{PurchaseForWait, Replay};
use crate::plan::sbatch::{Prediction, sbatch};
use crate::plan::survive::Failure;
use crate::plan::when::When;
use crate::usage::{JobUse, MatchReport, Meter, UseTable};
use crate::workspace::{
    Accepted, BlockedStep, LogEntry, Refused, Replayed, ReportContents, Subject, Switched,
    Workspace, WorkspaceError, WriteWarning,
};

/// An answer that needs the cluster in order to be formatted holds a copy of it, which costs almost
/// nothing. `report::answers` has the page, rows and JSON of each variant.
#[derive(Clone, Debug)]
pub enum Answer {
    Accepted(Box<Accepted>),
    Refused(Arc<Refused>),

    // The answers of `show`.
    Listing(Listing, Cluster),
    Events(imbl::Vector<Arc<LogEntry>>, Cluster),
    Blocked(Vec<BlockedStep>),
    Capabilities(Vec<Capability>, Cluster),
    Findings(Vec<Finding>, Cluster),
    Usage(Box<UseTable>, Cluster),
    /// One of the above with all its rows, and the filter to apply to them.
    Filtered(Box<Answer>, RowFilter),

    // The answers of the other questions.
    Advice(Arc<Advice>),
    Compare(Box<Comparison>),
    /// The cluster as it was opened, and as it is now.
    Diff(Box<Cluster>, Cluster),
    /// The name of an older file, its cluster, and the cluster as it is now.
    DiffWithFile(String, Box<Cluster>, Cluster),
    Fit(Box<FitQuery>, Fit, Cluster),
    Grow(Purchases, Cluster),
    GrowForLog(Vec<PurchaseForWait>),
    Replay(Box<Replay>),
    Sbatch(Box<Prediction>, Cluster),
    Size(Box<JobSpec>, Cluster),
    Survive(Vec<Failure>, Cluster),
    When(Box<When>, Cluster),
    Why(Subject, Cluster, Box<Meter>),

    // The answers of requests about files and scenarios.
    /// The report's file is not written until the CLI or the console completes the answer.
    Report(Box<ReportContents>),
    Switched(Switched),
    /// How the names of a history matched the cluster. `None` if the history was cleared.
    UsageRead(Option<Arc<MatchReport>>, Cluster),
    /// The use of the jobs in a `sacct` log.
    JobUse(Arc<JobUse>),
    Wrote(PathBuf, Vec<WriteWarning>),
    /// Nothing was written, for this reason. With `--force`, the file would be replaced.
    WouldReplace(String),
    Replayed(Replayed),
    /// This many journals of unsaved changes were deleted.
    Discarded(u64),
}

impl Answer {
    /// The refusal that this answer is, or that it explains.
    pub fn refusal(&self) -> Option<&Arc<Refused>> {
        if let Self::Refused(refused) | Self::Why(Subject::Refusal(refused), ..) = self {
            Some(refused)
        } else {
            None
        }
    }

    /// Records the environment variables that went into an accepted change.
    pub(super) fn with_variables(mut self, variables: Vec<&'static str>) -> Self {
        if let Self::Accepted(accepted) = &mut self {
            accepted.variables = variables;
        }
        self
    }

    /// The plan that this answer offers, or that it has applied.
    pub fn advice(&self) -> Option<&Arc<Advice>> {
        if let Self::Advice(advice) = self {
            Some(advice)
        } else if let Self::Accepted(accepted) = self {
            accepted.advice.as_ref()
        } else {
            None
        }
    }
}

impl Workspace {
    /// Answers a question, and changes nothing. `text` is the question as it was typed. An error is
    /// bad input or a file that cannot be read; a refusal is an answer.
    pub fn ask(
        &self,
        text: &str,
        question: &Question,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let cluster = self.cluster().clone();
        let advise = |planner: &Planner| {
            let advice = planner.run(self.cluster(), &self.usage, cancel);
            advice.map(|advice| Answer::Advice(advice.into()))
        };
        let answer = match question {
            Question::Show(listing) => Ok(Answer::Listing(*listing, cluster)),
            Question::Events => Ok(Answer::Events(self.log.clone(), cluster)),
            Question::Blocked => Ok(Answer::Blocked(self.blocked_steps(self.scenario()))),
            Question::Capabilities => {
                capabilities(&cluster, cancel).map(|all| Answer::Capabilities(all, cluster))
            }
            Question::Findings => {
                findings(&cluster, &self.meter(), cancel).map(|all| Answer::Findings(all, cluster))
            }
            Question::Usage => {
                Ok(Answer::Usage(UseTable::of(&cluster, &self.meter()).into(), cluster))
            }
            Question::Filtered(show, filter) => match self.ask(text, show, cancel)? {
                refused @ Answer::Refused(_) => Ok(refused),
                whole => Ok(Answer::Filtered(whole.into(), filter.clone())),
            },

            Question::Compare(compare) => {
                let comparison =
                    compare.run(self.scenarios(), &self.usage, self.job_log.as_ref(), cancel);
                comparison.map(|comparison| Answer::Compare(comparison.into()))
            }
            Question::Diff(None) => Ok(Answer::Diff(self.base.cluster.clone().into(), cluster)),
            Question::Diff(Some(path)) => {
                let older = self.read_older_cluster(path, cancel)?;
                Ok(Answer::DiffWithFile(shown_path(path), older.into(), cluster))
            }
            Question::Fit(query) => {
                let query = Box::new(self.read_query(query)?);
                query.run(&cluster, cancel).map(|fit| Answer::Fit(query, fit, cluster))
            }
            Question::Grow { script, work, like, margin, mix } => {
                let commands = self.coming_work(script.as_deref(), work)?;
                if *mix {
                    advise(&Planner::Mix { script: commands, likes: like.clone(), margin: *margin })
                } else {
                    grow(&cluster, &commands, like, *margin, cancel)
                        .map(|purchases| Answer::Grow(purchases, cluster))
                }
            }
            Question::GrowForLog { log, like, wait } => {
                let log = match log {
                    Some(path) => self.read_job_log(path)?,
                    None => self.job_log.clone().ok_or(WorkspaceError::NoJobLog)?,
                };
                replay::grow(&cluster, &log, like, *wait, cancel).map(Answer::GrowForLog)
            }
            Question::Plan(planner) => advise(planner),
            Question::Replay { log, group } => {
                let log = self.read_job_log(log)?;
                replay::replay(&cluster, &log, group.as_ref(), cancel)
                    .map(|replay| Answer::Replay(replay.into()))
            }
            Question::Sbatch(line) => {
                let prediction = sbatch(&cluster, &self.read_submission(line)?, cancel);
                prediction.map(|prediction| Answer::Sbatch(prediction.into(), cluster))
            }
            Question::Size(options) => {
                cluster.job_spec(options).map(|spec| Answer::Size(spec.into(), cluster))
            }
            Question::Survive(drill) => {
                let has_changes = self.state().working_steps().next().is_some();
                let failures = if has_changes && cluster.system().runs_vms() {
                    drill.run_and_compare(&cluster, &self.base.cluster, cancel)
                } else {
                    drill.run(&cluster, cancel)
                };
                failures.map(|failures| Answer::Survive(failures, cluster))
            }
            Question::When { kind, name } => {
                self.when(*kind, name, cancel).map(|when| Answer::When(when.into(), cluster))
            }
            Question::Why { name: None, .. } => {
                let last =
                    self.explainable_refusals().next().ok_or(WorkspaceError::NothingRefused)?;
                Ok(Answer::Why(Subject::Refusal(last.clone()), cluster, Box::default()))
            }
            Question::Why { kind, name: Some(name), group } => self
                .subject(*kind, name, group.as_ref())
                .map(|subject| Answer::Why(subject, cluster, self.meter().into())),
        };
        Ok(answer.unwrap_or_else(|refusal| Answer::Refused(self.refuse(text, refusal))))
    }
}
