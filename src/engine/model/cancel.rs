//! Lets another thread stop long work, and follow its progress.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Every long call takes a token and polls it. The token also carries the call's progress and
/// effort back to the caller.
#[derive(Debug, Default)]
pub struct CancelToken {
    cancelled: Arc<AtomicBool>,
    done: AtomicU64,
    total: AtomicU64,
    steps: AtomicU64,
}

impl CancelToken {
    /// A token that is cancelled together with this one, but has its own progress and count of
    /// steps.
    pub fn sibling(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), ..Self::default() }
    }

    /// Asks the call to stop the next time that it polls the token.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Records how far the call has got. A `total` of 0 means that the end is not known.
    pub fn report_progress(&self, done: u64, total: u64) {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
    }

    /// The last `done` and `total` that were reported.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    /// Adds to the count of steps.
    pub(in crate::engine) fn spend(&self, steps: u64) {
        self.steps.fetch_add(steps, Relaxed);
    }

    /// The steps of all commands run with this token. Searches are bounded by steps and not by
    /// time, so that they give the same answer on every machine.
    pub fn steps_spent(&self) -> u64 {
        self.steps.load(Relaxed)
    }
}
