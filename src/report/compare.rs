//! The answers of `scenario` and `compare`.

use serde_json::{Value, json};

use crate::engine::ledger::Resource;
use crate::engine::units::{Fraction, narrow};
use crate::engine::{Cluster, Name};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::request::Switch;
use crate::language::text::{counted, printable, thousands};
use crate::plan::compare::{Comparison, FailureCount, ScenarioSummary};
use crate::plan::rebalance::fullest;
use crate::report::advice::{date, growth};
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::{money, percent};
use crate::report::listings::zoneless;
use crate::report::page::{Page, Table, Tone};
use crate::report::replay::rough;
use crate::report::vocabulary::native;
use crate::report::{plans, safety, unsure};
use crate::workspace::{Switched, Workspace};

pub fn switched(Switched { now, from, dropped, unmade }: &Switched) -> Page {
    let mut page = Page::default();
    let words = match (dropped, from) {
        (Some(name), _) => format!("dropped {name}; this is scenario {now}"),
        (None, Some(from)) => format!("this is scenario {now}, as a copy of {from}"),
        (None, None) => format!("this is scenario {now}"),
    };
    page.say(Tone::Good, words);
    unmade.iter().for_each(|line| {
        page.say(Tone::Warning, format!("no longer works, and is left out: {}", printable(line)))
    });
    page
}

/// What `scenario` would do.
pub fn prospect(workspace: &Workspace, name: &Name, switch: &Switch) -> (Tone, String) {
    let (now, is_known) =
        (workspace.scenario(), workspace.scenario_names().any(|other| other == name));
    match switch {
        Switch::Drop => {
            (Tone::Warning, format!("Deletes {name} with its changes. Undo brings it back."))
        }
        Switch::From(other) => {
            (Tone::Plain, format!("Switches to {name}, and makes it the same as {other}."))
        }
        Switch::To if is_known => (Tone::Plain, format!("Switches to {name}.")),
        Switch::To => (
            Tone::Plain,
            format!("Starts a scenario where {now} is now. Each has its own changes and undo."),
        ),
    }
}

fn used(cluster: &Cluster, resource: Resource) -> Fraction {
    Fraction::new(narrow(cluster.totals.used[resource]), narrow(cluster.totals.capacity[resource]))
}

fn runs_out(all: &Comparison, standing: &ScenarioSummary, with_moves: bool) -> String {
    let (forecast, Some(outlook)) = (&all.asked.forecast, &standing.outlook) else {
        return String::new();
    };
    let end = outlook.ends(forecast, &standing.scenario.cluster)[usize::from(with_moves)];
    end.map_or("never".into(), |end| date(forecast, end))
}

fn cost(standing: &ScenarioSummary) -> String {
    let more = if standing.unpriced > 0 { "+" } else { "" };
    standing.price.map(|price| format!("{}{more}", money(price))).unwrap_or_default()
}

/// Which to choose, and why. `None` if there is only one.
pub fn recommendation(all: &Comparison) -> Option<(Tone, String)> {
    let (best, lasts) = (all.best()?, write_duration(all.asked.forecast.horizon()));
    let are_alike = all.summaries.iter().all(|it| it.problems() == best.problems());
    let runs_more = all.summaries.iter().any(|it| it.too_wide > best.too_wide);
    let keeps_more_zones =
        all.summaries.iter().any(|it| it.unsafe_zones.len() > best.unsafe_zones.len());
    let among = match (are_alike, best.shortfall() + best.node_losses.harmful) {
        (true, _) => "it",
        (false, _) if runs_more => "of those that can run most of the log, it",
        (false, 0) if keeps_more_zones => {
            "of those that survive the loss of any node and are safest if a zone fails, it"
        }
        (false, 0) => "of those that survive the loss of any node, it",
        (false, _) => "of those with least waiting and fewest losses that hurt, it",
    };
    let why = match (best.steps(), all.lasts(best)) {
        (None, _) => "is the cheapest".into(),
        (Some(_), true) => {
            format!("is the cheapest that lasts {lasts} at {}", growth(&all.asked.forecast))
        }
        (Some(_), false) => {
            format!("lasts longest at {}, though not {lasts}", growth(&all.asked.forecast))
        }
    };
    let tone = if all.lasts(best) { unsure::tone(&best.unsure, Tone::Good) } else { Tone::Warning };
    let waits = all
        .summaries
        .iter()
        .filter(|it| it.too_wide <= best.too_wide)
        .filter_map(|it| Some((it, it.mean_wait?)));
    let quicker = match (waits.min_by(|a, b| a.1.total_cmp(&b.1)), best.mean_wait) {
        (Some((other, less)), Some(wait)) if less < wait => {
            format!(
                " Its mean wait is {}, and that of {} {}.",
                rough(wait),
                other.scenario.name,
                rough(less)
            )
        }
        _ => String::new(),
    };
    Some((
        tone,
        format!(
            "Choose {}: {among} {}{why}.{quicker}",
            best.scenario.name,
            unsure::probably(&best.unsure)
        ),
    ))
}

pub fn table(all: &Comparison) -> Table {
    let threads = all
        .summaries
        .first()
        .map_or(">threads", |first| native(&first.scenario.cluster, ">threads"));
    let mut table = Table::new(&[
        "scenario",
        ">nodes",
        ">an hour",
        ">memory",
        threads,
        ">fullest",
        ">room",
        ">node losses",
        ">zone losses",
        "runs out",
        "with moves",
        ">mean wait",
        "",
    ]);
    let hurts = |FailureCount { harmful: hurt, total: of }| {
        if of == 0 { String::new() } else { format!("{} of {}", thousands(hurt), thousands(of)) }
    };
    for standing in &all.summaries {
        let (scenario, cluster) = (&standing.scenario, &standing.scenario.cluster);
        let parts =
            [used(cluster, Resource::Memory), used(cluster, Resource::Threads), fullest(cluster)];
        let troubles = [
            (standing.shortfall(), "thing", "without room"),
            (standing.unsafe_zones.len() as u64, "zone", "unsafe to lose"),
            (zoneless(cluster), "node", "in no zone"),
            (standing.too_wide, "logged job", "too wide"),
            (scenario.refused_commands.len() as u64, "stored command", "refused"),
        ];
        let troubles = troubles
            .into_iter()
            .filter(|it| it.0 > 0)
            .map(|(count, noun, how)| format!("{} {how}", counted(count, noun)));
        let cells =
            [scenario.name.to_string(), thousands(cluster.nodes.len() as u64), cost(standing)]
                .into_iter()
                .chain(parts.map(|part| percent(part.part.into(), part.whole.into())))
                .chain([standing.room.as_ref().map(plans::fit_count).unwrap_or_default()])
                .chain([standing.node_losses, standing.zone_losses].map(hurts))
                .chain([false, true].map(|with_moves| runs_out(all, standing, with_moves)))
                .chain([standing.mean_wait.map(rough).unwrap_or_default()])
                .chain([troubles.collect::<Vec<_>>().join(", ")]);
        let is_best = all.best().is_some_and(|best| best.scenario.name == scenario.name);
        table.row(if is_best { Tone::Good } else { Tone::Plain }, cells);
    }
    table
}

/// What the columns mean.
pub fn legend(all: &Comparison) -> Page {
    let mut page = Page::default();
    let room = all.unit.as_ref().zip(all.summaries.first());
    let room = room.map(|((_, unit), first)| {
        format!("Room is for more of {}. ", plans::unit_size(&first.scenario.cluster, unit))
    });
    page.say(
        Tone::Muted,
        format!(
            "Fullest is the fullest node. {}Losses are those that would hurt. Growth is {}.",
            room.unwrap_or_default(),
            growth(&all.asked.forecast)
        ),
    );
    page.append(safety::named(all.target, &safety::target(all.target)));
    page.append(unsure::page(&all.summaries.iter().map(|standing| &standing.unsure).collect()));
    page
}

pub fn page(all: &Comparison) -> Page {
    let mut page = Page::default();
    let alone =
        || (Tone::Muted, "There is one scenario. `scenario NAME` starts another from here.".into());
    let (tone, words) = recommendation(all).unwrap_or_else(alone);
    page.say(tone, words);
    table(all).split_at(7).into_iter().for_each(|half| page.table(half));
    page.append(legend(all));
    page
}

pub fn json(all: &Comparison) -> Value {
    json!({"best": all.best().map(|best| &best.scenario.name), "message": recommendation(all).map(|(_, words)| words),
           "safety": safety::target_json(all.target)})
}

pub fn rows(all: &Comparison) -> Rows<'_> {
    let end = |it: &ScenarioSummary, at: usize| {
        it.outlook.as_ref()?.ends(&all.asked.forecast, &it.scenario.cluster)[at].map(write_clock)
    };
    rows!(all.summaries.iter(), |it| { let cluster = &it.scenario.cluster; }
        "name": it.scenario.name, "current": it.scenario.is_current, "node_count": cluster.nodes.len(),
        "price": it.price.map(decimal), "unpriced": it.unpriced,
        "memory": used(cluster, Resource::Memory).to_f64(), "threads": used(cluster, Resource::Threads).to_f64(),
        "fullest": fullest(cluster).to_f64(), "room": it.room.as_ref().and_then(|fit| fit.count), "shortfall": it.shortfall(),
        "node_losses": it.node_losses.harmful, "zone_losses": it.zone_losses.harmful,
        "steps": it.steps().map(|steps| steps[0]), "steps_with_moves": it.steps().map(|steps| steps[1]),
        "runs_out": end(it, 0), "runs_out_with_moves": end(it, 1), "mean_wait": it.mean_wait, "refused": it.scenario.refused_commands, "unsure": unsure::json(&it.unsure),
        "unsafe_zones": it.unsafe_zones,
    )
}
