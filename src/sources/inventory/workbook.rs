//! Rows from the sheet of an `.xlsx` workbook that has the nodes.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use crate::language::text::{shown, thousands};
use crate::sources::inventory::header::Header;
use crate::sources::inventory::{Choices, MOST_ROWS, Row, Sheet, cells};

/// With the empty ones between them, which a small file can make as many as it likes.
const MOST_CELLS: u64 = 20_000_000;
/// Of several sheets that could be the nodes, one with such a name is.
const LIKELY_NAMES: [&str; 5] = ["nodes", "hosts", "vhost", "servers", "inventory"];

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;
/// By row, and then by column.
type Grid = BTreeMap<u32, BTreeMap<u32, String>>;

fn text(value: &DataRef<'_>) -> String {
    let number = |number: f64| {
        // As a spreadsheet shows it, without the dust that a formula leaves in the last binary
        // places.
        let text = format!("{number:.9}").trim_end_matches('0').trim_end_matches('.').to_owned();
        // Three decimals could be taken for a group of thousands.
        if text.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3) {
            text + "0"
        } else {
            text
        }
    };
    match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            cells::clean(text)
        }
        DataRef::SharedString(text) => cells::clean(text),
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(figure) => number(*figure),
        DataRef::DateTime(time) => number(time.as_f64()),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

fn damaged(error: XlsxError) -> String {
    format!(
        "it is not an .xlsx workbook that can be read ({}); save it again as .xlsx or CSV",
        shown(&error.to_string())
    )
}

fn grid(workbook: &mut Workbook<'_>, sheet: &str) -> Result<Grid, String> {
    let (mut grid, mut count) = (Grid::new(), 0..MOST_CELLS);
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    while let Some(cell) = reader.next_cell().map_err(damaged)?.filter(|_| grid.len() <= MOST_ROWS)
    {
        count.next().ok_or_else(|| too_many_cells(sheet))?;
        if let (text, (row, column)) = (text(cell.get_value()), cell.get_position())
            && !text.is_empty()
        {
            grid.entry(row).or_default().insert(column, text);
        }
    }
    drop(reader);
    // A cell that is merged down over several rows, as a rack often is, holds for each of them.
    for Dimensions { start: (top, column), end: (bottom, _) } in
        workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)?
    {
        if let Some(text) =
            grid.get(&top).and_then(|row| row.get(&column)).cloned().filter(|_| top < bottom)
        {
            grid.range_mut(top..=bottom)
                .for_each(|(_, row)| drop(row.insert(column, text.clone())));
        }
    }
    Ok(grid)
}

fn too_many_cells(sheet: &str) -> String {
    format!("sheet {} has more than the limit of {} cells", shown(sheet), thousands(MOST_CELLS))
}

/// All equally wide, from the first column that has anything in it.
fn rows(workbook: &mut Workbook<'_>, sheet: &str) -> Result<Vec<Row>, String> {
    let grid = grid(workbook, sheet)?;
    let columns = || grid.values().flat_map(|row| row.keys().copied());
    let (first, last) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
    if (u64::from(last - first) + 1) * grid.len() as u64 > MOST_CELLS {
        return Err(too_many_cells(sheet));
    }
    let row = |(number, mut cells): (u32, BTreeMap<u32, String>)| {
        (
            u64::from(number) + 1,
            (first..=last).map(|column| cells.remove(&column).unwrap_or_default()).collect(),
        )
    };
    Ok(grid.into_iter().map(row).collect())
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(shown).collect::<Vec<_>>().join(", ")
}

pub fn sheet(bytes: &[u8], choices: &Choices) -> Result<Sheet, String> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut all = workbook.sheets_metadata().to_vec();
    all.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut found = Vec::new();
    for sheet in all.iter().filter(|sheet| {
        choices.sheet.as_ref().is_none_or(|name| sheet.name.eq_ignore_ascii_case(name))
    }) {
        let rows = rows(&mut workbook, &sheet.name)?;
        let Some(header) = Header::best_of(&rows, choices) else { continue };
        let is_likely = LIKELY_NAMES.contains(&sheet.name.trim().to_lowercase().as_str());
        let doubt = (header.missing().len(), sheet.visible != SheetVisible::Visible, !is_likely);
        found.push((doubt, &*sheet.name, header, rows));
    }
    let least = found.iter().map(|&(doubt, ..)| doubt).min();
    found.retain(|&(doubt, ..)| Some(doubt) == least);
    if found.len() > 1 && found[0].2.missing().is_empty() {
        return Err(format!(
            "the sheets {} could each be the nodes; choose with --sheet NAME",
            listed(found.iter().map(|found| found.1))
        ));
    }
    let names = || all.iter().map(|sheet| &*sheet.name);
    let (_, name, header, rows) = found.into_iter().next().ok_or_else(|| match &choices.sheet {
        Some(wanted) => format!(
            "no sheet {} has anything in it; the sheets are {}",
            shown(wanted),
            listed(names())
        ),
        None => "it is empty; it needs a header, and one node a row".to_owned(),
    })?;
    header.check().map_err(|error| format!("sheet {}: {error}", shown(name)))?;
    let other_sheets = names().filter(|&other| other != name).map(str::to_owned).collect();
    Ok(Sheet { header, rows, writes_points: true, name: Some(name.to_owned()), other_sheets })
}
