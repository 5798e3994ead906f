//! Reads small TOML files of `key = value` lines, such as themes and the console's settings.
//! Errors show their line, as they do for a cluster file.

use std::fmt::Display;

use toml::de::DeTable;

use crate::file::InvalidFile;
use crate::file::diagnostics::Problems;
use crate::file::syntax::{check_format, raw, report_syntax_errors};
use crate::language::codec::Raw;
use crate::language::text::same_word;

/// Calls `read` with the table's name, the key and the value of every key but `format`. The table's
/// name is empty for a key at the top of the file.
pub fn read_pairs<E: Display>(
    text: &str,
    origin: &str,
    mut read: impl FnMut(&str, &str, &Raw) -> Result<(), E>,
) -> Result<(), InvalidFile> {
    let (document, errors) = DeTable::parse_recoverable(text);
    let mut problems = Problems::default();
    if !errors.is_empty() {
        report_syntax_errors(text, 0, &errors, &mut problems);
        return Err(problems.render(text, origin));
    }
    for (key, value) in document.get_ref() {
        if let Some(table) = value.get_ref().as_table() {
            for (name, value) in table {
                if let Err(error) = read(key.get_ref(), name.get_ref(), &raw(value.get_ref())) {
                    problems.add(name.span(), error.to_string());
                }
            }
        } else if same_word(key.get_ref(), "format") {
            if let Err(error) = check_format(value.get_ref()) {
                problems.add(value.span(), error.to_string());
            }
        } else if let Err(error) = read("", key.get_ref(), &raw(value.get_ref())) {
            problems.add(key.span(), error.to_string());
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.render(text, origin)) }
}
