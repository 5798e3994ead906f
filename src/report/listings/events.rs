//! `show events`: the log of the changes so far, the events that each caused, and the notes on what
//! happened in a followed cluster.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::event::{Event, Events};
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::Clock;
use crate::language::quantity::write_clock;
use crate::language::text::printable;
use crate::report::answers::refused;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::date_and_time;
use crate::report::page::{Page, Tone, left};
use crate::report::view::View;
use crate::report::wording::events;
use crate::workspace::{LogEntry, Logged};

/// One row of the log: an event, a note, a refusal, or a command that caused nothing.
struct LogRow<'a> {
    time: Clock,
    command: &'a str,
    event: Option<&'a Event>,
    tone: Tone,
    message: String,
}

impl<'a> LogRow<'a> {
    fn of_event(cluster: &Cluster, command: &'a str, event: &'a Event) -> Self {
        let (tone, message) = events::words(event, cluster.words());
        Self { time: cluster.clock_at(event.at), command, event: Some(event), tone, message }
    }

    fn without_event(cluster: &Cluster, entry: &'a LogEntry, tone: Tone, message: String) -> Self {
        Self { time: cluster.clock_at(entry.at), command: &entry.text, event: None, tone, message }
    }

    fn of_note(entry: &LogEntry, tone: Tone) -> Self {
        Self { time: entry.written, command: "", event: None, tone, message: entry.text.clone() }
    }
}

fn columns<'a>() -> Columns<'a, LogRow<'a>> {
    let mut columns = Columns::<LogRow<'_>>::new();
    columns.set_tone(|row| row.tone);
    columns.add("name", |row| json!(row.event.map(|event| &event.subject)));
    columns.add("event", |row| json!(row.event.map(|event| event.kind.word())));
    columns
        .add("time", |row| json!(write_clock(row.time)))
        .shown_at(1, left("time"))
        .with_text(|row| date_and_time(row.time));
    columns.add_text_at(2, left("command"), |row| printable(row.command).into_owned());
    columns.add("nodes", |row| json!(row.event.map(|event| &event.nodes)));
    columns.add("count", |row| json!(row.event.map(|event| event.count)));
    columns.add("message", |row| json!(row.message)).shown_at(3, left("event"));
    columns
}

/// The events of one change.
pub fn rows<'a>(cluster: &'a Cluster, events: &'a Events) -> Rows<'a> {
    columns().rows(events.list.iter().map(|event| LogRow::of_event(cluster, "", event)))
}

pub struct EventsView<'a> {
    pub cluster: &'a Cluster,
    pub log: &'a imbl::Vector<Arc<LogEntry>>,
}

impl<'a> View<'a> for EventsView<'a> {
    /// Unlike JSON, the text also lists refusals and commands that caused no event. A command is
    /// named once, beside its first event.
    fn page(&self) -> Page {
        let mut rows = Vec::new();
        for entry in self.log {
            match &entry.outcome {
                Logged::Accepted(events) if events.list.is_empty() => {
                    rows.push(LogRow::without_event(
                        self.cluster,
                        entry,
                        Tone::Plain,
                        String::new(),
                    ));
                }
                Logged::Accepted(events) => {
                    for (index, event) in events.list.iter().enumerate() {
                        let command = if index == 0 { &entry.text } else { "" };
                        rows.push(LogRow::of_event(self.cluster, command, event));
                    }
                }
                Logged::Refused(_) | Logged::OldRefusal { .. } => {
                    let message = format!("refused: {}", refused::logged_headline(entry));
                    rows.push(LogRow::without_event(self.cluster, entry, Tone::Bad, message));
                }
                Logged::Note { tone, .. } => rows.push(LogRow::of_note(entry, *tone)),
            }
        }
        Page::of_table(columns().rows(rows).table(), "Nothing has happened yet.")
    }

    fn rows(&self) -> Option<Rows<'a>> {
        let cluster = self.cluster;
        let rows = self.log.iter().flat_map(move |entry| {
            let (events, note) = match &entry.outcome {
                Logged::Accepted(events) => (&events.list[..], None),
                Logged::Note { tone, .. } => (&[][..], Some(LogRow::of_note(entry, *tone))),
                Logged::Refused(_) | Logged::OldRefusal { .. } => (&[][..], None),
            };
            events
                .iter()
                .map(move |event| LogRow::of_event(cluster, &entry.text, event))
                .chain(note)
        });
        Some(columns().rows(rows))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
