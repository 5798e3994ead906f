//! Works out the time that `sbatch --begin` names. As in Slurm, a time of day or a date with no
//! year means the next one to come.

use jiff::civil::{Date, Time as TimeOfDay};

use crate::engine::Cluster;
use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::units::{DAY, Seconds, Time};

const UNITS: [(&str, Seconds); 5] =
    [("second", 1), ("minute", 60), ("hour", 3600), ("day", DAY), ("week", 7 * DAY)];

const NAMED_HOURS: [(&str, i8); 5] =
    [("midnight", 0), ("elevenses", 11), ("noon", 12), ("fika", 15), ("teatime", 16)];

/// Splits a text after the digits that it begins with.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

/// Reads the text after `now`, such as `+90` or `+2hours`. A time in the past counts as no delay.
fn delay(text: &str) -> Option<Seconds> {
    let text = text.replace(' ', "");
    if text.is_empty() {
        return Some(0);
    }
    let (count, unit) = split_digits(text.strip_prefix(['+', '-'])?);
    let count: u64 = count.parse().ok()?;
    let is_unit = |name: &str| name == unit.strip_suffix('s').unwrap_or(unit);
    let length = if unit.is_empty() { 1 } else { UNITS.iter().find(|(name, _)| is_unit(name))?.1 };
    Some(if text.starts_with('-') { 0 } else { count.saturating_mul(length) })
}

/// Reads `16:00`, `4:00:30pm` or `noon`.
fn time_of_day(text: &str) -> Option<TimeOfDay> {
    if let Some(&(_, hour)) = NAMED_HOURS.iter().find(|(name, _)| *name == text) {
        return TimeOfDay::new(hour, 0, 0, 0).ok();
    }
    let digits = text.trim_end_matches(char::is_alphabetic);
    let parts: Option<Vec<i8>> = digits.trim().split(':').map(|part| part.parse().ok()).collect();
    let (hour, minute, second) = match parts?[..] {
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match (&text[digits.len()..], hour) {
        ("", _) => hour,
        ("am", 0..=12) => hour % 12,
        ("pm", 0..=12) => hour % 12 + 12,
        _ => return None,
    };
    TimeOfDay::new(hour, minute, second, 0).ok()
}

/// A date whose year may be left out.
struct StatedDate {
    year: Option<i16>,
    month: i8,
    day: i8,
}

impl From<Date> for StatedDate {
    fn from(date: Date) -> Self {
        Self { year: Some(date.year()), month: date.month(), day: date.day() }
    }
}

/// Reads the date that a text begins with, and returns the rest too. It is `today`, `tomorrow`,
/// `2026-03-02`, or a month, a day and perhaps a year, as in `03/02/26`, `03.02` or `0302`.
fn split_date(text: &str, today: Date) -> Option<(StatedDate, &str)> {
    for (word, date) in [("today", today), ("tomorrow", today.tomorrow().ok()?)] {
        if let Some(rest) = text.strip_prefix(word) {
            return Some((date.into(), rest));
        }
    }
    if let Some((date, rest)) = text.split_at_checked("2026-03-02".len())
        && let Ok(date) = date.parse::<Date>()
    {
        return Some((date.into(), rest));
    }
    let (date, rest) = text.split_at(text.find([' ', '-', 't']).unwrap_or(text.len()));
    let parts: Vec<&str> = if date.contains(['/', '.']) {
        date.split(['/', '.']).collect()
    } else {
        (0..date.len()).step_by(2).map(|at| date.get(at..at + 2)).collect::<Option<_>>()?
    };
    let numbers: Option<Vec<i8>> = parts.iter().map(|part| part.parse().ok()).collect();
    match numbers?[..] {
        [month, day] => Some((StatedDate { year: None, month, day }, rest)),
        [month, day, year] => {
            Some((StatedDate { year: Some(2000 + i16::from(year)), month, day }, rest))
        }
        _ => None,
    }
}

impl Cluster {
    /// The time of the request's `--begin`, if the model holds the job until then. A form that is
    /// not known is not modelled. Nor is a job with `--hold`, which its arrival would release.
    pub fn begin_time(&self, request: &SbatchRequest) -> Option<Time> {
        let text = request.begin.as_ref().filter(|_| !request.hold)?;
        let time = self.read_begin(&text.trim().to_ascii_lowercase())?;
        Some(time.max(self.now())).filter(|&time| time <= LAST_TIME)
    }

    fn read_begin(&self, text: &str) -> Option<Time> {
        if let Some(seconds) = text.strip_prefix("uts") {
            return seconds.parse().ok();
        }
        if let Some(rest) = text.strip_prefix("now") {
            return Some(self.now().saturating_add(delay(rest)?));
        }
        let zone = self.settings.local_zone();
        let now = self.settings.clock.local_datetime();
        // Slurm compares only the minutes.
        let is_to_come = |date: Date, time: TimeOfDay| {
            (date, time.hour(), time.minute()) > (now.date(), now.hour(), now.minute())
        };
        if let Some(time) = time_of_day(text) {
            let date = if is_to_come(now.date(), time) {
                now.date()
            } else {
                now.date().tomorrow().ok()?
            };
            return Some(zone.time_of(date.to_datetime(time)));
        }
        let (StatedDate { year, month, day }, rest) = split_date(text, now.date())?;
        let time = match rest.trim_start_matches([' ', '-']) {
            "" => TimeOfDay::midnight(),
            rest => time_of_day(rest).or_else(|| time_of_day(rest.strip_prefix('t')?))?,
        };
        let mut date = Date::new(year.unwrap_or(now.year()), month, day).ok()?;
        if year.is_none() && !is_to_come(date, time) {
            date = Date::new(now.year() + 1, month, day).ok()?;
        }
        Some(zone.time_of(date.to_datetime(time)))
    }
}
