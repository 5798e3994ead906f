//! Keeps the objects of one resource current, by list and then watch, as client-go's reflector
//! does.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::sources::kubernetes::api::Header;
use crate::sources::kubernetes::live::backoff::{Backoff, LONGEST_PAUSE, jittered};
use crate::sources::kubernetes::live::error::{LiveError, RequestError};
use crate::sources::kubernetes::live::list::{Freshness, Lister, escaped};
use crate::sources::kubernetes::live::mirror::{Link, Mirror, State};
use crate::sources::kubernetes::live::store::{Access, Resource};
use crate::sources::kubernetes::stream;

/// A resource that cannot be watched, or may not be listed, is asked for this often.
pub const POLL_INTERVAL: Duration = Duration::from_secs(30);
/// The server is asked to end each watch after a random time, from half of this up to all of it.
const LONGEST_WATCH: Duration = Duration::from_secs(600);
/// A watch that lasts this many seconds longer than was asked has lost its connection.
const OVERDUE_SECONDS: u64 = 15;
/// A watch that ends sooner than this without an event counts as a failure.
const SHORTEST_WATCH: Duration = Duration::from_millis(250);
/// After a watch of this length, earlier failures are forgotten.
const STEADY_WATCH: Duration = Duration::from_secs(5);
/// Two attempts never begin less than this far apart.
const SHORTEST_ROUND: Duration = Duration::from_millis(500);
/// A server that has just started refuses lists until it has read its roles. So a resource that
/// could be listed keeps its objects, as outdated, until it has been refused this often in a row.
const REFUSALS_TO_BELIEVE: u32 = 8;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
struct Event<'a> {
    r#type: String,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// How long to wait before the next attempt.
#[derive(Debug, Default, PartialEq)]
pub struct Pause {
    /// Nothing cuts this part short.
    pub at_least: Duration,
    /// A new link cuts this part short, and so does the recovery of another resource.
    pub at_most: Duration,
}

pub struct Reflector<'a> {
    mirror: &'a Mirror,
    resource: Resource,
    /// The newest version that was seen, or `None` before the first list.
    version: Option<String>,
    /// The number of the link over which a watch can go on from `version` without a new list.
    resumes_on: Option<u64>,
    backoff: Backoff,
    refusals: u32,
    /// Whether a watch has been accepted since one was last refused.
    has_watched: bool,
}

impl<'a> Reflector<'a> {
    pub fn new(mirror: &'a Mirror, resource: Resource) -> Self {
        Self {
            mirror,
            resource,
            version: None,
            resumes_on: None,
            backoff: Backoff::default(),
            refusals: 0,
            has_watched: false,
        }
    }

    /// Runs until the cluster is no longer followed.
    pub fn run(mut self) -> Option<()> {
        let Self { mirror, resource, .. } = self;
        // The nodes come first and alone, since they make the first picture.
        let can_begin = |state: &State| {
            state.link.is_some()
                && state.outage.is_none()
                && (resource == Resource::NODES || state.has_nodes())
        };
        loop {
            let link = mirror.wait_until(can_begin)?.link.clone()?;
            let began = Instant::now();
            let Pause { at_least, at_most } = self.attempt(&link);
            let recoveries = mirror.state().recoveries;
            let at_least = at_least.max(SHORTEST_ROUND.saturating_sub(began.elapsed()));
            drop(mirror.wait(at_least, |_| false)?);
            let is_cut_short =
                |state: &State| !state.is_linked_by(&link) || state.recoveries != recoveries;
            let state = mirror.wait(at_most.saturating_sub(at_least), is_cut_short)?;
            if !state.is_linked_by(&link) {
                self.backoff = Backoff::default();
            }
        }
    }

    /// Lists the resource if that is needed, and then follows one watch to its end.
    pub fn attempt(&mut self, link: &Link) -> Pause {
        let resource = self.resource;
        if self.resumes_on != Some(link.number)
            && let Some(pause) = self.list(link)
        {
            return pause;
        }
        match self.watch(link) {
            Ok(()) => {
                self.backoff = Backoff::default();
                Pause::default()
            }
            Err(error) if error.rules_out_watch() => {
                self.resumes_on = None;
                // The next list shows whether the right to list has gone too.
                if std::mem::take(&mut self.has_watched) {
                    return Pause::default();
                }
                self.note_current(link, true);
                Pause { at_most: POLL_INTERVAL, ..Pause::default() }
            }
            Err(error) => {
                // Only a list shows when the objects are current again. A server that is short of
                // capacity is spared that.
                if !error.is_too_many_requests() {
                    self.resumes_on = None;
                }
                self.fail(link, error, |cause| LiveError::CannotWatch { resource, cause })
            }
        }
    }

    /// Replaces the resource's objects. Returns a pause if no watch can follow.
    fn list(&mut self, link: &Link) -> Option<Pause> {
        let Self { mirror, resource, .. } = *self;
        let lister = Lister {
            server: &*link.server,
            resource,
            variants: &mirror.variants,
            timeout: mirror.timeout,
            on_object: &|| mirror.hear(),
        };
        let freshness = match self.version.as_deref() {
            None => Freshness::Any,
            Some("") => Freshness::Newest,
            Some(version) => Freshness::NotOlderThan(version),
        };
        let listing = match lister.list(freshness) {
            Ok(listing) => listing,
            Err(error) => {
                let explain = |cause| LiveError::CannotList { resource, cause };
                return Some(self.fail(link, error, explain));
            }
        };
        let is_listed = matches!(listing.access, Access::Listed { .. });
        let was_listed =
            matches!(mirror.state().store.access(resource), Some(Access::Listed { .. }));
        self.refusals = if was_listed && !is_listed { self.refusals + 1 } else { 0 };
        if (1..REFUSALS_TO_BELIEVE).contains(&self.refusals) {
            mirror.change(|state| state.feed(resource).current_on.take().is_some());
            return Some(Pause {
                at_least: self.backoff.next_pause(LONGEST_PAUSE),
                ..Pause::default()
            });
        }
        if is_listed {
            mirror.hear();
            self.version = Some(listing.version.clone());
            self.resumes_on = Some(link.number);
        }
        mirror.change(|state| {
            let feed = state.feed(resource);
            feed.current_on = Some(link.number);
            feed.is_polled &= is_listed;
            feed.listed_at = Some(SystemTime::now());
            if let Some(LiveError::CannotList { .. }) = feed.failure.take() {
                state.recoveries += 1;
            }
            state.store.replace(resource, listing)
        });
        (!is_listed).then(|| Pause { at_most: POLL_INTERVAL, ..Pause::default() })
    }

    fn note_current(&self, link: &Link, is_polled: bool) {
        self.mirror.change(|state| {
            let feed = state.feed(self.resource);
            feed.current_on = Some(link.number);
            feed.failure = None;
            std::mem::replace(&mut feed.is_polled, is_polled) != is_polled
        });
    }

    fn fail(
        &mut self,
        link: &Link,
        error: RequestError,
        explain: impl FnOnce(Arc<RequestError>) -> LiveError,
    ) -> Pause {
        let at_least = error.retry_after().min(LONGEST_RETRY_AFTER);
        self.mirror.change(|state| {
            state.feed(self.resource).current_on = None;
            // Giving up a link breaks its requests, and their errors would hide the true cause.
            if state.is_linked_by(link) {
                if error.concerns_connection() {
                    state.outage = Some(LiveError::Disconnected(error.into()));
                } else if self.resource == Resource::NODES && error.is_forbidden() {
                    // Some gateways answer an expired login in this way, so the proxy starts anew.
                    state.outage = Some(explain(error.into()));
                } else if !error.is_expired() {
                    state.feed(self.resource).failure = Some(explain(error.into()));
                }
            }
            false
        });
        Pause { at_least, at_most: self.backoff.next_pause(LONGEST_PAUSE) }
    }

    /// Applies events until the watch ends. If it ends without an error, the next can resume it.
    fn watch(&mut self, link: &Link) -> Result<(), RequestError> {
        if !link.server.can_watch() {
            return Err(RequestError::NoProxy);
        }
        let seconds = jittered(LONGEST_WATCH, 0.5).as_secs();
        let path = format!(
            "{}?watch=true&resourceVersion={}&allowWatchBookmarks=true&timeoutSeconds={seconds}",
            self.resource.path(),
            escaped(self.version.as_deref().unwrap_or_default()),
        );
        let began = Instant::now();
        let mut body = match link.server.get(&path, seconds + OVERDUE_SECONDS) {
            Ok(response) => response.body,
            // Some gateways hold back the head of a response until its first event.
            Err(RequestError::TimedOut(_)) => return Ok(()),
            Err(error) => return Err(error),
        };
        self.has_watched = true;
        self.note_current(link, false);
        let mut has_events = false;
        let error = loop {
            match body.value(|json| self.apply(json)) {
                Ok(None) => has_events = true,
                Ok(Some(error)) | Err(error) => break error,
            }
        };
        if began.elapsed() >= STEADY_WATCH {
            self.backoff = Backoff::default();
        }
        match error {
            // An event that was cut off has not moved the version, so it comes again.
            RequestError::CutOff | RequestError::Broken(_) | RequestError::TimedOut(_) => {
                let is_short = !has_events && began.elapsed() < SHORTEST_WATCH;
                if is_short { Err(RequestError::ShortWatch) } else { Ok(()) }
            }
            error => Err(error),
        }
    }

    /// Applies one event, or returns the error that the event reports.
    fn apply(&mut self, json: &str) -> serde_json::Result<Option<RequestError>> {
        let Self { mirror, resource, .. } = *self;
        let Event { r#type, object } = serde_json::from_str(json)?;
        let object = object.get();
        match r#type.as_str() {
            "ERROR" => {
                return Ok(Some(RequestError::of_status(
                    &serde_json::from_str(object)?,
                    None,
                    None,
                )));
            }
            "ADDED" | "MODIFIED" | "DELETED" => {
                stream::parse_object(object, resource.kind_name(), &mut |parsed| {
                    let (key, object) = resource.reduce(parsed, &mirror.variants);
                    mirror.change_objects(|store| {
                        if r#type == "DELETED" {
                            store.remove(&key)
                        } else {
                            store.put(key, object)
                        }
                    });
                })?;
            }
            // A bookmark only moves the version.
            _ => {}
        }
        let version = serde_json::from_str::<Header>(object)?.metadata.resource_version;
        if !version.is_empty() {
            self.version = Some(version);
        }
        mirror.hear();
        Ok(None)
    }
}
