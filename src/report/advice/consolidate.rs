//! The answer of `consolidate`.

use indexmap::IndexMap;
use serde_json::json;

use super::Worded;
use crate::engine::Cluster;
use crate::engine::units::Decimal;
use crate::language::text::{counted, thousands};
use crate::plan::advice::Advice;
use crate::plan::consolidate::{Consolidate, Keep, Saving};
use crate::report::chart::{Chart, Column, Steps, round_ticks};
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::{hosts, money, some_of};
use crate::report::page::{Page, Table, Tone};
use crate::report::vocabulary::native;

const MOST_STAGES: usize = 8;
const MOST_REASONS: usize = 12;

/// Its code, and in words.
fn reason(cluster: &Cluster, keep: &Keep) -> (&'static str, String) {
    match keep {
        Keep::Protected => ("protected", "it is protected".into()),
        Keep::Down => ("down", "it is down".into()),
        Keep::ControlPlane => ("control_plane", "it runs the control plane".into()),
        Keep::Exempt => ("exempt", "it is exempt from removal".into()),
        Keep::HoldsProtected(work) => ("holds_protected", format!("it holds {work}, which is protected")),
        Keep::RunsTasks(job) => {
            ("runs_tasks", format!("it runs {job}, which is no service and would have to start again"))
        }
        Keep::CannotEvict(work) => ("cannot_evict", format!("{work} may not be evicted")),
        Keep::FitsNowhere(work) => ("fits_nowhere", format!("{work} would have nowhere to go")),
        Keep::Needed(resource) => ("needed", format!("the others would run out of {}", native(cluster, resource))),
        Keep::Replicas(count) => ("replicas", format!("the replicas of one domain need {}", counted(*count, "node"))),
        Keep::Shares => ("shares", "the share plan needs its slots".into()),
        Keep::Spare => ("spare", "it is the room to survive a failure".into()),
        Keep::Moves => ("moves", "emptying it takes more moves than are left".into()),
        Keep::Gaps => ("gaps", "no way was found to fit its work into the gaps on the others".into()),
    }
}

fn amount(saving: &Saving, amount: Decimal) -> String {
    if saving.by_price { money(amount) } else { thousands(amount.0 / Decimal::SCALE) }
}

fn chart(saving: &Saving) -> Chart {
    let (top, end) = (saving.bound.max(saving.total()), saving.moves() + saving.moves().div_ceil(8).max(1));
    let what = if saving.by_price { "Saving an hour" } else { "Nodes removed" };
    // A count is not halved.
    let top = if saving.by_price { top.0 } else { top.0.next_multiple_of(2 * Decimal::SCALE) };
    Chart::Steps(Steps {
        title: format!("{what}, against moves"),
        columns: saving
            .stages
            .iter()
            .map(|stage| Column { x: stage.moves, y: stage.saving.0, tone: Tone::Good })
            .collect(),
        end,
        top,
        scale: [top, top / 2].map(|level| amount(saving, Decimal(level))),
        ticks: round_ticks(end, 5).map(|x| (x, thousands(x))).collect(),
        line: (saving.bound.0, "no plan saves more".into()),
        legend: Vec::new(),
    })
}

/// The plan can be stopped after any of these.
fn stages(saving: &Saving) -> Table {
    let mut table =
        Table::new(&[">after moves", if saving.by_price { ">saves an hour" } else { ">nodes gone" }, "by removing"]);
    let alike: Vec<_> = saving.stages.chunk_by(|a, b| a.moves == b.moves).collect();
    for run in alike.chunks(alike.len().div_ceil(MOST_STAGES).max(1)).map(<[_]>::concat) {
        let names: Vec<_> = run.iter().map(|stage| &*stage.node).collect();
        run.last().into_iter().for_each(|last| {
            table.row(Tone::Plain, [thousands(last.moves), amount(saving, last.saving), hosts(&names)])
        });
    }
    table
}

fn details(cluster: &Cluster, asked: Consolidate, saving: &Saving) -> Page {
    let (mut page, mut table, mut by_reason) =
        (Page::default(), Table::new(&["stays", "since"]), IndexMap::<_, Vec<_>>::new());
    if !saving.cannot_wake.is_empty() {
        page.say(Tone::Warning, format!("Idle, and then without room to wake: {}.", some_of(&saving.cannot_wake, 6)));
    }
    if cluster.waiting_tasks() > 0 && !saving.stages.is_empty() {
        page.say(
            Tone::Warning,
            format!("No room is kept for what waits: {}.", counted(cluster.waiting_tasks(), native(cluster, "task"))),
        );
    }
    if asked.margin.zone && !saving.stages.is_empty() {
        page.say(
            Tone::Plain,
            "A domain with a replica in every zone would then be one short, which `survive --zones` counts.",
        );
    }
    page.table(stages(saving));
    saving.kept.iter().for_each(|(name, keep)| by_reason.entry(reason(cluster, keep).1).or_default().push(&**name));
    for (words, names) in by_reason.iter().take(MOST_REASONS) {
        table.row(Tone::Plain, [hosts(names), words.clone()]);
    }
    page.table(table);
    page.and_more(by_reason.values().skip(MOST_REASONS).map(Vec::len).sum());
    page
}

pub fn worded(advice: &Advice, asked: Consolidate, saving: &Saving, likely: &str) -> Worded {
    let (cluster, removed) = (&advice.before, saving.stages.len() as u64);
    let worth =
        |sum| if saving.by_price { format!("{} an hour", money(sum)) } else { counted(sum.0 / Decimal::SCALE, "node") };
    let most = match saving.bound > saving.total() {
        true => format!(" No plan saves more than {}.", worth(saving.bound)),
        false => " No plan saves more.".into(),
    };
    let margin = match (asked.margin.node, asked.margin.zone) {
        (_, true) => ", with room left to lose a zone",
        (true, false) => ", with room left to lose a node",
        (false, false) => "",
    };
    let (nodes, moves) = (
        format!("{} of {}", thousands(removed), counted(cluster.nodes.len() as u64, "node")),
        counted(saving.moves(), "move"),
    );
    let saves = if saving.by_price { format!(", and save {}", worth(saving.total())) } else { String::new() };
    let spare = if margin.is_empty() { "" } else { ", with room to spare" };
    let (gist, headline, tone) = match &saving.fails_already {
        Some(name) => (
            "none: a loss hurts already".into(),
            format!("No node can go: losing {name} would hurt already."),
            Tone::Warning,
        ),
        None if removed == 0 && saving.bound == Decimal(0) => {
            ("none".into(), format!("No node can go{margin}."), Tone::Plain)
        }
        None if removed == 0 => {
            ("none".into(), format!("No way was found to remove a node{margin}.{most}"), Tone::Plain)
        }
        None => (
            format!("{nodes}{}{spare}", saves.replace(", and save", ", saving")),
            format!("{nodes} can {likely}go after {moves}{saves}{margin}.{most}"),
            Tone::Good,
        ),
    };
    let curve: Vec<_> = saving
        .stages
        .iter()
        .map(|it| json!({"name": it.node, "moves": it.moves, "saving": decimal(it.saving)}))
        .collect();
    let json = json!({
        "saving": decimal(saving.total()), "bound": decimal(saving.bound), "by": if saving.by_price { "price" } else { "count" },
        "moves": saving.moves(), "curve": curve, "cannot_wake": saving.cannot_wake,
    });
    Worded {
        gist,
        headline,
        tone,
        details: details(cluster, asked, saving),
        chart: (removed > 0).then(|| chart(saving)),
        json,
    }
}

pub fn rows<'a>(advice: &'a Advice, saving: &'a Saving) -> Rows<'a> {
    let removed = saving.stages.iter().map(|stage| (&stage.node, Some(stage), None));
    let kept = saving.kept.iter().map(|(name, keep)| (name, None, Some(reason(&advice.before, keep))));
    rows!(removed.chain(kept), |(name, stage, keep)| { let (code, words) = keep.unzip(); }
        "name": name, "removed": stage.is_some(), "moves": stage.map(|it| it.moves), "saving": stage.map(|it| decimal(it.saving)),
        "kept_by": code, "message": words,
    )
}
