//! Whatever has the keyboard while a command takes shape. Each comes down to a line of the command
//! language.

use crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use crate::console::app::{App, Popup};
use crate::console::form::Form;
use crate::console::keymap::{Action, Key};
use crate::console::panes::PaneId;
use crate::console::picker::Picker;
use crate::console::planning;
use crate::console::planning::Steps;
use crate::console::prompt::Prompt;
use crate::console::requests::Queued;
use crate::console::verdict::Trial;
use crate::language::Request;
use crate::language::script::parse_line;
use crate::plan::findings::Finding;
use crate::report::page::Tone;
use crate::report::wording::fixes;

/// A paste is cut off here; no command needs more.
const MOST_CHARS: usize = 20_000;

pub enum Editor {
    Form(Form),
    Prompt(Prompt),
    Filter(PaneId, Input),
    Picker(Picker),
    /// A command that runs if the user agrees.
    Confirm {
        question: String,
        command: String,
    },
    /// A request that would replace a file, and why that needs a yes.
    Replace {
        objection: String,
        text: String,
        request: Request,
    },
    Steps(Steps),
    /// A command that was refused, with its fixes.
    Refusal(String),
    /// A finding of this revision, with its cures.
    Finding {
        finding: Finding,
        revision: u64,
    },
}

impl Editor {
    /// False if it is only read, so that a letter may be a key.
    pub fn takes_letters(&self) -> bool {
        !matches!(self, Self::Refusal(_) | Self::Finding { .. } | Self::Steps(_))
    }

    pub fn is_of_plan(&self) -> bool {
        matches!(self, Self::Steps(_)) || matches!(self, Self::Form(form) if form.is_of_plan())
    }

    pub fn command(&self) -> Option<String> {
        match self {
            Self::Form(form) => Some(form.command()),
            Self::Prompt(prompt) => Some(prompt.input.value().to_owned()),
            Self::Confirm { command, .. }
            | Self::Refusal(command)
            | Self::Steps(Steps { command, .. }) => Some(command.clone()),
            Self::Filter(..) | Self::Picker(_) | Self::Replace { .. } | Self::Finding { .. } => {
                None
            }
        }
    }

    pub fn trial(&self) -> Option<Trial> {
        if let Self::Finding { finding, .. } = self {
            Some(Trial::Finding(finding.clone()))
        } else {
            self.command().map(Trial::Command)
        }
    }

    fn input(&mut self, inserts: bool) -> Option<&mut Input> {
        match self {
            Self::Form(form) => Some(form.input(inserts)),
            Self::Prompt(prompt) => Some(prompt.edit()),
            Self::Filter(_, input) => Some(input),
            Self::Picker(picker) => Some(picker.edit()),
            _ => None,
        }
    }
}

pub fn is_at_end(input: &Input) -> bool {
    input.cursor() == input.value().chars().count()
}

fn is_manifest(text: &str) -> bool {
    ["apiVersion", "kind"]
        .iter()
        .all(|key| text.contains(&format!("{key}:")) || text.contains(&format!("\"{key}\"")))
}

impl App {
    /// Pasted text is never taken for keys, and a line break in it never runs anything.
    pub fn paste(&mut self, text: &str) {
        let is_prompt = matches!(self.editor, Some(Editor::Prompt(_)));
        if (is_prompt || self.editor.is_none()) && is_manifest(text) {
            self.model.workspace.pasted =
                Some(text.replace("\r\n", "\n").replace('\r', "\n").into());
            (self.editor, self.popup) = (Some(Editor::Prompt(Prompt::with("apply -"))), None);
            return self.verdict.forget();
        }
        let Some(input) = self.editor.as_mut().and_then(|editor| editor.input(true)) else {
            return;
        };
        let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let text = if is_prompt && lines.clone().count() > 1 {
            lines.flat_map(crate::language::script::split_line).collect::<Vec<_>>().join("; ")
        } else {
            lines.collect::<Vec<_>>().join(" ")
        };
        let (old, cursor) = (input.value().chars(), input.cursor());
        if old.clone().count() + text.chars().count() > MOST_CHARS {
            return self
                .say(Tone::Bad, "That is too long to paste; put it in a script and use `allot run` or `allot tour`.");
        }
        let value = old
            .clone()
            .take(cursor)
            .chain(crate::language::text::printable(&text).chars())
            .chain(old.skip(cursor))
            .collect();
        *input = Input::new(value).with_cursor(cursor + text.chars().count());
        self.follow_filter();
    }

    fn follow_filter(&mut self) {
        if let Some(Editor::Filter(pane, input)) = &self.editor {
            let state = self.panes[*pane].state_mut();
            state.filter = input.value().to_owned();
            state.relist();
        }
    }

    fn confirm(&mut self) {
        // A fix counts only if it was found for what is typed now.
        let is_current =
            self.verdict.is_of(self.editor.as_ref().and_then(Editor::command).as_deref());
        let fix = self
            .verdict
            .offer()
            .filter(|_| is_current)
            .map(|offer| fixes::commands(&offer.fix).join("; "));
        let Some(editor) = self.editor.take() else { return };
        let typed = editor.command().unwrap_or_default();
        if let Editor::Prompt(_) = editor {
            if ["q", "quit", "exit"].contains(&typed.trim()) {
                return self.act(Action::Quit);
            }
            self.history.retain(|old| *old != typed);
            self.history.extend(Some(typed.clone()).filter(|typed| !typed.trim().is_empty()));
        }
        match (editor, parse_line(fix.as_ref().unwrap_or(&typed))) {
            (Editor::Form(mut form), _) if form.lacks_name() => {
                form.focus = 0;
                self.editor = Some(Editor::Form(form));
                self.say(Tone::Warning, "Type a name first.");
            }
            (editor, Err(_)) => self.editor = Some(editor),
            (Editor::Refusal(_) | Editor::Finding { .. }, _) if fix.is_none() => {}
            (Editor::Form(form), Ok(Some(request))) if planning::has_steps(&request) => {
                self.step_through(typed, Some(form))
            }
            (Editor::Prompt(_), Ok(Some(request @ Request::Ask(_))))
                if planning::has_steps(&request) =>
            {
                self.step_through(typed, None)
            }
            (editor, _) => self.run_line(
                &fix.unwrap_or(typed),
                Some(editor).filter(|editor| matches!(editor, Editor::Form(_))),
            ),
        }
    }

    /// False if the editor has closed and the key is the console's after all.
    pub fn edit(&mut self, event: KeyEvent) -> bool {
        let action = self.config.keymap.action(Key::from(event));
        if self.steps_key(event.code, action) {
            return true;
        }
        let (has_fixes, is_choosing) =
            (!self.verdict.offers().is_empty(), self.verdict.chosen.is_some());
        let Some(editor) = &mut self.editor else { return false };
        let is_typing = matches!(
            editor,
            Editor::Form(_) | Editor::Prompt(_) | Editor::Filter(..) | Editor::Picker(_)
        );
        match (event.code, editor) {
            (KeyCode::Esc, Editor::Filter(_, input)) => {
                input.reset();
                self.follow_filter();
                self.editor = None;
            }
            (KeyCode::Char('y'), Editor::Replace { text, request, .. }) => {
                let (text, request) = (text.clone(), request.clone().forced());
                self.editor = None;
                self.enqueue(Queued::Request { text, request, form: None });
            }
            (KeyCode::Enter, Editor::Picker(picker)) => {
                if let Some(effect) = picker.pick() {
                    self.editor = None;
                    self.carry_out(effect);
                }
            }
            (
                KeyCode::Up | KeyCode::Down | KeyCode::Tab | KeyCode::BackTab,
                Editor::Picker(picker),
            ) => picker.step(matches!(event.code, KeyCode::Down | KeyCode::Tab)),
            // An Enter too many must not cost a file.
            (KeyCode::Enter, Editor::Replace { .. }) => {}
            (KeyCode::Esc, _)
            | (KeyCode::Char('n'), Editor::Confirm { .. } | Editor::Replace { .. }) => {
                self.verdict
                    .refusal()
                    .into_iter()
                    .for_each(|refused| self.model.workspace.remember(refused.clone()));
                self.remember_plan();
                self.editor = None
            }
            (KeyCode::Enter, _) | (KeyCode::Char('y'), Editor::Confirm { .. }) => self.confirm(),
            (KeyCode::F(_), editor)
                if action == Some(Action::Help) && !self.verdict.lines(false).is_empty() =>
            {
                let offer =
                    self.verdict.offer().filter(|_| !matches!(editor, Editor::Finding { .. }));
                let lines = offer.map_or(self.verdict.lines(false), |offer| &offer.lines).to_vec();
                self.popup = Some(Popup { title: "Verdict".into(), lines, scroll: 0 });
            }
            (KeyCode::Up | KeyCode::Left, _) if is_choosing => self.verdict.choose(false),
            (KeyCode::Down | KeyCode::Right, _) if is_choosing || (has_fixes && !is_typing) => {
                self.verdict.choose(true)
            }
            (KeyCode::Up, Editor::Prompt(prompt)) => prompt.recall(&self.history, true),
            (KeyCode::Down, Editor::Prompt(prompt)) if prompt.is_recalling() => {
                prompt.recall(&self.history, false)
            }
            (KeyCode::Down, _) if has_fixes => self.verdict.choose(true),
            (KeyCode::Right, Editor::Prompt(prompt)) if has_fixes && is_at_end(&prompt.input) => {
                self.verdict.choose(true)
            }
            (KeyCode::Right, Editor::Form(form))
                if has_fixes
                    && !form.has_choices()
                    && is_at_end(&form.fields[form.focus].input) =>
            {
                self.verdict.choose(true)
            }
            (KeyCode::Tab | KeyCode::BackTab, Editor::Prompt(prompt)) => {
                prompt.complete(&self.model.workspace, event.code == KeyCode::Tab)
            }
            (KeyCode::Tab | KeyCode::Down | KeyCode::BackTab | KeyCode::Up, Editor::Form(form)) => {
                form.step(matches!(event.code, KeyCode::Tab | KeyCode::Down));
                self.verdict.chosen = None;
            }
            (KeyCode::Left | KeyCode::Right | KeyCode::Char(' '), Editor::Form(form))
                if form.has_choices() =>
            {
                form.cycle(event.code != KeyCode::Left)
            }
            (KeyCode::Backspace, Editor::Prompt(prompt)) if prompt.input.value().is_empty() => {
                self.editor = None
            }
            (code, editor)
                if !is_typing
                    || (matches!(code, KeyCode::Up | KeyCode::Down | KeyCode::Tab)
                        && matches!(editor, Editor::Filter(..))) =>
            {
                self.editor = None;
                return false;
            }
            (KeyCode::Char(_), _)
                if !Key::from(event).1.is_empty()
                    && matches!(action, Some(Action::Quit | Action::Suspend | Action::Save)) =>
            {
                return false;
            }
            (code, editor) => {
                let is_harmless =
                    !matches!(code, KeyCode::Char(c) if crate::language::text::is_unprintable(c));
                let inserts = is_harmless
                    && matches!(code, KeyCode::Char(_))
                    && Key::from(event).1.is_empty();
                if let Some(input) = editor.input(inserts).filter(|_| is_harmless) {
                    input.handle_event(&Event::Key(event));
                }
                self.follow_filter();
            }
        }
        true
    }
}
