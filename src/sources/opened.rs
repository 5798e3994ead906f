//! Opens spreadsheets, or Proxmox's JSON, in place of a cluster file. They are imported each time
//! that they are read, and never written.

use std::path::{Path, PathBuf};

use crate::engine::{CancelToken, System};
use crate::file::disk::has_extension;
use crate::sources::inventory::{self, InventoryError};
use crate::sources::{LiveSource, Snapshot, SourceError, proxmox};

const SPREADSHEET_EXTENSIONS: [&str; 7] = ["csv", "tsv", "xlsx", "xlsm", "xls", "ods", "md"];

pub fn is_spreadsheet(path: &Path) -> bool {
    has_extension(path, &SPREADSHEET_EXTENSIONS)
}

/// Whether opening this file imports it.
pub fn is_imported_on_opening(path: &Path) -> bool {
    is_spreadsheet(path) || has_extension(path, &["json"])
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
