//! The size that one history of use calls for.
//!
//! CPU is the 95th percentile plus 10%. Work that briefly wants more CPU only runs more slowly.
//! Memory is the peak plus 20% and 64 MiB, because work that runs out of memory is killed.

use crate::engine::model::units::{Bytes, CORE, DAY, HOUR, MIB, Milli, Seconds, Time};
use crate::usage::{History, Metric};

pub const CPU_PERCENTILE: u64 = 95;
pub const CPU_MARGIN_PERCENT: u64 = 10;
pub const MEMORY_MARGIN_PERCENT: u64 = 20;
/// Small work varies by more than a percentage of its size would allow for.
pub const MEMORY_MARGIN: Bytes = 64 * MIB;

/// A history must cover a week, since most work is quiet on some days.
pub const LEAST_SPAN: Seconds = 7 * DAY;
/// It must also have samples in this many different hours, or it could have missed every busy one.
pub const LEAST_HOURS: usize = 100;
/// After a silence, a history goes on only once it has samples in this many hours.
const HOURS_TO_RESUME: usize = 24;

/// A request is lowered only by this percentage or more, since a resize restarts the work. Memory
/// is raised only if less than this percentage is to spare above the peak.
const LEAST_CHANGE_PERCENT: u64 = 10;
/// CPU is also sized for this last part of a longer history, in which a recent rise would be lost.
const RECENT: Seconds = 14 * DAY;

/// Memory is climbing if all but one of this many last days had a higher peak than any before.
const CLIMB_DAYS: usize = 6;
/// A size must outlast this many days of such a climb.
const DAYS_TO_LAST: u64 = 30;

/// The steps in which sizes are set.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    pub cpu: Milli,
    pub memory: Bytes,
}

impl Steps {
    pub const FINE: Self = Self { cpu: 10, memory: 16 * MIB };
    pub const WHOLE_THREADS: Self = Self { cpu: CORE, ..Self::FINE };
    pub const VM: Self = Self { cpu: CORE, memory: 256 * MIB };
}

/// The use that a request must cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    pub metric: Metric,
    /// The 95th percentile of CPU, or the peak of memory.
    pub level: u64,
    pub peak: u64,
}

fn plus_percent(amount: u64, percent: u64) -> u64 {
    amount.saturating_mul(100 + percent).div_ceil(100)
}

/// The period in which a history has seen its work.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    first: Time,
    pub last: Time,
    /// The number of different hours that have a sample.
    hours: usize,
}

impl Coverage {
    /// A few samples after more than a day of silence are left out. Otherwise one present reading
    /// would make a short history seem long, and an old one seem current.
    pub fn of(history: History<'_>, metric: Metric) -> Option<Self> {
        let mut times = history.values(metric).map(|(time, _)| time);
        let first = times.next()?;
        let mut all = Self { first, last: first, hours: 1 };
        let mut before_silence = None;
        for time in times {
            if time > all.last + DAY {
                before_silence = Some(all);
            }
            all.hours += usize::from(time / HOUR != all.last / HOUR);
            all.last = time;
        }
        match before_silence {
            Some(before) if all.hours - before.hours < HOURS_TO_RESUME => Some(before),
            _ => Some(all),
        }
    }

    pub fn is_long_enough(self) -> bool {
        // A week of hourly samples spans an hour less than a week.
        self.last - self.first + HOUR >= LEAST_SPAN && self.hours >= LEAST_HOURS
    }
}

/// Whether the history has seen enough of the work to size it.
pub fn is_long_enough(history: History<'_>, metric: Metric) -> bool {
    Coverage::of(history, metric).is_some_and(Coverage::is_long_enough)
}

/// Whether memory is still climbing, so fast that it would soon pass `size`.
pub fn outgrows(history: History<'_>, size: Bytes) -> bool {
    let Some(end) = Coverage::of(history, Metric::Memory).map(|it| it.last) else { return false };
    // The highest use so far, at the end of each of the last days. The newest comes first.
    let mut records = [0; CLIMB_DAYS + 1];
    for (time, value) in history.values(Metric::Memory) {
        let age = (end.saturating_sub(time) / DAY) as usize;
        for record in &mut records[..=age.min(CLIMB_DAYS)] {
            *record = value.max(*record);
        }
    }
    let days_with_record = records.windows(2).filter(|pair| pair[0] > pair[1]).count();
    let daily_rise = (records[0] - records[CLIMB_DAYS]) / CLIMB_DAYS as u64;
    days_with_record + 1 >= CLIMB_DAYS
        && records[0].saturating_add(daily_rise.saturating_mul(DAYS_TO_LAST)) > size
}

/// The use of the busiest replica in each minute. All replicas get one size, so a leader's use must
/// not be lost among that of its followers.
fn busiest_by_minute(history: History<'_>, metric: Metric) -> Vec<(Time, u64)> {
    let mut minutes: Vec<(Time, u64)> = Vec::new();
    for (time, value) in history.values(metric) {
        match minutes.last_mut() {
            Some((start, busiest)) if *start / 60 == time / 60 => *busiest = value.max(*busiest),
            _ => minutes.push((time, value)),
        }
    }
    minutes
}

fn cpu_percentile(minutes: &[(Time, u64)]) -> Option<u64> {
    let mut values: Vec<_> = minutes.iter().map(|&(_, value)| value).collect();
    let rank = values.len() * CPU_PERCENTILE as usize / 100;
    (rank < values.len()).then(|| *values.select_nth_unstable(rank).1)
}

impl Need {
    /// `None` if the metric was never measured. It does not ask whether the history is long enough.
    pub fn of(history: History<'_>, metric: Metric) -> Option<Self> {
        let peak = history.summary(metric)?.peak;
        let level = match metric {
            Metric::Memory => peak,
            Metric::Cpu => {
                let minutes = busiest_by_minute(history, metric);
                let end = Coverage::of(history, metric)?.last;
                let first_recent = minutes.partition_point(|&(time, _)| time + RECENT < end);
                cpu_percentile(&minutes).max(cpu_percentile(&minutes[first_recent..]))?
            }
        };
        Some(Self { metric, level, peak })
    }

    /// The level with its margin, rounded up to a whole step.
    pub fn size(self, steps: Steps) -> u64 {
        let (size, step) = match self.metric {
            Metric::Cpu => (plus_percent(self.level, CPU_MARGIN_PERCENT), steps.cpu),
            Metric::Memory => {
                let size = plus_percent(self.level, MEMORY_MARGIN_PERCENT);
                (size.saturating_add(MEMORY_MARGIN), steps.memory)
            }
        };
        size.div_ceil(step).max(1).saturating_mul(step)
    }

    /// Whether a request is so far from the need that it should become `size`, which is
    /// [`Self::size`] within any bounds that the work has.
    pub fn calls_for_change(self, request: u64, size: u64) -> bool {
        if size <= request {
            return size < request && size <= request - request * LEAST_CHANGE_PERCENT / 100;
        }
        request == 0 || self.is_more_than(request)
    }

    /// Whether a request is too small. Memory must have a little to spare.
    pub fn is_more_than(self, request: u64) -> bool {
        match self.metric {
            Metric::Cpu => request < self.level,
            Metric::Memory => request < plus_percent(self.level, LEAST_CHANGE_PERCENT),
        }
    }
}
