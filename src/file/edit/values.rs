//! Reads and changes the values in one TOML table, keeping the user's spelling and comments.

use toml_edit::{Item, TableLike, Value};

use crate::file::edit::comments;
use crate::file::section::Values;
use crate::file::{syntax, write};
use crate::language::codec::Raw;
use crate::language::text::same_word;

/// A key as the table spells it, such as `Read-Only` for `read_only`. `None` if the table lacks it.
pub fn spelling(table: &dyn TableLike, key: &str) -> Option<String> {
    let mut spellings = table.iter().map(|(spelling, _)| spelling);
    spellings.find(|spelling| same_word(spelling.trim(), key)).map(str::to_owned)
}

fn raw_of(table: &dyn TableLike, key: &str) -> Option<Raw> {
    let mut value = table.get(&spelling(table, key)?)?.clone().into_value().ok()?;
    value.decor_mut().clear();
    Some(syntax::raw(toml::de::DeValue::parse(&value.to_string()).ok()?.get_ref()))
}

/// The value of a key as text, unless it is a list or a table.
pub fn text_of(table: &dyn TableLike, key: &str) -> Option<String> {
    raw_of(table, key)?.scalar().ok().map(str::to_owned)
}

/// Sets a key, without losing a comment in or after its old value.
pub fn assign(table: &mut dyn TableLike, key: &str, raw: &Raw) {
    let Ok(mut value) = write::value(raw).parse::<Value>() else { return };
    let key = spelling(table, key).unwrap_or_else(|| key.to_owned());
    let inner_comments = table.get(&key).map(comments::inside_item).unwrap_or_default();
    match (table.get_mut(&key), &value) {
        (Some(Item::Value(Value::Array(old))), Value::Array(new)) if !inner_comments.is_empty() => {
            comments::refill(old, new);
            return;
        }
        (Some(Item::Value(old)), _) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        _ => {
            table.remove(&key);
            table.insert(&key, Item::Value(value));
        }
    }
    // The new value has no place for the comments inside the old one, so they go above the key.
    if !inner_comments.is_empty()
        && let Some(mut key) = table.key_mut(&key)
    {
        let above =
            format!("{}{}\n", comments::prefix(key.leaf_decor()), inner_comments.join("\n"));
        key.leaf_decor_mut().set_prefix(above);
    }
}

/// Makes a table hold `values`. A key that has the right value already is not touched.
pub fn update(table: &mut dyn TableLike, values: &dyn Values) {
    let stated = values.stated();
    for (key, wanted) in values.all() {
        let must_be_stated = stated.iter().any(|(other, _)| *other == key);
        let Some(spelling) = spelling(table, key) else {
            if must_be_stated {
                assign(table, key, &wanted);
            }
            continue;
        };
        let old = raw_of(table, key).and_then(|old| values.normalise(key, &old));
        if old.as_ref() == Some(&wanted) {
            continue;
        }
        if wanted.is_empty() && !must_be_stated && !comments::has_comment(table, &spelling) {
            table.remove(&spelling);
        } else {
            assign(table, key, &wanted);
        }
    }
}
