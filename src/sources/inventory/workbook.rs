//! Reads the sheets of an `.xlsx`, `.xls` or `.ods` workbook as tables of text.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{
    Data, Dimensions, Ods, OdsError, Range, Reader, SheetType, SheetVisible, Xls, XlsError, Xlsx,
    XlsxError,
};

use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::header::{Header, ROWS_SEARCHED};
use crate::sources::inventory::rvtools_use::is_table_of_use;
use crate::sources::inventory::table::{MAX_ROWS, Row, Table};
use crate::sources::inventory::{ImportArgs, cells, layout};

/// The first bytes of an `.xlsx` or `.ods` workbook, which is a zip file.
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
/// The first bytes of an `.xls` workbook, and of an `.xlsx` that has a password.
const COMPOUND_FILE_SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0";
/// The limit counts the empty cells between the others too, since a small file can have any number
/// of those.
const MAX_CELLS: u64 = 20_000_000;

/// calamine is compiled again for each type of reader, so there is only this one.
type Bytes<'a> = Cursor<&'a [u8]>;

enum Workbook<'a> {
    Xlsx(Box<Xlsx<Bytes<'a>>>),
    Xls(Box<Xls<Bytes<'a>>>),
    Ods(Box<Ods<Bytes<'a>>>),
}

pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP_SIGNATURE) || bytes.starts_with(COMPOUND_FILE_SIGNATURE)
}

/// Writes a number as a spreadsheet shows it, without the rounding error that a formula leaves in
/// the last binary places.
fn number_text(number: f64) -> String {
    let mut text = format!("{number:.9}").trim_end_matches('0').trim_end_matches('.').to_owned();
    // Exactly three decimals could later be mistaken for a group of thousands.
    if text.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3) {
        text.push('0');
    }
    text
}

fn cell_text(value: &Data, is_formula: bool) -> String {
    match value {
        Data::Empty if is_formula => cells::UNCOMPUTED.to_owned(),
        Data::Empty => String::new(),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            cells::clean(text)
        }
        Data::Int(number) => number.to_string(),
        Data::Float(number) => number_text(*number),
        Data::DateTime(time) => number_text(time.as_f64()),
        Data::Bool(flag) => flag.to_string(),
        Data::Error(error) => error.to_string(),
    }
}

/// Collects the cells of one sheet, by their row and then their column.
struct Grid<'a> {
    sheet: &'a str,
    rows: BTreeMap<u32, Vec<String>>,
    /// Reading stops when the grid has more rows than this.
    max_rows: usize,
    cell_count: u64,
}

impl Grid<'_> {
    fn is_full(&self) -> bool {
        self.rows.len() > self.max_rows
    }

    fn insert(&mut self, (row, column): (u32, u32), text: String) -> Result<(), SheetError> {
        let filled = self.rows.get(&row).map_or(0, Vec::len) as u64;
        let new_cells = (u64::from(column) + 1).saturating_sub(filled);
        self.cell_count += if text.is_empty() { 1 } else { new_cells };
        if self.cell_count > 2 * MAX_CELLS {
            return Err(self.too_many_cells());
        }
        if !text.is_empty() {
            let cells = self.rows.entry(row).or_default();
            cells.resize(cells.len().max(column as usize + 1), String::new());
            cells[column as usize] = text;
        }
        Ok(())
    }

    fn too_many_cells(&self) -> SheetError {
        SheetError::TooManyCells { sheet: self.sheet.to_owned(), limit: MAX_CELLS }
    }

    /// Takes the cells of a format that calamine reads a whole sheet of at once.
    fn insert_all(
        &mut self,
        values: &Range<Data>,
        formulas: &Range<String>,
    ) -> Result<(), SheetError> {
        let position = |start: Option<(u32, u32)>, row: usize, column: usize| {
            let (top, left) = start.unwrap_or_default();
            (top + row as u32, left + column as u32)
        };
        for (row, column, value) in values.used_cells() {
            if !self.is_full() {
                self.insert(position(values.start(), row, column), cell_text(value, false))?;
            }
        }
        for (row, column, _) in formulas.used_cells() {
            let position = position(formulas.start(), row, column);
            if !self.is_full() {
                let value = values.get_value(position).unwrap_or(&Data::Empty);
                self.insert(position, cell_text(value, true))?;
            }
        }
        Ok(())
    }

    /// Copies a cell that is merged down over several rows, as a rack's often is, into each of
    /// them.
    fn fill_merged_cells(&mut self, merged: &[Dimensions]) -> Result<(), SheetError> {
        for &Dimensions { start: (top, column), end: (bottom, _) } in merged {
            if top < bottom
                && let Some(text) = self.rows.get(&top).and_then(|row| row.get(column as usize))
            {
                let text = text.clone();
                let rows: Vec<_> = self.rows.range(top..=bottom).map(|(&row, _)| row).collect();
                for row in rows {
                    self.insert((row, column), text.clone())?;
                }
            }
        }
        Ok(())
    }

    /// The rows, which all reach from the first column that is in use to the last.
    fn into_rows(self) -> Result<Vec<Row>, SheetError> {
        let first_used = |cells: &Vec<String>| cells.iter().position(|cell| !cell.is_empty());
        let first = self.rows.values().filter_map(first_used).min().unwrap_or(0);
        let width = self.rows.values().map(Vec::len).max().unwrap_or(0);
        if width as u64 * self.rows.len() as u64 > MAX_CELLS {
            return Err(self.too_many_cells());
        }
        let rows = self.rows.into_iter().map(|(index, mut cells)| {
            cells.resize(width, String::new());
            cells.drain(..first);
            cells.shrink_to_fit();
            Row { line: u64::from(index) + 1, cells }
        });
        Ok(rows.collect())
    }
}

fn damaged(error: impl std::fmt::Display) -> SheetError {
    SheetError::DamagedWorkbook(error.to_string())
}

impl<'a> Workbook<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, SheetError> {
        let xlsx_error = match Xlsx::new(Cursor::new(bytes)) {
            Ok(workbook) => return Ok(Self::Xlsx(workbook.into())),
            Err(XlsxError::Password) => return Err(SheetError::LockedWorkbook),
            Err(error) => error,
        };
        if bytes.starts_with(COMPOUND_FILE_SIGNATURE) {
            return match Xls::new(Cursor::new(bytes)) {
                Ok(workbook) => Ok(Self::Xls(workbook.into())),
                Err(XlsError::Password) => Err(SheetError::LockedWorkbook),
                Err(error) => Err(damaged(error)),
            };
        }
        match Ods::new(Cursor::new(bytes)) {
            Ok(workbook) => Ok(Self::Ods(workbook.into())),
            Err(OdsError::Password) => Err(SheetError::LockedWorkbook),
            Err(OdsError::FileNotFound("mimetype")) => Err(damaged(xlsx_error)),
            Err(error) => Err(damaged(error)),
        }
    }

    fn sheets(&self) -> Vec<calamine::Sheet> {
        match self {
            Self::Xlsx(workbook) => workbook.sheets_metadata().to_vec(),
            Self::Xls(workbook) => workbook.sheets_metadata().to_vec(),
            Self::Ods(workbook) => workbook.sheets_metadata().to_vec(),
        }
    }

    /// Reads a sheet until it has more than `max_rows` rows that are not empty.
    fn grid<'s>(&mut self, sheet: &'s str, max_rows: usize) -> Result<Grid<'s>, SheetError> {
        let mut grid = Grid { sheet, rows: BTreeMap::new(), max_rows, cell_count: 0 };
        match self {
            Self::Xlsx(workbook) => {
                let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
                while !grid.is_full()
                    && let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)?
                {
                    grid.insert(cell.pos, cell_text(&cell.value.into(), cell.formula.is_some()))?;
                }
            }
            Self::Xls(workbook) => grid.insert_all(
                &workbook.worksheet_range(sheet).map_err(damaged)?,
                &workbook.worksheet_formula(sheet).map_err(damaged)?,
            )?,
            Self::Ods(workbook) => grid.insert_all(
                &workbook.worksheet_range(sheet).map_err(damaged)?,
                &workbook.worksheet_formula(sheet).map_err(damaged)?,
            )?,
        }
        Ok(grid)
    }

    /// Reads the whole of the sheet at `index`.
    fn table(&mut self, bytes: &[u8], index: usize, sheet: &str) -> Result<Table, SheetError> {
        let mut grid = self.grid(sheet, MAX_ROWS)?;
        let (merged, hidden_lines) = match self {
            Self::Xlsx(workbook) => (
                workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)?,
                layout::hidden_in_xlsx(bytes, sheet),
            ),
            Self::Xls(workbook) => (
                workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)?,
                layout::hidden_in_xls(bytes, index),
            ),
            Self::Ods(_) => {
                let layout = layout::of_ods(bytes, sheet).unwrap_or_default();
                (layout.merged, Some(layout.hidden_lines))
            }
        };
        grid.fill_merged_cells(&merged)?;
        Ok(Table {
            rows: grid.into_rows()?,
            hidden_lines: hidden_lines.unwrap_or_default(),
            ..Table::default()
        })
    }
}

/// Reads every sheet. Of a sheet that has no usable header and no use, it reads only the first
/// rows, because an export may have dozens of large sheets that are of no use here.
pub fn tables(bytes: &[u8], args: &ImportArgs) -> Result<Vec<Table>, SheetError> {
    let mut workbook = Workbook::open(bytes)?;
    let mut tables = Vec::new();
    for (index, sheet) in workbook.sheets().into_iter().enumerate() {
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let mut table = Table::default();
        if args.allows_sheet(&sheet.name) {
            table.rows = workbook.grid(&sheet.name, ROWS_SEARCHED + 1)?.into_rows()?;
            if Header::is_usable_among(&table.rows, args) {
                table = workbook.table(bytes, index, &sheet.name)?;
            } else if is_table_of_use(&table.rows)
                // An import can do without the use, so it goes on if the rest cannot be read.
                && let Ok(rows) = workbook.grid(&sheet.name, MAX_ROWS).and_then(Grid::into_rows)
            {
                table.rows = rows;
            }
        }
        tables.push(Table {
            name: Some(sheet.name),
            is_in_workbook: true,
            is_hidden: sheet.visible != SheetVisible::Visible,
            ..table
        });
    }
    Ok(tables)
}
