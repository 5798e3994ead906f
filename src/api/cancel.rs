//! The token with which another thread stops a long call.

use std::sync::Arc;

use crate::engine;

/// Cancels every call that was given this token or a clone of it. A cancelled token cannot be
/// reset.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<engine::CancelToken>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the calls that have this token return soon, with nothing changed.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Returns a new engine token for one call, which is cancelled together with this one. Searches
    /// are limited by a count of steps that the token keeps, so concurrent calls must not share a
    /// token.
    pub(super) fn for_call(&self) -> engine::CancelToken {
        self.0.sibling()
    }
}
