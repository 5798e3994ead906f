//! The sampled history, with the columns of Symphony's CONSUMER_RESOURCE_ALLOCATION.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::json;

use crate::engine::Cluster;
use crate::engine::shares::{Consumer, Sample};
use crate::engine::units::Time;
use crate::language::quantity::write_local;
use crate::report::data::{Rows, by_name, decimal, rows};
use crate::report::figures::date_and_time;
use crate::report::listings::{ALLOTMENT_TITLES, allotment};
use crate::report::page::{Table, Tone};

/// A longer history is read out from its newest end.
const MOST_ROWS: u64 = 1_000_000;
const MOST_TEXT_ROWS: u64 = 2000;

/// The sum over a consumer's groups. A limit holds only if every group has one.
fn total(mut samples: impl Iterator<Item = Sample>) -> Option<Sample> {
    let first = samples.next()?;
    Some(samples.fold(first, |mut sum, more| {
        let (f, g) = (&mut sum.figures, more.figures);
        for (figure, more) in [
            (&mut sum.used, more.used),
            (&mut f.own, g.own),
            (&mut f.hybrid_own, g.hybrid_own),
            (&mut f.hybrid_reserve, g.hybrid_reserve),
        ] {
            *figure = figure.saturating_add(more);
        }
        for (limit, more) in [
            (&mut f.share_limit, g.share_limit),
            (&mut f.lend_limit, g.lend_limit),
            (&mut f.borrow_limit, g.borrow_limit),
        ] {
            *limit = limit.zip(more).map(|(a, b)| a.saturating_add(b));
        }
        sum.allotment.add(more.allotment);
        for (loans, more) in
            [(&mut sum.borrow_from, more.borrow_from), (&mut sum.lend_to, more.lend_to)]
        {
            for (name, slots) in more {
                match loans.iter_mut().find(|(other, _)| *other == name) {
                    Some((_, sum)) => *sum = sum.saturating_add(slots),
                    None => loans.push((name, slots)),
                }
            }
        }
        sum
    }))
}

struct Reading<'a> {
    time: Time,
    name: &'a str,
    group: &'a str,
    /// False for a sum over several groups, which has no one ratio.
    is_single: bool,
    sample: Cow<'a, Sample>,
}

/// For each instant: each consumer in each of its groups, and then in `all`.
fn readings(cluster: &Cluster, most: u64) -> impl Iterator<Item = Reading<'_>> {
    let mut namesakes = IndexMap::<_, Vec<&Consumer>>::new();
    for consumer in cluster.shares().map(|row| &cluster.consumers[row.id]) {
        namesakes.entry(&*consumer.name).or_default().push(consumer);
    }
    let each = (cluster.consumers.len() + namesakes.len()) as u64;
    cluster
        .sample_times(most.checked_div(each).map_or(0, |instants| instants.max(1)))
        .into_iter()
        .flat_map(move |time| {
            let mut readings = Vec::new();
            for (&name, consumers) in &namesakes {
                let found: Vec<_> = consumers
                    .iter()
                    .filter_map(|&consumer| Some((consumer, consumer.sample_at(time)?)))
                    .collect();
                readings.extend(found.iter().map(|&(consumer, sample)| Reading {
                    time,
                    name,
                    group: &consumer.spec.group,
                    is_single: true,
                    sample: Cow::Borrowed(sample),
                }));
                let sum = total(found.iter().map(|&(_, sample)| sample.clone()));
                readings.extend(sum.map(|sum| Reading {
                    time,
                    name,
                    group: "all",
                    is_single: found.len() == 1,
                    sample: Cow::Owned(sum),
                }));
            }
            readings
        })
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    rows!((1u64..).zip(readings(cluster, MOST_ROWS)), |(sequence, reading)| { let (a, f, used) = (reading.sample.allotment, reading.sample.figures, reading.sample.used); }
        "CLUSTER_NAME": cluster.settings.name, "CONSUMER_NAME": reading.name, "RESOURCE_GROUP": reading.group,
        "TIME_STAMP_GMT": reading.time * 1000, "TIME_STAMP": write_local(cluster.settings.clock.at(reading.time)),
        "ALLOCATED_BORROW": a.borrow, "ALLOCATED_LEND": a.lend, "ALLOCATED_OWN": a.own, "ALLOCATED_SHARE": a.share,
        "BORROW_FROM": by_name(reading.sample.borrow_from.clone()), "BORROW_LIMIT": f.borrow_limit, "INSERT_SEQ": sequence,
        "LENDING_LIMIT": f.lend_limit, "LEND_TO": by_name(reading.sample.lend_to.clone()),
        "PLANNED_HOWN": f.hybrid_own, "PLANNED_HRESERVE": f.hybrid_reserve, "PLANNED_OWN": f.own, "PLANNED_QUOTA": a.planned_quota,
        "POTENTIAL_DEMAND": a.demand.saturating_sub(used), "SHARE_LIMIT": f.share_limit, "SHARE_QUOTA": a.share_quota,
        "SHARE_RATIO": reading.is_single.then(|| decimal(f.ratio)), "TOTAL_DEMAND": a.demand,
        "UNSATISFIED_DEMAND": a.demand.saturating_sub(a.allocated()), "USED": used,
    )
}

/// The main columns and the newest samples, for a terminal.
pub fn table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&[&["time", "consumer", "group"], ALLOTMENT_TITLES].concat());
    for Reading { time, name, group, sample, .. } in
        readings(cluster, 2 * MOST_TEXT_ROWS).filter(|reading| reading.group != "all")
    {
        let (words, a) = (
            [date_and_time(cluster.settings.clock.at(time)), name.into(), group.into()],
            sample.allotment,
        );
        table.row(Tone::Plain, words.into_iter().chain(allotment(a, sample.used)));
    }
    table
}
