//! A value that has been taken from a file or a command, but has not been given its type yet.

use crate::engine::model::units::Bytes;
use crate::language::{ValueError, quantity};

/// A file can hold lists and tables. A command holds only text, in which commas separate items.
#[derive(Clone, Debug, PartialEq)]
pub enum Raw {
    /// Text, which is quoted in a file.
    Text(String),
    /// A number, boolean or date, which is not quoted in a file.
    Bare(String),
    /// A size to be written. It is not yet text, since files and commands spell units differently.
    Size(Bytes),
    List(Vec<Raw>),
    Table(Vec<(String, Raw)>),
}

impl Raw {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    /// The text of a single value.
    pub fn scalar(&self) -> Result<&str, ValueError> {
        match self {
            Self::Text(text) | Self::Bare(text) => Ok(text),
            Self::Size(_) | Self::List(_) | Self::Table(_) => Err(ValueError::NotAScalar),
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Table(entries) => entries.is_empty(),
            Self::Bare(_) | Self::Size(_) => false,
        }
    }

    /// The items of a list, or of text with commas between them. A comma does not separate items if
    /// it follows a backslash, or if it is inside square brackets as in `n[1,3]`.
    pub fn items(&self) -> Result<Vec<Raw>, ValueError> {
        if let Self::List(items) = self {
            return Ok(items.clone());
        }
        let mut items = Vec::new();
        let mut item = String::new();
        let mut open_brackets = 0i32;
        let mut chars = self.scalar()?.chars();
        while let Some(c) = chars.next() {
            open_brackets += i32::from(c == '[') - i32::from(c == ']');
            match c {
                '\\' => item.extend(chars.next()),
                ',' if open_brackets <= 0 => items.push(std::mem::take(&mut item)),
                _ => item.push(c),
            }
        }
        items.push(item);
        Ok(items
            .iter()
            .map(|item| item.trim())
            .filter(|item| !item.is_empty())
            .map(Self::text)
            .collect())
    }

    /// The value as a user would type it after an option.
    pub fn typed(&self) -> String {
        match self {
            Self::Text(text) | Self::Bare(text) => text.clone(),
            Self::Size(bytes) => quantity::write_size(*bytes, ""),
            Self::Table(entries) => typed_pairs(entries, ","),
            Self::List(items) => {
                let item = |item: &Raw| match item {
                    Self::Table(entries) => typed_pairs(entries, " "),
                    other => escape(&other.typed()),
                };
                items.iter().map(item).collect::<Vec<_>>().join(",")
            }
        }
    }
}

/// Escapes the characters that [`Raw::items`] gives a meaning to.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace(',', "\\,").replace('[', "\\[").replace(']', "\\]")
}

fn typed_pairs(entries: &[(String, Raw)], separator: &str) -> String {
    let pairs: Vec<_> = entries
        .iter()
        .map(|(key, value)| format!("{}={}", escape(key), escape(&value.typed())))
        .collect();
    pairs.join(separator)
}
