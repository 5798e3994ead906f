//! The readings that a followed source has given of one thing, in a bounded amount of memory.
//!
//! The newest reading is kept whole. The earlier ones become one sample for each period, which has
//! the highest CPU and the highest memory of any replica in it. All periods have one length, so
//! that no part of the history looks busier than another. It doubles whenever there are too many.

use std::sync::Arc;

use crate::engine::model::units::{Seconds, Time};
use crate::usage::series::Series;
use crate::usage::{Metric, Sample, Summary};

/// A reading copies no more than this many samples, until they join the settled ones.
const MOST_RECENT: usize = 8;
/// A longer time between two readings is a gap, as during a pause.
const LONGEST_INTERVAL: Seconds = 600;
/// A period is divided into no more than this many steps.
const MOST_STEPS: u64 = 64;

#[derive(Clone, Debug)]
pub struct Track {
    /// The samples of the older periods, which one version of the track shares with the next.
    settled: Arc<[Sample]>,
    /// The samples of the last periods. Each has the time of the last reading in it.
    recent: Vec<Sample>,
    period: Seconds,
    /// The exact figures of all readings but the newest, in the order of [`Metric::ALL`].
    earlier: [Option<Summary>; 2],
    /// One sample for each replica, all at the time `last`.
    newest: Arc<Series>,
    /// The time that the source gave for the newest reading. It is before `last` if the source's
    /// clock has gone back.
    stated: Time,
    pub first: Time,
    pub last: Time,
    /// The time from `first` to `last`, without the gaps.
    pub covered: Seconds,
    /// Whether the source's last reading had this thing.
    pub is_reported: bool,
}

fn time_of(reading: &Series) -> Time {
    reading.samples().last().map_or(0, |sample| sample.time())
}

fn all_at(time: Time, reading: &Series) -> Arc<Series> {
    Series::new(reading.samples().iter().map(|sample| sample.at(time)).collect()).into()
}

/// Adds a sample to the end of a list that has one for each period.
fn push_peak(peaks: &mut Vec<Sample>, sample: Sample, period: Seconds) {
    match peaks.last_mut() {
        Some(last) if last.time() / period == sample.time() / period => {
            *last = sample.combined(*last, u64::max);
        }
        Some(_) | None => peaks.push(sample),
    }
}

impl Track {
    /// Each sample of a `reading` is of another replica.
    pub fn new(reading: &Series) -> Self {
        let time = time_of(reading);
        Self {
            settled: Arc::default(),
            recent: Vec::new(),
            period: 1,
            earlier: [None; 2],
            newest: all_at(time, reading),
            stated: time,
            first: time,
            last: time,
            covered: 0,
            is_reported: true,
        }
    }

    /// The track after a further reading, thinned to about `most_periods` samples. A reading that
    /// has the time of the newest one takes its place.
    pub fn continued(&self, reading: &Series, most_periods: usize) -> Self {
        let mut next = self.clone();
        next.stated = time_of(reading);
        next.last = next.stated.max(self.last);
        next.newest = all_at(next.last, reading);
        next.is_reported = true;
        if next.stated == self.stated {
            return next;
        }
        next.covered += (next.last - self.last).min(LONGEST_INTERVAL);
        next.earlier = Metric::ALL.map(|metric| self.summary(metric));
        for &sample in self.newest.samples() {
            push_peak(&mut next.recent, sample, self.period);
        }
        if next.recent.len() > MOST_RECENT {
            next.settle(most_periods);
        }
        next
    }

    fn settle(&mut self, most_periods: usize) {
        let mut peaks = [&self.settled[..], &self.recent].concat();
        while peaks.len() > most_periods.max(1) {
            self.period *= 2;
            for sample in std::mem::take(&mut peaks) {
                push_peak(&mut peaks, sample, self.period);
            }
        }
        // The last period may get further readings.
        self.recent = peaks.pop().into_iter().collect();
        self.settled = peaks.into();
    }

    /// The peak of each period, and then the newest reading.
    pub fn samples(&self) -> impl Iterator<Item = Sample> {
        self.settled.iter().chain(&self.recent).chain(self.newest.samples()).copied()
    }

    /// One sample for each `step` of the time that was followed. A step has the peak of the periods
    /// in it, and a period that is longer than a step is repeated.
    pub fn samples_every(&self, step: Seconds) -> Vec<Sample> {
        let step = step.max(self.period / MOST_STEPS).max(1);
        let mut steps = Vec::new();
        let mut previous = self.first;
        for sample in self.samples() {
            let end = sample.time();
            let start = previous.max(end - end % self.period);
            let earlier_steps = (start / step..end / step).map(|index| start.max(index * step));
            for time in earlier_steps.chain([end]) {
                push_peak(&mut steps, sample.at(time), step);
            }
            previous = end;
        }
        steps
    }

    /// The figures of the readings themselves, which thinning does not change.
    pub fn summary(&self, metric: Metric) -> Option<Summary> {
        let earlier = self.earlier[metric as usize];
        earlier.into_iter().chain(self.newest.summary(metric)).reduce(Summary::merged)
    }

    /// The mean of the replicas in the newest reading, unless the source has stopped reporting it.
    pub fn present(&self, metric: Metric) -> Option<u64> {
        if self.is_reported { self.newest.summary(metric).map(Summary::typical) } else { None }
    }
}
