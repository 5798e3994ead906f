//! Runs a subcommand that has no end of its own, until a signal comes or its output is closed.

use std::io;
use std::thread::{Builder, Scope};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use crate::cli::error::CliError;
use crate::engine::STACK_BYTES;

/// The work has this long to end its children. It may be stuck on a pipe that nobody reads.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

type Work = Box<dyn FnOnce() -> Result<(), CliError> + Send>;

/// Starts a thread on which the engine can work.
pub fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() + Send + 'scope,
) -> Result<(), CliError> {
    let builder = Builder::new().stack_size(STACK_BYTES);
    builder.spawn_scoped(scope, work).map(drop).map_err(CliError::CannotWatch)
}

/// Blocks until the reader of standard output has gone, and returns false if that cannot be told.
/// A write would show it too, but the next one may be days away.
fn wait_for_closed_output() -> bool {
    let output = io::stdout();
    loop {
        let mut watched = [PollFd::new(&output, PollFlags::empty())];
        match poll(&mut watched, None) {
            Err(Errno::INTR) => {}
            Err(_) => return false,
            Ok(_) => return watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR),
        }
    }
}

async fn supervise(work: Work, stop: &dyn Fn()) -> io::Result<Result<(), CliError>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let (closed_sender, closed) = oneshot::channel();
    Builder::new().spawn(move || closed_sender.send(wait_for_closed_output()))?;
    let (result_sender, mut result) = oneshot::channel();
    Builder::new().stack_size(STACK_BYTES).spawn(move || drop(result_sender.send(work())))?;
    tokio::select! {
        ended = &mut result => return ended.map_err(io::Error::other),
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        Ok(true) = closed => {}
    }
    stop();
    let _ = tokio::time::timeout(TIME_TO_STOP, result).await;
    Ok(Ok(()))
}

/// Runs `work` on another thread. `stop` must make it return.
pub fn run_until_stopped(work: Work, stop: &dyn Fn()) -> Result<(), CliError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.and_then(|runtime| runtime.block_on(supervise(work, stop)));
    result.map_err(CliError::CannotWatch)?
}
