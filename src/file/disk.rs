//! Helpers for the file system: reading within a size limit, following links, and naming paths in
//! messages.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::file::FileError;
use crate::language::text::printable;

/// A path as text that is safe to print.
pub fn shown_path(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// Whether a file's name ends in one of these extensions, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension))
}

/// Makes an error such as `cannot read x: permission denied`, without the system's error number.
pub fn cannot(action: &'static str, path: &Path, error: &io::Error) -> FileError {
    let message = error.to_string();
    let reason = printable(message.split(" (os error").next().unwrap_or(&message)).into_owned();
    FileError::Io { action, path: path.to_owned(), kind: error.kind(), reason }
}

/// The error for an input of more than `max_bytes` bytes.
pub fn too_large(max_bytes: u64) -> io::Error {
    let limit = if max_bytes >= 1 << 30 {
        format!("{} GiB", max_bytes >> 30)
    } else {
        format!("{} MiB", max_bytes >> 20)
    };
    io::Error::other(format!("it is larger than the limit of {limit}"))
}

/// Reads to the end, and fails if there are more than `max_bytes` bytes.
pub fn read_within(reader: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes { Err(too_large(max_bytes)) } else { Ok(bytes) }
}

/// Opens a file, and fails if it has more than `max_bytes` bytes.
pub fn open_within(path: &Path, max_bytes: u64) -> io::Result<File> {
    let file = File::open(path)?;
    if file.metadata()?.len() > max_bytes { Err(too_large(max_bytes)) } else { Ok(file) }
}

/// Reads a file of at most `max_bytes` bytes. The path `-` is standard input.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    if path == Path::new("-") {
        read_within(io::stdin(), max_bytes)
    } else {
        read_within(open_within(path, max_bytes)?, max_bytes)
    }
}

/// Returns the path, then its target if it is a symbolic link, and so on. A loop of links is cut
/// off.
pub fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let link = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), link).take(40)
}

/// The absolute path at which a chain of symbolic links ends, even if no file is there yet.
pub fn resolve(path: &Path) -> PathBuf {
    let end = links(path).last().unwrap_or_else(|| path.to_owned());
    end.canonicalize().or_else(|_| std::path::absolute(&end)).unwrap_or(end)
}

/// Syncs a folder to disk, so that a new or renamed file in it survives a power cut. It is no error
/// if the system cannot sync folders.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        result => result,
    }
}

/// Whether two paths lead to one plain file, by whatever names and links.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}
