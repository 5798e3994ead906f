//! Questions about the open cluster. None changes it.

use std::path::Path;
use std::sync::Arc;

use crate::engine::refusal::Kind;
use crate::engine::{CancelToken, Command, Name, Refusal};
use crate::file;
use crate::file::disk::shown_path;
use crate::file::{MOST_BYTES, TextFile};
use crate::language::request::Change;
use crate::language::script::parse_script;
use crate::language::text::nearest;
use crate::language::{Question, Request};
use crate::plan::advice::{Advice, Planner};
use crate::plan::capabilities::capabilities;
use crate::plan::consolidate::Consolidate;
use crate::plan::findings::findings;
use crate::plan::fit::FitQuery;
use crate::plan::fit::typical::standard_units;
use crate::plan::forecast::Forecast;
use crate::plan::grow::grow;
use crate::plan::sbatch::sbatch;
use crate::plan::survive::{Drill, named_zones};
use crate::plan::{replay, when};
use crate::sources::job_log;
use crate::workspace::{Answer, Dossier, Subject, Workspace, WorkspaceError};

/// On a larger cluster, a report has only the plans that were asked for.
const MOST_NODES_UNASKED: usize = 1000;

/// The changes of a script; its questions are passed over.
fn read_changes(path: &Path) -> Result<Vec<Command>, WorkspaceError> {
    let or_log = |error| match job_log::read(path) {
        Ok(_) => WorkspaceError::JobLogWithoutWait(path.to_owned()),
        Err(_) => WorkspaceError::Script(error),
    };
    let mut all = Vec::new();
    for statement in
        parse_script(&shown_path(path), &TextFile::read(path, MOST_BYTES)?.text).map_err(or_log)?
    {
        match statement.request {
            Request::Change { change: Change::Commands(commands), dry_run: false } => {
                all.extend(commands)
            }
            Request::Change { dry_run: false, .. } | Request::Scenario(..) => {
                return Err(WorkspaceError::NotAPlainChange {
                    path: path.to_owned(),
                    statement: statement.text,
                });
            }
            _ => {}
        }
    }
    Ok(all)
}

impl Workspace {
    /// In the console, a read of standard input or of a device would take the keys, or never end.
    pub(super) fn readable<'a>(&self, path: &'a Path) -> Result<&'a Path, WorkspaceError> {
        match self.is_attended && (path == Path::new("-") || file::is_stream(path)) {
            true => Err(WorkspaceError::NotAFile(path.to_owned())),
            false => Ok(path),
        }
    }

    pub fn ask(
        &self,
        text: &str,
        question: &Question,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let cluster = self.cluster().clone();
        let advise = |planner: &Planner| {
            planner.run(self.cluster(), cancel).map(|advice| Answer::Advice(advice.into()))
        };
        let answer = match question {
            Question::Events => Ok(Answer::Events(self.log.clone(), cluster)),
            Question::Show(listing) => Ok(Answer::Listing(*listing, cluster)),
            Question::Capabilities => {
                capabilities(&cluster, cancel).map(|all| Answer::Capabilities(all, cluster))
            }
            Question::Findings => {
                findings(&cluster, cancel).map(|all| Answer::Findings(all, cluster))
            }
            Question::Size(options) => {
                cluster.job_spec(options).map(|spec| Answer::Size(Box::new(spec), cluster))
            }
            Question::Why { name: None, .. } => {
                let last =
                    self.explainable_refusals().next().ok_or(WorkspaceError::NothingRefused)?;
                Ok(Answer::Why(Subject::Refusal(last.clone()), cluster))
            }
            Question::Why { kind, name: Some(name), group } => self
                .subject(*kind, name, group.as_ref())
                .map(|subject| Answer::Why(subject, cluster)),
            Question::Fit(query) => {
                let query = Box::new(self.read_query(query)?);
                query.run(&cluster, cancel).map(|fit| Answer::Fit(query, fit, cluster))
            }
            Question::Survive(drill) => {
                drill.run(&cluster, cancel).map(|failures| Answer::Survive(failures, cluster))
            }
            Question::When { kind, name } => {
                let is = |wanted| kind.is_none_or(|kind| kind == wanted);
                let found = match (
                    cluster.jobs.id(name).filter(|_| is(Kind::Job)),
                    cluster.nodes.id(name).filter(|_| is(Kind::Node)),
                ) {
                    (Some(id), _) => when::job(&cluster, id, cancel),
                    (_, Some(id)) => when::node(&cluster, id, cancel),
                    _ => {
                        let is_like_node =
                            nearest(name, cluster.nodes.values().map(|node| &*node.name)).is_some();
                        Err(Refusal::not_found(
                            kind.unwrap_or(if is_like_node { Kind::Node } else { Kind::Job }),
                            name,
                        ))
                    }
                };
                found.map(|when| Answer::When(when.into(), cluster))
            }
            Question::Replay { log, group } => replay::replay(
                &cluster,
                &job_log::read(self.readable(log)?)?.into(),
                group.as_ref(),
                cancel,
            )
            .map(|it| Answer::Replay(it.into())),
            Question::GrowForLog { log, like, wait } => {
                let log = log
                    .as_deref()
                    .map(|path| self.readable(path))
                    .transpose()?
                    .map(job_log::read)
                    .transpose()?
                    .map(Arc::new)
                    .or(self.job_log.clone());
                replay::grow(&cluster, &log.ok_or(WorkspaceError::NoJobLog)?, like, *wait, cancel)
                    .map(Answer::Reliefs)
            }
            Question::Sbatch(line) => sbatch(&cluster, &self.read_submission(line)?, cancel)
                .map(|ruling| Answer::Sbatch(ruling.into(), cluster)),
            Question::Plan(planner) => advise(planner),
            Question::Compare(compare) => compare
                .run(self.scenarios(), self.job_log.as_ref(), cancel)
                .map(|all| Answer::Compare(all.into())),
            Question::Grow { script, work, like, margin, mix } => {
                let read =
                    script.as_deref().map(|path| read_changes(self.readable(path)?)).transpose()?;
                let read = file::migrate::commands(read.unwrap_or_default(), &cluster);
                let commands: Vec<_> = read
                    .iter()
                    .chain(work)
                    .map(|command| self.read_command(&self.resolve(command)))
                    .collect::<Result<_, _>>()?;
                match mix {
                    true => advise(&Planner::Mix {
                        script: commands,
                        likes: like.clone(),
                        margin: *margin,
                    }),
                    false => grow(&cluster, &commands, like, *margin, cancel)
                        .map(|purchases| Answer::Grow(purchases, cluster)),
                }
            }
            Question::Sifted(all, sieve) => match self.ask(text, all, cancel)? {
                refused @ Answer::Refused(_) => Ok(refused),
                all => Ok(Answer::Sifted(Box::new(all), sieve.clone())),
            },
            Question::Diff => Ok(Answer::Diff(self.base.cluster.clone().into(), cluster)),
        };
        Ok(answer.unwrap_or_else(|refusal| Answer::Refused(self.refuse(text, refusal))))
    }

    /// Newest first.
    pub fn refusals(&self) -> impl Iterator<Item = &Arc<crate::workspace::Refused>> {
        self.log.iter().rev().filter_map(|entry| entry.outcome.as_ref().err())
    }

    fn explainable_refusals(&self) -> impl Iterator<Item = &Arc<crate::workspace::Refused>> {
        self.previewed_refusal.iter().chain(self.refusals())
    }

    /// The thing so named, or else the last refusal of a command about that name.
    fn subject(
        &self,
        kind: Option<Kind>,
        name: &Name,
        group: Option<&Name>,
    ) -> Result<Subject, Refusal> {
        let cluster = self.cluster();
        let find = |kind| match kind {
            Kind::Domain => cluster.domains.id(name).map(Subject::Domain),
            Kind::Job => cluster.jobs.id(name).map(Subject::Job),
            Kind::Node => cluster.nodes.id(name).map(Subject::Node),
            _ => {
                let by_label =
                    || if group.is_none() { cluster.consumers_called(name) } else { Vec::new() };
                cluster
                    .select_consumers(name, group, false)
                    .unwrap_or_else(|_| by_label())
                    .first()
                    .copied()
                    .map(Subject::Consumer)
            }
        };
        let kinds = [Kind::Domain, Kind::Job, Kind::Node, Kind::Consumer];
        let found =
            kinds.into_iter().filter(|&each| kind.is_none_or(|kind| kind == each)).find_map(find);
        let is_about = |refused: &&Arc<crate::workspace::Refused>| {
            refused.command.as_ref().and_then(Command::subject) == Some(name)
        };
        let pod = || {
            cluster
                .find_pod(name)
                .filter(|_| kind.is_none())
                .map(|(job, task)| Subject::Pod(name.clone(), job, task))
        };
        found
            .or_else(pod)
            .or_else(|| self.explainable_refusals().find(is_about).cloned().map(Subject::Refusal))
            .ok_or_else(|| Refusal::not_found(kind.unwrap_or(Kind::Domain), name))
    }

    /// The forecast, the consolidation and the roll: each as it was last asked for, and else as by
    /// default. A mix comes first, if one was asked for since the last change.
    fn standing_advice(&self, cancel: &CancelToken) -> Vec<Arc<Advice>> {
        let usual = [
            Planner::Forecast(Forecast {
                lasts: Some(self.comparing.forecast.horizon()),
                ..self.comparing.forecast.clone()
            }),
            Planner::Consolidate(Consolidate::default()),
            Planner::Roll(Default::default()),
        ];
        let advise = |usual: Planner| match self
            .advice
            .iter()
            .find(|(_, advice)| advice.planner.is_like(&usual))
        {
            Some((revision, advice)) if *revision == self.revision() => Some(advice.clone()),
            Some((_, advice)) => advice.planner.run(self.cluster(), cancel).ok().map(Arc::new),
            None if !(1..=MOST_NODES_UNASKED).contains(&self.cluster().nodes.len()) => None,
            None => usual.run(self.cluster(), cancel).ok().map(Arc::new),
        };
        let is_mix = |(revision, advice): &&(u64, Arc<Advice>)| {
            *revision == self.revision() && matches!(advice.planner, Planner::Mix { .. })
        };
        let mix = self.advice.iter().find(is_mix).map(|(_, advice)| advice.clone());
        mix.into_iter().chain(usual.into_iter().filter_map(advise)).collect()
    }

    pub(super) fn dossier(&self, path: &Path, cancel: &CancelToken) -> Result<Answer, Refusal> {
        let (before, after) = (self.base.cluster.clone(), self.cluster().clone());
        let mut room = Vec::new();
        for (name, unit) in standard_units(&after) {
            let query = FitQuery { unit: unit.clone(), survive: false, at_least: None };
            room.push((name, unit, query.run(&before, cancel).ok(), query.run(&after, cancel)?));
        }
        let survival =
            [Drill::default().run(&before, cancel)?, Drill::default().run(&after, cancel)?];
        let zone_survival = [named_zones(&before, cancel)?, named_zones(&after, cancel)?];
        let mut refusals: Vec<_> = self.refusals().cloned().collect();
        refusals.reverse();
        let advice = self.standing_advice(cancel);
        let comparison = (self.scenario_names().len() > 1)
            .then(|| self.comparing.run(self.scenarios(), self.job_log.as_ref(), cancel));
        Ok(Answer::Report(Box::new(Dossier {
            path: path.to_owned(),
            before,
            after,
            script: self.state().script(),
            room,
            survival,
            zone_survival,
            earlier_refusals: self.forgotten_refusals,
            refusals,
            scenario: self.scenario().clone(),
            comparison: comparison.transpose()?,
            advice,
        })))
    }
}
