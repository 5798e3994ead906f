//! Reads an inventory of nodes from a CSV file or a workbook.
//!
//! `delimited` or `workbook` finds the sheet and its `header`. `nodes` then goes through the rows.
//! Each row becomes nodes, an error, or a remark that says why it was skipped.

mod args;
mod cells;
mod delimited;
mod error;
mod header;
mod names;
mod nodes;
mod other_rows;
mod row;
mod states;
mod titles;
mod workbook;
mod zones;

use std::path::Path;
use std::sync::Arc;

pub use args::ImportArgs;
pub use error::InventoryError;

use crate::engine::System;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::limits;
use crate::engine::model::settings::Settings;
use crate::file::TextFile;
use crate::file::disk::{self, cannot, shown_path};
use crate::language::text::{counted, shown};
use crate::sources::input::MAX_BYTES;
use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::nodes::{NodeBatch, RowLog};
use crate::sources::snapshot::{Object, Snapshot, base_settings};

/// This leaves room for titles, totals and other rows that are not nodes.
const MAX_ROWS: usize = 2 * limits::NODES as usize;

/// The first bytes of an `.xlsx` workbook, which is a zip file.
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
/// The first bytes of an `.xls` workbook, and of an `.xlsx` that has a password.
const COMPOUND_FILE_SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0";

struct Row {
    /// The number of the line that the row begins on.
    line: u64,
    cells: Vec<String>,
}

/// The table that lists the nodes.
struct Sheet {
    header: Header,
    /// All rows that are not empty, including the header.
    rows: Vec<Row>,
    /// Whether a number such as `1.024`, which could be read either way, has a decimal point.
    has_decimal_points: bool,
    /// The sheet's name, if it is in a workbook.
    name: Option<String>,
    /// The names of the workbook's other sheets.
    other_sheets: Vec<String>,
}

impl Sheet {
    fn parse(bytes: &[u8], args: &ImportArgs) -> Result<Self, SheetError> {
        if bytes.starts_with(COMPOUND_FILE_SIGNATURE) {
            return Err(SheetError::OldOrLockedWorkbook);
        }
        let sheet = if bytes.starts_with(ZIP_SIGNATURE) {
            workbook::sheet(bytes, args)?
        } else {
            delimited::sheet(&TextFile::from_bytes(bytes).text, args)?
        };
        if sheet.rows.len() > MAX_ROWS { Err(SheetError::TooManyRows) } else { Ok(sheet) }
    }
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
        let origin = shown_path(&self.file);
        let bytes = disk::read(&self.file, MAX_BYTES)
            .map_err(|error| cannot("read", &self.file, &error))?;
        let sheet = match Sheet::parse(&bytes, self) {
            Ok(sheet) => sheet,
            Err(cause) => return Err(InventoryError::InvalidSheet { origin, cause }),
        };
        let mut log = RowLog::default();
        let batches = nodes::read(&sheet, self, &mut log)?;
        if !log.errors.is_empty() {
            return Err(InventoryError::InvalidRows { origin, errors: log.errors });
        }
        let mut caveats = log.caveats();
        let node_count = batches.iter().map(|batch| batch.names.len() as u64).sum();
        if node_count == 0 {
            return Err(InventoryError::NoNodes { origin, skipped_rows: caveats.lines() });
        }
        for title in sheet.header.unused_titles() {
            caveats.add(1, "column", &format!("{} has no meaning here", shown(title)));
        }
        for name in &sheet.other_sheets {
            caveats.add(1, "sheet", &format!("{} was not read; --sheet chooses", shown(name)));
        }
        let remark =
            "shown empty but for what is reserved, since an inventory does not say what runs";
        caveats.add(node_count, "node", remark);

        let mut snapshot = Snapshot::new(&settings(&self.file));
        snapshot.caveats = caveats;
        let source =
            sheet.name.map_or("a spreadsheet".into(), |name| format!("the sheet {}", shown(&name)));
        snapshot.summary = format!("Imported {} from {source}.", counted(node_count, "node"));
        for NodeBatch { names, options } in batches {
            let options = Arc::new(options);
            for name in names {
                snapshot.insert(name, Object::Node(options.clone()));
            }
        }
        Ok(snapshot)
    }
}
