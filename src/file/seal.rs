//! A checksum at the end of each file that allot writes, which shows later whether anybody has
//! edited the file.

use std::borrow::Cow;
use std::path::Path;

use crate::file::{digest, is_stream};

/// A kind of file that allot writes.
#[derive(Clone, Copy, Debug)]
pub enum Output<'a> {
    Import,
    /// A saved copy of the cluster that has this name.
    Copy(&'a str),
    Script,
    NativeScript,
    Report,
}

/// How a line with a checksum begins, in any kind of file.
const OPENINGS: [&str; 2] = ["# Checksum as ", "<!-- Checksum as "];

impl Output<'_> {
    /// The line that vouches for `text`. Its words are stored in users' files, and must not change.
    fn checksum_line(self, text: &str) -> String {
        let sum = digest(text);
        match self {
            Self::Import => format!("# Checksum as imported: {sum:016x}\n"),
            Self::Copy(name) => format!("# Checksum as saved: {:016x}\n", sum ^ digest(name)),
            Self::Script => format!("# Checksum as scripted: {sum:016x}\n"),
            Self::NativeScript => format!("# Checksum as scripted for a shell: {sum:016x}\n"),
            Self::Report => format!("<!-- Checksum as reported: {sum:016x} -->\n"),
        }
    }

    /// The text, which is empty or ends in a line break, with its checksum.
    pub fn seal(self, mut text: String) -> String {
        text += &self.checksum_line(&text);
        text
    }

    /// As [`Self::seal`], unless the text goes to a stream, where no later output could replace it.
    pub fn seal_for(self, path: &Path, text: String) -> String {
        if is_stream(path) { text } else { self.seal(text) }
    }

    /// Whether the text is an output of this kind, exactly as it was written.
    pub fn is_unedited(self, text: &str) -> bool {
        let line = self.checksum_line(&unsealed(text));
        text.split_inclusive('\n').any(|other| other == line)
    }
}

fn is_checksum_line(line: &str) -> bool {
    let rest = OPENINGS.iter().find_map(|opening| line.strip_prefix(opening));
    let sum = rest
        .and_then(|rest| rest.split_once(": "))
        .map(|(_, sum)| sum.trim_end().trim_end_matches(" -->"));
    sum.is_some_and(|sum| sum.len() == 16 && sum.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// The text without its checksum.
pub fn unsealed(text: &str) -> Cow<'_, str> {
    let lines = || text.split_inclusive('\n');
    if lines().any(is_checksum_line) {
        lines().filter(|line| !is_checksum_line(line)).collect()
    } else {
        text.into()
    }
}
