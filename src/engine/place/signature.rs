//! Builds the [`Signature`] of an ask from the inputs that each rule declares.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::signature::Signature;
use crate::engine::place::rules::{Concern, Rule};

impl Signature {
    /// The signature under the rules that have one of these concerns.
    pub fn new(ask: Ask<'_>, concerns: &[Concern]) -> Self {
        Self::build(ask, concerns, true)
    }

    /// As [`Self::new`], but equal for asks that differ only in size.
    pub fn ignoring_size(ask: Ask<'_>, concerns: &[Concern]) -> Self {
        Self::build(ask, concerns, false)
    }

    fn build(ask: Ask<'_>, concerns: &[Concern], with_size: bool) -> Self {
        let mut signature = Self::empty();
        ask.group.hash(&mut signature);
        Rule::hash_inputs(ask, concerns, with_size, &mut signature);
        signature
    }
}
