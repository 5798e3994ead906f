//! `show history`: each consumer's allocation, sampled over time. JSON and CSV have the columns of
//! Symphony's CONSUMER_RESOURCE_ALLOCATION table.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::shares::Consumer;
use crate::engine::model::shares::history::Sample;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_local;
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{blank_zero, date_and_time};
use crate::report::page::{Page, left, right};
use crate::report::values;
use crate::report::view::{MAX_TEXT_ROWS, View};
use crate::report::wording::notes::Notes;

/// The oldest rows of a longer history are dropped.
const MAX_ROWS: u64 = 1_000_000;
/// The group name of a row that sums a consumer over all its groups.
const ALL_GROUPS: &str = "all";

/// One consumer's sample at one time, in one group or summed over all of them.
struct Reading<'a> {
    sequence: u64,
    time: Time,
    consumer: &'a str,
    group: &'a str,
    /// A sum over several groups has no single ratio.
    has_ratio: bool,
    sample: Cow<'a, Sample>,
}

/// The readings of the newest sample times, up to about `max_readings` of them. For each time, each
/// consumer has a reading in each of its groups, and then one for their sum.
fn readings(cluster: &Cluster, max_readings: u64) -> impl Iterator<Item = Reading<'_>> {
    let mut by_name = IndexMap::<&str, Vec<&Consumer>>::new();
    for consumer in cluster.shares().map(|share| &cluster.consumers[share.id]) {
        by_name.entry(&consumer.name).or_default().push(consumer);
    }
    let rows_per_time = (cluster.consumers.len() + by_name.len()) as u64;
    let times = max_readings.checked_div(rows_per_time).map_or(0, |times| times.max(1));
    let all =
        cluster.sample_times(times).into_iter().flat_map(move |time| readings_at(time, &by_name));
    (1..).zip(all).map(|(sequence, reading)| Reading { sequence, ..reading })
}

fn readings_at<'a>(time: Time, by_name: &IndexMap<&'a str, Vec<&'a Consumer>>) -> Vec<Reading<'a>> {
    let mut readings = Vec::new();
    for (&name, consumers) in by_name {
        let reading = |group, has_ratio, sample| Reading {
            sequence: 0,
            time,
            consumer: name,
            group,
            has_ratio,
            sample,
        };
        let mut sum: Option<Sample> = None;
        let mut groups = 0;
        for &consumer in consumers {
            let Some(sample) = consumer.sample_at(time) else { continue };
            let has_ratio = true;
            readings.push(reading(&*consumer.spec.group, has_ratio, Cow::Borrowed(sample)));
            groups += 1;
            match &mut sum {
                Some(sum) => add_sample(sum, sample),
                None => sum = Some(sample.clone()),
            }
        }
        if let Some(sum) = sum {
            let has_ratio = groups == 1;
            readings.push(reading(ALL_GROUPS, has_ratio, Cow::Owned(sum)));
        }
    }
    readings
}

/// Adds a consumer's sample in one more group. The sum has a limit only if every group has one.
fn add_sample(sum: &mut Sample, more: &Sample) {
    let add_limits = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
    let figures = &mut sum.figures;
    figures.own = figures.own.saturating_add(more.figures.own);
    figures.hybrid_own = figures.hybrid_own.saturating_add(more.figures.hybrid_own);
    figures.hybrid_reserve = figures.hybrid_reserve.saturating_add(more.figures.hybrid_reserve);
    figures.share_limit = add_limits(figures.share_limit, more.figures.share_limit);
    figures.lend_limit = add_limits(figures.lend_limit, more.figures.lend_limit);
    figures.borrow_limit = add_limits(figures.borrow_limit, more.figures.borrow_limit);
    sum.used = sum.used.saturating_add(more.used);
    sum.allotment.add(more.allotment);
    add_loans(&mut sum.borrow_from, &more.borrow_from);
    add_loans(&mut sum.lend_to, &more.lend_to);
}

fn add_loans(loans: &mut Vec<(Name, u64)>, more: &[(Name, u64)]) {
    for (name, slots) in more {
        match loans.iter_mut().find(|(other, _)| other == name) {
            Some((_, sum)) => *sum = sum.saturating_add(*slots),
            None => loans.push((name.clone(), *slots)),
        }
    }
}

fn columns(cluster: &Cluster) -> Columns<'_, Reading<'_>> {
    let mut columns = Columns::<Reading<'_>>::new();
    columns.add("CLUSTER_NAME", |_| json!(cluster.settings.name));
    columns.add("CONSUMER_NAME", |row| json!(row.consumer)).shown_at(2, left("consumer"));
    columns.add("RESOURCE_GROUP", |row| json!(row.group)).shown_at(3, left("group"));
    columns.add("TIME_STAMP_GMT", |row| json!(row.time * 1000));
    columns
        .add("TIME_STAMP", move |row| json!(write_local(cluster.clock_at(row.time))))
        .shown_at(1, left("time"))
        .with_text(move |row| date_and_time(cluster.clock_at(row.time)));
    columns
        .add("ALLOCATED_BORROW", |row| json!(row.sample.allotment.borrow))
        .shown_at(9, right("borrowed"))
        .with_text(|row| blank_zero(row.sample.allotment.borrow));
    columns
        .add("ALLOCATED_LEND", |row| json!(row.sample.allotment.lend))
        .shown_at(10, right("lent"))
        .with_text(|row| blank_zero(row.sample.allotment.lend));
    columns
        .add("ALLOCATED_OWN", |row| json!(row.sample.allotment.own))
        .shown_at(7, right("own"))
        .with_text(|row| blank_zero(row.sample.allotment.own));
    columns
        .add("ALLOCATED_SHARE", |row| json!(row.sample.allotment.share))
        .shown_at(8, right("shared"))
        .with_text(|row| blank_zero(row.sample.allotment.share));
    columns.add_text_at(6, right("allocated"), |row| thousands(row.sample.allotment.allocated()));
    columns.add("BORROW_FROM", |row| values::by_name(row.sample.borrow_from.clone()));
    columns.add("BORROW_LIMIT", |row| json!(row.sample.figures.borrow_limit));
    columns.add("INSERT_SEQ", |row| json!(row.sequence));
    columns.add("LENDING_LIMIT", |row| json!(row.sample.figures.lend_limit));
    columns.add("LEND_TO", |row| values::by_name(row.sample.lend_to.clone()));
    columns.add("PLANNED_HOWN", |row| json!(row.sample.figures.hybrid_own));
    columns.add("PLANNED_HRESERVE", |row| json!(row.sample.figures.hybrid_reserve));
    columns.add("PLANNED_OWN", |row| json!(row.sample.figures.own));
    columns
        .add("PLANNED_QUOTA", |row| json!(row.sample.allotment.planned_quota))
        .shown_at(4, right("planned"))
        .with_text(|row| thousands(row.sample.allotment.planned_quota));
    columns.add("POTENTIAL_DEMAND", |row| {
        json!(row.sample.allotment.demand.saturating_sub(row.sample.used))
    });
    columns.add("SHARE_LIMIT", |row| json!(row.sample.figures.share_limit));
    columns.add("SHARE_QUOTA", |row| json!(row.sample.allotment.share_quota));
    columns.add("SHARE_RATIO", |row| {
        if row.has_ratio { values::decimal(row.sample.figures.ratio) } else { Value::Null }
    });
    columns
        .add("TOTAL_DEMAND", |row| json!(row.sample.allotment.demand))
        .shown_at(5, right("demand"))
        .with_text(|row| thousands(row.sample.allotment.demand));
    columns.add("UNSATISFIED_DEMAND", |row| {
        let allotment = row.sample.allotment;
        json!(allotment.demand.saturating_sub(allotment.allocated()))
    });
    columns
        .add("USED", |row| json!(row.sample.used))
        .shown_at(11, right("used"))
        .with_text(|row| blank_zero(row.sample.used));
    columns
}

pub struct HistoryView<'a> {
    pub cluster: &'a Cluster,
}

impl<'a> View<'a> for HistoryView<'a> {
    /// The text table has only the newest samples, and no sums over groups.
    fn page(&self) -> Page {
        // About half of the readings are sums.
        let newest = readings(self.cluster, 2 * MAX_TEXT_ROWS as u64);
        let rows = columns(self.cluster).rows(newest.filter(|reading| reading.group != ALL_GROUPS));
        let mut page =
            Page::of_table(rows.table(), "There are no consumers, so there is no history.");
        page.append(self.notes().page());
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(columns(self.cluster).rows(readings(self.cluster, MAX_ROWS)))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }

    fn notes(&self) -> Notes {
        Notes::of_cluster(self.cluster)
    }
}
