//! The words and figures for measured use that listings, `why` and the console share.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{CORE, DAY, HOUR, Seconds, Time};
use crate::language::quantity::write_milli;
use crate::language::text::counted;
use crate::report::figures::{amount, date_and_time, percent, size};
use crate::report::page::{Page, Tone};
use crate::report::presentation::capitalised;
use crate::report::values;
use crate::usage::{Figures, Meter, Metered, Metric, Used};

pub const HOW_TO_READ: &str = "`usage FILE` reads a history from a CSV file with the columns \
    time,name,cores,memory, and `usage URL` reads one from Prometheus.";

pub fn metric_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Cpu => "CPU",
        Metric::Memory => "memory",
    }
}

/// An amount for JSON, in cores or in bytes.
pub fn value(metric: Metric, amount: u64) -> Value {
    match metric {
        Metric::Cpu => values::milli(amount),
        Metric::Memory => json!(amount),
    }
}

/// An amount of use, to about three digits. CPU has no unit.
pub fn used(metric: Metric, value: u64) -> String {
    match metric {
        Metric::Cpu => {
            let step = match value / CORE {
                0 => 1,
                1..10 => 10,
                10..100 => 100,
                100.. => CORE,
            };
            write_milli(value.saturating_add(step / 2) / step * step)
        }
        Metric::Memory => size(value),
    }
}

/// The same as [`used`], for a sentence, in which CPU needs its unit.
pub fn used_with_unit(metric: Metric, value: u64) -> String {
    match (metric, used(metric, value)) {
        (Metric::Cpu, one) if one == "1" => "1 core".into(),
        (Metric::Cpu, cores) => format!("{cores} cores"),
        (Metric::Memory, size) => size,
    }
}

/// A length of time in one round unit, such as `14 days`.
pub fn length(seconds: Seconds) -> String {
    let units = [(DAY, "day"), (HOUR, "hour"), (60, "minute")];
    let (unit, noun) =
        units.into_iter().find(|(unit, _)| seconds >= 2 * unit).unwrap_or((1, "second"));
    counted((seconds + unit / 2) / unit, noun)
}

/// For example `14 days to 2026-03-01 08:00`.
pub fn period(cluster: &Cluster, (first, last): (Time, Time)) -> String {
    let end = date_and_time(cluster.clock_at(last / 60 * 60));
    if first == last {
        format!("one reading at {end}")
    } else {
        format!("{} to {end}", length(last - first))
    }
}

/// The use as a percentage of the hardware. It is marked as unsure if more than a tenth of it is
/// only the requests of unmeasured work.
pub fn share(used: Used) -> String {
    let mark = if used.assumed > used.amount() / 10 { "≈" } else { "" };
    format!("{mark}{}", percent(used.amount().into(), used.hardware.into()))
}

/// For example `30% used`. It names the hardware if requests are held against another capacity.
pub fn share_of_cluster(cluster: &Cluster, metric: Metric, total: Used) -> String {
    let is_capacity = cluster.totals.capacity[metric.resource()] == u128::from(total.hardware);
    let hardware = match metric {
        _ if is_capacity => "",
        Metric::Cpu => " of cores",
        Metric::Memory => " of RAM",
    };
    format!("{}{hardware} used", share(total))
}

/// The noun for one replica or task of the work.
pub fn each_noun(cluster: &Cluster, work: WorkId) -> &'static str {
    match work {
        WorkId::Domain(_) => cluster.terms().replica,
        WorkId::Job(_) => cluster.words().task,
    }
}

/// For example `0.5 cores typical, 1.2 cores peak in 14 days`.
pub fn typical_and_peak(metric: Metric, figures: Figures) -> String {
    let [typical, peak] =
        [figures.typical, figures.peak].map(|value| used_with_unit(metric, value));
    if figures.first < figures.last {
        format!("{typical} typical, {peak} peak in {}", length(figures.last - figures.first))
    } else if typical == peak {
        format!("{peak} in one reading")
    } else {
        format!("{typical} typical, {peak} peak in one reading")
    }
}

/// The use of a node that has no samples of its own.
fn sum_of_work(cluster: &Cluster, meter: &Meter, id: NodeId, metric: Metric) -> Option<String> {
    let sum = meter.of_node(cluster, id, metric)?;
    let mut text = format!("{}, added up from its work", used_with_unit(metric, sum.amount()));
    if sum.assumed > 0 {
        text += &format!(" ({} of that is unmeasured requests)", used(metric, sum.assumed));
    }
    Some(text)
}

/// A line for each metric that was measured.
pub fn lines(cluster: &Cluster, meter: &Meter, thing: Metered) -> Page {
    let mut page = Page::default();
    for metric in Metric::ALL {
        let figures = meter.figures(cluster, thing, metric);
        let text = match (figures, thing) {
            (Some(figures @ Figures { present: Some(now), first, last, .. }), _)
                if first < last =>
            {
                format!(
                    "{} now, {}",
                    used_with_unit(metric, now),
                    typical_and_peak(metric, figures)
                )
            }
            (Some(figures), _) => typical_and_peak(metric, figures),
            (None, Metered::Node(id)) => match sum_of_work(cluster, meter, id, metric) {
                Some(text) => text,
                None => continue,
            },
            (None, Metered::Work(_)) => continue,
        };
        let whose = match thing {
            Metered::Work(work) => format!(" per {}", each_noun(cluster, work)),
            Metered::Node(id) if !meter.has_real_work(cluster, id) => " with your changes".into(),
            Metered::Node(_) => String::new(),
        };
        let name = capitalised(metric_name(metric));
        let request = amount(metric.resource(), thing.request(cluster, metric));
        page.add_line(Tone::Plain, format!("{name} use{whose}: {text}; {request} requested."));
    }
    page
}
