//! The tables in a file, as rows of text, whatever the file's format.

use std::ops::Range;
use std::path::Path;

use crate::engine::model::limits;
use crate::file::TextFile;
use crate::file::disk::{self, cannot, shown_path};
use crate::language::text::shown;
use crate::sources::input::MAX_BYTES;
use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::{ImportArgs, InventoryError, delimited, markdown, workbook};

/// This leaves room for titles, totals and other rows that are not nodes.
pub const MAX_ROWS: usize = 2 * limits::NODES as usize;

pub struct Row {
    /// The number of the line that the row begins on.
    pub line: u64,
    pub cells: Vec<String>,
}

/// A CSV file, a sheet of a workbook, or a table in a Markdown file.
#[derive(Default)]
pub struct Table {
    /// The path of the table's file, as it is shown.
    pub file: String,
    /// The name of a workbook's sheet, or the heading above a Markdown table.
    pub name: Option<String>,
    pub is_in_workbook: bool,
    pub is_hidden: bool,
    /// All rows that are not empty, including the header.
    pub rows: Vec<Row>,
    /// The lines of the rows that are hidden or filtered out, in rising order.
    pub hidden_lines: Vec<Range<u64>>,
    /// Whether a number such as `1.024`, which could be read either way, has a decimal point.
    pub has_decimal_points: bool,
}

impl Table {
    pub fn hides(&self, line: u64) -> bool {
        let index = self.hidden_lines.partition_point(|lines| lines.end <= line);
        self.hidden_lines.get(index).is_some_and(|lines| lines.contains(&line))
    }

    /// The file, and the sheet if it has a name, for the start of an error.
    pub fn origin(&self) -> String {
        match &self.name {
            Some(name) if self.is_in_workbook => format!("{}, sheet {}", self.file, shown(name)),
            Some(_) | None => self.file.clone(),
        }
    }

    /// Tells the table from the others of an import.
    pub fn label(&self) -> String {
        match &self.name {
            Some(name) if self.is_in_workbook => format!("the sheet {}", shown(name)),
            Some(name) => format!("the table {}", shown(name)),
            None => self.file.clone(),
        }
    }

    /// The place of one row, for the start of an error.
    pub fn place_of(&self, line: u64) -> String {
        if self.is_in_workbook {
            format!("{}, row {line}", self.origin())
        } else {
            format!("{}:{line}", self.file)
        }
    }
}

fn parse(bytes: &[u8], args: &ImportArgs) -> Result<Vec<Table>, SheetError> {
    if workbook::is_workbook(bytes) {
        return workbook::tables(bytes, args);
    }
    let text = TextFile::from_bytes(bytes).text;
    let tables = markdown::tables(&text);
    if tables.is_empty() { Ok(vec![delimited::table(&text, args)?]) } else { Ok(tables) }
}

/// Reads every table of a file, including the empty ones.
pub fn read(path: &Path, args: &ImportArgs) -> Result<Vec<Table>, InventoryError> {
    let file = shown_path(path);
    let bytes = disk::read(path, MAX_BYTES).map_err(|error| cannot("read", path, &error))?;
    let mut tables = match parse(&bytes, args) {
        Ok(tables) => tables,
        Err(cause) => return Err(InventoryError::InvalidSheet { origin: file, cause }),
    };
    for table in &mut tables {
        table.file.clone_from(&file);
    }
    Ok(tables)
}
