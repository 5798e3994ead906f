//! The interface that every answer and listing implements, so that each front end can show any of
//! them.

use serde_json::Value;

use crate::engine::model::caveats::Unsure;
use crate::file::FileError;
use crate::report::columns::Rows;
use crate::report::filter::FilterError;
use crate::report::page::{Page, Table, Tone, left};
use crate::report::values;
use crate::report::wording::notes::Notes;

/// A text table stops after this many rows. JSON and CSV have all the rows.
pub const MAX_TEXT_ROWS: usize = 2000;

/// All the forms of one answer. `'a` is the lifetime of the answer's data.
pub trait View<'a> {
    /// The answer as human-readable text.
    fn page(&self) -> Page;

    /// The `rows` of the JSON object, if the answer has any.
    fn rows(&self) -> Option<Rows<'a>>;

    /// An object with the answer's own JSON fields. The fields that all answers share are added by
    /// the caller. Programs rely on these fields, so add to them, and never change them.
    fn json(&self) -> Value;

    /// The things outside the model that the answer depends on.
    fn unsure(&self) -> Unsure;

    /// The code of a refusal or a failed check. An answer that has one makes a script exit with 1.
    fn reason(&self) -> Option<&'static str> {
        None
    }

    /// The notes that JSON lists with the answer.
    fn notes(&self) -> Notes {
        Notes::default()
    }

    /// The table that `--csv` prints.
    fn csv_rows(&self) -> Option<Rows<'a>> {
        self.rows()
    }

    /// The page for the rows that `--where` and `--sort` have chosen. By default it has the columns
    /// of the JSON, which suits a listing whose own page has totals or leaves rows out.
    fn filtered_page(&self, rows: Rows<'a>) -> Page {
        let headings: Vec<_> = rows.keys().into_iter().map(left).collect();
        let mut table = Table::new(&headings);
        let mut records = rows.records();
        for record in records.by_ref().take(MAX_TEXT_ROWS) {
            table.row(Tone::Plain, record.iter().map(values::text).collect());
        }
        let mut page = Page::default();
        page.table(table);
        page.and_more(records.count());
        page
    }

    /// Runs the fallible last step of a request that needs the formatted answer, such as writing a
    /// report or validating `--where`.
    fn complete(&self) -> Result<(), AnswerError> {
        Ok(())
    }
}

/// Why a request failed after the workspace had answered it.
#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error(transparent)]
    WriteReport(#[from] FileError),
}
