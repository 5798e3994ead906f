//! Text to [`Request`] and back. One language serves scripts, `-c`, the console's `:` line, its log
//! and fixes; its keys and values are those of the cluster file too.

mod args;
pub mod caveats;
pub mod codec;
pub mod facts;
pub mod faults;
pub mod grammar;
pub mod keys;
mod manifest;
pub mod number;
mod parse_error;
mod planning;
mod print;
pub mod quantity;
mod questions;
mod queues;
pub mod request;
pub mod row_filter;
pub mod rules;
pub mod sbatch;
pub mod script;
pub mod selector;
pub mod slurm;
mod special;

pub mod taints;
pub mod text;
mod value_error;
mod verbs;
mod work;

pub use args::at_home;
pub use grammar::parse;
pub use parse_error::ParseError;
pub use print::{quote, write_percent};
pub use questions::{Listing, Question};
pub use request::Request;
pub use sbatch::redact;
pub use value_error::ValueError;
