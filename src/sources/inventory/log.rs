//! Collects the remarks and errors that the rows of one table give.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::sources::caveats::{CaveatCounts, listed};
use crate::sources::inventory::InventoryError;
use crate::sources::inventory::error::{MAX_ROW_ERRORS, RowError};
use crate::sources::inventory::table::Table;

pub const HIDDEN: &str = "hidden or filtered out in the workbook, but read like the others";

#[derive(Default)]
pub struct RowLog {
    /// The lines that each remark applies to.
    remarks: IndexMap<&'static str, Vec<u64>>,
    /// The error of each line that has one.
    pub errors: BTreeMap<u64, RowError>,
}

impl RowLog {
    pub fn remark(&mut self, line: u64, remark: &'static str) {
        self.remarks.entry(remark).or_default().push(line);
    }
}

/// Gathers the logs of all the tables of an import.
pub struct Logs<'a> {
    /// Whether a remark must say which table its lines are in.
    has_several_tables: bool,
    caveats: &'a mut CaveatCounts,
}

impl<'a> Logs<'a> {
    pub fn new(has_several_tables: bool, caveats: &'a mut CaveatCounts) -> Self {
        Self { has_several_tables, caveats }
    }

    /// Fails with a table's first errors if it has any, and otherwise keeps its remarks.
    pub fn finish(&mut self, log: RowLog, table: &Table) -> Result<(), InventoryError> {
        if !log.errors.is_empty() {
            let errors = log.errors.into_iter().take(MAX_ROW_ERRORS);
            let errors = errors.map(|(line, error)| (table.place_of(line), error)).collect();
            return Err(InventoryError::InvalidRows(errors));
        }
        let within =
            if self.has_several_tables { format!(" of {}", table.label()) } else { String::new() };
        for (remark, lines) in &log.remarks {
            let numbers: Vec<_> = lines.iter().map(u64::to_string).collect();
            let noun = if lines.len() > 1 { "lines" } else { "line" };
            let remark = format!("{remark} ({noun} {}{within})", listed(&numbers));
            self.caveats.add(lines.len() as u64, "row", &remark);
        }
        Ok(())
    }
}
