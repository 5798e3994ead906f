//! The log of recent requests, and of notes on what happened meanwhile. The console's Log pane,
//! `show events`, `why` and reports read it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::engine::model::event::Events;
use crate::engine::model::units::{Clock, Time};
use crate::file::wall_clock;
use crate::language::redact;
use crate::language::text::printable;
use crate::language::tone::{Line, Tone};
use crate::workspace::{Refused, Workspace};

/// Requests and notes are limited apart, so that a busy cluster cannot push the user's own requests
/// out of the log.
const MAX_REQUESTS: usize = 1000;
const MAX_NOTES: usize = 500;

#[derive(Clone, Debug)]
pub struct LogEntry {
    /// Identifies the entry, in every copy of the workspace.
    pub number: u64,
    /// The cluster's time after the request.
    pub at: Time,
    /// The real time at which the entry was written, in this machine's time zone.
    pub written: Clock,
    /// The words of a note, or the request as it was typed, but redacted. Empty for a tick of the
    /// console's clock.
    pub text: String,
    pub outcome: Logged,
}

#[derive(Clone, Debug)]
pub enum Logged {
    Accepted(Events),
    Refused(Arc<Refused>),
    /// A refusal that no longer keeps the cluster that it was judged on.
    OldRefusal {
        code: &'static str,
        headline: String,
    },
    /// Something that happened without a request. A note that sums up has `details`.
    Note {
        tone: Tone,
        details: Vec<Line>,
    },
}

impl LogEntry {
    pub fn is_note(&self) -> bool {
        matches!(self.outcome, Logged::Note { .. })
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self.outcome, Logged::Refused(_) | Logged::OldRefusal { .. })
    }

    /// The refusal, if the entry is one that can still be explained.
    pub fn refused(&self) -> Option<&Arc<Refused>> {
        match &self.outcome {
            Logged::Refused(refused) => Some(refused),
            Logged::Accepted(_) | Logged::OldRefusal { .. } | Logged::Note { .. } => None,
        }
    }
}

fn new_entry(at: Time, text: String, outcome: Logged) -> Arc<LogEntry> {
    static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
    let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
    Arc::new(LogEntry { number, at, written: wall_clock::local_now(), text, outcome })
}

impl Workspace {
    pub(super) fn write_log(&mut self, text: &str, outcome: Result<Events, Arc<Refused>>) {
        self.write_log_at(self.cluster().now(), text, outcome);
    }

    pub(super) fn write_log_at(
        &mut self,
        at: Time,
        text: &str,
        outcome: Result<Events, Arc<Refused>>,
    ) {
        if outcome.is_err() {
            self.previewed_refusal = None;
        }
        let outcome = outcome.map_or_else(Logged::Refused, Logged::Accepted);
        self.append_to_log(new_entry(at, redact(text), outcome));
    }

    /// Logs a line about something that has just happened without a request.
    pub fn write_note(&mut self, tone: Tone, text: &str) {
        self.write_summary(None, tone, text, Vec::new());
    }

    /// Logs a note that sums up `details`, and removes the entry that it `replaces`. Returns the
    /// number of the new entry.
    pub fn write_summary(
        &mut self,
        replaces: Option<u64>,
        tone: Tone,
        text: &str,
        details: Vec<Line>,
    ) -> u64 {
        if let Some(position) = replaces.and_then(|number| self.position_in_log(number)) {
            self.log.remove(position);
        }
        let note = Logged::Note { tone, details };
        let entry = new_entry(self.cluster().now(), printable(text).into_owned(), note);
        let number = entry.number;
        self.append_to_log(entry);
        number
    }

    fn position_in_log(&self, number: u64) -> Option<usize> {
        self.log.iter().rposition(|entry| entry.number == number)
    }

    fn append_to_log(&mut self, entry: Arc<LogEntry>) {
        let is_note = entry.is_note();
        self.log.push_back(entry);
        let limit = if is_note { MAX_NOTES } else { MAX_REQUESTS };
        let is_alike = |entry: &Arc<LogEntry>| entry.is_note() == is_note;
        if self.log.len() > limit
            && self.log.iter().filter(|entry| is_alike(entry)).count() > limit
            && let Some(oldest) = self.log.iter().position(is_alike)
            && self.log.remove(oldest).is_refusal()
        {
            self.forgotten_refusals += 1;
        }
    }

    /// Copies the notes that `original` has gained since this workspace was copied from it.
    pub fn keep_notes_of(&mut self, original: &Self) {
        let newest_first = original.log.iter().rev();
        let gained: Vec<_> = newest_first
            .take_while(|entry| entry.is_note() && self.position_in_log(entry.number).is_none())
            .collect();
        for note in gained.into_iter().rev() {
            self.append_to_log(note.clone());
        }
    }

    /// Reduces each refusal but the newest to its `headline`. A refusal keeps its whole cluster in
    /// memory, and once the base has been replaced, nothing else shares that memory. Returns the
    /// refusals, which may take a while to drop.
    pub fn shrink_old_refusals(&mut self, headline: fn(&Refused) -> String) -> Vec<Arc<Refused>> {
        let newest_first = self.log.iter().enumerate().rev();
        let old: Vec<_> = newest_first
            .filter_map(|(position, entry)| Some((position, entry.refused()?.clone())))
            .skip(1)
            .collect();
        for (position, refused) in &old {
            let code = refused.refusal.code();
            let entry = Arc::make_mut(&mut self.log[*position]);
            entry.outcome = Logged::OldRefusal { code, headline: headline(refused) };
        }
        old.into_iter().map(|(_, refused)| refused).collect()
    }

    /// Makes `why` explain a refusal that was only previewed, and so is not in the log.
    pub fn remember(&mut self, refused: Arc<Refused>) {
        self.previewed_refusal = Some(refused);
    }
}
