//! Everything that allot knows about the files of earlier releases.
//!
//! Whatever a user has stored must open whole in every later release. The rest of the program deals
//! only with the present formats, and calls this module where it reads stored data.
//!
//! A migration never calls the code that formats the current messages. If it has to recognise text
//! that an earlier release wrote, it keeps its own copy of that text, which must never change.

mod commands;
mod imports;
#[cfg(feature = "program")]
pub mod journal;

pub use commands::{commands, request};
pub(super) use imports::move_caveats_out_of_notes;
pub use imports::{must_state_unmodelled, time_taken};
