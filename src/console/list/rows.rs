//! Picks the rows of a list that are drawn. Only those are turned into cells, so a frame costs the
//! same at any size of cluster.

use crate::console::list::state::Viewport;
use crate::console::widgets::grid_builder::{GridBuilder, RowData};

/// All rows of a list, with the part of them that is on the screen.
pub struct Rows<'a, Row> {
    pub all: &'a [Row],
    pub viewport: Viewport,
}

/// A row to draw.
pub struct VisibleRow<Row> {
    /// The row's position in the list, or `None` if it is drawn out of place for a preview.
    pub position: Option<usize>,
    pub row: Row,
}

impl<'a, Row> Rows<'a, Row> {
    /// The rows in the viewport, each with its position.
    pub fn visible(&self) -> impl Iterator<Item = (usize, &'a Row)> + use<'a, Row> {
        self.all.iter().enumerate().skip(self.viewport.top).take(self.viewport.height)
    }

    /// Starts a table of the rows in the viewport. `look_up` returns the data for a row, or `None`
    /// to leave the row out.
    pub fn grid<Item>(&self, look_up: impl Fn(&'a Row) -> Option<Item>) -> GridBuilder<Item> {
        let mut grid = GridBuilder::empty();
        for (position, row) in self.visible() {
            if let Some(item) = look_up(row) {
                grid.push(Some(position), RowData::Item(item));
            }
        }
        grid
    }
}

impl<Row: Clone + PartialEq> Rows<'_, Row> {
    /// The rows in the viewport, together with the rows that a preview touches. Touched rows that
    /// are off screen are added at the end. If there is no room for that, all touched rows come
    /// first.
    pub fn visible_with(&self, touched: &[Row]) -> Vec<VisibleRow<Row>> {
        let height = self.viewport.height;
        let mut distinct: Vec<&Row> = Vec::new();
        for row in touched.iter().take(4 * height) {
            if !distinct.contains(&row) {
                distinct.push(row);
            }
        }
        let in_place = |(position, row): (usize, &Row)| VisibleRow {
            position: Some(position),
            row: row.clone(),
        };
        let out_of_place = |row: &Row| VisibleRow { position: None, row: row.clone() };

        let is_on_screen = |row: &Row| self.visible().any(|(_, shown)| shown == row);
        let off_screen: Vec<&Row> =
            distinct.iter().copied().filter(|row| !is_on_screen(row)).collect();
        if self.visible().count() + off_screen.len() <= height {
            return self
                .visible()
                .map(in_place)
                .chain(off_screen.into_iter().map(out_of_place))
                .collect();
        }
        let untouched = self.visible().filter(|(_, row)| !distinct.contains(row)).map(in_place);
        distinct.iter().copied().map(out_of_place).chain(untouched).take(height).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(all: &[char], height: usize, touched: &[char]) -> String {
        let rows = Rows { all, viewport: Viewport { top: 0, height } };
        rows.visible_with(touched).iter().map(|visible| visible.row).collect()
    }

    #[test]
    fn a_new_row_comes_last_if_there_is_room_for_it() {
        assert_eq!(drawn(&['a', 'b'], 3, &['x', 'b', 'x']), "abx");
    }

    #[test]
    fn touched_rows_come_first_if_one_would_be_out_of_sight() {
        assert_eq!(drawn(&['a', 'b', 'c', 'd'], 3, &['d', 'b']), "dba");
    }
}
