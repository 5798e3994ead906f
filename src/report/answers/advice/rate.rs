//! The words and JSON for a forecast's rate of growth, and for where that rate comes from.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::units::DAY;
use crate::language::quantity::{write_clock, write_duration};
use crate::language::text::{counted, thousands, truncated_list};
use crate::language::write_percent;
use crate::plan::forecast::{Basis, Forecast, Measured, Rate};
use crate::report::figures::day;
use crate::report::page::{Page, Tone};
use crate::report::wording::measured::metric_name;
use crate::sort::StableSort;
use crate::usage::{MONTH, Metric, UseTrend};

/// A shorter history cannot tell one busy week from growth.
const RELIABLE_DAYS: u64 = 28;
/// Use whose rate has a wider range than this is not called steady.
const WIDE_RANGE: f64 = 0.05;
const MAX_GROUPS: usize = 6;

/// For example `4.0%`.
fn as_percent(rate: f64) -> String {
    let tenths = (1000.0 * rate).round() as i64;
    let sign = if tenths < 0 { "-" } else { "" };
    format!("{sign}{}.{}%", tenths.abs() / 10, tenths.abs() % 10)
}

/// For example `grows 4.0% a month`.
fn movement(trend: UseTrend) -> String {
    if trend.is_steady() {
        return if trend.spread() < WIDE_RANGE { "is steady" } else { "has no clear trend" }.into();
    }
    let verb = if trend.grows() { "grows" } else { "falls" };
    format!("{verb} {} a month", as_percent(trend.rate.abs()))
}

/// The metrics that have a trend, the leading one first.
fn trends(measured: &Measured) -> Vec<(&'static str, UseTrend)> {
    let other = Metric::ALL.into_iter().filter(|&metric| metric != measured.metric);
    let metrics = [measured.metric].into_iter().chain(other);
    metrics.filter_map(|metric| Some((metric_name(metric), measured.trend(metric)?))).collect()
}

/// For example `memory use grows 4.0% a month, and CPU use is steady`.
pub fn movements(measured: &Measured) -> String {
    let clause = |(name, trend)| format!("{name} use {}", movement(trend));
    trends(measured).into_iter().map(clause).collect::<Vec<_>>().join(", and ")
}

/// The words that follow "at", such as `5% every 30d`.
pub fn growth(forecast: &Forecast, rate: &Rate) -> String {
    match rate {
        Rate::Assumed { factor, .. } => {
            format!("{} every {}", write_percent(*factor), write_duration(forecast.every))
        }
        Rate::Measured { .. } => "the measured trend".into(),
    }
}

/// The rate and its origin in two words, such as `5% assumed`.
pub(super) fn label(rate: &Rate) -> String {
    match rate {
        Rate::Assumed { factor, .. } => format!("{} assumed", write_percent(*factor)),
        Rate::Measured { whole, .. } => format!("{} measured", as_percent(whole.leading.rate)),
    }
}

/// The rate and its origin as a sentence, for the legend of `compare`.
pub fn growth_sentence(forecast: &Forecast, rate: &Rate) -> String {
    match rate.measured(None) {
        Some(measured) => format!("Growth is the measured trend: {}.", movements(measured)),
        None => format!("Growth is {}, which is an assumption.", growth(forecast, rate)),
    }
}

/// The sentences that open a measured forecast.
pub(super) fn opening(cluster: &Cluster, rate: &Rate, whole: &Measured) -> String {
    let mut groups = rate.groups();
    groups.stable_sort_by(|(_, a), (_, b)| b.leading.rate.total_cmp(&a.leading.rate));
    let mut text = format!("Measured {}.", movements(whole));
    if let Some((name, fastest)) = groups.first().filter(|(_, it)| it.leading.grows()) {
        text += &format!(
            " The fastest {} is {name}, whose {} use {}.",
            cluster.terms().group,
            metric_name(fastest.metric),
            movement(fastest.leading)
        );
    }
    text
}

/// Where a measured trend comes from, and any reasons to doubt it.
fn evidence(cluster: &Cluster, measured: &Measured) -> Page {
    let UseTrend { from, to, .. } = measured.leading;
    let days = (to - from + DAY / 2) / DAY;
    let whose = match measured.basis {
        Basis::Nodes(count) => counted(count, cluster.terms().node),
        Basis::Work { measured, total } if measured == total => "all the work that grows".into(),
        Basis::Work { measured, total } => {
            format!("{} of the {} workloads that grow", thousands(measured), thousands(total))
        }
    };
    let range = |(name, trend): (&str, UseTrend)| {
        format!("{} to {} for {name}", as_percent(trend.low), as_percent(trend.high))
    };
    let ranges: Vec<_> = trends(measured).into_iter().map(range).collect();
    let mut page = Page::of_line(
        Tone::Plain,
        format!(
            "The trend is from the use of {whose}, over {} to {}. Its range is {}.",
            counted(days, "day"),
            day(cluster.clock_at(to)),
            ranges.join(", and ")
        ),
    );
    if let Some(missing) = Metric::ALL.into_iter().find(|&it| measured.trend(it).is_none()) {
        let name = metric_name(missing);
        let text = format!("The history has too little of {name}, which is given the same trend.");
        page.add_line(Tone::Warning, text);
    }
    if days < RELIABLE_DAYS {
        let text = "With less than four weeks of history, one busy week can pass for growth.";
        page.add_line(Tone::Warning, text);
    }
    let age = Forecast::start(cluster).now.saturating_sub(to);
    if age > MONTH {
        let age = counted(age / DAY, "day");
        let text = format!("The history ended {age} ago, so the trend may have changed since.");
        page.add_line(Tone::Warning, text);
    }
    page
}

/// The lines that say where the rate comes from.
pub(super) fn origin(cluster: &Cluster, rate: &Rate) -> Page {
    match rate {
        Rate::Assumed { unused: Some(measured), .. } => Page::of_line(
            Tone::Plain,
            format!("Without --growth it follows the measured trend: {}.", movements(measured)),
        ),
        Rate::Assumed { is_stated: true, .. } => Page::default(),
        Rate::Assumed { .. } => Page::of_line(
            Tone::Muted,
            "To measure the rate, give `usage` at least two weeks of this work's history.",
        ),
        Rate::Measured { whole, groups } => {
            let mut page = evidence(cluster, whole);
            if !groups.is_empty() {
                let rates = groups
                    .iter()
                    .map(|(name, group)| format!("{name} {}", as_percent(group.leading.rate)));
                let (term, rates) = (cluster.terms().group, truncated_list(rates, MAX_GROUPS));
                page.add_line(Tone::Plain, format!("Each {term} follows its own trend: {rates}."));
            }
            page
        }
    }
}

/// The fields `growth`, `growth_source` and `trend`.
pub fn growth_json(cluster: &Cluster, forecast: &Forecast, rate: &Rate) -> Value {
    let (source, measured) = match rate {
        Rate::Assumed { is_stated: true, unused, .. } => ("stated", unused.as_ref()),
        Rate::Assumed { .. } => ("assumed", None),
        Rate::Measured { whole, .. } => ("measured", Some(whole)),
    };
    let trend = measured.map(|measured| {
        let [cpu, memory] = Metric::ALL.map(|metric| {
            let trend = measured.trend(metric)?;
            Some(json!({"growth": trend.rate, "low": trend.low, "high": trend.high}))
        });
        json!({
            "cpu": cpu,
            "memory": memory,
            "from": write_clock(cluster.clock_at(measured.leading.from)),
            "to": write_clock(cluster.clock_at(measured.leading.to)),
        })
    });
    json!({"growth": rate.monthly(None, forecast.every), "growth_source": source, "trend": trend})
}
