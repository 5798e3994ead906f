//! `show quotas`, and a quota in a refusal.

use super::figures::{amount, quantity};
use super::page::{Table, Tone};
use super::rules::whom;
use crate::engine::Cluster;
use crate::engine::quota::Ban;
use crate::engine::quota::{Cap, Excess, Measure, Quota};
use crate::engine::work::Quantity;
use crate::language::text::{shown, thousands};

fn figure(measure: &Measure, value: u64) -> String {
    match *measure {
        Measure::Count => thousands(value),
        Measure::Common(resource) => amount(resource, value),
        Measure::Named { is_size, .. } => quantity(Quantity { value, is_size }),
    }
}

/// `cores 5 of 6`.
fn cap(cap: &Cap) -> String {
    format!("{} {} of {}", cap.measure.word(), figure(&cap.measure, cap.used()), figure(&cap.measure, cap.most))
}

pub fn usage(quota: &Quota) -> String {
    if quota.caps.is_empty() { "no cap".into() } else { quota.caps.iter().map(cap).collect::<Vec<_>>().join(", ") }
}

pub fn excess(excess: &Excess) -> String {
    let Excess { quota, cap, need } = excess;
    let [most, total] = [cap.most, cap.used().saturating_add(*need)].map(|value| figure(&cap.measure, value));
    format!("quota {} caps {} at {most}, and the next would make {total}", shown(quota), cap.measure.word())
}

pub fn ban(ban: &Ban) -> String {
    match ban {
        Ban::Awaits(pod) => format!("its pods start in order, and {pod} is not ready"),
        Ban::Stated(words) => words.to_string(),
        Ban::Unstated { quota, what } => format!("quota {} needs every container to state {what}", shown(quota)),
    }
}

pub fn table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&["quota", "of", "used"]);
    for quota in cluster.quotas.values() {
        let tone = if quota.caps.iter().any(Cap::is_passed) { Tone::Bad } else { Tone::Plain };
        table.row(tone, [quota.name.to_string(), whom(&quota.spec.of), usage(quota)]);
    }
    table
}

#[cfg(feature = "program")]
pub fn rows(cluster: &Cluster) -> super::data::Rows<'_> {
    use serde_json::{Value, json};

    use super::data::{Rows, milli, rows};
    use crate::engine::ledger::Resource;

    let by_measure = |quota: &Quota, read: fn(&Cap) -> u64| {
        let value = |cap: &Cap| {
            if cap.measure == Measure::Common(Resource::Threads) { milli(read(cap)) } else { json!(read(cap)) }
        };
        Value::Object(quota.caps.iter().map(|cap| (cap.measure.word().to_owned(), value(cap))).collect())
    };
    rows!(cluster.quotas.values(), |quota| {}
        "name": quota.name, "of": quota.spec.of.to_string(), "caps": by_measure(quota, |cap| cap.most),
        "used": by_measure(quota, Cap::used), "over": quota.caps.iter().any(Cap::is_passed),
    )
}
