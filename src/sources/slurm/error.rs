//! The errors of reading a Slurm cluster.

use std::io;

use crate::engine::Name;
use crate::file::FileError;
use crate::language::ValueError;
use crate::language::text::shown;
use crate::sources::SnapshotError;
use crate::sources::client::ClientError;
use crate::sources::input::OverLimit;
use crate::sources::slurm::outputs::OutputKind;

/// `origin` names the file or the command that an output came from.
#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error("{origin}: {cause}")]
    CannotRead { origin: String, cause: io::Error },
    #[error("{origin}: {cause}")]
    InvalidOutput { origin: String, cause: OutputError },
    #[error(
        "{origin}: {first_origin} has the output of `{}` already; import one snapshot of one cluster",
        .kind.command()
    )]
    RepeatedOutput { origin: String, first_origin: String, kind: OutputKind },
    /// The command printed its output for an earlier snapshot of the same cluster.
    #[error("`{}` printed nothing", .0.command())]
    NoLongerPrinted(OutputKind),
    #[error("there is no list of nodes; add the output of `{}`", OutputKind::Nodes.command())]
    NoNodeList,
}

/// The reason why the output of one command cannot be read. `command` is the one that prints the
/// right output.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error("line {line}: {cause}")]
    AtLine { line: usize, cause: Box<Self> },
    #[error("the {noun} at line {line}: {cause}")]
    InRecord { noun: &'static str, line: usize, cause: Box<Self> },

    // The wrong command was run.
    #[error(
        "it is not the output of scontrol, or of sacctmgr or sshare with `|` between the columns"
    )]
    Unrecognised,
    #[error("this is sinfo's output, which cuts values short; use `scontrol show nodes`")]
    Sinfo,
    #[error(
        "this is squeue's output, which does not say what a job holds of each node; use `{}`",
        OutputKind::Jobs.command()
    )]
    Squeue,
    #[error(
        "this is JSON, whose fields differ with each version of Slurm; use `scontrol show nodes`"
    )]
    Json,
    #[error(
        "this looks like slurm.conf, which says nothing of what is in use; use `scontrol show nodes`"
    )]
    SlurmConf,
    #[error("it lists no nodes; use `scontrol show nodes`")]
    NoNodes,
    #[error("it lists no partitions; use `scontrol show partitions`")]
    NoPartitions,
    #[error("it lists no accounts; leave it out, or use `sshare -a -l -P`")]
    NoAccounts,
    #[error(
        "it has no header with `|` between the columns; other layouts cut values short, so use `{command}`"
    )]
    NoHeader { command: &'static str },
    #[error("it has no column {column}; use `{command}`")]
    MissingColumn { column: &'static str, command: &'static str },

    // The text was not saved whole.
    #[error("it has no {key}, so the text is cut off; save `{command}` again")]
    MissingKey { key: &'static str, command: &'static str },
    #[error("the {noun} at line {line} is cut off; save `{command}` again")]
    CutRecord { noun: &'static str, line: usize, command: &'static str },
    #[error(
        "line {line} has {found} of {expected} columns, so it is cut off; save `{command}` again"
    )]
    CutRow { line: usize, found: usize, expected: usize, command: &'static str },
    #[error("it is cut off; save `scontrol show config` again")]
    CutConfig,

    // A value is wrong.
    #[error("NodeName is not one node's name")]
    InvalidNodeName,
    #[error("node {} is listed twice; import one snapshot of one cluster", shown(.0))]
    RepeatedNode(Name),
    #[error("its usage, {}, is not a plain number", shown(.0))]
    InvalidUsage(String),
    #[error("its StartTime is not a time such as 2026-01-01T08:00:00; unset SLURM_TIME_FORMAT")]
    InvalidStartTime,
}

impl OutputError {
    pub(super) fn at_line(self, line: usize) -> Self {
        Self::AtLine { line, cause: self.into() }
    }

    /// Names the record that has the error, as in "the node at line 7".
    pub(super) fn in_record(self, noun: &'static str, line: usize) -> Self {
        Self::InRecord { noun, line, cause: self.into() }
    }

    /// Names the file or the command that the output came from.
    pub(super) fn within(self, origin: &str) -> SlurmError {
        SlurmError::InvalidOutput { origin: origin.to_owned(), cause: self }
    }
}
