//! Follows the cluster's source: reads it when that is due, and puts each update on the screen.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crate::console::app::App;
use crate::console::basics::keymap::Action;
use crate::console::basics::worker::Task;
use crate::report::page::Tone;
use crate::workspace::{Follower, Reading, Update, WorkspaceError};

/// A reading, with the update that it makes. There is none if the reading brings nothing new.
struct Prepared {
    reading: Reading,
    update: Option<Update>,
}

/// The result of a worker thread, and how long it took.
type Attempt = (Result<Prepared, WorkspaceError>, Duration);

enum Progress {
    Resting,
    Preparing(Task<Attempt>),
    /// The update waits for the moment at which it can be adopted.
    Ready(Box<Prepared>, Duration),
}

pub struct Following {
    pub follower: Follower,
    /// When the user paused, while that lasts.
    pub paused_at: Option<SystemTime>,
    progress: Progress,
}

impl App {
    /// From now on, keeps the open cluster up to date with the source that `follower` listens to.
    pub fn follow(&mut self, follower: Follower) {
        let wake = self.worker.wake.clone();
        follower.wake_with(Arc::new(move || wake.notify_one()));
        self.following = Some(Following { follower, paused_at: None, progress: Progress::Resting });
    }

    pub(super) fn pause_or_resume_following(&mut self) {
        let key = self.config.keymap.primary_key_name(Action::Follow);
        let Some(following) = &mut self.following else {
            return self.show_message(Tone::Warning, "This cluster has no source to follow.");
        };
        if following.paused_at.take().is_none() {
            following.paused_at = Some(SystemTime::now());
            self.show_message(Tone::Plain, format!("The picture holds still. {key} resumes."));
        }
    }

    /// When the next reading should begin, if nothing else has to happen first.
    pub(super) fn reading_due(&self) -> Option<Instant> {
        let following = self.following.as_ref()?;
        let can_begin = matches!(following.progress, Progress::Resting) && !self.holds_still();
        following.follower.due().filter(|_| can_begin)
    }

    /// Whether the user has paused, or is stepping through a plan.
    pub fn holds_still(&self) -> bool {
        self.following.as_ref().is_some_and(|following| following.paused_at.is_some())
            || matches!(self.dialog, Some(crate::console::overlays::dialog::Dialog::Steps(_)))
    }

    /// Prepares an update from `reading`, or else from a new one.
    fn start_preparing(&self, reading: Option<Reading>) -> Progress {
        let workspace = self.model.workspace.without_journal();
        Progress::Preparing(self.worker.spawn(move |cancel, send| {
            let started = Instant::now();
            let reading = reading.map_or_else(|| Reading::take(&workspace.source, cancel), Ok);
            let prepared = reading.and_then(|reading| {
                Ok(Prepared { update: workspace.prepare_update(&reading, cancel)?, reading })
            });
            send((prepared, started.elapsed()));
        }))
    }

    /// Takes following one step further, waiting up to `wait` for work that has just started.
    /// Returns whether the screen must be redrawn.
    pub(super) fn keep_following(&mut self, now: Instant, wait: Duration) -> bool {
        let is_due = self.reading_due().is_some_and(|due| due <= now);
        let can_adopt = self.running.is_none() && !self.holds_still();
        let Some(mut following) = self.following.take() else { return false };
        let Following { follower, progress, .. } = &mut following;
        let mut has_changed = false;
        if is_due {
            follower.begin();
            *progress = self.start_preparing(None);
        }
        if let Progress::Preparing(task) = progress {
            match task.receive(task.started() + wait) {
                Some((Ok(prepared), cost)) => *progress = Progress::Ready(prepared.into(), cost),
                Some((Err(error), cost)) => {
                    follower.fail(Instant::now(), cost, &error);
                    *progress = Progress::Resting;
                    has_changed = true;
                }
                None => {}
            }
        }
        match std::mem::replace(progress, Progress::Resting) {
            Progress::Ready(prepared, cost) if can_adopt => {
                let Prepared { reading, update } = *prepared;
                let workspace = &mut self.model.workspace;
                if reading.is_overtaken(workspace) {
                    follower.read_again();
                } else if update.as_ref().is_some_and(|update| update.is_outdated(workspace)) {
                    *progress = self.start_preparing(Some(reading));
                } else {
                    if let Some(update) = update {
                        self.adopt(update);
                    }
                    follower.succeed(Instant::now(), cost);
                    has_changed = true;
                }
            }
            other => *progress = other,
        }
        self.following = Some(following);
        has_changed
    }

    /// Puts an update on the screen.
    fn adopt(&mut self, update: Update) {
        self.model.workspace.adopt(update);
    }
}
