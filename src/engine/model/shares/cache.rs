//! Caches the allocation of a pool during a failure drill. A drill fails each node in turn, and
//! many nodes have the same effect on the shares.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::model::shares::allocation::PoolAllocation;
use crate::engine::model::table::{ConsumerId, JobId};

/// The cache is bounded, because each entry holds a whole share tree.
const MAX_ENTRIES: usize = 256;

/// The result of dividing a pool again.
#[derive(Clone)]
pub(in crate::engine) struct Reallocation {
    /// The earlier allocation. Its address is in the cache's key, so it is kept alive here to stop
    /// another allocation from getting that address.
    pub(in crate::engine) _keep_alive: Arc<PoolAllocation>,
    /// The new allocation.
    pub(in crate::engine) to: Arc<PoolAllocation>,
    /// The consumers whose figures changed.
    pub(in crate::engine) changed_consumers: Vec<ConsumerId>,
}

/// The address of the earlier allocation, the size of the pool, and the waiting tasks of each job
/// that no node could take. A failure changes no other input of the allocation.
type CacheKey = (*const PoolAllocation, u64, Vec<(JobId, u64)>);

/// The reallocations that one drill has worked out so far.
#[derive(Default)]
pub struct ReallocationCache {
    entries: RefCell<HashMap<CacheKey, Reallocation>>,
}

impl ReallocationCache {
    /// Returns the cached result for `key`, or else computes and stores it.
    pub(in crate::engine) fn get_or_compute(
        &self,
        key: CacheKey,
        compute: impl FnOnce() -> Reallocation,
    ) -> Reallocation {
        let mut entries = self.entries.borrow_mut();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.entry(key).or_insert_with(compute).clone()
    }
}
