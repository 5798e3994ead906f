//! The state that the threads of a followed cluster share: its objects, the connection, and whether
//! the objects are current.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::engine::CancelToken;
use crate::engine::model::units::Seconds;
use crate::sources::OnChange;
use crate::sources::kubernetes::live::error::LiveError;
use crate::sources::kubernetes::live::server::Server;
use crate::sources::kubernetes::live::store::{Resource, Store};
use crate::sources::kubernetes::reduced::Variants;
use crate::usage::Measurements;

/// A server that is taken to work. After each outage there is a new link, with the next number.
#[derive(Clone)]
pub struct Link {
    pub server: Arc<dyn Server>,
    pub number: u64,
}

/// How well one resource is followed.
#[derive(Default)]
pub struct Feed {
    /// The number of the link over which the resource is kept current, while it is.
    pub current_on: Option<u64>,
    /// Why the resource is behind, unless it is only being listed again.
    pub failure: Option<LiveError>,
    /// Whether the resource is listed at intervals, because it cannot be watched.
    pub is_polled: bool,
    pub listed_at: Option<SystemTime>,
}

pub struct State {
    pub store: Store,
    /// The newest reading of use. Every snapshot shares it until there is another.
    pub measured: Arc<Measurements>,
    pub feeds: BTreeMap<Resource, Feed>,
    pub link: Option<Link>,
    /// Why there is no link, or why the present one must be given up.
    pub outage: Option<LiveError>,
    /// When the objects ceased to be current, while they are not.
    pub behind_since: Option<Instant>,
    /// Whether the objects have ever been whole and current.
    pub has_been_current: bool,
    /// Whether the first snapshot is still awaited. It may ask for a login on the terminal.
    pub is_opening: bool,
    /// Whether the cluster could be read through `kubectl get --raw`, when the proxy had failed.
    pub works_without_proxy: bool,
    /// How often a resource has been listed after a failure. Others that failed then try again
    /// too.
    pub recoveries: u64,
    /// When the server last answered, by both clocks.
    pub heard: Option<(Instant, SystemTime)>,
}

impl State {
    pub fn feed(&mut self, resource: Resource) -> &mut Feed {
        self.feeds.entry(resource).or_default()
    }

    pub fn is_linked_by(&self, link: &Link) -> bool {
        self.outage.is_none() && self.link.as_ref().is_some_and(|it| it.number == link.number)
    }

    pub fn has_nodes(&self) -> bool {
        self.store.access(Resource::NODES).is_some()
    }

    /// When the server last answered, or when it listed a kind that is not watched if that is
    /// earlier.
    pub fn last_heard(&self) -> Option<SystemTime> {
        let polled = self.feeds.values().filter(|feed| feed.is_polled);
        polled.filter_map(|feed| feed.listed_at).chain(self.heard.map(|(_, time)| time)).min()
    }

    /// Why the objects are not current, or `None` if they are.
    pub fn trouble(&self) -> Option<LiveError> {
        let mut failures = self.feeds.values().filter_map(|feed| feed.failure.as_ref());
        if let Some(failure) = self.outage.as_ref().or_else(|| failures.next()) {
            return Some(failure.clone());
        }
        let number = self.link.as_ref().map(|link| link.number);
        let is_behind = |feed: &Feed| number.is_none() || feed.current_on != number;
        let (&resource, _) = self.feeds.iter().find(|(_, feed)| is_behind(feed))?;
        Some(LiveError::CatchingUp(resource))
    }

    /// Whether the first lists are under way, and none has failed.
    pub fn is_loading(&self) -> bool {
        !self.has_been_current && matches!(self.trouble(), Some(LiveError::CatchingUp(_)))
    }

    /// A text that changes whenever the user should be told something else about the connection.
    fn condition(&self) -> Option<String> {
        if self.is_loading() { Some(String::new()) } else { Some(self.trouble()?.to_string()) }
    }
}

pub struct Mirror {
    state: Mutex<State>,
    changed: Condvar,
    on_change: OnChange,
    pub variants: Variants,
    /// The time limit for each page of a list.
    pub timeout: Seconds,
    /// This is cancelled when the cluster is no longer followed.
    pub stopped: CancelToken,
}

impl Mirror {
    pub fn new(
        resources: impl Iterator<Item = Resource>,
        timeout: Seconds,
        on_change: OnChange,
    ) -> Self {
        let state = State {
            store: Store::default(),
            measured: Arc::default(),
            feeds: resources.map(|resource| (resource, Feed::default())).collect(),
            link: None,
            outage: None,
            behind_since: Some(Instant::now()),
            has_been_current: false,
            is_opening: false,
            works_without_proxy: false,
            recoveries: 0,
            heard: None,
        };
        Self {
            state: state.into(),
            changed: Condvar::new(),
            on_change,
            variants: Variants::default(),
            timeout,
            stopped: CancelToken::default(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the server has just answered.
    pub fn hear(&self) {
        self.state().heard = Some((Instant::now(), SystemTime::now()));
    }

    /// Changes the state, and wakes the threads that wait on it. `change` returns whether the next
    /// snapshot may differ.
    pub fn change(&self, change: impl FnOnce(&mut State) -> bool) {
        let mut state = self.state();
        let before = state.condition();
        let differs = change(&mut state);
        let after = state.condition();
        let is_current = after.is_none();
        if is_current {
            state.has_been_current = true;
            state.behind_since = None;
        } else if before.is_none() {
            state.behind_since = Some(Instant::now());
        }
        drop(state);
        self.changed.notify_all();
        if before != after || (differs && is_current) {
            (self.on_change)();
        }
    }

    /// Applies one event. `change` returns whether it changed anything.
    pub fn change_objects(&self, change: impl FnOnce(&mut Store) -> bool) {
        let mut state = self.state();
        let is_news = change(&mut state.store) && state.behind_since.is_none();
        drop(state);
        if is_news {
            (self.on_change)();
        }
    }

    /// Waits until `is_over` holds, for `longest` at most. Returns `None` once the cluster is no
    /// longer followed.
    pub fn wait(
        &self,
        longest: Duration,
        is_over: impl Fn(&State) -> bool,
    ) -> Option<MutexGuard<'_, State>> {
        let goes_on = |state: &mut State| !self.stopped.is_cancelled() && !is_over(state);
        let waited = self.changed.wait_timeout_while(self.state(), longest, goes_on);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        (!self.stopped.is_cancelled()).then_some(state)
    }

    /// The same as [`Self::wait`], without a limit.
    pub fn wait_until(&self, is_over: impl Fn(&State) -> bool) -> Option<MutexGuard<'_, State>> {
        loop {
            let state = self.wait(Duration::from_secs(3600), &is_over)?;
            if is_over(&state) {
                return Some(state);
            }
        }
    }

    /// Ends the proxy now, and each thread as soon as it notices.
    pub fn stop(&self) {
        self.stopped.cancel();
        let link = self.state().link.take();
        self.changed.notify_all();
        if let Some(link) = link {
            link.server.close();
        }
    }
}
