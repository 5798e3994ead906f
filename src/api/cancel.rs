//! Stopping long work from another thread.

use std::sync::Arc;

use crate::engine;

/// Stops every call that was given it, or a clone of it. Once cancelled, it stays so.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<engine::CancelToken>);

impl CancelToken {
    /// One that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// The calls return soon after, with nothing changed.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Each call counts its own work, so that calls side by side do not cut each other's searches
    /// short.
    pub(super) fn for_call(&self) -> engine::CancelToken {
        self.0.sibling()
    }
}
