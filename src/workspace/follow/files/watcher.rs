//! The thread that waits for files to change, and decides when their writer has finished.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind};

use crate::sources::OnChange;
use crate::workspace::follow::files::events::Events;
use crate::workspace::follow::files::route::Route;
use crate::workspace::follow::files::stamp::{Stamp, has_writer};
use crate::workspace::follow::files::{Stamps, WatchedFiles};

/// A script may write a file with several commands, so a closed file must also stay as it is for
/// this long.
const QUIET_TIME: Duration = Duration::from_millis(200);
/// A file that is rewritten over and over is never quiet. One of its versions is taken this often.
const BUSY_INTERVAL: Duration = Duration::from_millis(300);
/// A write that lasts this long is announced before it ends, so that the picture shows its age.
const SLOW_WRITE: Duration = Duration::from_secs(1);
/// A network file system sends no events, so the stamps are also compared this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(30);
/// The events of this long are handled together.
const BATCH_TIME: Duration = Duration::from_millis(10);

pub enum Message {
    Event(Event),
    /// A reader has seen a change, for which there may be no event.
    Look,
    Stop,
}

/// A change that has not been announced as finished.
struct Writing {
    began: Instant,
    last_change: Instant,
    /// How many versions that look whole have come without a quiet time between them.
    versions: u32,
    is_announced_as_slow: bool,
}

impl Writing {
    fn new(now: Instant) -> Self {
        Self { began: now, last_change: now, versions: 0, is_announced_as_slow: false }
    }
}

pub struct Watcher {
    files: Arc<WatchedFiles>,
    on_change: OnChange,
    events: Option<Events>,
    /// For each file, its route and its stamp at the last look.
    routes: Vec<Route>,
    stamps: Stamps,
    /// The stamps at the last look at which no file was open.
    closed_stamps: Stamps,
    /// The files that have been written, and not closed since.
    unclosed: BTreeSet<PathBuf>,
    writing: Option<Writing>,
}

impl Watcher {
    pub fn new(files: Arc<WatchedFiles>, on_change: OnChange) -> Self {
        let sender = files.watcher.clone();
        let events = Events::new(move |event| drop(sender.send(Message::Event(event))));
        let mut watcher = Self {
            files,
            on_change,
            events,
            routes: Vec::new(),
            stamps: Vec::new(),
            closed_stamps: Vec::new(),
            unclosed: BTreeSet::new(),
            writing: None,
        };
        watcher.watch_routes();
        watcher.stamps = watcher.files.stamps();
        watcher.closed_stamps = watcher.stamps.clone();
        watcher.files.set_finished(watcher.stamps.clone());
        watcher
    }

    pub fn run(mut self, messages: &Receiver<Message>) {
        // The cluster may have been opened from half a file, which must not pass for a live
        // picture.
        if self.is_any_open() {
            self.files.set_finished(vec![None; self.stamps.len()]);
            self.writing = Some(Writing::new(Instant::now()));
        }
        let mut next_look = self.look(Instant::now());
        loop {
            let wait = next_look.saturating_duration_since(Instant::now());
            let first = match messages.recv_timeout(wait) {
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let mut must_look = Instant::now() >= next_look;
            for message in first.into_iter().chain(messages.try_iter()) {
                match message {
                    Message::Event(event) => must_look |= self.note(&event),
                    Message::Look => must_look = true,
                    Message::Stop => return,
                }
            }
            if must_look {
                next_look = self.look(Instant::now());
            }
            std::thread::sleep(BATCH_TIME);
        }
    }

    /// Notes an event, and returns whether it concerns the files.
    fn note(&mut self, event: &Event) -> bool {
        let mut concerns_files = event.need_rescan();
        for path in &event.paths {
            if !self.routes.iter().any(|route| route.passes(path)) {
                continue;
            }
            concerns_files = true;
            match event.kind {
                // Only Linux tells when a file is closed.
                EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => {
                    self.unclosed.insert(path.clone());
                }
                EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
                    self.unclosed.remove(path);
                }
                _ => {}
            }
        }
        concerns_files
    }

    fn watch_routes(&mut self) {
        // A route that changes before its watches are in place sends no event.
        loop {
            let find = || self.files.paths.iter().map(|path| Route::to(path)).collect::<Vec<_>>();
            self.routes = find();
            let Some(events) = &mut self.events else { return };
            events.watch(&self.routes);
            if find() == self.routes {
                return;
            }
        }
    }

    /// Takes new stamps, and returns whether they differ from the last.
    fn restamp(&mut self) -> bool {
        let stamps = self.files.stamps();
        self.watch_routes();
        let identity = |stamp: &Option<Stamp>| stamp.map(|stamp| stamp.identity);
        for ((route, old), new) in self.routes.iter().zip(&self.stamps).zip(&stamps) {
            if old.is_some() && identity(old) != identity(new) {
                // A writer of the replaced file no longer matters.
                self.unclosed.remove(&route.end);
            }
        }
        self.unclosed.retain(|path| self.routes.iter().any(|route| route.end == *path));
        // A file may have been replaced again before it was watched.
        if self.files.stamps() != stamps {
            let _ = self.files.watcher.send(Message::Look);
        }
        std::mem::replace(&mut self.stamps, stamps) != self.stamps
    }

    /// A new file may have been written before it was watched, so its events are not enough to
    /// tell.
    fn is_any_open(&self) -> bool {
        !self.unclosed.is_empty() || self.routes.iter().any(|route| has_writer(&route.end))
    }

    /// Whether the files are closed, and look like a whole new version of the last that were.
    fn is_rewritten(&mut self) -> bool {
        if !self.unclosed.is_empty() || self.closed_stamps == self.stamps {
            return false;
        }
        let earlier = std::mem::replace(&mut self.closed_stamps, self.stamps.clone());
        self.stamps.iter().zip(&earlier).all(|stamps| match stamps {
            (Some(stamp), Some(earlier)) => stamp.is_like(earlier),
            _ => false,
        })
    }

    /// Announces a change that has finished, or that is slow to. Returns when to look again.
    fn look(&mut self, now: Instant) -> Instant {
        let has_changed = self.restamp();
        let mut writing = match self.writing.take() {
            Some(writing) if has_changed => Writing { last_change: now, ..writing },
            Some(writing) => writing,
            None if has_changed => Writing::new(now),
            None => return now + CHECK_INTERVAL,
        };
        // Setting a file's time counts as a write too, and no closing follows it.
        if now >= writing.last_change + CHECK_INTERVAL {
            self.unclosed.clear();
        }
        let quiet_at = writing.last_change + QUIET_TIME;
        let is_rewritten = self.is_rewritten();
        writing.versions = writing.versions.saturating_add(is_rewritten.into());
        let is_busy = is_rewritten && writing.versions > 1 && now >= writing.began + BUSY_INTERVAL;
        if (now >= quiet_at || is_busy) && !self.is_any_open() {
            self.files.set_finished(self.stamps.clone());
            (self.on_change)();
            return now + CHECK_INTERVAL;
        }
        let slow_at = writing.began + SLOW_WRITE;
        if now >= slow_at && !writing.is_announced_as_slow {
            writing.is_announced_as_slow = true;
            (self.on_change)();
        }
        self.writing = Some(writing);
        let ahead = [quiet_at, slow_at].into_iter().filter(|&time| time > now);
        ahead.min().unwrap_or(now + CHECK_INTERVAL)
    }
}
