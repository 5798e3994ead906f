//! The errors of reading an inventory. Where a file could be read in two ways, the error names the
//! option that chooses between them.

use crate::engine::Name;
use crate::file::FileError;
use crate::language::text::{counted, shown, thousands};
use crate::language::{ValueError, quote};
use crate::sources::input::OverLimit;
use crate::sources::inventory::column::Subject;
use crate::sources::inventory::table::MAX_ROWS;

/// No more than this many rows with errors are listed.
pub const MAX_ROW_ERRORS: usize = 10;

/// `origin` is the file's path, as it is shown.
#[derive(Debug, thiserror::Error)]
pub enum InventoryError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error("{origin}: {cause}")]
    InvalidSheet { origin: String, cause: SheetError },
    /// The place of each row, with its error.
    #[error("{}", list_row_errors(.0))]
    InvalidRows(Vec<(String, RowError)>),
    /// The error names an option, but the file was opened in a way that takes none.
    #[error(
        "{0}\nTo give an option, import the file first: allot import csv FILE OPTION -o cluster.toml"
    )]
    NeedsOption(Box<Self>),
    /// `name_title` is the title of the column that names the VMs.
    #[error(
        "{origin} lists VMs, but their hosts are missing; give a list of the hosts too, as in `allot import csv hosts.csv vms.csv`. If these VMs are themselves the nodes, give --column {}",
        quote(&format!("name={name_title}"))
    )]
    NoHosts { origin: String, name_title: String },
    /// `skipped_rows` says why the rows that the file does have were skipped.
    #[error("{origin} has a header but no nodes; add one row for each{}", indented(.skipped_rows))]
    NoNodes { origin: String, skipped_rows: Vec<String> },
}

/// The reason why a file has no table of nodes that can be read.
#[derive(Debug, thiserror::Error)]
pub enum SheetError {
    #[error("it is empty; it needs a header, and a row for each node or VM")]
    Empty,
    #[error("it has more than the limit of {} rows", thousands(MAX_ROWS as u64))]
    TooManyRows,

    // The header.
    #[error(
        "no row names columns for name, cores and memory; add such a header, or use --separator and --column KEY=HEADER"
    )]
    NoHeader,
    #[error(
        "the header on line {line} has no column for `{key}`; name it with {} {key}=HEADER",
        .subject.option()
    )]
    MissingColumn { subject: Subject, line: u64, key: &'static str },
    #[error("both {} and {} could be `{key}`; choose with {} {key}=HEADER", shown(.first), shown(.second), .subject.option())]
    AmbiguousColumn { subject: Subject, key: &'static str, first: String, second: String },
    #[error(
        "its figures are what `kubectl top` shows in use, not the nodes' sizes; use `allot import kubernetes`"
    )]
    ListsUse,

    // Text.
    #[error("more than one separator gives a header; choose with --separator")]
    AmbiguousSeparator,
    #[error(
        "a quote on line {line} is not closed, so the rows below it would be lost; close it or take it out"
    )]
    UnclosedQuote { line: u64 },

    // Workbooks.
    #[error("it is a locked workbook; save it with no password, or as CSV")]
    LockedWorkbook,
    #[error("it is not a workbook that can be read ({}); save it again as .xlsx or CSV", shown(.0))]
    DamagedWorkbook(String),
    #[error("sheet {} has more than the limit of {} cells", shown(.sheet), thousands(*.limit))]
    TooManyCells { sheet: String, limit: u64 },
    #[error("the sheets {} could each be the {}; choose with --sheet NAME, once for each sheet to read", list_names(.names), .subject.noun())]
    AmbiguousSheet { subject: Subject, names: Vec<String> },
    #[error("no sheet {} has anything in it; the sheets are {}", shown(.wanted), list_names(.sheets))]
    NoSuchSheet { wanted: String, sheets: Vec<String> },
}

/// The reason why one row cannot be read. `title` is that of a column, and `cell` is a cell's text.
#[derive(Debug, thiserror::Error)]
pub enum RowError {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("{}: {cause}", shown(.title))]
    InColumn { title: String, cause: Box<Self> },
    #[error(
        "it has more cells than the header; put quotes around a value that holds the separator"
    )]
    TooManyCells,
    /// `title` is `None` if the cores would come from the columns for sockets.
    #[error(
        "{} is empty; fill it in, or save the file again if it is cut off",
        .title.as_deref().map_or("the count of cores".into(), shown)
    )]
    EmptyCell { title: Option<String> },

    #[error(
        "it is a formula with no value; open the workbook in a spreadsheet program and save it"
    )]
    Uncomputed,

    // Figures.
    #[error("{} could be a decimal or thousands; choose with --decimal point or --decimal comma", shown(.cell))]
    AmbiguousMark { cell: String },
    #[error("{} is not a number with `{mark}` as its decimal mark; see --decimal", shown(.cell))]
    WrongMark { cell: String, mark: char },
    #[error(
        "{} has no unit; put one in the header, as in `RAM ({likely_unit})`, or give --unit {likely_unit}",
        shown(.cell)
    )]
    NoUnit { cell: String, likely_unit: &'static str },
    #[error(
        "so many cores for so little memory look like millicores; choose with --cpu-unit millicores or --cpu-unit cores"
    )]
    MaybeMillicores,
    #[error(
        "under one core for so much memory looks like use, not the size; name the column of the cores with {} cores=HEADER",
        .0.option()
    )]
    MaybeUse(Subject),
    #[error(
        "{} could be that of each node or of the whole row; if of each, give --column {key}=HEADER, and otherwise add a column for each node's",
        shown(.title)
    )]
    MaybeRowTotal { title: String, key: &'static str },
    #[error("{} is not a state that allot knows; write up, cordoned or down", shown(.cell))]
    UnknownState { cell: String },
    #[error("{} is not a state of a VM that allot knows; write running, stopped or template", shown(.cell))]
    UnknownPower { cell: String },

    // The names and number of the row's nodes.
    #[error("{0}; if it does not count nodes, give --column count=")]
    InvalidCount(Box<Self>),
    #[error("{} names {}, but the row's count is {count}", shown(.cell), counted(*.named, "node"))]
    CountMismatch { cell: String, named: u64, count: u64 },
    #[error("{} is on {first_place} too", shown(.name))]
    RepeatedNode { name: Name, first_place: String },
    #[error("the VMs so far are more than the limit of {}", thousands(MAX_ROWS as u64))]
    TooManyVms,
}

fn list_row_errors(errors: &[(String, RowError)]) -> String {
    let located = errors.iter().map(|(place, error)| format!("{place}: {error}"));
    located.collect::<Vec<_>>().join("\n")
}

fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n  {line}")).collect()
}

fn list_names(names: &[String]) -> String {
    names.iter().map(|name| shown(name)).collect::<Vec<_>>().join(", ")
}
