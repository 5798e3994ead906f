//! What the planners search with.

mod counts;

pub use counts::{largest, least, new_nodes, trial_name};
