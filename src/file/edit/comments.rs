//! Finds the comments in a TOML value that is about to change, and keeps each with the item that it
//! describes.

use toml_edit::{Array, Decor, DocumentMut, Item, RawString, TableLike, Value};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

/// Starts a new line inside an array, indented as its items are.
const NEWLINE_AND_INDENT: &str = "\n  ";

pub fn comments_in(toml: &str) -> Vec<String> {
    let comments = Source::new(toml).lex().filter(|token| token.kind() == TokenKind::Comment);
    comments
        .filter_map(|token| toml.get(token.span().start()..token.span().end()))
        .map(str::to_owned)
        .collect()
}

/// The comments of a cluster file, each on a line of its own. The comments in `[state]` are left
/// out, since allot generates them.
pub fn comment_lines(toml: &str) -> String {
    let before_state = toml.split("\n[state]").next().unwrap_or(toml);
    comments_in(before_state).iter().map(|comment| format!("{comment}\n")).collect()
}

fn as_str(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or("")
}

/// The spaces and comments before a key, value or table.
pub fn prefix(decor: &Decor) -> &str {
    as_str(decor.prefix())
}

/// The spaces and comments after a key, value or table.
pub fn suffix(decor: &Decor) -> &str {
    as_str(decor.suffix())
}

/// The comments between a value's brackets.
pub fn inside_value(value: &Value) -> Vec<String> {
    comments_in(&value.clone().decorated("", "").to_string())
}

/// The comments between a value's brackets, or anywhere in a sub-table.
pub fn inside_item(item: &Item) -> Vec<String> {
    match item.as_value() {
        Some(value @ (Value::Array(_) | Value::InlineTable(_))) => inside_value(value),
        Some(_) => Vec::new(),
        None => {
            let mut document = DocumentMut::new();
            document.insert("item", item.clone());
            comments_in(&document.to_string())
        }
    }
}

/// Whether a key has a comment above it, after it or inside its value.
pub fn has_comment(table: &dyn TableLike, key: &str) -> bool {
    let Some((key, item)) = table.get_key_value(key) else { return false };
    let is_commented = |decor: &Decor| prefix(decor).contains('#') || suffix(decor).contains('#');
    is_commented(key.leaf_decor())
        || item.as_value().is_some_and(|value| is_commented(value.decor()))
        || !inside_item(item).is_empty()
}

/// An item of an array, with the comments on the lines above it and at the end of its own line.
struct CommentedItem {
    above: Vec<String>,
    value: Value,
    after: Vec<String>,
}

/// An array with each comment assigned to the item that it describes.
#[derive(Default)]
struct CommentedArray {
    after_opening_bracket: Vec<String>,
    lines: Vec<CommentedItem>,
    below_last_item: Vec<String>,
}

impl CommentedArray {
    fn of(array: &Array) -> Self {
        let mut commented = Self::default();
        let mut previous_suffix = "";
        for value in array {
            let above = commented
                .attach_trailing_comments(&[previous_suffix, prefix(value.decor())].concat());
            commented.lines.push(CommentedItem { above, value: value.clone(), after: Vec::new() });
            previous_suffix = suffix(value.decor());
        }
        let last_gap = [previous_suffix, as_str(Some(array.trailing()))].concat();
        commented.below_last_item = commented.attach_trailing_comments(&last_gap);
        commented
    }

    /// Processes the text between two items. A comment on its first line is stored as the trailing
    /// comment of the previous item, or of the opening bracket. Returns the comments on the later
    /// lines, which belong above the next item.
    fn attach_trailing_comments(&mut self, gap_text: &str) -> Vec<String> {
        let (same_line, below) = gap_text.split_once('\n').unwrap_or((gap_text, ""));
        match self.lines.last_mut() {
            Some(line) => line.after = comments_in(same_line),
            None => self.after_opening_bracket = comments_in(same_line),
        }
        comments_in(below)
    }
}

/// Text that is equal for equal values, however they are quoted and spaced.
fn canonical(value: &Value) -> String {
    match value {
        Value::String(text) => text.value().clone(),
        Value::InlineTable(table) => {
            let mut pairs: Vec<_> = table
                .iter()
                .map(|(key, value)| format!("{key:?}={:?}", canonical(value)))
                .collect();
            pairs.sort_unstable();
            pairs.join(",")
        }
        other => other.clone().decorated("", "").to_string(),
    }
}

/// The text between two items: comments that end the line of the first, and lines above the second.
fn gap_text(after: &[String], above: &[String]) -> String {
    let after = after.iter().map(|comment| format!(" {comment}"));
    after.chain(above.iter().map(|comment| format!("{NEWLINE_AND_INDENT}{comment}"))).collect()
}

/// Replaces the items of `array` with those of `new`, each on its own line. An item that stays
/// keeps its comments. The comments of removed items go to the end.
pub fn refill(array: &mut Array, new: &Array) {
    let mut old = CommentedArray::of(array);
    // The comments that end the previous line. They are written as a prefix of the next item.
    let mut trailing_comments = old.after_opening_bracket;
    array.clear();
    for value in new {
        let line =
            match old.lines.iter().position(|line| canonical(&line.value) == canonical(value)) {
                Some(position) => old.lines.remove(position),
                None => {
                    CommentedItem { above: Vec::new(), value: value.clone(), after: Vec::new() }
                }
            };
        array.push_formatted(
            line.value
                .decorated(gap_text(&trailing_comments, &line.above) + NEWLINE_AND_INDENT, ""),
        );
        trailing_comments = line.after;
    }
    let mut at_end = Vec::new();
    for removed in old.lines {
        at_end.extend([removed.above, inside_value(&removed.value), removed.after].concat());
    }
    at_end.extend(old.below_last_item);
    array.set_trailing(gap_text(&trailing_comments, &at_end) + "\n");
    array.set_trailing_comma(true);
}
