//! The command language: from text to a [`Request`], and from a command back to text.
//!
//! One language serves scripts, `-c`, the console's `:` line and the suggested fixes. Its keys and
//! values are also those of the cluster file. `verbs` and `questions` list the commands, `grammar`
//! parses a line with those lists, `keys` declares every key, and `codec` reads and writes values.

pub mod address;
mod args;
mod breaches;
pub mod catalog;
pub mod caveats;
pub mod codec;
pub mod containers;
mod edit_args;
pub mod faults;
pub mod grammar;
pub mod keys;
mod manifest;
mod parse_error;
mod planning;
mod print;
pub mod quantity;
mod question_args;
mod questions;
mod redact;
pub mod request;
pub mod row_filter;
pub mod rules;
pub mod sbatch;
pub mod script;
pub mod selector;
pub mod slurm;
pub mod taints;
pub mod terms;
pub mod text;
pub mod tone;
mod usage_args;
mod value_error;
mod verbs;
mod work_args;

pub use args::at_home;
pub use grammar::parse;
pub use parse_error::ParseError;
pub use print::{quote, write_percent};
pub use questions::{Listing, Question};
pub use redact::redact;
pub use request::Request;
pub use value_error::ValueError;

pub use crate::engine::model::number;
