//! The safety target that a plan keeps, and the losses that it excuses.

use serde_json::{Value, json};

use crate::engine::settings::Keyword;
use crate::plan::safety::{Assurance, Breach, Level, Loss, Target};
use crate::report::figures::some_of;
use crate::report::page::{Page, Tone};

/// Beyond so many, the excused losses are named without what they hurt.
const MOST_SPELLED_OUT: usize = 2;

fn place(loss: &Loss) -> String {
    if loss.is_zone { format!("zone {}", loss.name) } else { loss.name.to_string() }
}

/// `losing a1 would hurt web, search`.
pub fn harm(loss: &Loss) -> String {
    format!(
        "losing {} would hurt {}",
        place(loss),
        some_of(loss.hurt.iter().map(|(_, name)| name), 2)
    )
}

pub fn breach(breach: &Breach) -> String {
    match breach {
        Breach::Loss(loss) => harm(loss),
        Breach::Pending(name) => format!("{name} is pending for lack of room"),
    }
}

/// What holds afterwards, as part of a sentence.
pub fn target(target: Target) -> String {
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
    let parts: Vec<_> = nodes.into_iter().chain(zones).collect();
    if parts.is_empty() {
        "none; no room is kept for a failure".into()
    } else {
        parts.join(", and ")
    }
}

/// The line that names the target.
pub fn named(target: Target, words: &str) -> Page {
    let mut page = Page::default();
    page.say(if target.is_on() { Tone::Plain } else { Tone::Warning }, format!("Safety: {words}."));
    page
}

/// The same line for a plan, which says so if the target is missed.
pub fn kept(assurance: &Assurance, words: &str) -> Page {
    if assurance.is_met {
        return named(assurance.target, words);
    }
    let mut page = Page::default();
    page.say(Tone::Warning, format!("Safety: the cluster misses the target that {words}."));
    page
}

pub fn excused(assurance: &Assurance) -> Page {
    let mut page = Page::default();
    for (level, why) in [
        (Level::Any, "since this plan cannot cure it"),
        (Level::AsToday, "since it hurts today too"),
    ] {
        let losses: Vec<_> = assurance
            .excused
            .iter()
            .filter(|loss| assurance.target.level(loss.is_zone) == level)
            .collect();
        let words = match losses.len() {
            0 => continue,
            1..=MOST_SPELLED_OUT => {
                losses.iter().map(|loss| harm(loss)).collect::<Vec<_>>().join("; ")
            }
            _ => format!(
                "the loss of {}",
                some_of(losses.iter().map(|loss| place(loss)).collect::<Vec<_>>(), 4)
            ),
        };
        page.say(Tone::Warning, format!("Excused, {why}: {words}."));
    }
    if !assurance.left_pending.is_empty() {
        let names = some_of(&assurance.left_pending, 6);
        page.say(
            Tone::Warning,
            format!("Still pending, for want of another kind of node: {names}."),
        );
    }
    page
}

pub fn page(assurance: &Assurance) -> Page {
    let mut page = kept(assurance, &target(assurance.target));
    page.append(excused(assurance));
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
