//! The format of a journal file: a [`Header`], and then one [`Record`] on each line, all in JSON.

use serde::{Deserialize, Serialize};

use crate::engine::model::units::Seconds;
use crate::workspace::history::StoredTargets;

/// The format that is written. [`crate::file::migrate::journal`] reads the earlier one.
pub const FORMAT: u64 = 2;
pub const EXTENSION: &str = "journal";

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    /// Identifies the cluster, for example by the full path of its file.
    pub cluster: String,
}

/// A record that changes a cluster applies to the scenario that is open at that point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The text of the cluster file when the journal began. `recover` compares it with the present
    /// file to find newer edits. Only a cluster that has a file has this record.
    Base(String),
    /// One step, as lines of a script.
    Do(Vec<String>),
    /// One step that did not work when it was written, with the objects that it was made for.
    Blocked {
        lines: Vec<String>,
        targets: StoredTargets,
    },
    Undo,
    Redo,
    /// Goes back to `main` as it was when the journal began.
    Reset,
    /// One tick of the console's clock. A `continued` tick belongs to the step before it.
    Clock {
        seconds: Seconds,
        continued: bool,
    },
    /// A whole cluster file, for a state that no commands lead to.
    Cluster {
        text: String,
    },
    /// Opens a scenario.
    Switch(String),
    /// Starts a scenario from the open one, and opens it.
    Branch(String),
    /// Makes the open scenario the same as the named one.
    Take(String),
    Drop(String),
    /// Takes the place of every earlier change. The records share one line, so a write that is cut
    /// short leaves the earlier ones valid.
    Replace(Vec<Record>),
    /// The digest of a text that is about to be saved. If the cluster file has this digest, every
    /// earlier change is in the file.
    Saving(u64),
    /// Follows a `Saving`, with the changes that the saved text leaves out. They count only if that
    /// save was completed.
    LeftOut(Vec<Record>),
}

impl Record {
    /// Whether the record is work that could be lost.
    pub fn is_change(&self) -> bool {
        !matches!(self, Self::Base(_) | Self::Switch(_) | Self::Saving(_))
    }
}
