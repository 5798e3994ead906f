//! The type of a parsed command: a change, a question, or something to do with a file.

use std::path::PathBuf;

use crate::engine::model::units::{Clock, Seconds};
use crate::engine::{Command, Name};
use crate::language::Question;
use crate::language::address::Address;
use crate::language::sbatch::Sbatch;
use crate::plan::advice::Planner;

/// One line of a script, or of the console's prompt.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Change {
        change: Change,
        dry_run: bool,
    },
    /// A question, which reads the cluster and changes nothing.
    Ask(Question),
    /// Saves the cluster file. In every variant, `force` allows an existing file to be replaced.
    Save {
        path: Option<PathBuf>,
        force: bool,
    },
    /// The `script` command, which writes the changes so far to a file as commands.
    ExportScript {
        path: PathBuf,
        force: bool,
        /// Whether to write `kubectl` or `scontrol` commands in place of allot's own.
        native: bool,
    },
    /// The `scenario` command, with the scenario's name and the action to take on it.
    Scenario(Name, Switch),
    /// Writes a Markdown or HTML report.
    Report {
        path: PathBuf,
        force: bool,
    },
    /// Saves the text that the console has in view. The console fills in `text` after parsing.
    Write {
        path: PathBuf,
        force: bool,
        text: String,
    },
    /// Replays the unsaved changes of an abandoned journal, or with `discard` deletes them.
    Recover {
        discard: bool,
        force: bool,
    },
    /// The `usage` command, which reads a history of measured use.
    Usage(UsageSource),
    /// Reads the cluster again, and replays the user's changes on it.
    Refresh,
    Open(Opening),
}

/// Where the `usage` command gets its history.
#[derive(Clone, Debug, PartialEq)]
pub enum UsageSource {
    File(PathBuf),
    Prometheus(Box<PrometheusQuery>),
    /// `usage --clear`, which forgets the history that was read earlier.
    Clear,
}

/// The history that `usage URL` asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct PrometheusQuery {
    pub address: Address,
    /// The length of the period.
    pub last: Seconds,
    /// The end of the period, if that is not the present.
    pub until: Option<Clock>,
    pub step: Option<Seconds>,
    /// The labels that a series must have, with their values.
    pub labels: Vec<(String, String)>,
    /// Whether the user typed the address. A script or a tour may be somebody else's, and must not
    /// choose who gets the user's token.
    pub is_typed: bool,
}

/// The action of a `scenario` command: switching to the scenario, overwriting it, or deleting it.
#[derive(Clone, Debug, PartialEq)]
pub enum Switch {
    /// Opens the scenario. If it does not exist, it starts as a copy of the open scenario.
    To,
    /// Opens the scenario, and replaces its contents with a copy of the named scenario.
    From(Name),
    /// Deletes the scenario.
    Drop,
}

/// Another cluster for the console to open. With no path, `Cluster` and `Tour` offer a choice.
#[derive(Clone, Debug, PartialEq)]
pub enum Opening {
    New(Option<PathBuf>),
    /// One cluster, or several spreadsheets that make up one.
    Cluster(Vec<PathBuf>),
    Tour(Option<PathBuf>),
}

impl Request {
    pub fn needs_console(&self) -> bool {
        matches!(self, Self::Write { .. } | Self::Recover { .. } | Self::Refresh | Self::Open(_))
    }

    /// The same request, marked as one that the user typed.
    pub fn typed(mut self) -> Self {
        if let Self::Usage(UsageSource::Prometheus(query)) = &mut self {
            query.is_typed = true;
        }
        self
    }

    /// The same request, with `--force` if it writes a file.
    pub fn forced(mut self) -> Self {
        if let Self::Save { force, .. }
        | Self::ExportScript { force, .. }
        | Self::Report { force, .. }
        | Self::Write { force, .. } = &mut self
        {
            *force = true;
        }
        self
    }
}

/// A request that makes one undo step, or that moves through the undo history.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Either all the commands are accepted, or none is.
    Commands(Vec<Command>),
    /// Runs a planner, and applies the commands that it chooses.
    Plan(Planner),
    /// `sbatch --apply`. The workspace reads the job's script, and turns this into commands.
    Sbatch(Sbatch),
    Undo,
    Redo,
    Reset,
    /// Removes the blocked step that has this number, or else every blocked step.
    Forget(Option<u64>),
}
