//! A state that is kept for undo or redo.

use std::sync::Arc;

use imbl::Vector;

use crate::engine::model::index::CompactCluster;
use crate::engine::{CancelToken, Refusal};
use crate::workspace::history::{Id, State, Step};

#[expect(clippy::large_enum_variant, reason = "each one is in an `Arc` of its own")]
pub enum Kept {
    Compact(State<CompactCluster>),
    Deferred(Deferred),
}

/// A state whose steps have not been replayed since the base changed. A live base changes every
/// second, and most states are never visited again.
pub struct Deferred {
    pub id: Id,
    pub last_change: Arc<[Arc<Step>]>,
    pub base: Arc<State>,
    /// The steps that come after those of `base`.
    pub steps: Vector<Arc<Step>>,
}

impl Deferred {
    fn replayed(&self, cancel: &CancelToken) -> Result<State, Refusal> {
        let mut state = State::clone(&self.base);
        let steps_in_base = state.working_step_ids();
        for step in &self.steps {
            state.replay(Step::clone(step), &steps_in_base, cancel);
            if cancel.is_cancelled() {
                return Err(Refusal::Cancelled);
            }
        }
        Ok(State { id: self.id, last_change: self.last_change.clone(), ..state })
    }
}

impl Kept {
    /// The whole state. This fails only if it is cancelled.
    pub fn restored(&self, cancel: &CancelToken) -> Result<State, Refusal> {
        match self {
            Self::Compact(state) => Ok(state.restored()),
            Self::Deferred(deferred) => deferred.replayed(cancel),
        }
    }

    /// As [`Self::restored`], for a caller that needs no index.
    pub fn compact(&self, cancel: &CancelToken) -> Result<State<CompactCluster>, Refusal> {
        match self {
            Self::Compact(state) => Ok(state.clone()),
            Self::Deferred(deferred) => Ok(deferred.replayed(cancel)?.compacted()),
        }
    }

    pub fn steps(&self) -> Vector<Arc<Step>> {
        match self {
            Self::Compact(state) => state.steps.clone(),
            Self::Deferred(deferred) => &deferred.base.steps + &deferred.steps,
        }
    }

    /// The state's id, and the steps that undoing it takes back. A rebase changes neither.
    pub fn identity(&self) -> (Id, Arc<[Arc<Step>]>) {
        match self {
            Self::Compact(State { id, last_change, .. })
            | Self::Deferred(Deferred { id, last_change, .. }) => (*id, last_change.clone()),
        }
    }
}
