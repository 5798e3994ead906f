//! Reads and writes `[[state.consumers]]`: the history of each consumer's allocation.
//!
//! A change in the history is written as a string of 16 numbers, followed by the lists of slots
//! that were borrowed and lent. The first number is the change's age, and `-` stands for no limit.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::engine::commands::builder::ClusterBuilder;
use crate::engine::model::shares::Consumer;
use crate::engine::model::shares::allocation::Allotment;
use crate::engine::model::shares::history::{History, Sample};
use crate::engine::model::shares::plan::PlannedFigures;
use crate::engine::model::units::{Decimal, Seconds, Time};
use crate::engine::{Cluster, Name};
use crate::file::write::string;
use crate::language::text::printable;

/// Other consumers, each with a number of slots.
type Loans = Vec<(String, u64)>;

/// A count of slots is capped at this value, so that sums of counts cannot overflow.
const MAX_SLOTS: u64 = 1 << 60;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConsumerState {
    group: String,
    name: String,
    /// For how long the consumer has used more than its allocation.
    over_for: Option<Seconds>,
    changes: Vec<Change>,
}

#[derive(Deserialize)]
#[serde(try_from = "(String, Loans, Loans)")]
struct Change {
    age: Seconds,
    sample: Sample,
}

#[derive(Debug, thiserror::Error)]
#[error("a change is 16 figures")]
struct MalformedChange;

impl TryFrom<(String, Loans, Loans)> for Change {
    type Error = MalformedChange;

    fn try_from(
        (figures, borrowed, lent): (String, Loans, Loans),
    ) -> Result<Self, MalformedChange> {
        let figures: Vec<Option<u64>> =
            figures.split(' ').map(|figure| figure.parse().ok()).collect();
        let [Some(age), Some(ratio), ref slots @ .., share_limit, lend_limit, borrow_limit] =
            figures[..]
        else {
            return Err(MalformedChange);
        };
        let slots: Vec<u64> = slots.iter().flatten().map(|&slots| slots.min(MAX_SLOTS)).collect();
        let [
            used,
            demand,
            own,
            share,
            borrow,
            lend,
            share_quota,
            planned_quota,
            planned_own,
            hybrid_own,
            hybrid_reserve,
        ] = slots[..]
        else {
            return Err(MalformedChange);
        };
        let named = |loans: Loans| {
            loans
                .into_iter()
                .map(|(name, slots)| (printable(&name).as_ref().into(), slots))
                .collect()
        };
        let figures = PlannedFigures {
            ratio: Decimal(ratio),
            own: planned_own,
            hybrid_own,
            hybrid_reserve,
            share_limit,
            lend_limit,
            borrow_limit,
            rank: None,
            grace: 0,
        };
        let allotment = Allotment { demand, own, share, borrow, lend, share_quota, planned_quota };
        let sample =
            Sample { used, allotment, figures, borrow_from: named(borrowed), lend_to: named(lent) };
        Ok(Self { age, sample })
    }
}

impl ConsumerState {
    pub fn restore(self, builder: &mut ClusterBuilder<'_>, now: Time) {
        let mut by_time = BTreeMap::new();
        for Change { age, sample } in self.changes {
            by_time.insert(now.saturating_sub(age), Arc::new(sample));
        }
        let over_since = self.over_for.map(|age| now.saturating_sub(age));
        builder.restore_consumer(
            &self.group,
            &self.name,
            over_since,
            by_time.into_iter().collect::<History>(),
        );
    }
}

fn write_loans(loans: &[(Name, u64)]) -> String {
    let loans: Vec<_> =
        loans.iter().map(|(name, slots)| format!("[{}, {slots}]", string(name))).collect();
    loans.join(", ")
}

fn write_change(age: Seconds, sample: &Sample) -> String {
    let Sample { used, allotment, figures, borrow_from, lend_to } = sample;
    let numbers = [
        age,
        figures.ratio.0,
        *used,
        allotment.demand,
        allotment.own,
        allotment.share,
        allotment.borrow,
        allotment.lend,
        allotment.share_quota,
        allotment.planned_quota,
        figures.own,
        figures.hybrid_own,
        figures.hybrid_reserve,
    ];
    let mut words: Vec<_> = numbers.iter().map(u64::to_string).collect();
    for limit in [figures.share_limit, figures.lend_limit, figures.borrow_limit] {
        words.push(limit.map_or("-".into(), |limit| limit.to_string()));
    }
    format!(
        "  [\"{}\", [{}], [{}]],\n",
        words.join(" "),
        write_loans(borrow_from),
        write_loans(lend_to)
    )
}

/// A history that begins now need not be stored, since loading the file records it again.
fn has_past(consumer: &Consumer, now: Time) -> bool {
    consumer.history.front().is_some_and(|(at, _)| *at < now) || consumer.over_since.is_some()
}

pub fn to_toml(cluster: &Cluster) -> String {
    let now = cluster.now();
    let mut text = String::new();
    for consumer in cluster.consumers.values().filter(|consumer| has_past(consumer, now)) {
        text += "\n[[state.consumers]]\n";
        text += &format!(
            "group = {}\nname = {}\n",
            string(&consumer.spec.group),
            string(&consumer.name)
        );
        if let Some(since) = consumer.over_since {
            text += &format!("over_for = {}\n", now - since);
        }
        text += "changes = [\n";
        for (at, sample) in &consumer.history {
            text += &write_change(now - at, sample);
        }
        text += "]\n";
    }
    text
}
