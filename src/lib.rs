//! The engine of the `allot` console, for embedding: load a [`Cluster`], [`apply`](Cluster::apply)
//! a [`Command`], and get a new cluster with its [`Event`]s, or a [`Refusal`].
//!
//! ```
//! let cluster = allot::Cluster::from_toml(r#"node = [{ name = "n[1-2]", cores = 8, memory = "16G" }]"#)?;
//! let (cluster, _events) = cluster.apply(&"create search --replicas 2 --memory 10G".parse()?)?;
//! assert_eq!(cluster.domain("search").and_then(|domain| domain.leader()), Some("n1"));
//!
//! let refusal = cluster.apply(&"clone search second".parse()?).unwrap_err();
//! assert_eq!(refusal.reason(), "no_capacity");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The same without text, and with the planner:
//!
//! ```
//! use allot::{CancelToken, Cluster, JobBuilder, NodeBuilder, Selector};
//!
//! let cancel = CancelToken::new();
//! let nodes = NodeBuilder::new("n[1-3]", 8_000, 16 << 30).build()?;
//! let cluster = Cluster::default().change(&nodes, &cancel)?.cluster();
//!
//! let web = JobBuilder::new("web").label("app", "web").apart(&Selector::all().is("app", "web"), "node");
//! assert_eq!(cluster.fit(&web.clone().build()?, &cancel)?.count, Some(3));
//!
//! let refusal = cluster.change(&web.count(4).build()?, &cancel).unwrap_err();
//! assert_eq!(refusal.fixes(&cancel)?[0].summary, "3 tasks");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! With `default-features = false`, nothing for the terminal is built.

// The map of modules. Each depends only on those above it.
//
//   sort       a stable sort that keeps the build small
//   engine     the rules: no I/O, wall clock, terminal or wording
//   usage      measured CPU and memory, kept beside a cluster
//   plan       questions answered by running the engine
//   language   text to requests and back
//   file       TOML to a cluster and back
//   sources    Kubernetes, Slurm, spreadsheets, Endeca and this machine
//   native     changes as a shell script for kubectl or scontrol
//   workspace  an open cluster: undo, the log, the journal
//   report     words and columns
//   console    the terminal console
//   cli        the command line
//   api        all that is public

// Without the program, much of the planner and the wording has no caller.
#![cfg_attr(not(feature = "program"), allow(dead_code, unused_imports))]

mod api;
#[cfg(feature = "program")]
mod cli;
#[cfg(feature = "program")]
mod console;
mod engine;
mod file;
#[cfg(all(feature = "program", any(test, fuzzing)))]
#[doc(hidden)]
pub mod fuzz;
mod language;
#[cfg(feature = "program")]
mod native;
mod plan;
#[cfg(test)]
#[cfg(feature = "program")]
mod properties;
mod report;
mod sort;
#[cfg(feature = "program")]
mod sources;
mod usage;
#[cfg(feature = "program")]
mod workspace;

pub use api::{
    Amount, Budget, CancelToken, Cause, Caveat, Cluster, Command, ConsumerView, DomainBuilder,
    DomainView, Drill, Error, ErrorKind, Event, Failure, Fit, Fix, JobBuilder, JobView,
    NodeBuilder, NodeView, Outcome, Plan, Purchase, QuotaBuilder, QuotaView, Refusal, Selector,
    Usage,
};
/// Only for the binary; no part of the library's interface.
#[cfg(feature = "program")]
#[doc(hidden)]
pub use cli::main;
