//! The real time, which the engine never reads.

use std::time::{Duration, SystemTime};

use crate::engine::units::Clock;

/// To the second, in UTC.
pub fn now() -> Clock {
    Clock { now: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(), offset_minutes: 0 }
}

pub fn system_time(clock: Clock) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(clock.now)
}
