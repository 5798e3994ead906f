//! Goes through the rows of a sheet and returns their nodes. Rows that are skipped, doubtful or
//! wrong are recorded in a log.

use std::collections::HashMap;

use crate::engine::Name;
use crate::engine::model::node::NodeOptions;
use crate::sources::inventory::log::{HIDDEN, RowLog};
use crate::sources::inventory::sheets::Sheet;
use crate::sources::inventory::table::Row;
use crate::sources::input::{OverLimit, check_node_count};
use crate::sources::inventory::error::{MAX_ROW_ERRORS, RowError};
use crate::sources::inventory::other_rows::{self, SumRow};
use crate::sources::inventory::row::{RowReader, RowValues};
use crate::sources::inventory::{ImportArgs, names, zones};

const IN_ANOTHER_PARTITION: &str =
    "a node that is listed for another partition too, so counted once";
const LIKE_A_TOTAL: &str =
    "read as a node, but it equals the sum of all the others; take it out if it is a total";

/// A row that stands for one node or several.
pub struct NodeRow<'a> {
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
}

/// Reads the values of the rows that stand for nodes.
fn node_rows<'a>(sheet: &'a Sheet, args: &ImportArgs, log: &mut RowLog) -> Vec<NodeRow<'a>> {
    let header = &sheet.header;
    let reader = RowReader::new(sheet, args);
    let mut rows = Vec::new();
    for row @ &Row { line, ref cells } in &sheet.table.rows {
        if line == header.line || line == header.last_line {
            continue;
        }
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
            Ok(RowValues { count: Some(0), .. }) => log.remark(line, "a count of 0, so skipped"),
            Ok(mut values) => {
                if begins_with_hash {
                    values.remarks.push("read as a node, though it begins with #");
                }
                if sheet.table.hides(line) {
                    values.remarks.push(HIDDEN);
                }
                rows.push(NodeRow { line, cells, name: header.cell(cells, "name"), values });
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
    line: u64,
    batch_index: usize,
}

pub fn read(
    sheet: &Sheet,
    args: &ImportArgs,
    log: &mut RowLog,
) -> Result<Vec<NodeBatch>, OverLimit> {
    let header = &sheet.header;
    let mut rows = node_rows(sheet, args, log);
    zones::separate_racks_by_site(header, &mut rows, log);
    zones::unify_letter_case(&mut rows);

    let has_host_lists = header.column("name").is_some_and(|column| column.title.is_host_list());
    let partition_column = header.extra_column("partition");
    let mut batches = Vec::<NodeBatch>::new();
    let mut listings = HashMap::<Name, Listing>::new();
    for NodeRow { line, cells, name, values: RowValues { options, count, mut remarks } } in rows {
        match names::of_row(name, count, has_host_lists) {
            Ok(names::RowNames { mut names, remark }) => {
                // `sinfo` lists a node once for each of its partitions.
                if partition_column.cell(cells).is_some() {
                    let listed = names.len();
                    let is_repeat =
                        |earlier: &Listing| batches[earlier.batch_index].options == options;
                    names.retain(|name| !listings.get(name).is_some_and(is_repeat));
                    if names.len() < listed {
                        remarks.push(IN_ANOTHER_PARTITION);
                    }
                }
                for name in &names {
                    let listing = Listing { line, batch_index: batches.len() };
                    if let Some(earlier) = listings.insert(name.clone(), listing) {
                        let error =
                            RowError::RepeatedNode { name: name.clone(), first_line: earlier.line };
                        log.errors.insert(line, error);
                    }
                }
                for remark in remarks.into_iter().chain(remark) {
                    log.remark(line, remark);
                }
                batches.push(NodeBatch { names, options });
            }
            Err(error) => {
                log.errors.insert(line, error);
            }
        }
        check_node_count(listings.len())?;
        if log.errors.len() >= MAX_ROW_ERRORS {
            break;
        }
    }
    Ok(batches)
}
