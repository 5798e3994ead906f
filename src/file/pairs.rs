//! Small files of `key = value` lines, such as themes and the console's settings, with errors
//! located as for a cluster.

use toml::de::DeTable;

use crate::file::diagnostics::Problems;
use crate::file::read::{check_format, raw, syntax_errors};
use crate::language::codec::Raw;
use crate::language::text::same_word;

/// Calls `each` with the table (empty at the top), the key and the value, all but `format`.
pub fn read_pairs(
    text: &str,
    origin: &str,
    mut each: impl FnMut(&str, &str, &Raw) -> Result<(), String>,
) -> Result<(), String> {
    let ((table, errors), mut problems) = (DeTable::parse_recoverable(text), Problems::default());
    syntax_errors(text, 0, &errors, &mut problems);
    for (key, value) in table.get_ref().iter().filter(|_| errors.is_empty()) {
        let results = match value.get_ref().as_table() {
            Some(inner) => inner
                .iter()
                .map(|(name, value)| {
                    (name.span(), each(key.get_ref(), name.get_ref(), &raw(value.get_ref())))
                })
                .collect(),
            None if same_word(key.get_ref(), "format") => vec![(value.span(), check_format(value))],
            None => vec![(key.span(), each("", key.get_ref(), &raw(value.get_ref())))],
        };
        results
            .into_iter()
            .filter_map(|(span, result)| Some((span, result.err()?)))
            .for_each(|(span, error)| problems.add(span, error));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.render(text, origin).to_string()) }
}
