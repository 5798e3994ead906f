//! `show quotas`, and a quota in a refusal.

use crate::engine::Cluster;
use crate::engine::quota::{Ban, Cap, Excess, Measure, Quota, QuotaSpec};
use crate::engine::settings::Keyword;
use crate::engine::slurm::{Each, FOR_EVER, ROOT};
use crate::engine::work::Quantity;
use crate::language::quantity::write_duration;
use crate::language::text::{shown, thousands};
use crate::report::figures::{amount, quantity};
use crate::report::page::{Table, Tone};
use crate::report::rules::whom;
use crate::report::vocabulary::native;

pub(super) fn figure(measure: &Measure, value: u64) -> String {
    match *measure {
        Measure::Count | Measure::Jobs | Measure::Submitted | Measure::Nodes => thousands(value),
        Measure::Time if value >= FOR_EVER => "unlimited time".into(),
        Measure::Time => write_duration(value),
        Measure::Common(resource) => amount(resource, value),
        Measure::Named { is_size, .. } => quantity(Quantity { value, is_size }),
    }
}

pub(super) fn word<'a>(cluster: &Cluster, measure: &'a Measure) -> &'a str {
    match measure {
        Measure::Submitted => "submitted jobs",
        Measure::Jobs => "running jobs",
        other => native(cluster, other.word()),
    }
}

/// `cores 5 of 6`; or `cores 6 at most`, where nothing adds up.
pub fn usage(cluster: &Cluster, quota: &Quota) -> String {
    let cap = |cap: &Cap| {
        let (word, [used, most]) = (
            word(cluster, &cap.measure),
            [cap.used(), cap.most].map(|value| figure(&cap.measure, value)),
        );
        match quota.spec.is_for_one(&cap.measure) {
            true => format!("{word} {most} at most"),
            false => format!("{word} {used} of {most}"),
        }
    };
    if quota.caps.is_empty() {
        "no cap".into()
    } else {
        quota.caps.iter().map(cap).collect::<Vec<_>>().join(", ")
    }
}

fn scope(spec: &QuotaSpec) -> String {
    let path = spec.consumer.as_deref().filter(|&path| path != ROOT);
    let on = spec
        .qos
        .as_ref()
        .map(|qos| format!("QOS {qos}"))
        .or(path.map(|path| path.rsplit('/').next().unwrap_or(path).into()));
    let whom = on.unwrap_or_else(|| whom(&spec.of));
    spec.each
        .filter(|&each| each != Each::Cluster && !(each == Each::User && path.is_some()))
        .map_or(whom.clone(), |each| format!("each {} of {whom}", each.word()))
}

pub fn excess(excess: &Excess) -> String {
    let Excess { quota, cap, need } = excess;
    let [most, total] =
        [cap.most, cap.used().saturating_add(*need)].map(|value| figure(&cap.measure, value));
    format!(
        "quota {} caps {} at {most}, and the next would make {total}",
        shown(quota),
        cap.measure.word()
    )
}

pub fn ban(ban: &Ban) -> String {
    match ban {
        Ban::Awaits(pod) => format!("its pods start in order, and {pod} is not ready"),
        Ban::Stated(words) => words.to_string(),
        Ban::Unstated { quota, what } => {
            format!("quota {} needs every container to state {what}", shown(quota))
        }
    }
}

pub fn table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&["quota", "of", "used"]);
    for quota in &cluster.counted_quotas() {
        let tone = if quota.caps.iter().any(Cap::is_passed) { Tone::Bad } else { Tone::Plain };
        table.row(tone, [quota.name.to_string(), scope(&quota.spec), usage(cluster, quota)]);
    }
    table
}

#[cfg(feature = "program")]
pub fn rows(cluster: &Cluster) -> crate::report::data::Rows<'_> {
    use serde_json::{Value, json};

    use crate::engine::ledger::Resource;
    use crate::report::data::{Rows, milli, rows};

    let by_measure = |quota: &Quota, read: fn(&Cap) -> u64| {
        let value = |cap: &Cap| {
            if cap.measure == Measure::Common(Resource::Threads) {
                milli(read(cap))
            } else {
                json!(read(cap))
            }
        };
        Value::Object(
            quota.caps.iter().map(|cap| (cap.measure.word().to_owned(), value(cap))).collect(),
        )
    };
    rows!(cluster.counted_quotas().into_iter(), |quota| { let quota = &quota; }
        "name": quota.name, "of": quota.spec.of.to_string(), "caps": by_measure(quota, |cap| cap.most),
        "used": by_measure(quota, Cap::used), "over": quota.caps.iter().any(Cap::is_passed),
        "consumer": quota.spec.consumer, "qos": quota.spec.qos, "each": quota.spec.each.map(Keyword::word),
    )
}
