//! Finds the headers and the rows in the output of `sacct`. A row may take several lines, and a
//! header may come again.

use crate::sources::job_log::layout::{Column, Layout, Row};
use crate::sources::job_log::{RowError, is_comment};

/// The header must be among this many lines at the top.
const MAX_LINES_TO_HEADER: usize = 100;
/// No more lines than this are joined to the start of a row that has line breaks.
const MAX_BREAKS_IN_ROW: usize = 50;

/// Takes one row. After an error it must have kept nothing, since the row may be offered again with
/// more lines.
type OnRow<'f, 'a> = dyn FnMut(&Row<'_, 'a>) -> Result<(), RowError> + 'f;

/// The lines of a text, of which any that follow each other can be taken together.
struct Lines<'a> {
    text: &'a str,
    /// The byte at which each line ends.
    ends: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        let breaks = text.match_indices('\n').map(|(at, _)| at);
        Self { text, ends: breaks.chain([text.len()]).collect() }
    }

    /// The lines from `first` to `last`, counted from 0. The text is empty past the end.
    fn joined(&self, first: usize, last: usize) -> &'a str {
        let Some(&end) = self.ends.get(last) else { return "" };
        &self.text[first.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..end]
    }

    fn get(&self, index: usize) -> &'a str {
        self.joined(index, index)
    }

    fn header_at(&self, index: usize) -> Option<Layout<'a>> {
        let line = self.get(index);
        if is_comment(line) { None } else { Layout::of_header(line, self.get(index + 1)) }
    }

    /// Gives `on_row` the row that begins at `first`, and returns its last line.
    fn read_row(
        &self,
        first: usize,
        layout: &Layout<'a>,
        on_row: &mut OnRow<'_, 'a>,
    ) -> Result<usize, RowError> {
        let mut up_to = |last| on_row(&layout.row(self.joined(first, last))?).map(|()| last);
        up_to(first).or_else(|cause: RowError| {
            let breaks = if layout.has_free_text() { MAX_BREAKS_IN_ROW } else { 0 };
            (first + 1..self.ends.len())
                .take(breaks)
                .take_while(|&last| !layout.begins_row(self.get(last)))
                .find_map(|last| up_to(last).ok())
                .ok_or(cause)
        })
    }
}

/// Whether the text begins with a header that has any of these columns.
pub(super) fn has_header_with(text: &str, columns: &[Column]) -> bool {
    let top: Vec<_> = text.lines().take(MAX_LINES_TO_HEADER).collect();
    let top = top.join("\n");
    let lines = Lines::new(&top);
    let mut headers = (0..lines.ends.len()).filter_map(|index| lines.header_at(index));
    headers.any(|header| columns.iter().any(|&column| header.has(column)))
}

/// Lines above the first header, such as a title, are passed over. `on_bad_row` gets the number of
/// each line that `on_row` does not accept.
pub(super) fn read<'a>(
    text: &'a str,
    on_row: &mut OnRow<'_, 'a>,
    on_bad_row: &mut dyn FnMut(usize, &RowError),
) {
    let lines = Lines::new(text);
    let mut layout: Option<Layout<'_>> = None;
    let mut follows_row = false;
    let mut index = 0;
    while index < lines.ends.len() {
        let line = lines.get(index);
        if line.contains(char::is_alphanumeric) {
            match layout.as_ref().map(|layout| (layout, lines.read_row(index, layout, on_row))) {
                Some((_, Ok(last))) => {
                    follows_row = true;
                    index = last;
                }
                _ if let Some(header) = lines.header_at(index) => {
                    layout = Some(header);
                    follows_row = false;
                }
                Some((layout, Err(cause))) => {
                    let is_continuation = follows_row && layout.continues_row(line);
                    if !is_continuation && !is_comment(line) {
                        on_bad_row(index + 1, &cause);
                    }
                }
                None => {}
            }
        }
        index += 1;
    }
}
