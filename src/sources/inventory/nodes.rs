//! Goes through the rows of a sheet and returns their nodes. Rows that are skipped, doubtful or
//! wrong are recorded in a log.

use std::collections::HashMap;

use crate::engine::Name;
use crate::engine::model::node::NodeOptions;
use crate::sources::input::check_node_count;
use crate::sources::inventory::error::{MAX_ROW_ERRORS, RowError};
use crate::sources::inventory::header::Header;
use crate::sources::inventory::log::{HIDDEN, Logs, RowLog};
use crate::sources::inventory::other_rows::{self, SumRow};
use crate::sources::inventory::row::{RowReader, RowValues};
use crate::sources::inventory::rvtools_use::HostLoad;
use crate::sources::inventory::sheets::Sheet;
use crate::sources::inventory::table::Row;
use crate::sources::inventory::{ImportArgs, InventoryError, names, zones};

const IN_ANOTHER_PARTITION: &str =
    "a node that is listed for another partition too, so counted once";
const LIKE_A_TOTAL: &str =
    "read as a node, but it equals the sum of all the others; take it out if it is a total";

/// A row that stands for one node or several.
pub struct NodeRow<'a> {
    pub sheet_index: usize,
    pub header: &'a Header,
    pub line: u64,
    pub cells: &'a [String],
    /// The cell that names the nodes.
    pub name: &'a str,
    pub values: RowValues,
}

/// The nodes of one row, which all have the same keys.
pub struct NodeBatch {
    pub names: Vec<Name>,
    pub options: NodeOptions,
    pub vm_count: Option<u64>,
    pub load: HostLoad,
}

/// Reads the values of the rows that stand for nodes.
fn node_rows<'a>(
    sheet: &'a Sheet,
    sheet_index: usize,
    args: &ImportArgs,
    log: &mut RowLog,
) -> Vec<NodeRow<'a>> {
    let header = &sheet.header;
    let reader = RowReader::new(sheet, args);
    let mut rows = Vec::new();
    for row @ &Row { line, ref cells } in sheet.rows_but_header() {
        if let Some(remark) = other_rows::skip_reason(header, row) {
            log.remark(line, remark);
            continue;
        }
        let begins_with_hash = cells.first().is_some_and(|first| first.starts_with('#'));
        match reader.values(cells) {
            Err(_) if begins_with_hash => log.remark(line, other_rows::COMMENT),
            Err(error) => {
                log.errors.insert(line, error);
            }
            Ok(RowValues { count: Some(0), .. }) => log.remark(line, other_rows::NO_COUNT),
            Ok(mut values) => {
                if begins_with_hash {
                    values.remarks.push("read as a node, though it begins with #");
                }
                if sheet.table.hides(line) {
                    values.remarks.push(HIDDEN);
                }
                let name = header.cell(cells, "name");
                rows.push(NodeRow { sheet_index, header, line, cells, name, values });
            }
        }
    }
    match other_rows::find_sum_row(&rows) {
        Some(SumRow::Total(index)) => log.remark(rows.remove(index).line, other_rows::TOTAL),
        Some(SumRow::MaybeTotal(index)) => log.remark(rows[index].line, LIKE_A_TOTAL),
        None => {}
    }
    rows
}

/// Where a node was last listed.
struct Listing {
    sheet_index: usize,
    line: u64,
    batch_index: usize,
}

/// The nodes of the sheets that have been read so far.
#[derive(Default)]
struct Nodes {
    batches: Vec<NodeBatch>,
    listings: HashMap<Name, Listing>,
}

impl Nodes {
    fn add_row(
        &mut self,
        sheets: &[Sheet],
        row: NodeRow<'_>,
        log: &mut RowLog,
    ) -> Result<(), RowError> {
        let NodeRow { sheet_index, header, line, cells, name, values } = row;
        let RowValues { options, count, vm_count, load, mut remarks } = values;
        let is_host_list = header.column("name").is_some_and(|column| column.title.is_host_list());
        let names::RowNames { mut names, remark } = names::of_row(name, count, is_host_list)?;
        // `sinfo` lists a node once for each of its partitions.
        if header.partition.cell(cells).is_some() {
            let listed = names.len();
            let is_repeat =
                |earlier: &Listing| self.batches[earlier.batch_index].options == options;
            names.retain(|name| !self.listings.get(name).is_some_and(is_repeat));
            if names.len() < listed {
                remarks.push(IN_ANOTHER_PARTITION);
            }
        }
        for remark in remarks.into_iter().chain(remark) {
            log.remark(line, remark);
        }
        let batch_index = self.batches.len();
        self.batches.push(NodeBatch { names, options, vm_count, load });
        for name in &self.batches[batch_index].names {
            let listing = Listing { sheet_index, line, batch_index };
            if let Some(earlier) = self.listings.insert(name.clone(), listing) {
                let mut first_place = format!("line {}", earlier.line);
                if earlier.sheet_index != sheet_index {
                    first_place += &format!(" of {}", sheets[earlier.sheet_index].table.label());
                }
                return Err(RowError::RepeatedNode { name: name.clone(), first_place });
            }
        }
        Ok(())
    }
}

pub fn read(
    sheets: &[Sheet],
    args: &ImportArgs,
    logs: &mut Logs<'_>,
) -> Result<Vec<NodeBatch>, InventoryError> {
    let mut row_logs: Vec<_> = sheets.iter().map(|_| RowLog::default()).collect();
    let mut rows = Vec::new();
    for (sheet_index, (sheet, log)) in sheets.iter().zip(&mut row_logs).enumerate() {
        rows.extend(node_rows(sheet, sheet_index, args, log));
    }
    zones::settle(&mut rows);

    let mut nodes = Nodes::default();
    for row in rows {
        let NodeRow { sheet_index, line, .. } = row;
        let log = &mut row_logs[sheet_index];
        if let Err(error) = nodes.add_row(sheets, row, log) {
            log.errors.insert(line, error);
        }
        check_node_count(nodes.listings.len())?;
        if log.errors.len() >= MAX_ROW_ERRORS {
            break;
        }
    }
    for (sheet, log) in sheets.iter().zip(row_logs) {
        logs.finish(log, &sheet.table)?;
    }
    Ok(nodes.batches)
}
