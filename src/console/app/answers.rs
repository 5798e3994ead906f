//! Shows the answer to a finished request: in the status line, in a popup, or in a dialog.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::console::app::App;
use crate::console::app::requests::{Queued, Response};
use crate::console::forms::Form;
use crate::console::model::recent_change::RecentChange;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::popup::Popup;
use crate::console::panes::PaneId;
use crate::engine::Refusal;
use crate::engine::model::event::{EventKind, Events};
use crate::file::guard::needs_force;
use crate::language::Request;
use crate::language::text::truncated_list;
use crate::report::answers::{refused, services, when};
use crate::report::page::{Page, Tone};
use crate::report::wording::attention;
use crate::workspace::{Accepted, Answer, Refused};

/// Only this many events are searched for a new thing to select.
const MAX_EVENTS_SEARCHED: usize = 100;

/// The status message for an accepted change. It names the most important side effect, if any.
fn acceptance_message(text: &str, accepted: &Accepted) -> (Tone, String) {
    if let Some(commands) = &accepted.undone_or_redone {
        return (Tone::Good, format!("✓ {text}: {}", truncated_list(commands, 2)));
    }
    let worsened = attention::worsened(&accepted.before, &accepted.after);
    if !accepted.unsure.is_empty() {
        let names: BTreeSet<_> = accepted.unsure.iter().map(|(name, _)| name).collect();
        let worsened = worsened.map(|worsened| format!("; {worsened}")).unwrap_or_default();
        return (
            Tone::Unsure,
            format!("≈ {text}: probably; unsure of {}{worsened}", truncated_list(names, 2)),
        );
    }
    if !accepted.victims.is_empty() {
        return (
            Tone::Warning,
            format!("✓ {text}: preempts {}", truncated_list(&accepted.victims, 3)),
        );
    }
    if let Some(worsened) = worsened {
        return (Tone::Warning, format!("✓ {text}: {worsened}"));
    }
    if let Some(freed) = services::freed(&accepted.before, &accepted.events) {
        return (Tone::Good, format!("✓ {text}: {freed}"));
    }
    match when::drains(&accepted.after, &accepted.events).lines().first() {
        Some(line) => (line.tone, format!("✓ {}", line.text)),
        None => (Tone::Good, format!("✓ {text}")),
    }
}

/// Whether a refusal has no reasons or fixes to show, so that the status line is enough for it.
fn is_trivial(refusal: &Refusal) -> bool {
    matches!(refusal, Refusal::Cancelled | Refusal::NothingToUndo | Refusal::NothingToRedo)
}

impl App {
    /// Shows the response to `queued`, which the user typed as `text`.
    pub(super) fn present(
        &mut self,
        queued: Queued,
        text: &str,
        Response { answer, page }: Response,
    ) {
        if matches!(queued, Queued::Request { request: Request::Change { .. }, .. }) {
            self.panes[PaneId::Log].state_mut().return_to_end();
        }
        if let Answer::Accepted(accepted) = &answer {
            self.flag_changes(&accepted.events);
            if !accepted.dry_run {
                self.select_created(&accepted.events);
            }
        }
        match (queued, answer) {
            (
                Queued::Request { request, .. } | Queued::TourStep { request, .. },
                Answer::WouldReplace(objection),
            ) => self.ask_to_overwrite(objection, text, request),
            (Queued::TourStep { .. }, answer) => {
                if let Some(tour) = &mut self.tour {
                    tour.set_answer(&answer, &page);
                }
            }
            (Queued::Tick { .. }, Answer::Refused(refused)) => self.pause_and_warn(&refused),
            (Queued::Tick { .. }, _) => {}
            (Queued::Request { .. }, Answer::Refused(refused)) if is_trivial(&refused.refusal) => {
                self.pause_and_warn(&refused)
            }
            (
                Queued::Request { request: Request::Change { dry_run: false, .. }, form, .. },
                answer,
            ) => self.present_change(text, &answer, form),
            (Queued::Request { .. }, answer) => self.present_page(text, &answer, &page),
        }
    }

    fn ask_to_overwrite(&mut self, objection: String, text: &str, request: Request) {
        if self.dialog.is_some() {
            // The user is already typing something else, so their next key must not count as a yes.
            self.show_message(Tone::Bad, needs_force(&objection));
        } else {
            self.dialog = Some(Dialog::Overwrite { objection, text: text.to_owned(), request });
        }
    }

    fn pause_and_warn(&mut self, refused: &Refused) {
        self.clock.pause();
        self.show_message(Tone::Warning, refused::headline(refused));
    }

    fn present_change(&mut self, text: &str, answer: &Answer, form: Option<Form>) {
        if let Answer::Accepted(accepted) = answer {
            let (tone, message) = acceptance_message(text, accepted);
            self.show_message(tone, message);
        } else if self.dialog.is_some() {
            self.show_message(Tone::Bad, format!("✗ refused: {text}"));
        } else {
            self.dialog = Some(form.map_or_else(|| Dialog::Refusal(text.to_owned()), Dialog::Form));
        }
    }

    fn present_page(&mut self, text: &str, answer: &Answer, page: &Page) {
        match answer {
            Answer::Replay(_) => self.model.restart_comparisons(),
            Answer::Replayed(_) | Answer::Discarded(_) => self.look_for_unsaved_changes(),
            _ => {}
        }
        let is_acknowledgement = matches!(
            answer,
            Answer::Wrote(..)
                | Answer::Switched(_)
                | Answer::UsageRead(..)
                | Answer::Report(_)
                | Answer::Replayed(_)
                | Answer::Discarded(_)
        );
        let lines = page.lines();
        if is_acknowledgement && let [line] = lines.as_slice() {
            self.show_message(line.tone, format!("✓ {}", line.text));
        } else {
            self.popup = Some(Popup::of_answer(text, answer, lines));
        }
    }

    fn flag_changes(&mut self, events: &Events) {
        if !events.list.is_empty() {
            self.recent_changes.push(RecentChange::of_command(events, Instant::now()));
        }
    }

    /// Selects the things that a command has created, since the next key is probably meant for
    /// them.
    fn select_created(&mut self, events: &Events) {
        for event in events.list.iter().take(MAX_EVENTS_SEARCHED) {
            let pane = match event.kind {
                EventKind::DomainCreated => PaneId::Domains,
                EventKind::JobSubmitted => PaneId::Jobs,
                EventKind::NodeAdded => PaneId::Nodes,
                _ => continue,
            };
            self.panes[pane].state_mut().select(event.subject.clone());
            // Nodes are often added to fix a finding, so the focus stays where the next finding is.
            if pane != PaneId::Nodes && self.tab_panes().contains(&pane) {
                self.focus.insert(self.tab, pane);
            }
        }
    }
}
