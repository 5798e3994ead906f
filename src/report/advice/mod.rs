//! The answers that are whole plans. Each has a file, with its words, chart, rows and JSON.

mod consolidate;
mod forecast;
mod mix;
mod rebalance;
mod roll;

pub use forecast::{date, growth};
use serde_json::{Value, json};

use crate::engine::{Cluster, Command, Refusal};
use crate::language::text::{counted, printable};
use crate::plan::advice::{Advice, Found};
use crate::report::chart::Chart;
use crate::report::data::Rows;
use crate::report::notes::Notes;
use crate::report::page::{Page, Tone};
use crate::report::{refusal, safety, unsure};

/// An answer in all its forms but its rows.
pub struct Worded {
    /// The answer in a few words, and in a sentence or two.
    pub gist: String,
    pub headline: String,
    pub tone: Tone,
    /// If the plan keeps a safety target, the first line names it.
    pub details: Page,
    pub chart: Option<Chart>,
    json: Value,
}

fn texts(commands: &[Command]) -> Vec<String> {
    commands.iter().map(Command::to_string).collect()
}

/// A refusal as part of a sentence.
fn clause(cluster: &Cluster, refusal: &Refusal) -> String {
    refusal::headline(cluster, refusal).trim_end_matches('.').to_owned()
}

/// Of replicas and tasks, by the user or by the scheduler.
fn count_moves(commands: &[Command]) -> u64 {
    commands.iter().filter(|command| command.is_move()).count() as u64
}

pub fn worded(advice: &Advice) -> Worded {
    let doubt = advice.unsure();
    let likely = unsure::probably(&doubt);
    let mut worded = match &advice.found {
        Found::Even(evenness) => rebalance::worded(advice, evenness, likely),
        Found::Saving(saving) => consolidate::worded(advice, saving, likely),
        Found::Schedule(roll, schedule) => roll::worded(roll, schedule, likely),
        Found::Blocked(blocked) => roll::blocked(advice, blocked),
        Found::Outlook(forecast, outlook) => forecast::worded(advice, forecast, outlook, likely),
        Found::Mix(mix) => mix::worded(advice, mix, likely),
        Found::NoMix(obstacle) => mix::refused(advice, obstacle),
    };
    if let Some(assurance) = advice.assurance() {
        let mut details = match &advice.found {
            Found::Schedule(_, schedule) => roll::target(schedule),
            _ => safety::kept(assurance, &safety::target(assurance.target)),
        };
        details.append(safety::excused(assurance));
        details.append(worded.details);
        worded.details = details;
        worded.json["safety"] = safety::json(assurance);
    }
    worded.details.append(unsure::page(&doubt));
    if worded.tone == Tone::Good {
        worded.tone = unsure::tone(&doubt, Tone::Good);
    }
    worded
}

/// With at most `most` of its commands.
pub fn page(advice: &Advice, most: usize) -> Page {
    let (Worded { headline, tone, details, .. }, mut page) = (worded(advice), Page::default());
    page.say(tone, headline);
    page.append(details);
    page.append(commands(advice, most));
    page
}

pub fn commands(advice: &Advice, most: usize) -> Page {
    let (commands, mut page) = (&advice.plan.commands, Page::default());
    commands.iter().take(most).for_each(|command| {
        page.say(Tone::Plain, format!("  {}", printable(&command.to_string())))
    });
    if let more @ 1.. = commands.len().saturating_sub(most) {
        page.say(
            Tone::Muted,
            format!("  and {}, which --json lists", counted(more as u64, "more command")),
        );
    }
    page
}

pub fn notes(advice: &Advice) -> Notes {
    let (before, outcome) = (&advice.before, &advice.plan.outcome);
    let mut notes = Notes::of_events(before, &outcome.cluster, &outcome.events);
    // A long plan does not keep all its events.
    notes.add_lost_data(before, outcome.disturbed_jobs.iter().copied());
    notes
}

pub fn json(advice: &Advice) -> [Value; 3] {
    let Worded { headline, json, .. } = worded(advice);
    [json!({"message": headline}), json, json!({"commands": texts(&advice.plan.commands)})]
}

pub fn rows(advice: &Advice) -> Option<Rows<'_>> {
    match &advice.found {
        Found::Saving(saving) => Some(consolidate::rows(advice, saving)),
        Found::Schedule(roll, schedule) => Some(roll::rows(roll, schedule)),
        Found::Outlook(forecast, outlook) => Some(forecast::rows(advice, forecast, outlook)),
        Found::Mix(mix) => Some(mix::rows(mix)),
        Found::Even(_) | Found::Blocked(_) | Found::NoMix(_) => None,
    }
}
