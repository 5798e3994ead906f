//! Opens spreadsheets, or Proxmox's JSON, in place of a cluster file. They are imported each time
//! that they are read, and never written.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::engine::{CancelToken, System};
use crate::file::decode;
use crate::file::disk::has_extension;
use crate::sources::inventory::{self, InventoryError};
use crate::sources::{LiveSource, Snapshot, SourceError, proxmox};

/// This much of a file holds the comment at its top, and the line after it.
const START_BYTES: u64 = 64 << 10;
const SPREADSHEET_EXTENSIONS: [&str; 7] = ["csv", "tsv", "xlsx", "xlsm", "xls", "ods", "md"];

pub fn is_spreadsheet(path: &Path) -> bool {
    has_extension(path, &SPREADSHEET_EXTENSIONS)
}

/// Whether a file begins as a cluster file does: after any comments, with its `format` or a table.
fn begins_like_cluster_file(path: &Path) -> bool {
    let mut start = Vec::new();
    // A pipe must not be read here, because it can be read only once.
    let is_read = path.is_file()
        && File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).is_ok();
    let text = decode::text(&start);
    let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or("").replace(' ', ""));
    let first = lines.find(|line| !line.is_empty()).unwrap_or_default();
    let table = first.trim_matches(['[', ']']);
    let is_table = first.starts_with('[')
        && first.ends_with(']')
        && !table.is_empty()
        && table.bytes().all(|byte| byte.is_ascii_lowercase());
    is_read && (first.starts_with("format=") || is_table)
}

/// Whether opening this file imports it. A cluster may have been saved under any name, such as
/// `planned.json`, and still opens as a cluster.
pub fn is_imported_on_opening(path: &Path) -> bool {
    (is_spreadsheet(path) || has_extension(path, &["json"])) && !begins_like_cluster_file(path)
}

#[derive(Debug)]
pub struct OpenedFiles(pub Vec<PathBuf>);

impl LiveSource for OpenedFiles {
    fn system(&self) -> System {
        System::Inventory
    }

    fn files(&self) -> &[PathBuf] {
        &self.0
    }

    fn snapshot(&self, _cancel: &CancelToken) -> Result<Snapshot, SourceError> {
        if let [file] = &self.0[..]
            && has_extension(file, &["json"])
        {
            return Ok(proxmox::ImportArgs { file: file.clone() }.snapshot()?);
        }
        inventory::ImportArgs::of_files(self.0.clone()).snapshot().map_err(|error| {
            let names_an_option = error.to_string().contains(" --");
            if names_an_option { InventoryError::NeedsOption(error.into()) } else { error }.into()
        })
    }
}
