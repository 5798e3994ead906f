//! Handles pasted text. It is never interpreted as key presses, and a line break in it never runs a
//! command.

use tui_input::Input;

use crate::console::app::App;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::prompt::Prompt;
use crate::language::script::split_line;
use crate::language::text::printable;
use crate::report::page::Tone;

/// The longest line that a paste may produce. No command needs more.
const MAX_LINE_CHARS: usize = 20_000;
const TOO_LONG: &str =
    "That is too long to paste; put it in a script and use `allot run` or `allot tour`.";

/// Whether `text` looks like a Kubernetes manifest, in YAML or in JSON.
fn is_manifest(text: &str) -> bool {
    ["apiVersion", "kind"]
        .iter()
        .all(|key| text.contains(&format!("{key}:")) || text.contains(&format!("\"{key}\"")))
}

/// Joins the lines of `text` into one. At the prompt, several lines are read as a script.
fn as_one_line(text: &str, is_prompt: bool) -> String {
    let lines: Vec<_> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    if is_prompt && lines.len() > 1 {
        lines.into_iter().flat_map(split_line).collect::<Vec<_>>().join("; ")
    } else {
        lines.join(" ")
    }
}

impl App {
    pub fn paste(&mut self, text: &str) {
        let is_prompt = matches!(self.dialog, Some(Dialog::Prompt(_)));
        if (is_prompt || self.dialog.is_none()) && is_manifest(text) {
            return self.paste_manifest(text);
        }
        let inserts_text = true;
        let Some(input) = self.dialog.as_mut().and_then(|dialog| dialog.edit(inserts_text)) else {
            return;
        };
        let text = as_one_line(text, is_prompt);
        let mut characters: Vec<char> = input.value().chars().collect();
        if characters.len() + text.chars().count() > MAX_LINE_CHARS {
            return self.show_message(Tone::Bad, TOO_LONG);
        }
        let cursor = input.cursor();
        characters.splice(cursor..cursor, printable(&text).chars());
        *input =
            Input::new(characters.into_iter().collect()).with_cursor(cursor + text.chars().count());
        self.apply_typed_filter();
    }

    /// Stores the manifest where `apply -` reads it, and opens the prompt with that command.
    fn paste_manifest(&mut self, text: &str) {
        self.model.workspace.pasted = Some(text.replace("\r\n", "\n").replace('\r', "\n").into());
        self.dialog = Some(Dialog::Prompt(Prompt::with("apply -")));
        self.popup = None;
        // The command is `apply -` for every paste, so the cached verdict on it is now stale.
        self.verdict.clear();
    }
}
