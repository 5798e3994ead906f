//! The `scenario` command, which opens, copies or drops a scenario.

use crate::engine::model::event::Events;
use crate::engine::model::refusal::Kind;
use crate::engine::{Name, Refusal};
use crate::file::scenarios::MAIN;
use crate::language::request::Switch;
use crate::workspace::journal::Record;
use crate::workspace::{Answer, Switched, Workspace, WorkspaceError};

impl Workspace {
    pub(super) fn switch(
        &mut self,
        text: &str,
        name: &Name,
        switch: &Switch,
    ) -> Result<Answer, WorkspaceError> {
        let mut records = Vec::new();
        let mut copied_from = None;
        let mut dropped = None;
        match switch {
            Switch::To => {
                if !self.scenarios.contains(name) {
                    copied_from = Some(self.scenario().clone());
                }
                records.push(self.open_scenario(name));
            }
            Switch::From(other) => {
                let Some(original) = self.scenarios.get(other) else {
                    return Ok(self.no_such_scenario(text, other));
                };
                let state = original.state().clone();
                records.push(self.open_scenario(name));
                self.scenarios.open_history_mut().go_to(state, Vec::new());
                records.push(Record::Take(other.to_string()));
                copied_from = Some(other.clone());
            }
            Switch::Drop => {
                if &**name == MAIN {
                    return Err(WorkspaceError::CannotDropMain);
                }
                if !self.scenarios.contains(name) {
                    return Ok(self.no_such_scenario(text, name));
                }
                self.scenarios.drop_scenario(name);
                records.push(Record::Drop(name.to_string()));
                dropped = Some(name.clone());
            }
        }
        self.scenarios.clear_redo();
        self.write_journal(&records);
        self.write_log(text, Ok(Events::default()));
        Ok(Answer::Switched(Switched {
            now: self.scenario().clone(),
            from: copied_from,
            dropped,
            refused_commands: self.state().blocked_steps().map(|step| step.shown()).collect(),
        }))
    }

    /// Opens a scenario, or starts it from the present state. Returns the record for the journal.
    fn open_scenario(&mut self, name: &str) -> Record {
        let exists = self.scenarios.contains(name);
        self.scenarios.open_or_add(name, &self.state().clone());
        if exists { Record::Switch(name.to_owned()) } else { Record::Branch(name.to_owned()) }
    }

    fn no_such_scenario(&self, text: &str, name: &Name) -> Answer {
        Answer::Refused(self.refuse(text, Refusal::not_found(Kind::Scenario, name)))
    }
}
