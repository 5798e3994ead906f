//! What a report leads with: what to do. And the plans that this rests on.

use crate::engine::units::Decimal;
use crate::plan::advice::{Advice, Found};
use crate::plan::compare::Comparison;
use crate::report::advice::{Worded, worded};
use crate::report::compare;
use crate::report::document::Part;
use crate::report::page::{Page, Tone};
use crate::workspace::Dossier;

/// Whether growth will want the nodes back within the time that a choice must last.
fn runs_out_soon(dossier: &Dossier) -> bool {
    dossier.advice.iter().any(|advice| match &advice.found {
        Found::Outlook(forecast, outlook) => !outlook.lasts(forecast),
        _ => false,
    })
}

/// `findings` are the report's own.
pub fn recommendation(dossier: &Dossier, findings: &Page) -> Page {
    let mut page = Page::default();
    if let Some((tone, words)) = dossier.comparison.as_ref().and_then(compare::recommendation) {
        page.say(tone, words);
        if dossier
            .comparison
            .as_ref()
            .and_then(Comparison::best)
            .is_some_and(|best| !best.scenario.is_current)
        {
            page.say(
                Tone::Warning,
                format!(
                    "After the comparison, this report is about another scenario: {}.",
                    dossier.scenario
                ),
            );
            return page;
        }
    }
    if let Some(worst) = findings.lines().into_iter().find(|line| line.tone == Tone::Bad) {
        page.say(Tone::Bad, format!("Mend this first. {}", worst.text));
    }
    for advice in &dossier.advice {
        let Worded { tone, headline, details, .. } = worded(advice);
        match &advice.found {
            Found::Saving(saving)
                if saving.total() == Decimal(0) || dossier.comparison.is_some() =>
            {
                continue;
            }
            Found::Saving(..) if runs_out_soon(dossier) => {
                page.say(
                    Tone::Plain,
                    "Keep all nodes: some could go now, but growth would soon need them.",
                );
                continue;
            }
            _ => page.say(if tone == Tone::Good { Tone::Plain } else { tone }, headline),
        }
        details
            .lines()
            .into_iter()
            .filter(|line| line.tone == Tone::Heading)
            .for_each(|line| page.say(line.tone, line.text));
    }
    page
}

pub fn comparison(dossier: &Dossier) -> Option<(&'static str, Part)> {
    let (all, mut page) = (dossier.comparison.as_ref()?, Page::default());
    page.table(compare::table(all));
    page.append(compare::legend(all));
    Some(("The scenarios", Part::Text(page)))
}

pub fn section(advice: &Advice) -> (&'static str, Part) {
    let title = match advice.found {
        Found::Outlook(..) => "How long it lasts",
        Found::Saving(..) => "Nodes that could go",
        Found::Schedule(..) | Found::Blocked(_) => "Patching every node",
        Found::Mix(_) | Found::NoMix(_) => "What to buy",
        Found::Even(_) => "Evening it out",
    };
    let (Worded { tone, headline, details, chart, .. }, mut lead) =
        (worded(advice), Page::default());
    lead.say(if tone == Tone::Good { Tone::Plain } else { tone }, headline);
    let parts =
        [Part::Text(lead)].into_iter().chain(chart.map(Part::Chart)).chain([Part::Text(details)]);
    (title, Part::Several(parts.collect()))
}
