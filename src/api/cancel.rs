//! Stopping long work from another thread.

use std::sync::Arc;

use crate::engine::Watch;

/// Stops every call that was given it, or a clone of it. Once cancelled, it stays so.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<Watch>);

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
        self.0.cancelled()
    }

    /// Each call counts its own work, so that calls side by side do not cut each other's searches
    /// short.
    pub(super) fn watch(&self) -> Watch {
        self.0.sibling()
    }
}
