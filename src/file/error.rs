//! The errors for a file that cannot be read or written, and for a cluster that cannot be turned
//! into the text of a file. A file with wrong contents is reported as a [`super::InvalidFile`].

use std::io;
use std::path::PathBuf;

use crate::file::disk::shown_path;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FileError {
    /// `action` is a verb such as "read", and `reason` is the system's description of the error.
    #[error("cannot {action} {}: {reason}", shown_path(.path))]
    Io { action: &'static str, path: PathBuf, kind: io::ErrorKind, reason: String },
    #[error(
        "cannot write {}: its encoding is damaged or mixed, so saving over it would lose letters; \
         mend it in an editor, or save under another name",
        shown_path(.0)
    )]
    WouldLoseLetters(PathBuf),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RenderError {
    /// The text that the cluster came from cannot be edited in place.
    #[error("its text cannot be kept: {}", .0.message())]
    OriginalText(toml_edit::TomlError),
    #[error("the file would pass the limit of 64 MiB, and could not be opened again")]
    TooLarge,
}
