//! The Log pane: each command that has been run, with the events that it caused, and the notes on
//! what happened in a followed cluster.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::basics::keymap::Action;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::Effect;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::columns::{Cell, untitled};
use crate::console::widgets::text::{bold, span};
use crate::engine::Name;
use crate::engine::model::units::Time;
use crate::language::text::printable;
use crate::report::figures::{time_of_day, time_to_the_second};
use crate::report::page::{Page, Tone};
use crate::report::presentation::{MainWork, NewJob};
use crate::report::wording::events;
use crate::workspace::{LogEntry, Logged};

/// This many events are listed under a command. Enter shows the rest.
const MAX_EVENTS: usize = 12;

pub struct LogPane;

#[derive(Clone, Copy)]
pub struct LogRow {
    /// An index into the workspace's log.
    entry: usize,
    part: Part,
}

/// One of the lines that an entry of the log takes.
#[derive(Clone, Copy, Debug)]
enum Part {
    /// The command, or the note.
    Text,
    /// An index into the entry's events.
    Event(usize),
    /// The line that says that there are more events.
    More,
}

/// The time to show for something that an entry did at the cluster's time `at`.
fn shown_time(model: &Model, entry: &LogEntry, at: Time) -> String {
    // The clock of a running system's snapshot stands still between two updates.
    let is_now =
        model.workspace.source.origin.is_live() && at == entry.at && !entry.text.is_empty();
    if is_now || entry.is_note() {
        time_to_the_second(entry.written)
    } else {
        time_of_day(model.cluster().clock_at(at))
    }
}

fn row_line(context: &Context<'_>, row: &LogRow) -> Option<Line<'static>> {
    let Context { cluster, theme, model, .. } = *context;
    let entry = model.workspace.log.get(row.entry)?;
    let time = |at| span(format!("{} ", shown_time(model, entry, at)), theme.muted);
    let refusal = |code: &str| {
        vec![
            time(entry.at),
            span(format!("✗ {}: ", code.replace('_', " ")), theme.bad),
            span(printable(&entry.text), Style::new()),
        ]
    };
    let spans = match (&entry.outcome, row.part) {
        (Logged::Refused(refused), _) => refusal(refused.refusal.code()),
        (Logged::OldRefusal { code, .. }, _) => refusal(code),
        (Logged::Note { tone, .. }, _) => {
            vec![time(entry.at), span("• ", theme.accent), span(&entry.text, theme.tone(*tone))]
        }
        (Logged::Accepted(_), Part::Text) => {
            vec![time(entry.at), span("✓ ", theme.good), span(printable(&entry.text), bold())]
        }
        (Logged::Accepted(caused), Part::Event(index)) => {
            let event = caused.list.get(index)?;
            let (tone, text) = events::words(event, cluster.words());
            vec![time(event.at), span("  ", theme.muted), span(text, theme.tone(tone))]
        }
        (Logged::Accepted(_), Part::More) => {
            let text = format!("and more: {} lists all", context.key_name(Action::Explain));
            vec![span("        ", theme.muted), span(text, theme.muted)]
        }
    };
    Some(spans.into())
}

/// The message of an empty log, which suggests a first thing to try.
fn first_steps(context: &Context<'_>) -> String {
    let [create, clock, help] =
        [Action::Create, Action::Clock, Action::Help].map(|action| context.key_name(action));
    let tabs = &context.cluster.presentation().tabs;
    let suggestion = match (tabs.main_work, tabs.new_job) {
        (MainWork::Jobs, NewJob::Manifest) => "Paste a manifest to see whether it fits".into(),
        (MainWork::Jobs, NewJob::Sbatch) => {
            format!("Press {create} and type sbatch's options to see when a job would start")
        }
        (MainWork::Jobs, NewJob::Submit) => {
            format!("Press {create} and type to see whether a job fits")
        }
        (MainWork::Domains, _) => format!(
            "Press {create} and type to see whether a {} fits",
            context.cluster.terms().domain
        ),
    };
    format!(
        "{suggestion}. No real machine is changed. {clock} runs the clock, \
         and {help} lists all keys."
    )
}

impl Pane for LogPane {
    type Row = LogRow;

    const HAS_HEADER: bool = false;
    const FOLLOWS_END: bool = true;

    fn title(&self) -> &'static str {
        "Log"
    }

    /// A refusal adds an entry without changing the revision, so the number of the newest entry
    /// serves as a version.
    fn data_version(&self, model: &Model) -> u64 {
        model.workspace.log.back().map_or(0, |entry| entry.number)
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<LogRow>) {
        let filter = &options.filter;
        for (index, entry) in model.workspace.log.iter().enumerate() {
            let mut add = |part| rows.push(LogRow { entry: index, part });
            let (events, details) = match &entry.outcome {
                Logged::Accepted(events) => (&events.list[..], &[][..]),
                Logged::Note { details, .. } => (&[][..], &details[..]),
                Logged::Refused(_) | Logged::OldRefusal { .. } => (&[][..], &[][..]),
            };
            let matches = |&event: &usize| filter.matches(&[&entry.text, &events[event].subject]);
            let matching: Vec<_> = (0..events.len()).filter(matches).take(MAX_EVENTS + 1).collect();
            // A tick of the clock has no text, so only its events are listed.
            let is_relevant = !matching.is_empty()
                || filter.matches(&[&entry.text])
                || details.iter().any(|line| filter.matches(&[&line.text]));
            if is_relevant && !entry.text.is_empty() {
                add(Part::Text);
            }
            for &event in matching.iter().take(MAX_EVENTS) {
                add(Part::Event(event));
            }
            if matching.len() > MAX_EVENTS {
                add(Part::More);
            }
        }
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, LogRow>, _: u16) -> Contents {
        let mut grid = rows.grid(|row| row_line(context, row));
        grid.column(untitled(), &|line| Cell::Spanning(line.clone()));
        Contents::table(self.title(), grid.build(), &first_steps(context))
    }

    fn row_name(&self, model: &Model, row: &LogRow) -> Option<Name> {
        Some(format!("{} {:?}", model.workspace.log.get(row.entry)?.number, row.part).into())
    }

    fn on_enter(&self, model: &Model, row: &LogRow) -> Option<Effect> {
        let entry = model.workspace.log.get(row.entry)?;
        Some(match &entry.outcome {
            Logged::Accepted(caused) => Effect::ShowPage {
                title: entry.text.clone(),
                page: events::page(caused, usize::MAX, model.cluster().words()),
            },
            Logged::Refused(_) | Logged::OldRefusal { .. } => {
                Effect::ShowRefusal(entry.text.clone())
            }
            Logged::Note { tone, details } => {
                let mut page = Page::of_line(*tone, &entry.text);
                if !details.is_empty() {
                    page.add_line(Tone::Plain, "");
                }
                for line in details {
                    page.add_line(line.tone, printable(&line.text));
                }
                Effect::ShowPage {
                    title: format!("At {}", time_to_the_second(entry.written)),
                    page,
                }
            }
        })
    }
}
