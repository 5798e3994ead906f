//! Turns a pane into plain text. The pane is drawn, without its bars, into an off-screen buffer
//! that is wide enough for every column.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::console::list::context::Context;
use crate::console::list::pane_list::AnyPaneList;
use crate::console::list::state::Viewport;
use crate::console::widgets::canvas::Canvas;
use crate::language::text::thousands;

const SHEET_WIDTH: u16 = 400;
/// Terminals limit how much text they take for the clipboard.
const MAX_ROWS: usize = 500;
/// The buffer also holds the two edges of the frame, the header, and the message of an empty list.
const OTHER_ROWS: usize = 4;

/// The text in one row of a buffer.
pub fn text_of_cells(cells: &[ratatui::buffer::Cell]) -> String {
    let mut text = String::new();
    let mut index = 0;
    while let Some(cell) = cells.get(index) {
        text += cell.symbol();
        // A wide character covers the next cell too.
        index += cell.symbol().width().max(1);
    }
    text
}

/// The lines of `list`, for the cluster as it is rather than as a preview would leave it.
pub fn transcribe(list: &dyn AnyPaneList, context: Context<'_>) -> Vec<String> {
    let context = Context { previewed: context.cluster, highlighted: None, ..context };
    let rows = list.row_count().min(MAX_ROWS);
    let area = Rect::new(0, 0, SHEET_WIDTH, (rows + OTHER_ROWS) as u16);
    let mut sheet = Buffer::empty(area);
    let mut canvas = Canvas { is_for_copying: true, ..Canvas::new(&mut sheet, context.theme) };
    let has_focus = false;
    list.draw(&mut canvas, &context, area, Viewport { top: 0, height: rows }, has_focus);

    let mut lines = Vec::new();
    for (y, cells) in sheet.content.chunks(SHEET_WIDTH.into()).enumerate() {
        let inside = text_of_cells(&cells[2..cells.len() - 2]);
        let is_edge = y == 0 || y + 1 == usize::from(area.height);
        let line = if is_edge { inside.trim_matches(['─', ' ']) } else { inside.trim_end() };
        if !line.is_empty() {
            lines.push(line.to_owned());
        }
    }
    let left_out = list.row_count() - rows;
    if left_out > 0 {
        lines.push(format!("and {} more, which `show` lists", thousands(left_out as u64)));
    }
    lines
}
