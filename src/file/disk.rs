//! Reading files within a limit, and replacing them whole or not at all.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::language::text::{decode, marked_encoding, printable};

/// A file's text, with what it takes to write it back in the same dress and to notice that it has changed.
#[derive(Clone, Debug)]
pub struct TextFile {
    pub text: String,
    marked: Option<&'static encoding_rs::Encoding>,
    crlf: bool,
    digest: u64,
}

pub fn shown_path(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// `cannot read x: permission denied`, without the number that the system adds.
pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> String {
    let cause = error.to_string();
    format!("cannot {verb} {}: {}", shown_path(path), printable(cause.split(" (os error").next().unwrap_or(&cause)))
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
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

impl TextFile {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let marked = marked_encoding(&bytes);
        let crlf = bytes
            .iter()
            .position(|&byte| byte == b'\n')
            .is_some_and(|at| bytes[at.saturating_sub(2)..at].contains(&b'\r'));
        Self { marked, crlf, digest: digest(&bytes), text: decode(bytes) }
    }

    /// `-` is standard input.
    pub fn read(path: &Path, most: u64) -> Result<Self, String> {
        let bytes = if path == Path::new("-") {
            read_within(io::stdin(), most)
        } else {
            open_within(path, most).and_then(|file| read_within(file, most))
        };
        bytes.map(Self::from_bytes).map_err(|error| cannot("read", path, &error))
    }

    /// Whether the file at `path` is no longer this one. One that is gone has nothing to lose.
    pub fn differs_from(&self, path: &Path) -> bool {
        match File::open(path).and_then(|file| read_within(file, super::MOST_BYTES)) {
            Ok(bytes) => digest(&bytes) != self.digest,
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    /// New text with this file's line ends, and its encoding if that was marked.
    pub fn dress(&self, text: &str) -> Vec<u8> {
        let text = if self.crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let wide = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self.marked {
            Some(encoding) if encoding == UTF_16LE => wide().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => wide().flat_map(u16::to_be_bytes).collect(),
            Some(encoding) if encoding == UTF_8 => format!("\u{feff}{text}").into_bytes(),
            _ => text.into_bytes(),
        }
    }
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
pub fn resolve(path: &Path) -> PathBuf {
    let link = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let end = std::iter::successors(Some(path.to_owned()), link).take(40).last().unwrap_or_else(|| path.to_owned());
    end.canonicalize().or_else(|_| std::path::absolute(&end)).unwrap_or(end)
}

fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A pipe or a device, such as /dev/stdout, is written to and not replaced.
        return fs::write(path, bytes);
    }
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let target = resolve(path);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".allot-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if old.is_some() { 0o600 } else { 0o666 }));
    let mut file = builder
        .tempfile_in(target.parent().unwrap_or(Path::new(".")))
        .map_err(|error| io::Error::from(error.kind()))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; for anyone else the group is as much as can be kept.
            let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(file.as_file(), None, Some(old.gid())));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target).map(drop).map_err(|error| error.error)
}

/// Writes beside the file and renames over it, following links and keeping permissions.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), String> {
    replace_file(path, bytes).map_err(|error| cannot("write", path, &error))
}
