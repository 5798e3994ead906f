//! The answer of `survive`, in words.

use crate::engine::Cluster;
use crate::engine::place::WorkId;
use crate::language::text::{counted, thousands};
use crate::plan::survive::{Failure, unsure_of};
use crate::report::figures::some_of;
use crate::report::notes::Notes;
use crate::report::page::{Page, Table, Tone};
use crate::report::unsure;
use crate::report::unsure::probably;
use crate::report::vocabulary::{is_kubernetes, native};

pub fn names<'a>(cluster: &'a Cluster, ids: &[WorkId]) -> Vec<&'a str> {
    ids.iter().map(|&id| &**cluster.work_name(id)).collect()
}

pub fn result(failure: &Failure) -> (Tone, &'static str) {
    let (losses, is_sure) = (&failure.losses, failure.unsure.is_empty());
    match () {
        () if losses.is_harmless() && is_sure => (Tone::Good, "survives"),
        () if losses.is_harmless() => (Tone::Unsure, "probably survives"),
        () if failure.survives && is_sure => (Tone::Muted, "excused"),
        () if failure.survives => (Tone::Unsure, "probably excused"),
        () if !is_sure => (Tone::Unsure, "probably hurts"),
        () if !losses.down.is_empty() => (Tone::Bad, "outage"),
        () if !losses.degraded.is_empty() => (Tone::Warning, "degraded"),
        () => (Tone::Warning, "work waits"),
    }
}

pub fn headline(cluster: &Cluster, failures: &[Failure]) -> (Tone, String) {
    let count = |is: fn(&&Failure) -> bool| failures.iter().filter(is).count() as u64;
    let (hurt, all) =
        (count(|failure| !failure.survives), counted(failures.len() as u64, "failure"));
    let (unsure, doubtful) =
        (unsure_of(failures), count(|failure| failure.survives && !failure.unsure.is_empty()));
    let doubt =
        if doubtful == 0 { String::new() } else { format!(" Unsure of {}.", thousands(doubtful)) };
    let survives = format!("It {}survives each of {all}", probably(&unsure));
    match hurt {
        0 if failures.is_empty() => {
            (Tone::Muted, "No node is up, so there is none to lose.".into())
        }
        0 if !cluster.incomplete.is_empty() => {
            (Tone::Warning, format!("{survives}, but is already short of replicas.{doubt}"))
        }
        0 if cluster.totals.overcommitted > 0 => {
            (Tone::Warning, format!("{survives}, but is already overcommitted.{doubt}"))
        }
        0 => (unsure::tone(&unsure, Tone::Good), format!("{survives}.{doubt}")),
        _ if doubtful > 0 => (
            Tone::Bad,
            format!(
                "{} of {all} would hurt. Unsure of {} more.",
                thousands(hurt),
                thousands(doubtful)
            ),
        ),
        _ => (Tone::Bad, format!("{} of {all} would hurt.", thousands(hurt))),
    }
}

pub fn notes(cluster: &Cluster, failures: &[Failure]) -> Notes {
    let mut notes = Notes::of_failures(cluster, failures);
    notes.add_cluster(cluster);
    notes
}

pub fn page(cluster: &Cluster, failures: &[Failure]) -> Page {
    /// Beyond this many, only the failures that hurt or may are listed, and only so many of them.
    const MOST_ROWS: usize = 60;
    let (mut page, mut table) =
        (Page::default(), Table::new(&["if lost", "result", "what happens"]));
    let mut listed: Vec<_> = failures.iter().collect();
    if listed.len() > MOST_ROWS {
        listed.retain(|failure| !failure.survives || !failure.unsure.is_empty());
        listed.sort_by_key(|failure| failure.survives);
    }
    for failure in listed.iter().take(MOST_ROWS) {
        let ((tone, result), losses) = (result(failure), &failure.losses);
        let parts = [
            ("down", &losses.down),
            ("degraded", &losses.degraded),
            (native(cluster, "waiting"), &losses.waiting),
            ("only restarts", &losses.restarted),
        ];
        let parts = parts.into_iter().filter(|(_, ids)| !ids.is_empty());
        let parts: Vec<_> = parts
            .map(|(what, ids)| format!("{what}: {}", some_of(names(cluster, ids), 3)))
            .collect();
        table.row(tone, [failure.name.to_string(), result.into(), parts.join("; ")]);
    }
    let (tone, headline) = headline(cluster, failures);
    page.say(tone, headline);
    page.table(table);
    page.and_more(listed.len().saturating_sub(MOST_ROWS));
    page.append(unsure::page(&unsure_of(failures)));
    page.append(notes(cluster, failures).page());
    page
}

/// One failure in full.
pub fn failure(cluster: &Cluster, failure: &Failure) -> Page {
    let (mut page, losses, is_sure) = (Page::default(), &failure.losses, failure.unsure.is_empty());
    let restarts =
        if is_sure { "Only restarts elsewhere" } else { "Probably only restarts elsewhere" };
    let parts = [
        (Tone::Bad, "Outage, with no replica left", &losses.down),
        (Tone::Warning, "Still serving, with fewer replicas", &losses.degraded),
        (
            Tone::Warning,
            if is_kubernetes(cluster) {
                "More pods left Pending"
            } else {
                "More tasks left waiting"
            },
            &losses.waiting,
        ),
        (unsure::tone(&failure.unsure, Tone::Good), restarts, &losses.restarted),
    ];
    for (tone, what, ids) in parts.into_iter().filter(|(.., ids)| !ids.is_empty()) {
        page.say(tone, format!("{what}: {}.", some_of(names(cluster, ids), 100)));
    }
    if page.0.is_empty() {
        let words =
            format!("It {}holds nothing that would have to move.", probably(&failure.unsure));
        page.say(unsure::tone(&failure.unsure, Tone::Good), words);
    }
    page.append(unsure::page(&failure.unsure));
    page.append(notes(cluster, std::slice::from_ref(failure)).page());
    page
}
