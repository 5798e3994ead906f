//! The steps that do not work on the present base: lists them, finds those that an update has
//! blocked or freed, and removes those that the user no longer wants.

use std::collections::HashSet;
use std::sync::Arc;

use crate::engine::model::refusal::Invalid;
use crate::engine::{Name, Refusal};
use crate::workspace::history::{Id, State, Step};
use crate::workspace::{Refused, Replayed, Workspace};

#[derive(Clone, Debug)]
pub struct BlockedStep {
    pub scenario: Name,
    /// The step's place in its scenario, counted from 1.
    pub number: u64,
    /// One line for each of the step's commands.
    pub commands: Vec<String>,
    pub refused: Arc<Refused>,
}

/// A step that was blocked before an update, and that works after it.
#[derive(Clone, Debug)]
pub struct ResumedStep {
    pub scenario: Name,
    pub commands: Vec<String>,
}

/// How an update has affected the user's own work. Steps of the open scenario come first.
#[derive(Clone, Debug, Default)]
pub struct StepNews {
    pub stopped: Vec<BlockedStep>,
    pub resumed: Vec<ResumedStep>,
    /// The clashes with newer edits to the file.
    pub conflicts: Replayed,
}

/// The blocked steps of a state, each with its entry for a listing.
fn blocked_in(scenario: &Name, state: &State) -> Vec<(Arc<Step>, BlockedStep)> {
    let mut found = Vec::new();
    for (number, step) in (1..).zip(&state.steps) {
        if let Some(refused) = step.blocked.clone() {
            let (scenario, commands) = (scenario.clone(), step.shown_lines());
            found.push((step.clone(), BlockedStep { scenario, number, commands, refused }));
        }
    }
    found
}

/// Whether `new` is the step `old` after an update. A step that is read from a stored scenario gets
/// a new id each time, so it is known by its text.
fn is_same_step(old: &Step, new: &Step) -> bool {
    old.id == new.id || (new.spelling.is_some() && old.script_lines() == new.script_lines())
}

impl StepNews {
    pub(super) fn between(old: &Workspace, new: &Workspace, conflicts: Replayed) -> Self {
        let mut news = Self { conflicts, ..Self::default() };
        // A step that several scenarios share is told once.
        let (mut stopped, mut resumed) = (HashSet::<Id>::new(), HashSet::<Id>::new());
        let others = new.scenarios.iter().filter(|scenario| scenario.name != *new.scenario());
        for scenario in std::iter::once(new.scenarios.open()).chain(others) {
            let Some(before) = old.scenarios.get(&scenario.name) else { continue };
            let was_blocked: Vec<_> = before.state().blocked_steps().collect();
            let now_blocked = blocked_in(&scenario.name, scenario.state());
            for old in &was_blocked {
                let works = !now_blocked.iter().any(|(new, _)| is_same_step(old, new))
                    && scenario.state().working_steps().any(|new| is_same_step(old, new));
                if works && resumed.insert(old.id) {
                    let (scenario, commands) = (scenario.name.clone(), old.shown_lines());
                    news.resumed.push(ResumedStep { scenario, commands });
                }
            }
            for (new, blocked) in now_blocked {
                let is_news = !was_blocked.iter().any(|old| is_same_step(old, &new));
                if is_news && stopped.insert(new.id) {
                    news.stopped.push(blocked);
                }
            }
        }
        news
    }
}

impl Workspace {
    /// How many steps of the open scenario do not work at present.
    pub fn blocked_count(&self) -> usize {
        self.state().blocked_steps().count()
    }

    /// How many steps of the open scenario work.
    pub fn working_count(&self) -> usize {
        self.state().working_steps().count()
    }

    /// The steps of a scenario that do not work at present, in their order.
    pub fn blocked_steps(&self, scenario: &str) -> Vec<BlockedStep> {
        let Some(scenario) = self.scenarios.get(scenario) else { return Vec::new() };
        let found = blocked_in(&scenario.name, scenario.state());
        found.into_iter().map(|(_, blocked)| blocked).collect()
    }

    /// Removes the blocked step with this number from the open scenario, or else all its blocked
    /// steps. Returns their commands.
    pub(super) fn forget(&mut self, number: Option<u64>) -> Result<Vec<String>, Refusal> {
        let mut chosen = blocked_in(self.scenario(), self.state());
        chosen.retain(|(_, blocked)| number.is_none_or(|number| number == blocked.number));
        if chosen.is_empty() {
            return Err(Invalid::NotBlocked(number).into());
        }
        let mut state = self.state().clone();
        let is_kept = |step: &&Arc<Step>| chosen.iter().all(|(other, _)| other.id != step.id);
        state.steps = state.steps.iter().filter(is_kept).cloned().collect();
        self.scenarios.open_history_mut().go_to(state, Vec::new());
        self.scenarios.clear_redo();
        // The journal has no record that removes a step.
        self.rewrite_journal();
        Ok(chosen.into_iter().flat_map(|(_, blocked)| blocked.commands).collect())
    }
}
