//! What an output may not replace unless it is told to: an input of the same run, or a cluster file that is not its own.

use std::path::{Path, PathBuf};

use same_file::Handle;
use toml::de::{DeTable, DeValue};

use super::disk::{is_same_file, shown_path};
use super::read::sections;
use super::replace::{is_open_as, is_stream};
use super::{MOST_BYTES, TextFile, chunks};
use crate::language::text::{same_word, shown};

/// Enough of a cluster file to tell whose it is, even if it has faults.
#[derive(Debug, Default)]
pub struct Identity {
    pub name: String,
    /// The text gives the name, as every copy that allot saves does. Otherwise the name is only that of the file.
    is_named: bool,
    pub is_import: bool,
}

impl Identity {
    /// `None` if the text is no cluster file. `name` is the cluster's unless the text gives one.
    pub fn of(text: &str, name: &str) -> Option<Self> {
        let mut found = None;
        for piece in chunks::split(text).ok()? {
            let (table, _) = DeTable::parse_recoverable(&text[piece]);
            for (key, value) in table.get_ref().iter().map(|(key, value)| (key.get_ref(), value.get_ref())) {
                if let Some(settings) = value.as_table().filter(|_| same_word(key, "cluster")) {
                    let stated = |wanted| settings.iter().find(|(key, _)| same_word(key.get_ref(), wanted));
                    let given = stated("name").and_then(|(_, name)| name.get_ref().as_str());
                    return Some(Self {
                        name: given.unwrap_or(name).to_owned(),
                        is_named: given.is_some(),
                        is_import: stated("source").is_some(),
                    });
                }
                let is_section = matches!(value, DeValue::Array(_) | DeValue::Table(_));
                if is_section && sections().any(|section| same_word(section, key)) {
                    found = Some(Self { name: name.to_owned(), ..Self::default() });
                }
            }
        }
        found
    }

    pub fn is_copy_of(&self, name: &str) -> bool {
        self.is_named && self.name == name
    }

    fn at(path: &Path) -> Option<Self> {
        Self::of(&TextFile::read(path, MOST_BYTES).ok()?.text, &path.file_stem()?.to_string_lossy())
    }
}

/// Why the file at `path` should not be replaced, as the start of a sentence.
///
/// Among the `inputs`, `-` is standard input. `may_replace` is asked about a cluster file.
pub fn objection(path: &Path, inputs: &[PathBuf], may_replace: impl Fn(&Identity) -> bool) -> Option<String> {
    if !path.is_file() || is_stream(path) {
        return None;
    }
    let is_this = |input: &PathBuf| match input.to_str() {
        Some("-") => is_open_as(path, Handle::stdin()),
        _ => is_same_file(input, path),
    };
    if inputs.iter().any(is_this) {
        return Some(format!("{} is an input of this run", shown_path(path)));
    }
    let other = Identity::at(path).filter(|cluster| !may_replace(cluster))?;
    Some(format!("{} holds the cluster {}", shown_path(path), shown(&other.name)))
}

/// The error for an objection, where nobody can be asked.
pub fn needs_force(objection: &str) -> String {
    format!("{objection}; choose another name, or add --force to replace it")
}
