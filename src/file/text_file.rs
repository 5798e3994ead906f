//! A file as text, and back to a file with the same line ends and byte order mark.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::file::disk;
use crate::file::disk::{cannot, is_same_file, read_within, shown_path};

pub const NOT_TEXT: &str = "it holds zero bytes, so it is either not text, or UTF-16 without a byte order mark; save it as UTF-8";

#[derive(Clone, Debug, Default)]
pub struct TextFile {
    /// Lines end in `\n`.
    pub text: String,
    path: Option<PathBuf>,
    /// What its byte order mark names.
    marked: Option<&'static Encoding>,
    crlf: bool,
    /// Writing `text` back would lose no letter.
    is_exact: bool,
    digest: u64,
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    // The detector would say the same, but it reads only a few megabytes a second.
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // Without a hint, short Western text is often taken for Baltic. With this one, other scripts
    // are still recognised.
    detector.guess(Some(b"uk"), Utf8Detection::Deny)
}

impl TextFile {
    /// It has no byte order mark, and its lines ended in `\n` on the disk too.
    pub fn is_unix(&self) -> bool {
        self.marked.is_none() && !self.crlf
    }

    pub fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        let (text, encoding, is_malformed) = encoding_of(bytes).decode(bytes);
        if text.contains('\0') {
            return Err(io::Error::other(NOT_TEXT));
        }
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        // No one encoding reads a file in which some lines are UTF-8 and others are not.
        let is_utf8_line = |line: &[u8]| !line.is_ascii() && str::from_utf8(line).is_ok();
        let is_mixed = marked.is_none()
            && encoding != UTF_8
            && bytes.split(|&byte| byte == b'\n').any(is_utf8_line);
        let crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        // DOS tools end a file with Ctrl-Z.
        let text = text.trim_end_matches('\u{1a}');
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n")
        } else {
            text.to_owned()
        };
        Ok(Self {
            text,
            path: None,
            marked,
            crlf,
            is_exact: !is_malformed && !is_mixed,
            digest: digest(bytes),
        })
    }

    /// Text that allot made itself.
    pub fn of(text: String) -> Self {
        Self {
            digest: digest(text.as_bytes()),
            text,
            path: None,
            marked: None,
            crlf: false,
            is_exact: true,
        }
    }

    /// `-` is standard input.
    pub fn read(path: &Path, most: u64) -> Result<Self, String> {
        let file = disk::read(path, most).and_then(|bytes| Self::from_bytes(&bytes));
        file.map(|file| Self { path: Some(path.to_owned()), ..file })
            .map_err(|error| cannot("read", path, &error))
    }

    /// Whether the file at `path` is no longer this one. One that is gone has nothing to lose.
    pub fn differs_from(&self, path: &Path) -> bool {
        match File::open(path).and_then(|file| read_within(file, crate::file::MOST_BYTES)) {
            Ok(bytes) => digest(&bytes) != self.digest,
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let text = if self.crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let wide = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self.marked {
            Some(encoding) if encoding == UTF_16LE => wide().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => wide().flat_map(u16::to_be_bytes).collect(),
            Some(_) => format!("\u{feff}{text}").into_bytes(),
            None => text.into_bytes(),
        }
    }

    /// Writes a new version of this text, with its line ends, and its encoding if that was marked.
    pub fn write(&self, path: &Path, text: String) -> Result<Self, String> {
        if !self.is_exact && self.path.as_ref().is_some_and(|own| is_same_file(own, path)) {
            return Err(format!(
                "cannot write {}: its encoding is damaged or mixed, so saving over it would lose letters; \
                 mend it in an editor, or save under another name",
                shown_path(path)
            ));
        }
        let bytes = self.encode(&text);
        crate::file::replace(path, &bytes)?;
        let (path, digest) = (Some(path.to_owned()), digest(&bytes));
        Ok(Self { text, path, marked: self.marked, crlf: self.crlf, is_exact: true, digest })
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn reads_what_editors_save() {
        for (encoding, text) in [
            (WINDOWS_1252, "name = 'München' # „groß“\n"),
            (WINDOWS_1252, "zone = 'Tromsø'\n"),
            (WINDOWS_1251, "note = 'Сервер в Москве'\n"),
            (SHIFT_JIS, "note = '東京のサーバーです'\n"),
            (UTF_8, "note = 'é東京'\n"),
        ] {
            let file =
                TextFile::from_bytes(&encoding.encode(&text.replace('\n', "\r\n")).0).unwrap();
            assert_eq!((file.text.as_str(), file.is_exact, file.crlf), (text, true, true));
        }
    }

    #[test]
    fn utf16_needs_its_mark() {
        let utf16: Vec<u8> = "ab é\r".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(
            TextFile::from_bytes(&[&[0xff, 0xfe][..], &utf16].concat()).unwrap().text,
            "ab é\n"
        );
        assert!(
            TextFile::from_bytes(&utf16)
                .unwrap_err()
                .to_string()
                .contains("UTF-16 without a byte order mark")
        );
    }
}
