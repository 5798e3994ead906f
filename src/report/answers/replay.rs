//! The answer of `replay`: how long the jobs of a log would have waited on this cluster.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{DAY, HOUR};
use crate::language::quantity::write_duration;
use crate::language::quote;
use crate::language::text::{counted, thousands};
use crate::plan::replay::{Cause, Mismatch, Replay, Waits};
use crate::report::chart::{Chart, Mark, Step, StepChart, round_ticks};
use crate::report::columns::{Columns, Rows};
use crate::report::page::{Page, Tone, left, right};
use crate::report::view::View;
use crate::report::wording::unsure;
use crate::sort::StableSort;

const MAX_ACCOUNTS: usize = 8;
const MAX_BAD_ROWS: usize = 3;
const MINUTE: u64 = 60;

pub struct ReplayView<'a> {
    pub replay: &'a Replay,
}

impl<'a> View<'a> for ReplayView<'a> {
    fn page(&self) -> Page {
        let mut page =
            Page::of_line(unsure::tone(&self.unsure(), Tone::Heading), headline(self.replay));
        page.append(details(self.replay));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        let mut classes = by_size(self.replay);
        classes.extend(by_account(self.replay));
        Some(columns(self.replay, "").rows(classes))
    }

    fn json(&self) -> Value {
        let replay = self.replay;
        let bad_rows = replay.log.first_bad_rows.iter();
        let bad_rows: Value =
            bad_rows.map(|row| json!({"line": row.line, "cause": row.cause})).collect();
        json!({
            "jobs": replay.all.jobs,
            "dropped": replay.dropped(),
            "mean_wait": replay.all.mean(),
            "max_wait": replay.all.longest,
            "slowdown": replay.all.slowdown(),
            "use": replay.usage,
            "processors": replay.processors,
            "message": headline(replay),
            "recorded_mean_wait": replay.all.mean_recorded(),
            "recorded_max_wait": replay.all.longest_recorded,
            "likely_cause": replay.far_from_record().map(likely_cause),
            "bad_rows": replay.log.bad_rows,
            "first_bad_rows": bad_rows,
        })
    }

    fn unsure(&self) -> Unsure {
        self.replay.unsure()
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

fn columns<'a>(replay: &Replay, first_heading: &'static str) -> Columns<'a, JobClass> {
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
        .add("recorded_mean_wait", |class| json!(class.waits.mean_recorded()))
        .shown_at(5, right("recorded mean"))
        .with_text(|class| class.waits.mean_recorded().map(format_wait).unwrap_or_default())
        .shown_if(replay.all.mean_recorded().is_some());
    columns.add("recorded_max_wait", |class| json!(class.waits.longest_recorded));
    columns
}

pub fn headline(replay: &Replay) -> String {
    let all = &replay.all;
    let processors = counted(replay.processors, "processor");
    if all.jobs == 0 {
        return format!("No job of the log fits in {processors}.");
    }
    let mut text = format!(
        "On {processors}, {} would {}wait {} on average, and at most {}.",
        counted(all.jobs, "job"),
        unsure::probably(&replay.unsure()),
        format_wait(all.mean()),
        format_wait(all.longest as f64)
    );
    if let (Some(mean), Some(longest)) = (all.mean_recorded(), all.longest_recorded) {
        let (mean, longest) = (format_wait(mean), format_wait(longest as f64));
        text += &format!(" The log recorded {mean}, and at most {longest}.");
    }
    text
}

/// Why the real jobs probably waited longer or less than the replayed ones.
pub fn likely_cause(mismatch: &Mismatch) -> String {
    let idle = |used: f64| {
        format!(
            "The real jobs waited while only {:.0}% of the processors were in use.",
            100.0 * used
        )
    };
    let mut text = match mismatch.cause {
        Cause::LargerCluster { peak } => format!(
            "The real jobs held up to {} at once, so the log is probably from a larger cluster, or from one whose jobs share CPUs.",
            counted(peak, "processor")
        ),
        Cause::BetterScheduler => "The real scheduler probably started more jobs out of turn, or did not count their memory. Check the group's queueing.".into(),
        Cause::IdleProcessors { used } => format!(
            "{} They probably waited for limits, reservations or nodes that were down, unless the log lacks jobs or is from a smaller cluster.",
            idle(used)
        ),
        Cause::Partitions { used } => format!(
            "{} They probably waited for the nodes or limits of their own partitions, which the replay does not keep apart.",
            idle(used)
        ),
        Cause::Order => "The real jobs waited while the cluster was nearly full, so priorities, fair share or gaps on single nodes probably held them back.".into(),
    };
    if mismatch.counts_holds_as_waits && mismatch.recorded > mismatch.replayed {
        text += " The log has no Eligible column, so holds and dependencies count as waits.";
    }
    text
}

/// The line under a table of replayed waits, for a log that recorded this mean wait.
pub fn recorded_line(wait: f64) -> Page {
    Page::of_line(Tone::Muted, format!("The log recorded a mean wait of {}.", format_wait(wait)))
}

/// How the replay differs from the record, and the likely cause.
pub fn mismatch_page(mismatch: &Mismatch) -> Page {
    let figures = format!(
        "On the {} that the log is taken to come from, the replay gives {} where the log recorded {}.",
        counted(mismatch.processors, "processor"),
        format_wait(mismatch.replayed),
        format_wait(mismatch.recorded)
    );
    let mut page = Page::of_line(Tone::Unsure, figures);
    page.add_line(Tone::Unsure, likely_cause(mismatch));
    page
}

/// The jobs and rows of the log that were left out, or were not taken as they stand.
fn remarks_on_log(replay: &Replay) -> Page {
    let log = &replay.log;
    let mut page = Page::default();
    for (count, noun, why) in [
        (replay.too_wide, "job", "wider than the cluster"),
        (log.unusable, "job", "with no run time or no processors"),
        (log.bad_rows, "row", "that could not be read"),
    ] {
        if count > 0 {
            page.add_line(Tone::Warning, format!("Left out: {} {why}.", counted(count, noun)));
        }
    }
    for row in log.first_bad_rows.iter().take(MAX_BAD_ROWS) {
        page.add_line(Tone::Plain, format!("  line {}: {}", row.line, row.cause));
    }
    if log.repeats > 0 {
        let rows = counted(log.repeats, "row");
        page.add_line(Tone::Muted, format!("Passed over: {rows} with a job that is listed twice."));
    }
    if log.unfinished > 0 {
        let jobs = counted(log.unfinished, "job");
        page.add_line(
            Tone::Muted,
            format!("Still running, and counted for the time so far: {jobs}."),
        );
    }
    page
}

/// The lines under the headline: warnings, and the waits by size and by account.
pub fn details(replay: &Replay) -> Page {
    let summary = format!(
        "Queueing is {}. The slowdown is {:.1}, and {:.0}% of the processors' time is used.",
        replay.queueing.word(),
        replay.all.slowdown(),
        100.0 * replay.usage
    );
    let mut page = unsure::page(&replay.unsure());
    if let Some(mismatch) = replay.far_from_record() {
        // On the log's own cluster, the headline has both figures already.
        if (mismatch.processors, mismatch.replayed) == (replay.processors, replay.all.mean()) {
            page.add_line(Tone::Unsure, likely_cause(mismatch));
        } else {
            page.append(mismatch_page(mismatch));
        }
    }
    page.add_line(Tone::Plain, summary);
    page.append(remarks_on_log(replay));
    if replay.log.has_use {
        let file = quote(&replay.log.origin);
        let text = format!("`usage {file}` shows how much of its requests each account used.");
        page.add_line(Tone::Muted, text);
    }
    if replay.merged_partitions {
        page.add_line(
            Tone::Warning,
            "The log's partitions overlap or are not this cluster's, so all nodes are one pool.",
        );
    }
    page.table(columns(replay, "processors").rows(by_size(replay)).table());
    page.table(columns(replay, "account").rows(by_account(replay)).table_of_first(MAX_ACCOUNTS));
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
    let line = match replay.all.mean_recorded() {
        Some(mean) => Mark { at: mean as u64, label: "the mean that the log recorded".into() },
        None => Mark { at: replay.all.mean() as u64, label: "the mean of all".into() },
    };
    let top = columns.iter().map(|column| column.y).max().filter(|&top| top > 0)?.max(line.at);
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
        line,
        legend: Vec::new(),
    }))
}
