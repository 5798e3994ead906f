//! All that is wrong or at risk, the worst first. And the refusals that were met on the way.

use indexmap::IndexSet;

use crate::engine::Cluster;
use crate::engine::caveats::Unsure;
use crate::engine::losses::Losses;
use crate::language::text::{counted, printable, thousands};
use crate::plan::findings;
use crate::plan::findings::{Finding, FindingKind};
use crate::plan::survive::{Failure, unsure_of};
use crate::report::figures::some_of;
use crate::report::notes::Notes;
use crate::report::page::{Block, Line, Page, Table, Tone};
use crate::report::{answer, pool, survival, unsure};
use crate::workspace::Dossier;

const MOST_NAMES: usize = 6;
const MOST_REFUSALS: usize = 100;

/// A line for each kind of trouble that the cluster has now. Dead slots have a paragraph of their
/// own.
fn present(cluster: &Cluster) -> Vec<Line> {
    let mut all = findings::current_findings(cluster);
    all.retain(|finding| finding.kind() != FindingKind::DeadSlots);
    let line = |alike: &[Finding]| {
        let (trouble, names) =
            (alike[0].kind(), some_of(alike.iter().map(|it| it.name(cluster)), MOST_NAMES));
        Line { tone: trouble.tone(), text: format!("{}: {names}.", trouble.heading()) }
    };
    all.chunk_by(|a, b| a.kind() == b.kind()).map(line).collect()
}

/// `place` is `node` or `zone`.
fn losses<'a>(cluster: &'a Cluster, failures: &[Failure], place: &str) -> Vec<Line> {
    let (outages, others): (Vec<_>, Vec<_>) = failures
        .iter()
        .filter(|failure| !failure.survives)
        .partition(|failure| !failure.losses.down.is_empty());
    let line = |tone, hurt: &[&Failure], result: String| {
        let which = some_of(hurt.iter().map(|failure| &failure.name), MOST_NAMES);
        let share = format!(
            "{} of {}",
            thousands(hurt.len() as u64),
            counted(failures.len() as u64, place)
        );
        (!hurt.is_empty())
            .then(|| Line { tone, text: format!("Losing {place} {which} ({share}) {result}.") })
    };
    let who = |hurt: &[&Failure], names: &dyn Fn(&Losses) -> Vec<&'a str>| {
        some_of(
            hurt.iter().flat_map(|failure| names(&failure.losses)).collect::<IndexSet<_>>(),
            MOST_NAMES,
        )
    };
    let down = who(&outages, &|losses| survival::names(cluster, &losses.down));
    let outage = line(Tone::Bad, &outages, format!("is an outage of {down}"));
    let harms = [
        (who(&others, &|losses| survival::names(cluster, &losses.degraded)), "short of replicas"),
        (who(&others, &|losses| survival::names(cluster, &losses.waiting)), "with tasks waiting"),
    ];
    let harms: Vec<_> = harms
        .iter()
        .filter(|(who, _)| !who.is_empty())
        .map(|(who, how)| format!("{who} {how}"))
        .collect();
    let lesser = line(Tone::Warning, &others, format!("leaves {}", harms.join(", and ")));
    let all_well = (!failures.is_empty() && outages.is_empty() && others.is_empty()).then(|| {
        let doubt = unsure_of(failures);
        let text =
            format!("Losing any one {place} {}makes nothing worse.", unsure::probably(&doubt));
        Line { tone: unsure::tone(&doubt, Tone::Good), text }
    });
    [outage, lesser, all_well].into_iter().flatten().collect()
}

pub fn findings(dossier: &Dossier) -> Page {
    let cluster = &dossier.after;
    let mut lines = present(cluster);
    let doubt = Unsure::about_load(cluster);
    if lines.is_empty() {
        let text =
            format!("All nodes are up, and everything {}has a place.", unsure::probably(&doubt));
        lines.push(Line { tone: unsure::tone(&doubt, Tone::Good), text });
    }
    lines.extend(unsure::page(&doubt).lines());
    lines.extend(losses(cluster, &dossier.survival[1], "node"));
    lines.extend(losses(cluster, &dossier.zone_survival[1], "zone"));
    if let refused @ 1.. = dossier.refusals.len() as u64 + dossier.earlier_refusals {
        let text = format!(
            "Refused on the way, and so not in these figures: {}.",
            counted(refused, "command")
        );
        lines.push(Line { tone: Tone::Warning, text });
    }
    lines.extend(cluster.groups.keys().flat_map(|group| pool::dead_slots(cluster, group).lines()));
    let mut notes = Notes::default();
    notes.add_cluster(cluster);
    lines.extend(notes.page().lines());
    lines.sort_by_key(|line| (line.tone != Tone::Bad, line.tone != Tone::Warning));
    Page(lines.into_iter().map(Block::Line).collect())
}

pub fn refusals(dossier: &Dossier) -> Page {
    let (mut page, mut table) = (Page::default(), Table::new(&["command", "why not"]));
    let (earlier, listed) =
        dossier.refusals.split_at(dossier.refusals.len().saturating_sub(MOST_REFUSALS));
    if let earlier @ 1.. = earlier.len() as u64 + dossier.earlier_refusals {
        page.say(
            Tone::Muted,
            format!("These are the last {}; {} came before.", listed.len(), thousands(earlier)),
        );
    }
    for refused in listed {
        table.row(Tone::Plain, [printable(&refused.text).into_owned(), answer::headline(refused)]);
    }
    page.table(table);
    page
}
