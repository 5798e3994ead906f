//! One list of columns for each table. The list defines the text table, the JSON, the CSV, and the
//! values that `--where` and `--sort` read.
//!
//! Each statement defines one column:
//!
//! ```text
//! let mut columns = Columns::<&Node>::new();
//! columns.add("name", |node| json!(node.name)).shown_at(1, left("node"));
//! columns.add("memory", |node| json!(node.spec.memory))
//!     .shown_at(2, right("RAM")).with_text(|node| size(node.spec.memory));
//! ```
//!
//! The same statement can give the column a place in the console; see `pane_columns.rs`.
//!
//! Programs rely on the keys and on their order, so a new column goes at the end of its list. The
//! first argument of `shown_at` is the column's position in the text table, counted from the left.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use crate::report::page::{Heading, Table, Tone};
use crate::report::pane_columns::PaneRole;
use crate::report::values;

/// A function that reads a `T` from a row `R`.
type Reader<'a, R, T> = Box<dyn Fn(&R) -> T + 'a>;

/// The names of a column, and where it appears.
#[derive(Clone, Copy, Default)]
pub struct ColumnInfo {
    /// The column's name in JSON and CSV. `None` if only the text table or the pane has the
    /// column.
    pub key: Option<&'static str>,
    /// `None` if the text table leaves the column out.
    pub heading: Option<Heading>,
    /// Columns with the same position keep the order of the list.
    position: u8,
    is_tree: bool,
    /// Replaces the heading in the console.
    pub(super) pane_heading: Option<Heading>,
}

/// Where the value and the text of a column come from.
enum Content<'a, R> {
    /// Reads the JSON value. Unless the column has its own format, the cell's text is derived from
    /// this value.
    Value(Reader<'a, R, Value>),
    /// Reads the cell's text. The value for filtering and sorting is derived from this text.
    Text(Reader<'a, R, String>),
}

/// One column of a table whose rows are of type `R`.
pub struct Column<'a, R> {
    pub info: ColumnInfo,
    content: Content<'a, R>,
    /// Formats the cell's text, in place of the default formatting of the value.
    format: Option<Reader<'a, R, String>>,
    pub(super) pane: PaneRole<'a, R>,
}

impl<'a, R> Column<'a, R> {
    /// Also shows the column in the text table. Columns appear there in ascending `position`.
    pub fn shown_at(&mut self, position: u8, heading: Heading) -> &mut Self {
        self.info.position = position;
        self.info.heading = Some(heading);
        self
    }

    /// Sets the function that formats the column's cells in the text table. By default a cell shows
    /// the JSON value as plain text.
    pub fn with_text(&mut self, text: impl Fn(&R) -> String + 'a) -> &mut Self {
        self.format = Some(Box::new(text));
        self
    }

    /// Hides the column from the text table and the pane, unless `is_shown`. JSON and CSV keep it.
    pub fn shown_if(&mut self, is_shown: bool) -> &mut Self {
        if !is_shown {
            self.info.heading = None;
            self.info.pane_heading = None;
        }
        self
    }

    /// Marks text that is indented under the rows above it. Once rows are filtered or sorted, the
    /// indentation would mislead, so the value is shown in place of the text.
    pub fn as_tree(&mut self) -> &mut Self {
        self.info.is_tree = true;
        self
    }

    pub fn value(&self, row: &R) -> Value {
        match &self.content {
            Content::Value(value) => value(row),
            Content::Text(text) => value_of_text(text(row), self.info.heading),
        }
    }

    pub fn text(&self, row: &R) -> String {
        match (&self.format, &self.content) {
            (Some(text), _) | (None, Content::Text(text)) => text(row),
            (None, Content::Value(value)) => values::text(&value(row)),
        }
    }
}

/// Reads a figure such as `1,024` or `12.5%` back as a number, so that it sorts as a number.
fn value_of_text(text: String, heading: Option<Heading>) -> Value {
    if text.is_empty() {
        return Value::Null;
    }
    let is_figure = heading.is_some_and(|heading| heading.is_figure);
    match text.replace([',', '%'], "").parse::<f64>() {
        Ok(number) if is_figure => number.into(),
        _ => text.into(),
    }
}

/// All the columns of a table whose rows are of type `R`, in the order of JSON and CSV.
pub struct Columns<'a, R> {
    pub(super) list: Vec<Column<'a, R>>,
    tone: Option<Reader<'a, R, Tone>>,
}

impl<'a, R: 'a> Columns<'a, R> {
    pub fn new() -> Self {
        Self { list: Vec::new(), tone: None }
    }

    /// Adds a column to JSON and CSV.
    pub fn add(
        &mut self,
        key: &'static str,
        value: impl Fn(&R) -> Value + 'a,
    ) -> &mut Column<'a, R> {
        self.push(Some(key), Content::Value(Box::new(value)))
    }

    /// Adds a column that only the text table has, at `position`.
    pub fn add_text_at(
        &mut self,
        position: u8,
        heading: Heading,
        text: impl Fn(&R) -> String + 'a,
    ) -> &mut Column<'a, R> {
        self.push(None, Content::Text(Box::new(text))).shown_at(position, heading)
    }

    fn push(&mut self, key: Option<&'static str>, content: Content<'a, R>) -> &mut Column<'a, R> {
        let index = self.list.len();
        let info = ColumnInfo { key, ..ColumnInfo::default() };
        self.list.push(Column { info, content, format: None, pane: PaneRole::default() });
        &mut self.list[index]
    }

    /// Sets the tone of each row in the text table. Without this, rows are plain.
    pub fn set_tone(&mut self, tone: impl Fn(&R) -> Tone + 'a) {
        self.tone = Some(Box::new(tone));
    }

    pub fn tone(&self, row: &R) -> Tone {
        self.tone.as_ref().map_or(Tone::Plain, |tone| tone(row))
    }

    fn infos(&self) -> Vec<ColumnInfo> {
        self.list.iter().map(|column| column.info).collect()
    }

    /// Binds the columns to `items`, each of which becomes a row.
    pub fn rows(self, items: impl IntoIterator<Item = R, IntoIter: 'a>) -> Rows<'a> {
        let infos = self.infos();
        let columns = Rc::new(self);
        let bind = move |item| -> Box<dyn Row + 'a> {
            Box::new(BoundRow { columns: columns.clone(), item })
        };
        Rows { columns: infos, rows: Box::new(items.into_iter().map(bind)), is_rearranged: false }
    }
}

/// The indices of the columns of the text table, from left to right.
fn shown_columns(columns: &[ColumnInfo]) -> Vec<usize> {
    let shown = columns.iter().enumerate().filter(|(_, column)| column.heading.is_some());
    let by_position: BTreeSet<_> = shown.map(|(index, column)| (column.position, index)).collect();
    by_position.into_iter().map(|(_, index)| index).collect()
}

/// A row of any table. A column is given by its index in [`Rows::columns`].
pub trait Row {
    fn value(&self, column: usize) -> Value;
    fn text(&self, column: usize) -> String;
    fn tone(&self) -> Tone;
}

/// An item together with the columns that read it.
struct BoundRow<'a, R> {
    columns: Rc<Columns<'a, R>>,
    item: R,
}

impl<R> Row for BoundRow<'_, R> {
    fn value(&self, column: usize) -> Value {
        self.columns.list[column].value(&self.item)
    }

    fn text(&self, column: usize) -> String {
        self.columns.list[column].text(&self.item)
    }

    fn tone(&self) -> Tone {
        self.columns.tone(&self.item)
    }
}

/// The rows of any table, ready to be written in any format. Rows are built lazily, because there
/// can be a million.
pub struct Rows<'a> {
    pub columns: Vec<ColumnInfo>,
    pub rows: Box<dyn Iterator<Item = Box<dyn Row + 'a>> + 'a>,
    /// Whether the rows have been filtered or sorted.
    pub is_rearranged: bool,
}

impl<'a> Rows<'a> {
    /// The names of the columns in JSON and CSV.
    pub fn keys(&self) -> Vec<&'static str> {
        self.columns.iter().filter_map(|column| column.key).collect()
    }

    /// The values of each row, in the order of [`Self::keys`].
    pub fn records(self) -> impl Iterator<Item = Vec<Value>> + use<'a> {
        let has_key = |&index: &usize| self.columns[index].key.is_some();
        let indices: Vec<_> = (0..self.columns.len()).filter(has_key).collect();
        self.rows.map(move |row| indices.iter().map(|&index| row.value(index)).collect())
    }

    /// Each row as a JSON object.
    pub fn objects(self) -> impl Iterator<Item = Value> + use<'a> {
        let keys = self.keys();
        self.records().map(move |record| {
            Value::Object(keys.iter().map(|&key| key.to_owned()).zip(record).collect())
        })
    }

    /// Formats all rows as a text table.
    pub fn table(self) -> Table {
        self.table_of_first(usize::MAX)
    }

    /// Formats a text table with the headings that the console uses.
    pub fn console_table(mut self) -> Table {
        for column in &mut self.columns {
            if column.heading.is_some() {
                column.heading = column.pane_heading.or(column.heading);
            }
        }
        self.table()
    }

    /// Formats the first `max_rows` rows as a text table.
    pub fn table_of_first(self, max_rows: usize) -> Table {
        let shown = shown_columns(&self.columns);
        let headings: Vec<_> =
            shown.iter().filter_map(|&index| self.columns[index].heading).collect();
        let mut table = Table::new(&headings);
        for row in self.rows.take(max_rows) {
            let cell = |&index: &usize| {
                if self.is_rearranged && self.columns[index].is_tree {
                    values::text(&row.value(index))
                } else {
                    row.text(index)
                }
            };
            table.row(row.tone(), shown.iter().map(cell).collect());
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::language::text::thousands;
    use crate::report::page::{Page, left, right};

    fn rows() -> Rows<'static> {
        let mut columns = Columns::<u64>::new();
        columns.add("n", |n| json!(n)).shown_at(2, right("number")).with_text(|&n| thousands(n));
        columns.add("is_odd", |n| json!(n % 2 == 1));
        columns.add_text_at(1, left("size"), |&n| if n > 999 { "large" } else { "small" }.into());
        columns.rows([7, 1000])
    }

    #[test]
    fn the_table_has_the_shown_columns_in_the_order_of_their_positions() {
        let page = Page::of_table(rows().table(), "");
        assert_eq!(page.to_string(), "size   number\nsmall       7\nlarge   1,000");
    }

    #[test]
    fn json_has_the_keyed_columns_in_the_order_of_the_list() {
        let objects: Value = rows().objects().collect();
        assert_eq!(objects.to_string(), r#"[{"n":7,"is_odd":true},{"n":1000,"is_odd":false}]"#);
    }
}
