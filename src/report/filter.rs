//! Applies `--where` and `--sort` to the rows of a listing.

use std::cmp::Ordering;

use serde_json::Value;
use wildmatch::WildMatch;

use crate::engine::Name;
use crate::language::row_filter::{Figure, RowFilter, Test};
use crate::language::text::{nearest, same_word, shown};
use crate::report::columns::{ColumnInfo, Row, Rows};
use crate::report::figures::natural_cmp;
use crate::report::page::Heading;
use crate::report::values;
use crate::sort::StableSort;

/// `option` is `--where` or `--sort`, and `name` is the column as the user typed it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FilterError {
    #[error("{option}: there is no column or label {}; did you mean `{nearest}`?", shown(.name))]
    MisspeltColumn { option: &'static str, name: Name, nearest: &'static str },
    #[error(
        "{option}: there is no column or label {}; the columns are {}",
        shown(.name),
        .keys.join(", ")
    )]
    UnknownColumn { option: &'static str, name: Name, keys: Vec<&'static str> },
    #[error("--where: {} is not a node's resource, so it has no percentage", shown(.name))]
    NoPercentage { name: Name },
}

/// The part of a row that a name in `--where` or `--sort` stands for. Numbers are column indices.
enum Field {
    Column(usize),
    /// The used part of a resource, as a percentage of its capacity.
    Utilisation {
        used: usize,
        capacity: usize,
    },
    /// One entry of the `labels` column.
    Label {
        labels: usize,
        key: Name,
    },
}

impl Field {
    fn read(&self, row: &dyn Row) -> Value {
        match self {
            Self::Column(column) => row.value(*column),
            Self::Utilisation { used, capacity } => {
                match (number(&row.value(*used)), number(&row.value(*capacity))) {
                    // With no capacity the result is not a number, which JSON makes null.
                    (Some(used), Some(capacity)) => (100.0 * used / capacity).into(),
                    _ => Value::Null,
                }
            }
            Self::Label { labels, key } => {
                row.value(*labels).get(&**key).cloned().unwrap_or_default()
            }
        }
    }
}

/// A listing with all its rows in memory, in which column names can be looked up.
struct Sheet<'a> {
    columns: Vec<ColumnInfo>,
    rows: Vec<Box<dyn Row + 'a>>,
}

impl Sheet<'_> {
    fn with_key(&self, key: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.key.is_some_and(|own| same_word(own, key)))
    }

    /// A space in a heading is typed as `-` or `_`.
    fn with_heading(&self, name: &str) -> Option<usize> {
        let is_match = |heading: Heading| same_word(&heading.text.replace(' ', "_"), name);
        self.columns.iter().position(|column| column.heading.is_some_and(is_match))
    }

    fn label(&self, key: &Name) -> Option<Field> {
        let labels = self.with_key("labels")?;
        let is_used = self.rows.iter().any(|row| row.value(labels).get(&**key).is_some());
        is_used.then(|| Field::Label { labels, key: key.clone() })
    }

    /// Looks `name` up as a JSON key, then as a label, and then as a heading.
    ///
    /// The name of a resource stands for its capacity. With `as_percentage`, the name stands for
    /// the resource's utilisation, if the listing has a column `NAME_used`.
    fn field(
        &self,
        option: &'static str,
        name: &Name,
        as_percentage: bool,
    ) -> Result<Field, FilterError> {
        let column_or_utilisation =
            |column: usize, resource: &str| match self.with_key(&format!("{resource}_used")) {
                Some(used) if as_percentage => Field::Utilisation { used, capacity: column },
                _ => Field::Column(column),
            };
        let by_key = self
            .with_key(name)
            .or_else(|| self.with_key(&format!("{name}_capacity")))
            .or_else(|| self.with_key(name.strip_suffix("_capacity")?));
        if let Some(column) = by_key {
            return Ok(column_or_utilisation(column, name));
        }
        if let Some(label) = self.label(name) {
            return Ok(label);
        }
        if let Some(column) = self.with_heading(name) {
            let key = self.columns[column].key.unwrap_or_default();
            return Ok(column_or_utilisation(column, key.trim_end_matches("_capacity")));
        }
        let keys: Vec<_> = self.columns.iter().filter_map(|column| column.key).collect();
        Err(match nearest(name, keys.iter().copied()) {
            Some(nearest) => FilterError::MisspeltColumn { option, name: name.clone(), nearest },
            None => FilterError::UnknownColumn { option, name: name.clone(), keys },
        })
    }
}

/// A value as a number. Text counts too, because the value of a label is always text.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// A list matches if one of its items matches, and an object matches if one of its keys does.
fn matches(value: &Value, pattern: &str) -> bool {
    let matches_glob = |text: &str| WildMatch::new_case_insensitive(pattern).matches(text);
    match value {
        Value::Null => pattern.is_empty(),
        Value::Bool(truth) => matches_glob(&truth.to_string()),
        Value::Number(figure) => figure.as_f64().map(Figure::Plain) == Figure::parse(pattern),
        Value::String(text) => matches_glob(text) || same_word(text, &pattern.replace(' ', "_")),
        Value::Array(items) => items.iter().any(|item| matches(item, pattern)),
        Value::Object(entries) => entries.keys().any(|key| matches_glob(key)),
    }
}

fn passes(value: &Value, test: &Test) -> bool {
    let matches_any = |patterns: &[Name]| patterns.iter().any(|pattern| matches(value, pattern));
    let is_unset = || matches!(&*values::text(value), "" | "0" | "false");
    match test {
        Test::OneOf(patterns) => matches_any(patterns),
        Test::NoneOf(patterns) => !matches_any(patterns),
        Test::IsSet => !is_unset(),
        Test::IsUnset => is_unset(),
        Test::Compare { passing, bound: Figure::Plain(bound) | Figure::Percent(bound) } => {
            number(value).is_some_and(|figure| passing.contains(&figure.total_cmp(bound)))
        }
    }
}

/// Numbers sort before text. Rows with no value come last, in either direction.
fn compare(a: &Value, b: &Value, is_descending: bool) -> Ordering {
    let ascending = match (number(a), number(b)) {
        (Some(a), Some(b)) => a.total_cmp(&b),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => natural_cmp(&values::text(a), &values::text(b)),
    };
    let order = if is_descending { ascending.reverse() } else { ascending };
    a.is_null().cmp(&b.is_null()).then(order)
}

/// The rows that pass the conditions of `filter`, in its order.
pub fn apply<'a>(rows: Rows<'a>, filter: &RowFilter) -> Result<Rows<'a>, FilterError> {
    let sheet = Sheet { columns: rows.columns, rows: rows.rows.collect() };
    let mut conditions = Vec::new();
    for condition in &filter.conditions {
        let is_percentage =
            matches!(condition.test, Test::Compare { bound: Figure::Percent(_), .. });
        let field = sheet.field("--where", &condition.column, is_percentage)?;
        if is_percentage && !matches!(field, Field::Utilisation { .. }) {
            return Err(FilterError::NoPercentage { name: condition.column.clone() });
        }
        conditions.push((field, &condition.test));
    }
    let mut sort_fields = Vec::new();
    for key in &filter.sort {
        // Sorting by a resource means sorting by its utilisation, not by its capacity.
        let as_percentage = true;
        sort_fields.push(sheet.field("--sort", &key.column, as_percentage)?);
    }

    // Each row is paired with the values that it is sorted by, so that they are read only once.
    let mut chosen: Vec<(Vec<Value>, _)> = Vec::new();
    for row in sheet.rows {
        if conditions.iter().all(|(field, test)| passes(&field.read(&*row), test)) {
            chosen.push((sort_fields.iter().map(|field| field.read(&*row)).collect(), row));
        }
    }
    chosen.stable_sort_by(|(a, _), (b, _)| {
        let keys = filter.sort.iter().enumerate();
        let mut orders = keys.map(|(index, key)| compare(&a[index], &b[index], key.is_descending));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    let rows = Box::new(chosen.into_iter().map(|(_, row)| row));
    Ok(Rows { columns: sheet.columns, rows, is_rearranged: true })
}
