//! The `refresh` command, which reads the cluster again and moves every scenario onto the new base.

use std::sync::Arc;

use crate::engine::{CancelToken, Cluster, Name};
use crate::file::reconcile::Edits;
use crate::file::scenarios::Stored;
use crate::workspace::history::{Attempt, Rebase, State};
use crate::workspace::replay_report::ScenarioConflict;
use crate::workspace::scenarios::{Scenario, Scenarios};
use crate::workspace::unsaved::Saved;
use crate::workspace::{Answer, Replayed, Source, Workspace, WorkspaceError};

/// The steps of one scenario that were replayed.
pub(super) struct ScenarioReplay {
    name: Name,
    /// The cluster that the steps started from before, and the one that they start from now.
    old_base: Cluster,
    new_base: Cluster,
    attempts: Vec<Attempt>,
}

impl Workspace {
    /// Reads the cluster again, and replays the user's changes on top of it. If that fails or is
    /// cancelled, the workspace stays as it is.
    pub(super) fn refresh(&mut self, cancel: &CancelToken) -> Result<Answer, WorkspaceError> {
        let (source, cluster, stored) = Source::open(self.source.origin.clone(), cancel)?;
        let mut report = Replayed::default();
        let mut next = Self { source: source.into(), ..self.without_journal() };
        let replays = if self.source.origin.is_live() {
            next.rebase_on_snapshot(cluster, cancel)?
        } else {
            next.rebase_on_file(self, cluster, stored, &mut report, cancel)?
        };
        for replay in replays {
            let is_new = next.saved.get(&replay.name).is_none();
            report.made += u64::from(is_new);
            if !replay.attempts.is_empty() {
                let newer = Edits::between(&replay.old_base, &replay.new_base);
                report
                    .add_attempts(&replay.name, &replay.attempts, &newer)
                    .map_err(WorkspaceError::NotRefreshed)?;
                next.log_attempts(&replay.attempts);
            }
        }
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        next.journal = self.journal.take();
        *self = next;
        self.move_journal_to_new_base();
        Ok(Answer::Replayed(report))
    }

    /// Makes a new snapshot of a live cluster the base. A snapshot holds none of the user's
    /// changes, saved or not, so every step is replayed. On an error the workspace stays as it is.
    pub(super) fn rebase_on_snapshot(
        &mut self,
        snapshot: Cluster,
        cancel: &CancelToken,
    ) -> Result<Vec<ScenarioReplay>, WorkspaceError> {
        let mut base = State::base(snapshot);
        // A scenario that has no steps must still count as saved.
        base.id = self.base.id;
        let mut rebase = Rebase::new(&self.base, &base, cancel);
        let mut scenarios = self.scenarios.clone();
        let mut replays = Vec::new();
        for scenario in self.scenarios.iter() {
            let (history, attempts) = rebase.history(&scenario.history)?;
            scenarios.insert(Scenario { history, ..scenario.clone() });
            replays.push(ScenarioReplay::new(scenario, &self.base, &base, attempts));
        }
        for scenario in scenarios.dropped_mut() {
            let (history, _) = rebase.history(&scenario.history)?;
            scenario.history = history;
        }
        self.saved = Saved::of(&Scenarios::new(&base)).into();
        self.base = base;
        self.scenarios = scenarios;
        Ok(replays)
    }

    /// Makes a new version of the file the base. The file holds the user's changes up to the last
    /// save, and perhaps somebody else's since then. So only the steps after that save are
    /// replayed, each scenario's on the file's version of that scenario.
    pub(super) fn rebase_on_file(
        &mut self,
        old: &Self,
        cluster: Cluster,
        stored: Vec<Stored>,
        report: &mut Replayed,
        cancel: &CancelToken,
    ) -> Result<Vec<ScenarioReplay>, WorkspaceError> {
        let base = State::base(cluster);
        let in_file = Scenarios::load(&base, stored, cancel)?;
        let old_base_of = |name: &str| match old.saved.get(name) {
            Some(saved) if in_file.contains(name) => saved,
            Some(_) | None => old.saved.main(),
        };
        let mut scenarios = in_file.clone();
        let mut saved = Saved::of(&in_file);
        let mut replays = Vec::new();

        for name in old.dropped_since_saving() {
            let as_saved = old
                .scenarios_in(&old.source.file.text, cancel)
                .map_err(WorkspaceError::NotRefreshed)?;
            if in_file.has_newer_work(name, &as_saved) {
                report.not_dropped.push(name.into());
            } else {
                scenarios.remove(name);
            }
        }
        for scenario in old.scenarios.iter() {
            let name = &scenario.name;
            let as_saved = old.saved.get(name);
            match (as_saved, in_file.contains(name)) {
                // Somebody else has dropped the scenario, and it has no unsaved changes.
                (Some(as_saved), false) if as_saved.id == scenario.state().id => continue,
                (Some(_), false) => {
                    report.add_scenario_conflict(name, ScenarioConflict::BroughtBack)
                }
                (None, true) => report.merged.push(name.clone()),
                (Some(_), true) | (None, false) => {}
            }
            let (old_base, new_base) = (old_base_of(name), in_file.get_or_main(name).state());
            let mut rebase = Rebase::new(old_base, new_base, cancel);
            let (mut history, attempts) = rebase.history(&scenario.history)?;
            history.end_clock_run();
            if let Some(as_saved) = as_saved
                && rebase.keeps_base()
            {
                saved.set_id(name, as_saved.id);
            }
            let stored = in_file.get(name).unwrap_or(scenario).stored.clone();
            scenarios.insert(Scenario { name: name.clone(), history, stored });
            replays.push(ScenarioReplay::new(scenario, old_base, new_base, attempts));
        }
        scenarios.inherit_drops(&old.scenarios, &report.not_dropped);
        for scenario in scenarios.dropped_mut() {
            let new_base = in_file.get_or_main(&scenario.name).state();
            let mut rebase = Rebase::new(old_base_of(&scenario.name), new_base, cancel);
            let (history, _) = rebase.history(&scenario.history)?;
            scenario.history = history;
        }
        scenarios.open_or_main(old.scenario());
        self.base = base;
        self.scenarios = scenarios;
        self.saved = Arc::new(saved);
        Ok(replays)
    }

    /// Writes the unsaved changes to a new journal file, and only then removes the old one.
    pub(super) fn move_journal_to_new_base(&self) {
        let Some(journal) = &self.journal else { return };
        let old_file = journal.restart_on_new_base(&self.source);
        self.rewrite_journal();
        journal.sync()();
        if let Some(old_file) = old_file
            && journal.failure().is_none()
        {
            old_file.remove();
        }
    }
}

impl ScenarioReplay {
    fn new(
        scenario: &Scenario,
        old_base: &State,
        new_base: &State,
        attempts: Vec<Attempt>,
    ) -> Self {
        Self {
            name: scenario.name.clone(),
            old_base: old_base.cluster.clone(),
            new_base: new_base.cluster.clone(),
            attempts,
        }
    }
}
