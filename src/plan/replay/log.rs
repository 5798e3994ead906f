//! A log of past jobs, as `replay` reads it.

use crate::engine::model::units::Seconds;
use crate::engine::{Cluster, Name};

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
    /// How long the job really waited, if the log says.
    pub recorded_wait: Option<Seconds>,
    pub size: Size,
    /// Indices into [`Log::names`].
    pub account: Option<u32>,
    pub partition: Option<u32>,
}

/// A row of a log that could not be read.
#[derive(Clone, Debug)]
pub struct BadRow {
    pub line: usize,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct Log {
    /// Where the log was read from.
    pub origin: String,
    /// Sorted by arrival. Jobs that arrive together are in the order of the file.
    pub entries: Vec<Entry>,
    /// How many jobs were left out because they have no run time or no processors.
    pub unusable: u64,
    /// How many rows could not be read, and the first of them.
    pub bad_rows: u64,
    pub first_bad_rows: Vec<BadRow>,
    /// How many rows only repeat a job, which is counted once.
    pub repeats: u64,
    /// How many jobs had not ended, and count for the time that they had run.
    pub unfinished: u64,
    /// The log does not say when its jobs became eligible, so each arrives when it is submitted.
    pub counts_holds_as_waits: bool,
    /// The log also has the CPU time or the memory that its jobs used.
    pub has_use: bool,
    /// The cluster that the log is taken to come from, and that machine's size if the log states
    /// it.
    pub cluster: Cluster,
    pub processors: Option<u64>,
    /// The names of accounts and partitions, each stored once.
    pub names: Vec<Name>,
}

/// The processors among the amounts of a [`Size`].
pub(super) fn processors([processors, ..]: Size) -> u64 {
    processors
}
