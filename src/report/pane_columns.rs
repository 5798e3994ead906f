//! How a listing's columns appear in its pane of the console. The statement that defines a column
//! can also show it in the pane, offer it as a sort order, and let the filter search it:
//!
//! ```text
//! columns.add("zone", |node| json!(node.spec.zone))
//!     .shown_at(4, left("zone"))
//!     .in_pane(pane_position(3).drop_priority(8))
//!     .sort_option_at(5, "zone", |node| SortKey::Text(node.spec.zone.clone()))
//!     .searched_by(|node| node.spec.zone.as_deref());
//! ```

use crate::report::columns::{Column, Columns};
use crate::report::page::Heading;
use crate::report::sort_key::SortKey;

/// The colour of a column's text, as a role of the theme.
#[derive(Clone, Copy, Default)]
pub enum PaneColour {
    #[default]
    Plain,
    Muted,
    Warning,
    Replica,
    Task,
    Borrowed,
    /// The tone of the whole row.
    OfRow,
}

/// Where and how a pane shows a column.
#[derive(Clone, Copy, Default)]
pub struct PaneLayout {
    position: u8,
    /// In a pane that is too narrow, the column with the highest drop priority is dropped first. A
    /// column of priority 0 is never dropped.
    pub drop_priority: u8,
    /// A pane narrower than this leaves the column out, even if it would fit.
    pub min_width: u16,
    pub colour: PaneColour,
    /// A shorter heading, for a narrow pane.
    pub narrow_title: Option<&'static str>,
    /// The text that is shown in an empty cell.
    pub placeholder: &'static str,
}

/// Starts the layout of a column at `position`, counted from the left among the columns that the
/// pane takes from its listing.
pub fn pane_position(position: u8) -> PaneLayout {
    PaneLayout { position, ..PaneLayout::default() }
}

impl PaneLayout {
    /// Sets how early the column is dropped from a narrow table: the higher, the earlier.
    pub fn drop_priority(self, drop_priority: u8) -> Self {
        Self { drop_priority, ..self }
    }

    /// Hides the column in a table that is narrower than the given width.
    pub fn needs_width(self, min_width: u16) -> Self {
        Self { min_width, ..self }
    }

    pub fn colour(self, colour: PaneColour) -> Self {
        Self { colour, ..self }
    }

    pub fn muted(self) -> Self {
        self.colour(PaneColour::Muted)
    }

    pub fn narrow_title(self, title: &'static str) -> Self {
        Self { narrow_title: Some(title), ..self }
    }

    pub fn placeholder(self, placeholder: &'static str) -> Self {
        Self { placeholder, ..self }
    }
}

/// One of the sort orders that the sort key cycles through.
pub struct PaneSort<'a, R> {
    position: u8,
    name: &'static str,
    key: Box<dyn Fn(&R) -> SortKey + 'a>,
}

impl<R> PaneSort<'_, R> {
    pub fn key(&self, row: &R) -> SortKey {
        (self.key)(row)
    }
}

/// Appends the texts of a row that the filter searches.
type Searcher<'a, R> = Box<dyn for<'r> Fn(&'r R, &mut Vec<&'r str>) + 'a>;

/// Formats the text of a row's cell.
type PaneText<'a, R> = Box<dyn Fn(&R) -> String + 'a>;

/// Everything that the console needs to know about one column.
pub struct PaneRole<'a, R> {
    layout: Option<PaneLayout>,
    /// Replaces the column's text in the pane.
    text: Option<PaneText<'a, R>>,
    sort: Option<PaneSort<'a, R>>,
    searcher: Option<Searcher<'a, R>>,
}

impl<R> Default for PaneRole<'_, R> {
    fn default() -> Self {
        Self { layout: None, text: None, sort: None, searcher: None }
    }
}

/// A column that a pane shows.
pub struct PlacedColumn {
    /// The column's index in its list.
    pub index: usize,
    pub heading: Heading,
    pub layout: PaneLayout,
}

impl<'a, R> Column<'a, R> {
    /// Shows the column in the pane too, with the heading and text that it has in the text table. A
    /// column that the text table leaves out needs a [`Self::pane_heading`].
    pub fn in_pane(&mut self, layout: PaneLayout) -> &mut Self {
        self.pane.layout = Some(layout);
        self
    }

    /// Shows the column in the pane too, with its own text there.
    pub fn in_pane_as(
        &mut self,
        layout: PaneLayout,
        text: impl Fn(&R) -> String + 'a,
    ) -> &mut Self {
        self.pane.text = Some(Box::new(text));
        self.in_pane(layout)
    }

    /// Sets a different heading for the column in the console.
    pub fn pane_heading(&mut self, heading: Heading) -> &mut Self {
        self.info.pane_heading = Some(heading);
        self
    }

    /// Adds a sort order called `name` to the pane, at `position` in the cycle of the sort key.
    pub fn sort_option_at(
        &mut self,
        position: u8,
        name: &'static str,
        key: impl Fn(&R) -> SortKey + 'a,
    ) -> &mut Self {
        self.pane.sort = Some(PaneSort { position, name, key: Box::new(key) });
        self
    }

    /// Makes the pane's filter search the text that `text` returns for a row.
    pub fn searched_by(&mut self, text: impl Fn(&R) -> Option<&str> + 'a) -> &mut Self {
        self.pane.searcher = Some(Box::new(move |row, all| all.extend(text(row))));
        self
    }

    /// Like [`Self::searched_by`], for a column that has several texts.
    pub fn searched_by_list(&mut self, texts: impl Fn(&R) -> Vec<&str> + 'a) -> &mut Self {
        self.pane.searcher = Some(Box::new(move |row, all| all.extend(texts(row))));
        self
    }
}

impl<'a, R: 'a> Columns<'a, R> {
    /// Adds a column that only the pane has.
    pub fn add_to_pane(
        &mut self,
        layout: PaneLayout,
        heading: Heading,
        text: impl Fn(&R) -> String + 'a,
    ) -> &mut Column<'a, R> {
        let column = self.add_text_at(0, heading, text);
        column.info.heading = None;
        column.pane_heading(heading).in_pane(layout)
    }

    /// The columns that the pane shows, from left to right.
    pub fn pane_columns(&self) -> Vec<PlacedColumn> {
        let mut placed = Vec::new();
        for (index, column) in self.list.iter().enumerate() {
            if let Some(layout) = column.pane.layout
                && let Some(heading) = column.info.pane_heading.or(column.info.heading)
            {
                insert_in_order(&mut placed, PlacedColumn { index, heading, layout }, |column| {
                    column.layout.position
                });
            }
        }
        placed
    }

    /// The pane's text for the column at `index`.
    pub fn pane_text(&self, index: usize, row: &R) -> String {
        let column = &self.list[index];
        match &column.pane.text {
            Some(text) => text(row),
            None => column.text(row),
        }
    }

    /// The pane's sort orders, in the sequence in which the sort key cycles through them.
    pub fn sorts(&self) -> Vec<&PaneSort<'a, R>> {
        let mut sorts = Vec::new();
        for sort in self.list.iter().filter_map(|column| column.pane.sort.as_ref()) {
            insert_in_order(&mut sorts, sort, |sort| sort.position);
        }
        sorts
    }

    pub fn sort_names(&self) -> Vec<&'static str> {
        self.sorts().iter().map(|sort| sort.name).collect()
    }

    /// The texts of `row` that the pane's filter searches.
    pub fn searched_texts<'r>(&self, row: &'r R) -> Vec<&'r str> {
        let mut texts = Vec::with_capacity(self.list.len());
        for searcher in self.list.iter().filter_map(|column| column.pane.searcher.as_ref()) {
            searcher(row, &mut texts);
        }
        texts
    }
}

/// Inserts `item` after all items whose position is not higher.
fn insert_in_order<T>(items: &mut Vec<T>, item: T, position: fn(&T) -> u8) {
    let index = items.partition_point(|other| position(other) <= position(&item));
    items.insert(index, item);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::page::{left, right};

    fn columns() -> Columns<'static, &'static str> {
        let mut columns = Columns::<&str>::new();
        columns
            .add("word", |word| json!(word))
            .shown_at(1, left("word"))
            .in_pane(pane_position(2))
            .searched_by(|&word| Some(word));
        columns
            .add("length", |word| json!(word.len()))
            .shown_at(2, right("length"))
            .sort_option_at(1, "longest", |word| SortKey::descending(word.len() as u64));
        columns.add_to_pane(pane_position(1), left("loud"), |word| word.to_uppercase());
        columns
    }

    #[test]
    fn the_pane_has_its_own_columns_and_order() {
        let columns = columns();
        let cell =
            |column: &PlacedColumn| (column.heading.text, columns.pane_text(column.index, &"oak"));
        let cells: Vec<_> = columns.pane_columns().iter().map(cell).collect();
        assert_eq!(cells, [("loud", "OAK".to_owned()), ("word", "oak".to_owned())]);
        assert_eq!(columns.rows(["oak"]).table().headings, [left("word"), right("length")]);
    }

    #[test]
    fn sorts_and_searched_texts_come_from_the_columns() {
        assert_eq!(columns().searched_texts(&"oak"), ["oak"]);
        assert_eq!(columns().sort_names(), ["longest"]);
    }
}
