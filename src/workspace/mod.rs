//! An open cluster: it runs requests, and keeps undo, the log and the journal. Copying one is
//! cheap, so long work can run on a copy in another thread.

mod answer;
mod error;
mod journal;
mod manifests;
mod outputs;
mod questions;
mod records;
mod recover;
mod refresh;
mod replay;
mod scenarios;
mod source;
mod stored;
mod submissions;
mod timeline;

use std::path::PathBuf;
use std::sync::Arc;

pub use answer::{Accepted, Answer, Dossier, Refused, Replayed, Subject, Switched};
pub use error::{RecoveryError, WorkspaceError};
pub use journal::Journal;
pub use source::{Origin, Source, sample_or_file};

use crate::engine::event::Events;
use crate::engine::refusal::Invalid;
use crate::engine::settings::Spec;
use crate::engine::units::{Seconds, Time};
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::file;
use crate::file::describe::stated_node;
use crate::language::request::Change;
use crate::language::script::Statement;
use crate::language::{Question, Request, quote, redact};
use crate::plan::advice::{Advice, Planner};
use crate::plan::compare::Compare;
use crate::plan::replay::Log;
use crate::sources::host::{Probe, View};
use crate::workspace::records::Record;
use crate::workspace::scenarios::{Shelf, Version};
use crate::workspace::timeline::Timeline;

const LOG_ENTRIES: usize = 1000;

#[derive(Clone, Debug)]
pub struct LogEntry {
    pub at: Time,
    pub text: String,
    pub outcome: Result<Events, Arc<Refused>>,
}

#[derive(Clone)]
pub struct Workspace {
    pub source: Arc<Source>,
    /// That of the scenario that is open.
    timeline: Timeline,
    shelf: Shelf,
    pub log: imbl::Vector<Arc<LogEntry>>,
    /// Refusals that the log has had to let go.
    forgotten_refusals: u64,
    /// The newest refusal, if it was only previewed and so is not in the log.
    previewed_refusal: Option<Arc<Refused>>,
    /// The newest plan of each kind, the last one last, with the revision that it is for.
    advice: Vec<(u64, Arc<Advice>)>,
    /// How scenarios were last compared, with the growth of any later forecast. A report compares
    /// them so too.
    pub comparing: Compare,
    /// The log that was last replayed, which `compare` and `grow --wait` replay too.
    pub job_log: Option<Arc<Log>>,
    /// Each scenario as it is on disk, or was opened.
    saved: Arc<Vec<(Version, Timeline)>>,
    journal: Option<Journal>,
    /// Somebody is there to be asked before a file is replaced.
    pub is_attended: bool,
    /// The manifest that `-` stands for in the console.
    pub pasted: Option<Arc<str>>,
}

impl Workspace {
    pub fn open(origin: Origin, cancel: &CancelToken) -> Result<Self, WorkspaceError> {
        let (source, cluster, scenarios) = Source::open(origin, cancel)?;
        let mut workspace = Self {
            source: source.into(),
            timeline: Timeline::new(cluster),
            log: imbl::Vector::new(),
            forgotten_refusals: 0,
            previewed_refusal: None,
            shelf: Shelf::new(0),
            advice: Vec::new(),
            comparing: Compare::default(),
            job_log: None,
            saved: Arc::default(),
            journal: None,
            is_attended: false,
            pasted: None,
        };
        workspace.open_stored(scenarios, cancel)?;
        Ok(workspace)
    }

    /// From now on, changes are journalled in `folder`.
    pub fn journal_in(&mut self, folder: PathBuf) {
        self.journal = Some(Journal::new(folder, &self.source, self.scenario()));
    }

    pub fn journal(&self) -> Option<&Journal> {
        self.journal.as_ref()
    }

    pub fn cluster(&self) -> &Cluster {
        &self.timeline.now.cluster
    }

    /// Differs whenever the cluster does, or the scenarios do.
    pub fn revision(&self) -> u64 {
        self.shelf.generation << 32 | self.timeline.now.revision
    }

    pub fn is_unsaved(&self) -> bool {
        !self.versions().iter().eq(self.saved.iter().map(|(version, _)| version))
    }

    fn mark_saved(&mut self) {
        let timelines = self.timelines().map(|(_, timeline)| timeline.branch());
        self.saved = Arc::new(self.versions().into_iter().zip(timelines).collect());
    }

    /// The scenarios that are on disk, and have been dropped since.
    fn dropped_since_saving(&self) -> impl Iterator<Item = &Name> {
        self.saved
            .iter()
            .map(|((name, ..), _)| name)
            .filter(|name| self.timeline_of(name).is_none())
    }

    /// `text` is the request as typed. An error is bad input or a failed read or write; a refusal
    /// is an answer.
    pub fn run(
        &mut self,
        text: &str,
        request: &Request,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        if let Some(objection) = self.objection(request) {
            return if self.is_attended {
                Ok(Answer::WouldReplace(objection))
            } else {
                Err(WorkspaceError::WouldReplace { objection })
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
        answer
            .advice()
            .into_iter()
            .for_each(|advice| self.remember_advice(revision, advice.clone()));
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
                let answer = self.preview(text, &self.read_change(change)?, cancel);
                if let Answer::Refused(refused) = &answer {
                    self.write_log(text, Err(refused.clone()));
                }
                Ok(answer)
            }
            Request::Change { change, dry_run: false } => {
                Ok(self.change(text, &self.read_change(change)?, cancel))
            }
            Request::Ask(question) => self.ask(text, question, cancel),
            Request::Save { path, .. } => self.save(path.as_deref()).map(Answer::Wrote),
            Request::Script { path, native: false, .. } => {
                self.write_script(path).map(|()| Answer::Wrote(path.clone()))
            }
            Request::Script { path, .. } => {
                self.write_native(path, cancel).map(|()| Answer::Wrote(path.clone()))
            }
            Request::Scenario(name, switch) => self.switch(text, name, switch),
            Request::Report { path, .. } => Ok(self
                .dossier(path, cancel)
                .unwrap_or_else(|refusal| Answer::Refused(self.refuse(text, refusal)))),
            Request::Write { path, text, .. } => {
                file::replace(path, text.as_bytes())?;
                Ok(Answer::Wrote(path.clone()))
            }
            Request::Recover { discard: true, .. } => self.discard_journals(),
            Request::Recover { force, .. } => self.recover(*force, cancel),
            Request::Refresh => self.refresh(cancel),
            Request::Open(_) => Err(WorkspaceError::OpenInScript),
        }
    }

    fn refuse(&self, text: &str, refusal: Refusal) -> Arc<Refused> {
        Arc::new(Refused {
            text: redact(text),
            at: self.cluster().clone(),
            earlier: Vec::new(),
            command: None,
            refusal,
            member: None,
        })
    }

    /// The same call as a change, with the result dropped.
    pub fn preview(&self, text: &str, change: &Change, cancel: &CancelToken) -> Answer {
        let mut copy = Self { journal: None, ..self.clone() };
        let change = match self.read_change(change) {
            Ok(change) => change,
            Err(cause) => {
                return Answer::Refused(
                    self.refuse(
                        text,
                        Invalid::Unread {
                            file: text.into(),
                            cause: Some(cause.to_string().into()),
                        }
                        .into(),
                    ),
                );
            }
        };
        match copy.change(text, &change, cancel) {
            Answer::Accepted(accepted) => {
                Answer::Accepted(Box::new(Accepted { dry_run: true, ..*accepted }))
            }
            other => other,
        }
    }

    fn change(&mut self, text: &str, change: &Change, cancel: &CancelToken) -> Answer {
        let before = self.cluster().clone();
        let accepted = match change {
            Change::Commands(commands) => self.apply(text, commands, cancel),
            Change::Plan(planner) => planner
                .run(&before, cancel)
                .map_err(|refusal| self.refuse(text, refusal))
                .map(|advice| {
                    let outcome = advice.plan.outcome.clone();
                    if !advice.plan.commands.is_empty() {
                        self.push(&advice.plan.commands, outcome.cluster.clone());
                    }
                    Accepted { advice: Some(advice.into()), ..Accepted::new(&before, outcome) }
                }),
            Change::Sbatch(_) => {
                Err(self.refuse(text, Invalid::Unread { file: text.into(), cause: None }.into()))
            }
            Change::Undo | Change::Redo | Change::Reset => self
                .travel(change)
                .map_err(|refusal| self.refuse(text, refusal))
                .map(|lines| Accepted {
                    travelled: Some(lines),
                    ..Accepted::new(&before, Outcome::unchanged(self.cluster()))
                }),
        };
        let answer =
            accepted.map_or_else(Answer::Refused, |accepted| Answer::Accepted(Box::new(accepted)));
        match &answer {
            Answer::Accepted(accepted) => self.write_log(text, Ok(accepted.events.clone())),
            Answer::Refused(refused) if !cancel.is_cancelled() => {
                self.write_log(text, Err(refused.clone()))
            }
            _ => {}
        }
        answer
    }

    /// Makes a refusal that was only previewed the one that `why` explains.
    pub fn remember(&mut self, refused: Arc<Refused>) {
        self.previewed_refusal = Some(refused);
    }

    /// `report` asks the same question again, and `script --native` writes the plan if it is still
    /// to be applied.
    pub fn remember_advice(&mut self, revision: u64, advice: Arc<Advice>) {
        if let Planner::Forecast(forecast) = &advice.planner {
            self.comparing.forecast = forecast.clone();
        }
        self.advice.retain(|(_, old)| !old.planner.is_like(&advice.planner));
        self.advice.push((revision, advice));
    }

    fn write_log(&mut self, text: &str, outcome: Result<Events, Arc<Refused>>) {
        self.previewed_refusal.take_if(|_| outcome.is_err());
        self.log.push_back(Arc::new(LogEntry {
            at: self.cluster().now(),
            text: redact(text),
            outcome,
        }));
        if self.log.len() > LOG_ENTRIES {
            self.forgotten_refusals +=
                u64::from(self.log.pop_front().is_some_and(|entry| entry.outcome.is_err()));
        }
    }

    /// `--like host` becomes this machine's figures here, so that a script or journal replays the
    /// same anywhere.
    fn resolve(&self, command: &Command) -> Command {
        let is_host = |like: &str| {
            like.eq_ignore_ascii_case("host") && self.cluster().template(&like.into()).is_err()
        };
        if let Command::AddNode { name, like: Some(like), options, zones } = command
            && is_host(like)
            && let Ok(mut probe) = Probe::new()
        {
            let options = stated_node(&probe.read().spec(View::Honest).with(options));
            return Command::AddNode {
                name: name.clone(),
                like: None,
                options,
                zones: zones.clone(),
            };
        }
        self.read_command(command).unwrap_or_else(|_| command.clone())
    }

    fn apply(
        &mut self,
        text: &str,
        commands: &[Command],
        cancel: &CancelToken,
    ) -> Result<Accepted, Arc<Refused>> {
        let (before, commands) = (
            self.cluster().clone(),
            commands.iter().map(|command| self.resolve(command)).collect::<Vec<_>>(),
        );
        let mut outcome = Outcome::unchanged(&before);
        for (at, command) in commands.iter().enumerate() {
            match outcome.cluster.judge(command, cancel) {
                Ok(next) => outcome.then(next),
                Err(refusal) => {
                    let member = refusal.member(command).cloned();
                    // A fix for a command in the middle would say nothing of those after it.
                    let command = Some(command.clone()).filter(|_| at + 1 == commands.len());
                    return Err(Arc::new(Refused {
                        text: redact(text),
                        at: outcome.cluster,
                        earlier: commands[..at].to_vec(),
                        command,
                        refusal,
                        member,
                    }));
                }
            }
        }
        self.push(&commands, outcome.cluster.clone());
        let passed_over = commands.iter().find_map(|it| {
            if let Command::Apply(manifest) = it {
                Some(manifest.passed_over.clone())
            } else {
                None
            }
        });
        Ok(Accepted { passed_over, ..Accepted::new(&before, outcome) })
    }

    fn push(&mut self, commands: &[Command], cluster: Cluster) {
        let lines: Vec<_> = commands.iter().map(|command| format!("{command:#}")).collect();
        self.timeline.push(&lines, cluster);
        self.forget_redo();
        self.record(Record::Do(lines));
    }

    fn travel(&mut self, change: &Change) -> Result<Vec<String>, Refusal> {
        let dropping = |name: &Name| vec![format!("scenario {} --drop", quote(name))];
        let (lines, record) = match change {
            Change::Undo if let Some(name) = self.undo_drop() => (dropping(&name), Record::Restore),
            Change::Redo if let Some(name) = self.redo_drop() => {
                (dropping(&name), Record::Drop(name.to_string()))
            }
            Change::Undo => (self.timeline.undo().ok_or(Refusal::NothingToUndo)?, Record::Undo),
            Change::Redo => (self.timeline.redo().ok_or(Refusal::NothingToRedo)?, Record::Redo),
            _ => (self.timeline.reset(), Record::Reset),
        };
        self.record(record);
        // A manifest's objects are for replaying, not for reading.
        Ok(lines
            .into_iter()
            .map(|line| {
                line.split_once(" --entry ").map_or(line.clone(), |(short, _)| short.to_owned())
            })
            .collect())
    }

    /// One beat of the console's clock. An unbroken run of them is one undo step.
    pub fn tick(&mut self, seconds: Seconds, continues: bool, cancel: &CancelToken) -> Answer {
        let (before, command) = (self.cluster().clone(), Command::Advance(seconds));
        match before.apply(&command, cancel) {
            Ok(outcome) => {
                let continued = self.timeline.tick(seconds, continues, outcome.cluster.clone());
                self.record(Record::Clock { seconds, continued });
                if !outcome.events.list.is_empty() {
                    self.write_log("", Ok(outcome.events.clone()));
                }
                Answer::Accepted(Box::new(Accepted::new(&before, outcome)))
            }
            Err(refusal) => Answer::Refused(self.refuse(&command.to_string(), refusal)),
        }
    }

    fn record(&self, record: Record) {
        self.record_all(&[record]);
    }

    fn record_all(&self, records: &[Record]) {
        if let Some(journal) = &self.journal {
            journal.record(records, || self.whole_record());
        }
    }

    /// All that is open, for a journal whose records do not lead to it.
    fn whole_record(&self) -> Result<Vec<Record>, file::RenderError> {
        let (mut records, has_others) = (Vec::new(), self.shelf.generation > 0);
        records.extend(self.dropped_since_saving().map(|name| Record::Drop(name.to_string())));
        for (name, timeline) in self.timelines() {
            records.extend(has_others.then(|| Record::Switch(name.to_string())));
            records.push(Record::Cluster {
                text: file::render(&timeline.now.cluster, None)?,
                script: timeline.script(),
            });
        }
        records.extend(has_others.then(|| Record::Switch(self.scenario().to_string())));
        Ok(records)
    }

    /// Goes back to an earlier copy of this workspace, as a tour does. Revisions are never used
    /// twice.
    pub fn rewind(&mut self, earlier: Self) {
        self.timeline.rewind(earlier.timeline);
        // The revisions of a scenario that is gone may come again, but not with the same
        // generation.
        let generation = self.shelf.generation + u64::from(self.shelf.generation > 0);
        (self.log, self.shelf) = (earlier.log, earlier.shelf);
        self.shelf.generation = generation;
    }

    /// Ends the journal. True if it is kept, because it holds changes that are not saved.
    ///
    /// Each of `postponed` is a step that there was no time to run; `recover` will judge it.
    pub fn close(&self, postponed: &[Vec<Command>]) -> bool {
        let Some(journal) = &self.journal else { return false };
        if self.is_unsaved() {
            // If earlier changes could not be written, this is their last chance.
            journal.record(&[], || self.whole_record());
        } else {
            journal.restart(&self.source, self.scenario());
        }
        if journal.failure().is_none() {
            let step = |commands: &Vec<_>| {
                Record::Do(
                    commands.iter().map(|command| format!("{:#}", self.resolve(command))).collect(),
                )
            };
            journal.record(&postponed.iter().map(step).collect::<Vec<_>>(), || self.whole_record());
        }

        journal.sync()();
        (self.is_unsaved() || !postponed.is_empty()) && journal.failure().is_none()
    }
}
