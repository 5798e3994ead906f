//! Telling an import that is as it was written from one that somebody has worked on.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::file::disk::cannot;
use crate::file::{self, MOST_BYTES, TextFile, digest, guard};

const LEAD: &str = "# Checksum as imported: ";

/// The text with its checksum, as a comment under its first line.
pub(super) fn sealed(mut text: String) -> String {
    let seal = format!("{LEAD}{:016x}\n", digest(&text));
    text.insert_str(text.find('\n').map_or(0, |at| at + 1), &seal);
    text
}

fn is_untouched(text: &str) -> bool {
    text == sealed(text.split_inclusive('\n').filter(|line| !line.starts_with(LEAD)).collect())
}

/// If `path` holds an import that has been changed since, copies it to a name beside it, and gives that name.
pub fn keep_if_edited(path: &Path) -> Result<Option<PathBuf>, String> {
    if !path.is_file() || file::is_stream(path) {
        return Ok(None);
    }
    let is_edited =
        |text: &str| !is_untouched(text) && guard::Identity::of(text, "").is_some_and(|cluster| cluster.is_import);
    if !TextFile::read(path, MOST_BYTES).is_ok_and(|old| is_edited(&old.text)) {
        return Ok(None);
    }
    let copy = path.with_added_extension("edited");
    // Removed first, since copying onto a link would write through it. The copy has the original's permissions.
    let _ = fs::remove_file(&copy);
    let copied = fs::copy(path, &copy).and_then(|_| File::open(&copy)?.sync_all());
    copied.map_err(|error| cannot("write", &copy, &error))?;
    Ok(Some(copy))
}
