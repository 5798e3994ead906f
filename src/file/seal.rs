//! Ends each file that allot writes with a checksum, called its seal. The seal shows later whether
//! anybody has edited the file, and so whether it is safe to replace.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::file::digest::continued;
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
    /// The line for a text whose digest is `sum`. These lines are stored in users' files, so they
    /// must not change.
    fn checksum_line(self, sum: u64) -> String {
        match self {
            Self::Import => format!("# Checksum as imported: {sum:016x}\n"),
            Self::Copy(name) => format!("# Checksum as saved: {:016x}\n", sum ^ digest(name)),
            Self::Script => format!("# Checksum as scripted: {sum:016x}\n"),
            Self::NativeScript => format!("# Checksum as scripted for a shell: {sum:016x}\n"),
            Self::Report => format!("<!-- Checksum as reported: {sum:016x} -->\n"),
        }
    }

    /// Adds the checksum to a text, which must be empty or end in a line break.
    pub fn seal(self, mut text: String) -> String {
        text += &self.checksum_line(digest(&text));
        text
    }

    /// Adds the checksum unless `path` is a stream. A stream is never replaced, so it needs none.
    pub fn seal_for(self, path: &Path, text: String) -> String {
        if is_stream(path) { text } else { self.seal(text) }
    }

    /// Whether the text is an output of this kind, exactly as it was written.
    pub fn is_unedited(self, text: &str) -> bool {
        let line = self.checksum_line(digest(&unsealed(text)));
        text.split_inclusive('\n').any(|other| other == line)
    }

    /// As [`Self::is_unedited`], without holding the file in memory. It is false for a file that
    /// cannot be read, or is not UTF-8.
    pub fn is_unedited_file(self, file: File) -> bool {
        let mut sum = digest("");
        let mut stated = String::new();
        for line in BufReader::new(file).lines() {
            match line {
                Ok(line) if is_checksum_line(&line) => stated = line + "\n",
                Ok(line) => sum = continued(continued(sum, &line), "\n"),
                Err(_) => return false,
            }
        }
        stated == self.checksum_line(sum)
    }

    /// The output as it was written, without its checksum, if the text has only been added to.
    pub fn sealed_part(self, text: &str) -> Option<String> {
        let stated = text.split_inclusive('\n').find(|line| is_checksum_line(line))?;
        let (mut part, mut sum) = (String::new(), digest(""));
        for line in text.split_inclusive('\n').filter(|line| !is_checksum_line(line)) {
            part += line;
            sum = continued(sum, line);
            if self.checksum_line(sum) == stated {
                return Some(part);
            }
        }
        None
    }
}

fn is_checksum_line(line: &str) -> bool {
    let Some(rest) = OPENINGS.iter().find_map(|opening| line.strip_prefix(opening)) else {
        return false;
    };
    let Some((_, sum)) = rest.split_once(": ") else { return false };
    let sum = sum.trim_end().trim_end_matches(" -->");
    sum.len() == 16 && sum.bytes().all(|digit| digit.is_ascii_hexdigit())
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
