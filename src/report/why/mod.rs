//! Explanations: why a thing is where it is, or why it is not.

mod consumer;
mod domain;
mod job;
pub mod node;

pub use consumer::consumer;
pub use domain::domain;
pub use job::{job, pod};
pub use node::node;

use crate::engine::diagnosis::Cause;
use crate::report::refusal::cause_words;

/// A list of hosts or residents stops after this many.
const MOST_ROWS: usize = 30;

/// For a replica or task whose node would now fail these tests.
fn stays_despite(causes: &[Cause]) -> Option<String> {
    let causes: Vec<_> = causes.iter().map(cause_words).collect();
    (!causes.is_empty())
        .then(|| format!("stays, but would not be placed here now: {}", causes.join(", ")))
}
