//! Helpers for text that comes from users: making it safe to print, checking names, suggesting the
//! word that was meant, and writing counts.

use std::borrow::Cow;

use crate::engine::Name;
use crate::engine::model::limits::NAME_BYTES;
use crate::language::ValueError;

/// Whether a character is a control character, or one that reorders the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces every character that a terminal would act on.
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

/// Prepares a user's text for a message: it is quoted, made printable and cut to 60 characters.
pub fn shown(text: &str) -> String {
    let mut chars = text.chars();
    let start: String = chars.by_ref().take(60).collect();
    format!("`{}{}`", printable(&start), if chars.next().is_some() { "…" } else { "" })
}

/// Checks that text is a valid name for an object.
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

/// Compares two keywords, ignoring letter case and the difference between `-` and `_`.
pub fn same_word(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    a.len() == b.len() && a.bytes().map(fold).eq(b.bytes().map(fold))
}

/// The known word that is closest to a mistyped one, if any is close enough to suggest.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_among(typed, &mut known.into_iter())
}

fn nearest_among<'a>(typed: &str, known: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.trim().to_lowercase();
    let max_edits = (typed.chars().count() / 3).clamp(1, 4);
    // A character has at most four bytes, so a word whose length differs by more cannot be close.
    known
        .filter(|word| word.len().abs_diff(typed.len()) <= 4 * max_edits)
        .map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word))
        .filter(|&(edits, _)| edits <= max_edits)
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, word)| word)
}

/// The end of a message that suggests the nearest word, such as "; did you mean `x`?". It is empty
/// if no word is near.
pub fn hint<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|word| format!("; did you mean {}?", shown(word))).unwrap_or_default()
}

/// Writes `1234567` as `1,234,567`.
pub fn thousands(n: u64) -> String {
    let digits = n.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Writes a count with its noun, such as `1 node` or `2 nodes`.
pub fn counted(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(n), if n == 1 { "" } else { "s" })
}

/// The first `max_names` names and a count of the rest, as in `a, b and 2 more`.
pub fn truncated_list<S: AsRef<str>>(
    names: impl IntoIterator<Item = S>,
    max_names: usize,
) -> String {
    let mut first = Vec::new();
    let mut more = 0;
    for name in names {
        if first.len() < max_names {
            first.push(name.as_ref().to_owned());
        } else {
            more += 1;
        }
    }
    join_and_more(&first, more)
}

fn join_and_more(first: &[String], more: u64) -> String {
    match more {
        0 => first.join(", "),
        _ => format!("{} and {} more", first.join(", "), thousands(more)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shown_text_cannot_drive_a_terminal() {
        assert_eq!(shown("a\x1b[2J\u{9b}\u{202e}"), "`a\u{fffd}[2J\u{fffd}\u{fffd}`");
    }
}
