//! Checks a replay against the waits that the log recorded.
//!
//! More nodes or another queueing rightly give other waits. So the replay that is compared with the
//! record is the one on the cluster that the log comes from, whatever has been changed since.

use crate::engine::model::units::Time;
use crate::engine::{CancelToken, Name, Refusal};
use crate::plan::replay::log::{Log, processors};
use crate::plan::replay::pools::{self, Pools};
use crate::plan::replay::{Replay, chosen_group, simulate};

/// Mean waits agree if they are within this many seconds of each other, or within this factor.
const CLOSE_SECONDS: f64 = 600.0;
const CLOSE_FACTOR: f64 = 1.5;
/// From this factor, the replay is far from the record.
const FAR_FACTOR: f64 = 3.0;
/// A cluster counts as full when this part of its processors is in use.
const FULL: f64 = 0.8;

/// The likely reason why a replay differs from the record.
#[derive(Clone, Copy, Debug)]
pub enum Cause {
    /// The log's jobs held this many processors at once, which is more than the cluster has.
    LargerCluster { peak: u64 },
    /// The real jobs waited less, on no more processors.
    BetterScheduler,
    /// The real jobs waited while only this part of the processors was in use.
    IdleProcessors { used: f64 },
    /// As `IdleProcessors`, where the replay let each job use the nodes of all partitions.
    Partitions { used: f64 },
    /// The real jobs waited longer, while the cluster was full.
    Order,
}

/// A replay on the log's own cluster, whose mean wait is not the one that was recorded.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub processors: u64,
    /// The mean waits, in seconds.
    pub replayed: f64,
    pub recorded: f64,
    pub cause: Cause,
    pub counts_holds_as_waits: bool,
}

/// How many times the longer of two waits is the shorter.
fn factor(a: f64, b: f64) -> f64 {
    a.max(b) / a.min(b).max(1.0)
}

impl Mismatch {
    pub fn is_far(&self) -> bool {
        factor(self.replayed, self.recorded) >= FAR_FACTOR
    }

    /// A replayed wait, if it is wrong by the same factor as this one.
    pub fn corrected(&self, wait: f64) -> f64 {
        wait * self.recorded / self.replayed.max(1.0)
    }
}

/// The factor between a replay's mean wait and the recorded one, unless they agree.
fn disagreement(replay: &Replay) -> Option<f64> {
    let (replayed, recorded) = (replay.all.mean(), replay.all.mean_recorded()?);
    let factor = factor(replayed, recorded);
    (factor > CLOSE_FACTOR && (replayed - recorded).abs() > CLOSE_SECONDS).then_some(factor)
}

/// The processors that the log's jobs really held.
struct RecordedUse {
    peak: u64,
    /// The mean, as the waiting jobs saw it.
    while_waiting: f64,
}

impl RecordedUse {
    fn of(log: &Log) -> Self {
        // Each has a time, and the changes in the processors in use and in the waiting jobs.
        let mut events: Vec<(Time, i64, i64)> = Vec::new();
        for entry in &log.entries {
            let Some(wait) = entry.recorded_wait else { continue };
            let (start, size) = (entry.arrives + wait, processors(entry.size) as i64);
            events.extend([
                (entry.arrives, 0, 1),
                (start, size, -1),
                (start + entry.runs, -size, 0),
            ]);
        }
        events.sort_unstable();

        let (mut in_use, mut waiting, mut peak, mut last) = (0i64, 0i64, 0i64, 0);
        let (mut waited, mut used_meanwhile) = (0.0, 0.0);
        for (time, more_in_use, more_waiting) in events {
            let seconds_waited = waiting as f64 * (time - last) as f64;
            waited += seconds_waited;
            used_meanwhile += seconds_waited * in_use as f64;
            in_use += more_in_use;
            waiting += more_waiting;
            peak = in_use.max(peak);
            last = time;
        }
        Self { peak: peak as u64, while_waiting: used_meanwhile / f64::max(waited, 1.0) }
    }
}

/// Replays the log on the cluster that it comes from. That cluster's queueing is either its own or
/// the one that the user has set since, whichever agrees better with the record.
fn on_own_cluster(asked: &Replay, group: &Name, cancel: &CancelToken) -> Result<Replay, Refusal> {
    let log = &asked.log;
    let cluster = &log.cluster;
    let group = chosen_group(cluster, cluster.groups.contains_key(group).then_some(group));
    let mut pools = pools::pools(cluster, &group, log);
    if let Some(stated) = log.processors
        && stated != pools.processors()
    {
        pools = Pools::of_processors(stated, log);
    }
    let as_asked = if pools.sizes() == asked.pool_sizes {
        asked.clone()
    } else {
        simulate(log, pools.clone(), asked.queueing, cancel)?
    };
    let own_queueing = cluster.queueing(&group);
    if own_queueing == asked.queueing || disagreement(&as_asked).is_none() {
        return Ok(as_asked);
    }
    let as_opened = simulate(log, pools, own_queueing, cancel)?;
    Ok(if disagreement(&as_opened) < disagreement(&as_asked) { as_opened } else { as_asked })
}

/// `asked` is the replay on the cluster as it is now.
pub(super) fn mismatch(
    asked: &Replay,
    group: &Name,
    cancel: &CancelToken,
) -> Result<Option<Mismatch>, Refusal> {
    if asked.all.mean_recorded().is_none() {
        return Ok(None);
    }
    let own = on_own_cluster(asked, group, cancel)?;
    // The user may have built the whole cluster since opening it.
    let own = if own.all.jobs == 0 { asked } else { &own };
    let (Some(recorded), Some(_)) = (own.all.mean_recorded(), disagreement(own)) else {
        return Ok(None);
    };
    let replayed = own.all.mean();
    let RecordedUse { peak, while_waiting } = RecordedUse::of(&own.log);
    let used = while_waiting / own.processors.max(1) as f64;
    let cause = if peak > own.processors && (replayed > recorded || own.too_wide > 0) {
        // Or the user may have added the nodes that were missing.
        if disagreement(asked).is_none() {
            return Ok(None);
        }
        Cause::LargerCluster { peak }
    } else if replayed > recorded {
        Cause::BetterScheduler
    } else if used >= FULL {
        Cause::Order
    } else if own.merged_partitions {
        Cause::Partitions { used }
    } else {
        Cause::IdleProcessors { used }
    };
    let counts_holds_as_waits = own.log.counts_holds_as_waits;
    Ok(Some(Mismatch {
        processors: own.processors,
        replayed,
        recorded,
        cause,
        counts_holds_as_waits,
    }))
}
