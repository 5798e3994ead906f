//! Making changes again: from a journal, or on top of a fresh snapshot.
//!
//! Both work on a copy that has no journal, and take its place only at the end, so that a failure
//! or a kill loses nothing.

use crate::engine::{CancelToken, Cluster, Command};
use crate::file;
use crate::file::Loaded;
use crate::file::reconcile::{Edits, reconcile};
use crate::file::scenarios::MAIN;
use crate::language::Request;
use crate::language::request::Change;
use crate::language::text::shown;
use crate::workspace::records::{Record, Step};
use crate::workspace::timeline::{Timeline, is_replayable};
use crate::workspace::{Answer, Journal, RecoveryError, Replayed, Workspace};

pub(super) struct Replay<'w> {
    pub copy: Workspace,
    pub result: Replayed,
    /// What the copy's journal would have been given.
    records: Vec<Record>,
    /// Those would not do, since scenarios were switched.
    is_whole: bool,
    /// What the steps should leave as it is.
    newer: Option<Edits>,
    pub cancel: &'w CancelToken,
}

pub(super) fn commands(lines: &[String]) -> Result<Vec<Command>, crate::language::ParseError> {
    let mut all = Vec::new();
    for line in lines {
        if let Request::Change { change: Change::Commands(commands), .. } =
            crate::language::parse(line)?
        {
            all.extend(commands);
        }
    }
    Ok(all)
}

pub(super) fn one_by_one(script: &[String]) -> impl Iterator<Item = Step<'_>> {
    script.chunks(1).map(Step::Commands)
}

impl Step<'_> {
    /// What passing time does to newer work is not the journal's doing.
    fn is_time(&self) -> bool {
        match self {
            Self::Clock { .. } => true,
            Self::Commands(lines) => {
                commands(lines).is_ok_and(|all| matches!(all[..], [Command::Advance(_)]))
            }
        }
    }
}

impl<'w> Replay<'w> {
    pub fn on(workspace: Workspace, cancel: &'w CancelToken) -> Self {
        let copy = Workspace { journal: None, ..workspace };
        Self {
            copy,
            result: Replayed::default(),
            records: Vec::new(),
            is_whole: false,
            newer: None,
            cancel,
        }
    }

    pub fn heed_edits_since(&mut self, base: &Cluster) {
        self.newer =
            Some(Edits::between(base, self.copy.cluster())).filter(|edits| !edits.is_empty());
    }

    /// Notes newer edits that were replaced in the open scenario.
    fn note_overwritten(&mut self, edits: Vec<String>) {
        let name = self.copy.scenario();
        let place =
            if &**name == MAIN { String::new() } else { format!(", in scenario {}", shown(name)) };
        self.result.overwritten.extend(edits.into_iter().map(|edit| edit + &place));
    }

    pub fn note_scenario(&mut self, name: &str, fate: &str) {
        self.result.overwritten.push(format!("scenario {}: {fate}", shown(name)));
    }

    fn step(&mut self, step: Step<'_>) -> Result<(), RecoveryError> {
        let (answer, record) = match step {
            Step::Commands(lines) => {
                let change = Change::Commands(commands(lines)?);
                (
                    self.copy.change(&lines.join("; "), &change, self.cancel),
                    Record::Do(lines.to_vec()),
                )
            }
            Step::Clock { seconds, continued } => (
                self.copy.tick(seconds, continued, self.cancel),
                Record::Clock { seconds, continued },
            ),
        };
        if let Answer::Refused(refused) = answer {
            self.result.refused.push(refused);
        } else {
            self.result.made += u64::from(!matches!(step, Step::Clock { continued: true, .. }));
            self.records.push(record);
        }
        self.cancel.report_progress(self.result.made, 0);
        Ok(())
    }

    pub fn steps<'a>(
        &mut self,
        steps: impl Iterator<Item = Step<'a>>,
    ) -> Result<(), RecoveryError> {
        let steps: Vec<_> = steps.collect();
        for run in steps
            .chunk_by(|a, b| a.is_time() == b.is_time())
            .take_while(|_| !self.cancel.is_cancelled())
        {
            let before = self.copy.cluster().clone();
            run.iter().try_for_each(|&step| self.step(step))?;
            if let Some(newer) = self.newer.as_ref().filter(|_| !run[0].is_time()) {
                self.note_overwritten(newer.overwritten(&before, self.copy.cluster()));
            }
        }
        Ok(())
    }

    /// Makes the changes that lead from `base` to `wanted`, for which there are no commands.
    pub fn leap(&mut self, base: &Cluster, wanted: &Cluster) -> Result<(), RecoveryError> {
        let joined = reconcile(base, wanted, self.copy.cluster(), self.cancel)
            .map_err(RecoveryError::CannotMerge)?;
        self.copy
            .timeline
            .jump(joined.cluster, "brought back unsaved changes that no command stands for");
        self.records.extend(self.copy.whole_record()?);
        self.note_overwritten(joined.conflicts);
        self.result.made += 1;
        Ok(())
    }

    /// Makes the changes that lead from `from` to `to` again, in the open scenario.
    pub fn follow(&mut self, from: &Timeline, to: &Timeline) -> Result<(), RecoveryError> {
        match to.script().strip_prefix(&from.script()[..]).filter(|rest| is_replayable(rest)) {
            Some([]) => Ok(()),
            Some(rest) => {
                self.heed_edits_since(&from.now.cluster);
                self.steps(one_by_one(rest))
            }
            None => self.leap(&from.now.cluster, &to.now.cluster),
        }
    }

    /// Opens a scenario where the journal had it start: at `origin`, as `now` has that. `earlier`
    /// is what the journal began from.
    pub fn begin_from(
        &mut self,
        name: &str,
        origin: &str,
        earlier: &Workspace,
        now: &Workspace,
    ) -> Result<(), RecoveryError> {
        if name != origin && name != MAIN && now.has_newer_work(name, earlier) {
            self.note_scenario(name, "it is replaced");
        }
        if earlier.timeline_of(name).is_some() && now.timeline_of(name).is_none() {
            self.note_scenario(name, "it comes back");
        }
        self.begin(name, origin, now);
        if let (Some(dropped), None) = (earlier.timeline_of(origin), now.timeline_of(origin)) {
            self.follow(earlier.main(), dropped)?;
        }
        if name == MAIN && origin != MAIN {
            let main = &now.main().now.cluster;
            let newer = Edits::between(&earlier.main().now.cluster, main);
            self.note_overwritten(newer.overwritten(main, self.copy.cluster()));
        }
        Ok(())
    }

    /// Opens a scenario, so that it stands where `origin` does in `start`.
    pub fn begin(&mut self, name: &str, origin: &str, start: &Workspace) {
        let (source, was_there) = (
            start.timeline_of(origin).unwrap_or(start.main()),
            self.copy.timeline_of(name).is_some(),
        );
        if name != &**self.copy.scenario() {
            self.copy.enter(&name.into(), source);
            self.is_whole = true;
        }
        if was_there && name != origin {
            self.copy.timeline.take_over(source);
            self.is_whole = true;
        }
        (self.newer, self.result.made) = (None, self.result.made + u64::from(!was_there));
    }

    pub fn forget(&mut self, name: &str) {
        self.is_whole = true;
        self.copy.forget(name);
    }

    /// The copy, with its changes safely in the journal if that can be written.
    pub fn finish(self, journal: Option<Journal>) -> (Workspace, Replayed) {
        if let Some(journal) = &journal {
            let whole = self.is_whole.then(|| self.copy.whole_record().ok()).flatten();
            journal.record(whole.as_ref().unwrap_or(&self.records), || self.copy.whole_record());
            journal.sync()();
        }
        (Workspace { journal, ..self.copy }, self.result)
    }
}

impl Workspace {
    pub(super) fn load(&self, text: &str, cancel: &CancelToken) -> Result<Loaded, RecoveryError> {
        let name = self.source.origin.names().1;
        let mut loaded =
            file::load_all(text, "", &name, cancel).map_err(RecoveryError::DamagedCluster)?;
        loaded.cluster.clock_lag = self.timeline.base.clock_lag;
        Ok(loaded)
    }

    /// The workspace as it opened on an earlier text of its file; or, without a text, as this one
    /// opened.
    pub(super) fn as_of(
        &self,
        text: Option<&str>,
        cancel: &CancelToken,
    ) -> Result<Self, RecoveryError> {
        let (cluster, stored) = match text {
            Some(text) => {
                self.load(text, cancel).map(|loaded| (loaded.cluster, loaded.scenarios))?
            }
            None => (self.timeline.base.clone(), Vec::new()),
        };
        self.reopened(cluster, stored, cancel).map_err(RecoveryError::DamagedScenario)
    }
}
