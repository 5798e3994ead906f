//! A text file that was read, and that can be written back with the same line ends and byte order
//! mark.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::file::disk::{cannot, is_same_file, read_within};
use crate::file::{FileError, decode, disk};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextFile {
    /// The file's text, with every line ending in `\n`.
    pub text: String,
    path: Option<PathBuf>,
    /// The encoding that the file's byte order mark names, if it has a mark.
    bom: Option<&'static Encoding>,
    /// Whether the file's lines ended in `\r\n`.
    crlf: bool,
    /// Whether decoding lost characters, so that `text` must not be saved over the file.
    is_lossy: bool,
    /// A checksum of the file's bytes, which shows later whether the file has changed on disk.
    digest: u64,
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

/// Whether `text`, which was decoded from `bytes`, lacks characters that the bytes hold.
fn loses_letters(bytes: &[u8], text: &str) -> bool {
    if str::from_utf8(bytes).is_ok() {
        return false;
    }
    let is_damaged = text.contains(char::REPLACEMENT_CHARACTER);
    // No one encoding reads a file in which some lines are UTF-8 and others are not.
    let is_utf8_line = |line: &[u8]| !line.is_ascii() && str::from_utf8(line).is_ok();
    let is_mixed =
        Encoding::for_bom(bytes).is_none() && bytes.split(|&byte| byte == b'\n').any(is_utf8_line);
    is_damaged || is_mixed
}

impl TextFile {
    /// Whether the file had no byte order mark, and its lines ended in `\n` on disk too.
    pub fn is_unix(&self) -> bool {
        self.bom.is_none() && !self.crlf
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut text = decode::text(bytes);
        let is_lossy = loses_letters(bytes, &text);
        let crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        // DOS tools end a file with Ctrl-Z.
        text.truncate(text.trim_end_matches('\u{1a}').len());
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let bom = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Self { text, path: None, bom, crlf, is_lossy, digest: digest(bytes) }
    }

    /// Wraps text that allot made itself.
    pub fn of(text: String) -> Self {
        Self { digest: digest(text.as_bytes()), text, ..Self::default() }
    }

    /// Reads a file of at most `max_bytes` bytes. The path `-` is standard input.
    pub fn read(path: &Path, max_bytes: u64) -> Result<Self, FileError> {
        let file = disk::read(path, max_bytes).map(|bytes| Self::from_bytes(&bytes));
        file.map(|file| Self { path: Some(path.to_owned()), ..file })
            .map_err(|error| cannot("read", path, &error))
    }

    /// Whether the file at `path` has changed since it was read. A deleted file does not count,
    /// since saving would overwrite nothing.
    pub fn differs_from(&self, path: &Path) -> bool {
        match File::open(path).and_then(|file| read_within(file, crate::file::MAX_BYTES)) {
            Ok(bytes) => digest(&bytes) != self.digest,
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let text = if self.crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let utf16 = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self.bom {
            Some(encoding) if encoding == UTF_16LE => utf16().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => utf16().flat_map(u16::to_be_bytes).collect(),
            Some(_) => format!("\u{feff}{text}").into_bytes(),
            None => text.into_bytes(),
        }
    }

    /// Writes a new version of the text with the same line ends. The file keeps its encoding if a
    /// byte order mark named it, and otherwise becomes UTF-8.
    pub fn write(&self, path: &Path, text: String) -> Result<Self, FileError> {
        if self.is_lossy && self.path.as_ref().is_some_and(|own| is_same_file(own, path)) {
            return Err(FileError::WouldLoseLetters(path.to_owned()));
        }
        let bytes = self.encode(&text);
        crate::file::replace(path, &bytes)?;
        let (path, digest) = (Some(path.to_owned()), digest(&bytes));
        Ok(Self { text, path, bom: self.bom, crlf: self.crlf, is_lossy: false, digest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_are_read_as_newlines_and_written_as_they_were() {
        let bytes = "\u{feff}a = 'é'\r\nb = 2\r\n".as_bytes();
        let file = TextFile::from_bytes(bytes);
        assert_eq!(file.text, "a = 'é'\nb = 2\n");
        assert_eq!(file.encode(&file.text), bytes);
    }

    #[test]
    fn only_a_damaged_or_mixed_file_is_lossy() {
        let is_lossy = |bytes: &[u8]| TextFile::from_bytes(bytes).is_lossy;
        assert!(!is_lossy(b"M\xfcnchen\n") && !is_lossy("M\u{fffd}nchen\n".as_bytes()));
        assert!(is_lossy(b"M\xc3\xbcnchen\ncaf\xe9\n") && is_lossy(b"\xef\xbb\xbfcaf\xe9\n"));
    }
}
