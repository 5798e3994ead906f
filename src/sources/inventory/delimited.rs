//! Rows from text with a separator between its cells.

use crate::sources::inventory::header::{Header, ROWS_SEARCHED};
use crate::sources::inventory::{Choices, MOST_ROWS, Row, Sheet, cells};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// After a space, a quote does not protect a separator from the reader, so such a cell is put
/// together again.
fn mend_quotes(record: &csv::StringRecord, separator: u8) -> Vec<String> {
    let (parts, mut cells, mut at) = (record.iter().collect::<Vec<_>>(), Vec::new(), 0);
    while let Some(part) = parts.get(at) {
        let opens = part.starts_with([' ', '\t'])
            && part.trim_start().starts_with('"')
            && part.matches('"').count() % 2 == 1;
        let closer = || parts[at + 1..].iter().position(|part| part.trim_end().ends_with('"'));
        let end = at + opens.then(closer).flatten().map_or(1, |later| later + 2);
        cells.push(cells::clean(&parts[at..end].join(&char::from(separator).to_string())));
        at = end;
    }
    cells
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let row = move |record: csv::StringRecord| {
        // A record's position is that of any empty lines before it.
        let line = record.position().map_or(0, |at| {
            at.line()
                + text.as_bytes()[at.byte() as usize..]
                    .iter()
                    .take_while(|&&byte| byte == b'\n')
                    .count() as u64
        });
        (line, mend_quotes(&record, separator))
    };
    // Flexible reading of text has no errors.
    reader
        .into_records()
        .flatten()
        .map(row)
        .filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

/// The line of a quote that is not closed where it should be, so that its cell has swallowed the
/// rows of nodes.
fn runaway_quote(rows: &[Row], header: &Header, separator: u8) -> Option<u64> {
    let is_node = |line: &str| {
        let cells: Vec<_> = line.split(char::from(separator)).map(cells::clean).collect();
        header.cell(&cells, "memory").starts_with(|c: char| c.is_ascii_digit())
            && !header.cell(&cells, "name").is_empty()
    };
    rows.iter()
        .find(|(_, cells)| cells.iter().any(|cell| cell.lines().skip(1).any(is_node)))
        .map(|&(line, _)| line)
}

/// Reads it with the separator under which some early row is a header.
pub fn sheet(text: &str, choices: &Choices) -> Result<Sheet, String> {
    let separators = choices.separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    let best = |separator| {
        Header::best_of(&rows(text, separator).take(ROWS_SEARCHED + 1).collect::<Vec<_>>(), choices)
    };
    let mut candidates: Vec<_> = separators
        .into_iter()
        .filter_map(|separator| Some((separator, best(separator)?)))
        .collect();
    candidates.sort_by_key(|(_, header)| header.missing().len());
    if candidates.get(1).is_some_and(|(_, header)| header.missing().is_empty()) {
        return Err("more than one separator gives a header; choose with --separator".into());
    }
    let (separator, header) = candidates
        .into_iter()
        .next()
        .ok_or("it is empty; it needs a header, and one node a row")?;
    header.check()?;
    let rows: Vec<_> = rows(text, separator).take(MOST_ROWS + 1).collect();
    match runaway_quote(&rows, &header, separator) {
        Some(line) => Err(format!(
            "a quote on line {line} is not closed, so the rows below it would be lost; close it or take it out"
        )),
        None => Ok(Sheet {
            header,
            rows,
            writes_points: separator == b',',
            name: None,
            other_sheets: Vec::new(),
        }),
    }
}
