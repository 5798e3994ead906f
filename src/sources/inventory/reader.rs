//! Reads the cells of a sheet as values, in the units and the number format that the sheet uses.

use crate::engine::model::limits;
use crate::engine::model::units::{Bytes, CORE, GIB, Milli};
use crate::language::quantity;
use crate::sources::inventory::ImportArgs;
use crate::sources::inventory::args::CpuUnit;
use crate::sources::inventory::cells::{self, NumberFormat};
use crate::sources::inventory::column::{Column, Subject};
use crate::sources::inventory::error::RowError;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::rvtools;
use crate::sources::inventory::sheets::Sheet;

/// Without one of these keys, a node takes no more work than it would with it.
const HARMLESS_IF_EMPTY: [&str; 6] = ["gpus", "storage", "swap", "price", "note", "vm_count"];
pub const UNCOMPUTED_REMARK: &str = "has a formula with no value, which is read as an empty cell";

pub struct CellReader<'a> {
    header: &'a Header,
    args: &'a ImportArgs,
    number_format: NumberFormat,
    /// Whether memory with no unit is in MiB, as it is in an RVTools export.
    has_memory_in_mib: bool,
}

impl<'a> CellReader<'a> {
    pub fn new(sheet: &'a Sheet, args: &'a ImportArgs) -> Self {
        let header = &sheet.header;
        let numeric_columns: Vec<_> =
            header.columns.iter().filter(|column| cells::is_numeric_key(column.key)).collect();
        let numeric_cells = sheet.rows_under_header().flat_map(|row| {
            numeric_columns.iter().filter_map(|column| row.cells.get(column.index))
        });
        let number_format =
            NumberFormat::infer(args.decimal, sheet.table.has_decimal_points, numeric_cells);
        let memory_figures = || {
            let cells = sheet.rows_under_header().map(|row| header.cell(&row.cells, "memory"));
            cells.filter_map(cells::rough_size).collect()
        };
        let has_memory_in_mib =
            header.is_from_rvtools && rvtools::is_in_mib(header.subject, memory_figures());
        Self { header, args, number_format, has_memory_in_mib }
    }

    /// The unit of a column's numbers, where they have none of their own.
    fn unit(&self, column: &'a Column) -> Option<&'a str> {
        let of_title = column.title.unit.as_deref();
        if !cells::CORE_KEYS.contains(&column.key) {
            let of_rvtools = (self.has_memory_in_mib && column.key == "memory").then_some("MiB");
            return of_title.or(self.args.unit.as_deref()).or(of_rvtools);
        }
        match self.args.cpu_unit {
            Some(CpuUnit::Millicores) => Some("m"),
            Some(CpuUnit::Cores) => None,
            None => of_title,
        }
    }

    pub fn in_column(&self, column: &Column, cause: RowError) -> RowError {
        RowError::InColumn { title: self.header.text_of(column), cause: cause.into() }
    }

    /// Parses a row's value for a key. It is `None` if the key has no column, or its cell is blank.
    pub fn read<T>(
        &self,
        cells: &[String],
        key: &str,
        parse: impl FnOnce(String) -> Result<T, RowError>,
    ) -> Result<Option<T>, RowError> {
        let Some(column) = self.header.column(key) else { return Ok(None) };
        let cell = self.header.cell(cells, key);
        if cells::is_blank(cell) || cell == cells::UNCOMPUTED {
            return Ok(None);
        }
        let whole_mib = NumberFormat::of_whole_numbers();
        let is_whole_mib = self.has_memory_in_mib && key == "memory";
        let format = if is_whole_mib { &whole_mib } else { &self.number_format };
        let value = cells::value(key, cell, self.unit(column), format).and_then(parse);
        value.map(Some).map_err(|cause| self.in_column(column, cause))
    }

    pub fn count(&self, cells: &[String], key: &str) -> Result<Option<u64>, RowError> {
        self.read(cells, key, |text| Ok(quantity::count(&text, limits::NODES)?))
    }

    /// The error for a row that has no value for a key which it needs.
    pub fn empty_cell(&self, key: &str) -> RowError {
        RowError::EmptyCell { title: self.header.title_of(key) }
    }

    /// Checks that a figure under a title such as `cpu` is a size. Monitoring tools give the part of
    /// the CPU that is in use under that title.
    pub fn check_is_not_use(&self, cores: Milli, memory: Bytes) -> Result<(), RowError> {
        match self.header.column("cores") {
            Some(column) if cores < CORE && memory > 8 * GIB && column.may_be_use() => {
                Err(self.in_column(column, RowError::MaybeUse(self.header.subject)))
            }
            Some(_) | None => Ok(()),
        }
    }

    /// Checks that a row fits the header, and that no value which matters is an uncomputed formula.
    /// Returns whether some other value is.
    pub fn check(&self, cells: &[String]) -> Result<bool, RowError> {
        if cells.iter().skip(self.header.cells.len()).any(|cell| !cell.is_empty()) {
            return Err(RowError::TooManyCells);
        }
        let mut has_uncomputed_cell = false;
        for column in &self.header.columns {
            if self.header.cell(cells, column.key) == cells::UNCOMPUTED {
                if self.header.subject == Subject::Vms || !HARMLESS_IF_EMPTY.contains(&column.key) {
                    return Err(self.in_column(column, RowError::Uncomputed));
                }
                has_uncomputed_cell = true;
            }
        }
        Ok(has_uncomputed_cell)
    }
}
