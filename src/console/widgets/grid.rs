//! Draws a table. Every list in the console is drawn this way.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::console::basics::theme::Theme;
use crate::console::widgets::canvas::{Canvas, RowArea, gutter};
use crate::console::widgets::column_widths::{ColumnWidths, has_bars};
use crate::console::widgets::columns::{Cell, GridColumn, GridRow, cell, untitled};
use crate::console::widgets::text::{span, styled};

#[derive(Default)]
pub struct Grid {
    pub columns: Vec<GridColumn>,
    pub rows: Vec<GridRow>,
}

impl Grid {
    /// Hides the columns of bars. The figures beside a bar take over its title, if they have none.
    fn hide_bars(&mut self) {
        for index in 0..self.columns.len() {
            if !has_bars(&self.rows, index) {
                continue;
            }
            let bar = std::mem::replace(&mut self.columns[index], untitled().needs_width(u16::MAX));
            if let Some(next) = self.columns.get_mut(index + 1)
                && next.title.is_empty()
            {
                next.title = bar.title;
                next.is_right_aligned = bar.is_right_aligned;
            }
        }
    }

    /// The row of titles, if any column has one.
    fn header(&self, theme: &Theme) -> Option<GridRow> {
        if self.columns.iter().all(|column| column.title.is_empty()) {
            return None;
        }
        let cells = self.columns.iter().map(|column| cell(&*column.title, theme.muted)).collect();
        Some(GridRow { cells, ..GridRow::default() })
    }

    /// Puts a sign before each hypothetical row, and gives its name the what-if style. The other
    /// rows are indented to match.
    fn mark_what_if_rows(&mut self, theme: &Theme) {
        const NO_SIGN: &str = "  ";
        if self.rows.iter().all(|row| row.flags.what_if.is_none()) {
            return;
        }
        if let Some(first) = self.columns.first_mut() {
            first.title.insert_str(0, NO_SIGN);
        }
        for row in &mut self.rows {
            let Some(Cell::Text(line) | Cell::Spanning(line)) = row.cells.first_mut() else {
                continue;
            };
            let Some(mark) = row.flags.what_if else {
                line.spans.insert(0, NO_SIGN.into());
                continue;
            };
            if let Some(name) = line.spans.last_mut() {
                name.style = name.style.patch(theme.what_if);
            }
            line.spans.insert(0, span(mark.sign(), theme.what_if));
        }
    }

    pub fn draw(mut self, canvas: &mut Canvas<'_>, area: Rect) {
        self.mark_what_if_rows(canvas.theme);
        if canvas.is_for_copying {
            self.hide_bars();
        }
        let layout = ColumnWidths::new(&self.columns, &self.rows, area.width.into());
        let rows = self.header(canvas.theme).into_iter().chain(self.rows);
        for (y, row) in (area.top()..area.bottom()).zip(rows) {
            draw_row(canvas, Rect { y, height: 1, ..area }, &self.columns, &layout, row);
        }
    }
}

/// The sign in the gutter beside a row.
fn row_marker(row: &GridRow, theme: &Theme) -> Option<Line<'static>> {
    if row.is_marked {
        Some(styled("◆", theme.accent))
    } else if row.is_selected {
        Some(styled("▸", theme.accent))
    } else {
        row.flags.light.map(|light| styled("•", light.style(theme).not_underlined()))
    }
}

fn draw_row(
    canvas: &mut Canvas<'_>,
    area: Rect,
    columns: &[GridColumn],
    layout: &ColumnWidths,
    row: GridRow,
) {
    let theme = canvas.theme;
    if let Some(marker) = row_marker(&row, theme) {
        canvas.put(gutter(area), 0, &marker);
    }
    if let Some(position) = row.position {
        canvas.row_areas.push(RowArea { area, position });
    }

    let mut x = usize::from(area.x);
    for (index, content) in row.cells.into_iter().enumerate() {
        let column_width = layout.widths[index];
        if column_width == 0 {
            continue;
        }
        let (mut line, width) = match content {
            Cell::Text(line) => (line, column_width as u16),
            Cell::Spanning(line) => (line, area.width),
            Cell::Bar(bar) => (bar.line(column_width, theme), column_width as u16),
        };
        // The name is the last span of the first cell, after any indentation or sign.
        if index == 0
            && let Some(name) = line.spans.last_mut()
        {
            if row.is_selected {
                name.style = theme.selection;
            }
            if let Some(light) = row.flags.light {
                name.style = name.style.patch(light.style(theme));
            }
        }
        let place = Rect { x: x.min(area.right().into()) as u16, width, ..area }.intersection(area);
        if columns[index].is_right_aligned {
            canvas.put_right(place, 0, &line);
        } else {
            canvas.put(place, 0, &line);
        }
        x += column_width + layout.gap;
    }
}
