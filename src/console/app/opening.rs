//! Replaces the open cluster with another: a new one, a file, a sample or a tour.

use std::time::Duration;

use crate::console::app::App;
use crate::console::app::closing::close_workspace;
use crate::console::basics::worker::{FRAME_WAIT, Task};
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::open_picker::{cluster_picker, tour_picker};
use crate::console::overlays::popup::Popup;
use crate::console::overlays::tour::Tour;
use crate::file::samples::EMPTY;
use crate::language::request::Opening;
use crate::report::page::{Line, Tone};
use crate::workspace::{Follower, Origin, Source, Workspace, WorkspaceError};

/// A cluster that is being read. The open one stays on the screen until this one is ready.
pub(super) struct PendingOpen {
    pub text: String,
    pub task: Task<Result<Workspace, WorkspaceError>>,
    follower: Option<Follower>,
    tour: Option<Tour>,
}

impl App {
    /// Why the open cluster cannot be left now, if it cannot.
    fn reason_to_stay(&self) -> Option<String> {
        if let Some(running) = &self.running {
            Some(format!("Wait for {}, or cancel it.", running.text))
        } else if self.journal_failure().is_some() && self.model.workspace.is_unsaved() {
            Some("Save first: the changes could not be journalled, and would be lost.".into())
        } else {
            None
        }
    }

    pub(super) fn open(&mut self, opening: Opening) {
        self.clock.pause();
        if let Some(reason) = self.reason_to_stay() {
            return self.show_message(Tone::Warning, reason);
        }
        match opening {
            Opening::Cluster(names) if names.is_empty() => {
                self.dialog = Some(Dialog::Picker(cluster_picker()));
            }
            Opening::Cluster(names) => match Origin::named(&names) {
                Ok(origin) => self.start_opening(origin, None),
                Err(error) => self.show_error(&error),
            },
            Opening::Tour(None) => self.dialog = Some(Dialog::Picker(tour_picker())),
            Opening::Tour(Some(name)) => match Tour::find(&name) {
                Ok((tour, origin)) => self.start_opening(origin, Some(tour)),
                Err(error) => self.show_error(&error),
            },
            Opening::New(None) => self.start_opening(Origin::Sample(EMPTY), None),
            Opening::New(Some(path)) => match Origin::create(&path) {
                Ok(origin) => self.start_opening(origin, None),
                Err(error) => self.show_error(&error),
            },
        }
    }

    fn start_opening(&mut self, origin: Origin, tour: Option<Tour>) {
        let name = origin.label();
        let follower = if self.follows && tour.is_none() { Follower::start(&origin) } else { None };
        let task = self.worker.spawn(|cancel, send| send(Workspace::open(origin, cancel)));
        let text = format!("opening {name}");
        self.pending_open = Some(PendingOpen { text, task, follower, tour });
        self.collect_opened_cluster(FRAME_WAIT);
    }

    /// Switches to the cluster being opened, if it is ready. Returns whether the opening has ended.
    pub(super) fn collect_opened_cluster(&mut self, wait: Duration) -> bool {
        let Some(mut pending) = self.pending_open.take() else { return false };
        match pending.task.receive(pending.task.started() + wait) {
            Some(Ok(workspace)) => {
                self.switch_to(workspace, pending.tour);
                if let Some(follower) = pending.follower {
                    self.follow(follower);
                }
            }
            Some(Err(error)) => self.show_error(&error),
            None if pending.task.has_ended() => {
                self.show_message(Tone::Bad, format!("{} could not be started.", pending.text))
            }
            None => {
                self.pending_open = Some(pending);
                return false;
            }
        }
        true
    }

    /// Says what was imported from the spreadsheets that the cluster was opened from, if it was.
    pub(super) fn show_import_summary(&mut self) {
        let Source { summary, caveats, .. } = &*self.model.workspace.source;
        if summary.is_empty() {
            return;
        }
        let mut lines: Vec<_> =
            summary.lines().map(|text| Line { tone: Tone::Plain, text: text.to_owned() }).collect();
        lines.extend(caveats.iter().map(|text| Line { tone: Tone::Warning, text: text.clone() }));
        let advice = "Your file is only read. `:save FILE.toml` keeps your changes.";
        lines.push(Line { tone: Tone::Muted, text: advice.into() });
        self.popup = Some(Popup::new("Imported", lines));
    }

    /// Starts afresh on `workspace`. Only the settings and the history of the `:` line carry over.
    fn switch_to(&mut self, workspace: Workspace, tour: Option<Tour>) {
        let closing_message = close_workspace(&self.model.workspace, Vec::new(), ":open").pop();
        let next = Self::new(workspace, self.config.clone(), tour, self.journals.clone());
        let old = std::mem::replace(self, next);
        // The event loop listens to the worker that it was started with.
        self.worker = old.worker;
        self.history = old.history;
        self.follows = old.follows;
        // The old workspace locks its journal. It must be dropped first, in case this is the same
        // cluster again.
        drop(old.model);
        self.look_for_unsaved_changes();
        if let Some(message) = closing_message {
            self.show_message(Tone::Warning, message);
        }
    }
}
