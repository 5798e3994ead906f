//! The answer of `replay`: how long the jobs of a log would have waited on this cluster.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::DAY;
use crate::language::quantity::write_duration;
use crate::language::text::{counted, thousands};
use crate::plan::replay::{Replay, Waits};
use crate::report::chart::{Chart, Mark, Step, StepChart, round_ticks};
use crate::report::columns::{Columns, Rows};
use crate::report::page::{Page, Tone, left, right};
use crate::report::view::View;
use crate::sort::StableSort;

const MAX_ACCOUNTS: usize = 8;
const HOUR: u64 = 3600;
const MINUTE: u64 = 60;

pub struct ReplayView<'a> {
    pub replay: &'a Replay,
}

impl<'a> View<'a> for ReplayView<'a> {
    fn page(&self) -> Page {
        let mut page = Page::of_line(Tone::Heading, headline(self.replay));
        page.append(details(self.replay));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        let mut classes = by_size(self.replay);
        classes.extend(by_account(self.replay));
        Some(columns("").rows(classes))
    }

    fn json(&self) -> Value {
        let replay = self.replay;
        json!({
            "jobs": replay.all.jobs,
            "dropped": replay.too_wide + replay.log.unusable,
            "mean_wait": replay.all.mean(),
            "max_wait": replay.all.longest,
            "slowdown": replay.all.slowdown(),
            "use": replay.usage,
            "processors": replay.processors,
            "message": headline(replay),
        })
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}

/// Formats a wait time, rounded to at most two units, such as hours and minutes.
pub fn format_wait(seconds: f64) -> String {
    let unit = if seconds >= DAY as f64 {
        HOUR
    } else if seconds >= HOUR as f64 {
        MINUTE
    } else {
        1
    };
    write_duration((seconds / unit as f64).round() as u64 * unit)
}

/// The waits of the jobs of one size, or of one account.
struct JobClass {
    /// Either `processors` or `account`.
    by: &'static str,
    name: String,
    waits: Waits,
}

fn by_size(replay: &Replay) -> Vec<JobClass> {
    // Each class is four times as wide as the one before.
    let range = |max_processors: u64| {
        if max_processors == 1 {
            "1".into()
        } else {
            format!("{}-{max_processors}", max_processors / 4 + 1)
        }
    };
    let classes = replay.by_size.iter();
    classes
        .map(|(&max_processors, &waits)| JobClass {
            by: "processors",
            name: range(max_processors),
            waits,
        })
        .collect()
}

/// The accounts with the most jobs come first.
fn by_account(replay: &Replay) -> Vec<JobClass> {
    let accounts = replay.by_account.iter();
    let mut classes: Vec<_> = accounts
        .map(|(name, &waits)| JobClass { by: "account", name: name.to_string(), waits })
        .collect();
    classes.stable_sort_by_key(|class| Reverse(class.waits.jobs));
    classes
}

fn columns<'a>(first_heading: &'static str) -> Columns<'a, JobClass> {
    let mut columns = Columns::<JobClass>::new();
    columns.add("name", |class| json!(class.name)).shown_at(1, left(first_heading));
    columns.add("by", |class| json!(class.by));
    columns
        .add("jobs", |class| json!(class.waits.jobs))
        .shown_at(2, right("jobs"))
        .with_text(|class| thousands(class.waits.jobs));
    columns
        .add("mean_wait", |class| json!(class.waits.mean()))
        .shown_at(3, right("mean wait"))
        .with_text(|class| format_wait(class.waits.mean()));
    columns
        .add("max_wait", |class| json!(class.waits.longest))
        .shown_at(4, right("longest"))
        .with_text(|class| format_wait(class.waits.longest as f64));
    columns.add("slowdown", |class| json!(class.waits.slowdown()));
    columns
}

pub fn headline(replay: &Replay) -> String {
    let all = &replay.all;
    let processors = counted(replay.processors, "processor");
    if all.jobs == 0 {
        return format!("No job of the log fits in {processors}.");
    }
    format!(
        "On {processors}, {} would wait {} on average, and at most {}.",
        counted(all.jobs, "job"),
        format_wait(all.mean()),
        format_wait(all.longest as f64)
    )
}

/// The lines under the headline: warnings, and the waits by size and by account.
pub fn details(replay: &Replay) -> Page {
    let summary = format!(
        "Queueing is {}. The slowdown is {:.1}, and {:.0}% of the processors' time is used.",
        replay.queueing.word(),
        replay.all.slowdown(),
        100.0 * replay.usage
    );
    let mut page = Page::of_line(Tone::Plain, summary);
    for (count, why) in [
        (replay.too_wide, "wider than the cluster"),
        (replay.log.unusable, "with no run time or no processors"),
    ] {
        if count > 0 {
            page.add_line(Tone::Warning, format!("Left out: {} {why}.", counted(count, "job")));
        }
    }
    if replay.merged_partitions {
        page.add_line(
            Tone::Warning,
            "The log's partitions overlap or are not this cluster's, so all nodes are one pool.",
        );
    }
    page.table(columns("processors").rows(by_size(replay)).table());
    page.table(columns("account").rows(by_account(replay)).table_of_first(MAX_ACCOUNTS));
    page.and_more(replay.by_account.len().saturating_sub(MAX_ACCOUNTS));
    page
}

/// The mean wait by time of arrival. `None` if no job waits.
pub fn chart(replay: &Replay) -> Option<Chart> {
    let step = |(index, waits): (u64, &Waits)| Step {
        x: index * replay.period,
        y: waits.mean() as u64,
        tone: Tone::Plain,
    };
    let columns: Vec<_> = (0..).zip(&replay.by_period).map(step).collect();
    let top = columns.iter().map(|column| column.y).max().filter(|&top| top > 0)?;
    let end = columns.len() as u64 * replay.period;
    let unit = [DAY, HOUR, MINUTE].into_iter().find(|unit| end >= 3 * unit).unwrap_or(1);
    let tick = |units: u64| Mark { at: units * unit, label: format_wait((units * unit) as f64) };
    Some(Chart::Steps(StepChart {
        title: "Mean wait, by time of arrival".into(),
        columns,
        end,
        top,
        scale: [top, top / 2].map(|level| format_wait(level as f64)),
        ticks: round_ticks(end / unit, 6).map(tick).collect(),
        line: Mark { at: replay.all.mean() as u64, label: "the mean of all".into() },
        legend: Vec::new(),
    }))
}
