//! Builds a [`Grid`] a column at a time, so that a column's title and its cells are defined in one
//! place.

use crate::console::widgets::columns::{Cell, GridColumn, GridRow, RowFlags, blank};
use crate::console::widgets::grid::Grid;

/// The data behind one row of a table: an item, or a heading over several items.
pub enum RowData<Item, Heading> {
    Item(Item),
    Heading(Heading),
}

/// A table under construction. Add the rows first, and then each column with a function that
/// returns its cell for an item.
pub struct GridBuilder<Item, Heading = ()> {
    /// The data for each row of `grid`.
    data: Vec<RowData<Item, Heading>>,
    grid: Grid,
}

impl<Item> GridBuilder<Item> {
    /// A table whose rows cannot be selected.
    pub fn of(items: impl IntoIterator<Item = Item>) -> Self {
        let mut builder = Self::empty();
        for item in items {
            builder.push(None, RowData::Item(item));
        }
        builder
    }
}

impl<Item, Heading> GridBuilder<Item, Heading> {
    pub fn empty() -> Self {
        Self { data: Vec::new(), grid: Grid::default() }
    }

    /// Adds a row, with its position in a pane's list. All rows must be added before any column.
    pub fn push(&mut self, position: Option<usize>, data: RowData<Item, Heading>) {
        self.data.push(data);
        self.grid.rows.push(GridRow { position, ..GridRow::default() });
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.data.iter().filter_map(|data| match data {
            RowData::Item(item) => Some(item),
            RowData::Heading(_) => None,
        })
    }

    /// Adds a column, with `cell` for each item. The column is blank in headings.
    pub fn column(&mut self, column: GridColumn, cell: &dyn Fn(&Item) -> Cell) -> &mut Self {
        self.grid.columns.push(column);
        for (row, data) in self.grid.rows.iter_mut().zip(&self.data) {
            row.cells.push(match data {
                RowData::Item(item) => cell(item),
                RowData::Heading(_) => blank(),
            });
        }
        self
    }

    /// Fills in the headings' cells of the column that was added last.
    pub fn in_headings(&mut self, cell: &dyn Fn(&Heading) -> Cell) {
        for (row, data) in self.grid.rows.iter_mut().zip(&self.data) {
            if let RowData::Heading(heading) = data
                && let Some(last) = row.cells.last_mut()
            {
                *last = cell(heading);
            }
        }
    }

    /// Flags the rows of the items that have just changed, or that are hypothetical.
    pub fn flag_items(&mut self, flags: &dyn Fn(&Item) -> RowFlags) {
        for (row, data) in self.grid.rows.iter_mut().zip(&self.data) {
            if let RowData::Item(item) = data {
                row.flags = flags(item);
            }
        }
    }

    pub fn flag_headings(&mut self, flags: &dyn Fn(&Heading) -> RowFlags) {
        for (row, data) in self.grid.rows.iter_mut().zip(&self.data) {
            if let RowData::Heading(heading) = data {
                row.flags = flags(heading);
            }
        }
    }

    pub fn build(self) -> Grid {
        self.grid
    }
}
