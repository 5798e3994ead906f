//! The answer of `usage` for a `sacct` log: requested against used, for each account and user.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::units::{GIB, narrow};
use crate::language::text::{counted, thousands};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::percent;
use crate::report::page::{Page, Tone, left, right};
use crate::report::view::{MAX_TEXT_ROWS, View};
use crate::usage::{Efficiency, JobUse, OwnerUse};

const MAX_BAD_ROWS: usize = 3;
/// One hour of a CPU, and of a GiB, in the units of [`crate::usage::JobTotals`].
const CPU_HOUR: u128 = 3_600_000;
const GIB_HOUR: u128 = 3600 * GIB as u128;

pub struct JobUseView<'a> {
    pub log: &'a JobUse,
}

/// An amount in hours. It is `None` if no job's use is known.
fn hours(figures: Efficiency, amount: u128, hour: u128) -> Option<f64> {
    (figures.jobs > 0).then(|| amount as f64 / hour as f64)
}

fn fraction(figures: Efficiency) -> Option<f64> {
    (figures.jobs > 0).then(|| figures.used as f64 / figures.requested as f64)
}

/// Small amounts keep a decimal place.
fn hours_text(figures: Efficiency, amount: u128, hour: u128) -> String {
    match hours(figures, amount, hour) {
        None => "-".into(),
        Some(hours) if amount > 0 && hours < 0.05 => "<0.1".into(),
        Some(hours) if hours < 9.95 => format!("{hours:.1}"),
        Some(_) => thousands(narrow(amount.saturating_add(hour / 2) / hour)),
    }
}

/// For example `120  45%`.
fn used_text(figures: Efficiency, hour: u128) -> String {
    let used = hours_text(figures, figures.used, hour);
    if figures.jobs == 0 {
        return used;
    }
    format!("{used} {:>4}", percent(figures.used, figures.requested))
}

fn name(row: &OwnerUse) -> String {
    match (&row.account, &row.user) {
        (Some(account), Some(user)) => format!("{account}/{user}"),
        (Some(name), None) | (None, Some(name)) => name.to_string(),
        (None, None) => "unknown".into(),
    }
}

fn rows(log: &JobUse) -> Rows<'_> {
    let mut columns = Columns::<OwnerUse>::new();
    columns
        .add("name", |row| json!(name(row)))
        .shown_at(1, left("account and user"))
        .with_text(|row| match (&row.account, &row.user) {
            (Some(_), Some(user)) => format!("  {user}"),
            _ => name(row),
        })
        .as_tree();
    columns.add("by", |row| json!(if row.user.is_some() { "user" } else { "account" }));
    columns.add("account", |row| json!(row.account));
    columns.add("user", |row| json!(row.user));
    columns
        .add("jobs", |row| json!(row.totals.jobs))
        .shown_at(2, right("jobs"))
        .with_text(|row| thousands(row.totals.jobs));
    let cpu: fn(&OwnerUse) -> Efficiency = |row| row.totals.cpu;
    let memory: fn(&OwnerUse) -> Efficiency = |row| row.totals.memory;
    let cpu_keys = ["cpu_hours_requested", "cpu_hours_used", "cpu_efficiency"];
    let memory_keys = ["gib_hours_requested", "gib_hours_used", "memory_efficiency"];
    for (of, hour, keys, position, headings) in [
        (cpu, CPU_HOUR, cpu_keys, 3, ["CPU-hours", "CPU used"]),
        (memory, GIB_HOUR, memory_keys, 5, ["GiB-hours", "memory used"]),
    ] {
        let [requested, used, efficiency] = keys;
        let is_known = log.by_owner().iter().any(|row| of(row).jobs > 0);
        columns
            .add(requested, move |row| json!(hours(of(row), of(row).requested, hour)))
            .shown_at(position, right(headings[0]))
            .with_text(move |row| hours_text(of(row), of(row).requested, hour))
            .shown_if(is_known);
        columns
            .add(used, move |row| json!(hours(of(row), of(row).used, hour)))
            .shown_at(position + 1, right(headings[1]))
            .with_text(move |row| used_text(of(row), hour))
            .shown_if(is_known);
        columns.add(efficiency, move |row| json!(fraction(of(row))));
    }
    columns.rows(log.by_owner())
}

fn headline(log: &JobUse) -> String {
    let parts: Vec<_> = [(log.all.cpu, "CPU time"), (log.all.memory, "memory")]
        .into_iter()
        .filter(|(figures, _)| figures.jobs > 0)
        .map(|(figures, name)| {
            format!("{} of the {name}", percent(figures.used, figures.requested))
        })
        .collect();
    format!("{} used {} requested.", counted(log.all.jobs, "finished job"), parts.join(" and "))
}

/// The jobs and rows that are missing from the figures.
fn remarks(log: &JobUse) -> Page {
    let all = log.all;
    let mut page = Page::default();
    for (tone, count, noun, why) in [
        (Tone::Warning, all.jobs - all.cpu.jobs, "job", "from CPU, for lack of a TotalCPU"),
        (
            Tone::Warning,
            all.jobs - all.memory.jobs,
            "job",
            "from memory, for lack of a MaxRSS or a request",
        ),
        (Tone::Muted, log.unfinished, "job", "still running"),
        (Tone::Muted, log.never_ran, "job", "with no run time"),
        (Tone::Warning, log.bad_rows, "row", "that could not be read"),
    ] {
        if count > 0 {
            page.add_line(tone, format!("Left out: {} {why}.", counted(count, noun)));
        }
    }
    for (line, cause) in log.first_bad_rows.iter().take(MAX_BAD_ROWS) {
        page.add_line(Tone::Plain, format!("  line {line}: {cause}"));
    }
    if log.by_owner().iter().any(|row| row.totals.memory.used > row.totals.memory.requested) {
        page.add_line(
            Tone::Plain,
            "Memory above 100% can be an overestimate: MaxRSS counts each task as the largest.",
        );
    }
    if log.lacks_task_counts && all.memory.jobs > 0 {
        page.add_line(
            Tone::Warning,
            "The log has no NTasks, so a step with many tasks used more memory than is shown.",
        );
    }
    page
}

impl<'a> View<'a> for JobUseView<'a> {
    fn page(&self) -> Page {
        let log = self.log;
        let mut page = Page::of_line(Tone::Heading, headline(log));
        page.append(remarks(log));
        page.table(rows(log).table_of_first(MAX_TEXT_ROWS));
        page.and_more(log.by_owner().len().saturating_sub(MAX_TEXT_ROWS));
        page.add_line(
            Tone::Muted,
            "Hours are those requested. Used memory is each job's peak, for all of its run.",
        );
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.log))
    }

    fn json(&self) -> Value {
        let log = self.log;
        let bad_rows = log.first_bad_rows.iter();
        let bad_rows: Value =
            bad_rows.map(|(line, cause)| json!({"line": line, "cause": cause})).collect();
        json!({
            "message": headline(log),
            "jobs": log.all.jobs,
            "cpu_efficiency": fraction(log.all.cpu),
            "memory_efficiency": fraction(log.all.memory),
            "jobs_without_cpu": log.all.jobs - log.all.cpu.jobs,
            "jobs_without_memory": log.all.jobs - log.all.memory.jobs,
            "unfinished": log.unfinished,
            "never_ran": log.never_ran,
            "bad_rows": log.bad_rows,
            "first_bad_rows": bad_rows,
        })
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
