//! The arguments of `allot import csv`. The options resolve the ambiguities in a file. The comments
//! on the fields are the program's help.

use std::path::PathBuf;

use crate::language::quantity;
use crate::language::text::same_word;
use crate::sources::inventory::titles::{OTHER_KEYS, key_named};
use crate::sources::inventory::vm_titles;

#[derive(Default, clap::Args)]
pub struct ImportArgs {
    /// CSV, .xlsx, .xls, .ods or Markdown, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    pub(super) files: Vec<PathBuf>,
    /// Read only this sheet of a workbook; may be repeated
    #[arg(long = "sheet", value_name = "NAME")]
    pub(super) sheets: Vec<String>,
    /// One character, or `tab`
    #[arg(long, value_parser = separator)]
    pub(super) separator: Option<u8>,
    /// The decimal mark
    #[arg(long, ignore_case = true)]
    pub(super) decimal: Option<DecimalMark>,
    /// The unit of sizes that have none, such as GB
    #[arg(long, value_parser = unit)]
    pub(super) unit: Option<String>,
    /// What the figures under cores count
    #[arg(long, value_name = "UNIT", ignore_case = true)]
    pub(super) cpu_unit: Option<CpuUnit>,
    /// The column that holds a key of the nodes, as in cores=CPUs; may be repeated
    #[arg(long = "column", value_name = "KEY=HEADER", value_parser = column)]
    pub(super) columns: Vec<ChosenColumn>,
    /// The same for the VMs, as in host=ESX or service=Application
    #[arg(long = "vm-column", value_name = "KEY=HEADER", value_parser = vm_column)]
    pub(super) vm_columns: Vec<ChosenColumn>,
}

impl ImportArgs {
    /// The arguments of an import with no options.
    pub fn of_files(files: Vec<PathBuf>) -> Self {
        Self { files, ..Self::default() }
    }
    /// Whether `--sheet` leaves the sheet of this name to be read.
    pub(super) fn allows_sheet(&self, name: &str) -> bool {
        self.sheets.is_empty() || self.sheets.iter().any(|wanted| name.eq_ignore_ascii_case(wanted))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum CpuUnit {
    Cores,
    Millicores,
}

/// A column that the user has chosen for a key. An empty title says that the key has no column.
#[derive(Clone, Debug)]
pub struct ChosenColumn {
    pub key: &'static str,
    pub title: String,
}

#[derive(Debug, thiserror::Error)]
enum ArgumentError {
    #[error("give one ASCII character, or `tab`")]
    NotASeparator,
    #[error("give a unit such as MB, GB or TB")]
    NotAUnit,
    #[error("write it as KEY=HEADER")]
    NoEqualsSign,
    #[error("KEY is a key of a node, or one of {}", OTHER_KEYS.join(", "))]
    UnknownKey,
    #[error("KEY is one of {}", vm_titles::KEYS.join(", "))]
    UnknownVmKey,
}

fn separator(text: &str) -> Result<u8, ArgumentError> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err(ArgumentError::NotASeparator),
    }
}

fn unit(text: &str) -> Result<String, ArgumentError> {
    quantity::size_unit(text).ok_or(ArgumentError::NotAUnit)?;
    Ok(text.to_owned())
}

fn vm_column(text: &str) -> Result<ChosenColumn, ArgumentError> {
    let (key, title) = text.split_once('=').ok_or(ArgumentError::NoEqualsSign)?;
    let known = vm_titles::KEYS.into_iter().find(|known| same_word(known, key.trim()));
    Ok(ChosenColumn {
        key: known.ok_or(ArgumentError::UnknownVmKey)?,
        title: title.trim().to_owned(),
    })
}

fn column(text: &str) -> Result<ChosenColumn, ArgumentError> {
    let (key, title) = text.split_once('=').ok_or(ArgumentError::NoEqualsSign)?;
    let key = key_named(key.trim()).ok_or(ArgumentError::UnknownKey)?;
    Ok(ChosenColumn { key, title: title.trim().to_owned() })
}
