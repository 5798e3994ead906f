//! Bounds on input. They keep every sum in range and every command finite.

use crate::engine::model::units::{Bytes, Time};

pub const NODES: u64 = 100_000;

pub const DOMAINS: u64 = 1_000_000;

pub const JOBS: u64 = 1_000_000;

pub const TASKS: u64 = 10_000_000;

pub const CONSUMERS: u64 = 1_000_000;

pub const TREE_DEPTH: usize = 32;

pub const NAME_BYTES: usize = 255;

pub const SIZE: Bytes = 1 << 60;

/// The largest count of slots, GPUs or cores in one figure.
pub const COUNT: u64 = 1_000_000_000;

/// How often one `resize --by` may be repeated, and so how far a forecast looks.
pub const RESIZES: u64 = 1_000;

/// The start of the year 9999, which leaves room for any offset within four digits.
pub const LAST_TIME: Time = 253_370_764_800;

/// How many events one `advance` may cost. A window that opens or closes is one for each consumer
/// of its plan.
pub const ADVANCE_WORK: u64 = 10_000_000;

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
