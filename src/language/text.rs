//! Users' text: keeping it harmless, and suggesting what was meant.

use std::borrow::Cow;

use crate::engine::Name;
use crate::engine::limits::NAME_BYTES;
use crate::language::ValueError;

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

pub fn name(text: &str) -> Result<Name, ValueError> {
    if text.trim().is_empty() {
        Err(ValueError::EmptyName)
    } else if text.len() > NAME_BYTES {
        Err(ValueError::NameTooLong { bytes: text.len() })
    } else if text.contains(is_unprintable) {
        Err(ValueError::UnprintableName(text.to_owned()))
    } else {
        Ok(text.into())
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
    scored
        .filter(|&(distance, _)| distance <= within)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, word)| word)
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
    fn shown_text_cannot_drive_a_terminal() {
        assert_eq!(shown("a\x1b[2J\u{9b}\u{202e}"), "`a\u{fffd}[2J\u{fffd}\u{fffd}`");
    }
}
