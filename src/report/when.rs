//! The answer of `when`.

use crate::engine::event::{Event, EventKind, Events};
use crate::engine::refusal::Kind;
use crate::engine::units::Time;
use crate::engine::{Cluster, Name};
use crate::language::quantity;
use crate::plan::when::{WaitReason, When};
use crate::report::figures::{date_and_time, hosts, sentence, some_of};
use crate::report::page::{Page, Tone};
use crate::report::{refusal, unsure, waits};

/// `at 2026-01-01 02:00, in 2h`.
pub fn moment(cluster: &Cluster, time: Time) -> String {
    let at = date_and_time(cluster.settings.clock.at(time));
    match time.saturating_sub(cluster.now()) {
        0 => format!("at {at}"),
        wait => format!(
            "at {at}, in {}",
            quantity::write_duration(if wait > 600 { wait / 60 * 60 } else { wait })
        ),
    }
}

/// `, on n1, n2`, or nothing.
pub fn on_nodes(nodes: &[Name]) -> String {
    let list = hosts(&nodes.iter().map(|node| &**node).collect::<Vec<_>>());
    if list.is_empty() { list } else { format!(", on {list}") }
}

/// Until when each node that has just been closed goes on running Slurm's jobs.
pub fn drains(cluster: &Cluster, events: &Events) -> Page {
    const MOST_NODES: usize = 8;
    let (mut page, closed) =
        (Page::default(), events.list.iter().filter(|event| event.kind == EventKind::NodeCordoned));
    let mut busy = closed
        .flat_map(Event::names)
        .filter_map(|name| Some((name, cluster.drained_at(cluster.nodes.id(name)?)?)));
    for (name, end) in busy.by_ref().take(MOST_NODES) {
        let until = end.map_or("one of which has no known end".into(), |end| {
            format!("and is empty {}", moment(cluster, end))
        });
        page.say(Tone::Warning, format!("{name} waits for its jobs, {until}."));
    }
    page.and_more(busy.count());
    page
}

/// Its code, and a sentence.
fn wait_reason(cluster: &Cluster, when: &When) -> Option<(&'static str, String)> {
    Some(match when.wait_reason.as_ref()? {
        WaitReason::Held if when.time.is_some() => ("held", "It has not arrived yet.".into()),
        WaitReason::Held => ("held", "It is held; `release` lets it start.".into()),
        WaitReason::Pending => {
            ("held", "Nothing is in its way; it starts in the model on `release`.".into())
        }
        WaitReason::Waits(wait) => (wait.code(), sentence(&waits::words(cluster, wait))),
        WaitReason::Refused(refusal) => (refusal.code(), refusal::headline(cluster, refusal)),
        WaitReason::EndlessWork(names) => {
            ("no_end", format!("No end is known for {}.", some_of(names, 6)))
        }
    })
}

pub fn page(cluster: &Cluster, when: &When) -> Page {
    let (name, likely, mut page) = (&when.name, unsure::probably(&when.unsure), Page::default());
    let on = on_nodes(&when.nodes);
    let is_running =
        when.wait_reason.is_none() && when.time.is_some_and(|time| time <= cluster.now());
    let headline = match (when.kind, when.time.map(|time| moment(cluster, time))) {
        (Kind::Node, Some(_)) if is_running => format!("{name} is {likely}empty."),
        (Kind::Node, Some(then)) => {
            format!("If it takes nothing new, {name} is {likely}empty {then}.")
        }
        (Kind::Node, None) => format!("{name} does not empty by itself."),
        (_, Some(then)) if is_running => format!("{name} started {then}{on}."),
        (_, Some(then)) => {
            format!("If nothing more is submitted, {name} {likely}starts {then}{on}.")
        }
        (_, None) if when.was_cut_short => {
            format!("{name} does not start as far ahead as was looked.")
        }
        (_, None) => format!("{name} {likely}does not start as things stand."),
    };
    page.say(
        if when.time.is_some() { unsure::tone(&when.unsure, Tone::Good) } else { Tone::Warning },
        headline,
    );
    let lead = if when.time.is_some() { "For now: " } else { "" };
    wait_reason(cluster, when)
        .into_iter()
        .for_each(|(_, words)| page.say(Tone::Plain, format!("{lead}{words}")));
    if when.is_plan {
        page.say(
            Tone::Muted,
            "That is Slurm's plan. It may start sooner, if jobs end early or leave part of a node free.",
        );
    }
    page.append(unsure::page(&when.unsure));
    page
}

#[cfg(feature = "program")]
pub fn json(cluster: &Cluster, when: &When) -> serde_json::Value {
    let (field, time) = (
        if when.kind == Kind::Node { "empty" } else { "start" },
        when.time.map(|it| quantity::write_clock(cluster.settings.clock.at(it))),
    );
    serde_json::json!({field: time, "nodes": when.nodes, "obstacle": wait_reason(cluster, when).map(|(code, _)| code), "message": page(cluster, when).to_string()})
}
