//! Reads a followed source when that is due, and puts each update on the screen.
//!
//! An update is prepared beside the picture, and so is the verdict on an open form. Both then
//! replace the old ones in the same frame. So the user never waits for an update, and never sees a
//! verdict beside a cluster that it was not made for.

use std::time::{Duration, Instant};

use crate::console::app::App;
use crate::console::app::news::news_between;
use crate::console::basics::worker::{Task, Worker};
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::verdict::{Deadlines, Verdict};
use crate::engine::CancelToken;
use crate::report::answers::blocked;
use crate::report::news::News;
use crate::report::page::Tone;
use crate::workspace::{Follower, Reading, Update, Workspace, WorkspaceError};

/// An update clears a message that has been shown for this long, since its figures may be old.
const MESSAGE_TIME: Duration = Duration::from_secs(8);

pub(super) struct Prepared {
    reading: Reading,
    /// `None` if the reading brings nothing new.
    update: Option<Update>,
    news: News,
}

/// The result of a worker thread, and how long it took.
type Attempt = (Result<Prepared, WorkspaceError>, Duration);

/// An update that waits for the moment at which it can be adopted.
pub(super) struct Ready {
    prepared: Prepared,
    cost: Duration,
    /// The verdict on the open form, for the cluster after the update.
    verdict: Verdict,
}

pub(super) enum Progress {
    Resting,
    Preparing {
        task: Task<Attempt>,
        /// Whether a change by the user has made an earlier attempt useless.
        is_repeat: bool,
    },
    Ready(Box<Ready>),
}

type GetReading =
    Box<dyn FnOnce(&Workspace, &CancelToken) -> Result<Reading, WorkspaceError> + Send>;

impl App {
    fn follower_mut(&mut self) -> Option<&mut Follower> {
        Some(&mut self.following.as_mut()?.follower)
    }

    fn update_worker(&self) -> &Worker {
        self.following.as_ref().map_or(&self.worker, |following| &following.worker)
    }

    /// When the next reading should begin, if nothing else has to happen first.
    pub(super) fn reading_due(&self) -> Option<Instant> {
        let following = self.following.as_ref()?;
        let can_begin = matches!(following.progress, Progress::Resting) && !self.holds_still();
        following.follower.due().filter(|_| can_begin)
    }

    /// Whether the clock must skip a tick, since its ticks could keep an update out for ever.
    pub(super) fn is_update_kept_waiting(&self) -> bool {
        match self.following.as_ref().map(|following| &following.progress) {
            Some(Progress::Preparing { is_repeat, .. }) => *is_repeat,
            Some(Progress::Ready(_)) => !self.holds_still(),
            Some(Progress::Resting) | None => false,
        }
    }

    /// Takes the next update as far as it can go, waiting up to `wait` for work that has just
    /// started. Returns whether the screen must be redrawn.
    pub fn keep_following(&mut self, now: Instant, wait: Duration) -> bool {
        let is_due = self.reading_due().is_some_and(|due| due <= now);
        let Some(following) = &mut self.following else { return false };
        let mut progress = std::mem::replace(&mut following.progress, Progress::Resting);
        if is_due {
            let reader = following.follower.begin();
            let read: GetReading =
                Box::new(move |workspace, cancel| reader.read(&workspace.source, cancel));
            progress = Progress::Preparing { task: self.start_preparing(read), is_repeat: false };
        }
        let was_resting = matches!(progress, Progress::Resting);
        if let Progress::Preparing { task, .. } = &mut progress
            && let Some(next) = self.collect_prepared(task, wait)
        {
            progress = next;
        }
        if let Progress::Ready(ready) = progress {
            progress = self.try_adopting(ready, wait);
        }
        let has_ended = !was_resting && matches!(progress, Progress::Resting);
        if let Some(following) = &mut self.following {
            following.progress = progress;
        }
        has_ended
    }

    fn start_preparing(&self, get_reading: GetReading) -> Task<Attempt> {
        let workspace = self.model.workspace.without_journal();
        self.update_worker().spawn(move |cancel, send| {
            let started = Instant::now();
            let prepared = get_reading(&workspace, cancel).and_then(|reading| {
                let update = workspace.prepare_update(&reading, cancel)?;
                let news = update.as_ref().map(|next| news_between(&workspace, next.workspace()));
                Ok(Prepared { reading, update, news: news.unwrap_or_default() })
            });
            send((prepared, started.elapsed()));
        })
    }

    /// The progress once the task has ended.
    fn collect_prepared(&mut self, task: &mut Task<Attempt>, wait: Duration) -> Option<Progress> {
        let (error, cost) = match task.receive(task.started() + wait) {
            Some((Ok(prepared), cost)) => {
                let verdict = Verdict::default();
                return Some(Progress::Ready(Box::new(Ready { prepared, cost, verdict })));
            }
            Some((Err(error), cost)) => (error, cost),
            // The system has refused a thread.
            None if task.has_ended() => {
                self.follower_mut()?.read_again();
                (WorkspaceError::Cancelled, Duration::from_secs(1))
            }
            None => return None,
        };
        let follower = self.follower_mut()?;
        let was_connected = follower.failure().is_none();
        follower.fail(Instant::now(), cost, &error);
        if was_connected {
            let cause = follower.failure()?.lines().next().unwrap_or_default();
            let text = format!("Disconnected: {cause}");
            self.model.workspace.write_note(Tone::Bad, &text);
            // The status line shows the cause, unless a message is in its way.
            self.message = None;
        }
        Some(Progress::Resting)
    }

    fn try_adopting(&mut self, mut ready: Box<Ready>, wait: Duration) -> Progress {
        if self.running.is_some() || self.holds_still() {
            ready.verdict.clear();
            return Progress::Ready(ready);
        }
        let Prepared { reading, update, .. } = &ready.prepared;
        if reading.is_overtaken(&self.model.workspace) {
            if let Some(follower) = self.follower_mut() {
                follower.read_again();
            }
            return Progress::Resting;
        }
        if let Some(update) = update {
            if update.is_outdated(&self.model.workspace) {
                let reading = reading.clone();
                let task = self.start_preparing(Box::new(|_, _| Ok(reading)));
                return Progress::Preparing { task, is_repeat: true };
            }
            if !self.is_verdict_ready(&mut ready.verdict, update.workspace(), wait) {
                return Progress::Ready(ready);
            }
        }
        self.adopt(*ready);
        Progress::Resting
    }

    /// Works on the verdict for the workspace after an update, and returns whether the update need
    /// not wait for it any longer.
    fn is_verdict_ready(&self, next: &mut Verdict, workspace: &Workspace, wait: Duration) -> bool {
        let command = self.dialog.as_ref().and_then(Dialog::command);
        // After a key press the verdict starts again anyway.
        let subject = self.dialog.as_ref().and_then(Dialog::verdict_subject);
        let subject = subject.filter(|_| self.verdict.is_for(command.as_deref()));
        let deadline = Instant::now() + wait;
        let deadlines = Deadlines { headline: deadline, details: deadline };
        next.refresh(subject, workspace, &self.worker, deadlines);
        !next.is_shown() || next.can_replace(&self.verdict)
    }

    /// Notes that the source has just been read, which took `cost`.
    pub(super) fn note_connected(&mut self, cost: Duration) {
        let Some(follower) = self.follower_mut() else { return };
        let was_disconnected = follower.failure().is_some();
        follower.succeed(Instant::now(), cost);
        if was_disconnected {
            self.model.workspace.write_note(Tone::Good, "Live again.");
        }
    }

    fn adopt(&mut self, Ready { prepared, cost, verdict }: Ready) {
        let Prepared { reading, update, news } = prepared;
        self.note_connected(cost);
        let Some(update) = update else { return };
        self.model.drop_stale_results();
        let old_note = self.cluster().settings.note.clone();
        let adopted = self.model.workspace.adopt(update);
        self.model.keep_results_as_older();
        self.show_news(news);
        if self.message_shown_at.elapsed() > MESSAGE_TIME {
            self.message = None;
        }
        self.tell_of_remarks();
        let note =
            self.cluster().settings.note.clone().filter(|note| old_note.as_ref() != Some(note));
        let note = note.map(|note| (Tone::ClusterNote, format!("Note: {note}")));
        // A message would hide the line that is being typed.
        if let Some((tone, text)) =
            blocked::tell(&adopted.steps, &mut self.model.workspace).or(note)
            && self.dialog.is_none()
        {
            self.show_message(tone, text);
        }
        if verdict.is_shown() {
            self.verdict.replace_with(verdict);
        }
        // Freeing a large cluster takes longer than a frame.
        self.update_worker().spawn::<()>(move |_, _| drop((adopted.replaced, reading)));
    }
}
