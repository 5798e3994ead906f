//! Collects the remarks and errors that the rows of one table give.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::sources::caveats::CaveatCounts;
use crate::sources::inventory::InventoryError;
use crate::sources::inventory::error::{MAX_ROW_ERRORS, RowError};
use crate::sources::inventory::table::Table;

/// A remark lists no more than this many of the lines that it applies to.
const MAX_LINES_LISTED: usize = 20;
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

    /// Fails with the first errors if there are any, and otherwise adds the remarks to `caveats`.
    pub fn finish(self, table: &Table, caveats: &mut CaveatCounts) -> Result<(), InventoryError> {
        if !self.errors.is_empty() {
            let errors = self.errors.into_iter().take(MAX_ROW_ERRORS);
            let errors = errors.map(|(line, error)| (table.place_of(line), error)).collect();
            return Err(InventoryError::InvalidRows(errors));
        }
        for (remark, lines) in &self.remarks {
            let listed: Vec<_> = lines.iter().take(MAX_LINES_LISTED).map(u64::to_string).collect();
            let noun = if lines.len() > 1 { "lines" } else { "line" };
            let more = if lines.len() > listed.len() { " and more" } else { "" };
            let remark = format!("{remark} ({noun} {}{more})", listed.join(", "));
            caveats.add(lines.len() as u64, "row", &remark);
        }
        Ok(())
    }
}
