//! An open cluster, on which requests are run.
//!
//! A workspace is a *base*, which is the cluster as it was read; *scenarios*, each a history of
//! typed steps on top of the base; and a *journal* of the steps that are not saved yet. Copying a
//! workspace is cheap, so slow work can run on a copy in another thread.

mod answer;
mod blocked;
mod changes;
mod conflicts;
mod error;
mod follow;
mod history;
mod import_again;
mod inputs;
mod journal;
mod log;
mod measured;
mod origin;
mod outcomes;
mod outputs;
mod plans;
mod question_files;
mod real;
mod rebased;
mod recover;
mod replay_report;
mod report_contents;
mod scenarios;
mod source;
mod stored;
mod subjects;
mod switch;
#[cfg(test)]
mod tests;
mod unsaved;

use std::sync::Arc;

pub use answer::Answer;
pub use blocked::{BlockedStep, StepNews};
pub use error::{ReplayError, WorkspaceError};
pub use follow::{Follower, Reading, Update};
pub use import_again::{Changes, Written, write_import};
pub use journal::Journal;
pub use log::{LogEntry, Logged};
pub use origin::{Origin, sample_or_file};
pub use outcomes::{Accepted, Refused, Replayed, Switched, WriteWarning};
pub use report_contents::ReportContents;
pub use source::Source;
pub use subjects::Subject;

use crate::engine::{CancelToken, Cluster, Name};
use crate::file;
use crate::file::scenarios::Stored;
use crate::language::sbatch::Environment;
use crate::language::script::Statement;
use crate::language::{Question, Request};
use crate::plan::compare;
use crate::plan::compare::Compare;
use crate::plan::replay::Log;
use crate::usage::Usage;
use crate::workspace::conflicts::Conflicts;
use crate::workspace::history::State;
use crate::workspace::plans::ShownPlan;
use crate::workspace::scenarios::Scenarios;
use crate::workspace::unsaved::Saved;

#[derive(Clone)]
pub struct Workspace {
    pub source: Arc<Source>,
    /// The cluster as it was read from the source, with no steps.
    base: State,
    scenarios: Scenarios,
    saved: Arc<Saved>,
    conflicts: Arc<Conflicts>,
    journal: Option<Journal>,
    usage: Usage,

    pub log: imbl::Vector<Arc<LogEntry>>,
    /// How many refusals were too old to stay in the log.
    forgotten_refusals: u64,
    /// The newest refusal, if it was only previewed and so is not in the log.
    previewed_refusal: Option<Arc<Refused>>,
    /// The newest plan of each kind. The newest of all is last.
    plans: Vec<ShownPlan>,
    /// The options of the last `compare`, with the growth of any later `forecast`. A report uses
    /// them to compare the scenarios.
    pub comparing: Compare,
    /// The job log that was last replayed, which `compare` and `grow --wait` replay too.
    pub job_log: Option<Arc<Log>>,

    /// Whether a person is at the console, who can be asked before a file is replaced.
    pub is_attended: bool,
    /// The pasted manifest that the file name `-` stands for in the console.
    pub pasted: Option<Arc<str>>,
    /// The environment variables that `sbatch` reads as options.
    pub sbatch_environment: Environment,
}

impl Workspace {
    pub fn open(origin: Origin, cancel: &CancelToken) -> Result<Self, WorkspaceError> {
        let (source, cluster, stored) = Source::open(origin, cancel)?;
        let mut workspace = Self::new(source, cluster, stored, cancel)?;
        workspace.add_history_of_sample();
        Ok(workspace)
    }

    fn new(
        source: Source,
        cluster: Cluster,
        stored: Vec<Stored>,
        cancel: &CancelToken,
    ) -> Result<Self, WorkspaceError> {
        let usage = match source.measured() {
            Some(present) => Usage::default().with_present(present.as_ref().clone(), &cluster),
            None => Usage::default(),
        };
        let base = State::base(cluster);
        let scenarios = Scenarios::load(&base, stored, cancel)?;
        Ok(Self {
            source: source.into(),
            saved: Saved::of(&scenarios).into(),
            base,
            scenarios,
            conflicts: Arc::default(),
            journal: None,
            usage,
            log: imbl::Vector::new(),
            forgotten_refusals: 0,
            previewed_refusal: None,
            plans: Vec::new(),
            comparing: Compare::default(),
            job_log: None,
            is_attended: false,
            pasted: None,
            sbatch_environment: Environment::read(&|name| std::env::var(name).ok()),
        })
    }

    /// The present state of the open scenario.
    fn state(&self) -> &State {
        self.scenarios.open().state()
    }

    /// The cluster of the open scenario.
    pub fn cluster(&self) -> &Cluster {
        &self.state().cluster
    }

    /// A number that changes whenever the cluster or the list of scenarios does. An undo brings
    /// back the earlier number.
    pub fn revision(&self) -> u64 {
        self.scenarios.generation().number() << 32 | self.state().id.number()
    }

    /// The name of the open scenario.
    pub fn scenario(&self) -> &Name {
        &self.scenarios.open().name
    }

    pub fn scenario_names(&self) -> impl ExactSizeIterator<Item = &Name> {
        self.scenarios.iter().map(|scenario| &scenario.name)
    }

    /// The scenarios in the form that `compare` takes.
    pub fn scenarios(&self) -> Vec<compare::Scenario> {
        let for_comparing = |scenario: &scenarios::Scenario| compare::Scenario {
            name: scenario.name.clone(),
            cluster: scenario.state().cluster.clone(),
            is_current: scenario.name == *self.scenario(),
            refused_commands: scenario.state().blocked_steps().map(|step| step.shown()).collect(),
        };
        self.scenarios.iter().map(for_comparing).collect()
    }

    /// Runs a request, which was typed as `text`. An error is bad input, or a failed read or write.
    /// A refused change is an answer, not an error.
    pub fn run(
        &mut self,
        text: &str,
        request: &Request,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        if let Some(overwrite_risk) = self.overwrite_risk(request) {
            return if self.is_attended {
                Ok(Answer::WouldReplace(overwrite_risk.to_string()))
            } else {
                Err(WorkspaceError::WouldReplace(overwrite_risk))
            };
        }
        if let Request::Ask(Question::Compare(compare)) = request {
            self.comparing = compare.clone();
        }
        let revision = self.revision();
        let answer = self.answer(text, request, cancel)?;
        if let Answer::Replay(replay) = &answer {
            self.job_log = Some(replay.log.clone());
        }
        if let Some(advice) = answer.advice() {
            self.remember_advice(revision, advice.clone());
        }
        Ok(answer)
    }

    /// Runs one command of a script, after upgrading it if an earlier release may have written it.
    pub fn run_statement(
        &mut self,
        statement: &Statement,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let mut request = statement.request.clone();
        if statement.is_stored {
            request = file::migrate::request(request, self.cluster());
        }
        self.run(&statement.text, &request, cancel)
    }

    fn answer(
        &mut self,
        text: &str,
        request: &Request,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        match request {
            Request::Change { change, dry_run: true } => {
                let (change, variables) = self.read_change(change)?;
                let answer = self.preview(text, &change, cancel).with_variables(variables);
                if let Answer::Refused(refused) = &answer {
                    self.write_log(text, Err(refused.clone()));
                }
                Ok(answer)
            }
            Request::Change { change, dry_run: false } => {
                let (change, variables) = self.read_change(change)?;
                Ok(self.change(text, &change, cancel).with_variables(variables))
            }
            Request::Ask(question) => self.ask(text, question, cancel),
            Request::Save { path, .. } => self.save(path.as_deref()),
            Request::ExportScript { path, native: false, .. } => {
                self.write_script(path)?;
                Ok(Answer::Wrote(path.clone(), Vec::new()))
            }
            Request::ExportScript { path, native: true, .. } => {
                self.write_native_script(text, path, cancel)
            }
            Request::Scenario(name, switch) => self.switch(text, name, switch),
            Request::Report { path, .. } => Ok(self
                .report(path, cancel)
                .unwrap_or_else(|refusal| Answer::Refused(self.refuse(text, refusal)))),
            Request::Write { path, text, .. } => {
                file::replace(path, text.as_bytes())?;
                Ok(Answer::Wrote(path.clone(), Vec::new()))
            }
            Request::Recover { discard: true, .. } => self.discard_journals(),
            Request::Recover { discard: false, force } => self.recover(*force, cancel),
            Request::Usage(source) => self.read_usage(source, cancel),
            Request::Refresh => self.refresh(cancel),
            Request::Open(_) => Err(WorkspaceError::OpenInScript),
        }
    }

    /// Goes back to the scenarios and the log of an earlier copy of this workspace, as a tour does.
    pub fn rewind(&mut self, earlier: Self) {
        self.scenarios = earlier.scenarios;
        self.log = earlier.log;
    }
}
