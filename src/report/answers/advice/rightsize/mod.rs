//! The answer of `rightsize`: the new sizes, the work that is left alone, and what the sizes are
//! worth.

mod containers;
mod reasons;
mod worth;

use std::cmp::Reverse;

use indexmap::IndexSet;
use serde_json::json;

use crate::engine::model::ask::WorkId;
use crate::engine::model::units::{DAY, Fraction, Seconds, narrow};
use crate::engine::{Cluster, Name};
use crate::language::text::{counted, thousands, truncated_list};
use crate::plan::advice::Advice;
use crate::plan::forecast::Forecast;
use crate::plan::rightsize::rule::{
    CPU_MARGIN_PERCENT, CPU_PERCENTILE, MEMORY_MARGIN, MEMORY_MARGIN_PERCENT,
};
use crate::plan::rightsize::{Decision, Sizes, Verdict, Worth};
use crate::report::answers::advice::{PlanDescription, count_moves};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{amount, cores, percent, size};
use crate::report::page::{Page, Table, Tone, left};
use crate::report::values;
use crate::report::wording::measured::{self, metric_name};
use crate::report::wording::past_load;
use crate::sort::StableSort;
use crate::usage::Metric;

/// The table of new sizes has at most this many rows.
const MAX_ROWS: usize = 12;
/// The user is warned of a history that ended longer ago than this.
const MAX_AGE: Seconds = 14 * DAY;

/// The name of the work, with that of the container if there is one.
fn label(cluster: &Cluster, decision: &Decision) -> String {
    let name = cluster.work_name(decision.work);
    match &decision.container {
        Some(container) => format!("{name} [{container}]"),
        None => name.to_string(),
    }
}

/// An amount of the decision's resource, such as `2 GiB` or `4 threads`.
fn with_unit(cluster: &Cluster, decision: &Decision, figure: u64) -> String {
    match (decision.metric, decision.work) {
        (Metric::Memory, _) => size(figure),
        (Metric::Cpu, WorkId::Job(_)) => cores(figure),
        (Metric::Cpu, WorkId::Domain(_)) => cores(figure).replace("core", cluster.terms().thread),
    }
}

/// The names of the work that has some decision of this kind, each once.
fn names<'a>(
    cluster: &'a Cluster,
    sizes: &Sizes,
    is_chosen: &dyn Fn(&Decision) -> bool,
) -> Vec<&'a Name> {
    let chosen = sizes.decisions.iter().filter(|decision| is_chosen(decision));
    let works: IndexSet<_> = chosen.map(|decision| decision.work).collect();
    works.into_iter().map(|work| cluster.work_name(work)).collect()
}

fn is_resized(decision: &Decision) -> bool {
    decision.new_size().is_some()
}

fn is_left_alone(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::LeftAlone(_))
}

/// The work that gets a new size, such as `3 domains` or `1 domain and 2 jobs`.
fn count_resized(cluster: &Cluster, sizes: &Sizes) -> String {
    let is_domain = |decision: &Decision| matches!(decision.work, WorkId::Domain(_));
    let domains = names(cluster, sizes, &|it| is_resized(it) && is_domain(it)).len();
    let jobs = names(cluster, sizes, &|it| is_resized(it) && !is_domain(it)).len();
    let counts = [(domains, cluster.terms().domain), (jobs, cluster.words().job)];
    let parts = counts.into_iter().filter(|&(count, _)| count > 0);
    parts.map(|(count, noun)| counted(count as u64, noun)).collect::<Vec<_>>().join(" and ")
}

/// How the plan changes the share of a resource that is requested, as in `from 92% to 41%`.
fn change_of_share(advice: &Advice, metric: Metric) -> String {
    let [before, after] = [&advice.before, &advice.plan.outcome.cluster].map(|cluster| {
        percent(cluster.totals.used[metric.resource()], cluster.totals.capacity[metric.resource()])
    });
    format!("from {before} to {after}")
}

fn headline_without_changes(cluster: &Cluster, sizes: &Sizes) -> (Tone, String, String) {
    let is_right = |decision: &Decision| matches!(decision.verdict, Verdict::Right);
    let (tone, summary, headline) = if sizes.newest.is_none() {
        let headline = "No work has any measured use, so nothing can be sized. `usage FILE` or \
                        `usage URL` reads a history.";
        (Tone::Warning, "no measured use", headline)
    } else if sizes.decisions.iter().any(reasons::stays_too_small) {
        (Tone::Warning, "some work is too small", "Some work is too small, but no size can change.")
    } else if !sizes.decisions.iter().any(is_right) {
        (Tone::Plain, "nothing can be sized", "No size changes, since all the work is left alone.")
    } else if names(cluster, sizes, &is_left_alone).is_empty() {
        (Tone::Good, "all sizes are right", "Every request is near its right size already.")
    } else {
        (Tone::Good, "no change", "The work that can be sized is near its right size already.")
    };
    (tone, summary.into(), headline.into())
}

pub fn describe(advice: &Advice, sizes: &Sizes) -> PlanDescription {
    let cluster = &advice.before;
    let (tone, summary, headline) = match &sizes.worth {
        None => headline_without_changes(cluster, sizes),
        Some(worth) => {
            let worth = worth::in_short(cluster, worth);
            let resized = count_resized(cluster, sizes);
            let [cpu, memory] = Metric::ALL.map(|metric| change_of_share(advice, metric));
            let headline = format!(
                "Resizing {resized} takes requested memory {memory}, and CPU {cpu}. {}",
                worth.sentence
            );
            let count = thousands(names(cluster, sizes, &is_resized).len() as u64);
            (worth.tone, format!("resize {count}; {}", worth.summary), headline)
        }
    };
    let mut json = json!({
        "resized": names(cluster, sizes, &is_resized),
        "left_alone": names(cluster, sizes, &is_left_alone),
    });
    values::merge(&mut json, worth::json(sizes.worth.as_ref()));
    let chart = match &sizes.worth {
        Some(Worth::Saving(gain)) => {
            gain.saving.past_load.as_ref().and_then(|past| past_load::chart(cluster, past))
        }
        Some(Worth::Unsafe(..)) | None => None,
    };
    PlanDescription { summary, headline, tone, details: details(advice, sizes), chart, json }
}

/// A row for each replica or container that gets a new size. Raises come first, and then the
/// largest changes.
fn new_sizes(cluster: &Cluster, sizes: &Sizes) -> Page {
    let pairs = sizes.decisions.chunk_by(|a, b| (a.work, &a.container) == (b.work, &b.container));
    let mut pairs: Vec<_> = pairs.filter(|pair| pair.iter().any(is_resized)).collect();
    let share_of_cluster = |decision: &Decision| {
        let change = decision.new_size().map_or(0, |size| size.abs_diff(decision.request));
        let (running, _) = cluster.running_and_wanted(decision.work);
        let capacity = narrow(cluster.totals.capacity[decision.metric.resource()]);
        Fraction::new(change.saturating_mul(running), capacity)
    };
    pairs.stable_sort_by_key(|pair| {
        Reverse((pair.iter().any(Decision::is_raise), pair.iter().map(share_of_cluster).max()))
    });

    let mut table = Table::new(&[left("name"), left("CPU"), left("memory")]);
    for pair in pairs.iter().take(MAX_ROWS) {
        let mut cells = vec![label(cluster, &pair[0])];
        for metric in Metric::ALL {
            let written = |figure| amount(metric.resource(), figure);
            let decision = pair.iter().find(|decision| decision.metric == metric);
            cells.push(decision.map_or_else(String::new, |it| match it.new_size() {
                Some(size) => format!("{} → {}", written(it.request), written(size)),
                None => written(it.request),
            }));
        }
        table.row(Tone::Plain, cells);
    }
    let mut page = Page::default();
    page.table(table);
    page.and_more(pairs.len().saturating_sub(MAX_ROWS));
    page
}

/// Says where a stated size takes the place of a domain's formula, which later commands would
/// otherwise seem to ignore.
fn replaced_formulas(cluster: &Cluster, sizes: &Sizes) -> Page {
    let has_formula = |decision: &Decision| match decision.work {
        WorkId::Domain(id) => {
            let spec = &cluster.domains[id].spec;
            spec.memory.is_none() && spec.index > 0
        }
        WorkId::Job(_) => false,
    };
    let is_replaced =
        |it: &Decision| it.metric == Metric::Memory && is_resized(it) && has_formula(it);
    let names = truncated_list(names(cluster, sizes, &is_replaced), 4);
    if names.is_empty() {
        return Page::default();
    }
    let text = format!("The new memory replaces the formula of index and cache for {names}.");
    Page::of_line(Tone::Plain, text)
}

/// Names the new sizes that the work will still go above, or come too near.
fn tight_sizes(cluster: &Cluster, sizes: &Sizes) -> Page {
    let (mut capped, mut bursty) = (Vec::new(), Vec::new());
    for decision in &sizes.decisions {
        let Some((need, size)) = decision.need.zip(decision.new_size()) else { continue };
        let entry = |used| {
            format!("{} (uses {})", label(cluster, decision), with_unit(cluster, decision, used))
        };
        if need.is_more_than(size) {
            capped.push(entry(need.level));
        } else if !decision.is_raise() && need.peak > size + size / 2 {
            bursty.push(entry(need.peak));
        }
    }
    let mut page = Page::default();
    for (tone, start, entries) in [
        (Tone::Warning, "Still too small at the most that a limit range allows", capped),
        (Tone::Plain, "Bursts go far above the new CPU size, and may run more slowly", bursty),
    ] {
        if !entries.is_empty() {
            page.add_line(tone, format!("{start}: {}.", truncated_list(entries, 4)));
        }
    }
    page
}

fn details(advice: &Advice, sizes: &Sizes) -> Page {
    let cluster = &advice.before;
    let mut page = Page::default();
    let Some(newest) = sizes.newest else { return page };
    let age = Forecast::start(cluster).now.saturating_sub(newest);
    if age > MAX_AGE && sizes.worth.is_some() {
        let days = thousands(age / DAY);
        let text =
            format!("The history ended {days} days ago, and the work may have changed since.");
        page.add_line(Tone::Warning, text);
    }
    let (too_small, others): (Vec<_>, Vec<_>) = sizes
        .decisions
        .iter()
        .filter(|decision| is_left_alone(decision))
        .partition(|decision| reasons::stays_too_small(decision));
    page.append(reasons::page(cluster, Tone::Warning, "Left too small", &too_small));
    page.append(tight_sizes(cluster, sizes));
    page.append(new_sizes(cluster, sizes));
    if sizes.worth.is_some() {
        let rule = format!(
            "CPU is the {CPU_PERCENTILE}th percentile of use plus {CPU_MARGIN_PERCENT}%. Memory is \
             the peak plus {MEMORY_MARGIN_PERCENT}% and {}.",
            size(MEMORY_MARGIN)
        );
        page.add_line(Tone::Muted, rule);
    }
    let moves = count_moves(&advice.plan.commands);
    if moves > 0 {
        let moves = counted(moves, "move");
        page.add_line(Tone::Plain, format!("The plan has {moves} to make room for the new sizes."));
    }
    page.append(replaced_formulas(cluster, sizes));
    page.append(containers::side_effects(cluster, sizes));
    page.append(reasons::page(cluster, Tone::Plain, "Left alone", &others));
    if let Some(Worth::Saving(gain)) = &sizes.worth {
        page.append(worth::page(cluster, gain));
    }
    page
}

/// A row for the CPU, and one for the memory, of each replica or container.
pub fn rows<'a>(cluster: &'a Cluster, sizes: &'a Sizes) -> Rows<'a> {
    let figure = |decision: &Decision, figure| measured::value(decision.metric, figure);
    let reason = |decision: &Decision| match &decision.verdict {
        Verdict::LeftAlone(reason) => Some(reasons::explain(cluster, decision, reason)),
        Verdict::Resize(_) | Verdict::Right => None,
    };
    let mut columns = Columns::<&Decision>::new();
    columns.add("name", |row| json!(cluster.work_name(row.work)));
    columns.add("container", |row| json!(row.container));
    columns.add("resource", |row| json!(metric_name(row.metric).to_lowercase()));
    columns.add("request", move |row| figure(row, row.request));
    columns.add("used", move |row| json!(row.need.map(|need| figure(row, need.level))));
    columns.add("new_request", move |row| figure(row, row.new_size().unwrap_or(row.request)));
    columns.add("left_alone", move |row| json!(reason(row).map(|(code, _)| code)));
    columns.add("message", move |row| json!(reason(row).map(|(_, message)| message)));
    columns.rows(sizes.decisions.iter())
}
