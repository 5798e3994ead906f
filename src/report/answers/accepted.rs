//! The answer to a change that was accepted, or in a dry run would be. It lists the effects of the
//! change.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::outcome::Surge;
use crate::language::text::{printable, truncated_list};
use crate::plan::advice::Found;
use crate::report::answers::{advice, diff, sbatch, services, when};
use crate::report::columns::Rows;
use crate::report::page::{Page, Tone};
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{attention, creation, events, groups, unsure};
use crate::report::{listings, values};
use crate::workspace::Accepted;

/// The page of a change lists at most this many events, or commands of a plan.
pub const MAX_LINES: usize = 40;

pub struct AcceptedView<'a> {
    pub accepted: &'a Accepted,
    /// The request as it was typed.
    pub text: &'a str,
}

impl<'a> View<'a> for AcceptedView<'a> {
    fn page(&self) -> Page {
        let accepted = self.accepted;
        let is_sure = accepted.unsure.is_empty();
        let verdict = match (accepted.dry_run, is_sure) {
            (true, true) => "would be accepted",
            (true, false) => "would probably be accepted",
            (false, true) => "ok",
            (false, false) => "probably ok",
        };
        let tone = unsure::tone(&accepted.unsure, Tone::Good);
        let mut page = Page::of_line(tone, format!("{verdict}: {}", printable(self.text)));
        page.nest(&effects(accepted, MAX_LINES));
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
        if !accepted.variables.is_empty() {
            json["environment"] = json!(accepted.variables);
        }
        if let Some(group) = &accepted.chosen_group {
            json["group"] = json!(group);
        }
        if accepted.dry_run {
            json["dry_run"] = json!(true);
        }
        if let Some(advice) = &accepted.advice {
            values::merge(&mut json, advice::json(advice));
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

/// The effects of an accepted change, with at most `max_lines` of its events or commands.
pub fn effects(accepted: &Accepted, max_lines: usize) -> Page {
    let mut page = events::victims(&accepted.victims);
    // New sizes may roll out hundreds of workloads.
    if accepted.advice.as_ref().is_some_and(|advice| matches!(advice.found, Found::Sizes(_))) {
        page.append(events::surges_without_room(&accepted.surges));
    } else {
        page.append(events::surges(&accepted.surges, events::Rollout::Completes));
    }
    // The page of a plan lists its own caveats.
    if accepted.advice.is_none() {
        page.append(unsure::doubts(&accepted.unsure));
    }
    if let Some((name, 1)) = &accepted.created {
        page.append(creation::name_like_a_list(&accepted.after, name));
    }
    page.append(groups::chosen(&accepted.before, accepted.chosen_group.as_ref()));
    if let Some(text) = attention::worsened(&accepted.before, &accepted.after) {
        page.add_line(Tone::Warning, text);
    }
    if let Some(text) = services::freed(&accepted.before, &accepted.events) {
        page.add_line(Tone::Plain, text);
    }
    if let Some(advice) = &accepted.advice {
        page.append(advice::page(advice, max_lines));
        let is_rebalance = matches!(advice.found, Found::Even(_));
        if is_rebalance && !advice.plan.commands.is_empty() {
            page.append(diff::page(&accepted.before, &accepted.after));
        }
    } else if let Some(commands) = &accepted.undone_or_redone
        && !commands.is_empty()
    {
        page.add_line(Tone::Plain, truncated_list(commands, 3));
    } else if let Some((name, count @ 2..)) = &accepted.created {
        page.append(creation::of_many(&accepted.after, name, *count));
    } else {
        page.append(events::page(&accepted.events, max_lines, accepted.after.words()));
    }
    page.append(when::drains(&accepted.after, &accepted.events));
    if let Some(kinds) = &accepted.ignored_kinds {
        if accepted.events.list.is_empty() && accepted.unsure.is_empty() {
            page.add_line(Tone::Plain, "It changes nothing that is scheduled.");
        }
        if !kinds.is_empty() {
            page.add_line(Tone::Muted, format!("passed over: {}", truncated_list(kinds, 10)));
        }
    }
    page.append(sbatch::variables(&accepted.variables));
    page.append(notes(accepted).page());
    if accepted.advice.is_none() {
        page.append(unsure::assumptions(&accepted.unsure));
    }
    page
}
