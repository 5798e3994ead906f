//! A value that is equal for two asks exactly when the placement rules treat them alike.
//!
//! Queues and planners judge many asks at once by grouping them. Each rule says which keys it
//! reads, so those groups stay right when a rule is added.

use std::hash::{Hash, Hasher};

/// The inputs of some rules, as the bytes that they would be hashed from. Keeping the bytes, and
/// not a hash of them, means that different inputs can never collide.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signature {
    bytes: Vec<u8>,
}

impl Signature {
    /// A signature with no inputs yet. An input is added by hashing it into the signature.
    pub(in crate::engine) fn empty() -> Self {
        Self { bytes: Vec::with_capacity(128) }
    }
}

impl Hasher for Signature {
    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        hasher.write(&self.bytes);
        hasher.finish()
    }
}
