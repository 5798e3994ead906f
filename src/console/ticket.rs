//! What is in view as plain text, for the clipboard or a file.

use crossterm::event::KeyCode;

use crate::console::app::App;
use crate::console::editor::Editor;
use crate::console::keymap::{Action, Key};
use crate::console::verdict::State;
use crate::console::view;
use crate::language::text::{counted, printable};
use crate::language::{Request, redact};
use crate::report::page::{Line, Tone};
use crate::report::wording::fixes;

#[derive(Default)]
pub struct Ticket {
    /// What the event loop is to send to the terminal.
    pub for_clipboard: Option<String>,
    /// The popup or verdict that was closed on the way to the `:` line.
    just_closed: Option<Vec<String>>,
}

fn texts(lines: &[Line]) -> impl Iterator<Item = String> {
    lines.iter().map(|line| line.text.clone())
}

impl App {
    /// With every fix, whichever is being previewed. `None` until there is a verdict.
    fn verdict_text(&self) -> Option<Vec<String>> {
        let (verdict, command) = (&self.verdict, self.editor.as_ref()?.command());
        let (_, headline) =
            verdict.state().headline().filter(|_| verdict.is_of(command.as_deref()))?;
        let command = command.as_deref().map(redact);
        let mut lines: Vec<_> =
            command.into_iter().chain([headline]).chain(texts(verdict.lines(false))).collect();
        if !verdict.offers().is_empty() {
            lines.push("This would work:".into());
        } else if verdict.is_looking_for_fixes()
            && matches!(verdict.state(), State::Refused { .. } | State::Finding(..))
        {
            lines.push("The search for what would work had not ended.".into());
        }
        let offers = verdict.offers().iter();
        lines.extend(offers.map(|offer| {
            format!("  {}  # {}", fixes::commands(&offer.fix).join("; "), offer.cost.1)
        }));
        Some(lines)
    }

    fn overlay_text(&self) -> Option<Vec<String>> {
        let popup = self
            .popup
            .as_ref()
            .map(|popup| [popup.title.clone()].into_iter().chain(texts(&popup.lines)).collect());
        popup.or_else(|| self.verdict_text())
    }

    /// Under a line that says which cluster it is about.
    fn ticket_text(&mut self, overlay: Option<Vec<String>>) -> String {
        let lines = overlay.unwrap_or_else(|| view::transcript(self));
        let changes = if self.model.workspace.is_unsaved() { ", with unsaved changes" } else { "" };
        let origin = format!("allot, on a model of {}{changes}", self.cluster().settings.name);
        [origin].iter().chain(&lines).map(|line| format!("{}\n", printable(line))).collect()
    }

    pub fn copy(&mut self) {
        let overlay = self.overlay_text();
        if overlay.is_none() && self.editor.as_ref().is_some_and(|editor| editor.trial().is_some())
        {
            return self.say(Tone::Warning, "There is no verdict to copy yet.");
        }
        let text = self.ticket_text(overlay);
        // A terminal does not say whether it took them.
        let lines = counted(text.lines().count() as u64, "line");
        self.say(
            Tone::Good,
            format!("Sent {lines} to the clipboard. If nothing pastes, use :write FILE."),
        );
        self.ticket.for_clipboard = Some(text);
    }

    /// Puts what is in view into a request to write it.
    pub fn fill_in(&mut self, request: &mut Request) {
        if let Request::Write { text, .. } = request {
            let overlay = self.ticket.just_closed.take();
            *text = self.ticket_text(overlay);
        }
    }

    /// Sees every key before it is acted on. True if it was the key that copies.
    pub fn ticket_key(&mut self, key: Key, action: Option<Action>) -> bool {
        let is_letter = matches!(key.0, KeyCode::Char(_)) && key.1.is_empty();
        let takes_letters = self.editor.as_ref().is_some_and(Editor::takes_letters);
        if action == Some(Action::Copy) && (self.popup.is_some() || !(is_letter && takes_letters)) {
            self.copy();
            return true;
        }
        self.ticket.just_closed = match action {
            Some(Action::Back) => self.overlay_text(),
            _ if matches!(self.editor, Some(Editor::Prompt(_))) => return false,
            Some(Action::Command) => self.overlay_text().or(self.ticket.just_closed.take()),
            _ => None,
        };
        false
    }

    /// After any other command, what was closed is no longer what is in view.
    pub fn forget_closed(&mut self) {
        self.ticket.just_closed = None;
    }
}
