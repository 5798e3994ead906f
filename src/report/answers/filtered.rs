//! The answer of `show` with `--where` or `--sort`: some rows of a listing, in an order.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::language::row_filter::RowFilter;
use crate::report::columns::Rows;
use crate::report::filter;
use crate::report::filter::FilterError;
use crate::report::page::{Page, Tone};
use crate::report::view::{AnswerError, View};
use crate::report::wording::notes::Notes;

pub struct FilteredView<'a> {
    /// The listing with all its rows.
    pub whole: Box<dyn View<'a> + 'a>,
    pub filter: &'a RowFilter,
}

impl<'a> FilteredView<'a> {
    fn filtered_rows(&self) -> Result<Option<Rows<'a>>, FilterError> {
        self.whole.rows().map(|rows| filter::apply(rows, self.filter)).transpose()
    }
}

impl<'a> View<'a> for FilteredView<'a> {
    fn complete(&self) -> Result<(), AnswerError> {
        self.filtered_rows()?;
        Ok(())
    }

    fn page(&self) -> Page {
        let Some(rows) = self.rows() else { return Page::default() };
        let mut remaining = rows.rows.peekable();
        let is_empty = remaining.peek().is_none();
        let rows = Rows { rows: Box::new(remaining), ..rows };
        if !is_empty {
            return self.whole.filtered_page(rows);
        }
        let mut message = "No row matches.".to_owned();
        // Mistaking a capacity for its use is the commonest cause of an empty result.
        if rows.keys().contains(&"memory_used") {
            message += " In --where, memory is what a node has, and memory_used what is taken.";
        }
        Page::of_line(Tone::Muted, message)
    }

    /// A filter that cannot be applied returns no rows. [`Self::complete`] has reported why.
    fn rows(&self) -> Option<Rows<'a>> {
        self.filtered_rows().ok()?
    }

    /// The listing's own fields are left out, because they are totals over all its rows.
    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        self.whole.unsure()
    }

    fn notes(&self) -> Notes {
        self.whole.notes()
    }
}
