//! The answers of `replay` and `grow --wait`.

use serde_json::{Value, json};

use crate::engine::settings::Keyword;
use crate::engine::units::DAY;
use crate::language::quantity::write_duration;
use crate::language::text::{counted, thousands};
use crate::plan::replay::{PurchaseForWait, Replay, Waits};
use crate::report::chart::{Chart, Column, Steps, round_ticks};
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::price;
use crate::report::page::{Page, Table, Tone};

const MOST_ACCOUNTS: usize = 8;

/// A wait, in no more than two units.
pub fn rough(seconds: f64) -> String {
    let unit = [(DAY, 3600), (3600, 60)]
        .into_iter()
        .find(|&(from, _)| seconds >= from as f64)
        .map_or(1, |(_, unit)| unit);
    write_duration((seconds / unit as f64).round() as u64 * unit)
}

/// What each is by, its name, and its waits. The accounts with most jobs come first.
fn classes(replay: &Replay) -> Vec<(&'static str, String, Waits)> {
    let size =
        |most: u64| if most == 1 { "1".into() } else { format!("{}-{}", most / 4 + 1, most) };
    let mut accounts: Vec<_> = replay
        .by_account
        .iter()
        .map(|(name, &waits)| ("account", name.to_string(), waits))
        .collect();
    accounts.sort_by_key(|(.., waits)| std::cmp::Reverse(waits.jobs));
    replay
        .by_size
        .iter()
        .map(|(&most, &waits)| ("processors", size(most), waits))
        .chain(accounts)
        .collect()
}

pub fn headline(replay: &Replay) -> String {
    let (all, processors) = (&replay.all, counted(replay.processors, "processor"));
    match all.jobs {
        0 => format!("No job of the log fits in {processors}."),
        jobs => format!(
            "On {processors}, {} would wait {} on average, and at most {}.",
            counted(jobs, "job"),
            rough(all.mean()),
            rough(all.longest as f64)
        ),
    }
}

pub fn details(replay: &Replay) -> Page {
    let (mut page, all) = (Page::default(), classes(replay));
    let (queueing, slowdown, usage) =
        (replay.queueing.word(), replay.all.slowdown(), 100.0 * replay.usage);
    page.say(
        Tone::Plain,
        format!(
            "Queueing is {queueing}. The slowdown is {slowdown:.1}, and {usage:.0}% of the processors' time is used."
        ),
    );
    for (count, why) in [
        (replay.too_wide, "wider than the cluster"),
        (replay.log.unusable, "with no run time or no processors"),
    ] {
        if count > 0 {
            page.say(Tone::Warning, format!("Left out: {} {why}.", counted(count, "job")));
        }
    }
    if replay.merged_partitions {
        page.say(
            Tone::Warning,
            "The log's partitions overlap or are not this cluster's, so all nodes are one pool.",
        );
    }
    for by in ["processors", "account"] {
        let (mut table, alike) = (Table::new(&[by, ">jobs", ">mean wait", ">longest"]), || {
            all.iter().filter(|it| it.0 == by)
        });
        let most = if by == "account" { MOST_ACCOUNTS } else { usize::MAX };
        for (_, name, waits) in alike().take(most) {
            table.row(
                Tone::Plain,
                [
                    name.clone(),
                    thousands(waits.jobs),
                    rough(waits.mean()),
                    rough(waits.longest as f64),
                ],
            );
        }
        page.table(table);
        page.and_more(alike().count().saturating_sub(most));
    }
    page
}

pub fn page(replay: &Replay) -> Page {
    let mut page = Page::default();
    page.say(Tone::Heading, headline(replay));
    page.append(details(replay));
    page
}

/// `None` if nothing waits.
pub fn chart(replay: &Replay) -> Option<Chart> {
    let column = |(nth, waits): (u64, &Waits)| Column {
        x: nth * replay.period,
        y: waits.mean() as u64,
        tone: Tone::Plain,
    };
    let columns: Vec<_> = (0..).zip(&replay.by_period).map(column).collect();
    let (top, end) = (
        columns.iter().map(|column| column.y).max().filter(|&top| top > 0)?,
        columns.len() as u64 * replay.period,
    );
    let unit = [DAY, 3600, 60].into_iter().find(|unit| end >= 3 * unit).unwrap_or(1);
    Some(Chart::Steps(Steps {
        title: "Mean wait, by time of arrival".into(),
        columns,
        end,
        top,
        scale: [top, top / 2].map(|level| rough(level as f64)),
        ticks: round_ticks(end / unit, 6).map(|x| (x * unit, rough((x * unit) as f64))).collect(),
        line: (replay.all.mean() as u64, "the mean of all".into()),
        legend: Vec::new(),
    }))
}

pub fn json(replay: &Replay) -> Value {
    json!({
        "jobs": replay.all.jobs, "dropped": replay.too_wide + replay.log.unusable, "mean_wait": replay.all.mean(), "max_wait": replay.all.longest,
        "slowdown": replay.all.slowdown(), "use": replay.usage, "processors": replay.processors, "message": headline(replay),
    })
}

pub fn rows(replay: &Replay) -> Rows<'_> {
    rows!(classes(replay).into_iter(), |(by, name, waits)| {}
        "name": name, "by": by, "jobs": waits.jobs, "mean_wait": waits.mean(), "max_wait": waits.longest, "slowdown": waits.slowdown(),
    )
}

pub fn reliefs(all: &[PurchaseForWait]) -> Table {
    let mut table = Table::new(&["like", ">nodes", ">price an hour", ">mean wait", "how", ""]);
    for it in all {
        let how = match (it.count, &it.command) {
            (None, _) => "no number is enough".into(),
            (_, None) => "nothing need be bought".into(),
            (_, Some(command)) => command.to_string(),
        };
        let figures = [it.count.map(thousands), it.price.map(price), it.mean_wait.map(rough)]
            .map(Option::unwrap_or_default);
        let left_out = (it.too_wide > 0)
            .then(|| format!("leaves out {} too wide to run", counted(it.too_wide, "job")));
        table.row(
            if it.count.is_some() && left_out.is_none() { Tone::Plain } else { Tone::Warning },
            [it.like.to_string()]
                .into_iter()
                .chain(figures)
                .chain([how, left_out.unwrap_or_default()]),
        );
    }
    table
}

pub fn relief_rows(all: &[PurchaseForWait]) -> Rows<'_> {
    rows!(all.iter(), |it| {}
        "name": it.like, "count": it.count, "price": it.price.map(decimal), "command": it.command.as_ref().map(ToString::to_string), "mean_wait": it.mean_wait, "too_wide": it.too_wide,
    )
}
