//! Asks the pane in focus what a key does, and applies the [`Effect`] that it returns.

use crate::console::app::App;
use crate::console::basics::keymap::Action;
use crate::console::basics::tab::Tab;
use crate::console::forms::Form;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::model::grouping::Grouping;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::popup::Popup;
use crate::console::overlays::prompt::Prompt;
use crate::console::panes::PaneId;
use crate::console::panes::tabs::creating_pane;
use crate::engine::Command;
use crate::report::page::Tone;

const NOT_MEASURED: &str = "Wait until this machine has been measured.";

/// Joins commands into one line, which runs as one undo step.
fn command_line(commands: &[Command]) -> String {
    commands.iter().map(Command::to_string).collect::<Vec<_>>().join("; ")
}

impl App {
    pub(super) fn apply_effect(&mut self, effect: Effect) {
        match effect {
            Effect::Run(commands) => self.run_line(&command_line(&commands)),
            Effect::RunLine(line) => self.run_line(&line),
            Effect::Confirm { question, commands } => {
                self.dialog = Some(Dialog::Confirm { question, command: command_line(&commands) })
            }
            Effect::ConfirmLine { question, line } => {
                self.dialog = Some(Dialog::Confirm { question, command: line })
            }
            Effect::Ask { title, question } => self.ask(&title, question),
            Effect::ShowPage { title, page } => self.popup = Some(Popup::new(title, page.lines())),
            Effect::ShowFinding(finding) => {
                // Each tick of the clock would make the search for fixes start again.
                self.clock.pause();
                self.dialog = Some(Dialog::Finding(finding));
            }
            Effect::ShowRefusal(line) => self.dialog = Some(Dialog::Refusal(line)),
            Effect::OpenForm(form) => {
                // Each tick of the clock would make a planner start again.
                if form.is_for_planner() {
                    self.clock.pause();
                }
                let is_on_host = form.machine.is_some();
                let form = if is_on_host { form } else { form.in_terms_of(self.cluster()) };
                self.dialog = Some(Dialog::Form(form));
            }
            Effect::OpenPrompt(text) => self.dialog = Some(Dialog::Prompt(Prompt::with(&text))),
            Effect::Open(opening) => self.open(opening),
            Effect::GroupNodes(grouping) => self.group_nodes(grouping),
        }
    }

    fn group_nodes(&mut self, grouping: Option<Grouping>) {
        self.model.grouping = grouping;
        for pane in [PaneId::Nodes, PaneId::Slots] {
            self.panes[pane].state_mut().invalidate();
        }
        if !matches!(self.tab, Tab::Overview | Tab::Slots) {
            self.tab = Tab::Nodes;
        }
    }

    /// The effect that a key would have on the marked rows, or else on the selected row.
    pub fn key_effect(&self, action: Action) -> Option<KeyEffect> {
        self.focused_list()?.on_key(&self.model, action)
    }

    pub(super) fn act_on_selection(&mut self, action: Action) {
        self.refresh_focused_pane();
        if let Some(KeyEffect { effect, .. }) = self.key_effect(action) {
            return self.apply_effect(effect);
        }
        let key = self.config.keymap.primary_key_name(action);
        let has_marks = self.focused_list().is_some_and(|list| list.mark_count() > 0);
        let rows = if has_marks { "marked" } else { "selected" };
        self.show_message(
            Tone::Warning,
            format!("{key} ({}) does not apply to what is {rows}.", action.help()),
        );
    }

    /// Opens the form that counts what fits, filled in from the selected row if its pane can do
    /// that.
    pub(super) fn open_fit_form(&mut self) {
        self.refresh_focused_pane();
        let effect = match self.key_effect(Action::Fit) {
            Some(from_row) => from_row.effect,
            None if self.tab == Tab::Host => {
                let machine = self.model.host.machine.as_ref().and_then(|host| host.alone().ok());
                let Some(machine) = machine else {
                    return self.show_message(Tone::Warning, NOT_MEASURED);
                };
                Effect::OpenForm(Form::fit_on_host(machine, None))
            }
            None => Effect::OpenForm(Form::fit(self.cluster(), None)),
        };
        self.apply_effect(effect);
    }

    /// The effect that the create key would have on this tab.
    pub fn create_effect(&self) -> Option<KeyEffect> {
        let pane = creating_pane(self.tab, self.focused_pane()?, self.cluster());
        self.panes[pane].on_create(&self.model)
    }

    pub(super) fn create(&mut self) {
        self.refresh_focused_pane();
        match self.create_effect() {
            Some(KeyEffect { effect, .. }) => self.apply_effect(effect),
            None if self.tab == Tab::Host => self.show_message(Tone::Warning, NOT_MEASURED),
            None => self.show_message(Tone::Warning, "Nothing can be added to this pane."),
        }
    }

    /// Handles Enter on the selected row. A row that has no effect of its own is folded.
    pub(super) fn enter_selection(&mut self) {
        let Some(pane) = self.refresh_focused_pane() else { return };
        match self.panes[pane].on_enter(&self.model) {
            Some(effect) => self.apply_effect(effect),
            None => self.fold_selection(pane),
        }
    }
}
