//! The answer of `consolidate`.

use indexmap::IndexMap;
use serde_json::json;

use crate::engine::Cluster;
use crate::engine::jobs::Job;
use crate::engine::units::Decimal;
use crate::language::text::{counted, thousands};
use crate::plan::advice::Advice;
use crate::plan::consolidate::{KeepReason, Saving};
use crate::plan::safety::Level;
use crate::report::advice::Worded;
use crate::report::chart::{Chart, Column, Steps, round_ticks};
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::{hosts, money, natural, some_of};
use crate::report::page::{Page, Table, Tone};
use crate::report::safety;
use crate::report::vocabulary::native;

const MOST_STAGES: usize = 8;
const MOST_REASONS: usize = 12;

/// Its code, and in words.
fn reason(cluster: &Cluster, keep: &KeepReason) -> (&'static str, String) {
    match keep {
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
            ("needed", format!("the others would run out of {}", native(cluster, resource)))
        }
        KeepReason::Replicas(count) => {
            ("replicas", format!("the replicas of one domain need {}", counted(*count, "node")))
        }
        KeepReason::Shares => ("shares", "the share plan needs its slots".into()),
        KeepReason::Spare => ("spare", "it is the room to survive a failure".into()),
        KeepReason::Moves => ("moves", "emptying it takes more moves than are left".into()),
        KeepReason::Gaps => {
            ("gaps", "no way was found to fit its work into the gaps on the others".into())
        }
    }
}

fn amount(saving: &Saving, amount: Decimal) -> String {
    if saving.by_price { money(amount) } else { thousands(amount.0 / Decimal::SCALE) }
}

fn chart(saving: &Saving) -> Chart {
    let (top, end) =
        (saving.bound.max(saving.total()), saving.moves() + saving.moves().div_ceil(8).max(1));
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
    let mut table = Table::new(&[
        ">after moves",
        if saving.by_price { ">saves an hour" } else { ">nodes gone" },
        "by removing",
    ]);
    let alike: Vec<_> = saving.stages.chunk_by(|a, b| a.moves == b.moves || !a.may_stop).collect();
    for run in alike.chunks(alike.len().div_ceil(MOST_STAGES).max(1)).map(<[_]>::concat) {
        let mut names: Vec<_> = run.iter().map(|stage| &*stage.node).collect();
        names.sort_by(|a, b| natural(a, b));
        run.last().into_iter().for_each(|last| {
            table.row(
                Tone::Plain,
                [thousands(last.moves), amount(saving, last.saving), hosts(&names)],
            )
        });
    }
    table
}

fn details(cluster: &Cluster, saving: &Saving) -> Page {
    let (mut page, mut table, mut by_reason) =
        (Page::default(), Table::new(&["stays", "since"]), IndexMap::<_, Vec<_>>::new());
    if !saving.cannot_wake.is_empty() {
        page.say(
            Tone::Warning,
            format!("Idle, and then without room to wake: {}.", some_of(&saving.cannot_wake, 6)),
        );
    }
    for (runs, words) in [
        (true, "The plan makes room for what is pending"),
        (false, "Still pending for lack of room"),
    ] {
        let names: Vec<_> =
            saving.pending.iter().filter(|it| it.1 == runs).map(|(name, _)| name).collect();
        if !names.is_empty() {
            page.say(
                if runs { Tone::Plain } else { Tone::Warning },
                format!("{words}: {}.", some_of(names, 6)),
            );
        }
    }
    let is_pending = |job: &Job| saving.pending.iter().any(|(name, _)| *name == job.name);
    let waiting = cluster
        .jobs
        .values()
        .filter(|job| !job.spec.hold && !is_pending(job))
        .map(Job::waiting)
        .sum();
    if waiting > 0 && !saving.stages.is_empty() {
        page.say(
            Tone::Warning,
            format!(
                "No room is kept for what waits: {}.",
                counted(waiting, native(cluster, "task"))
            ),
        );
    }
    if saving.assurance.target.zones == Level::Any && !saving.stages.is_empty() {
        page.say(
            Tone::Plain,
            "A domain with a replica in every zone would then be one short, which `survive --zones` counts.",
        );
    }
    page.table(stages(saving));
    saving.kept.iter().for_each(|(name, keep)| {
        by_reason.entry(reason(cluster, keep).1).or_default().push(&**name)
    });
    for (words, names) in by_reason.iter().take(MOST_REASONS) {
        table.row(Tone::Plain, [hosts(names), words.clone()]);
    }
    page.table(table);
    page.and_more(by_reason.values().skip(MOST_REASONS).map(Vec::len).sum());
    page
}

pub fn worded(advice: &Advice, saving: &Saving, likely: &str) -> Worded {
    let (cluster, removed) = (&advice.before, saving.stages.len() as u64);
    let worth = |sum| {
        if saving.by_price {
            format!("{} an hour", money(sum))
        } else {
            counted(sum.0 / Decimal::SCALE, "node")
        }
    };
    let most = match saving.bound > saving.total() {
        true => format!(" No plan saves more than {}.", worth(saving.bound)),
        false => " No plan saves more.".into(),
    };
    let is_safe = saving.assurance.target.is_on();
    let (nodes, moves) = (
        format!("{} of {}", thousands(removed), counted(cluster.nodes.len() as u64, "node")),
        counted(saving.moves(), "move"),
    );
    let saves = if saving.by_price {
        format!(", and save {}", worth(saving.total()))
    } else {
        String::new()
    };
    let (safely, spare) = if is_safe { (" safely", "") } else { ("", ", with no room to spare") };
    let (gist, headline, tone) = match &saving.fails_already {
        Some(breach) => (
            "none: a loss hurts already".into(),
            format!("No node can go: already {}.", safety::breach(breach)),
            Tone::Warning,
        ),
        None if removed == 0 && saving.bound == Decimal(0) => {
            ("none".into(), format!("No node can{safely} go."), Tone::Plain)
        }
        None if removed == 0 => (
            "none".into(),
            format!("No way was found to remove a node{safely}.{most}"),
            Tone::Plain,
        ),
        None => (
            format!("{nodes}{}{spare}", saves.replace(", and save", ", saving")),
            format!("{nodes} can {likely}go after {moves}{saves}.{most}"),
            Tone::Good,
        ),
    };
    let curve: Vec<_> = saving
        .stages
        .iter()
        .map(|it| json!({"name": it.node, "moves": it.moves, "saving": decimal(it.saving), "may_stop": it.may_stop}))
        .collect();
    let json = json!({
        "saving": decimal(saving.total()), "bound": decimal(saving.bound), "by": if saving.by_price { "price" } else { "count" },
        "moves": saving.moves(), "curve": curve, "cannot_wake": saving.cannot_wake,
        "pending": saving.pending.iter().filter(|it| !it.1).map(|it| &it.0).collect::<Vec<_>>(),
    });
    Worded {
        gist,
        headline,
        tone,
        details: details(cluster, saving),
        chart: (removed > 0).then(|| chart(saving)),
        json,
    }
}

pub fn rows<'a>(advice: &'a Advice, saving: &'a Saving) -> Rows<'a> {
    let removed = saving.stages.iter().map(|stage| (&stage.node, Some(stage), None));
    let kept =
        saving.kept.iter().map(|(name, keep)| (name, None, Some(reason(&advice.before, keep))));
    rows!(removed.chain(kept), |(name, stage, keep)| { let (code, words) = keep.unzip(); }
        "name": name, "removed": stage.is_some(), "moves": stage.map(|it| it.moves), "saving": stage.map(|it| decimal(it.saving)),
        "kept_by": code, "message": words,
    )
}
