//! Moves a workspace onto a new reading of its source, for following and for `refresh`.

use std::mem::{replace, swap};
use std::sync::{Arc, Weak};

use crate::engine::{CancelToken, Cluster};
use crate::file::TextFile;
use crate::file::scenarios::Stored;
use crate::workspace::history::Id;
use crate::workspace::plans::ShownPlan;
use crate::workspace::rebased::Rebased;
use crate::workspace::source::Opened;
use crate::workspace::{Answer, Replayed, Source, StepNews, Workspace, WorkspaceError};

/// The cluster as its source has it now.
#[derive(Clone)]
pub struct Reading {
    /// The source as the workspace had it when the reading began.
    replaces: Weak<Source>,
    source: Arc<Source>,
    cluster: Cluster,
    stored: Vec<Stored>,
}

impl Reading {
    pub fn take(replaces: &Arc<Source>, cancel: &CancelToken) -> Result<Self, WorkspaceError> {
        Ok(Self::new(replaces, Source::open(replaces.origin.clone(), cancel)?))
    }

    /// As [`Self::take`], for a cluster file whose text has just been read.
    pub fn of_file(
        replaces: &Arc<Source>,
        file: TextFile,
        cancel: &CancelToken,
    ) -> Result<Self, WorkspaceError> {
        Ok(Self::new(replaces, Source::of_file(replaces.origin.clone(), file, cancel)?))
    }

    fn new(replaces: &Arc<Source>, (source, cluster, stored): Opened) -> Self {
        let source = source.in_place_of(replaces).into();
        Self { replaces: Arc::downgrade(replaces), source, cluster, stored }
    }

    /// Whether the workspace has been saved or refreshed since the reading began. The reading may
    /// then be older than the workspace's base.
    pub fn is_overtaken(&self, workspace: &Workspace) -> bool {
        self.replaces.as_ptr() != Arc::as_ptr(&workspace.source)
    }

    /// Whether the reading has only the nodes, while the workspace has the whole cluster.
    fn has_less_than(&self, workspace: &Workspace) -> bool {
        self.source.is_partial && !workspace.source.is_partial
    }
}

/// A workspace's scenarios, replayed on a new reading.
pub struct Update {
    /// The version of the scenarios that the update was prepared from.
    prepared_from: Id,
    next: Workspace,
    steps: StepNews,
}

/// The result of adopting an update.
pub struct Adopted {
    pub steps: StepNews,
    pub replaced: Replaced,
}

/// The base and the states that an update has replaced. Freeing a large cluster takes a while, so
/// the console drops this on another thread.
pub struct Replaced(#[expect(dead_code, reason = "it is only dropped")] Box<Workspace>);

impl Update {
    fn new(old: &Workspace, next: Workspace, conflicts: Replayed) -> Self {
        let steps = StepNews::between(old, &next, conflicts);
        Self { prepared_from: old.scenarios.version(), next, steps }
    }

    /// The workspace as it will be, for looking ahead. It has no journal.
    pub fn workspace(&self) -> &Workspace {
        &self.next
    }

    /// Whether the user has changed or saved the workspace since the update was prepared. Adopting
    /// the update would lose that, so it must be prepared again.
    pub fn is_outdated(&self, workspace: &Workspace) -> bool {
        self.prepared_from != workspace.scenarios.version()
    }
}

impl Workspace {
    /// Replays every scenario on the reading. Returns `None` if the reading brings nothing new.
    pub fn prepare_update(
        &self,
        reading: &Reading,
        cancel: &CancelToken,
    ) -> Result<Option<Update>, WorkspaceError> {
        let is_live = self.source.origin.is_live();
        let is_same_file = !is_live && reading.source.file == self.source.file;
        if is_same_file || reading.has_less_than(self) {
            return Ok(None);
        }
        let mut rebased = self.rebased_on(reading, cancel)?;
        // A save overwrites nothing in a running system, so its changes are no conflict.
        if !is_live {
            rebased.report_on_steps()?;
        }
        Ok(Some(Update::new(self, rebased.next, rebased.report)))
    }

    fn rebased_on(
        &self,
        reading: &Reading,
        cancel: &CancelToken,
    ) -> Result<Rebased, WorkspaceError> {
        let Reading { source, cluster, stored, .. } = reading.clone();
        if !source.origin.is_live() {
            return self.rebased_on_file(source, cluster, stored, cancel);
        }
        let mut rebased = self.rebased_on_snapshot(source, cluster, cancel)?;
        if !reading.source.repeats_use_of(&self.source) {
            let present = reading.source.measured().map(|present| present.as_ref().clone());
            rebased.next.usage =
                self.usage.with_present(present.unwrap_or_default(), &reading.cluster);
        }
        Ok(rebased)
    }

    /// Takes over an update that is not outdated, of a reading that is not overtaken.
    pub fn adopt(&mut self, update: Update) -> Adopted {
        let Update { next: mut other, steps, .. } = update;
        swap(&mut self.source, &mut other.source);
        swap(&mut self.base, &mut other.base);
        swap(&mut self.scenarios, &mut other.scenarios);
        swap(&mut self.saved, &mut other.saved);
        swap(&mut self.conflicts, &mut other.conflicts);
        self.usage.swap_followed(&mut other.usage);
        let questions = self.plans.iter().map(ShownPlan::without_cluster).collect();
        other.plans = replace(&mut self.plans, questions);

        if !self.source.origin.is_live() {
            self.move_journal_to_new_base();
        } else if self.diverted_steps().any(|id| other.diverted_steps().all(|old| old != id)) {
            // The journal has only the step's commands, which now mean another object.
            self.rewrite_journal();
        }
        Adopted { steps, replaced: Replaced(other.into()) }
    }

    /// The steps of all scenarios that are blocked because they would act on another object.
    fn diverted_steps(&self) -> impl Iterator<Item = Id> {
        let steps = self.scenarios.iter().flat_map(|scenario| &scenario.state().steps);
        steps.filter(|step| step.names_another_object()).map(|step| step.id)
    }

    /// The `refresh` command: one update, with a full report. If that fails or is cancelled, the
    /// workspace stays as it is.
    pub(in crate::workspace) fn refresh(
        &mut self,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let reading = Reading::take(&self.source, cancel)?;
        if reading.has_less_than(self) {
            return Ok(Answer::Replayed(Replayed::default()));
        }
        let mut rebased = self.rebased_on(&reading, cancel)?;
        rebased.report_on_steps()?;
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        let Rebased { mut next, replays, mut report } = rebased;
        next.add_earlier_conflicts(&mut report);
        // The user reads this report, so a save need not ask about its conflicts.
        next.conflicts = Arc::default();

        self.adopt(Update::new(self, next, Replayed::default()));
        for replay in &replays {
            self.log_attempts(&replay.attempts);
        }
        Ok(Answer::Replayed(report))
    }
}
