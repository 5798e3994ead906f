//! Paths, and reading files within a limit.

use std::fs::{self, File};

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::language::text::printable;

pub fn shown_path(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// `cannot read x: permission denied`, without the number that the system adds.
pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> String {
    let cause = error.to_string();
    format!("cannot {verb} {}: {}", shown_path(path), printable(cause.split(" (os error").next().unwrap_or(&cause)))
}

pub fn too_large(most: u64) -> io::Error {
    let limit = if most >= 1 << 30 { format!("{} GiB", most >> 30) } else { format!("{} MiB", most >> 20) };
    io::Error::other(format!("it is larger than the limit of {limit}"))
}

pub fn read_within(reader: impl Read, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(most + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most { Err(too_large(most)) } else { Ok(bytes) }
}

pub fn open_within(path: &Path, most: u64) -> io::Result<File> {
    let file = File::open(path)?;
    if file.metadata()?.len() > most { Err(too_large(most)) } else { Ok(file) }
}

/// `-` is standard input.
pub fn read(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    if path == Path::new("-") { read_within(io::stdin(), most) } else { read_within(open_within(path, most)?, most) }
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
pub fn resolve(path: &Path) -> PathBuf {
    let link = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let end = std::iter::successors(Some(path.to_owned()), link).take(40).last().unwrap_or_else(|| path.to_owned());
    end.canonicalize().or_else(|_| std::path::absolute(&end)).unwrap_or(end)
}

/// Whether two paths lead to one plain file, by whatever names and links.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}
