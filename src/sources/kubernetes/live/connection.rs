//! Keeps a link to the API server: starts the proxy, notices when the server has gone silent, and
//! tries again until it answers. During an outage only this one thread sends requests, and all
//! resources then catch up together.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::engine::model::units::Seconds;
use crate::sources::kubernetes::live::backoff::{Backoff, LONGEST_PAUSE};
use crate::sources::kubernetes::live::error::{LiveError, RequestError};
use crate::sources::kubernetes::live::mirror::{Link, Mirror};
use crate::sources::kubernetes::live::proxy::PROBE_PATH;
use crate::sources::kubernetes::live::server::Server;

/// The server is probed once it has been silent for this long.
const QUIET: Duration = Duration::from_secs(3);
const PROBE_TIMEOUT: Seconds = 5;
/// A probe costs so little that it is repeated sooner than a list or a login.
const LONGEST_PROBE_PAUSE: Duration = Duration::from_secs(8);
/// A new proxy is kept for this long while the server is out of reach, since its login helper may
/// be waiting for the user's browser. The next proxy reads the kubeconfig again.
const PROXY_PATIENCE: Duration = Duration::from_secs(30);
/// After a link has lasted this long, earlier failures are forgotten.
const STEADY_LINK: Duration = Duration::from_secs(10);

/// Starts a new way to the server, which logs in anew.
pub type Connect<'a> = dyn FnMut() -> Result<Arc<dyn Server>, RequestError> + 'a;

/// Any answer of the server's own shows that it is there, even a refusal.
fn probe(mirror: &Mirror, server: &dyn Server) -> Result<(), RequestError> {
    if !server.can_watch() {
        return Ok(());
    }
    match server.get(PROBE_PATH, PROBE_TIMEOUT) {
        Err(RequestError::TimedOut(seconds)) => Err(RequestError::Silent(seconds)),
        Err(error) if error.concerns_connection() || error.is_server_error() => Err(error),
        Ok(_) | Err(_) => {
            mirror.hear();
            Ok(())
        }
    }
}

fn report(mirror: &Mirror, error: RequestError) {
    mirror.change(|state| {
        state.outage = Some(LiveError::Disconnected(error.into()));
        false
    });
}

/// Returns once the link has failed.
fn monitor(mirror: &Mirror, server: &dyn Server) -> Option<()> {
    // The first request may wait long for a login, and a proxy is needed to probe cheaply.
    let can_probe = server.can_watch();
    drop(mirror.wait_until(|state| state.outage.is_some() || (can_probe && state.has_nodes()))?);
    let silence = || mirror.state().heard.map_or(QUIET, |(heard, _)| heard.elapsed());
    loop {
        let pause = QUIET.saturating_sub(silence());
        if mirror.wait(pause, |state| state.outage.is_some())?.outage.is_some() {
            return Some(());
        }
        if silence() >= QUIET {
            match probe(mirror, server) {
                // The probe may have been stuck behind a large list.
                Err(RequestError::Silent(_)) if silence() < QUIET => {}
                Err(error) => report(mirror, error),
                Ok(()) => {}
            }
        }
    }
}

/// Probes a new proxy until the server answers. Returns `false` if another proxy should be tried.
fn await_answer(mirror: &Mirror, server: &dyn Server, backoff: &mut Backoff) -> Option<bool> {
    let started = Instant::now();
    while let Err(error) = probe(mirror, server) {
        let needs_restart = error.needs_restart();
        let retry_after = error.retry_after().min(LONGEST_PAUSE);
        report(mirror, error);
        if needs_restart || started.elapsed() > PROXY_PATIENCE {
            return Some(false);
        }
        drop(mirror.wait(backoff.next_pause(LONGEST_PROBE_PAUSE).max(retry_after), |_| false)?);
    }
    Some(true)
}

/// Lets the reflectors use the link, until it fails.
fn serve(mirror: &Mirror, link: &Link) -> Option<()> {
    mirror.change(|state| {
        state.link = Some(link.clone());
        state.outage = None;
        false
    });
    monitor(mirror, &*link.server)?;
    mirror.change(|state| state.link.take().is_some());
    Some(())
}

/// Runs until the cluster is no longer followed.
pub fn keep_linked(mirror: &Mirror, connect: &mut Connect<'_>) -> Option<()> {
    let mut backoff = Backoff::default();
    for number in 0.. {
        let mut longest_pause = LONGEST_PAUSE;
        match connect() {
            Ok(server) => {
                // At first, the list of nodes serves as the probe.
                if number == 0 || await_answer(mirror, &*server, &mut backoff)? {
                    let linked = Instant::now();
                    serve(mirror, &Link { server: server.clone(), number })?;
                    if linked.elapsed() >= STEADY_LINK {
                        backoff = Backoff::default();
                    }
                } else if mirror.state().outage.as_ref().is_some_and(LiveError::is_out_of_reach) {
                    longest_pause = LONGEST_PROBE_PAUSE;
                }
                server.close();
            }
            Err(error) => report(mirror, error),
        }
        // A second login must not begin while the first snapshot asks for one on the terminal.
        drop(mirror.wait_until(|state| !state.is_opening)?);
        drop(mirror.wait(backoff.next_pause(longest_pause), |_| false)?);
    }
    None
}
