//! The Log pane: each command that has been run, with the events that it caused.

use std::sync::Arc;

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
use crate::language::text::printable;
use crate::report::figures::time_of_day;
use crate::report::presentation::{MainWork, NewJob};
use crate::report::wording::events;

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
#[derive(Clone, Copy)]
enum Part {
    Command,
    /// An index into the entry's events.
    Event(usize),
    /// The line that says that there are more events.
    More,
}

fn row_line(context: &Context<'_>, row: &LogRow) -> Option<Line<'static>> {
    let Context { cluster, theme, .. } = *context;
    let time = |at| span(format!("{} ", time_of_day(cluster.clock_at(at))), theme.muted);
    let entry = context.model.workspace.log.get(row.entry)?;
    let spans = match (&entry.outcome, row.part) {
        (Err(refused), _) => {
            let reason = refused.refusal.code().replace('_', " ");
            vec![
                time(entry.at),
                span(format!("✗ {reason}: "), theme.bad),
                span(printable(&entry.text), Style::new()),
            ]
        }
        (Ok(_), Part::Command) => {
            vec![time(entry.at), span("✓ ", theme.good), span(printable(&entry.text), bold())]
        }
        (Ok(caused), Part::Event(index)) => {
            let event = caused.list.get(index)?;
            let (tone, text) = events::words(event, cluster.words());
            vec![time(event.at), span("  ", theme.muted), span(text, theme.tone(tone))]
        }
        (Ok(_), Part::More) => {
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

    /// A refusal adds an entry without changing the revision, so the address of the newest entry
    /// serves as a version.
    fn data_version(&self, model: &Model) -> u64 {
        model.workspace.log.back().map_or(0, |entry| Arc::as_ptr(entry).addr() as u64)
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<LogRow>) {
        let filter = &options.filter;
        for (index, entry) in model.workspace.log.iter().enumerate() {
            let mut add = |part| rows.push(LogRow { entry: index, part });
            let events = entry.outcome.as_ref().map_or(&[][..], |events| &events.list);
            let matches = |&event: &usize| filter.matches(&[&entry.text, &events[event].subject]);
            let matching: Vec<_> = (0..events.len()).filter(matches).take(MAX_EVENTS + 1).collect();
            // A tick of the clock has no text, so only its events are listed.
            let is_relevant = !matching.is_empty() || filter.matches(&[&entry.text]);
            if is_relevant && !entry.text.is_empty() {
                add(Part::Command);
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

    fn on_enter(&self, model: &Model, row: &LogRow) -> Option<Effect> {
        let entry = model.workspace.log.get(row.entry)?;
        Some(match &entry.outcome {
            Ok(caused) => Effect::ShowPage {
                title: entry.text.clone(),
                page: events::page(caused, usize::MAX, model.cluster().words()),
            },
            Err(_) => Effect::ShowRefusal(entry.text.clone()),
        })
    }
}
