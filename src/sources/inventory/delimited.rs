//! Reads a sheet from CSV text, and finds out which separator stands between its cells.

use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::header::{Header, ROWS_SEARCHED};
use crate::sources::inventory::table::{MAX_ROWS, Row, Table};
use crate::sources::inventory::{ImportArgs, cells};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// The cells of a record. The CSV reader ignores a quote that comes after a space, as in
/// `a, "b, c"`, and splits the quoted cell. This joins such a cell again.
fn cells_of(record: &csv::StringRecord, separator: u8) -> Vec<String> {
    let fields: Vec<_> = record.iter().collect();
    let mut cells = Vec::new();
    let mut rest = &fields[..];
    while let [first, later @ ..] = rest {
        let opens_quote = first.starts_with([' ', '\t'])
            && first.trim_start().starts_with('"')
            && first.matches('"').count() % 2 == 1;
        let mut length = 1;
        if opens_quote
            && let Some(closing) = later.iter().position(|field| field.trim_end().ends_with('"'))
        {
            length += closing + 1;
        }
        cells.push(cells::clean(&rest[..length].join(&char::from(separator).to_string())));
        rest = &rest[length..];
    }
    cells
}

/// The line that a record begins on. The CSV reader reports the position of any empty lines before
/// it.
fn line_of(record: &csv::StringRecord, text: &str) -> u64 {
    let Some(position) = record.position() else { return 0 };
    let from_position = &text.as_bytes()[position.byte() as usize..];
    position.line() + from_position.iter().take_while(|&&byte| byte == b'\n').count() as u64
}

/// Programs draw rules such as `+----+---+` between the rows of a table.
fn is_empty_or_rule(row: &Row) -> bool {
    row.cells.iter().all(|cell| cell.chars().all(|c| "-+=:".contains(c)))
}

/// The first `limit` rows that are not empty.
fn rows(text: &str, separator: u8, limit: usize) -> Vec<Row> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // The text is valid UTF-8 and rows may have any length, so no record can be an error.
    let records = reader.into_records().flatten();
    records
        .map(|record| Row { line: line_of(&record, text), cells: cells_of(&record, separator) })
        .filter(|row| !is_empty_or_rule(row))
        .take(limit)
        .collect()
}

/// Finds a quote that is never closed, by the rows of nodes that its cell has swallowed.
fn find_unclosed_quote<'a>(rows: &'a [Row], header: &Header, separator: u8) -> Option<&'a Row> {
    let looks_like_node = |line: &str| {
        let cells: Vec<_> = line.split(char::from(separator)).map(cells::clean).collect();
        header.cell(&cells, "memory").starts_with(|c: char| c.is_ascii_digit())
            && !header.cell(&cells, "name").is_empty()
    };
    rows.iter().find(|row| row.cells.iter().any(|cell| cell.lines().skip(1).any(looks_like_node)))
}

/// Finds the separator under which an early row comes closest to being a header.
fn separator_and_header(text: &str, args: &ImportArgs) -> Result<(u8, Header), SheetError> {
    let separators = args.separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    let mut candidates = Vec::new();
    for separator in separators {
        // The extra row may have the units of a header that comes last.
        if let Some(header) = Header::find(&rows(text, separator, ROWS_SEARCHED + 1), args) {
            candidates.push((separator, header));
        }
    }
    if candidates.iter().filter(|(_, header)| header.missing_keys().is_empty()).count() > 1 {
        return Err(SheetError::AmbiguousSeparator);
    }
    candidates
        .into_iter()
        .min_by_key(|(_, header)| {
            // A quote is left in a title if the separator stood inside a quoted cell.
            let splits_quoted_cell = header.cells.iter().any(|title| title.contains('"'));
            let missing_keys = header.missing_keys().len();
            (missing_keys > 0 && splits_quoted_cell, missing_keys)
        })
        .ok_or(SheetError::Empty)
}

pub fn table(text: &str, args: &ImportArgs) -> Result<Table, SheetError> {
    let (separator, header) = separator_and_header(text, args)?;
    let rows = rows(text, separator, MAX_ROWS + 1);
    if let Some(row) = find_unclosed_quote(&rows, &header, separator) {
        return Err(SheetError::UnclosedQuote { line: row.line });
    }
    // Countries that write decimal commas do not also separate cells with commas.
    Ok(Table { rows, has_decimal_points: separator == b',', ..Table::default() })
}
