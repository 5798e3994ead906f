//! Finding the comments in a value that is about to change, and keeping them with the items that
//! they describe.

use toml_edit::{Array, Decor, DocumentMut, Item, RawString, TableLike, Value};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

const NEW_LINE: &str = "\n  ";

fn in_text(toml: &str) -> Vec<String> {
    let comments = Source::new(toml).lex().filter(|token| token.kind() == TokenKind::Comment);
    comments
        .filter_map(|token| toml.get(token.span().start()..token.span().end()))
        .map(str::to_owned)
        .collect()
}

/// Every comment of a TOML text, one a line.
pub fn comment_lines(toml: &str) -> String {
    in_text(toml.split("\n[state]").next().unwrap_or(toml))
        .iter()
        .map(|comment| format!("{comment}\n"))
        .collect()
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or("")
}

/// Those inside a value, and not those around it.
pub fn within(value: &Value) -> Vec<String> {
    in_text(&value.clone().decorated("", "").to_string())
}

/// Those between a value's brackets, or anywhere in a sub-table.
pub fn inside(item: &Item) -> Vec<String> {
    match item.as_value() {
        Some(value @ (Value::Array(_) | Value::InlineTable(_))) => within(value),
        Some(_) => Vec::new(),
        None => {
            let mut document = DocumentMut::new();
            document.insert("item", item.clone());
            in_text(&document.to_string())
        }
    }
}

/// Whether a key has a comment above it, after it or in its value.
pub fn is_at(table: &dyn TableLike, key: &str) -> bool {
    let has_one =
        |decor: &Decor| text(decor.prefix()).contains('#') || text(decor.suffix()).contains('#');
    table.get_key_value(key).is_some_and(|(key, item)| {
        has_one(key.leaf_decor())
            || item.as_value().is_some_and(|value| has_one(value.decor()))
            || !inside(item).is_empty()
    })
}

/// An item of an array, with the comments on the lines above it and at the end of its own.
struct Line {
    above: Vec<String>,
    value: Value,
    after: Vec<String>,
}

/// Also gives the comment after the opening bracket, and those below the last item.
fn lines(array: &Array) -> (Vec<String>, Vec<Line>, Vec<String>) {
    let (mut opening, mut lines) = (Vec::new(), Vec::<Line>::new());
    let (mut gap, mut values) = (String::new(), array.iter());
    loop {
        let value = values.next();
        gap += text(value.map_or(Some(array.trailing()), |value| value.decor().prefix()));
        let (same_line, below) = gap.split_once('\n').unwrap_or((&gap, ""));
        *lines.last_mut().map_or(&mut opening, |line| &mut line.after) = in_text(same_line);
        let Some(value) = value else { return (opening, lines, in_text(below)) };
        lines.push(Line { above: in_text(below), value: value.clone(), after: Vec::new() });
        gap = text(value.decor().suffix()).to_owned();
    }
}

/// The same however it is quoted and spaced.
fn meaning(value: &Value) -> String {
    match value {
        Value::String(text) => text.value().clone(),
        Value::InlineTable(table) => {
            let mut pairs: Vec<_> =
                table.iter().map(|(key, value)| (key, meaning(value))).collect();
            pairs.sort();
            format!("{pairs:?}")
        }
        other => other.clone().decorated("", "").to_string(),
    }
}

/// Gives `array` the items of `new`, one a line. An item that stays keeps its comments; those of
/// the others come last.
pub fn refill(array: &mut Array, new: &Array) {
    let (opening, mut old, closing) = lines(array);
    let gap = |after: &[String], above: &[String]| {
        let comments = after.iter().map(|comment| format!(" {comment}"));
        comments
            .chain(above.iter().map(|comment| format!("{NEW_LINE}{comment}")))
            .collect::<String>()
    };
    let mut last_after = opening;
    array.clear();
    for value in new {
        let kept = old
            .iter()
            .position(|line| meaning(&line.value) == meaning(value))
            .map(|at| old.remove(at));
        let line = kept.unwrap_or_else(|| Line {
            above: Vec::new(),
            value: value.clone(),
            after: Vec::new(),
        });
        array.push_formatted(line.value.decorated(gap(&last_after, &line.above) + NEW_LINE, ""));
        last_after = line.after;
    }
    let left =
        old.into_iter().flat_map(|line| [line.above, within(&line.value), line.after].concat());
    array.set_trailing(gap(&last_after, &left.chain(closing).collect::<Vec<_>>()) + "\n");
    array.set_trailing_comma(true);
}
