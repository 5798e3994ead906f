//! The answer of `consolidate`: which nodes can be removed, how much that saves, and why the others
//! stay.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::engine::model::job::Job;
use crate::engine::model::units::Decimal;
use crate::engine::{Cluster, Name};
use crate::language::text::{counted, thousands, truncated_list};
use crate::plan::advice::Advice;
use crate::plan::consolidate::{KeepReason, Saving, Stage};
use crate::plan::safety::Level;
use crate::report::answers::advice::PlanDescription;
use crate::report::chart::{Chart, Mark, Step, StepChart, round_ticks};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{hosts, money, natural_cmp};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::presentation::Terms;
use crate::report::values;
use crate::report::wording::{past_load, safety};
use crate::sort::StableSort;

/// The table of stages and the table of kept nodes have at most this many rows.
const MAX_STAGES: usize = 8;
const MAX_REASONS: usize = 12;

/// Describes the plan. `probably` is "probably " if the plan has caveats, and is otherwise empty.
pub fn describe(advice: &Advice, saving: &Saving, probably: &str) -> PlanDescription {
    let cluster = &advice.before;
    let terms = cluster.terms();
    let node = terms.node;
    let is_safe = saving.assurance.target.is_on();
    let safely = if is_safe { " safely" } else { "" };
    let bound = if saving.bound > saving.total() {
        format!("No plan saves more than {}.", with_unit(terms, saving, saving.bound))
    } else {
        "No plan saves more.".into()
    };
    let mut description = PlanDescription {
        summary: "none".into(),
        headline: String::new(),
        tone: Tone::Plain,
        details: details(cluster, saving),
        chart: if saving.stages.is_empty() { None } else { Some(chart(terms, saving)) },
        json: json(saving),
    };
    if let Some(breach) = &saving.fails_already {
        description.summary = "none: a loss hurts already".into();
        description.headline = format!("No {node} can go: already {}.", safety::breach(breach));
        description.tone = Tone::Warning;
    } else if saving.stages.is_empty() && saving.bound == Decimal(0) {
        description.headline = format!("No {node} can{safely} go.");
    } else if saving.stages.is_empty() {
        description.headline = format!("No way was found to remove a {node}{safely}. {bound}");
    } else {
        let removed = thousands(saving.stages.len() as u64);
        let nodes = format!("{removed} of {}", counted(cluster.nodes.len() as u64, node));
        description.headline =
            format!("{nodes} can {probably}go after {}", counted(saving.moves(), "move"));
        description.summary = nodes;
        if saving.by_price {
            let total = with_unit(terms, saving, saving.total());
            description.headline += &format!(", and save {total}");
            description.summary += &format!(", saving {total}");
        }
        if !is_safe {
            description.summary += ", with no room to spare";
        }
        if let Some(harm) = saving.past_load.as_ref().and_then(past_load::out_of_memory) {
            description.headline = format!(
                "By requests, {}. But by measured use, {harm}, since some work uses more than it \
                 asks for.",
                description.headline
            );
            description.summary = harm;
            description.tone = Tone::Warning;
        } else {
            description.headline += &format!(". {bound}");
            description.tone = Tone::Good;
        }
    }
    description
}

/// An amount saved: money if the nodes have prices, and otherwise a number of nodes.
fn figure(saving: &Saving, amount: Decimal) -> String {
    if saving.by_price { money(amount) } else { thousands(amount.0 / Decimal::SCALE) }
}

pub(super) fn with_unit(terms: &Terms, saving: &Saving, amount: Decimal) -> String {
    if saving.by_price {
        format!("{} an hour", money(amount))
    } else {
        counted(amount.0 / Decimal::SCALE, terms.node)
    }
}

/// Why a node stays: the code for JSON, and the message for the user.
fn why_kept(cluster: &Cluster, reason: &KeepReason) -> (&'static str, String) {
    match reason {
        KeepReason::Protected => ("protected", "it is protected".into()),
        KeepReason::Down => ("down", "it is down".into()),
        KeepReason::ControlPlane => ("control_plane", "it runs the control plane".into()),
        KeepReason::Exempt => ("exempt", "it is exempt from removal".into()),
        KeepReason::UnknownLoad => ("unknown_load", "what runs on it is unknown".into()),
        KeepReason::Pending(work) => {
            ("pending", format!("{work} is pending, and may need its room"))
        }
        KeepReason::HoldsProtected(work) => {
            ("holds_protected", format!("it holds {work}, which is protected"))
        }
        KeepReason::RunsTasks(job) => (
            "runs_tasks",
            format!("it runs {job}, which is no service and would have to start again"),
        ),
        KeepReason::CannotEvict(work) => ("cannot_evict", format!("{work} may not be evicted")),
        KeepReason::FitsNowhere(work) => {
            ("fits_nowhere", format!("{work} would have nowhere to go"))
        }
        KeepReason::Needed(resource) => {
            ("needed", format!("the others would run out of {}", cluster.words().limit(resource)))
        }
        KeepReason::Replicas(count) => {
            let terms = cluster.terms();
            let replicas = terms.reword("the replicas of one domain");
            ("replicas", format!("{replicas} need {}", counted(*count, terms.node)))
        }
        KeepReason::Shares => ("shares", "the share plan needs its slots".into()),
        KeepReason::Spare => ("spare", "it is the room to survive a failure".into()),
        KeepReason::Autoscaler(work) => {
            ("autoscaler", format!("{work} needs its room to autoscale to its maximum"))
        }
        KeepReason::Moves => ("moves", "emptying it takes more moves than are left".into()),
        KeepReason::Gaps => {
            ("gaps", "no way was found to fit its work into the gaps on the others".into())
        }
    }
}

/// The saving against the number of moves made.
fn chart(terms: &Terms, saving: &Saving) -> Chart {
    let mut top = saving.bound.max(saving.total()).0;
    if !saving.by_price {
        // The label halfway up must be a whole number of nodes.
        top = top.next_multiple_of(2 * Decimal::SCALE);
    }
    let end = saving.moves() + saving.moves().div_ceil(8).max(1);
    let measure = if saving.by_price { "Saving an hour" } else { "Nodes removed" };
    let step = |stage: &Stage| Step { x: stage.moves, y: stage.saving.0, tone: Tone::Good };
    Chart::Steps(StepChart {
        title: format!("{}, against moves", terms.translate(measure)),
        columns: saving.stages.iter().map(step).collect(),
        end,
        top,
        scale: [top, top / 2].map(|level| figure(saving, Decimal(level))),
        ticks: round_ticks(end, 5).map(|at| Mark { at, label: thousands(at) }).collect(),
        line: Mark { at: saving.bound.0, label: "no plan saves more".into() },
        legend: Vec::new(),
    })
}

/// A row for each point at which the plan can be stopped. A long plan has several points to a row.
fn stages(terms: &Terms, saving: &Saving) -> Table {
    let saved = if saving.by_price { "saves an hour" } else { terms.reword("nodes gone") };
    let mut table = Table::new(&[right("after moves"), right(saved), left("by removing")]);
    let stops: Vec<_> = saving.stages.chunk_by(|a, b| a.moves == b.moves || !a.may_stop).collect();
    let stops_per_row = stops.len().div_ceil(MAX_STAGES).max(1);
    for stages in stops.chunks(stops_per_row).map(|stops| stops.concat()) {
        let Some(last) = stages.last() else { continue };
        let mut names: Vec<_> = stages.iter().map(|stage| &*stage.node).collect();
        names.stable_sort_by(|a, b| natural_cmp(a, b));
        table.row(
            Tone::Plain,
            vec![thousands(last.moves), figure(saving, last.saving), hosts(&names)],
        );
    }
    table
}

/// The effect of a plan on work that is pending.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Room {
    Gained,
    StillLacking,
}

/// The names of the pending work that the plan does, or does not, make room for.
fn pending(saving: &Saving, room: Room) -> Vec<&Name> {
    let gets_room = room == Room::Gained;
    saving.pending.iter().filter(|(_, runs)| *runs == gets_room).map(|(name, _)| name).collect()
}

/// Says how the plan affects work that is not running.
pub(super) fn warnings(cluster: &Cluster, saving: &Saving) -> Page {
    let mut page = Page::default();
    for (tone, prefix, names) in [
        (Tone::Warning, "Idle, and then without room to wake", saving.cannot_wake.iter().collect()),
        (Tone::Plain, "The plan makes room for what is pending", pending(saving, Room::Gained)),
        (Tone::Warning, "Still pending for lack of room", pending(saving, Room::StillLacking)),
    ] {
        if !names.is_empty() {
            page.add_line(
                tone,
                format!("{}: {}.", cluster.terms().translate(prefix), truncated_list(names, 6)),
            );
        }
    }
    if saving.stages.is_empty() {
        return page;
    }
    let is_named_above = |job: &Job| saving.pending.iter().any(|(name, _)| *name == job.name);
    let other_jobs = cluster.jobs.values().filter(|job| !job.spec.hold && !is_named_above(job));
    let waiting = other_jobs.map(Job::waiting).sum();
    if waiting > 0 {
        let tasks = cluster.words().count_tasks(waiting);
        page.add_line(Tone::Warning, format!("No room is kept for what waits: {tasks}."));
    }
    if saving.assurance.target.zones == Level::Any {
        page.add_line(
            Tone::Plain,
            cluster.terms().translate(
                "A domain with a replica in every zone would then be one short, which \
             `survive --zones` counts.",
            ),
        );
    }
    page
}

fn details(cluster: &Cluster, saving: &Saving) -> Page {
    let mut page = warnings(cluster, saving);
    page.table(stages(cluster.terms(), saving));
    let mut nodes_by_reason = IndexMap::<_, Vec<&str>>::new();
    for (name, reason) in &saving.kept {
        let (_, text) = why_kept(cluster, reason);
        nodes_by_reason.entry(text).or_default().push(name);
    }
    let mut kept = Table::new(&[left("stays"), left("since")]);
    for (text, names) in nodes_by_reason.iter().take(MAX_REASONS) {
        kept.row(Tone::Plain, vec![hosts(names), text.clone()]);
    }
    page.table(kept);
    page.and_more(nodes_by_reason.values().skip(MAX_REASONS).map(Vec::len).sum());
    if let Some(past) = saving.past_load.as_ref().filter(|_| !saving.stages.is_empty()) {
        page.append(past_load::page(cluster, past));
    }
    page
}

fn json(saving: &Saving) -> Value {
    let point = |stage: &Stage| {
        json!({
            "name": stage.node,
            "moves": stage.moves,
            "saving": values::decimal(stage.saving),
            "may_stop": stage.may_stop,
        })
    };
    json!({
        "saving": values::decimal(saving.total()),
        "bound": values::decimal(saving.bound),
        "by": if saving.by_price { "price" } else { "count" },
        "moves": saving.moves(),
        "curve": saving.stages.iter().map(point).collect::<Value>(),
        "past_load": saving.past_load.as_ref().map(past_load::json),
        "cannot_wake": saving.cannot_wake,
        "pending": pending(saving, Room::StillLacking),
    })
}

/// A node has either the stage that removes it, or the reason that it stays.
struct NodeRow<'a> {
    name: &'a Name,
    stage: Option<&'a Stage>,
    kept: Option<&'a KeepReason>,
}

pub fn rows<'a>(cluster: &'a Cluster, saving: &'a Saving) -> Rows<'a> {
    let mut columns = Columns::<NodeRow<'_>>::new();
    columns.add("name", |row| json!(row.name));
    columns.add("removed", |row| json!(row.stage.is_some()));
    columns.add("moves", |row| json!(row.stage.map(|stage| stage.moves)));
    columns.add("saving", |row| json!(row.stage.map(|stage| values::decimal(stage.saving))));
    columns.add("kept_by", |row| json!(row.kept.map(|reason| why_kept(cluster, reason).0)));
    columns.add("message", |row| json!(row.kept.map(|reason| why_kept(cluster, reason).1)));
    let removed = saving.stages.iter().map(|stage| NodeRow {
        name: &stage.node,
        stage: Some(stage),
        kept: None,
    });
    let kept =
        saving.kept.iter().map(|(name, reason)| NodeRow { name, stage: None, kept: Some(reason) });
    columns.rows(removed.chain(kept))
}
