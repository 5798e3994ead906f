//! Explanations: why a thing is where it is, or why it is not.

mod consumer;
mod domain;
mod job;
mod node;

pub use consumer::consumer;
pub use domain::domain;
pub use job::job;
pub use node::node;

/// A list of hosts or residents stops after this many.
const MOST_ROWS: usize = 30;
