//! The messages, tables and JSON that the console and the command line share.
//!
//! - `presentation` is the one table of each system's terms, tabs and columns.
//! - `answers` has a file for each kind of answer, and `listings` a file for each `show` command.
//!   Both implement the trait in `view`, and define their tables with `columns`.
//! - `filter` applies `--where` and `--sort` to those tables. `pane_columns` and `sort_key` let the
//!   console show, sort and search them.
//! - `document` writes the Markdown or HTML file of `report`.
//! - `finding_changes` tells which findings came and went while a cluster is followed.
//! - `import_again` says what an import did to the file that was there.
//! - `news`, `finding_changes` and `remarks` say what changed in a followed cluster.
//! - `wording` has the sentences that several answers share.
//! - `page`, `chart`, `figures` and `values` are the parts that the rest is built from.

#[cfg(feature = "program")]
pub mod answers;
#[cfg(feature = "program")]
pub mod chart;
#[cfg(feature = "program")]
pub mod columns;
#[cfg(feature = "program")]
mod document;
pub mod figures;
#[cfg(feature = "program")]
pub mod filter;
#[cfg(feature = "program")]
pub mod finding_changes;
#[cfg(feature = "program")]
pub mod glossary;
#[cfg(feature = "program")]
pub mod import_again;
#[cfg(feature = "program")]
pub mod listings;
#[cfg(feature = "program")]
pub mod news;
pub mod page;
#[cfg(feature = "program")]
pub mod pane_columns;
pub mod presentation;
#[cfg(feature = "program")]
pub mod remarks;
#[cfg(feature = "program")]
pub mod sort_key;
#[cfg(feature = "program")]
pub mod values;
#[cfg(feature = "program")]
pub mod view;

pub mod wording;
