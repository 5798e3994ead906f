//! Tracks which changes are not saved, and keeps the journal up to date with them.

use std::path::PathBuf;

use crate::engine::{Command, Name};
use crate::file;
use crate::file::RenderError;
use crate::file::scenarios::MAIN;
use crate::workspace::history::{Id, State, Step};
use crate::workspace::journal::Record;
use crate::workspace::scenarios::{Scenario, Scenarios};
use crate::workspace::{Journal, Workspace};

/// The state of each scenario as it was last saved, or as it was opened.
#[derive(Clone)]
pub struct Saved {
    main: State,
    others: Vec<(Name, State)>,
}

impl Saved {
    pub fn of(scenarios: &Scenarios) -> Self {
        let others = scenarios
            .iter()
            .skip(1)
            .map(|scenario| (scenario.name.clone(), scenario.state().clone()));
        Self { main: scenarios.main().state().clone(), others: others.collect() }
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

impl Workspace {
    pub fn is_unsaved(&self) -> bool {
        let now = self.scenarios.iter().map(|scenario| (&*scenario.name, scenario.state().id));
        now.ne(self.saved.iter().map(|(name, state)| (name, state.id)))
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

    /// Records that lead from the saved file to the present state of every scenario.
    fn unsaved_records(&self) -> Result<Vec<Record>, RenderError> {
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
        let steps = match state.steps_after(start) {
            Some(steps) if steps.iter().all(|step| !step.is_merge()) => {
                if saved.is_none() {
                    // This starts a new scenario from `main` as it was saved.
                    records.push(Record::Reset);
                }
                steps
            }
            Some(_) | None => {
                records.push(Record::Cluster { text: file::render(&state.cluster, None)? });
                state.blocked_steps_not_in(start)
            }
        };
        let can_be_run = |step: &Step| !step.commands().is_empty() && !step.names_another_object();
        records.extend(
            steps
                .iter()
                .filter(|step| can_be_run(step))
                .map(|step| Record::Do(step.script_lines())),
        );
        Ok(records)
    }

    /// Ends the journal, and returns whether it is kept because it holds unsaved changes.
    ///
    /// `postponed` holds the changes that there was no time to run. They are journalled unchecked,
    /// and `recover` will run them.
    pub fn close(&self, postponed: &[Vec<Command>]) -> bool {
        let Some(journal) = &self.journal else { return false };
        if !self.is_unsaved() {
            journal.restart_after_save(&self.source, self.scenario());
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
