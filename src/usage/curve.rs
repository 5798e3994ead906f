//! Use over time, at a resolution that is fine enough for any chart. All of this walks samples.

use std::collections::HashMap;

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Fraction, Seconds, Time, narrow};
use crate::usage::{History, Meter, Metered, Metric, whole_period};

/// A curve divides its period into this many slots.
const SLOTS: usize = 1000;
/// The usual step between readings is the median of this many steps on either side. It is not that
/// of the whole history, in which a followed source may have added readings at another pace.
const NEARBY_STEPS: usize = 4;
/// The curve of work with this many replicas is kept, since many nodes will ask for it.
const MIN_REPLICAS_TO_KEEP: u64 = 8;

/// The samples of all the replicas at one time.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub time: Time,
    pub highest: u64,
    sum: u128,
    count: u64,
    /// The time until the next reading. `None` at the end, and before a gap.
    pub lasts: Option<Seconds>,
}

impl Reading {
    fn mean(self) -> u64 {
        narrow(self.sum / u128::from(self.count))
    }
}

/// Whether the step at `index` is so much longer than those around it that a reading is missing.
fn is_gap(steps: &[Seconds], index: usize) -> bool {
    let nearby =
        &steps[index.saturating_sub(NEARBY_STEPS)..steps.len().min(index + NEARBY_STEPS + 1)];
    let much_shorter = nearby.iter().filter(|&&other| 7 * other < 4 * steps[index]).count();
    2 * much_shorter >= nearby.len()
}

impl History<'_> {
    /// One reading for each time that has samples.
    pub fn readings(self, metric: Metric) -> Vec<Reading> {
        let mut readings: Vec<Reading> = Vec::new();
        for (time, value) in self.values(metric) {
            if let Some(last) = readings.last_mut()
                && last.time == time
            {
                last.highest = last.highest.max(value);
                last.sum += u128::from(value);
                last.count += 1;
            } else {
                let sum = value.into();
                readings.push(Reading { time, highest: value, sum, count: 1, lasts: None });
            }
        }
        let steps: Vec<_> = readings.windows(2).map(|pair| pair[1].time - pair[0].time).collect();
        for (index, &step) in steps.iter().enumerate() {
            readings[index].lasts = (!is_gap(&steps, index)).then_some(step);
        }
        readings
    }
}

/// The highest use in each of the equal slots of a period. A slot in a gap has none.
#[derive(Clone, Debug)]
pub struct Curve(Vec<Option<u64>>);

impl Curve {
    fn empty() -> Self {
        Self(vec![None; SLOTS])
    }

    fn new(readings: &[Reading], period: (Time, Time), value: &dyn Fn(Reading) -> u64) -> Self {
        let (first, last) = period;
        let slot = |time: Time| {
            let along = Fraction::new(time.clamp(first, last) - first, last - first);
            along.of(SLOTS as u64 - 1) as usize
        };
        let mut curve = Self::empty();
        for &reading in readings {
            let start = slot(reading.time);
            let end = slot(reading.time + reading.lasts.unwrap_or(0)).max(start + 1);
            for highest in &mut curve.0[start..end] {
                *highest = (*highest).max(Some(value(reading)));
            }
        }
        curve
    }

    pub fn peak(&self) -> Option<u64> {
        self.peak_in(0, 1)
    }

    /// The highest use in one of `columns` equal parts of the period.
    pub fn peak_in(&self, column: usize, columns: usize) -> Option<u64> {
        let start = column * SLOTS / columns;
        let end = ((column + 1) * SLOTS / columns).max(start + 1);
        self.0.get(start..end)?.iter().copied().max().flatten()
    }
}

/// Adds up the measured work of nodes over one period.
pub struct WorkCurves<'a> {
    meter: &'a Meter,
    cluster: &'a Cluster,
    metric: Metric,
    period: (Time, Time),
    kept: HashMap<WorkId, Curve>,
}

impl<'a> WorkCurves<'a> {
    pub fn new(
        meter: &'a Meter,
        cluster: &'a Cluster,
        metric: Metric,
        period: (Time, Time),
    ) -> Self {
        Self { meter, cluster, metric, period, kept: HashMap::new() }
    }

    fn of_work(&mut self, work: WorkId, history: History<'_>) -> Curve {
        if let Some(kept) = self.kept.get(&work) {
            return kept.clone();
        }
        let curve = Curve::new(&history.readings(self.metric), self.period, &Reading::mean);
        if self.cluster.running_and_wanted(work).0 >= MIN_REPLICAS_TO_KEEP {
            self.kept.insert(work, curve.clone());
        }
        curve
    }

    /// Work that has a gap counts at its typical use there. The sum has a gap where all of it has.
    pub fn of_node(&mut self, id: NodeId) -> Curve {
        let meter = self.meter;
        let mut sums = vec![0u64; SLOTS];
        let mut has_sample = vec![false; SLOTS];
        for holder in self.cluster.holders(id) {
            if let Some(history) = meter.usage.of_work(self.cluster, holder.work)
                && let Some(summary) = history.summary(self.metric)
            {
                let typical = summary.typical();
                for (slot, each) in self.of_work(holder.work, history).0.into_iter().enumerate() {
                    let all = each.unwrap_or(typical).saturating_mul(holder.count);
                    sums[slot] = sums[slot].saturating_add(all);
                    has_sample[slot] |= each.is_some();
                }
            }
        }
        Curve(has_sample.into_iter().zip(sums).map(|(has, sum)| has.then_some(sum)).collect())
    }
}

/// One metric of a [`UseChart`].
#[derive(Clone, Debug)]
pub struct MetricChart {
    pub metric: Metric,
    pub request: u64,
    pub curve: Curve,
}

/// The history of one node, or of the busiest replica of some work at each time.
#[derive(Clone, Debug)]
pub struct UseChart {
    pub period: (Time, Time),
    /// One for each metric that was measured.
    pub metrics: Vec<MetricChart>,
}

impl Meter {
    /// The period of the thing's own samples, or for a node that has none, that of its work.
    fn period(&self, cluster: &Cluster, thing: Metered) -> Option<(Time, Time)> {
        let of_work = |work| self.usage.of_work(cluster, work)?.period();
        match thing {
            Metered::Work(work) => of_work(work),
            Metered::Node(id) => match self.usage.of_node(&cluster.nodes[id].name) {
                Some(own) => own.period(),
                None => whole_period(cluster.holders(id).iter().filter_map(|on| of_work(on.work))),
            },
        }
    }

    fn curve(
        &self,
        cluster: &Cluster,
        thing: Metered,
        metric: Metric,
        period: (Time, Time),
    ) -> Option<Curve> {
        if let Some(own) = self.own_samples(cluster, thing, metric) {
            let readings = own.history.readings(metric);
            return Some(Curve::new(&readings, period, &|reading| own.apply(reading.highest)));
        }
        let Metered::Node(id) = thing else { return None };
        let assumed = self.of_node(cluster, id, metric)?.assumed;
        let mut curve = WorkCurves::new(self, cluster, metric, period).of_node(id);
        for sum in curve.0.iter_mut().flatten() {
            *sum = sum.saturating_add(assumed);
        }
        Some(curve)
    }

    /// `None` unless there are samples from at least two times.
    pub fn chart(&self, cluster: &Cluster, thing: Metered) -> Option<UseChart> {
        let period = self.period(cluster, thing).filter(|(first, last)| first < last)?;
        let chart_of = |metric| {
            let curve = self.curve(cluster, thing, metric, period)?;
            Some(MetricChart { metric, request: thing.request(cluster, metric), curve })
        };
        let metrics: Vec<_> = Metric::ALL.into_iter().filter_map(chart_of).collect();
        (!metrics.is_empty()).then_some(UseChart { period, metrics })
    }
}
