//! `show` with `--where` and `--sort`, which read the columns of the JSON, and labels.

use std::cmp::Ordering;

use serde_json::Value;
use wildmatch::WildMatch;

use crate::language::request::Listing;
use crate::language::sieve::{Figure, Sieve, Test};
use crate::language::text::{nearest, same_word, shown};
use crate::report::data;
use crate::report::data::Rows;
use crate::report::figures::natural;
use crate::report::page::{Block, Page, Table, Tone};
use crate::workspace::Answer;

type Row = Vec<Value>;

const MOST_TEXT_ROWS: usize = 2000;

/// Where a key's value is in a row.
enum Source<'a> {
    Column(usize),
    /// One column as a percentage of another.
    Fullness(usize, usize),
    Label(usize, &'a str),
}

impl<'a> Source<'a> {
    /// A resource's name stands for its capacity, or for how full it is.
    fn find(
        key: &'a str,
        as_fullness: bool,
        columns: &[&str],
        rows: &[Row],
    ) -> Result<Self, String> {
        let at = |name: &str| columns.iter().position(|column| same_word(column, name));
        let own = at(key)
            .or_else(|| at(&format!("{key}_capacity")))
            .or_else(|| at(key.strip_suffix("_capacity")?));
        let label =
            at("labels").filter(|&labels| rows.iter().any(|row| row[labels].get(key).is_some()));
        match (own, at(&format!("{key}_used")), label) {
            (Some(capacity), Some(used), _) if as_fullness => Ok(Self::Fullness(used, capacity)),
            (Some(column), ..) => Ok(Self::Column(column)),
            (.., Some(labels)) => Ok(Self::Label(labels, key)),
            _ => Err(match nearest(key, columns.iter().copied()) {
                Some(column) => {
                    format!("there is no column or label {}; did you mean `{column}`?", shown(key))
                }
                None => format!(
                    "there is no column or label {}; the columns are {}",
                    shown(key),
                    columns.join(", ")
                ),
            }),
        }
    }

    fn read(&self, row: &Row) -> Value {
        match *self {
            Self::Column(at) => row[at].clone(),
            // Nothing of nothing is not a number, which becomes null.
            Self::Fullness(used, all) => number(&row[used])
                .zip(number(&row[all]))
                .map(|(used, all)| 100.0 * used / all)
                .into(),
            Self::Label(labels, key) => row[labels].get(key).cloned().unwrap_or_default(),
        }
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// A list matches if one of its items does, and a table if one of its names does.
fn matches(value: &Value, pattern: &str) -> bool {
    let glob = |text: &str| WildMatch::new_case_insensitive(pattern).matches(text);
    match value {
        Value::Null => pattern.is_empty(),
        Value::Bool(truth) => glob(&truth.to_string()),
        Value::Number(figure) => figure.as_f64().map(Figure::Plain) == Figure::parse(pattern),
        Value::String(text) => glob(text) || same_word(text, &pattern.replace(' ', "_")),
        Value::Array(items) => items.iter().any(|item| matches(item, pattern)),
        Value::Object(entries) => entries.keys().any(|name| glob(name)),
    }
}

fn passes(value: &Value, test: &Test) -> bool {
    match test {
        Test::Among(wanted, patterns) => {
            patterns.iter().any(|pattern| matches(value, pattern)) == *wanted
        }
        Test::IsSet(wanted) => ["", "0", "false"].contains(&&*data::text(value)) != *wanted,
        Test::Compares(passing, Figure::Plain(bound) | Figure::Percent(bound)) => {
            number(value).is_some_and(|figure| passing.contains(&figure.total_cmp(bound)))
        }
    }
}

/// Rows with no value come last, in either direction.
fn compare(a: &Value, b: &Value, descends: bool) -> Ordering {
    let order = match (number(a), number(b)) {
        (Some(a), Some(b)) => a.total_cmp(&b),
        (None, None) => natural(&data::text(a), &data::text(b)),
        (a, b) => b.is_some().cmp(&a.is_some()),
    };
    a.is_null().cmp(&b.is_null()).then(if descends { order.reverse() } else { order })
}

pub struct Picked {
    columns: Vec<&'static str>,
    /// Each with its position among all.
    rows: Vec<(usize, Row)>,
}

/// An error names a key that cannot be read.
pub fn pick(all: &Answer, sieve: &Sieve) -> Result<Picked, String> {
    let Rows { columns, rows } = data::of(all).ok_or("this answer has no rows")?;
    let rows: Vec<_> = rows.collect();
    let mut tests = Vec::new();
    for (key, test) in &sieve.conditions {
        let is_percent = matches!(test, Test::Compares(_, Figure::Percent(_)));
        match Source::find(key, is_percent, &columns, &rows)
            .map_err(|error| format!("--where: {error}"))?
        {
            Source::Column(_) | Source::Label(..) if is_percent => {
                return Err(format!(
                    "--where: {} is not a node's resource, so it has no percentage",
                    shown(key)
                ));
            }
            source => tests.push((source, test)),
        }
    }
    let sorts = sieve
        .sort
        .iter()
        .map(|(key, descends)| Ok((Source::find(key, true, &columns, &rows)?, *descends)));
    let sorts: Vec<_> =
        sorts.collect::<Result<_, String>>().map_err(|error| format!("--sort: {error}"))?;
    let mut rows: Vec<_> = rows.into_iter().enumerate().collect();
    rows.retain(|(_, row)| tests.iter().all(|(source, test)| passes(&source.read(row), test)));
    for (source, descends) in sorts.iter().rev() {
        rows.sort_by(|(_, a), (_, b)| compare(&source.read(a), &source.read(b), *descends));
    }
    Ok(Picked { columns, rows })
}

impl Picked {
    pub fn rows<'a>(self) -> Rows<'a> {
        Rows { columns: self.columns, rows: Box::new(self.rows.into_iter().map(|(_, row)| row)) }
    }

    /// `whole` is the page of `all`.
    pub fn page(&self, all: &Answer, mut whole: Page) -> Page {
        let mut page = Page::default();
        match all {
            Answer::Listing(Listing::Nodes, _) if self.rows.is_empty() => page.say(
                Tone::Muted,
                "No row matches. In --where, memory is what a node has, and memory_used what is taken.",
            ),
            _ if self.rows.is_empty() => page.say(Tone::Muted, "No row matches."),
            // Their tables for people have totals, or fewer rows than there are.
            Answer::Listing(Listing::Tasks | Listing::Bills | Listing::History, _) | Answer::Events(..) => {
                let mut table = Table::new(&self.columns);
                self.rows
                    .iter()
                    .take(MOST_TEXT_ROWS)
                    .for_each(|(_, row)| table.row(Tone::Plain, row.iter().map(data::text)));
                page.table(table);
                page.and_more(self.rows.len().saturating_sub(MOST_TEXT_ROWS));
            }
            _ => {
                if let Some(Block::Table(table)) = whole.0.first_mut() {
                    let picked = |(at, row): &(usize, Row)| {
                        let (tone, mut cells) = table.rows.get(*at)?.clone();
                        // Out of its tree, a consumer needs its whole path.
                        if matches!(all, Answer::Listing(Listing::Shares, _)) {
                            cells[0] = data::text(&row[0]);
                        }
                        Some((tone, cells))
                    };
                    table.rows = self.rows.iter().filter_map(picked).collect();
                }
                page = whole;
            }
        }
        page
    }
}
