//! A value that is equal for two asks exactly when the placement rules treat them alike.
//!
//! Queues and planners judge many asks at once by grouping them. Each rule says which keys it
//! reads, so those groups stay right when a rule is added.

use std::hash::{Hash, Hasher};

/// The inputs of some rules, as the bytes that they would be hashed from. Keeping the bytes, and
/// not a hash of them, means that different inputs can never collide.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signature(Vec<u8>);

impl Signature {
    /// Inputs are added by hashing them into it.
    pub(in crate::engine) fn empty() -> Self {
        Self(Vec::with_capacity(128))
    }
}

impl Hasher for Signature {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        hasher.write(&self.0);
        hasher.finish()
    }
}
