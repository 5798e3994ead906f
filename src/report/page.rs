//! Human-readable text, as lines and tables, before it is laid out for a terminal, a popup or a web
//! page.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::language::text::thousands;
pub use crate::language::tone::{Line, Tone};

/// The heading of a table's column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heading {
    pub text: &'static str,
    /// A column of numbers is aligned to the right.
    pub is_figure: bool,
}

/// The heading of a column of text, which is aligned to the left.
pub const fn left(text: &'static str) -> Heading {
    Heading { text, is_figure: false }
}

/// The heading of a column of numbers, which is aligned to the right.
pub const fn right(text: &'static str) -> Heading {
    Heading { text, is_figure: true }
}

#[derive(Clone, Debug)]
pub struct TableRow {
    pub tone: Tone,
    /// A row may have fewer cells than the table has columns.
    pub cells: Vec<String>,
}

impl TableRow {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// Columns whose cells are all empty are left out when a table is laid out.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub headings: Vec<Heading>,
    pub rows: Vec<TableRow>,
    indent: usize,
}

impl Table {
    pub fn new(headings: &[Heading]) -> Self {
        Self { headings: headings.to_vec(), ..Self::default() }
    }

    pub fn without_headings(columns: usize) -> Self {
        Self::new(&vec![left(""); columns])
    }

    pub fn indented(self) -> Self {
        Self { indent: 2, ..self }
    }

    pub fn row(&mut self, tone: Tone, cells: Vec<String>) {
        self.rows.push(TableRow { tone, cells });
    }

    /// Splits a wide table in two, before `column`. Both halves begin with the first column.
    pub fn split_at(&self, column: usize) -> [Self; 2] {
        let first_half: Vec<_> = (0..column).collect();
        let second_half: Vec<_> = [0].into_iter().chain(column..self.headings.len()).collect();
        [self.with_columns(&first_half), self.with_columns(&second_half)]
    }

    /// A copy without the columns whose cells are all empty.
    pub fn without_empty_columns(&self) -> Self {
        let is_used = |&column: &usize| self.rows.iter().any(|row| !row.cell(column).is_empty());
        let used: Vec<_> = (0..self.headings.len()).filter(is_used).collect();
        self.with_columns(&used)
    }

    fn with_columns(&self, columns: &[usize]) -> Self {
        let headings = columns.iter().map(|&column| self.headings[column]).collect();
        let mut table = Self { headings, rows: Vec::new(), indent: self.indent };
        for row in &self.rows {
            table.row(row.tone, columns.iter().map(|&column| row.cell(column).into()).collect());
        }
        table
    }

    /// Lays the table out in aligned columns.
    fn lines(&self) -> Vec<Line> {
        /// A cell that is wider than this, and much wider than most in its column, overflows. So it
        /// does not widen all other rows.
        const WIDEST: usize = 44;
        let Self { headings, mut rows, indent } = self.without_empty_columns();
        if headings.iter().any(|heading| !heading.text.is_empty()) {
            let cells = headings.iter().map(|heading| heading.text.to_owned()).collect();
            rows.insert(0, TableRow { tone: Tone::Muted, cells });
        }
        let column_width = |column: usize| {
            let mut widths: Vec<_> = rows.iter().map(|row| row.cell(column).width()).collect();
            widths.sort_unstable();
            let limit = widths.get(widths.len() / 2).map_or(0, |median| WIDEST.max(median * 5 / 4));
            widths.into_iter().rfind(|&width| width <= limit).unwrap_or(0)
        };
        let widths: Vec<_> = (0..headings.len()).map(column_width).collect();
        let line = |row: &TableRow| {
            let mut text = " ".repeat(indent);
            for (column, cell) in row.cells.iter().enumerate() {
                let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
                if headings[column].is_figure {
                    text.extend([&padding, cell, "  "]);
                } else {
                    text.extend([cell, &padding, "  "]);
                }
            }
            Line { tone: row.tone, text: text.trim_end().to_owned() }
        };
        rows.iter().map(line).collect()
    }
}

#[derive(Clone, Debug)]
pub enum Block {
    Line(Line),
    Table(Table),
}

impl Block {
    fn is_cluster_note(&self) -> bool {
        matches!(self, Self::Line(Line { tone: Tone::ClusterNote, .. }))
    }
}

/// Lines and tables, in the order in which they are read.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub blocks: Vec<Block>,
}

impl Page {
    /// A page with one line.
    pub fn of_line(tone: Tone, text: impl Into<String>) -> Self {
        let mut page = Self::default();
        page.add_line(tone, text);
        page
    }

    /// A page with the table, or with the sentence `when_empty` if the table has no rows.
    pub fn of_table(table: Table, when_empty: &str) -> Self {
        if table.rows.is_empty() {
            Self::of_line(Tone::Muted, when_empty)
        } else {
            Self { blocks: vec![Block::Table(table)] }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Adds a line.
    pub fn add_line(&mut self, tone: Tone, text: impl Into<String>) {
        self.blocks.push(Block::Line(Line { tone, text: text.into() }));
    }

    /// Adds a heading, after an empty line unless the heading opens the page.
    pub fn heading(&mut self, text: impl Into<String>) {
        if !self.is_empty() {
            self.add_line(Tone::Plain, "");
        }
        self.add_line(Tone::Heading, text);
    }

    /// Adds a table, unless it has no rows.
    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table));
        }
    }

    /// Says how many rows were left out of the table above, if any were.
    pub fn and_more(&mut self, rows: usize) {
        if rows > 0 {
            let rows = thousands(rows as u64);
            self.add_line(Tone::Muted, format!("and {rows} more, which --json and --csv list"));
        }
    }

    pub fn append(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
    }

    /// Adds the lines of another page, indented.
    pub fn nest(&mut self, other: &Self) {
        for line in other.lines() {
            self.add_line(line.tone, format!("  {}", line.text));
        }
    }

    pub fn has_cluster_note(&self) -> bool {
        self.blocks.iter().any(Block::is_cluster_note)
    }

    pub fn without_cluster_note(mut self) -> Self {
        self.blocks.retain(|block| !block.is_cluster_note());
        self
    }

    /// The whole page as lines, with its tables laid out.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Line(line) => lines.push(line.clone()),
                Block::Table(table) => lines.extend(table.lines()),
            }
        }
        lines
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.lines().into_iter().map(|line| line.text).collect();
        f.write_str(&lines.join("\n"))
    }
}
