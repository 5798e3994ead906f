//! `show events`: the log of the changes so far, and the events that each caused.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::event::{Event, Events};
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::Time;
use crate::language::quantity::write_clock;
use crate::language::text::printable;
use crate::report::answers::refused;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::date_and_time;
use crate::report::page::{Page, Tone, left};
use crate::report::view::View;
use crate::report::wording::events;
use crate::workspace::LogEntry;

/// One row of the log: an event, a refusal, or a command that caused nothing.
struct LogRow<'a> {
    time: Time,
    command: &'a str,
    event: Option<&'a Event>,
    tone: Tone,
    message: String,
}

impl<'a> LogRow<'a> {
    fn of_event(cluster: &Cluster, command: &'a str, event: &'a Event) -> Self {
        let (tone, message) = events::words(event, cluster.words());
        Self { time: event.at, command, event: Some(event), tone, message }
    }

    fn without_event(entry: &'a LogEntry, tone: Tone, message: String) -> Self {
        Self { time: entry.at, command: &entry.text, event: None, tone, message }
    }
}

fn columns(cluster: &Cluster) -> Columns<'_, LogRow<'_>> {
    let mut columns = Columns::<LogRow<'_>>::new();
    columns.set_tone(|row| row.tone);
    columns.add("name", |row| json!(row.event.map(|event| &event.subject)));
    columns.add("event", |row| json!(row.event.map(|event| event.kind.word())));
    columns
        .add("time", move |row| json!(write_clock(cluster.clock_at(row.time))))
        .shown_at(1, left("time"))
        .with_text(move |row| date_and_time(cluster.clock_at(row.time)));
    columns.add_text_at(2, left("command"), |row| printable(row.command).into_owned());
    columns.add("nodes", |row| json!(row.event.map(|event| &event.nodes)));
    columns.add("count", |row| json!(row.event.map(|event| event.count)));
    columns.add("message", |row| json!(row.message)).shown_at(3, left("event"));
    columns
}

/// The events of one change.
pub fn rows<'a>(cluster: &'a Cluster, events: &'a Events) -> Rows<'a> {
    columns(cluster).rows(events.list.iter().map(|event| LogRow::of_event(cluster, "", event)))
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
                Ok(events) if events.list.is_empty() => {
                    rows.push(LogRow::without_event(entry, Tone::Plain, String::new()));
                }
                Ok(events) => {
                    for (index, event) in events.list.iter().enumerate() {
                        let command = if index == 0 { &entry.text } else { "" };
                        rows.push(LogRow::of_event(self.cluster, command, event));
                    }
                }
                Err(refusal) => {
                    let message = format!("refused: {}", refused::headline(refusal));
                    rows.push(LogRow::without_event(entry, Tone::Bad, message));
                }
            }
        }
        Page::of_table(columns(self.cluster).rows(rows).table(), "Nothing has happened yet.")
    }

    fn rows(&self) -> Option<Rows<'a>> {
        let cluster = self.cluster;
        let rows = self.log.iter().flat_map(move |entry| {
            let events = entry.outcome.iter().flat_map(|events| &events.list);
            events.map(move |event| LogRow::of_event(cluster, &entry.text, event))
        });
        Some(columns(cluster).rows(rows))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
