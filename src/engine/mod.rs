//! The rules. A [`Command`] and a [`Cluster`] go in, and a new cluster with its events, or a
//! [`Refusal`], comes out. The engine has no I/O, wall clock, terminal or wording.
//!
//! The engine is built in floors. Each floor uses only the floors before it in this list:
//!
//! | Floor | Job |
//! |---|---|
//! | [`model`] | the data of a cluster, and the queries that read it |
//! | [`place`] | the placement rules, and the one placer |
//! | [`timeline`] | the free room on each node over time |
//! | [`change`] | puts work on nodes and takes it off, and keeps every sum true |
//! | [`shares`] | divides a group's slots among its consumers |
//! | [`domains`], [`jobs`] | the life cycle of each |
//! | [`slurm`], [`kubernetes`] | the rules that only that system has |
//! | [`queue`] | decides which waiting job starts next |
//! | [`commands`] | runs a command and settles the cluster; the one way in |

mod change;
pub mod commands;
pub mod domains;
#[cfg(test)]
pub mod invariants;
pub mod jobs;
pub mod kubernetes;
pub mod model;
pub mod place;
pub mod queue;
pub mod shares;
pub mod slurm;
pub mod timeline;

pub use model::cancel::CancelToken;
pub use model::cluster::Cluster;
pub use model::command::Command;
pub use model::outcome::Outcome;
pub use model::refusal::Refusal;
pub(crate) use model::spec::keywords;
pub use model::system::System;
pub use model::units::Name;

/// A thread that runs the engine needs as much stack as the main thread has.
pub const STACK_BYTES: usize = 8 << 20;
