//! A line of progress on standard error, if that is a terminal and the work takes a while.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::engine::CancelToken;
use crate::language::text::printable;
use crate::report::figures::progress;

const BEAT: Duration = Duration::from_millis(200);

pub fn watching<T>(what: &str, work: impl FnOnce(&CancelToken) -> T) -> T {
    watching_after(what, false, work)
}

/// Work that `may_prompt` has the terminal to itself until it first reports.
pub fn watching_after<T>(what: &str, may_prompt: bool, work: impl FnOnce(&CancelToken) -> T) -> T {
    let cancel = &CancelToken::default();
    if !stderr().is_terminal() {
        return work(cancel);
    }
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (what, mut drawn) = (printable(what).chars().take(50).collect::<String>(), false);
            while ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                if !may_prompt || cancel.progress() != (0, 0) {
                    drawn =
                        write!(stderr(), "\r{what}… {}\x1b[K", progress(cancel.progress())).is_ok();
                }
            }
            if drawn {
                let _ = write!(stderr(), "\r\x1b[K");
            }
        });
        let _running = running;
        work(cancel)
    })
}
