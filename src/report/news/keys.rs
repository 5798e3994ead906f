//! Describes the keys in which two versions of one thing differ.

use crate::engine::model::spec::Spec;
use crate::language::codec::Raw;
use crate::language::keys::Keys;
use crate::language::text::truncated_list;

/// A longer value, such as a list of labels, is not shown.
const MAX_VALUE_LENGTH: usize = 24;
const MAX_KEYS: usize = 4;

pub struct ChangedKey {
    pub name: &'static str,
    old: String,
    new: String,
}

impl ChangedKey {
    /// For example `from 32G to 64G`, with a space in front. Empty if a value is too long to show.
    pub fn values(&self) -> String {
        let Self { old, new, .. } = self;
        if old.len().max(new.len()) > MAX_VALUE_LENGTH {
            return String::new();
        }
        format!(" from {old} to {new}")
    }
}

pub fn changed_keys<S: Spec>(
    keys: Keys<S::Options>,
    old: &S,
    new: &S,
    ignored: &[&str],
) -> Vec<ChangedKey> {
    let (old, new) = (old.options(), new.options());
    let shown = |value: Option<Raw>| {
        let text = value.map(|value| value.typed()).unwrap_or_default();
        if text.is_empty() { "none".to_owned() } else { text }
    };
    let mut changed = Vec::new();
    for key in keys.iter().filter(|key| !ignored.contains(&key.info.name)) {
        let (old, new) = ((key.get)(&old), (key.get)(&new));
        if old != new {
            changed.push(ChangedKey { name: key.info.name, old: shown(old), new: shown(new) });
        }
    }
    changed
}

/// For example `memory from 32G to 64G, labels`.
pub fn describe(keys: &[ChangedKey]) -> String {
    truncated_list(keys.iter().map(|key| format!("{}{}", key.name, key.values())), MAX_KEYS)
}
