//! Finds the sheet that lists the nodes in an `.xlsx` workbook, and reads its rows as text.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};

use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::{ImportArgs, MAX_ROWS, Row, Sheet, cells};

/// The limit counts the empty cells between the others too, since a small file can have any number
/// of those.
const MAX_CELLS: u64 = 20_000_000;
/// If several sheets could list the nodes, one with such a name is chosen.
const LIKELY_NAMES: [&str; 5] = ["nodes", "hosts", "vhost", "servers", "inventory"];

/// calamine is compiled again for each type of reader, so there is only this one.
type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;
/// The text of each cell that is not empty, by its row and then its column.
type Grid = BTreeMap<u32, BTreeMap<u32, String>>;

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

fn cell_text(value: &DataRef<'_>) -> String {
    match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            cells::clean(text)
        }
        DataRef::SharedString(text) => cells::clean(text),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number_text(*number),
        DataRef::DateTime(time) => number_text(time.as_f64()),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

fn too_many_cells(sheet: &str) -> SheetError {
    SheetError::TooManyCells { sheet: sheet.to_owned(), limit: MAX_CELLS }
}

fn read_grid(workbook: &mut Workbook<'_>, sheet: &str) -> Result<Grid, SheetError> {
    let mut grid = Grid::new();
    let mut cells_read = 0;
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    while grid.len() <= MAX_ROWS
        && let Some(cell) = reader.next_cell()?
    {
        cells_read += 1;
        if cells_read > MAX_CELLS {
            return Err(too_many_cells(sheet));
        }
        let text = cell_text(cell.get_value());
        if !text.is_empty() {
            let (row, column) = cell.get_position();
            grid.entry(row).or_default().insert(column, text);
        }
    }
    Ok(grid)
}

/// Copies a cell that is merged down over several rows, as a rack's often is, into each of them.
fn fill_merged_cells(grid: &mut Grid, merged: &[Dimensions]) {
    for &Dimensions { start: (top, column), end: (bottom, _) } in merged {
        if top < bottom
            && let Some(text) = grid.get(&top).and_then(|row| row.get(&column)).cloned()
        {
            for (_, row) in grid.range_mut(top..=bottom) {
                row.insert(column, text.clone());
            }
        }
    }
}

/// The rows of a sheet. They all reach from the first column that is in use to the last.
fn read_rows(workbook: &mut Workbook<'_>, sheet: &str) -> Result<Vec<Row>, SheetError> {
    let mut grid = read_grid(workbook, sheet)?;
    fill_merged_cells(&mut grid, &workbook.merge_cells_by_sheet_name(sheet)?);
    let columns = || grid.values().flat_map(|row| row.keys().copied());
    let first = columns().min().unwrap_or(0);
    let last = columns().max().unwrap_or(0);
    if (u64::from(last - first) + 1) * grid.len() as u64 > MAX_CELLS {
        return Err(too_many_cells(sheet));
    }
    let rows = grid.into_iter().map(|(index, mut cells)| Row {
        line: u64::from(index) + 1,
        cells: (first..=last).map(|column| cells.remove(&column).unwrap_or_default()).collect(),
    });
    Ok(rows.collect())
}

/// How unlikely a sheet is to list the nodes. The fields are compared in order, and the lowest
/// wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Unlikeliness {
    missing_keys: usize,
    is_hidden: bool,
    has_unlikely_name: bool,
}

/// A sheet that is not empty.
struct Candidate {
    unlikeliness: Unlikeliness,
    name: String,
    header: Header,
    rows: Vec<Row>,
}

pub fn sheet(bytes: &[u8], args: &ImportArgs) -> Result<Sheet, SheetError> {
    let mut workbook: Workbook<'_> = Xlsx::new(Cursor::new(bytes))?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut candidates = Vec::new();
    for sheet in &sheets {
        if args.sheet.as_ref().is_some_and(|wanted| !sheet.name.eq_ignore_ascii_case(wanted)) {
            continue;
        }
        let rows = read_rows(&mut workbook, &sheet.name)?;
        let Some(header) = Header::find(&rows, args) else { continue };
        let unlikeliness = Unlikeliness {
            missing_keys: header.missing_keys().len(),
            is_hidden: sheet.visible != SheetVisible::Visible,
            has_unlikely_name: !LIKELY_NAMES.contains(&sheet.name.trim().to_lowercase().as_str()),
        };
        candidates.push(Candidate { unlikeliness, name: sheet.name.clone(), header, rows });
    }

    let mut names: Vec<_> = sheets.into_iter().map(|sheet| sheet.name).collect();
    let Some(least) = candidates.iter().map(|candidate| candidate.unlikeliness).min() else {
        return Err(match &args.sheet {
            Some(wanted) => SheetError::NoSuchSheet { wanted: wanted.clone(), sheets: names },
            None => SheetError::Empty,
        });
    };
    candidates.retain(|candidate| candidate.unlikeliness == least);
    if candidates.len() > 1 && least.missing_keys == 0 {
        return Err(SheetError::AmbiguousSheet(
            candidates.into_iter().map(|candidate| candidate.name).collect(),
        ));
    }
    let Candidate { name, header, rows, .. } = candidates.swap_remove(0);
    if let Err(cause) = header.check() {
        return Err(SheetError::InSheet { sheet: name, cause: cause.into() });
    }
    names.retain(|other| *other != name);
    Ok(Sheet { header, rows, has_decimal_points: true, name: Some(name), other_sheets: names })
}
