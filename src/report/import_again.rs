//! Says what an import did to the file that was there: what changed, and each conflict.

use std::mem::discriminant;
use std::path::Path;

use indexmap::IndexMap;

use crate::engine::Cluster;
use crate::file::disk::shown_path;
use crate::file::reconcile::import::{Conflict, Resolution, Side};
use crate::language::codec::Raw;
use crate::language::text::{shown, truncated_list};
use crate::plan::diff::host_names;
use crate::report::answers::diff::noun;
use crate::report::answers::diff_with_file::summary;
use crate::report::page::{Page, Tone};
use crate::workspace::{Changes, Written};

/// More conflicts of one kind than this share a line, which leaves out their details.
const MAX_DETAILED: usize = 10;
const MAX_NAMES: usize = 50;

pub fn page(path: &Path, written: &Written) -> Page {
    let file = shown_path(path);
    let mut page = Page::default();
    if written.is_merged {
        page.add_line(
            Tone::Plain,
            format!("{file} had been edited, so the import was merged into it."),
        );
    }
    let unchanged = format!("Nothing in {file} has changed but the time of the import.");
    match &written.changes {
        Changes::NothingToCompare => {}
        Changes::TooLargeToCompare => page.add_line(
            Tone::Muted,
            format!(
                "The import is too large to compare with the earlier {file}, which it replaces."
            ),
        ),
        Changes::Same => page.add_line(Tone::Plain, unchanged),
        Changes::Between(clusters) => {
            let [before, after] = &**clusters;
            let summary = summary(before, after);
            if summary.is_empty() {
                page.add_line(Tone::Plain, unchanged);
            } else {
                page.add_line(Tone::Heading, format!("Changes to {file}:"));
                page.nest(&summary);
            }
            let conflicts = conflicts(after, written);
            if !conflicts.is_empty() {
                page.add_line(Tone::Heading, "Conflicts:");
                page.nest(&conflicts);
            }
        }
    }
    if written.lacked_record {
        page.add_line(
            Tone::Warning,
            format!(
                "{file} had no record of what was imported, so your edits could not always be told \
                 from old facts. It has a record now."
            ),
        );
    }
    if let Some(copy) = &written.copy {
        let copy = shown_path(copy);
        page.add_line(Tone::Plain, format!("The {file} that was there is kept as {copy}."));
    }
    page
}

fn conflicts(cluster: &Cluster, written: &Written) -> Page {
    let mut by_kind = IndexMap::<_, Vec<&Conflict>>::new();
    for conflict in &written.conflicts {
        let detail = match &conflict.resolution {
            Resolution::Value { key, kept, .. } => Some((*key, *kept)),
            _ => None,
        };
        let is_unplaced =
            conflict.resolution == Resolution::Displaced && new_place(cluster, conflict).is_none();
        let kind = (conflict.section, discriminant(&conflict.resolution), detail, is_unplaced);
        by_kind.entry(kind).or_default().push(conflict);
    }
    let mut page = Page::default();
    for alike in by_kind.values() {
        let size = if alike.len() > MAX_DETAILED { alike.len() } else { 1 };
        for conflicts in alike.chunks(size) {
            page.add_line(Tone::Warning, line(cluster, conflicts));
        }
    }
    for (name, commands) in &written.blocked {
        let commands = truncated_list(commands.iter().map(|command| shown(command)), MAX_DETAILED);
        let line = format!("scenario {}: it is kept, but now refuses {commands}", shown(name));
        page.add_line(Tone::Warning, line);
    }
    for name in &written.whole_scenarios {
        let line = "it is stored as a whole cluster, so it is kept without the new facts";
        page.add_line(Tone::Warning, format!("scenario {}: {line}", shown(name)));
    }
    page
}

/// The nodes of a domain or job, unless some of it has found no place.
fn new_place(cluster: &Cluster, conflict: &Conflict) -> Option<String> {
    let name = conflict.name.as_ref()?;
    if conflict.section == "domain" {
        let domain = cluster.domains.named(name).filter(|domain| domain.missing() == 0)?;
        return Some(truncated_list(host_names(cluster, domain), 3));
    }
    let id = cluster.jobs.id(name).filter(|&id| cluster.jobs[id].waiting() == 0)?;
    let nodes = cluster.tasks_by_node(id).into_keys().map(|node| &cluster.nodes[node].name);
    Some(truncated_list(nodes, 3))
}

/// One line for conflicts of one kind, of which there is at least one.
fn line(cluster: &Cluster, conflicts: &[&Conflict]) -> String {
    let Some(first) = conflicts.first() else { return String::new() };
    let names = conflicts.iter().filter_map(|conflict| conflict.name.as_deref()).map(shown);
    let subject = match first.name {
        Some(_) => format!("{} {}", noun(cluster, first.section), truncated_list(names, MAX_NAMES)),
        None => "settings".into(),
    };
    format!("{subject}: {}", outcome(cluster, first, conflicts.len() == 1))
}

/// Says what the conflict was, and which side was kept.
fn outcome(cluster: &Cluster, conflict: &Conflict, has_details: bool) -> String {
    let node = cluster.terms().node;
    let text = match &conflict.resolution {
        Resolution::Value { key, in_file, imported, kept } => {
            let kept = if *kept == Side::File { "yours" } else { "the import's" };
            if !has_details {
                return format!("{key} differs between your file and the import; kept {kept}");
            }
            let value = |value: &Option<Raw>| match value {
                Some(value) if !value.is_empty() => shown(&value.typed()),
                Some(_) | None => "not set".into(),
            };
            let (in_file, imported) = (value(in_file), value(imported));
            return format!(
                "{key} is {in_file} in your file and {imported} in the import; kept {kept}"
            );
        }
        Resolution::Gone { edited_keys } => {
            let edits = if has_details { edited_keys } else { "it" };
            return format!(
                "the import no longer lists it, so it is removed with your edits to {edits}"
            );
        }
        Resolution::Displaced => {
            let now = match new_place(cluster, conflict) {
                Some(nodes) if has_details => format!("it is now on {nodes}"),
                Some(_) => "it was placed again".into(),
                None => format!("it is kept, but no {node} has room for it"),
            };
            return format!("its {node} is gone or full; {now}");
        }
        Resolution::NowReal => {
            "you had added it, and now it really exists; kept the import's facts"
        }
        Resolution::StillNeeded => {
            "the import no longer lists it; kept, since a job of yours needs it"
        }
        Resolution::CameBack => {
            "it was no longer in your file, but the import lists it; it is back"
        }
        Resolution::StaysRemoved => "the import still lists it; kept your removal",
        Resolution::StillInUse => {
            "you had removed it or set it down, but work still runs there; it is back, and cordoned"
        }
        Resolution::MovedBack => "you had moved it; it is now where the import says that it runs",
        Resolution::Overcommitted => "your edits and the new facts together overcommit it",
        Resolution::Unlisted => "the import does not list it; kept, in case you added it",
        Resolution::UnlistedNode => {
            "the import does not list it; kept, but cordoned. Uncordon it if you added it, and \
             remove it if it is gone"
        }
        Resolution::BillsDropped => "the bills of simulated time are dropped with the old clock",
    };
    text.to_owned()
}
