//! The error of every call that can fail, except for a refused command, which has its own type.

use crate::{engine, report};

/// Bad input, or something that could not be done. Its text names the cause and, in a file, the
/// place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kind of an [`Error`], for a caller to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read.
    Read,
    /// A cluster could not be written.
    Write,
    /// The text is not a valid cluster file.
    InvalidFile,
    /// The text is not a command, or the command is not of the kind that was wanted.
    InvalidCommand,
    /// A builder or a selector was given a value that no key takes.
    InvalidValue,
    /// A question names something that the cluster lacks, or cannot be asked of it.
    Refused,
    /// The call's [`CancelToken`](super::CancelToken) was cancelled.
    Cancelled,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The error for a question that the engine refused.
    pub(super) fn refused(cluster: &engine::Cluster, refusal: &engine::Refusal) -> Self {
        let kind = if matches!(refusal, engine::Refusal::Cancelled) {
            ErrorKind::Cancelled
        } else {
            ErrorKind::Refused
        };
        Self::new(kind, report::wording::refusal::headline(cluster, refusal))
    }

    /// The kind of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}
