//! A value that is equal for two asks exactly when the placement rules treat them alike.
//!
//! Queues and planners judge many asks at once by grouping them. Each rule says which keys it
//! reads, so those groups stay right when a rule is added.

use std::hash::{Hash, Hasher};

use crate::engine::place::rules::Rule;
use crate::engine::place::{Ask, Concern};

/// The inputs of some rules, as the bytes that they would be hashed from. Keeping the bytes, and
/// not a hash of them, means that different inputs can never collide.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signature(Vec<u8>);

impl Signature {
    /// The signature under the rules that have one of these concerns.
    pub fn new(ask: Ask<'_>, concerns: &[Concern]) -> Self {
        Self::under(ask, concerns, true)
    }

    /// As [`Self::new`], but equal for asks that differ only in size.
    pub fn ignoring_size(ask: Ask<'_>, concerns: &[Concern]) -> Self {
        Self::under(ask, concerns, false)
    }

    fn under(ask: Ask<'_>, concerns: &[Concern], with_size: bool) -> Self {
        let mut signature = Self(Vec::with_capacity(128));
        ask.group.hash(&mut signature);
        Rule::hash_inputs(ask, concerns, with_size, &mut signature);
        signature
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
