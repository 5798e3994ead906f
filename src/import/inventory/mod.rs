//! A node inventory, as a spreadsheet saves it.

mod cells;
mod header;

use std::collections::HashMap;

pub use cells::DecimalMark;
use header::{Column, Header};

use super::{Caveats, Imported, check_node_count, finish, label};
use crate::engine::Name;
use crate::engine::hostlist::HostList;
use crate::engine::node::NodeOptions;
use crate::engine::settings::Settings;
use crate::file::write::Writer;
use crate::language::codec::Raw;
use crate::language::text::{self, counted, shown};
use crate::language::{faults, keys};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MOST_ERRORS: usize = 10;
const NOTE: &str = "from an inventory, which does not say what runs on its nodes";

/// What settles a file that could be read in more than one way.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub separator: Option<u8>,
    pub decimal: Option<DecimalMark>,
    /// For size columns whose header and cells give none.
    pub unit: Option<String>,
    /// A key, and the header of its column.
    pub columns: Vec<(String, String)>,
}

/// A line number, and the cells that begin on that line.
type Row = (u64, Vec<String>);

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let row = |record: csv::StringRecord| {
        // A record's position is that of any empty lines before it.
        let line = record.position().map_or(0, |at| {
            at.line() + text.as_bytes()[at.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count() as u64
        });
        (line, record.iter().map(cells::clean).collect::<Vec<_>>())
    };
    reader.into_records().flatten().map(row).filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

/// The separator under which some early row is a header, and that row.
fn find_header(text: &str, choices: &Choices) -> Result<(u8, Header), String> {
    let separators = choices.separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    let best = |separator| {
        rows(text, separator)
            .take(50)
            .map(|row| Header::read(row, choices))
            .min_by_key(|header| (header.missing().len(), header.line))
    };
    let mut candidates: Vec<_> =
        separators.into_iter().filter_map(|separator| Some((separator, best(separator)?))).collect();
    candidates.sort_by_key(|(_, header)| header.missing().len());
    if candidates.get(1).is_some_and(|(_, header)| header.missing().is_empty()) {
        return Err("more than one separator gives a header; choose with --separator".into());
    }
    let (separator, header) =
        candidates.into_iter().next().ok_or("it is empty; save the sheet as CSV, with one node a row")?;
    match header.missing()[..] {
        [] => header.check().map(|()| (separator, header)),
        [key] | [key, _] => Err(format!("the header on line {} has no column for `{key}`; name it with --column {key}=HEADER", header.line)),
        _ => Err("no row names columns for name, cores and memory; add such a header, or use --separator and --column KEY=HEADER".into()),
    }
}

fn node(
    cells: &[String],
    header: &Header,
    numbers: &cells::Numbers,
    choices: &Choices,
) -> Result<(String, NodeOptions), String> {
    if cells.iter().skip(header.cells.len()).any(|cell| !cell.is_empty()) {
        return Err("it has more cells than the header; put quotes around a value that holds the separator".into());
    }
    let (mut name, mut options) = (String::new(), NodeOptions::default());
    for Column { at, key, unit } in &header.columns {
        let (cell, title) = (cells.get(*at).map_or("", String::as_str), shown(&header.cells[*at]));
        if *key == "name" {
            name = cell.to_owned();
        } else if let Some(spec) = keys::find(keys::NODE, key).filter(|_| !cells::is_blank(cell)) {
            let value = cells::value(key, cell, unit.as_deref().or(choices.unit.as_deref()), numbers);
            value
                .and_then(|value| (spec.set)(&mut options, &Raw::Text(value)))
                .map_err(|error| format!("{title}: {error}"))?;
        } else if ["cores", "memory"].contains(key) {
            return Err(format!("{title} is empty; fill it in, or save the file again if it is cut off"));
        }
    }
    Ok((name, options))
}

pub fn import(text: &str, origin: &str, cluster_name: &str, choices: &Choices) -> Result<Imported, String> {
    if text.starts_with("PK\u{3}") || text.contains('\0') {
        return Err(format!("{origin} is not text; in the spreadsheet, save it as CSV"));
    }
    let (separator, mut header) = find_header(text, choices).map_err(|error| format!("{origin}: {error}"))?;
    if let Some(row) = rows(text, separator).find(|(line, _)| *line > header.line) {
        header.take_units(&row);
    }
    let data = || {
        rows(text, separator)
            .filter(|(line, cells)| *line > header.line && *cells != header.cells && !cells[0].starts_with('#'))
    };
    let numeric = |(_, cells): Row| {
        header
            .columns
            .iter()
            .filter(|column| cells::is_numeric(column.key))
            .filter_map(|column| cells.get(column.at).cloned())
            .collect::<Vec<_>>()
    };
    let numbers = cells::Numbers::of(choices.decimal, separator, data().flat_map(numeric));

    let settings = Settings {
        name: label(cluster_name),
        source: Some("csv".into()),
        note: Some(NOTE.into()),
        ..Settings::default()
    };
    let (mut writer, mut caveats) = (Writer::new(&[], &settings), Caveats::default());
    let (mut lines, mut errors, mut spellings) = (HashMap::new(), Vec::new(), HashMap::new());
    for (line, cells) in data() {
        if let Some(kind) = header.aside(&cells) {
            caveats.add(1, "row", format!("{kind}, so skipped (line {line})"));
            continue;
        }
        let added = node(&cells, &header, &numbers, choices).and_then(|(name, mut options)| {
            // `East` and `east` as two zones would promise a spread that is not there.
            for place in [options.zone.as_mut().and_then(Option::as_mut), options.group.as_mut()].into_iter().flatten()
            {
                *place = Name::clone(spellings.entry(place.to_lowercase()).or_insert_with(|| place.clone()));
            }
            for host in HostList::of_name(&name).map_err(|error| faults::host_list(&error))?.expand() {
                if let Some(first) = lines.insert(text::name(&host)?, line) {
                    return Err(format!("{} is on line {first} too", shown(&host)));
                }
            }
            writer.entry("node", &name, keys::NODE, &options);
            Ok(())
        });
        check_node_count(lines.len())?;
        errors.extend(added.err().map(|error| format!("{origin}:{line}: {error}")));
        if errors.len() >= MOST_ERRORS {
            break;
        }
    }
    if !errors.is_empty() {
        return Err(errors.join("\n"));
    }
    if lines.is_empty() {
        return Err(format!("{origin} has a header but no nodes; add one row for each"));
    }
    header.unused().for_each(|title| caveats.add(1, "column", format!("{} has no meaning here", shown(title))));
    caveats.add(
        lines.len() as u64,
        "node",
        "shown empty but for what is reserved, since an inventory does not say what runs",
    );
    finish(format!("Imported {} from a spreadsheet.", counted(lines.len() as u64, "node")), caveats.lines(), writer)
}
