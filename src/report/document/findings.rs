//! The sections of a report that list what is wrong or at risk, and the commands that were refused.

use indexmap::IndexSet;

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::losses::Losses;
use crate::language::text::{counted, printable, thousands, truncated_list};
use crate::plan::findings::{Finding, FindingKind, current_findings};
use crate::plan::survive::{Failure, unsure_of};
use crate::report::answers::refused;
use crate::report::page::{Block, Page, Table, Tone, left};
use crate::report::wording::notes::Notes;
use crate::report::wording::{pool, states, unsure};
use crate::workspace::ReportContents;

/// A line names at most this many nodes, domains or jobs.
const MAX_NAMES: usize = 6;
const MAX_REFUSALS: usize = 100;

/// A line for each problem or risk, the worst first.
pub fn findings(contents: &ReportContents) -> Page {
    let cluster = &contents.after;
    let mut page = current_problems(cluster);
    let caveats = Unsure::of_unknown_load(cluster);
    if page.is_empty() {
        let text = format!(
            "All {} are up, and everything {}has a place.",
            cluster.terms().nodes,
            unsure::probably(&caveats)
        );
        page.add_line(unsure::tone(&caveats, Tone::Good), text);
    }
    page.append(by_kind(cluster, &contents.use_findings));
    page.append(unsure::page(&caveats));
    page.append(failure_risks(cluster, &contents.drills_after.nodes, cluster.terms().node));
    page.append(failure_risks(cluster, &contents.drills_after.zones, "zone"));
    let refused = contents.refusals.len() as u64 + contents.earlier_refusals;
    if refused > 0 {
        let commands = counted(refused, "command");
        page.add_line(
            Tone::Warning,
            format!("Refused on the way, and so not in these figures: {commands}."),
        );
    }
    for group in cluster.groups.keys() {
        page.append(pool::dead_slots(cluster, group));
    }
    page.append(Notes::of_cluster(cluster).page());
    worst_first(&page)
}

/// Puts serious problems first and warnings second, and otherwise keeps the order of the lines.
fn worst_first(page: &Page) -> Page {
    let (bad, rest): (Vec<_>, Vec<_>) =
        page.lines().into_iter().partition(|line| line.tone == Tone::Bad);
    let (warnings, rest): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|line| line.tone == Tone::Warning);
    Page { blocks: [bad, warnings, rest].into_iter().flatten().map(Block::Line).collect() }
}

/// A line for each kind of finding that the cluster has now.
fn current_problems(cluster: &Cluster) -> Page {
    let mut all = current_findings(cluster);
    // Unusable slots get a fuller warning of their own.
    all.retain(|finding| finding.kind() != FindingKind::DeadSlots);
    by_kind(cluster, &all)
}

/// A line for each kind among the findings, which must be sorted by kind.
fn by_kind(cluster: &Cluster, all: &[Finding]) -> Page {
    let mut page = Page::default();
    for alike in all.chunk_by(|a, b| a.kind() == b.kind()) {
        let kind = alike[0].kind();
        let names = truncated_list(alike.iter().map(|finding| finding.name(cluster)), MAX_NAMES);
        page.add_line(kind.tone(), format!("{}: {names}.", kind.heading(cluster.terms())));
    }
    page
}

/// One line for the failures that are outages, and one for those that do lesser harm. `place` is
/// `node` or `zone`.
fn failure_risks(cluster: &Cluster, failures: &[Failure], place: &str) -> Page {
    let harmful = failures.iter().filter(|failure| !failure.survives);
    let (outages, lesser): (Vec<_>, Vec<_>) =
        harmful.partition(|failure| !failure.losses.down.is_empty());
    let losing = |some: &[&Failure]| {
        let names = truncated_list(some.iter().map(|failure| &failure.name), MAX_NAMES);
        let total = counted(failures.len() as u64, place);
        format!("Losing {place} {names} ({} of {total})", thousands(some.len() as u64))
    };
    let mut page = Page::default();
    if !outages.is_empty() {
        let down = affected_work(cluster, &outages, |losses| &losses.down);
        page.add_line(Tone::Bad, format!("{} is an outage of {down}.", losing(&outages)));
    }
    if !lesser.is_empty() {
        let mut harms = Vec::new();
        for (names, harm) in [
            (affected_work(cluster, &lesser, |losses| &losses.degraded), "short of replicas"),
            (affected_work(cluster, &lesser, |losses| &losses.waiting), "with tasks waiting"),
        ] {
            if !names.is_empty() {
                harms.push(format!("{names} {}", cluster.terms().translate(harm)));
            }
        }
        page.add_line(
            Tone::Warning,
            format!("{} leaves {}.", losing(&lesser), harms.join(", and ")),
        );
    }
    if page.is_empty() && !failures.is_empty() {
        let caveats = unsure_of(failures);
        let text =
            format!("Losing any one {place} {}makes nothing worse.", unsure::probably(&caveats));
        page.add_line(unsure::tone(&caveats, Tone::Good), text);
    }
    page
}

/// Lists the affected work of all `failures`, without duplicates. `pick` selects the kind of loss.
fn affected_work(
    cluster: &Cluster,
    failures: &[&Failure],
    pick: fn(&Losses) -> &[WorkId],
) -> String {
    let names =
        failures.iter().flat_map(|failure| states::work_names(cluster, pick(&failure.losses)));
    truncated_list(names.collect::<IndexSet<_>>(), MAX_NAMES)
}

/// The newest refused commands, each with its reason.
pub fn refusals(contents: &ReportContents) -> Page {
    let first_listed = contents.refusals.len().saturating_sub(MAX_REFUSALS);
    let listed = &contents.refusals[first_listed..];
    let earlier = first_listed as u64 + contents.earlier_refusals;
    let mut page = Page::default();
    if earlier > 0 {
        page.add_line(
            Tone::Muted,
            format!("These are the last {}; {} came before.", listed.len(), thousands(earlier)),
        );
    }
    let mut table = Table::new(&[left("command"), left("why not")]);
    for refusal in listed {
        table.row(
            Tone::Plain,
            vec![printable(&refusal.text).into_owned(), refused::logged_headline(refusal)],
        );
    }
    page.table(table);
    page
}
