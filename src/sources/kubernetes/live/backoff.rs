//! Pauses that grow while something keeps failing.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A random time from `longest * share` up to `longest`, so that many clients of one server do not
/// act in step.
pub fn jittered(longest: Duration, share: f64) -> Duration {
    let random = fastrand::Rng::with_seed(RandomState::new().hash_one(())).f64();
    longest.mul_f64(share + (1.0 - share) * random)
}

#[derive(Default)]
pub struct Backoff {
    last: Duration,
}

impl Backoff {
    pub fn next_pause(&mut self, longest: Duration) -> Duration {
        self.last = (self.last * 3 / 2).max(FIRST_PAUSE).min(longest);
        jittered(self.last, 0.75)
    }
}
