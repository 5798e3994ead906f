//! Buying nodes.

mod offer;

pub use offer::Ware;

use crate::engine::{Command, Refusal};
use crate::plan::safety::Breach;

/// What stands in the way whatever is bought.
#[derive(Clone, Debug)]
pub enum Obstacle {
    Refused(Box<Command>, Box<Refusal>),
    /// All is accepted, but the cluster misses the target.
    Unsafe(Breach),
    /// The search found no purchase, and no reason why there is none.
    Unknown,
}
