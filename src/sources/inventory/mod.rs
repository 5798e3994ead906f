//! Reads an inventory of nodes from a spreadsheet.
//!
//! `table` reads a file of any format as rows of text, and `sheets` chooses a table and finds its
//! `header`. `nodes` then goes through the rows. Each row becomes nodes, an error, or a remark that
//! says why it was skipped.

mod args;
mod cells;
mod delimited;
mod error;
mod header;
mod layout;
mod log;
mod markdown;
mod names;
mod nodes;
mod other_rows;
mod reader;
mod row;
mod sheets;
mod states;
mod table;
mod titles;
mod workbook;
mod zones;

use std::path::Path;
use std::sync::Arc;

pub use args::ImportArgs;
pub use error::InventoryError;

use crate::engine::System;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::settings::Settings;
use crate::language::text::{counted, shown};
use crate::sources::caveats::CaveatCounts;
use crate::sources::inventory::log::RowLog;
use crate::sources::inventory::nodes::NodeBatch;
use crate::sources::snapshot::{Object, Snapshot, base_settings};

/// The summary names no more than this many of the columns or sheets that were ignored.
const MAX_IGNORED_NAMED: usize = 4;

/// A line of the summary, such as "Ignored 41 columns, such as `Vendor`, `Model`."
fn ignored(noun: &str, names: &[&String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let count = counted(names.len() as u64, noun);
    let joint = if names.len() > MAX_IGNORED_NAMED { ", such as" } else { ":" };
    let named: Vec<_> = names.iter().take(MAX_IGNORED_NAMED).map(|name| shown(name)).collect();
    format!("\nIgnored {count}{joint} {}.", named.join(", "))
}

/// The cluster is named after its file.
fn settings(path: &Path) -> Settings {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Settings {
        note: Some("from an inventory, which does not say what runs on its nodes".into()),
        unmodelled: vec![Caveat::Load],
        ..base_settings(System::Inventory, if stem == "-" { "inventory" } else { &stem })
    }
}

impl ImportArgs {
    pub(super) fn snapshot(&self) -> Result<Snapshot, InventoryError> {
        let (sheet, other_sheets) = sheets::choose(self)?;
        let mut log = RowLog::default();
        let batches = nodes::read(&sheet, self, &mut log)?;
        let mut caveats = CaveatCounts::default();
        log.finish(&sheet.table, &mut caveats)?;
        let node_count = batches.iter().map(|batch| batch.names.len() as u64).sum();
        if node_count == 0 {
            let origin = sheet.table.origin();
            return Err(InventoryError::NoNodes { origin, skipped_rows: caveats.lines() });
        }
        let remark =
            "shown empty but for what is reserved, since an inventory does not say what runs";
        caveats.add(node_count, "node", remark);

        let mut snapshot = Snapshot::new(&settings(&self.file));
        snapshot.caveats = caveats;
        let source = match &sheet.table.name {
            Some(name) if sheet.table.is_in_workbook => format!("the sheet {}", shown(name)),
            Some(_) | None => "a spreadsheet".into(),
        };
        snapshot.summary = format!("Imported {} from {source}.", counted(node_count, "node"));
        snapshot.summary += &ignored("column", &sheet.header.unused_titles().collect::<Vec<_>>());
        snapshot.summary += &ignored("sheet", &other_sheets.iter().collect::<Vec<_>>());
        for NodeBatch { names, options } in batches {
            let options = Arc::new(options);
            for name in names {
                snapshot.insert(name, Object::Node(options.clone()));
            }
        }
        Ok(snapshot)
    }
}
