//! Reads the real time. The engine never does, so that its answers depend only on its input.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use crate::engine::model::units::Clock;

/// The present time to the second, in UTC.
pub fn now() -> Clock {
    Clock { now: u64::try_from(Timestamp::now().as_second()).unwrap_or(0), offset_minutes: 0 }
}

/// Converts a time of the model to the type in which the file system reports when a file was
/// modified.
pub fn system_time(clock: Clock) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(clock.now)
}
