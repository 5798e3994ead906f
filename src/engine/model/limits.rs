//! Bounds on input. They keep every sum in range and every command finite.

use crate::engine::model::units::{Bytes, Time};

/// The most nodes in a cluster.
pub const NODES: u64 = 100_000;

/// The most domains in a cluster.
pub const DOMAINS: u64 = 1_000_000;

/// The most jobs in a cluster.
pub const JOBS: u64 = 1_000_000;

/// The most tasks in a cluster, running or not.
pub const TASKS: u64 = 10_000_000;

/// The most consumers in all share trees together.
pub const CONSUMERS: u64 = 1_000_000;

/// The most levels in a share tree.
pub const TREE_DEPTH: usize = 32;

/// The longest name.
pub const NAME_BYTES: usize = 255;

/// The largest size of memory or storage: 1 EiB.
pub const SIZE: Bytes = 1 << 60;

/// The largest count of slots, GPUs or cores in one figure.
pub const COUNT: u64 = 1_000_000_000;

/// The most minutes of a resource in one figure.
pub const MINUTES: u64 = 1 << 60;

/// How often one `resize --by` may be repeated, and so how far a forecast looks.
pub const RESIZES: u64 = 1_000;

/// The latest time that the clock may show. It is the start of the year 9999, so the year has four
/// digits in every time zone.
pub const LAST_TIME: Time = 253_370_764_800;

/// The most events that one `advance` may process. A window that opens or closes counts as one
/// event for each consumer in its share tree.
pub const ADVANCE_WORK: u64 = 10_000_000;

/// The bound that a refused command would have passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Nodes,
    Domains,
    Jobs,
    Tasks,
    Consumers,
    Clock,
    AdvanceWork,
}
