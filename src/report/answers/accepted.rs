//! The answer to a change that was accepted, or that would be: what the change did.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::outcome::Surge;
use crate::language::text::printable;
use crate::plan::advice::Found;
use crate::report::answers::{advice, diff, when};
use crate::report::columns::Rows;
use crate::report::figures::some_of;
use crate::report::page::{Page, Tone};
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{attention, events, unsure};
use crate::report::{listings, values};
use crate::workspace::Accepted;

/// The page of a change lists at most this many events, or commands of a plan.
pub const MOST_LINES: usize = 40;

pub struct AcceptedView<'a> {
    pub accepted: &'a Accepted,
    /// The request as it was typed.
    pub text: &'a str,
}

impl<'a> View<'a> for AcceptedView<'a> {
    fn page(&self) -> Page {
        let accepted = self.accepted;
        let probably = unsure::probably(&accepted.unsure);
        let verdict = if accepted.dry_run {
            format!("would {probably}be accepted")
        } else {
            format!("{probably}ok")
        };
        let tone = unsure::tone(&accepted.unsure, Tone::Good);
        let mut page = Page::of_line(tone, format!("{verdict}: {}", printable(self.text)));
        page.nest(&effects(accepted, MOST_LINES));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        advice::rows(self.accepted.advice.as_ref()?)
    }

    fn json(&self) -> Value {
        let accepted = self.accepted;
        let mut json = json!({});
        json["events"] =
            listings::events::rows(&accepted.after, &accepted.events).objects().collect();
        if accepted.events.omitted > 0 {
            json["events_omitted"] = json!(accepted.events.omitted);
        }
        if !accepted.victims.is_empty() {
            json["victims"] = json!(accepted.victims);
        }
        values::merge(&mut json, surge_fields(&accepted.surges));
        if let Some(kinds) = &accepted.ignored_kinds {
            json["passed_over"] = json!(kinds);
        }
        let drains = when::drains(&accepted.after, &accepted.events);
        if !drains.is_empty() {
            json["message"] = json!(drains.to_string());
        }
        if accepted.dry_run {
            json["dry_run"] = json!(true);
        }
        if let Some(plan) = &accepted.advice {
            values::merge(&mut json, advice::json(plan));
            json["diff"] = diff::rows(&accepted.before, &accepted.after).objects().collect();
        }
        json
    }

    fn unsure(&self) -> Unsure {
        self.accepted.unsure.clone()
    }

    fn notes(&self) -> Notes {
        notes(self.accepted)
    }
}

fn notes(accepted: &Accepted) -> Notes {
    Notes::of_events(&accepted.before, &accepted.after, &accepted.events)
}

/// The JSON fields about rolling updates. There are none if the change has no rolling update.
pub fn surge_fields(surges: &[Surge]) -> Value {
    if surges.is_empty() {
        return json!({});
    }
    let object =
        |surge: &Surge| json!({"name": surge.workload, "pods": surge.pods, "fits": surge.fits});
    let each: Value = surges.iter().map(object).collect();
    json!({"surge_fits": surges.iter().all(|surge| surge.fits), "surges": each})
}

/// The effects of an accepted change, with at most `most` of its events or commands.
pub fn effects(accepted: &Accepted, most: usize) -> Page {
    let mut page = events::victims(&accepted.victims);
    page.append(events::surges(&accepted.surges, true));
    // The page of a plan lists its own caveats.
    if accepted.advice.is_none() {
        page.append(unsure::page(&accepted.unsure));
    }
    if let Some(words) = attention::worsened(&accepted.before, &accepted.after) {
        page.say(Tone::Warning, words);
    }
    if let Some(plan) = &accepted.advice {
        page.append(advice::page(plan, most));
        if matches!(plan.found, Found::Even(_)) && !plan.plan.commands.is_empty() {
            page.append(diff::page(&accepted.before, &accepted.after));
        }
    } else if let Some(commands) = &accepted.undone_or_redone
        && !commands.is_empty()
    {
        page.say(Tone::Plain, some_of(commands, 3));
    } else {
        page.append(events::page(&accepted.events, most, accepted.after.words().task));
    }
    page.append(when::drains(&accepted.after, &accepted.events));
    if let Some(kinds) = &accepted.ignored_kinds {
        if accepted.events.list.is_empty() {
            page.say(Tone::Plain, "It changes nothing that is scheduled.");
        }
        if !kinds.is_empty() {
            page.say(Tone::Muted, format!("passed over: {}", some_of(kinds, 10)));
        }
    }
    page.append(notes(accepted).page());
    page
}
