//! Makes a copy of a workspace in which every scenario stands on a new base.

use std::collections::HashSet;
use std::sync::Arc;

use crate::engine::{CancelToken, Cluster, Name};
use crate::file::reconcile::Edits;
use crate::file::scenarios::Stored;
use crate::workspace::history::{Attempt, Rebase, State};
use crate::workspace::replay_report::ScenarioConflict;
use crate::workspace::scenarios::{Scenario, Scenarios};
use crate::workspace::unsaved::Saved;
use crate::workspace::{Replayed, Source, Workspace, WorkspaceError};

/// The steps of one scenario that were replayed.
pub struct ScenarioReplay {
    name: Name,
    /// The cluster that the steps started from before, and the one that they start from now.
    old_base: Cluster,
    new_base: Cluster,
    pub attempts: Vec<Attempt>,
}

pub struct Rebased {
    /// The copy. It has no journal.
    pub next: Workspace,
    pub replays: Vec<ScenarioReplay>,
    /// At first this has only the conflicts over whole scenarios.
    pub report: Replayed,
}

impl Rebased {
    /// Adds the replayed steps to the report, with the newer edits that they replace. This compares
    /// whole clusters, so it is slow. Fails if a merge cannot be made.
    pub fn report_on_steps(&mut self) -> Result<(), WorkspaceError> {
        let Self { next, replays, report } = self;
        for ScenarioReplay { name, old_base, new_base, attempts } in replays.iter() {
            let is_new = next.saved.get(name).is_none();
            report.made += u64::from(is_new);
            if attempts.is_empty() {
                continue;
            }
            let newer = Edits::between(old_base, new_base);
            let known_conflicts = report.overwritten.len();
            report.add_attempts(name, attempts, &newer).map_err(WorkspaceError::NotRefreshed)?;
            if report.overwritten.len() > known_conflicts && !next.source.origin.is_live() {
                let result = &next.scenarios.get_or_main(name).state().cluster;
                let replaced = newer.among(&Edits::between(new_base, result));
                Arc::make_mut(&mut next.conflicts).replaced.push((name.clone(), replaced));
            }
        }
        Ok(())
    }
}

impl Workspace {
    /// Makes a new snapshot of a live cluster the base. A snapshot holds none of the user's
    /// changes, saved or not, so every step is replayed.
    pub(super) fn rebased_on_snapshot(
        &self,
        source: Arc<Source>,
        snapshot: Cluster,
        cancel: &CancelToken,
    ) -> Result<Rebased, WorkspaceError> {
        let mut base = State::base(snapshot);
        // A scenario that has no steps must still count as saved.
        base.id = self.base.id;
        let none_left_out = HashSet::new();
        let mut rebase = Rebase::new(&self.base, &base, &none_left_out, cancel);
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
        let saved = self.saved.without_clusters().into();
        let next = Self { source, base, scenarios, saved, ..self.without_journal() };
        Ok(Rebased { next, replays, report: Replayed::default() })
    }

    /// Makes a new version of the file the base. The file holds the user's changes up to the last
    /// save, and perhaps somebody else's since then. So only the steps after that save are
    /// replayed, each scenario's on the file's version of that scenario.
    pub(super) fn rebased_on_file(
        &self,
        source: Arc<Source>,
        cluster: Cluster,
        stored: Vec<Stored>,
        cancel: &CancelToken,
    ) -> Result<Rebased, WorkspaceError> {
        let base = State::base(cluster);
        let in_file = Scenarios::load(&base, stored, cancel)?;
        let old_base_of = |name: &str| match self.saved.get(name) {
            Some(saved) if in_file.contains(name) => saved,
            Some(_) | None => self.saved.main(),
        };
        let left_out = self.saved.left_out();
        let mut scenarios = in_file.clone();
        let mut saved = Saved::of(&in_file);
        let mut replays = Vec::new();
        let mut report = Replayed::default();
        let mut conflicts = self.conflicts.as_ref().clone();

        for name in self.dropped_since_saving() {
            let as_saved = self
                .scenarios_in(&self.source.file.text, cancel)
                .map_err(WorkspaceError::NotRefreshed)?;
            if in_file.has_newer_work(name, &as_saved) {
                report.not_dropped.push(name.into());
            } else {
                scenarios.remove(name);
            }
        }
        for scenario in self.scenarios.iter() {
            let name = &scenario.name;
            let as_saved = self.saved.get(name);
            match (as_saved, in_file.contains(name)) {
                // Somebody else has dropped the scenario, and it has no unsaved changes.
                (Some(as_saved), false) if as_saved.id == scenario.state().id => {
                    if name == self.scenario() {
                        report.closed = Some(name.clone());
                    }
                    continue;
                }
                (Some(_), false) => {
                    report.add_scenario_conflict(name, ScenarioConflict::BroughtBack);
                    conflicts.brought_back.push(name.clone());
                }
                (None, true) => report.merged.push(name.clone()),
                (Some(_), true) | (None, false) => {}
            }
            let (old_base, new_base) = (old_base_of(name), in_file.get_or_main(name).state());
            let mut rebase = Rebase::new(old_base, new_base, left_out, cancel);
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
        scenarios.inherit_drops(&self.scenarios, &report.not_dropped);
        for scenario in scenarios.dropped_mut() {
            let new_base = in_file.get_or_main(&scenario.name).state();
            let mut rebase = Rebase::new(old_base_of(&scenario.name), new_base, left_out, cancel);
            let (history, _) = rebase.history(&scenario.history)?;
            scenario.history = history;
        }
        scenarios.open_or_main(self.scenario());
        conflicts.not_dropped.extend_from_slice(&report.not_dropped);
        conflicts.merged.extend_from_slice(&report.merged);

        let (saved, conflicts) = (saved.into(), conflicts.into());
        let next = Self { source, base, scenarios, saved, conflicts, ..self.without_journal() };
        Ok(Rebased { next, replays, report })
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
