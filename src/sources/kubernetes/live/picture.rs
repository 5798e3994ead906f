//! Decides when a followed cluster's objects may be shown, and takes a dump of them.

use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use crate::engine::CancelToken;
use crate::language::quantity::write_duration;
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::live::error::{LiveError, RequestError};
use crate::sources::kubernetes::live::mirror::{Mirror, State};
use crate::sources::kubernetes::live::reflector::POLL_INTERVAL;
use crate::sources::kubernetes::live::store::Resource;
use crate::usage::Measurements;

/// The other kinds get this long after the nodes, so that a small cluster opens whole.
const GRACE_FOR_OTHER_KINDS: Duration = Duration::from_millis(150);
/// A failure is reported only once it has lasted this long, since a new list or a new login mends
/// most at once. Until then, the next snapshot is merely late.
const GRACE_FOR_RECOVERY: Duration = Duration::from_millis(1500);
/// A new list takes longer than that on a large cluster, and is no failure.
const GRACE_FOR_NEW_LIST: Duration = Duration::from_secs(5);
/// If the server has not answered by then, a login helper may be waiting for the user.
const LOGIN_DELAY: Duration = Duration::from_secs(1);
/// A wait checks this often whether it has been cancelled.
const TICK: Duration = Duration::from_millis(25);

pub struct Picture {
    pub dump: Dump,
    /// Whether the dump has only the nodes.
    pub is_partial: bool,
    pub warnings: Vec<String>,
    pub measured: Arc<Measurements>,
}

impl Picture {
    pub fn whole(dump: Dump) -> Self {
        Self { dump, is_partial: false, warnings: Vec::new(), measured: Arc::default() }
    }

    fn of(state: &State) -> Self {
        let polled = state.feeds.iter().filter(|(_, feed)| feed.is_polled);
        let polled = Vec::from_iter(polled.map(|(resource, _)| resource.plural()));
        let interval = write_duration(POLL_INTERVAL.as_secs());
        let mut picture = Self::whole(state.store.dump());
        picture.measured = state.measured.clone();
        if state.link.as_ref().is_some_and(|link| !link.server.can_watch()) {
            let cause = RequestError::NoProxy;
            picture.warnings.push(format!("{cause}, so the cluster is read every {interval}"));
        } else if !polled.is_empty() {
            let kinds = polled.join(", ");
            picture
                .warnings
                .push(format!("{kinds} may not be watched, so are read every {interval}"));
        }
        picture
    }
}

fn tick<'a>(
    mirror: &'a Mirror,
    cancel: &CancelToken,
    is_over: impl Fn(&State) -> bool,
) -> Result<MutexGuard<'a, State>, LiveError> {
    mirror.wait(TICK, is_over).filter(|_| !cancel.is_cancelled()).ok_or(LiveError::Cancelled)
}

/// The whole cluster as it is now. This waits for the first lists, and briefly for a recovery.
pub fn current(mirror: &Mirror, cancel: &CancelToken) -> Result<Picture, LiveError> {
    let is_given_up = |state: &State| {
        let grace = match state.trouble() {
            Some(LiveError::CatchingUp(_)) => GRACE_FOR_NEW_LIST,
            _ => GRACE_FOR_RECOVERY,
        };
        !state.is_loading() && state.behind_since.is_some_and(|since| since.elapsed() >= grace)
    };
    loop {
        let state = tick(mirror, cancel, |state| state.trouble().is_none() || is_given_up(state))?;
        match state.trouble() {
            None => return Ok(Picture::of(&state)),
            Some(trouble) if is_given_up(&state) => return Err(trouble),
            Some(_) => {}
        }
    }
}

/// The first picture, which has only the nodes if the other kinds are slow to come.
pub fn first(mirror: &Mirror, cancel: &CancelToken) -> Result<Picture, LiveError> {
    let began = Instant::now();
    let mut nodes_came = None;
    loop {
        let has_news = |state: &State| state.has_nodes() != Option::is_some(&nodes_came);
        let state = tick(mirror, cancel, |state| !state.is_loading() || has_news(state))?;
        if !state.is_loading() {
            return state.trouble().map_or_else(|| Ok(Picture::of(&state)), Err);
        }
        if state.has_nodes() {
            if nodes_came.get_or_insert_with(Instant::now).elapsed() >= GRACE_FOR_OTHER_KINDS {
                return Ok(Picture {
                    is_partial: true,
                    ..Picture::whole(state.store.dump_of_nodes())
                });
            }
        } else if began.elapsed().as_secs() >= mirror.timeout {
            let cause = RequestError::TimedOut(mirror.timeout).into();
            return Err(LiveError::CannotList { resource: Resource::NODES, cause });
        } else if state.heard.is_some() {
            cancel.report_progress(1, state.feeds.len() as u64);
        } else if began.elapsed() >= LOGIN_DELAY
            && let Some(link) = &state.link
        {
            link.server.show_login_prompt();
        }
    }
}
