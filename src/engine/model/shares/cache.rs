//! Remembers allocations during a failure drill, in which many nodes have the same effect on the
//! shares.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::model::shares::allocation::PoolAllocation;
use crate::engine::model::table::{ConsumerId, JobId};

/// The cache is bounded, because each entry holds a whole share tree.
const MOST_KEPT: usize = 256;

#[derive(Clone)]
pub(in crate::engine) struct Reallocation {
    /// Held so that its address, which is in the key, stays its own.
    pub(in crate::engine) _from: Arc<PoolAllocation>,
    pub(in crate::engine) to: Arc<PoolAllocation>,
    pub(in crate::engine) touched: Vec<ConsumerId>,
}

/// The division before, the pool, and the waiting tasks that are not demand. A failure changes
/// nothing else that counts.
type Circumstances = (*const PoolAllocation, u64, Vec<(JobId, u64)>);

/// What the failures of one drill did to the shares. Nodes of one size do the same, so it is worked
/// out once.
#[derive(Default)]
pub struct ReallocationCache(RefCell<HashMap<Circumstances, Reallocation>>);

impl ReallocationCache {
    pub(in crate::engine) fn get_or_compute(
        &self,
        key: Circumstances,
        compute: impl FnOnce() -> Reallocation,
    ) -> Reallocation {
        let mut known = self.0.borrow_mut();
        if known.len() >= MOST_KEPT {
            known.clear();
        }
        known.entry(key).or_insert_with(compute).clone()
    }
}
