//! The made-up history of the sample `oversized`. As a file it would be larger than all the samples
//! together, so it is generated, from a fixed seed.

use std::f64::consts::TAU;

use crate::engine::model::units::{CORE, DAY, GIB, Seconds, Time};
use crate::usage::{Measurements, Sample, Subject, SubjectKind};

const STEP: Seconds = 15 * 60;
const GROWTH_IN_30_DAYS: f64 = 1.03;

/// How one replica of a domain behaves.
struct Habit {
    name: &'static str,
    /// The use at the busiest time of a working day, at the end of the history.
    cores: f64,
    gibibytes: f64,
    /// The hour of the day, in UTC, at which it is busiest.
    busiest_hour: f64,
    /// How many days of history it has.
    days: u64,
}

const fn habit(name: &'static str, cores: f64, gibibytes: f64) -> Habit {
    Habit { name, cores, gibibytes, busiest_hour: 14.0, days: 28 }
}

const HABITS: [Habit; 10] = [
    habit("checkout", 2.6, 10.5),
    habit("catalog", 2.4, 9.8),
    habit("orders", 3.4, 13.0),
    Habit { busiest_hour: 2.0, ..habit("reports", 4.5, 13.5) },
    habit("images", 1.7, 8.5),
    habit("sessions", 1.5, 7.5),
    habit("search", 3.4, 13.0),
    habit("ledger", 1.6, 11.0),
    habit("archive", 0.002, 2.0),
    Habit { days: 2, ..habit("preview", 1.2, 5.0) },
];

impl Habit {
    fn sample(&self, time: Time, end: Time, random: &mut fastrand::Rng) -> Sample {
        let hour = (time % DAY) as f64 / 3600.0;
        // The first day of 1970 was a Thursday.
        let is_weekend = matches!(time / DAY % 7, 2 | 3);
        let daily = 0.5 + 0.5 * ((hour - self.busiest_hour) / 24.0 * TAU).cos();
        let activity = if is_weekend { 0.5 * daily } else { daily };
        let growth = GROWTH_IN_30_DAYS.powf(-((end - time) as f64) / (30 * DAY) as f64);
        let cores = self.cores * growth * (0.3 + 0.7 * activity) * (0.9 + 0.2 * random.f64());
        let memory =
            self.gibibytes * growth * (0.75 + 0.25 * activity) * (0.98 + 0.04 * random.f64());
        Sample::new(time, Some((cores * CORE as f64) as u64), Some((memory * GIB as f64) as u64))
    }
}

/// The history up to the time `end`.
pub fn history(end: Time) -> Measurements {
    let mut random = fastrand::Rng::with_seed(1);
    let mut measurements = Measurements::default();
    for habit in &HABITS {
        let times = (end.saturating_sub(habit.days * DAY)..=end).step_by(STEP as usize);
        let samples = times.map(|time| habit.sample(time, end, &mut random)).collect();
        measurements.add(Subject::new(SubjectKind::Work, habit.name.into()), samples);
    }
    measurements
}
