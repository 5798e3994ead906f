//! The `recover` command, which replays the changes of an abandoned journal.
//!
//! The changes are replayed on a copy of the workspace, on top of everything that is newer. The
//! copy takes the workspace's place only at the end, so a conflict, a failure or a kill loses
//! nothing.

use std::collections::HashSet;
use std::fs;

use crate::engine::model::index::CompactCluster;
use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::reconcile::Edits;
use crate::file::scenarios::MAIN;
use crate::file::{Loaded, migrate};
use crate::language::script::parse_commands;
use crate::workspace::history::{Attempt, Id, State, Step, StoredTargets};
use crate::workspace::journal::{Abandoned, Change, NetChanges, ScenarioChanges};
use crate::workspace::replay_report::ScenarioConflict;
use crate::workspace::scenarios::Scenarios;
use crate::workspace::{Answer, ReplayError, Replayed, Workspace, WorkspaceError};

impl Workspace {
    fn abandoned_journals(&self) -> Result<Vec<Abandoned>, WorkspaceError> {
        let journal = self.journal.as_ref().ok_or(WorkspaceError::NoJournal)?;
        Ok(journal.abandoned(&self.source.file.text))
    }

    pub(super) fn discard_journals(&self) -> Result<Answer, WorkspaceError> {
        let mut removed = 0;
        for journal in self.abandoned_journals()? {
            if fs::remove_file(&journal.path).is_ok() {
                removed += 1;
            }
        }
        Ok(Answer::Discarded(removed))
    }

    /// Recovers the newest abandoned journal. Without `force`, nothing is recovered if a change
    /// would overwrite a newer one.
    pub(super) fn recover(
        &mut self,
        force: bool,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let abandoned = self
            .abandoned_journals()?
            .into_iter()
            .next()
            .ok_or(WorkspaceError::NothingToRecover)?;
        let result = Recovery::run(self, &abandoned, force, cancel);
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        let (recovered, mut report) = result.map_err(|cause| WorkspaceError::NotRecovered {
            cause: cause.into(),
            journal: abandoned.path.clone(),
        })?;
        *self = Self { journal: self.journal.take(), ..recovered };
        self.rewrite_journal();
        let is_journalled = self.journal.as_ref().is_some_and(|journal| {
            journal.sync()();
            journal.failure().is_none()
        });
        // A save leaves out refused changes, so their journal is kept, under a name that is not
        // offered for recovery again.
        let kept_path = abandoned.path.with_extension("refused");
        if is_journalled && report.refused.is_empty() {
            let _ = fs::remove_file(&abandoned.path);
        } else if is_journalled && fs::rename(&abandoned.path, &kept_path).is_ok() {
            report.kept = Some(kept_path);
        } else {
            report.kept = Some(abandoned.path);
        }
        Ok(Answer::Replayed(report))
    }

    /// Loads another version of this workspace's cluster file.
    fn load_version(&self, text: &str, cancel: &CancelToken) -> Result<Loaded, ReplayError> {
        let name = self.source.origin.cluster_name();
        let mut loaded =
            file::load_all(text, "", &name, cancel).map_err(ReplayError::DamagedCluster)?;
        loaded.cluster.clock_lag = self.base.cluster.clock_lag;
        Ok(loaded)
    }

    /// Opens the scenarios in another version of this workspace's cluster file.
    pub(super) fn scenarios_in(
        &self,
        text: &str,
        cancel: &CancelToken,
    ) -> Result<Scenarios, ReplayError> {
        let Loaded { cluster, scenarios, .. } = self.load_version(text, cancel)?;
        Scenarios::load(&State::base(cluster), scenarios, cancel)
            .map_err(ReplayError::DamagedScenario)
    }
}

/// The replay of one abandoned journal, while it is in progress.
struct Recovery<'a> {
    /// The scenarios as they were when the journal began.
    earlier: &'a Scenarios,
    /// The scenarios as they are now, before the recovery.
    current: &'a Scenarios,
    /// The copy of the workspace on which the changes are replayed.
    workspace: Workspace,
    report: Replayed,
    /// The steps that the scenario being recovered had before its first recovered step.
    steps_in_base: HashSet<Id>,
    cancel: &'a CancelToken,
}

impl Recovery<'_> {
    fn run(
        workspace: &Workspace,
        journal: &Abandoned,
        force: bool,
        cancel: &CancelToken,
    ) -> Result<(Workspace, Replayed), ReplayError> {
        let earlier = match &journal.base {
            Some(text) => workspace.scenarios_in(text, cancel)?,
            None => Scenarios::new(&workspace.base),
        };
        let net = NetChanges::of(&journal.records);
        let has_whole_cluster = net
            .scenarios()
            .any(|(_, changes)| changes.is_some_and(|changes| changes.cluster.is_some()));
        let source = &workspace.source;
        let base_is_unknown = source.path().is_some()
            && migrate::journal::base_is_unknown(
                journal.base.as_deref(),
                journal.begun,
                source.written,
            );
        if has_whole_cluster && base_is_unknown && !force {
            return Err(ReplayError::UnknownBase);
        }

        let mut recovery = Recovery {
            earlier: &earlier,
            current: &workspace.scenarios,
            workspace: workspace.without_journal(),
            report: Replayed::default(),
            steps_in_base: HashSet::new(),
            cancel,
        };
        for (name, changes) in net.scenarios() {
            match changes {
                Some(changes) => recovery.recover_scenario(name, changes)?,
                None => recovery.drop_scenario(name),
            }
        }
        let Recovery { mut workspace, report, .. } = recovery;
        if workspace.scenarios.contains(net.open) {
            workspace.scenarios.open_or_main(net.open);
        }
        if force || report.overwritten.is_empty() {
            Ok((workspace, report))
        } else {
            Err(ReplayError::Conflicts(report.overwritten))
        }
    }

    fn drop_scenario(&mut self, name: &str) {
        if self.current.has_newer_work(name, self.earlier) {
            self.report.add_scenario_conflict(name, ScenarioConflict::Dropped);
        }
        self.workspace.scenarios.drop_scenario(name);
    }

    fn recover_scenario(
        &mut self,
        name: &str,
        unsaved: &ScenarioChanges<'_>,
    ) -> Result<(), ReplayError> {
        let ScenarioChanges { mut origin, cluster, ref changes } = *unsaved;
        if name == origin && cluster.is_none() && changes.is_empty() {
            return Ok(());
        }
        // A whole cluster is merged with the changes that its own scenario has gained meanwhile.
        if cluster.is_some() && self.earlier.contains(name) {
            origin = name;
        }
        self.steps_in_base.clear();
        self.open_at_origin(name, origin)?;
        self.steps_in_base = self.workspace.state().working_step_ids();

        let old_base = &self.earlier.get_or_main(origin).state().cluster;
        let newer = Edits::between(old_base, self.workspace.cluster());
        let mut attempts = Vec::new();
        if let Some(text) = cluster {
            let wanted = self.workspace.load_version(text, self.cancel)?.cluster;
            attempts.push(self.attempt(merge_step(old_base, wanted)));
        }
        for change in changes {
            if self.cancel.is_cancelled() {
                break;
            }
            match *change {
                Change::Commands(lines, targets) => {
                    attempts.push(self.attempt_lines(lines, targets)?)
                }
                Change::Clock { seconds, continued } => {
                    self.report.add_attempts(name, &std::mem::take(&mut attempts), &newer)?;
                    match self.workspace.tick(seconds, continued, self.cancel) {
                        Answer::Refused(refused) => self.report.refused.push(refused),
                        _ => self.report.made += u64::from(!continued),
                    }
                }
            }
            self.cancel.report_progress(self.report.made + attempts.len() as u64, 0);
        }
        self.report.add_attempts(name, &attempts, &newer)
    }

    /// Opens a scenario, and puts it where the journal has it start: at the present state of the
    /// scenario `origin`.
    fn open_at_origin(&mut self, name: &str, origin: &str) -> Result<(), ReplayError> {
        let (earlier, current) = (self.earlier, self.current);
        if name != origin && name != MAIN && current.has_newer_work(name, earlier) {
            self.report.add_scenario_conflict(name, ScenarioConflict::Replaced);
        }
        if earlier.contains(name) && !current.contains(name) {
            self.report.add_scenario_conflict(name, ScenarioConflict::BroughtBack);
        }

        let start = current.get_or_main(origin).state();
        let scenarios = &mut self.workspace.scenarios;
        let exists = scenarios.contains(name);
        scenarios.open_or_add(name, start);
        if !exists {
            self.report.made += 1;
        } else if name != origin {
            scenarios.open_history_mut().go_to(start.clone(), Vec::new());
        }

        let earlier_main = &earlier.main().state().cluster;
        let current_main = &current.main().state().cluster;
        // If the origin has been dropped since, it is built again from `main`.
        if let Some(dropped) = earlier.get(origin)
            && !current.contains(origin)
        {
            let steps = dropped.state().steps.iter();
            let attempts: Vec<_> = steps.map(|step| self.attempt(step.by_names_alone())).collect();
            self.report.add_attempts(
                name,
                &attempts,
                &Edits::between(earlier_main, current_main),
            )?;
        }
        // Another scenario takes the place of `main`, so the newer edits to `main` may be lost.
        if name == MAIN && origin != MAIN {
            let newer = Edits::between(earlier_main, current_main);
            self.report
                .add_overwritten(name, &newer.overwritten(current_main, self.workspace.cluster()));
        }
        Ok(())
    }

    fn attempt_lines(
        &mut self,
        lines: &[String],
        targets: Option<&StoredTargets>,
    ) -> Result<Attempt, ReplayError> {
        let mut commands = Vec::new();
        for line in lines {
            commands.extend(parse_commands(line)?);
        }
        let commands = migrate::commands(commands, self.workspace.cluster());
        let commands = commands.iter().map(|command| self.workspace.resolve(command)).collect();
        let mut step = Step::of_commands(commands);
        if let Some(targets) = targets {
            step = self.workspace.state().with_targets(step, targets);
        }
        Ok(self.attempt(step))
    }

    /// Applies a step in the open scenario, as a change that can be undone.
    fn attempt(&mut self, step: Step) -> Attempt {
        let history = self.workspace.scenarios.open_history_mut();
        let mut state = history.now().clone();
        let attempt = state.replay(step, &self.steps_in_base, self.cancel);
        history.go_to(state, vec![attempt.step.clone()]);
        self.workspace.scenarios.clear_redo();
        self.workspace.log_attempts(std::slice::from_ref(&attempt));
        attempt
    }
}

fn merge_step(before: &Cluster, after: Cluster) -> Step {
    Step::merge_of_unsaved(CompactCluster::new(before.clone()), CompactCluster::new(after))
}
