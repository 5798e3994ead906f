//! Decides when a source is read again, and knows how old the last reading is. It reads nothing
//! itself, and has no thread or timer.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::sources::{OnChange, Subscription};
use crate::workspace::{Origin, Source, WorkspaceError};

/// Changes that come within this time of an update are taken together in the next one.
const SHORTEST_REST: Duration = Duration::from_millis(200);
/// A change should be on the screen within this time.
const LATENCY: Duration = Duration::from_millis(850);
/// A polled source is left alone for this many times as long as it took to answer.
const REST_PER_POLL: u32 = 10;
/// After failures, the time between two polls doubles up to this.
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

/// The part of a follower that the source's own threads reach.
#[derive(Default)]
struct Bell {
    /// When the source first announced a change that no reading has begun to fetch.
    rung_at: Option<SystemTime>,
    wake: Option<OnChange>,
}

fn lock(bell: &Mutex<Bell>) -> MutexGuard<'_, Bell> {
    bell.lock().unwrap_or_else(PoisonError::into_inner)
}

fn ring(bell: &Mutex<Bell>) {
    let mut bell = lock(bell);
    if bell.rung_at.is_none() {
        bell.rung_at = Some(SystemTime::now());
        if let Some(wake) = &bell.wake {
            wake();
        }
    }
}

pub struct Follower {
    origin: Origin,
    subscription: Subscription,
    bell: Arc<Mutex<Bell>>,
    not_before: Instant,
    /// The time of the oldest change that a reading has begun to fetch, but that the workspace
    /// does not have.
    missed_since: Option<SystemTime>,
    /// Why the last reading failed, if it did.
    failure: Option<String>,
    failures_in_a_row: u32,
}

/// How long to leave a watched source alone, after an update that took `cost`. A change that just
/// misses one update waits for it, for the rest, and for the next. The rest is as long as
/// [`LATENCY`] allows, but updates never take more than half of the time.
fn rest_after_update(cost: Duration) -> Duration {
    let within_latency = LATENCY.saturating_sub(2 * cost).min(10 * cost);
    within_latency.max(cost).max(SHORTEST_REST)
}

impl Follower {
    /// Starts to listen to the origin. Call this before the origin is opened, so that no change is
    /// missed. Returns `None` for an origin that cannot change, such as a sample.
    pub fn start(origin: &Origin) -> Option<Self> {
        let bell = Arc::new(Mutex::new(Bell::default()));
        let for_source = bell.clone();
        let subscription = origin.subscribe(Arc::new(move || ring(&for_source)))?;
        let first_rest = match subscription {
            Subscription::Poll(interval) => interval,
            Subscription::Watch(_) => Duration::ZERO,
        };
        Some(Self {
            origin: origin.clone(),
            subscription,
            bell,
            not_before: Instant::now() + first_rest,
            missed_since: None,
            failure: None,
            failures_in_a_row: 0,
        })
    }

    /// Has `wake` called, on another thread, whenever [`Self::due`] changes by itself.
    pub fn wake_with(&self, wake: OnChange) {
        lock(&self.bell).wake = Some(wake);
    }

    /// When the next reading should begin, or `None` until the source announces a change.
    pub fn due(&self) -> Option<Instant> {
        let is_polled = matches!(self.subscription, Subscription::Poll(_));
        (is_polled || lock(&self.bell).rung_at.is_some()).then_some(self.not_before)
    }

    /// Asks for another reading, as if the source had announced a change.
    pub fn read_again(&self) {
        ring(&self.bell);
    }

    /// Notes that a reading begins, which will hold every change so far.
    pub fn begin(&mut self) {
        let rung_at = lock(&self.bell).rung_at.take();
        self.missed_since = self.missed_since.or(rung_at);
    }

    /// Notes that the workspace has the reading, and that reading and preparing it took `cost`.
    pub fn succeed(&mut self, now: Instant, cost: Duration) {
        self.missed_since = None;
        self.failure = None;
        self.failures_in_a_row = 0;
        self.rest(now, cost);
    }

    /// Notes that the reading failed. A watched source retries by itself, and announces the result.
    pub fn fail(&mut self, now: Instant, cost: Duration, error: &WorkspaceError) {
        if let Origin::Live(live) = &self.origin {
            self.missed_since = self.missed_since.into_iter().chain(live.last_heard()).min();
        }
        self.failure = Some(error.to_string());
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        self.rest(now, cost);
    }

    fn rest(&mut self, now: Instant, cost: Duration) {
        self.not_before = now
            + match self.subscription {
                Subscription::Watch(_) => rest_after_update(cost.min(LATENCY * 10)),
                Subscription::Poll(interval) => {
                    let backoff = interval * 2_u32.pow(self.failures_in_a_row.min(8));
                    interval.max(cost * REST_PER_POLL).max(backoff.min(LONGEST_BACKOFF))
                }
            };
    }

    /// Why the source cannot be read, while it cannot.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// The last time at which the workspace of `source` was known to match the real thing, or
    /// `None` if it still does.
    pub fn current_until(&self, source: &Source) -> Option<SystemTime> {
        match self.subscription {
            Subscription::Poll(_) => Some(source.taken),
            // `refresh` may have read the source since the change.
            Subscription::Watch(_) => {
                Some(self.missed_since.or(lock(&self.bell).rung_at)?.max(source.taken))
            }
        }
    }
}
