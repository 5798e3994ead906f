//! Describes the results of a change: its events, the work that it preempts, and its surges.

use std::collections::BTreeSet;

use crate::engine::Name;
use crate::engine::model::event::{Event, EventKind, Events};
use crate::engine::model::outcome::Surge;
use crate::language::text::{counted, truncated_list};
use crate::report::page::{Page, Tone};
use crate::report::presentation::Words;

/// One event as a line, in a system's `words`.
pub fn words(event: &Event, words: &Words) -> (Tone, String) {
    use EventKind as Kind;
    // An event keeps only its first nodes, so a full list may be incomplete.
    let nodes = if event.nodes.len() < Event::NODES {
        truncated_list(&event.nodes, 4)
    } else {
        format!("{} and perhaps more", event.nodes[..3].join(", "))
    };
    let name = &event.subject;
    let tasks = words.count_tasks(event.count);
    let terms = words.terms;
    let replica = terms.replica;
    let plain = |what: &str| (Tone::Plain, format!("{name} {what}"));
    let about = |tone, what: String| (tone, format!("{name}: {what}"));
    match event.kind {
        Kind::NodeAdded | Kind::ObjectAdded | Kind::QuotaAdded => plain("added"),
        Kind::NodeChanged
        | Kind::ObjectChanged
        | Kind::DomainChanged
        | Kind::ConsumerChanged
        | Kind::JobChanged
        | Kind::QuotaChanged => plain("changed"),
        Kind::NodeFailed => (Tone::Bad, format!("{name} failed")),
        Kind::NodeRecovered => plain("recovered"),
        Kind::NodeCordoned => plain("cordoned"),
        Kind::NodeUncordoned => plain("uncordoned"),
        Kind::NodeRemoved | Kind::ObjectRemoved | Kind::ConsumerRemoved | Kind::QuotaRemoved => {
            plain("removed")
        }
        Kind::DomainCreated => plain("created"),
        Kind::DomainDeleted => plain("deleted"),
        Kind::Idled => plain(terms.reword("idled")),
        Kind::Woken => plain(terms.reword("woke")),
        Kind::WakeRefused => {
            (Tone::Bad, format!("{name} {}", terms.reword("was queried but could not wake")))
        }
        Kind::Disabled => plain("disabled"),
        Kind::Enabled => plain("enabled"),
        Kind::Queried => plain("queried"),
        Kind::JobSubmitted => plain("submitted"),
        Kind::JobReleased => plain("released"),
        Kind::JobFinished => plain("finished"),
        Kind::JobCancelled => (Tone::Bad, format!("{name} cancelled")),
        Kind::JobRequeued => (Tone::Warning, format!("{name} requeued")),
        Kind::JobSuspended => (Tone::Warning, format!("{name} suspended")),
        Kind::JobFailed => {
            (Tone::Bad, format!("{name} failed: it had no retry left for a lost pod"))
        }
        Kind::AutoscalerApplied => (Tone::Plain, format!("autoscaler {name} applied")),
        Kind::NoTarget => (
            Tone::Warning,
            format!("autoscaler {name} scales nothing: its workload does not exist"),
        ),
        Kind::Autoscaled => about(Tone::Plain, format!("its autoscaler sets it to {tasks}")),
        Kind::OutOfRange => {
            about(Tone::Warning, format!("its autoscaler would undo this, and set it to {tasks}"))
        }
        Kind::UpdatePaused => {
            about(Tone::Warning, "paused, so no pod is made from this template".into())
        }
        Kind::UpdateHeldBack => {
            about(Tone::Warning, format!("the update leaves {tasks} on the old template"))
        }
        Kind::UpdateWouldStall => {
            about(Tone::Bad, "if all its pods got this template, not all would fit".into())
        }
        Kind::RunFits => about(Tone::Plain, format!("there is room for one run of {tasks}")),
        Kind::LeaderPlaced => about(Tone::Plain, format!("leader placed on {nodes}")),
        Kind::ReplicaPlaced => about(Tone::Plain, format!("{replica} placed on {nodes}")),
        Kind::ReplicaRemoved => about(Tone::Plain, format!("{replica} left {nodes}")),
        Kind::LeaderLost => about(Tone::Warning, format!("leader lost on {nodes}")),
        Kind::ReplicaLost => about(Tone::Warning, format!("{replica} lost on {nodes}")),
        Kind::ReplicaMissing => {
            about(Tone::Bad, format!("no room for {}", counted(event.count, replica)))
        }
        Kind::Promoted => about(Tone::Plain, format!("follower on {nodes} promoted")),
        Kind::TasksStarted => about(Tone::Plain, format!("{tasks} started on {nodes}")),
        Kind::TasksEnded => about(Tone::Plain, format!("{tasks} ended")),
        Kind::TasksPutBack => about(Tone::Warning, format!("{tasks} put back from {nodes}")),
        Kind::ReplicaPreempted => about(Tone::Warning, format!("{replica} preempted on {nodes}")),
        Kind::TasksPreempted => about(Tone::Warning, format!("{tasks} preempted on {nodes}")),
        Kind::TasksReclaimed => about(Tone::Warning, format!("{tasks} reclaimed")),
    }
}

/// The events in order, in at most `max_lines` lines. If some must be left out, events with a bad
/// tone are kept first.
pub fn page(events: &Events, max_lines: usize, system: &Words) -> Page {
    let lines: Vec<_> = events.list.iter().map(|event| words(event, system)).collect();
    let needs_last_line = lines.len() > max_lines || events.omitted > 0;
    let room = if needs_last_line { max_lines.saturating_sub(1) } else { max_lines };
    let left_out = lines.len().saturating_sub(room) as u64 + events.omitted;
    let mut room_for_bad = lines.iter().filter(|(tone, _)| *tone == Tone::Bad).count().min(room);
    let mut room_for_others = room - room_for_bad;
    let mut page = Page::default();
    for (tone, text) in lines {
        let room = if tone == Tone::Bad { &mut room_for_bad } else { &mut room_for_others };
        if *room > 0 {
            *room -= 1;
            page.add_line(tone, text);
        }
    }
    if left_out > 0 {
        page.add_line(Tone::Muted, format!("and {}", counted(left_out, "more event")));
    }
    page
}

/// Names the work that a change preempts. Empty if there is none.
pub fn victims(names: &BTreeSet<Name>) -> Page {
    if names.is_empty() {
        return Page::default();
    }
    Page::of_line(Tone::Warning, format!("preempts {}", truncated_list(names, 6)))
}

/// The outcome of a rolling update whose extra pods do not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rollout {
    /// The update finishes anyway, by ending old pods first.
    Completes,
    /// The change that starts the update is refused.
    Refused,
}

/// Names, in one line, the rolling updates whose extra pods do not fit.
pub fn surges_without_room(surges: &[Surge]) -> Page {
    let names = truncated_list(surges.iter().filter(|it| !it.fits).map(|it| &it.workload), 6);
    if names.is_empty() {
        return Page::default();
    }
    let text = format!("There is no room for the surge of {names}, so old pods must go first.");
    Page::of_line(Tone::Warning, text)
}

/// Says whether the extra pods of each rolling update fit.
pub fn surges(surges: &[Surge], rollout: Rollout) -> Page {
    let completes = rollout == Rollout::Completes;
    let mut page = Page::default();
    for Surge { workload, pods, fits } in surges {
        let (tone, verdict) = match (fits, completes) {
            (true, _) => (Tone::Good, "fits beside the old pods"),
            (false, true) => (Tone::Warning, "does not fit, so old pods must go first"),
            (false, false) => (Tone::Warning, "does not fit beside the old pods"),
        };
        page.add_line(
            tone,
            format!("{workload}: the surge of {} {verdict}", counted(*pods, "pod")),
        );
    }
    page
}
