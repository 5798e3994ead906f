//! Chooses the tables that an import reads, and finds their headers.

use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::table::{self, MAX_ROWS, Row, Table};
use crate::sources::inventory::{ImportArgs, InventoryError};

/// If several sheets could list the nodes, one with such a name is chosen.
const LIKELY_NAMES: [&str; 5] = ["nodes", "hosts", "vhost", "servers", "inventory"];

/// A table with its header.
pub struct Sheet {
    pub header: Header,
    pub table: Table,
}

/// How unlikely a sheet is to list the nodes. The fields are compared in order, and the lowest
/// wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Unlikeliness {
    missing_keys: usize,
    is_hidden: bool,
    has_unlikely_name: bool,
}

impl Sheet {
    pub fn rows_under_header(&self) -> impl Iterator<Item = &Row> {
        self.table.rows.iter().filter(|row| row.line > self.header.last_line)
    }
    fn unlikeliness(&self) -> Unlikeliness {
        let name = self.table.name.as_deref().unwrap_or("").trim().to_lowercase();
        Unlikeliness {
            missing_keys: self.header.missing_keys().len(),
            is_hidden: self.table.is_hidden,
            has_unlikely_name: !LIKELY_NAMES.contains(&name.as_str()),
        }
    }

    fn check(&self) -> Result<(), InventoryError> {
        let is_too_long = self.table.rows.len() > MAX_ROWS;
        let result = if is_too_long { Err(SheetError::TooManyRows) } else { self.header.check() };
        result.map_err(|cause| InventoryError::InvalidSheet { origin: self.table.origin(), cause })
    }
}

/// The sheet that lists the nodes, and the names of the file's other sheets.
pub fn choose(args: &ImportArgs) -> Result<(Sheet, Vec<String>), InventoryError> {
    let tables = table::read(&args.file, args)?;
    let origin = crate::file::disk::shown_path(&args.file);
    let mut names: Vec<_> = tables.iter().filter_map(|table| table.name.clone()).collect();
    let mut sheets: Vec<_> = tables
        .into_iter()
        .filter(|table| table.name.as_ref().is_none_or(|name| args.allows_sheet(name)))
        .filter_map(|table| Some(Sheet { header: Header::find(&table.rows, args)?, table }))
        .collect();
    let Some(least) = sheets.iter().map(Sheet::unlikeliness).min() else {
        let cause = match &args.sheet {
            Some(wanted) => SheetError::NoSuchSheet { wanted: wanted.clone(), sheets: names },
            None => SheetError::Empty,
        };
        return Err(InventoryError::InvalidSheet { origin, cause });
    };
    sheets.retain(|sheet| sheet.unlikeliness() == least);
    if sheets.len() > 1 && least.missing_keys == 0 {
        let names = sheets.into_iter().filter_map(|sheet| sheet.table.name).collect();
        return Err(InventoryError::InvalidSheet { origin, cause: SheetError::AmbiguousSheet(names) });
    }
    let sheet = sheets.swap_remove(0);
    sheet.check()?;
    names.retain(|name| Some(name) != sheet.table.name.as_ref());
    Ok((sheet, names))
}
