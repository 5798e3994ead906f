//! The recommendation that opens a report, and the sections for the plans that it is based on.

use crate::engine::model::units::Decimal;
use crate::plan::advice::{Advice, Found};
use crate::plan::compare::Comparison;
use crate::plan::replay::Replay;
use crate::report::answers::advice::{PlanDescription, describe};
use crate::report::answers::{compare, replay};
use crate::report::document::{Part, Section};
use crate::report::page::{Page, Tone};
use crate::report::wording::unsure;
use crate::workspace::ReportContents;

/// The scenario to choose, the worst of the report's `findings`, and the headline of each plan.
pub fn recommendation(contents: &ReportContents, findings: &Page) -> Page {
    let mut page = Page::default();
    if let Some(comparison) = &contents.comparison
        && let Some((tone, text)) = compare::recommendation(comparison)
    {
        page.add_line(tone, text);
        // Advice about a scenario that should not be chosen would mislead.
        if comparison.best().is_some_and(|best| !best.scenario.is_current) {
            let scenario = &contents.scenario;
            page.add_line(
                Tone::Warning,
                format!("After the comparison, this report is about another scenario: {scenario}."),
            );
            return page;
        }
    }
    if let Some(worst) = findings.lines().into_iter().find(|line| line.tone == Tone::Bad) {
        page.add_line(Tone::Bad, format!("Mend this first. {}", worst.text));
    }
    for advice in &contents.advice {
        page.append(recommended_plan(contents, advice));
    }
    page
}

/// A plan's headline and its main points. Removing nodes is recommended only if that saves
/// something, no scenarios are being compared, and growth will not soon need the nodes.
fn recommended_plan(contents: &ReportContents, advice: &Advice) -> Page {
    if let Found::Saving(saving) = &advice.found {
        if saving.total() == Decimal(0) || contents.comparison.is_some() {
            return Page::default();
        }
        if runs_out_soon(contents) {
            return Page::of_line(
                Tone::Plain,
                contents.after.terms().translate(
                    "Keep all nodes: some could go now, but growth would soon need them.",
                ),
            );
        }
    }
    if matches!(advice.found, Found::Sizes(_)) && advice.plan.commands.is_empty() {
        return Page::default();
    }
    let PlanDescription { tone, headline, details, .. } = describe(advice);
    let mut page = headline_page(tone, headline);
    for line in details.lines().into_iter().filter(|line| line.tone == Tone::Heading) {
        page.add_line(line.tone, line.text);
    }
    page
}

/// Whether the forecast runs out before the end of its planning horizon.
fn runs_out_soon(contents: &ReportContents) -> bool {
    contents.advice.iter().any(|advice| {
        matches!(&advice.found, Found::Outlook(forecast, outlook) if !outlook.lasts(forecast))
    })
}

/// A report keeps colour for warnings, so a positive result is plain.
fn headline_page(tone: Tone, headline: String) -> Page {
    Page::of_line(if tone == Tone::Good { Tone::Plain } else { tone }, headline)
}

pub(super) fn comparison(comparison: &Comparison) -> Section {
    let mut page = Page::default();
    page.table(compare::rows(comparison).table());
    page.append(compare::legend(comparison));
    Section::of_text("The scenarios", page)
}

pub(super) fn replayed_log(replayed: &Replay) -> Section {
    let tone = unsure::tone(&replayed.unsure(), Tone::Plain);
    let mut parts = vec![Part::Text(Page::of_line(tone, replay::headline(replayed)))];
    parts.extend(replay::chart(replayed).map(Part::Chart));
    parts.push(Part::Text(replay::details(replayed)));
    Section { title: "How the log would run", parts }
}

/// One plan in full: its headline, its chart and its details.
pub(super) fn section(advice: &Advice) -> Section {
    let title = match advice.found {
        Found::Outlook(..) => "How long it lasts",
        Found::Saving(..) => "Nodes that could go",
        Found::Sizes(_) => "Right sizes",
        Found::Schedule(..) | Found::Blocked(_) => "Patching every node",
        Found::Mix(_) | Found::NoMix(_) => "What to buy",
        Found::Even(_) => "Evening it out",
    };
    let PlanDescription { tone, headline, details, chart, .. } = describe(advice);
    let mut parts = vec![Part::Text(headline_page(tone, headline))];
    parts.extend(chart.map(Part::Chart));
    parts.push(Part::Text(details));
    Section { title, parts }
}
