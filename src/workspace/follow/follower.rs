//! Decides when a source is read again, and knows how old the last reading is. It reads nothing
//! itself, and has no thread or timer.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::sources::{OnChange, Subscription};
use crate::workspace::follow::files::WatchedFiles;
use crate::workspace::follow::reader::Reader;
use crate::workspace::{Origin, Source, WorkspaceError};

/// Changes that come within this time of an update are taken together in the next one.
const SHORTEST_REST: Duration = Duration::from_millis(200);
/// A change should be on the screen within this time.
const LATENCY: Duration = Duration::from_millis(750);
/// A polled source is left alone for this many times as long as it took to answer.
const REST_PER_POLL: u32 = 10;
/// The same after a failure. It is lower, since Slurm's commands try for seconds to reach a
/// controller that is only restarting, and further failures add their own backoff.
const REST_PER_FAILED_POLL: u32 = 3;
/// However slowly a polled source answers, it is asked again after this long.
const LONGEST_POLL_REST: Duration = Duration::from_secs(600);
/// A file that could not be read is tried again after this long even if it has not changed, since
/// the cause may have been the disk or the network.
const FILE_RETRY: Duration = Duration::from_secs(30);
/// After failures, the time between two attempts doubles up to this.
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
    /// The files that the origin is read from, if it is not a running system.
    files: Option<Arc<WatchedFiles>>,
    bell: Arc<Mutex<Bell>>,
    /// Takes the reading that began last.
    reader: Reader,
    not_before: Instant,
    /// The time of the oldest change that a reading has begun to fetch, but that the workspace
    /// does not have.
    missed_since: Option<SystemTime>,
    /// Why the last reading failed, if it did.
    failure: Option<String>,
    failures_in_a_row: u32,
    last_cost: Duration,
}

/// How long to leave a watched source alone, after an update that took `cost`. A change that just
/// misses one update waits for it, for the rest, and for the next. The rest is as long as
/// [`LATENCY`] allows, but updates never take more than half of the time.
fn rest_after_update(cost: Duration) -> Duration {
    let within_latency = LATENCY.saturating_sub(2 * cost).min(10 * cost);
    within_latency.max(cost).max(SHORTEST_REST)
}

/// A time that starts at `first`, and doubles with each further failure.
fn backoff(first: Duration, failures_in_a_row: u32) -> Duration {
    let factor = 2_u32.saturating_pow(failures_in_a_row.saturating_sub(1));
    first.saturating_mul(factor).min(LONGEST_BACKOFF)
}

/// An error's text, with the cause on its first line. A client's own words follow a colon on the
/// next line, where a status bar would not show them.
fn with_cause_first(error: &WorkspaceError) -> String {
    let text = error.to_string();
    match text.split_once('\n') {
        Some((lead, rest)) if lead.ends_with(':') => format!("{lead} {}", rest.trim_start()),
        Some(_) | None => text,
    }
}

impl Follower {
    /// Starts to listen to the origin. Call this before the origin is opened, so that no change is
    /// missed. Returns `None` for an origin that cannot change, such as a sample.
    pub fn start(origin: &Origin) -> Option<Self> {
        let bell = Arc::new(Mutex::new(Bell::default()));
        let for_source = bell.clone();
        let on_change: OnChange = Arc::new(move || ring(&for_source));
        let (files, subscription) = match origin {
            Origin::Sample(_) => return None,
            Origin::Live(live) if live.files().is_empty() => (None, live.subscribe(on_change)),
            Origin::File(_) | Origin::Live(_) => {
                let (files, subscription) = WatchedFiles::start(origin.files(), on_change)?;
                (Some(files), subscription)
            }
        };
        let first_rest = match subscription {
            Subscription::Poll(interval) => interval,
            Subscription::Watch(_) => Duration::ZERO,
        };
        Some(Self {
            origin: origin.clone(),
            subscription,
            files,
            bell,
            reader: Reader::default(),
            not_before: Instant::now() + first_rest,
            missed_since: None,
            failure: None,
            failures_in_a_row: 0,
            last_cost: Duration::ZERO,
        })
    }

    /// Has `wake` called, on another thread, whenever [`Self::due`] changes by itself.
    pub fn wake_with(&self, wake: OnChange) {
        lock(&self.bell).wake = Some(wake);
    }

    /// When the next reading should begin, or `None` until the source announces a change.
    pub fn due(&self) -> Option<Instant> {
        if let Subscription::Poll(interval) = self.subscription {
            Some(self.not_before.max(self.rested_at(interval).unwrap_or(self.not_before)))
        } else if lock(&self.bell).rung_at.is_some() {
            Some(self.not_before)
        } else if self.files.is_some() && self.failure.is_some() {
            Some(self.not_before + backoff(FILE_RETRY, self.failures_in_a_row))
        } else {
            None
        }
    }

    /// How long to leave a polled source alone, after it `took` that long to answer or to fail.
    fn rest_after_poll(&self, interval: Duration, took: Duration) -> Duration {
        let factor = if self.failure.is_some() { REST_PER_FAILED_POLL } else { REST_PER_POLL };
        took.saturating_mul(factor).min(LONGEST_POLL_REST).max(interval)
    }

    /// When a polled system has rested from the last time that it was asked. Opening and `refresh`
    /// ask it too, and so does a reading that is then dropped.
    fn rested_at(&self, interval: Duration) -> Option<Instant> {
        let Origin::Live(live) = &self.origin else { return None };
        let asked = live.last_asked()?;
        Some(asked.end + self.rest_after_poll(interval, asked.end - asked.start))
    }

    /// Asks for another reading, as if the source had announced a change.
    pub fn read_again(&self) {
        ring(&self.bell);
    }

    /// Notes that a reading begins, which will hold every change so far. Returns the reader that
    /// must take it.
    pub fn begin(&mut self) -> Reader {
        let rung_at = lock(&self.bell).rung_at.take();
        self.missed_since = self.missed_since.or(rung_at);
        self.reader = Reader::new(self.files.clone());
        self.reader.clone()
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
        self.failure = Some(with_cause_first(error));
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        self.rest(now, cost);
    }

    fn rest(&mut self, now: Instant, cost: Duration) {
        let cost = cost.saturating_sub(self.reader.waited());
        // One slow reading has mostly waited, as for a first list, and says little of the next.
        let usual_cost = cost.min(std::mem::replace(&mut self.last_cost, cost));
        self.not_before = now
            + match self.subscription {
                Subscription::Watch(_) => rest_after_update(usual_cost.min(LATENCY * 10)),
                Subscription::Poll(interval) => {
                    let backoff = backoff(interval, self.failures_in_a_row);
                    self.rest_after_poll(interval, cost).max(backoff)
                }
            };
    }

    /// Why the source cannot be read, while it cannot. The first line makes sense by itself.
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

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::engine::{CancelToken, System};
    use crate::sources::{LiveSource, Snapshot, SourceError};

    const FAILURE: WorkspaceError = WorkspaceError::Cancelled;

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    #[derive(Debug, Default)]
    struct StandIn {
        is_watched: bool,
        asked: Mutex<Option<Range<Instant>>>,
    }

    impl LiveSource for StandIn {
        fn system(&self) -> System {
            System::Slurm
        }

        fn snapshot(&self, _: &CancelToken) -> Result<Snapshot, SourceError> {
            unreachable!("a follower reads nothing")
        }

        fn subscribe(&self, _: OnChange) -> Subscription {
            if self.is_watched {
                Subscription::Watch(Box::new(()))
            } else {
                Subscription::Poll(seconds(30))
            }
        }

        fn last_asked(&self) -> Option<Range<Instant>> {
            self.asked.lock().unwrap().clone()
        }
    }

    fn follow(source: &Arc<StandIn>) -> (Follower, Instant) {
        (Follower::start(&Origin::Live(source.clone())).unwrap(), Instant::now())
    }

    #[test]
    fn a_slow_source_is_polled_less_often() {
        let (mut follower, now) = follow(&Arc::default());
        for (cost, rest) in [(0, 30), (3, 30), (8, 80), (120, 600), (1, 30)] {
            follower.succeed(now, seconds(cost));
            assert_eq!(follower.due(), Some(now + seconds(rest)));
        }
    }

    #[test]
    fn failures_double_the_rest_until_a_poll_works() {
        let (mut follower, now) = follow(&Arc::default());
        for rest in [30, 60, 120, 240].into_iter().chain([300; 40]) {
            follower.fail(now, Duration::ZERO, &FAILURE);
            follower.read_again();
            assert_eq!(follower.due(), Some(now + seconds(rest)));
        }
        assert_eq!(follower.failure(), Some("cancelled"));
        follower.succeed(now, Duration::ZERO);
        assert_eq!((follower.due(), follower.failure()), (Some(now + seconds(30)), None));
    }

    #[test]
    fn a_timeout_earns_a_longer_rest_than_a_controller_that_is_down() {
        for (cost, rest) in [(9, 30), (120, 360)] {
            let (mut follower, now) = follow(&Arc::default());
            follower.fail(now, seconds(cost), &FAILURE);
            assert_eq!(follower.due(), Some(now + seconds(rest)));
        }
    }

    #[test]
    fn a_poll_rests_from_an_opening_or_a_refresh_too() {
        let source = Arc::<StandIn>::default();
        let (follower, now) = follow(&source);
        *source.asked.lock().unwrap() = Some(now..now + seconds(20));
        assert_eq!(follower.due(), Some(now + seconds(220)));
        *source.asked.lock().unwrap() = Some(now + seconds(100)..now + seconds(101));
        assert_eq!(follower.due(), Some(now + seconds(131)));
    }

    #[test]
    fn a_watched_source_is_read_only_for_a_change_and_also_for_one_during_a_reading() {
        let (mut follower, now) =
            follow(&StandIn { is_watched: true, ..StandIn::default() }.into());
        assert_eq!(follower.due(), None);
        follower.read_again();
        assert!(follower.due().is_some_and(|due| due <= now));
        follower.begin();
        follower.fail(now, Duration::ZERO, &FAILURE);
        assert_eq!(follower.due(), None);
        follower.begin();
        follower.read_again();
        follower.succeed(now, seconds(2));
        assert_eq!(follower.due(), Some(now + SHORTEST_REST));
        follower.succeed(now, seconds(2));
        assert_eq!(follower.due(), Some(now + seconds(2)));
    }

    #[test]
    fn a_file_that_failed_is_tried_again_without_a_change() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut follower = Follower::start(&Origin::File(file.path().into())).unwrap();
        let now = Instant::now();
        follower.fail(now, Duration::ZERO, &FAILURE);
        assert_eq!(follower.due(), Some(now + rest_after_update(Duration::ZERO) + FILE_RETRY));
        follower.succeed(now, Duration::ZERO);
        assert_eq!(follower.due(), None);
    }
}
