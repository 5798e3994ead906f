//! Lets another thread follow and stop long work.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Debug, Default)]
pub struct Watch {
    cancelled: Arc<AtomicBool>,
    done: AtomicU64,
    total: AtomicU64,
    work: AtomicU64,
}

impl Watch {
    /// One that is cancelled with this, but has its own progress and count of work.
    pub fn sibling(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), ..Self::default() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// A `total` of 0 means that the end is not known.
    pub fn report(&self, done: u64, total: u64) {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub(super) fn spend(&self, work: u64) {
        self.work.fetch_add(work, Relaxed);
    }

    /// The steps of all commands run under this watch: a measure of effort that is the same on
    /// every machine.
    pub fn spent(&self) -> u64 {
        self.work.load(Relaxed)
    }

    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}
