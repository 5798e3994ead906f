//! Users' text: decoding it, keeping it harmless, and suggesting what was meant.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::engine::Name;
use crate::engine::limits::NAME_BYTES;

/// The encoding that a byte order mark names, or UTF-16 without one, which shows in the zero bytes of plain letters.
pub fn marked_encoding(start: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(start).map(|(encoding, _)| encoding).or(match start {
        [1..=255, 0, _, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, _, ..] => Some(UTF_16BE),
        _ => None,
    })
}

/// Text as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252, with any line end. Lines end in `\n`.
pub fn decode(bytes: Vec<u8>) -> String {
    let text = match marked_encoding(&bytes) {
        Some(encoding) => encoding.decode(&bytes).0.into_owned(),
        None => String::from_utf8(bytes).unwrap_or_else(|error| {
            // A file that is UTF-8 but for one damaged spot must not have all its other letters misread.
            let damaged_utf8 = error.as_bytes().utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
            if damaged_utf8 { UTF_8 } else { WINDOWS_1252 }.decode(error.as_bytes()).0.into_owned()
        }),
    };
    let mut text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
    // DOS tools end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    text
}

/// Control characters, and those that reorder the text around them.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if !is_unprintable(c) {
                c
            } else if c.is_whitespace() {
                ' '
            } else {
                '\u{fffd}'
            }
        })
        .collect()
}

/// As [`printable`], but keeps line breaks.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// Users' text in a message: quoted, printable and short.
pub fn shown(text: &str) -> String {
    let mut chars = text.chars();
    let start: String = chars.by_ref().take(60).collect();
    format!("`{}{}`", printable(&start), if chars.next().is_some() { "…" } else { "" })
}

pub fn name(text: &str) -> Result<Name, String> {
    match text {
        _ if text.trim().is_empty() => Err("a name cannot be empty".into()),
        _ if text.len() > NAME_BYTES => {
            Err(format!("a name is at most {NAME_BYTES} bytes; this one has {}", text.len()))
        }
        _ if text.contains(is_unprintable) => {
            Err(format!("{} holds a control character, which no name may", shown(text)))
        }
        _ => Ok(text.into()),
    }
}

/// Keywords match in any letter case, and with `-` for `_`.
pub fn same_word(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    a.len() == b.len() && a.bytes().map(fold).eq(b.bytes().map(fold))
}

pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.trim().to_lowercase();
    let within = (typed.chars().count() / 3).clamp(1, 4);
    let close = known.into_iter().filter(|word| word.len().abs_diff(typed.len()) <= 4 * within);
    let scored = close.map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word));
    scored.filter(|&(distance, _)| distance <= within).min_by_key(|&(distance, _)| distance).map(|(_, word)| word)
}

/// "; did you mean `x`?", or nothing.
pub fn hint<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|word| format!("; did you mean {}?", shown(word))).unwrap_or_default()
}

/// `1234567` as `1,234,567`.
pub fn thousands(n: u64) -> String {
    let digits = n.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 node`, `2 nodes`.
pub fn counted(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(n), if n == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_what_editors_save() {
        let utf16: Vec<u8> = "ab é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [&b"\xef\xbb\xbfab \xc3\xa9\r\n"[..], b"ab \xe9\r", &utf16, &[&[0xff, 0xfe][..], &utf16].concat()]
        {
            assert_eq!(decode(bytes.to_vec()), "ab é\n");
        }
    }

    #[test]
    fn shown_text_cannot_drive_a_terminal() {
        assert_eq!(shown("a\x1b[2J\u{9b}\u{202e}"), "`a\u{fffd}[2J\u{fffd}\u{fffd}`");
    }
}
