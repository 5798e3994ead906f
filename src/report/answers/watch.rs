//! The lines of `allot check --watch`: a finding came or went, or the source was lost or regained.

use serde_json::{Value, json};

use crate::engine::model::spec::Keyword;
use crate::engine::model::units::Clock;
use crate::language::quantity::write_clock;
use crate::language::text::printable;
use crate::report::finding_changes::{FindingChange, WordedFinding};
use crate::report::page::{Page, Tone};
use crate::report::wording::findings::Severity;

/// Stands in place of a finding's kind, in an event about the source.
const SOURCE: &str = "source";

pub struct WatchEvent {
    event: &'static str,
    kind: &'static str,
    name: String,
    severity: Severity,
    tone: Tone,
    message: String,
    why: String,
}

impl WatchEvent {
    pub fn of_finding(change: FindingChange, finding: WordedFinding) -> Self {
        Self {
            event: change.word(),
            kind: finding.kind.word(),
            name: finding.name.to_string(),
            severity: finding.kind.severity(),
            tone: if change == FindingChange::Came { finding.kind.tone() } else { Tone::Good },
            message: finding.headline,
            why: finding.reason,
        }
    }

    pub fn lost(source: &str, cause: &str) -> Self {
        Self {
            event: "lost",
            tone: Tone::Bad,
            message: format!("{source} cannot be read"),
            why: cause.lines().next().unwrap_or_default().to_owned(),
            ..Self::regained(source)
        }
    }

    /// This is as severe as the loss, so that a filter by severity passes both.
    pub fn regained(source: &str) -> Self {
        Self {
            event: "regained",
            kind: SOURCE,
            name: source.to_owned(),
            severity: Severity::High,
            tone: Tone::Good,
            message: format!("{source} can be read again"),
            why: String::new(),
        }
    }

    /// The fields that `show findings` has too keep their names.
    pub fn json(&self, time: Clock) -> Value {
        json!({
            "time": write_clock(time),
            "event": self.event,
            "finding": self.kind,
            "name": self.name,
            "severity": self.severity.word(),
            "message": self.message,
            "why": self.why,
        })
    }

    pub fn page(&self, time: Clock) -> Page {
        let Self { event, kind, name, message, why, .. } = self;
        let severity = self.severity.word();
        let mut line = format!("{} {event} {severity} {kind} {name}: {message}", write_clock(time));
        if !why.is_empty() {
            line += &format!(" ({why})");
        }
        Page::of_line(self.tone, printable(&line).into_owned())
    }
}
