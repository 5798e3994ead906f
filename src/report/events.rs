//! Events in words.

use crate::engine::event::{Event, EventKind, Events};
use crate::language::text::counted;
use crate::report::figures::some_of;
use crate::report::page::{Page, Tone};

/// `task` is what one is called.
pub fn words(event: &Event, task: &str) -> (Tone, String) {
    use EventKind as Kind;
    let more = if event.nodes.len() == Event::NODES { " and perhaps more" } else { "" };
    let nodes = if event.nodes.len() < Event::NODES {
        some_of(&event.nodes, 4)
    } else {
        format!("{}{more}", event.nodes[..3].join(", "))
    };
    let (name, tasks) = (&event.subject, counted(event.count, task));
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
        Kind::Idled => plain("idled"),
        Kind::Woken => plain("woke"),
        Kind::WakeRefused => (Tone::Bad, format!("{name} was queried but could not wake")),
        Kind::Disabled => plain("disabled"),
        Kind::Enabled => plain("enabled"),
        Kind::Queried => plain("queried"),
        Kind::JobSubmitted => plain("submitted"),
        Kind::JobReleased => plain("released"),
        Kind::JobFinished => plain("finished"),
        Kind::LeaderPlaced => about(Tone::Plain, format!("leader placed on {nodes}")),
        Kind::ReplicaPlaced => about(Tone::Plain, format!("replica placed on {nodes}")),
        Kind::ReplicaRemoved => about(Tone::Plain, format!("replica left {nodes}")),
        Kind::LeaderLost => about(Tone::Warning, format!("leader lost on {nodes}")),
        Kind::ReplicaLost => about(Tone::Warning, format!("replica lost on {nodes}")),
        Kind::ReplicaMissing => {
            about(Tone::Bad, format!("no room for {}", counted(event.count, "replica")))
        }
        Kind::Promoted => about(Tone::Plain, format!("follower on {nodes} promoted")),
        Kind::TasksStarted => about(Tone::Plain, format!("{tasks} started on {nodes}")),
        Kind::TasksEnded => about(Tone::Plain, format!("{tasks} ended")),
        Kind::TasksPutBack => about(Tone::Warning, format!("{tasks} put back from {nodes}")),
        Kind::ReplicaPreempted => about(Tone::Warning, format!("replica preempted on {nodes}")),
        Kind::TasksPreempted => about(Tone::Warning, format!("{tasks} preempted on {nodes}")),
        Kind::TasksReclaimed => about(Tone::Warning, format!("{tasks} reclaimed")),
    }
}

/// At most `most` lines. If some are left out, trouble is kept before routine.
pub fn page(events: &Events, most: usize, task: &str) -> Page {
    let mut lines: Vec<_> =
        events.list.iter().map(|event| words(event, task)).enumerate().collect();
    let room = if lines.len() > most || events.omitted > 0 { most.saturating_sub(1) } else { most };
    let left_out = lines.len().saturating_sub(room) as u64 + events.omitted;
    lines.sort_by_key(|(_, (tone, _))| *tone != Tone::Bad);
    lines.truncate(room);
    lines.sort_by_key(|&(at, _)| at);
    let mut page = Page::default();
    lines.into_iter().for_each(|(_, (tone, text))| page.say(tone, text));
    if left_out > 0 {
        page.say(Tone::Muted, format!("and {}", counted(left_out, "more event")));
    }
    page
}
