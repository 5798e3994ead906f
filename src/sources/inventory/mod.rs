//! A node inventory, as a spreadsheet saves it. Every row becomes nodes, an error, or a line that
//! says why it did not.

mod aside;
mod cells;
mod delimited;
mod header;
mod names;
mod node;
mod places;
mod states;
mod titles;
mod workbook;

use std::collections::HashMap;

pub use cells::DecimalMark;
use indexmap::IndexMap;
pub use titles::{OTHER_KEYS, key_named};

use crate::engine::hostlist::compress;
use crate::engine::node::NodeOptions;
use crate::engine::settings::Settings;
use crate::engine::{Name, limits};
use crate::file::TextFile;
use crate::file::write::Writer;
use crate::language::keys;
use crate::language::text::{counted, shown, thousands};
use crate::sources::inventory::header::Header;
use crate::sources::inventory::node::Figures;
use crate::sources::{Caveats, Imported, check_node_count, finish, import_settings};

const MOST_ERRORS: usize = 10;
const MOST_ROWS: usize = 2 * limits::NODES as usize;
const MOST_LINES_NAMED: usize = 20;
const IN_ANOTHER_PARTITION: &str =
    "a node that is listed for another partition too, so counted once";
const NOTE: &str = "from an inventory, which does not say what runs on its nodes";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum CpuUnit {
    Cores,
    Millicores,
}

/// What settles a file that could be read in more than one way.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub sheet: Option<String>,
    pub separator: Option<u8>,
    pub decimal: Option<DecimalMark>,
    /// For size columns whose header and cells give none.
    pub unit: Option<String>,
    pub cpu_unit: Option<CpuUnit>,
    /// A key, and the header of its column.
    pub columns: Vec<(String, String)>,
}

/// A line number, and the cells that begin on that line.
type Row = (u64, Vec<String>);

struct Sheet {
    header: Header,
    /// All that are not empty, the header among them.
    rows: Vec<Row>,
    writes_points: bool,
    /// In a workbook.
    name: Option<String>,
    other_sheets: Vec<String>,
}

/// A row that stands for nodes.
struct NodeRow<'a> {
    line: u64,
    cells: &'a [String],
    name: &'a str,
    figures: Figures,
}

/// What has come of the rows, by their lines.
#[derive(Default)]
struct Findings {
    remarks: IndexMap<&'static str, Vec<u64>>,
    errors: Vec<(u64, String)>,
}

impl Findings {
    fn remark(&mut self, line: u64, words: &'static str) {
        self.remarks.entry(words).or_default().push(line);
    }

    fn caveats(&self) -> Caveats {
        let mut caveats = Caveats::default();
        for (words, lines) in &self.remarks {
            let named: Vec<_> = lines.iter().take(MOST_LINES_NAMED).map(u64::to_string).collect();
            let (plural, more) = (
                if lines.len() > 1 { "s" } else { "" },
                if lines.len() > named.len() { " and more" } else { "" },
            );
            caveats.add(
                lines.len() as u64,
                "row",
                format!("{words} (line{plural} {}{more})", named.join(", ")),
            );
        }
        caveats
    }
}

fn open(bytes: &[u8], choices: &Choices) -> Result<Sheet, String> {
    let sheet = match bytes {
        [b'P', b'K', 3, 4, ..] => workbook::sheet(bytes, choices)?,
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            return Err(
                "it is an .xls or a locked workbook; save it as .xlsx with no password, or as CSV"
                    .into(),
            );
        }
        _ => delimited::sheet(&TextFile::from_bytes(bytes).text, choices)?,
    };
    if sheet.rows.len() > MOST_ROWS {
        return Err(format!(
            "it has more rows than the limit of {} nodes allows",
            thousands(limits::NODES)
        ));
    }
    Ok(sheet)
}

fn read_rows<'a>(sheet: &'a Sheet, choices: &Choices, findings: &mut Findings) -> Vec<NodeRow<'a>> {
    let (header, reader, mut found) =
        (&sheet.header, node::Reader::new(sheet, choices), Vec::new());
    for (line, cells) in
        sheet.rows.iter().filter(|(line, _)| ![header.line, header.last_line].contains(line))
    {
        let is_marked = cells.first().is_some_and(|first| first.starts_with('#'));
        let name = header.cell(cells, "name");
        match (aside::by_words(header, *line, cells), reader.figures(cells)) {
            (Some(words), _) => findings.remark(*line, words),
            (None, Err(_)) if is_marked => findings.remark(*line, aside::COMMENT),
            (None, Err(error)) => findings.errors.push((*line, error)),
            (None, Ok(Figures { count: Some(0), .. })) => {
                findings.remark(*line, "a count of 0, so skipped")
            }
            (None, Ok(mut figures)) => {
                figures
                    .remarks
                    .extend(is_marked.then_some("read as a node, though it begins with #"));
                found.push(NodeRow { line: *line, cells, name, figures });
            }
        }
    }
    match aside::by_sums(&found.iter().map(|row| (row.name, &row.figures)).collect::<Vec<_>>()) {
        Some((at, aside::TOTAL)) => findings.remark(found.remove(at).line, aside::TOTAL),
        Some((at, words)) => findings.remark(found[at].line, words),
        None => {}
    }
    found
}

/// Each row's nodes and their keys.
fn read_nodes(
    sheet: &Sheet,
    choices: &Choices,
    findings: &mut Findings,
) -> Result<Vec<(Vec<Name>, NodeOptions)>, String> {
    let is_list = sheet.header.column("name").is_some_and(|column| column.title.is_host_list());
    let partition_of = sheet.header.cell_under("partition");
    let (mut all, mut seen) =
        (Vec::<(_, NodeOptions)>::new(), HashMap::<Name, (u64, usize)>::new());
    let mut rows = read_rows(sheet, choices, findings);
    places::part_racks(&sheet.header, &mut rows, findings);
    places::join_spellings(&mut rows);
    for NodeRow { line, cells, name, figures: Figures { options, count, mut remarks } } in rows {
        match names::hosts(name, count, is_list) {
            Ok((mut hosts, remark)) => {
                // As `sinfo` lists them.
                if partition_of(cells).is_some() {
                    let listed = hosts.len();
                    hosts.retain(|host| {
                        seen.get(host).is_none_or(|&(_, nth)| all[nth].1 != options)
                    });
                    remarks.extend((hosts.len() < listed).then_some(IN_ANOTHER_PARTITION));
                }
                let first_line = |host: &Name| {
                    Some((host.clone(), seen.insert(host.clone(), (line, all.len()))?.0))
                };
                if let Some((host, first)) = hosts.iter().filter_map(first_line).last() {
                    findings
                        .errors
                        .push((line, format!("{} is on line {first} too", shown(&host))));
                }
                remarks.into_iter().chain(remark).for_each(|words| findings.remark(line, words));
                all.push((hosts, options));
            }
            Err(error) => findings.errors.push((line, error)),
        }
        check_node_count(seen.len())?;
        if findings.errors.len() >= MOST_ERRORS {
            break;
        }
    }
    Ok(all)
}

fn write(nodes: &[(Vec<Name>, NodeOptions)], cluster_name: &str) -> Writer {
    let settings = Settings { note: Some(NOTE.into()), ..import_settings("csv", cluster_name) };
    let mut writer = Writer::new(&[], &settings);
    for (hosts, options) in nodes {
        for name in compress(hosts.iter().map(|host| &**host)) {
            writer.entry("node", &name, keys::NODE, options);
        }
    }
    writer
}

pub fn import(
    bytes: &[u8],
    origin: &str,
    cluster_name: &str,
    choices: &Choices,
) -> Result<Imported, String> {
    let (sheet, mut findings) =
        (open(bytes, choices).map_err(|error| format!("{origin}: {error}"))?, Findings::default());
    let nodes = read_nodes(&sheet, choices, &mut findings)?;
    findings.errors.sort();
    if !findings.errors.is_empty() {
        let located = findings
            .errors
            .iter()
            .take(MOST_ERRORS)
            .map(|(line, error)| format!("{origin}:{line}: {error}"));
        return Err(located.collect::<Vec<_>>().join("\n"));
    }
    let (count, mut caveats) =
        (nodes.iter().map(|(hosts, _)| hosts.len() as u64).sum(), findings.caveats());
    if count == 0 {
        let skipped: String = caveats.lines().iter().map(|line| format!("\n  {line}")).collect();
        return Err(format!("{origin} has a header but no nodes; add one row for each{skipped}"));
    }
    sheet.header.unused().for_each(|title| {
        caveats.add(1, "column", format!("{} has no meaning here", shown(title)))
    });
    sheet.other_sheets.iter().for_each(|name| {
        caveats.add(1, "sheet", format!("{} was not read; --sheet chooses", shown(name)))
    });
    caveats.add(
        count,
        "node",
        "shown empty but for what is reserved, since an inventory does not say what runs",
    );
    let source =
        sheet.name.map_or("a spreadsheet".into(), |name| format!("the sheet {}", shown(&name)));
    finish(
        format!("Imported {} from {source}.", counted(count, "node")),
        caveats.lines(),
        write(&nodes, cluster_name),
    )
}
