//! Tracks which changes are not saved, and keeps the journal up to date with them.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::engine::{Command, Name};
use crate::file;
use crate::file::RenderError;
use crate::file::scenarios::MAIN;
use crate::workspace::history::{Id, State, Step};
use crate::workspace::journal::{LockedFile, Record};
use crate::workspace::scenarios::{Scenario, Scenarios};
use crate::workspace::{Journal, Workspace};

/// The state of each scenario as it was last saved, or as it was opened.
#[derive(Clone)]
pub struct Saved {
    main: State,
    others: Vec<(Name, State)>,
    /// The blocked steps that the file could not hold. They are still unsaved.
    left_out: HashSet<Id>,
}

impl Saved {
    pub fn of(scenarios: &Scenarios) -> Self {
        let others = scenarios
            .iter()
            .skip(1)
            .map(|scenario| (scenario.name.clone(), scenario.state().clone()));
        let main = scenarios.main().state().clone();
        Self { main, others: others.collect(), left_out: HashSet::new() }
    }

    /// The states after these scenarios have been saved. The file holds `main` as a cluster, so it
    /// has no place for the blocked steps of `main`.
    pub fn by_saving(scenarios: &Scenarios) -> Self {
        let mut saved = Self::of(scenarios);
        saved.left_out.extend(saved.main.blocked_steps().map(|step| step.id));
        for (_, state) in &saved.others {
            let unstorable = state.blocked_steps().filter(|step| !step.can_be_stored());
            saved.left_out.extend(unstorable.map(|step| step.id));
        }
        saved
    }

    /// For a live source, whose steps are all replayed on each base. Only the ids of the saved
    /// states and steps matter there, and their clusters would keep an old base alive.
    pub fn without_clusters(&self) -> Self {
        let others =
            self.others.iter().map(|(name, state)| (name.clone(), state.without_cluster()));
        Self {
            main: self.main.without_cluster(),
            others: others.collect(),
            left_out: self.left_out.clone(),
        }
    }

    pub fn left_out(&self) -> &HashSet<Id> {
        &self.left_out
    }

    /// The steps that were left out, as they are shown to the user.
    pub fn left_out_commands(&self) -> Vec<String> {
        let mut unlisted = self.left_out.clone();
        let steps = self.iter().flat_map(|(_, state)| state.blocked_steps());
        steps.filter(|step| unlisted.remove(&step.id)).map(|step| step.shown()).collect()
    }

    pub fn main(&self) -> &State {
        &self.main
    }

    fn iter(&self) -> impl Iterator<Item = (&str, &State)> {
        let others = self.others.iter().map(|(name, state)| (&**name, state));
        std::iter::once((MAIN, &self.main)).chain(others)
    }

    pub fn get(&self, name: &str) -> Option<&State> {
        self.iter().find(|&(other, _)| other == name).map(|(_, state)| state)
    }

    /// Makes the state with this id count as the saved one of a scenario.
    pub fn set_id(&mut self, name: &str, id: Id) {
        if name == MAIN {
            self.main.id = id;
        } else if let Some((_, state)) = self.others.iter_mut().find(|(other, _)| &**other == name)
        {
            state.id = id;
        }
    }
}

/// A blocked step keeps its targets, so that `recover` does not make it on other objects.
fn record_of(step: &Step) -> Record {
    let lines = step.script_lines();
    if step.is_blocked()
        && let Some(targets) = step.stored_targets()
    {
        return Record::Blocked { lines, targets };
    }
    Record::Do(lines)
}

impl Workspace {
    pub fn is_unsaved(&self) -> bool {
        let now = self.scenarios.iter().map(|scenario| (&*scenario.name, scenario.state().id));
        now.ne(self.saved.iter().map(|(name, state)| (name, state.id)))
            || !self.saved.left_out.is_empty()
    }

    /// The names of the saved scenarios that have been dropped since.
    pub(super) fn dropped_since_saving(&self) -> impl Iterator<Item = &str> {
        self.saved.iter().map(|(name, _)| name).filter(|name| !self.scenarios.contains(name))
    }

    /// From now on, writes each change to a journal in `folder`.
    pub fn journal_in(&mut self, folder: PathBuf) {
        self.journal = Some(Journal::new(folder, &self.source, self.scenario()));
    }

    pub fn journal(&self) -> Option<&Journal> {
        self.journal.as_ref()
    }

    /// A copy for trying changes out. An ordinary copy would write them to the same journal.
    pub fn without_journal(&self) -> Self {
        Self { journal: None, ..self.clone() }
    }

    /// Journals changes that have just been made. If the journal's earlier records are not enough
    /// to replay them, as for an undo past a save, all unsaved work is rewritten.
    pub(super) fn write_journal(&self, records: &[Record]) {
        if let Some(journal) = &self.journal
            && !journal.try_append(records)
        {
            self.rewrite_journal();
        }
    }

    /// Replaces the journal's records with ones that describe all unsaved work.
    pub(super) fn rewrite_journal(&self) {
        if let Some(journal) = &self.journal {
            journal.replace_records(self.unsaved_records(), self.scenario());
        }
    }

    pub(super) fn move_journal_to_new_base(&self) {
        if let Some(journal) = &self.journal {
            self.take_over_from(journal.restart_on_new_base(&self.source), journal);
        }
    }

    pub(super) fn restart_journal_after_save(&self) {
        if let Some(journal) = &self.journal {
            self.take_over_from(journal.restart_after_save(&self.source, self.scenario()), journal);
        }
    }

    /// Writes the unsaved changes to a journal that has just begun again, and only then removes its
    /// old file.
    fn take_over_from(&self, old_file: Option<LockedFile>, journal: &Journal) {
        self.rewrite_journal();
        journal.sync()();
        if let Some(old_file) = old_file
            && journal.failure().is_none()
        {
            old_file.remove();
        }
    }

    /// Records that lead from the saved file to the present state of every scenario.
    pub(super) fn unsaved_records(&self) -> Result<Vec<Record>, RenderError> {
        let mut records: Vec<_> =
            self.dropped_since_saving().map(|name| Record::Drop(name.to_owned())).collect();
        for scenario in self.scenarios.iter() {
            let changes = self.unsaved_records_of(scenario)?;
            if !changes.is_empty() {
                records.push(Record::Switch(scenario.name.to_string()));
                records.extend(changes);
            }
        }
        records.push(Record::Switch(self.scenario().to_string()));
        Ok(records)
    }

    fn unsaved_records_of(&self, scenario: &Scenario) -> Result<Vec<Record>, RenderError> {
        let state = scenario.state();
        let saved = self.saved.get(&scenario.name);
        let start = saved.unwrap_or(self.saved.main());
        let mut records = Vec::new();
        let left_out = &self.saved.left_out;
        let steps = match state.steps_after(start, left_out) {
            Some(steps) if steps.iter().all(|step| !step.is_merge() || step.is_blocked()) => {
                if saved.is_none() {
                    // This starts a new scenario from `main` as it was saved.
                    records.push(Record::Reset);
                }
                steps
            }
            Some(_) | None => {
                records.push(Record::Cluster { text: file::render(&state.cluster, None)? });
                state.blocked_steps_not_in(start, left_out)
            }
        };
        let with_commands = steps.iter().filter(|step| !step.commands().is_empty());
        records.extend(with_commands.map(|step| record_of(step)));
        Ok(records)
    }

    /// Ends the journal, and returns whether it is kept because it holds unsaved changes.
    ///
    /// `postponed` holds the changes that there was no time to run. They are journalled unchecked,
    /// and `recover` will run them.
    pub fn close(&self, postponed: &[Vec<Command>]) -> bool {
        let Some(journal) = &self.journal else { return false };
        if !self.is_unsaved() {
            self.restart_journal_after_save();
        } else if journal.failure().is_some() {
            // This is the last chance to write the changes that could not be written earlier.
            self.rewrite_journal();
        }
        for commands in postponed {
            let lines = commands.iter().map(|command| format!("{:#}", self.resolve(command)));
            journal.try_append(&[Record::Do(lines.collect())]);
        }
        journal.sync()();
        let has_changes = self.is_unsaved() || !postponed.is_empty();
        has_changes && journal.failure().is_none()
    }
}
