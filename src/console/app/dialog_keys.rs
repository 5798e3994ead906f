//! The keys of an open dialog. Each method that takes a key returns whether it has consumed that
//! key.

use crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::backend::crossterm::EventHandler;

use crate::console::app::App;
use crate::console::app::requests::Queued;
use crate::console::basics::direction::Direction;
use crate::console::basics::key::Key;
use crate::console::basics::keymap::Action;
use crate::console::model::plan_answer::has_steps;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::popup::Popup;
use crate::console::overlays::verdict::state::ProposedFix;
use crate::language::Request;
use crate::language::script::parse_line;
use crate::language::text::is_unprintable;
use crate::report::page::Tone;

impl App {
    pub(super) fn dialog_key(&mut self, event: KeyEvent, action: Option<Action>) -> bool {
        self.closing_key(event.code)
            || self.verdict_key(event.code, action)
            || self.navigation_key(event.code)
            || self.typing_key(event, action)
    }

    /// Handles the keys that accept or dismiss the dialog.
    fn closing_key(&mut self, key: KeyCode) -> bool {
        let Some(dialog) = &mut self.dialog else { return false };
        match (key, dialog) {
            (KeyCode::Esc, Dialog::Filter(pane, _)) => {
                self.panes[*pane].state_mut().set_filter("");
                self.dialog = None;
            }
            (KeyCode::Enter, Dialog::Picker(picker)) => {
                if let Some(effect) = picker.take_selected() {
                    self.dialog = None;
                    self.apply_effect(effect);
                }
            }
            (KeyCode::Char('y'), Dialog::Overwrite { text, request, .. }) => {
                let forced = Queued::Request {
                    text: text.clone(),
                    request: request.clone().forced(),
                    form: None,
                };
                self.dialog = None;
                self.enqueue(forced);
            }
            // Only `y` overwrites, so that one Enter too many cannot cost the user a file.
            (KeyCode::Enter, Dialog::Overwrite { .. }) => {}
            (KeyCode::Esc, _)
            | (KeyCode::Char('n'), Dialog::Confirm { .. } | Dialog::Overwrite { .. }) => {
                self.dismiss_dialog()
            }
            (KeyCode::Enter, _) | (KeyCode::Char('y'), Dialog::Confirm { .. }) => {
                self.submit_dialog()
            }
            _ => return false,
        }
        true
    }

    /// Handles the keys that show the whole verdict or choose among its fixes.
    fn verdict_key(&mut self, key: KeyCode, action: Option<Action>) -> bool {
        let Some(dialog) = &self.dialog else { return false };
        let is_choosing = self.verdict.is_choosing();
        let enters_fixes = !self.verdict.fixes().is_empty() && dialog.enters_fixes(key);
        match key {
            KeyCode::F(_) if action == Some(Action::Help) && !self.verdict.details().is_empty() => {
                // A finding always has a chosen fix, but its own explanation is the part that gets
                // cut short.
                let lines = match self.verdict.chosen_fix() {
                    Some(chosen) if !matches!(dialog, Dialog::Finding { .. }) => &chosen.details,
                    _ => self.verdict.details(),
                };
                self.popup = Some(Popup::new("Verdict", lines.to_vec()));
            }
            KeyCode::Up | KeyCode::Left if is_choosing => self.verdict.choose(Direction::Backward),
            KeyCode::Down | KeyCode::Right if is_choosing || enters_fixes => {
                self.verdict.choose(Direction::Forward)
            }
            _ => return false,
        }
        true
    }

    /// Handles the keys that move among fields, choices, completions and earlier commands.
    fn navigation_key(&mut self, key: KeyCode) -> bool {
        let Some(dialog) = &mut self.dialog else { return false };
        let direction = match key {
            KeyCode::Up | KeyCode::Left | KeyCode::BackTab => Direction::Backward,
            _ => Direction::Forward,
        };
        match (key, dialog) {
            (
                KeyCode::Up | KeyCode::Down | KeyCode::Tab | KeyCode::BackTab,
                Dialog::Picker(picker),
            ) => picker.move_cursor(direction),
            (KeyCode::Up | KeyCode::Down | KeyCode::Tab | KeyCode::BackTab, Dialog::Form(form)) => {
                form.move_focus(direction);
                self.verdict.stop_choosing();
            }
            (KeyCode::Left | KeyCode::Right | KeyCode::Char(' '), Dialog::Form(form))
                if form.focused().can_cycle() =>
            {
                form.focused_mut().cycle(direction)
            }
            (KeyCode::Up, Dialog::Prompt(prompt)) => {
                prompt.browse_history(&self.history, direction)
            }
            (KeyCode::Down, Dialog::Prompt(prompt)) if prompt.is_in_history() => {
                prompt.browse_history(&self.history, direction)
            }
            (KeyCode::Tab | KeyCode::BackTab, Dialog::Prompt(prompt)) => {
                prompt.complete(&self.model.workspace, direction)
            }
            (KeyCode::Backspace, Dialog::Prompt(prompt)) if prompt.input.value().is_empty() => {
                self.dialog = None
            }
            _ => return false,
        }
        true
    }

    /// Passes any other key to the line being typed. A dialog that has no use for the key closes,
    /// and the key then has its usual action.
    fn typing_key(&mut self, event: KeyEvent, action: Option<Action>) -> bool {
        let Some(dialog) = &mut self.dialog else { return false };
        let key = Key::from(event);
        let leaves_filter = matches!(dialog, Dialog::Filter(..))
            && matches!(key.code, KeyCode::Up | KeyCode::Down | KeyCode::Tab);
        if !dialog.has_input() || leaves_filter {
            self.dialog = None;
            return false;
        }
        if let KeyCode::Char(character) = key.code {
            // Keys such as Ctrl-C and Ctrl-S work everywhere, and leave the dialog open.
            let is_global = matches!(action, Some(Action::Quit | Action::Suspend | Action::Save));
            if is_global && !key.is_plain_char() {
                return false;
            }
            if is_unprintable(character) {
                return true;
            }
        }
        let inserts_text = key.is_plain_char();
        if let Some(input) = dialog.edit(inserts_text) {
            input.handle_event(&Event::Key(event));
        }
        self.apply_typed_filter();
        true
    }

    /// If a filter is being typed, applies its text to its pane.
    pub(super) fn apply_typed_filter(&mut self) {
        if let Some(Dialog::Filter(pane, input)) = &self.dialog {
            self.panes[*pane].state_mut().set_filter(input.value());
        }
    }

    /// Closes the dialog. Its refusal or plan is kept, so that `why` and `report` can refer to it.
    fn dismiss_dialog(&mut self) {
        if let Some(refused) = self.verdict.refusal() {
            self.model.workspace.remember(refused.clone());
        }
        self.remember_plan();
        self.dialog = None;
    }

    /// Runs the dialog's command, or the chosen fix in its place.
    fn submit_dialog(&mut self) {
        let Some(dialog) = self.dialog.take() else { return };
        let command = dialog.command();
        // A fix counts only if it was found for the text that is typed now.
        let fix = if self.verdict.is_for(command.as_deref()) {
            self.verdict.chosen_fix().map(ProposedFix::command)
        } else {
            None
        };
        let typed = command.unwrap_or_default();
        if let Dialog::Prompt(_) = dialog {
            if ["q", "quit", "exit"].contains(&typed.trim()) {
                return self.act(Action::Quit);
            }
            self.add_to_history(&typed);
        }

        let line = fix.as_ref().unwrap_or(&typed);
        match (dialog, parse_line(line)) {
            (Dialog::Form(mut form), _) if form.lacks_name() => {
                form.focus = 0;
                self.dialog = Some(Dialog::Form(form));
                self.show_message(Tone::Warning, "Type a name first.");
            }
            // The verdict already shows the error.
            (dialog, Err(_)) => self.dialog = Some(dialog),
            // The verdict has the answer. Running the line would ask the open cluster instead.
            (Dialog::Form(form), _) if form.machine.is_some() => {}
            (Dialog::Refusal(_) | Dialog::Finding { .. }, _) if fix.is_none() => {}
            (Dialog::Form(form), Ok(Some(request))) if has_steps(&request) => {
                self.step_through_plan(typed, Some(form))
            }
            (Dialog::Prompt(_), Ok(Some(request @ Request::Ask(_)))) if has_steps(&request) => {
                self.step_through_plan(typed, None)
            }
            (Dialog::Form(form), _) => self.run_line_from(line, Some(form)),
            _ => self.run_line(line),
        }
    }

    fn add_to_history(&mut self, line: &str) {
        self.history.retain(|earlier| earlier != line);
        if !line.trim().is_empty() {
            self.history.push(line.to_owned());
        }
    }
}
