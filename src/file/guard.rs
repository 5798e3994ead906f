//! The one rule that keeps an output from replacing somebody's work.

use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::file::disk::{cannot, shown_path};
use crate::file::replace::is_stream;
use crate::file::seal::Output;
use crate::file::{FileError, MOST_BYTES, TextFile};

/// Whether writing to the path would take the place of anything. A stream is only added to.
pub fn has_content(path: &Path) -> bool {
    !is_stream(path) && path.metadata().is_ok_and(|found| found.len() > 0)
}

/// Why `output` may not replace the file at `path`, which is not the cluster's own. It may replace
/// only an empty file, or an unedited earlier output of the same kind.
pub fn objection(path: &Path, output: Output<'_>) -> Option<String> {
    if !has_content(path)
        || TextFile::read(path, MOST_BYTES).is_ok_and(|old| output.is_unedited(&old.text))
    {
        return None;
    }
    let kind = match output {
        Output::Import => "import",
        Output::Copy(_) => "copy of this cluster",
        Output::Script => "script that allot wrote",
        Output::NativeScript => "shell script that allot wrote",
        Output::Report => "report",
    };
    Some(format!("{} exists, and is not an unedited {kind}", shown_path(path)))
}

/// The error for an objection, where nobody can be asked.
pub fn needs_force(objection: &str) -> String {
    format!("{objection}; choose another name, or add --force to replace it")
}

/// Copies the file to `FILE.edited`, or to `FILE.edited.2` and so on if that name is taken, and
/// gives the name.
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
