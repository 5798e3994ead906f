//! What any work asks of a node, and the one placer. Replicas and tasks differ here only in their
//! size and in how they rank the nodes that pass.

mod ask;
mod by_chance;
pub(super) mod directory;
pub(super) mod index;
mod placer;
mod rank;
mod rules;
mod search;
mod signature;
mod victims;

pub use ask::{Ask, Sizing, WorkId};
pub use placer::{Placement, Placer};
pub use rules::Concern;
pub use signature::Signature;
