//! A log of past jobs, as `replay` reads it.

use crate::engine::Name;
use crate::engine::model::units::Seconds;

/// An amount of each resource that a log states: processors, bytes of memory and GPUs.
pub type Size = [u64; 3];

/// One job of a log.
#[derive(Clone, Debug)]
pub struct Entry {
    pub arrives: Seconds,
    /// How long the job really ran. This is at least a second, and no more than the estimate.
    pub runs: Seconds,
    /// How long the scheduler expected the job to run.
    pub estimate: Seconds,
    pub size: Size,
    /// Indices into [`Log::names`].
    pub account: Option<u32>,
    pub partition: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Log {
    /// Where the log was read from.
    pub origin: String,
    /// Sorted by arrival. Jobs that arrive together are in the order of the file.
    pub entries: Vec<Entry>,
    /// How many jobs were left out because they have no run time or no processors.
    pub unusable: u64,
    /// The names of accounts and partitions, each stored once.
    pub names: Vec<Name>,
}

/// The processors among the amounts of a [`Size`].
pub(super) fn processors([processors, ..]: Size) -> u64 {
    processors
}
