//! The rate at which measured use grows.
//!
//! Each day is compared with the same weekday of earlier weeks, so daily and weekly swings cancel
//! out. The rate is the median of those comparisons, so a spike does not move it. A comparison
//! counts only the hours and the work that have samples on both days, so a gap is never a fall.

use crate::engine::model::units::{DAY, HOUR, Seconds, Time};
use crate::usage::{History, Metric, Summary};

/// The period that a rate is given for.
pub const MONTH: Seconds = 30 * DAY;

const WEEK: Seconds = 7 * DAY;
const MIN_HISTORY: Seconds = 2 * WEEK;
/// Older days say little about the coming ones.
const MAX_DAYS: usize = 13 * 7;
const MAX_WEEKS_APART: usize = 6;
const MIN_COMPARISONS: usize = 3;
/// No rate is more than this factor in a month, up or down.
const MAX_FACTOR: f64 = 100.0;

/// The growth of one metric, as fractions for each [`MONTH`]. A fall is negative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UseTrend {
    pub rate: f64,
    /// The middle half of the comparisons lies between these.
    pub low: f64,
    pub high: f64,
    /// The period that was compared.
    pub from: Time,
    pub to: Time,
}

/// The samples of one history in one hour.
#[derive(Default)]
struct Hour {
    /// How many hours this is before the newest sample of all histories.
    age: u64,
    sum: f64,
    samples: u32,
    /// The most samples that have one time.
    replicas: u32,
}

impl Hour {
    /// The use of all replicas together. A replica that missed a sample still counts.
    fn total(&self) -> f64 {
        self.sum / f64::from(self.samples) * f64::from(self.replicas)
    }
}

/// The use on two days, in the hours that both have.
#[derive(Clone, Copy, Default)]
struct Sums {
    earlier: f64,
    later: f64,
    /// Grows with the number of those hours, and with the size of the work that has them.
    weight: f64,
}

struct Comparison {
    /// How many days the later day is before the newest sample.
    age: usize,
    weeks_apart: usize,
    /// The logarithm of the factor by which use would grow in a month.
    slope: f64,
    weight: f64,
}

impl Comparison {
    fn earlier_age(&self) -> usize {
        self.age + 7 * self.weeks_apart
    }
}

/// The hours that have samples, the oldest first.
fn hours(history: History<'_>, metric: Metric, newest: Time) -> Vec<Hour> {
    let mut hours = Vec::<Hour>::new();
    let mut previous = None;
    let mut replicas = 0;
    for (time, value) in history.values(metric) {
        replicas = if previous == Some(time) { replicas + 1 } else { 1 };
        previous = Some(time);
        let age = (newest - time) / HOUR;
        if hours.last().is_none_or(|hour| hour.age != age) {
            hours.push(Hour { age, ..Hour::default() });
        }
        if let Some(hour) = hours.last_mut() {
            hour.sum += value as f64;
            hour.samples += 1;
            hour.replicas = hour.replicas.max(replicas);
        }
    }
    hours
}

/// Adds one history to `days`, which has the sums by the age of the later day and by the weeks
/// between the two.
fn add_hours(days: &mut [[Sums; MAX_WEEKS_APART]], hours: &[Hour], weight: f64) {
    for weeks_apart in 1..=MAX_WEEKS_APART {
        let mut candidates = hours.iter().peekable();
        for later in hours {
            let age = later.age + weeks_apart as u64 * WEEK / HOUR;
            while candidates.next_if(|hour| hour.age > age).is_some() {}
            if let Some(earlier) = candidates.next_if(|hour| hour.age == age) {
                let sums = &mut days[(later.age * HOUR / DAY) as usize][weeks_apart - 1];
                sums.earlier += earlier.total();
                sums.later += later.total();
                sums.weight += weight;
            }
        }
    }
}

/// All comparisons in the last [`MAX_DAYS`] that have any, the newest first.
fn comparisons(days: &[[Sums; MAX_WEEKS_APART]]) -> Vec<Comparison> {
    let mut all = Vec::new();
    for (age, day) in days.iter().enumerate() {
        for (weeks_apart, sums) in (1..).zip(day).filter(|(_, sums)| sums.weight > 0.0) {
            // Adding one unit keeps the ratio finite for a day with no use.
            let ratio = (sums.later + 1.0) / (sums.earlier + 1.0);
            let slope = ratio.ln() * MONTH as f64 / (weeks_apart as f64 * WEEK as f64);
            all.push(Comparison { age, weeks_apart, slope, weight: sums.weight });
        }
    }
    let newest = all.first().map_or(0, |comparison| comparison.age);
    all.retain(|comparison| comparison.earlier_age() < newest + MAX_DAYS);
    all
}

/// Keeps the comparisons of days that are less than half of the period apart. In a history of four
/// weeks or more, a single jump then lies within too few of them to move the median. Days that are
/// further apart are kept if gaps leave less than a week of comparisons.
fn keep_near(all: &mut Vec<Comparison>, days: usize) {
    let count = |weeks| all.iter().filter(|comparison| comparison.weeks_apart <= weeks).count();
    let near = ((days / 7).saturating_sub(1) / 2).max(1);
    let weeks = (near..MAX_WEEKS_APART).find(|&weeks| count(weeks) >= 7).unwrap_or(MAX_WEEKS_APART);
    all.retain(|comparison| comparison.weeks_apart <= weeks);
}

/// The slope at which the comparisons, in this order, reach this much weight.
fn slope_at(ordered: &mut dyn Iterator<Item = &Comparison>, mut weight: f64) -> f64 {
    let mut slope = 0.0;
    for comparison in ordered {
        slope = comparison.slope;
        weight -= comparison.weight;
        if weight <= 0.0 {
            break;
        }
    }
    slope
}

/// The fraction that a slope adds in a month, to a hundredth of a percent.
fn rate_of(slope: f64) -> f64 {
    let factor = slope.exp().clamp(1.0 / MAX_FACTOR, MAX_FACTOR);
    ((factor * 10_000.0).round() - 10_000.0) / 10_000.0
}

/// The time from the first sample to the next, which the first sample stands for. It is at most a
/// day.
fn first_interval(history: History<'_>, metric: Metric, first: Time) -> Seconds {
    let next = history.values(metric).find(|&(time, _)| time > first);
    next.map_or(0, |(time, _)| (time - first).min(DAY))
}

impl History<'_> {
    /// Whether the history is long enough to have a part in a trend.
    pub fn spans_a_week(self) -> bool {
        Metric::ALL.into_iter().filter_map(|it| self.summary(it)).any(|it| it.span() >= WEEK)
    }
}

impl UseTrend {
    /// The trend of the histories together. `None` if they cover less than two weeks, or have too
    /// few days to compare.
    pub fn of(histories: &[History<'_>], metric: Metric) -> Option<Self> {
        let long: Vec<(History<'_>, Summary)> = histories
            .iter()
            .filter_map(|&history| Some((history, history.summary(metric)?)))
            .filter(|(_, summary)| summary.span() >= WEEK)
            .collect();
        let newest = long.iter().map(|(_, summary)| summary.last).max()?;
        let &(oldest, Summary { first, .. }) = long.iter().min_by_key(|(_, it)| it.first)?;
        // An export of two weeks often lacks its first few minutes.
        if newest - first + first_interval(oldest, metric, first) + HOUR / 2 < MIN_HISTORY {
            return None;
        }

        let mut days =
            vec![[Sums::default(); MAX_WEEKS_APART]; ((newest - first) / DAY) as usize + 1];
        for (history, summary) in long {
            add_hours(&mut days, &hours(history, metric, newest), summary.typical().max(1) as f64);
        }
        let mut all = comparisons(&days);
        let newest_age = all.first()?.age;
        let oldest_age = all.iter().map(Comparison::earlier_age).max()?;
        keep_near(&mut all, oldest_age + 1 - newest_age);
        if all.len() < MIN_COMPARISONS {
            return None;
        }

        all.sort_unstable_by(|a, b| a.slope.total_cmp(&b.slope));
        let weight: f64 = all.iter().map(|comparison| comparison.weight).sum();
        let from_below = |part: f64| slope_at(&mut all.iter(), part * weight);
        let from_above = |part: f64| slope_at(&mut all.iter().rev(), part * weight);
        Some(Self {
            rate: rate_of(from_below(0.5).midpoint(from_above(0.5))),
            low: rate_of(from_below(0.25)),
            high: rate_of(from_above(0.25)),
            from: newest.saturating_sub((oldest_age as u64 + 1) * DAY).max(first),
            to: newest - newest_age as u64 * DAY,
        })
    }

    /// The width of the range.
    pub fn spread(self) -> f64 {
        self.high - self.low
    }

    /// Whether the rate is too small to tell from noise. A rate of 1% is never dismissed, however
    /// unsure it is.
    pub fn is_steady(self) -> bool {
        let days = (self.to - self.from) as f64 / DAY as f64;
        let may_be_zero = self.low <= 0.0 && 0.0 <= self.high;
        // A median is surer than one comparison, by about the root of their number.
        let noise = if may_be_zero { 2.0 * self.spread() / days.sqrt() } else { 0.0 };
        self.rate.abs() < noise.clamp(0.0005, 0.01)
    }

    pub fn grows(self) -> bool {
        self.rate > 0.0 && !self.is_steady()
    }
}
