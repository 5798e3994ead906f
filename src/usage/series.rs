//! The samples of one thing in the order of time, and the figures that sum them up.

use crate::engine::model::units::{Seconds, Time, narrow};
use crate::usage::{Metric, Sample};

/// Samples that are closer together than this are taken to be of one reading.
const SHORTEST_STEP: Seconds = 60;
/// The step of a series is judged by this many of its last intervals.
const INTERVALS_JUDGED: usize = 31;

/// Samples that have the same time are of different replicas.
#[derive(Debug)]
pub struct Series {
    samples: Vec<Sample>,
    /// One for each metric, in the order of [`Metric::ALL`].
    summaries: [Option<Summary>; 2],
    step: Seconds,
}

/// The figures of one metric. Samples that lack the metric do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    /// How many samples there are, which is at least one.
    pub count: u64,
    pub first: Time,
    pub last: Time,
    pub peak: u64,
    sum: u128,
}

impl Summary {
    fn of_one(time: Time, value: u64) -> Self {
        Self { count: 1, first: time, last: time, peak: value, sum: value.into() }
    }

    pub(super) fn merged(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            peak: self.peak.max(other.peak),
            sum: self.sum + other.sum,
        }
    }

    /// As [`Self::merged`], but the mean is that of the two means, each with its weight.
    pub(super) fn weighed_with(self, weight: u64, other: Self, other_weight: u64) -> Self {
        let weighed = |part: Self, weight: u64| u128::from(part.typical()) * u128::from(weight);
        let sum = weighed(self, weight) + weighed(other, other_weight);
        let mean = sum.div_ceil(u128::from(weight + other_weight).max(1));
        let merged = self.merged(other);
        Self { sum: mean * u128::from(merged.count), ..merged }
    }

    /// The mean. Unlike a median, it adds up to the typical use of a node or a cluster.
    pub fn typical(self) -> u64 {
        narrow(self.sum.div_ceil(self.count.into()))
    }

    /// The time from the first sample to the last.
    pub fn span(self) -> Seconds {
        self.last - self.first
    }
}

/// The median of the last intervals between the times of sorted samples.
fn usual_step(samples: &[Sample]) -> Seconds {
    let intervals = samples.windows(2).rev().map(|pair| pair[1].time() - pair[0].time());
    let mut intervals: Vec<_> =
        intervals.filter(|&interval| interval > 0).take(INTERVALS_JUDGED).collect();
    intervals.sort_unstable();
    intervals.get(intervals.len() / 2).map_or(SHORTEST_STEP, |&median| median.max(SHORTEST_STEP))
}

impl Series {
    pub fn new(mut samples: Vec<Sample>) -> Self {
        if !samples.is_sorted_by_key(|sample| sample.time()) {
            samples.sort_unstable_by_key(|sample| {
                (sample.time(), Metric::ALL.map(|metric| sample.get(metric)))
            });
        }
        samples.shrink_to_fit();
        let summaries = Metric::ALL.map(|metric| {
            let of_one =
                |sample: &Sample| Some(Summary::of_one(sample.time(), sample.get(metric)?));
            samples.iter().filter_map(of_one).reduce(Summary::merged)
        });
        Self { step: usual_step(&samples), samples, summaries }
    }

    /// The usual time from one sample to the next, which is at least a minute.
    pub fn step(&self) -> Seconds {
        self.step
    }

    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    pub fn summary(&self, metric: Metric) -> Option<Summary> {
        self.summaries[metric as usize]
    }

    /// This series, with `newer` in place of its own samples for the period that `newer` covers.
    pub fn overlaid_with(&self, newer: &Self) -> Self {
        let is_covered = |metric: Metric, time: Time| {
            newer.summary(metric).is_some_and(|newer| (newer.first..=newer.last).contains(&time))
        };
        let mut samples = Vec::new();
        for sample in &self.samples {
            let time = sample.time();
            let [cpu, memory] = Metric::ALL
                .map(|metric| if is_covered(metric, time) { None } else { sample.get(metric) });
            if cpu.is_some() || memory.is_some() {
                samples.push(Sample::new(time, cpu, memory));
            }
        }
        samples.extend_from_slice(&newer.samples);
        Self::new(samples)
    }
}
