//! A cluster's time zone, which converts between instants and local times.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::units::{Clock, Time};

/// A file can state no larger offset.
const MAX_OFFSET_MINUTES: i32 = 24 * 60 - 1;

/// The rules of a time zone. They are all in memory, so no method reads a file.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeZone(pub jiff::tz::TimeZone);

impl Default for TimeZone {
    fn default() -> Self {
        Self(jiff::tz::TimeZone::UTC)
    }
}

fn timestamp(time: Time) -> Timestamp {
    let seconds = i64::try_from(time).unwrap_or(i64::MAX);
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)
}

fn time(timestamp: Timestamp) -> Time {
    u64::try_from(timestamp.as_second()).unwrap_or(0).min(LAST_TIME)
}

impl Clock {
    /// The date and time that a wall clock shows.
    pub fn local_datetime(self) -> DateTime {
        Offset::UTC.to_datetime(timestamp(self.local()))
    }
}

impl TimeZone {
    /// The zone that always has the offset of this clock.
    pub fn fixed_as(clock: Clock) -> Self {
        let seconds = i32::from(clock.offset_minutes.unwrap_or(0)) * 60;
        Self(Offset::from_seconds(seconds).unwrap_or(Offset::UTC).to_time_zone())
    }

    /// An instant with the offset that the zone has then.
    pub fn clock(&self, now: Time) -> Clock {
        let minutes = self.0.to_offset(timestamp(now)).seconds() / 60;
        let minutes = minutes.clamp(-MAX_OFFSET_MINUTES, MAX_OFFSET_MINUTES);
        Clock { now, offset_minutes: Some(minutes as i16) }
    }

    /// The instant of a local time. If the clocks go back and show it twice, this is the first. If
    /// they go forward and skip it, it moves forward with them.
    pub fn time_of(&self, local: DateTime) -> Time {
        self.0.to_ambiguous_timestamp(local).compatible().map_or(LAST_TIME, time)
    }

    /// Takes a clock that has no offset as a local time of this zone.
    pub fn resolve(&self, clock: Clock) -> Clock {
        match clock.offset_minutes {
            Some(_) => clock,
            None => self.clock(self.time_of(clock.local_datetime())),
        }
    }

    /// The second instant that has the same local time as `first`, in the hour that is repeated
    /// when the clocks go back. At any other time, it is `first` itself.
    pub fn repeat_of(&self, first: Time) -> Time {
        let local = self.0.to_datetime(timestamp(first));
        self.0.to_ambiguous_timestamp(local).later().map_or(first, time)
    }

    /// Of `first` and its repeat, the one that is nearer to `expected`.
    pub fn nearest_reading(&self, first: Time, expected: Time) -> Time {
        let second = self.repeat_of(first);
        if second.abs_diff(expected) < first.abs_diff(expected) { second } else { first }
    }

    /// When the clocks are next changed.
    pub fn next_change(&self, after: Time) -> Option<Time> {
        let change = self.0.following(timestamp(after)).next()?;
        Some(time(change.timestamp())).filter(|&at| at > after)
    }
}
