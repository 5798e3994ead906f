//! The user's steps that do not work on the cluster as it is now: the answer of `show blocked`, and
//! the news of an update.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::refusal::Kind;
use crate::engine::{Name, Refusal};
use crate::language::text::{counted, printable, shown};
use crate::report::answers::{notices, refused};
use crate::report::columns::{Columns, Rows};
use crate::report::page::{Page, Tone};
use crate::report::view::View;
use crate::workspace::{BlockedStep, StepNews, Workspace};

/// A step in one line. A plan may have hundreds of commands.
fn step_text(commands: &[String]) -> String {
    let text = match commands {
        [first, _, _, ..] => format!("{first}; and {} more", commands.len() - 1),
        _ => commands.join("; "),
    };
    printable(&text).into_owned()
}

/// Why a step is blocked. The user did not mistype a name that has gone, so no other is suggested.
fn reason(step: &BlockedStep) -> String {
    if let Refusal::NotFound { kind, name, .. } = &step.refused.refusal {
        let cluster = &step.refused.at;
        // A name of work that matches nothing is reported as that of a domain.
        let means_job = *kind == Kind::Domain && cluster.domains.is_empty();
        let kind = if means_job { cluster.words().job } else { cluster.terms().kind(*kind) };
        return format!("There is no {kind} {} at present.", shown(name));
    }
    refused::headline(&step.refused)
}

/// Each step with its number and its reason.
pub fn page(steps: &[BlockedStep]) -> Page {
    let verb = if steps.len() == 1 { "does" } else { "do" };
    let count = counted(steps.len() as u64, "change");
    let mut page = Page::of_line(Tone::Warning, format!("{count} {verb} not work at present:"));
    for step in steps {
        page.add_line(Tone::Bad, format!("  {}. {}", step.number, step_text(&step.commands)));
        page.add_line(Tone::Plain, format!("     {}", reason(step)));
    }
    page
}

pub struct BlockedView<'a> {
    pub steps: &'a [BlockedStep],
}

impl<'a> View<'a> for BlockedView<'a> {
    fn page(&self) -> Page {
        let Some(first) = self.steps.first() else {
            return Page::of_line(Tone::Good, "No change of yours is blocked.");
        };
        let mut page = page(self.steps);
        page.add_line(Tone::Muted, "A blocked change has no effect until it works again.");
        page.add_line(
            Tone::Muted,
            format!("`forget {}` removes that one, and `forget` removes all.", first.number),
        );
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        let mut columns = Columns::<&'a BlockedStep>::new();
        columns.add("step", |step| json!(step.number));
        columns.add("command", |step| json!(step.commands.join("; ")));
        columns.add("reason", |step| json!(step.refused.refusal.code()));
        columns.add("message", |step| json!(reason(step)));
        Some(columns.rows(self.steps))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}

/// One sentence for each piece of news, with the most pressing first. `open` is the open scenario.
fn news_lines(news: &StepNews, open: &Name) -> Vec<(Tone, String)> {
    let named = |scenario: &Name, commands: &[String]| {
        if scenario == open {
            format!("`{}`", step_text(commands))
        } else {
            format!("`{}` in scenario {}", step_text(commands), shown(scenario))
        }
    };
    let mut lines = Vec::new();
    for step in &news.stopped {
        let reason = reason(step);
        let step = named(&step.scenario, &step.commands);
        lines.push((Tone::Bad, format!("{step} no longer works: {reason}")));
    }
    for edit in &news.conflicts.overwritten {
        lines.push((Tone::Warning, format!("Your unsaved work replaces a newer change to {edit}")));
    }
    lines.extend(notices::scenario_conflicts(&news.conflicts).map(|line| (Tone::Warning, line)));
    for step in &news.resumed {
        let step = named(&step.scenario, &step.commands);
        lines.push((Tone::Good, format!("{step} works again")));
    }
    lines
}

/// Writes the news of an update to the log of the workspace that has adopted it. Returns a sentence
/// for the status line, if there is any news.
pub fn tell(news: &StepNews, workspace: &mut Workspace) -> Option<(Tone, String)> {
    let lines = news_lines(news, workspace.scenario());
    for (tone, line) in &lines {
        workspace.write_note(*tone, line);
    }
    match &lines[..] {
        [] => None,
        [only] => Some(only.clone()),
        [(tone, first), more @ ..] => {
            Some((*tone, format!("{first} ({} more in the log)", more.len())))
        }
    }
}
