//! The real cluster's requests since the console began to follow it.

use std::ops::RangeInclusive;

use crate::engine::Cluster;
use crate::engine::model::ledger::Resource;
use crate::engine::model::units::{Seconds, Time, narrow};
use crate::report::presentation::Backlog;

/// The figure for requests that equal the capacity.
pub const FULL: u64 = 1_000_000;
/// With more spans than this, neighbours are merged.
const MAX_SPANS: usize = 2048;

/// How loaded a cluster is. Requests are in parts of [`FULL`], of the nodes that are up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    pub threads: u64,
    pub memory: u64,
    pub gpus: u64,
    /// The replicas, tasks or batch jobs that have no node.
    pub pending: u64,
}

impl Load {
    pub fn of(cluster: &Cluster) -> Self {
        let totals = &cluster.totals;
        let share = |resource: Resource| {
            let used = totals.used[resource].saturating_mul(FULL.into());
            narrow(used.checked_div(totals.capacity[resource]).unwrap_or(0))
        };
        let waiting = match cluster.presentation().explanations.backlog {
            Backlog::WaitingAndHeldTasks => cluster.waiting_tasks(),
            Backlog::AllTasks => cluster.waiting_tasks() + totals.held_tasks,
            Backlog::Jobs => cluster.jobs.values().filter(|job| job.waiting() > 0).count() as u64,
        };
        let missing = cluster.incomplete_domains.iter().map(|&id| cluster.domains[id].missing());
        Self {
            threads: share(Resource::Threads),
            memory: share(Resource::Memory),
            gpus: share(Resource::Gpus),
            pending: missing.fold(waiting, u64::saturating_add),
        }
    }

    /// The higher of each figure.
    fn max(self, other: Self) -> Self {
        Self {
            threads: self.threads.max(other.threads),
            memory: self.memory.max(other.memory),
            gpus: self.gpus.max(other.gpus),
            pending: self.pending.max(other.pending),
        }
    }
}

/// A stretch of real time, with its highest load. It covers the seconds `start` and `end` too.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: Time,
    end: Time,
    load: Load,
}

/// The load is known only within the spans. Between two of them, the console was paused or
/// disconnected.
#[derive(Default)]
pub struct RequestHistory {
    /// The spans that have ended, in order.
    past: Vec<Span>,
    /// The load that still holds, and since when. It needs no new sample for as long as it holds.
    present: Option<(Time, Load)>,
}

impl RequestHistory {
    /// Notes that the cluster has this load from `now` on.
    pub fn record(&mut self, now: Time, load: Load) {
        if self.present.is_some_and(|(_, present)| present == load) {
            return;
        }
        self.interrupt(now.saturating_sub(1));
        // The machine's clock may have been set back.
        let start = self.past.last().map_or(now, |last| now.max(last.end));
        self.present = Some((start, load));
    }

    /// Notes that the load is not known after `last_known`.
    pub fn interrupt(&mut self, last_known: Time) {
        if let Some((start, load)) = self.present.take() {
            self.past.push(Span { start, end: last_known.max(start), load });
        }
        if self.past.len() > MAX_SPANS {
            self.thin();
        }
    }

    /// Merges the spans that lie within one interval, for ever longer intervals, until half are
    /// left. A span that crosses intervals stays apart, or a short peak would spread over it.
    fn thin(&mut self) {
        let mut interval: Seconds = 1;
        while self.past.len() > MAX_SPANS / 2 {
            self.past.dedup_by(|later, earlier| {
                let is_within = earlier.start / interval == later.end / interval;
                if is_within {
                    earlier.end = later.end;
                    earlier.load = earlier.load.max(later.load);
                }
                is_within
            });
            interval = interval.saturating_mul(2);
        }
    }

    /// The time of the first sample.
    pub fn start(&self) -> Option<Time> {
        self.past.first().map(|span| span.start).or(self.present.map(|(start, _)| start))
    }

    /// The highest load in these seconds, or `None` if it is not known for any of them.
    pub fn peak(&self, times: RangeInclusive<Time>) -> Option<Load> {
        let first = self.past.partition_point(|span| span.end < *times.start());
        let past = self.past[first..].iter().map(|span| (span.start, span.load));
        let within = past.chain(self.present).take_while(|(start, _)| start <= times.end());
        within.map(|(_, load)| load).reduce(Load::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::model::units::DAY;

    fn pending(pending: u64) -> Load {
        Load { pending, ..Load::default() }
    }

    #[test]
    fn days_of_samples_take_bounded_memory_and_keep_a_peak_and_a_gap() {
        let mut history = RequestHistory::default();
        for now in 0..3 * DAY {
            if (DAY..DAY + 3600).contains(&now) {
                history.interrupt(now);
            } else {
                history.record(now, pending(if now == 5000 { 99 } else { now % 2 }));
            }
            assert!(history.past.len() <= MAX_SPANS);
        }
        assert_eq!(history.peak(5000..=5000), Some(pending(99)));
        assert_eq!(history.peak(6000..=3 * DAY), Some(pending(1)));
        assert_eq!(history.peak(DAY + 600..=DAY + 3000), None);
    }

    #[test]
    fn thinning_does_not_spread_a_peak_over_the_quiet_time_after_it() {
        let mut history = RequestHistory::default();
        history.record(0, pending(99));
        history.record(1, pending(5));
        for now in DAY..DAY + 5000 {
            history.record(now, pending(now % 2));
        }
        assert_eq!(history.peak(1..=DAY), Some(pending(5)));
    }
}
