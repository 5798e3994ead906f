//! Shares a table's width among its columns. Columns are dropped by priority as the table narrows,
//! and bars take the width that is left.

use std::collections::BTreeSet;

use unicode_width::UnicodeWidthStr;

use crate::console::widgets::columns::{Cell, GridColumn, GridRow};

const MIN_BAR_WIDTH: usize = 7;
const MAX_BAR_WIDTH: usize = 48;
/// Text is not cut shorter than this.
const MIN_TEXT_WIDTH: usize = 10;

pub struct ColumnWidths {
    /// The width of each column, which is 0 for a column that is left out.
    pub widths: Vec<usize>,
    /// The space between two columns.
    pub gap: usize,
    table_width: usize,
}

/// The width at which a column shows all of its cells, or 0 if it is empty or hidden.
fn natural_width(column: &GridColumn, index: usize, rows: &[GridRow], table_width: usize) -> usize {
    let cell_width = |cell: &Cell| match cell {
        Cell::Text(line) => line.width(),
        Cell::Bar(_) | Cell::Spanning(_) => MIN_BAR_WIDTH,
    };
    let widest =
        rows.iter().filter_map(|row| row.cells.get(index)).map(cell_width).max().unwrap_or(0);
    if widest == 0 || table_width < column.min_table_width.into() {
        0
    } else if has_bars(rows, index) {
        MIN_BAR_WIDTH
    } else {
        widest.max(column.title.width()).min(table_width)
    }
}

pub fn has_bars(rows: &[GridRow], column: usize) -> bool {
    rows.iter().any(|row| row.bar(column).is_some())
}

impl ColumnWidths {
    pub fn new(columns: &[GridColumn], rows: &[GridRow], table_width: usize) -> Self {
        let mut wanted: Vec<_> = columns
            .iter()
            .enumerate()
            .map(|(index, column)| natural_width(column, index, rows, table_width))
            .collect();

        // A first column with a title holds names. Long names give way to the other columns at
        // first, and at the end get the width that those leave over.
        let has_names = columns.first().is_some_and(|first| !first.title.is_empty());
        let full_name_width = if has_names { wanted[0] } else { 0 };
        if has_names {
            wanted[0] = full_name_width.min((table_width * 2 / 5).max(MIN_TEXT_WIDTH));
        }

        let mut layout = Self { widths: wanted.clone(), gap: 2, table_width };
        if table_width < 60 && layout.used() + 4 > table_width {
            layout.gap = 1;
        }
        layout.drop_by_priority(columns);
        layout.restore_narrow_columns(columns, &wanted);
        layout.shrink_widest();
        layout.grow_bars(rows);
        if has_names && (1..full_name_width).contains(&layout.widths[0]) {
            layout.widths[0] = full_name_width.min(layout.widths[0] + layout.spare());
        }
        layout
    }

    fn shown(&self) -> impl Iterator<Item = usize> {
        (0..self.widths.len()).filter(|&index| self.widths[index] > 0)
    }

    fn used(&self) -> usize {
        self.shown()
            .map(|index| self.widths[index] + self.gap)
            .sum::<usize>()
            .saturating_sub(self.gap)
    }

    fn spare(&self) -> usize {
        self.table_width.saturating_sub(self.used())
    }

    fn drop_by_priority(&mut self, columns: &[GridColumn]) {
        while self.used() > self.table_width {
            let droppable = self.shown().filter(|&index| columns[index].drop_priority > 0);
            let Some(index) = droppable.max_by_key(|&index| columns[index].drop_priority) else {
                break;
            };
            self.widths[index] = 0;
        }
    }

    /// Dropping a wide column may have made room for narrow ones that were dropped before it.
    fn restore_narrow_columns(&mut self, columns: &[GridColumn], wanted: &[usize]) {
        let dropped: BTreeSet<(u8, usize)> = (0..columns.len())
            .filter(|&index| self.widths[index] < wanted[index])
            .map(|index| (columns[index].drop_priority, index))
            .collect();
        for (_, index) in dropped {
            // An untitled column makes sense only beside the column that it describes.
            let makes_sense =
                !columns[index].title.is_empty() || self.widths[index.saturating_sub(1)] > 0;
            if makes_sense && self.used() + wanted[index] + self.gap <= self.table_width {
                self.widths[index] = wanted[index];
            }
        }
    }

    fn shrink_widest(&mut self) {
        while self.used() > self.table_width {
            let widest = self.widths.iter().copied().max().unwrap_or(0);
            if widest <= MIN_TEXT_WIDTH {
                break;
            }
            for width in &mut self.widths {
                *width = (*width).min(widest - 1);
            }
        }
    }

    fn grow_bars(&mut self, rows: &[GridRow]) {
        let bars: Vec<_> = self.shown().filter(|&index| has_bars(rows, index)).collect();
        let extra = self.spare().checked_div(bars.len()).unwrap_or(0);
        for index in bars {
            // A bar that counts units may grow further, to two characters for each unit.
            let units = rows.iter().find_map(|row| row.bar(index)?.unit_scale).unwrap_or(0);
            let limit = MAX_BAR_WIDTH.max(2 * units.min(MAX_BAR_WIDTH as u64) as usize);
            self.widths[index] = limit.min(self.widths[index] + extra);
        }
    }
}
