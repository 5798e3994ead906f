//! `replay`: how long the jobs of a log would have waited on this cluster, if it ran none of its
//! own jobs.

mod log;
mod pools;
mod purchase;
mod queue;
mod record;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use log::{BadRow, Entry, Log, Size};
pub use purchase::{PurchaseForWait, grow};
pub use record::{Cause, Mismatch};

use crate::engine::model::caveats::{Caveat, Unsure};
use crate::engine::model::queue::Queueing;
use crate::engine::model::refusal::Kind;
use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::replay::log::processors;
use crate::plan::replay::pools::{Pool, Pools};

/// The number of equal periods into which the arrivals are divided for the chart.
const PERIODS: u64 = 60;
/// A shorter job counts as this long in its slowdown, so that tiny jobs do not dominate the mean.
const MIN_RUN_FOR_SLOWDOWN: Seconds = 10;
/// The answer is unsure if one row in this many could not be read, since their load is missing.
const ROWS_PER_BAD_ROW: u64 = 20;

/// Statistics on how long some jobs waited.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    pub jobs: u64,
    pub longest: Seconds,
    total_wait: f64,
    total_slowdown: f64,
    /// The same for those of the jobs whose real waits the log recorded.
    recorded_jobs: u64,
    pub longest_recorded: Option<Seconds>,
    total_recorded: f64,
}

/// The answer of `replay`.
#[derive(Clone, Debug)]
pub struct Replay {
    pub log: Arc<Log>,
    pub queueing: Queueing,
    pub processors: u64,
    /// How many jobs are larger than their whole pool. They are left out of the statistics.
    pub too_wide: u64,
    pub all: Waits,
    /// By class of job size. A class is named by its most processors, which is a power of 4.
    pub by_size: BTreeMap<u64, Waits>,
    pub by_account: BTreeMap<Name, Waits>,
    /// By the period in which the jobs arrive, and the length of one period.
    pub by_period: Vec<Waits>,
    pub period: Seconds,
    /// The fraction of the processors that is in use, from the first arrival to the last end.
    pub usage: f64,
    /// The log's partitions share nodes or are unknown, so they were replayed as one pool.
    pub merged_partitions: bool,
    /// How a replay on the log's own cluster differs from the record, if it does.
    pub mismatch: Option<Mismatch>,
    pool_sizes: Vec<Size>,
}

impl Replay {
    /// The jobs and rows of the log that are not in the statistics.
    pub fn dropped(&self) -> u64 {
        self.too_wide + self.log.unusable + self.log.bad_rows
    }

    /// The mismatch, if it is so large that the replay cannot be relied on.
    pub fn far_from_record(&self) -> Option<&Mismatch> {
        self.mismatch.as_ref().filter(|mismatch| mismatch.is_far())
    }

    pub fn unsure(&self) -> Unsure {
        let log = &self.log;
        let name = Name::from(log.origin.as_str());
        let mut unsure = Unsure::default();
        if self.far_from_record().is_some() {
            unsure.note(&name, Caveat::RecordedWaits);
        }
        if log.bad_rows * ROWS_PER_BAD_ROW >= log.entries.len() as u64 + log.bad_rows {
            unsure.note(&name, Caveat::BadRows);
        }
        unsure
    }
}

impl Waits {
    fn add(&mut self, wait: Seconds, entry: &Entry) {
        let runs = entry.runs;
        self.jobs += 1;
        self.longest = self.longest.max(wait);
        self.total_wait += wait as f64;
        self.total_slowdown +=
            ((wait + runs) as f64 / runs.max(MIN_RUN_FOR_SLOWDOWN) as f64).max(1.0);
        if let Some(recorded) = entry.recorded_wait {
            self.recorded_jobs += 1;
            self.longest_recorded = self.longest_recorded.max(Some(recorded));
            self.total_recorded += recorded as f64;
        }
    }

    /// The mean wait that the log recorded, if it has the waits of most of these jobs.
    pub fn mean_recorded(&self) -> Option<f64> {
        (2 * self.recorded_jobs > self.jobs)
            .then(|| self.total_recorded / self.recorded_jobs as f64)
    }

    /// The mean wait in seconds.
    pub fn mean(&self) -> f64 {
        self.total_wait / self.jobs.max(1) as f64
    }

    /// The mean bounded slowdown: a job's time from arrival to end, over its run time.
    pub fn slowdown(&self) -> f64 {
        self.total_slowdown / self.jobs.max(1) as f64
    }
}

/// The smallest power of 4 that is at least this many processors.
fn size_class(processors: u64) -> u64 {
    4u64.pow(processors.next_power_of_two().ilog2().div_ceil(2))
}

/// The group that is named, or else the one with most slots.
fn chosen_group(cluster: &Cluster, group: Option<&Name>) -> Name {
    let largest_group =
        || cluster.groups.iter().rev().max_by_key(|(_, group)| group.slots).map(|(name, _)| name);
    group.or_else(largest_group).cloned().unwrap_or_default()
}

/// Replays the log on a group's nodes, and checks the model against the waits that it recorded.
pub fn replay(
    cluster: &Cluster,
    log: &Arc<Log>,
    group: Option<&Name>,
    cancel: &CancelToken,
) -> Result<Replay, Refusal> {
    let mut replay = replay_unchecked(cluster, log, group, cancel)?;
    replay.mismatch = record::mismatch(&replay, &chosen_group(cluster, group), cancel)?;
    Ok(replay)
}

/// Replays the log on a group's nodes, for a caller that tries many clusters and checks only one.
pub fn replay_unchecked(
    cluster: &Cluster,
    log: &Arc<Log>,
    group: Option<&Name>,
    cancel: &CancelToken,
) -> Result<Replay, Refusal> {
    let name = chosen_group(cluster, group);
    let group = cluster.groups.get(&name).ok_or_else(|| Refusal::not_found(Kind::Group, &name))?;
    simulate(log, pools::pools(cluster, &name, log), group.spec.queueing, cancel)
}

fn simulate(
    log: &Arc<Log>,
    pools: Pools<'_>,
    queueing: Queueing,
    cancel: &CancelToken,
) -> Result<Replay, Refusal> {
    let first_arrival = log.entries.first().map_or(0, |entry| entry.arrives);
    let last_arrival = log.entries.last().map_or(0, |entry| entry.arrives);
    let mut replay = Replay {
        log: log.clone(),
        queueing,
        processors: pools.processors(),
        too_wide: 0,
        all: Waits::default(),
        by_size: BTreeMap::new(),
        by_account: BTreeMap::new(),
        by_period: vec![Waits::default(); PERIODS as usize],
        period: (last_arrival - first_arrival) / PERIODS + 1,
        usage: 0.0,
        merged_partitions: pools.merged_partitions,
        mismatch: None,
        pool_sizes: pools.sizes(),
    };

    let mut processor_seconds = 0.0;
    let mut last_end = first_arrival + 1;
    let mut by_account = vec![Waits::default(); log.names.len()];
    for Pool { size, mut entries } in pools.pools {
        let listed = entries.len();
        entries.retain(|entry| queue::fits(entry.size, size));
        replay.too_wide += (listed - entries.len()) as u64;
        let starts = queue::start_times(&entries, size, replay.queueing, cancel)?;
        for (entry, start) in entries.iter().zip(starts) {
            let wait = start - entry.arrives;
            let period = (entry.arrives - first_arrival) / replay.period;
            replay.all.add(wait, entry);
            replay.by_size.entry(size_class(processors(entry.size))).or_default().add(wait, entry);
            replay.by_period[period as usize].add(wait, entry);
            if let Some(account) = entry.account {
                by_account[account as usize].add(wait, entry);
            }
            processor_seconds += processors(entry.size) as f64 * entry.runs as f64;
            last_end = last_end.max(start + entry.runs);
        }
    }
    replay.by_account =
        log.names.iter().cloned().zip(by_account).filter(|(_, waits)| waits.jobs > 0).collect();
    replay.usage =
        processor_seconds / (replay.processors.max(1) as f64 * (last_end - first_arrival) as f64);
    Ok(replay)
}
