//! `show usage`: the request, typical use, peak and slack of all that is measured, the most waste
//! first.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::units::{Time, narrow};
use crate::language::quantity::write_clock;
use crate::language::text::{thousands, truncated_list};
use crate::report::answers::usage_read::skipped_names;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{amount, percent, sentence};
use crate::report::page::{Page, Tone, left, right};
use crate::report::pane_columns::pane_position;
use crate::report::sort_key::SortKey;
use crate::report::view::{MAX_TEXT_ROWS, View};
use crate::report::wording::measured::{
    HOW_TO_READ, metric_name, period, share_of_cluster, used, value,
};
use crate::usage::{Figures, Metered, Metric, UseRow, UseTable};

/// The page names this much of the work that has no samples. JSON has it all.
const MAX_NAMES: usize = 5;

pub struct UsageView<'a> {
    pub cluster: &'a Cluster,
    pub table: &'a UseTable,
}

fn slack_value(metric: Metric, figures: Figures) -> Value {
    let slack = figures.slack().clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    match metric {
        Metric::Cpu if slack % 1000 != 0 => json!(slack as f64 / 1000.0),
        Metric::Cpu => json!(slack / 1000),
        Metric::Memory => json!(slack),
    }
}

fn slack_text(metric: Metric, figures: Figures) -> String {
    let sign = if figures.slack() < 0 { "-" } else { "" };
    format!("{sign}{}", used(metric, figures.request.abs_diff(figures.peak)))
}

fn time_value(cluster: &Cluster, time: Option<Time>) -> Value {
    json!(time.map(|time| write_clock(cluster.clock_at(time))))
}

pub fn kind(thing: Metered) -> &'static str {
    match thing {
        Metered::Work(WorkId::Domain(_)) => "domain",
        Metered::Work(WorkId::Job(_)) => "job",
        Metered::Node(_) => "node",
    }
}

/// Adds the request, typical use, peak and slack of one metric.
fn add_metric<'a>(columns: &mut Columns<'a, &'a UseRow>, cluster: &'a Cluster, metric: Metric) {
    let (first, [request, typical, peak, slack], heading, sort_name) = match metric {
        Metric::Cpu => {
            (3, ["cpu_request", "cpu_typical", "cpu_peak", "cpu_slack"], "CPU request", "CPU slack")
        }
        Metric::Memory => (
            7,
            ["memory_request", "memory_typical", "memory_peak", "memory_slack"],
            "memory request",
            "memory slack",
        ),
    };
    columns
        .add(request, move |row| value(metric, row.thing.request(cluster, metric)))
        .shown_at(first, right(heading))
        .with_text(move |row| amount(metric.resource(), row.thing.request(cluster, metric)))
        .in_pane(pane_position(first).narrow_title(metric_name(metric)));
    let typical_of: fn(Figures) -> u64 = |figures| figures.typical;
    for (position, key, heading, drop_priority, figure) in [
        (first + 1, typical, "typical", 3, typical_of),
        (first + 2, peak, "peak", 1, |figures| figures.peak),
    ] {
        let figure = move |row: &UseRow| row.figures(metric).map(figure);
        columns
            .add(key, move |row| json!(figure(row).map(|amount| value(metric, amount))))
            .shown_at(position, right(heading))
            .with_text(move |row| {
                figure(row).map(|amount| used(metric, amount)).unwrap_or_default()
            })
            .in_pane(pane_position(position).drop_priority(drop_priority));
    }
    columns
        .add(slack, move |row| json!(row.figures(metric).map(|all| slack_value(metric, all))))
        .shown_at(first + 3, right("slack"))
        .with_text(move |row| {
            row.figures(metric).map(|all| slack_text(metric, all)).unwrap_or_default()
        })
        .in_pane(pane_position(first + 3).drop_priority(2))
        .sort_option_at(first, sort_name, move |row| {
            SortKey::descending(row.figures(metric).map_or(i128::MIN, Figures::slack))
        });
}

pub fn columns(cluster: &Cluster) -> Columns<'_, &UseRow> {
    let mut columns = Columns::<&UseRow>::new();
    columns.set_tone(|row| {
        let is_over = row.figures(Metric::Memory).is_some_and(|memory| memory.slack() < 0);
        if is_over && matches!(row.thing, Metered::Work(_)) { Tone::Warning } else { Tone::Plain }
    });
    columns
        .add("name", |row| json!(row.thing.name(cluster)))
        .shown_at(1, left("name"))
        .with_text(|row| match row.thing {
            Metered::Work(work) => cluster.work_name(work).to_string(),
            Metered::Node(id) => format!("{} {}", cluster.terms().node, cluster.nodes[id].name),
        })
        .in_pane(pane_position(1))
        .sort_option_at(1, "name", |row| SortKey::name(row.thing.name(cluster)));
    columns.add("kind", |row| json!(kind(row.thing)));
    let replicas = |row: &UseRow| matches!(row.thing, Metered::Work(_)).then_some(row.count);
    columns
        .add("replicas", move |row| json!(replicas(row)))
        .shown_at(2, right("count"))
        .with_text(move |row| replicas(row).map(thousands).unwrap_or_default())
        .in_pane(pane_position(2).drop_priority(5).muted());
    for metric in Metric::ALL {
        add_metric(&mut columns, cluster, metric);
    }
    columns
        .add("waste", |row| json!(row.waste.to_f64()))
        .shown_at(11, right("waste"))
        .with_text(|row| percent(row.waste.part.into(), row.waste.whole.into()))
        .in_pane(pane_position(11).drop_priority(4));
    columns.add("samples", |row| json!(row.samples()));
    columns.add("from", |row| time_value(cluster, row.period().map(|(first, _)| first)));
    columns.add("to", |row| time_value(cluster, row.period().map(|(_, last)| last)));
    columns
}

impl<'a> UsageView<'a> {
    fn all_rows(&self) -> Rows<'a> {
        columns(self.cluster).rows(&self.table.rows)
    }

    /// For example `Memory is 92% requested and 30% used; CPU is 88% requested and 28% used.`
    fn headline(&self) -> Option<String> {
        let totals = &self.cluster.totals;
        let clause = |metric: Metric| {
            let used = share_of_cluster(self.cluster, metric, self.table.totals[metric as usize]?);
            let resource = metric.resource();
            let requested = percent(totals.used[resource], totals.capacity[resource]);
            Some(format!("{} is {requested} requested and {used}", metric_name(metric)))
        };
        let clauses: Vec<_> =
            [Metric::Memory, Metric::Cpu].into_iter().filter_map(clause).collect();
        (!clauses.is_empty()).then(|| sentence(&clauses.join("; ")))
    }

    /// Says what the figures leave out.
    fn omissions(&self) -> Page {
        let Self { cluster, table } = *self;
        let mut page = Page::default();
        if !table.unmeasured.is_empty() && !table.rows.is_empty() {
            let names = table.unmeasured.iter().map(|&work| cluster.work_name(work));
            let measured = table.rows.iter().filter(|row| matches!(row.thing, Metered::Work(_)));
            let [lacking, all] =
                [0, measured.count()].map(|more| thousands((table.unmeasured.len() + more) as u64));
            let names = truncated_list(names, MAX_NAMES);
            let mut text = format!("Work with no samples, {lacking} of {all}: {names}.");
            if table.totals.iter().flatten().any(|total| total.assumed > 0) {
                text += " The totals count it at its requests.";
            }
            page.add_line(Tone::Warning, text);
        }
        if let Some(report) = &table.last_read {
            page.append(skipped_names(report));
        }
        page
    }

    fn total(&self, metric: Metric) -> Value {
        let Some(total) = self.table.totals[metric as usize] else { return Value::Null };
        let totals = &self.cluster.totals;
        json!({
            "capacity": value(metric, narrow(totals.capacity[metric.resource()])),
            "requested": value(metric, narrow(totals.used[metric.resource()])),
            "hardware": value(metric, total.hardware),
            "used": value(metric, total.amount()),
            "unmeasured": value(metric, total.assumed),
        })
    }
}

impl<'a> View<'a> for UsageView<'a> {
    fn page(&self) -> Page {
        let mut page = Page::default();
        let Some(whole @ (first, last)) = self.table.period else {
            page.add_line(Tone::Muted, format!("No use has been measured. {HOW_TO_READ}"));
            page.append(self.omissions());
            return page;
        };
        if let Some(headline) = self.headline() {
            page.add_line(Tone::Heading, headline);
        }
        let period = period(self.cluster, whole);
        if first < last {
            page.add_line(Tone::Plain, format!("The history covers {period}."));
        } else {
            page.add_line(Tone::Plain, format!("There is only {period}. {HOW_TO_READ}"));
        }
        page.append(self.omissions());
        page.append(self.filtered_page(self.all_rows()));
        page
    }

    fn filtered_page(&self, mut rows: Rows<'a>) -> Page {
        let first: Vec<_> = rows.rows.by_ref().take(MAX_TEXT_ROWS).collect();
        let more = rows.rows.by_ref().count();
        let mut page = Page::default();
        page.table(Rows { rows: Box::new(first.into_iter()), ..rows }.table());
        page.and_more(more);
        let note = "Figures are for one replica, and slack is the request less the peak. Waste is \
                    the slack of all replicas, as a share of the cluster.";
        page.add_line(Tone::Muted, self.cluster.terms().translate(note));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(self.all_rows())
    }

    fn json(&self) -> Value {
        let Self { cluster, table } = *self;
        let unmeasured: Vec<_> =
            table.unmeasured.iter().map(|&work| cluster.work_name(work)).collect();
        let report = table.last_read.as_deref();
        json!({
            "cpu": self.total(Metric::Cpu),
            "memory": self.total(Metric::Memory),
            "from": time_value(cluster, table.period.map(|(first, _)| first)),
            "to": time_value(cluster, table.period.map(|(_, last)| last)),
            "unmeasured": unmeasured,
            "unmatched": report.map_or(&[][..], |report| &report.unmatched),
            "ambiguous": report.map_or(&[][..], |report| &report.ambiguous),
        })
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
