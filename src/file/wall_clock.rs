//! Reads the real time and this machine's time zone. The engine never does, so that its answers
//! depend only on its input.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::Clock;

/// The present time to the second, in UTC.
pub fn now() -> Clock {
    Clock::utc(u64::try_from(Timestamp::now().as_second()).unwrap_or(0))
}

/// The zone of `TZ`, or else of this machine. As in the C library, it is UTC if neither names one.
pub fn local_zone() -> TimeZone {
    jiff::tz::TimeZone::try_system().map(TimeZone).unwrap_or_default()
}

/// Converts a time of the model to the type in which the file system reports when a file was
/// modified.
pub fn system_time(clock: Clock) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(clock.now)
}

/// The present time to the second, in this machine's time zone.
pub fn local_now() -> Clock {
    local_zone().clock(now().now)
}
