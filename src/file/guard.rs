//! Keeps an output from replacing a file that holds somebody's work.

use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::file::disk::{cannot, shown_path};
use crate::file::replace::is_stream;
use crate::file::seal::Output;
use crate::file::{FileError, MAX_BYTES, TextFile};

/// A reason not to replace a file unless the user confirms.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum OverwriteRisk {
    #[error("{} exists", shown_path(.0))]
    Exists(PathBuf),
    /// `expected` names the kind of output that could have been replaced.
    #[error("{} exists, and is not an unedited {expected}", shown_path(.path))]
    NotAnEarlierOutput { path: PathBuf, expected: &'static str },
    /// The cluster's own file has been changed by somebody else.
    #[error("{} has changed on disk since it was opened{}", shown_path(.path), refresh_advice(*.can_refresh))]
    ChangedOnDisk { path: PathBuf, can_refresh: bool },
    /// Somebody else's edits to the cluster's own file have been read, and the user's unsaved
    /// changes replace them.
    #[error("{} has changed on disk, and your changes replace newer ones (`:refresh` lists them): {}", shown_path(.path), first_edits(.edits))]
    NewerEdits { path: PathBuf, edits: Vec<String> },
}

fn first_edits(edits: &[String]) -> String {
    const MAX_LISTED: usize = 3;
    match edits.split_at_checked(MAX_LISTED) {
        Some((first, more)) if !more.is_empty() => {
            format!("{}; and {} more", first.join("; "), more.len())
        }
        Some(_) | None => edits.join("; "),
    }
}

fn refresh_advice(can_refresh: bool) -> &'static str {
    if can_refresh { " (`:refresh` takes that in, and keeps your changes)" } else { "" }
}

/// Whether writing to the path would overwrite anything. A stream is only appended to.
pub fn has_content(path: &Path) -> bool {
    !is_stream(path) && path.metadata().is_ok_and(|metadata| metadata.len() > 0)
}

/// Returns the reason why `output` must not replace the file at `path`, if there is one. It may
/// replace only an empty file, or an unedited earlier output of the same kind.
pub fn objection(path: &Path, output: Output<'_>) -> Option<OverwriteRisk> {
    if !has_content(path)
        || TextFile::read(path, MAX_BYTES).is_ok_and(|old| output.is_unedited(&old.text))
    {
        return None;
    }
    let expected = match output {
        Output::Import => "import",
        Output::Copy(_) => "copy of this cluster",
        Output::Script => "script that allot wrote",
        Output::NativeScript => "shell script that allot wrote",
        Output::Report => "report",
    };
    Some(OverwriteRisk::NotAnEarlierOutput { path: path.to_owned(), expected })
}

/// The message for an [`OverwriteRisk`] when there is no user to ask for confirmation.
pub fn needs_force(objection: &dyn std::fmt::Display) -> String {
    format!("{objection}; choose another name, or add --force to replace it")
}

/// Copies a file to `FILE.edited`, or to `FILE.edited.2` and so on if that name is taken. Returns
/// the path of the copy.
pub fn keep_copy(path: &Path) -> Result<PathBuf, FileError> {
    let first = path.with_added_extension("edited");
    let mut copy = first.clone();
    for number in 2u64.. {
        if copy.symlink_metadata().is_err() {
            break;
        }
        copy = first.with_added_extension(number.to_string());
    }
    let copied = fs::copy(path, &copy).and_then(|_| File::open(&copy)?.sync_all());
    copied.map_err(|error| cannot("write", &copy, &error))?;
    Ok(copy)
}
