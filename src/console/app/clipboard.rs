//! Copies the popup, verdict or pane in view as plain text, for the clipboard or for `:write`.

use crate::console::app::App;
use crate::console::basics::key::Key;
use crate::console::basics::keymap::Action;
use crate::console::list::transcript::transcribe;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::verdict::state::VerdictState;
use crate::language::text::{counted, printable};
use crate::language::{Request, redact};
use crate::report::page;
use crate::report::page::Tone;

#[derive(Default)]
pub struct Clipboard {
    /// Text that the event loop is to send to the terminal's clipboard.
    pub outgoing: Option<String>,
    /// The popup or verdict that the user closed to get to the `:` line. `:write` writes this.
    closed_overlay: Option<Vec<String>>,
}

impl Clipboard {
    /// After any command, the closed overlay no longer counts as being in view.
    pub(super) fn forget_closed_overlay(&mut self) {
        self.closed_overlay = None;
    }
}

fn texts(lines: &[page::Line]) -> impl Iterator<Item = String> {
    lines.iter().map(|line| line.text.clone())
}

impl App {
    /// The open dialog's command and verdict, with every fix. `None` until there is a verdict.
    fn verdict_text(&self) -> Option<Vec<String>> {
        let verdict = &self.verdict;
        let command = self.dialog.as_ref()?.command();
        if !verdict.is_for(command.as_deref()) {
            return None;
        }
        let mut lines = Vec::from_iter(command.as_deref().map(redact));
        lines.push(verdict.state().headline()?.text);
        lines.extend(texts(verdict.details()));

        let can_have_fixes =
            matches!(verdict.state(), VerdictState::Refused { .. } | VerdictState::Finding(_));
        if !verdict.fixes().is_empty() {
            lines.push("This would work:".into());
        } else if can_have_fixes && verdict.is_looking_for_fixes() {
            lines.push("The search for what would work had not ended.".into());
        }
        for fix in verdict.fixes() {
            lines.push(format!("  {}  # {}", fix.command(), fix.cost.text));
        }
        Some(lines)
    }

    /// The text of the popup, or else of the verdict.
    fn overlay_text(&self) -> Option<Vec<String>> {
        match &self.popup {
            Some(popup) => {
                Some([popup.title.clone()].into_iter().chain(texts(&popup.lines)).collect())
            }
            None => self.verdict_text(),
        }
    }

    fn focused_pane_text(&mut self) -> Vec<String> {
        match self.refresh_focused_pane() {
            Some(pane) => transcribe(&self.panes[pane], self.context()),
            None => Vec::new(),
        }
    }

    /// The text of `overlay`, or else of the pane in focus, under a line that names the cluster.
    fn text_to_copy(&mut self, overlay: Option<Vec<String>>) -> String {
        let lines = overlay.unwrap_or_else(|| self.focused_pane_text());
        let changes = if self.model.workspace.is_unsaved() { ", with unsaved changes" } else { "" };
        let heading = format!("allot, on a model of {}{changes}", self.cluster().settings.name);
        [heading].iter().chain(&lines).map(|line| format!("{}\n", printable(line))).collect()
    }

    pub(super) fn copy(&mut self) {
        let overlay = self.overlay_text();
        let expects_verdict =
            self.dialog.as_ref().is_some_and(|dialog| dialog.verdict_subject().is_some());
        if overlay.is_none() && expects_verdict {
            return self.show_message(Tone::Warning, "There is no verdict to copy yet.");
        }
        let text = self.text_to_copy(overlay);
        // A terminal does not say whether it accepted the text, so the message offers another way.
        let lines = counted(text.lines().count() as u64, "line");
        self.show_message(
            Tone::Good,
            format!("Sent {lines} to the clipboard. If nothing pastes, use :write FILE."),
        );
        self.clipboard.outgoing = Some(text);
    }

    /// If `request` is a `write`, fills in its text from the screen.
    pub(super) fn fill_in_write_request(&mut self, request: &mut Request) {
        if let Request::Write { text, .. } = request {
            let overlay = self.clipboard.closed_overlay.take();
            *text = self.text_to_copy(overlay);
        }
    }

    /// Copies if this is the copy key, and returns whether it was. For any other key, it keeps the
    /// text of an overlay that the key closes on the way to the `:` line.
    pub(super) fn clipboard_key(&mut self, key: Key, action: Option<Action>) -> bool {
        let is_typed_text = key.is_plain_char()
            && self.popup.is_none()
            && self.dialog.as_ref().is_some_and(Dialog::takes_characters);
        if action == Some(Action::Copy) && !is_typed_text {
            self.copy();
            return true;
        }
        if action == Some(Action::Back) {
            self.clipboard.closed_overlay = self.overlay_text();
        } else if !matches!(self.dialog, Some(Dialog::Prompt(_))) {
            let earlier = self.clipboard.closed_overlay.take();
            if action == Some(Action::Command) {
                self.clipboard.closed_overlay = self.overlay_text().or(earlier);
            }
        }
        false
    }
}
