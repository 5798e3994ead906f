//! Parses a Java properties file, and tolerates common mistakes in hand-written files.

use std::collections::BTreeMap;

use crate::language::codec::{Codec, Raw};
use crate::sources::endeca::EndecaError;

pub struct Property {
    pub line: usize,
    /// The key as the file spells it.
    pub key: String,
    pub value: String,
}

/// The properties of one file. Each is removed as it is read, so the unknown ones are left over.
pub struct Properties {
    /// The file's name in errors.
    pub origin: String,
    /// By key in lower case.
    pub entries: BTreeMap<String, Property>,
}

fn parse_line(line: usize, text: &str) -> Property {
    let is_separator = |c: char| c == '=' || c == ':' || c.is_whitespace();
    let (key, rest) = text.split_once(is_separator).unwrap_or((text, ""));
    let rest = rest.trim_start().trim_start_matches(['=', ':']);
    // Java would take a comment after a value as part of it, but none of the values that allot
    // reads can hold a `#`.
    let value = rest.split('#').next().unwrap_or("").trim();
    let value = value.trim_end_matches(';').trim_matches(['"', '\'']);
    Property { line, key: key.to_owned(), value: value.to_owned() }
}

impl Properties {
    pub fn parse(origin: String, text: &str) -> Self {
        let mut entries = BTreeMap::new();
        let mut lines = (1..).zip(text.lines().map(str::trim));
        while let Some((number, line)) = lines.next() {
            if line.is_empty() || line.starts_with(['#', '!', ';', '[']) {
                continue;
            }
            // A line that ends in one backslash goes on in the next.
            let mut line = line.to_owned();
            while line.ends_with('\\') && !line.ends_with("\\\\") {
                line.pop();
                line += lines.next().map_or("", |(_, next)| next);
            }
            let property = parse_line(number, &line);
            entries.insert(property.key.to_lowercase(), property);
        }
        Self { origin, entries }
    }

    /// Removes a property and returns it, unless its value is empty.
    pub fn take_text(&mut self, key: &str) -> Option<Property> {
        self.entries.remove(&key.to_lowercase()).filter(|property| !property.value.is_empty())
    }

    /// Removes a property and parses its value.
    pub fn take<C: Codec>(&mut self, key: &'static str) -> Result<Option<C::Value>, EndecaError> {
        let Some(Property { line, value, .. }) = self.take_text(key) else { return Ok(None) };
        match C::read(&Raw::Text(value)) {
            Ok(value) => Ok(Some(value)),
            Err(cause) => Err(EndecaError::InvalidValue {
                origin: self.origin.clone(),
                line,
                cause: cause.at(key),
            }),
        }
    }
}
