//! Opens spreadsheets in place of a cluster file. They are imported each time that they are read,
//! and never written.

use std::path::{Path, PathBuf};

use crate::engine::{CancelToken, System};
use crate::sources::inventory::{ImportArgs, InventoryError};
use crate::sources::{LiveSource, Snapshot, SourceError};

const EXTENSIONS: [&str; 7] = ["csv", "tsv", "xlsx", "xlsm", "xls", "ods", "md"];

pub fn is_spreadsheet(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

#[derive(Debug)]
pub struct Spreadsheets(pub Vec<PathBuf>);

impl LiveSource for Spreadsheets {
    fn system(&self) -> System {
        System::Inventory
    }

    fn files(&self) -> &[PathBuf] {
        &self.0
    }

    fn snapshot(&self, _cancel: &CancelToken) -> Result<Snapshot, SourceError> {
        let args = ImportArgs { files: self.0.clone(), ..ImportArgs::default() };
        args.snapshot().map_err(|error| {
            let names_an_option = error.to_string().contains(" --");
            if names_an_option { InventoryError::NeedsOption(error.into()) } else { error }.into()
        })
    }
}
