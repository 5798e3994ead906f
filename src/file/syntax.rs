//! The TOML syntax that all of allot's files share: values, syntax errors and the key `format`.

use toml::de::DeValue;

use crate::file::FORMAT;
use crate::file::diagnostics::Problems;
use crate::language::codec::{Codec, Count, Raw};
use crate::sort::StableSort;

/// Converts a TOML value to the form that a key's codec reads.
pub fn raw(value: &DeValue<'_>) -> Raw {
    match value {
        DeValue::String(text) => Raw::text(text),
        DeValue::Integer(integer) if integer.radix() == 10 => {
            Raw::Bare(integer.as_str().to_owned())
        }
        DeValue::Integer(integer) => {
            match u128::from_str_radix(integer.as_str(), integer.radix()) {
                Ok(number) => Raw::Bare(number.to_string()),
                Err(_) => Raw::Bare(integer.to_string()),
            }
        }
        DeValue::Float(number) => Raw::Bare(number.as_str().to_owned()),
        DeValue::Boolean(boolean) => Raw::Bare(boolean.to_string()),
        DeValue::Datetime(time) => Raw::Bare(time.to_string()),
        DeValue::Array(items) => Raw::List(items.iter().map(|item| raw(item.get_ref())).collect()),
        DeValue::Table(table) => {
            // The parser does not keep the keys in the order of the file.
            let mut entries: Vec<_> = table.iter().collect();
            entries.stable_sort_by_key(|(key, _)| key.span().start);
            Raw::Table(
                entries
                    .into_iter()
                    .map(|(key, value)| (key.get_ref().to_string(), raw(value.get_ref())))
                    .collect(),
            )
        }
    }
}

/// Reports TOML's syntax errors. They were found in the part of `text` that begins at `offset`.
pub fn report_syntax_errors(
    text: &str,
    offset: usize,
    errors: &[toml::de::Error],
    problems: &mut Problems,
) {
    let mut last_reported_line = None;
    for error in errors.iter().take(100) {
        let span = error.span().map_or(0..0, |span| span.start + offset..span.end + offset);
        let line_start =
            text[..text.floor_char_boundary(span.start)].rfind('\n').map_or(0, |at| at + 1);
        // One typo often causes several errors on its line, of which the first is enough.
        if last_reported_line.replace(line_start) != Some(line_start) {
            let advice = pasting_advice(text[line_start..].lines().next().unwrap_or(""));
            problems.add(span, format!("this is not valid TOML: {}{advice}", error.message()));
        }
    }
}

/// Text from a web page or a word processor may hold characters that look right but are not. TOML's
/// own message would not help to find them.
fn pasting_advice(line: &str) -> &'static str {
    match line.chars().find(|c| ['\u{a0}', '\u{201c}', '\u{2018}'].contains(c)) {
        Some('\u{a0}') => "; this line has a no-break space, which must be a plain one",
        Some(_) => "; this line has curly quotes, which must be straight ones",
        None => "",
    }
}

/// The key `format` does not name a format that this program reads.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("format: must be a whole number, such as {FORMAT}")]
    NotANumber,
    #[error("this file has format {0} and needs a newer allot; this one reads format {FORMAT}")]
    TooNew(u64),
}

pub fn check_format(value: &DeValue<'_>) -> Result<(), FormatError> {
    match <Count>::read(&raw(value)) {
        Ok(1..=FORMAT) => Ok(()),
        Ok(0) | Err(_) => Err(FormatError::NotANumber),
        Ok(newer) => Err(FormatError::TooNew(newer)),
    }
}
