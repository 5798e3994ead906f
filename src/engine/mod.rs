//! The rules. No I/O, wall clock, terminal or wording: a [`Command`] and a [`Cluster`] go in, and a
//! new cluster with its events, or a [`Refusal`], comes out.

pub mod apply;
pub mod assemble;
pub mod cancel;
pub mod caveats;
mod census;
pub mod change;
pub mod clock;
pub mod cluster;
pub mod command;
pub mod diagnosis;
pub mod domains;
mod drain;
pub mod event;
mod evict;
pub mod hostlist;
#[cfg(test)]
pub mod invariants;
pub mod jobs;
pub mod labels;
pub mod ledger;
pub mod limits;
pub mod losses;
mod machines;
pub mod node;
mod node_actions;
mod orders;
pub mod place;
pub mod queue;
pub mod quota;
mod refit;
pub mod refusal;
pub mod residents;
pub mod settings;
pub mod settle;
pub mod shares;
pub mod slurm;
pub(crate) mod spec;
mod system;
pub mod table;
pub mod taints;
pub mod units;
pub mod work;
pub mod workloads;

pub use cancel::CancelToken;
pub use change::Outcome;
pub use cluster::Cluster;
pub use command::Command;
pub use place::index::Shelved;
pub use refusal::Refusal;
pub(crate) use spec::keywords;
pub use system::System;
pub use units::Name;
