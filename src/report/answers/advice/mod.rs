//! The answers that are whole plans. Each planner has a file with its text, chart, rows and JSON.

mod consolidate;
mod forecast;
mod mix;
mod rate;
mod rebalance;
mod rightsize;
mod roll;

pub use forecast::date;
pub use rate::{growth, growth_json, growth_sentence};
use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::{Cluster, Command, Refusal};
use crate::language::text::{counted, printable};
use crate::plan::advice::{Advice, Found};
use crate::report::answers::accepted::MAX_LINES;
use crate::report::chart::Chart;
use crate::report::columns::Rows;
use crate::report::page::{Page, Tone};
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{refusal, safety, unsure};

pub struct AdviceView<'a> {
    pub advice: &'a Advice,
}

impl<'a> View<'a> for AdviceView<'a> {
    fn page(&self) -> Page {
        let mut page = page(self.advice, MAX_LINES);
        page.append(self.notes().page());
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        rows(self.advice)
    }

    fn json(&self) -> Value {
        json(self.advice)
    }

    fn unsure(&self) -> Unsure {
        self.advice.unsure()
    }

    fn reason(&self) -> Option<&'static str> {
        self.advice.reason()
    }

    fn notes(&self) -> Notes {
        notes(self.advice)
    }
}

/// The description of a plan, in parts that each front end lays out in its own way.
pub struct PlanDescription {
    /// The answer in a few words, for a list.
    pub summary: String,
    /// The answer in a sentence or two.
    pub headline: String,
    pub tone: Tone,
    /// If the plan keeps a safety target, the first line names the target.
    pub details: Page,
    pub chart: Option<Chart>,
    /// The planner's own JSON fields.
    json: Value,
}

pub fn describe(advice: &Advice) -> PlanDescription {
    let caveats = advice.unsure();
    let probably = unsure::probably(&caveats);
    let terms = advice.before.terms();
    let mut description = match &advice.found {
        Found::Even(evenness) => rebalance::describe(advice, evenness, probably),
        Found::Saving(saving) => consolidate::describe(advice, saving, probably),
        Found::Sizes(sizes) => rightsize::describe(advice, sizes),
        Found::Schedule(roll, schedule) => roll::describe(terms, roll, schedule, probably),
        Found::Blocked(blocked) => roll::blocked(advice, blocked),
        Found::Outlook(forecast, outlook) => {
            forecast::describe(advice, forecast, outlook, probably)
        }
        Found::Mix(mix) => mix::describe(advice, mix, probably),
        Found::NoMix(obstacle) => mix::describe_no_mix(advice, obstacle),
    };
    if let Some(assurance) = advice.assurance() {
        let promise = if let Found::Schedule(_, schedule) = &advice.found {
            roll::promise(terms, schedule)
        } else {
            safety::target(terms, assurance.target)
        };
        let mut details = safety::result_line(terms, assurance, &promise);
        details.append(safety::excused(terms, assurance));
        details.append(description.details);
        description.details = details;
        description.json["safety"] = safety::json(assurance);
    }
    description.details.append(unsure::page(&caveats));
    if description.tone == Tone::Good {
        description.tone = unsure::tone(&caveats, Tone::Good);
    }
    description
}

/// The plan's headline and details, and at most `max_commands` of its commands.
pub fn page(advice: &Advice, max_commands: usize) -> Page {
    let PlanDescription { headline, tone, details, .. } = describe(advice);
    let mut page = Page::of_line(tone, headline);
    page.append(details);
    if !advice.plan.commands.is_empty() {
        page.add_line(Tone::Muted, "Commands:");
    }
    page.append(commands(advice, max_commands));
    page
}

/// At most `max_commands` of the plan's commands, indented.
pub fn commands(advice: &Advice, max_commands: usize) -> Page {
    let commands = &advice.plan.commands;
    let mut page = Page::default();
    for command in commands.iter().take(max_commands) {
        page.add_line(Tone::Plain, format!("  {}", printable(&command.to_string())));
    }
    if commands.len() > max_commands {
        let more = counted((commands.len() - max_commands) as u64, "more command");
        page.add_line(Tone::Muted, format!("  and {more}, which --json lists"));
    }
    page
}

pub fn notes(advice: &Advice) -> Notes {
    let outcome = &advice.plan.outcome;
    let mut notes = Notes::of_events(&advice.before, &outcome.cluster, &outcome.events);
    // A long plan does not keep all its events, so the events may not name every evicted job.
    notes.add_lost_data(&advice.before, &mut outcome.disturbed_jobs.iter().copied());
    notes
}

pub fn json(advice: &Advice) -> Value {
    let description = describe(advice);
    let mut json = json!({"message": description.headline});
    values::merge(&mut json, description.json);
    json["commands"] = json!(command_lines(&advice.plan.commands));
    json
}

pub fn rows(advice: &Advice) -> Option<Rows<'_>> {
    match &advice.found {
        Found::Saving(saving) => Some(consolidate::rows(&advice.before, saving)),
        Found::Sizes(sizes) => Some(rightsize::rows(&advice.before, sizes)),
        Found::Schedule(roll, schedule) => Some(roll::rows(advice.before.terms(), roll, schedule)),
        Found::Outlook(forecast, outlook) => {
            Some(forecast::rows(&advice.before, forecast, outlook))
        }
        Found::Mix(mix) => Some(mix::rows(mix)),
        Found::Even(_) | Found::Blocked(_) | Found::NoMix(_) => None,
    }
}

fn command_lines(commands: &[Command]) -> Vec<String> {
    commands.iter().map(Command::to_string).collect()
}

/// A refusal's headline without its full stop, to go inside another sentence.
fn refusal_clause(cluster: &Cluster, refusal: &Refusal) -> String {
    refusal::headline(cluster, refusal).trim_end_matches('.').to_owned()
}

/// Counts the commands that move or evict a replica or task.
fn count_moves(commands: &[Command]) -> u64 {
    commands.iter().filter(|command| command.is_move()).count() as u64
}
