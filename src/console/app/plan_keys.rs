//! The keys that step through a plan, and apply it.

use crossterm::event::KeyCode;

use crate::console::app::App;
use crate::console::app::requests::Queued;
use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::plan_steps::PlanSteps;
use crate::language::Request;
use crate::language::request::Change;
use crate::report::page::Tone;

/// How many stages a page key moves by.
const PAGE_STAGES: usize = 10;

impl App {
    /// Opens the dialog that steps through the plan for `command`. Esc goes back to `form`.
    pub(super) fn step_through_plan(&mut self, command: String, form: Option<Form>) {
        self.dialog = Some(Dialog::Steps(PlanSteps { command, stage: 0, form }));
        self.clock.pause();
    }

    /// Stores the plan on the screen in the workspace, for `report` and `script --native`. The Plan
    /// tab then also uses its rate of growth.
    pub(super) fn remember_plan(&mut self) {
        let Some((revision, advice)) = self.verdict.revision().zip(self.verdict.advice()) else {
            return;
        };
        let earlier_options = self.model.workspace.comparing.clone();
        self.model.workspace.remember_advice(revision, advice.clone());
        if self.model.workspace.comparing != earlier_options {
            self.model.restart_comparisons();
        }
    }

    fn apply_plan(&mut self, text: String) {
        let advice = if self.verdict.is_for(Some(&text)) { self.verdict.advice() } else { None };
        if advice.is_none() && self.verdict.progress().is_some() {
            return self.show_message(Tone::Warning, "Wait for the plan.");
        }
        let commands = advice.map(|advice| advice.plan.commands.clone()).unwrap_or_default();
        self.remember_plan();
        self.dialog = None;
        if !commands.is_empty() {
            let request = Request::Change { change: Change::Commands(commands), dry_run: false };
            self.enqueue(Queued::Request { text, request, form: None });
        }
    }

    /// Returns whether a plan is being stepped through and the key was meant for that.
    pub(super) fn plan_steps_key(&mut self, key: KeyCode, action: Option<Action>) -> bool {
        let Some(Dialog::Steps(steps)) = &mut self.dialog else { return false };
        let last = self.verdict.stages().len().saturating_sub(1);
        match (key, action) {
            (KeyCode::Enter, _) => {
                let text = steps.command.clone();
                self.apply_plan(text);
            }
            (KeyCode::Esc, _) => {
                self.dialog = steps.form.take().map(Dialog::Form);
                self.remember_plan();
            }
            (_, Some(Action::Down | Action::NextPane | Action::Fold)) => {
                steps.stage = (steps.stage + 1).min(last)
            }
            (_, Some(Action::Up | Action::PreviousPane)) => {
                steps.stage = steps.stage.saturating_sub(1)
            }
            (_, Some(Action::PageDown)) => steps.stage = (steps.stage + PAGE_STAGES).min(last),
            (_, Some(Action::PageUp)) => steps.stage = steps.stage.saturating_sub(PAGE_STAGES),
            (_, Some(Action::First)) => steps.stage = 0,
            (_, Some(Action::Last)) => steps.stage = last,
            _ => {
                self.remember_plan();
                return false;
            }
        }
        true
    }
}
