//! Text and JSON for the safety target that a plan must meet, and for the failures that the target
//! excuses.

use serde_json::{Value, json};

use crate::engine::model::spec::Keyword;
use crate::language::text::truncated_list;
use crate::plan::safety::{Assurance, Breach, Level, Loss, Target};
use crate::report::page::{Page, Tone};
use crate::report::presentation::Terms;

/// With more excused failures than this, each is named without the work that it would hurt.
const MAX_SPELLED_OUT: usize = 2;

/// The node or zone that is lost.
fn place(loss: &Loss) -> String {
    if loss.is_zone { format!("zone {}", loss.name) } else { loss.name.to_string() }
}

/// For example `losing a1 would hurt web, search`.
pub fn harm(loss: &Loss) -> String {
    let hurt = truncated_list(loss.hurt.iter().map(|(_, name)| name), 2);
    format!("losing {} would hurt {hurt}", place(loss))
}

/// How a cluster misses its safety target.
pub fn breach(breach: &Breach) -> String {
    match breach {
        Breach::Loss(loss) => harm(loss),
        Breach::Pending(name) => format!("{name} is pending for lack of room"),
    }
}

/// The guarantee of a target, as part of a sentence.
pub fn target(terms: &Terms, target: Target) -> String {
    let nodes = match target.nodes {
        Level::Off => None,
        Level::AsToday => Some("no node's loss starts to hurt"),
        Level::Any => Some("any one node can be lost"),
    };
    let zones = match target.zones {
        Level::Off => None,
        Level::AsToday => Some("no zone's loss becomes an outage"),
        Level::Any => Some("any one zone can be lost"),
    };
    let promises: Vec<_> =
        nodes.into_iter().chain(zones).map(|promise| terms.translate(promise)).collect();
    if promises.is_empty() {
        "none; no room is kept for a failure".into()
    } else {
        promises.join(", and ")
    }
}

/// The line that states a target's `promise`. It is a warning if the target is off.
pub fn target_line(target: Target, promise: &str) -> Page {
    let tone = if target.is_on() { Tone::Plain } else { Tone::Warning };
    Page::of_line(tone, format!("Safety: {promise}."))
}

/// The line that says whether a plan keeps the `promise` of its target.
pub fn result_line(terms: &Terms, assurance: &Assurance, promise: &str) -> Page {
    if assurance.is_met {
        target_line(assurance.target, promise)
    } else {
        Page::of_line(
            Tone::Warning,
            format!("Safety: the {} misses the target that {promise}.", terms.cluster),
        )
    }
}

/// Warns of the failures that a plan does not survive, and of the work that it leaves pending.
pub fn excused(terms: &Terms, assurance: &Assurance) -> Page {
    let mut page = Page::default();
    for (level, why) in [
        (Level::Any, "since this plan cannot cure it"),
        (Level::AsToday, "since it hurts today too"),
    ] {
        let is_at_level = |loss: &&Loss| assurance.target.level(loss.is_zone) == level;
        let losses: Vec<_> = assurance.excused.iter().filter(is_at_level).collect();
        let text = match losses.len() {
            0 => continue,
            1..=MAX_SPELLED_OUT => losses.into_iter().map(harm).collect::<Vec<_>>().join("; "),
            _ => format!("the loss of {}", truncated_list(losses.into_iter().map(place), 4)),
        };
        page.add_line(Tone::Warning, format!("Excused, {why}: {text}."));
    }
    if !assurance.left_pending.is_empty() {
        let names = truncated_list(&assurance.left_pending, 6);
        page.add_line(
            Tone::Warning,
            format!("Still pending, for want of another kind of {}: {names}.", terms.node),
        );
    }
    page
}

/// The target of a plan, and its exceptions.
pub fn page(terms: &Terms, assurance: &Assurance) -> Page {
    let mut page = result_line(terms, assurance, &target(terms, assurance.target));
    page.append(excused(terms, assurance));
    page
}

pub fn loss_json(loss: &Loss) -> Value {
    let hurts: Vec<_> = loss.hurt.iter().map(|(_, name)| name).collect();
    json!({"name": loss.name, "kind": if loss.is_zone { "zone" } else { "node" }, "hurts": hurts})
}

pub fn target_json(target: Target) -> Value {
    json!({"nodes": target.nodes.word(), "zones": target.zones.word()})
}

pub fn json(assurance: &Assurance) -> Value {
    let mut object = target_json(assurance.target);
    object["met"] = json!(assurance.is_met);
    object["excused"] = assurance.excused.iter().map(loss_json).collect();
    object["left_pending"] = json!(assurance.left_pending);
    object
}
