//! The pane in focus as plain text: it is drawn on a sheet wide enough for every column, without
//! its bars.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::console::app::App;
use crate::console::view::scene::Scene;
use crate::language::text::thousands;

const WIDTH: u16 = 400;
/// Terminals limit what they take for the clipboard.
const MOST_ROWS: usize = 500;
/// Of a frame and a header.
const EDGES: usize = 3;

fn text_of(cells: &[ratatui::buffer::Cell]) -> String {
    let (mut text, mut at) = (String::new(), 0);
    while let Some(cell) = cells.get(at) {
        text += cell.symbol();
        // A wide character covers the next cell too.
        at += cell.symbol().width().max(1);
    }
    text
}

pub fn transcript(app: &mut App) -> Vec<String> {
    let Some(pane) = app.fresh_pane() else { return Vec::new() };
    let (all, state) = (app.panes[pane].row_count(), app.panes[pane].state_mut());
    let (rows, window) = (all.min(MOST_ROWS), (state.top, state.height));
    (state.top, state.height) = (0, rows);
    let area = Rect::new(0, 0, WIDTH, (rows + EDGES + 1) as u16);
    let mut sheet = Buffer::empty(area);
    app.panes[pane].draw(&mut Scene::for_text(app, &mut sheet), area);
    let state = app.panes[pane].state_mut();
    (state.top, state.height) = window;

    let inside = |(y, cells): (usize, &[_])| {
        let text = text_of(&cells[2..cells.len() - 2]);
        let is_edge = y == 0 || y + 1 == usize::from(area.height);
        if is_edge { text.trim_matches(['─', ' ']) } else { text.trim_end() }.to_owned()
    };
    let lines =
        sheet.content.chunks(WIDTH.into()).enumerate().map(inside).filter(|line| !line.is_empty());
    let rest = (all > rows)
        .then(|| format!("and {} more, which `show` lists", thousands((all - rows) as u64)));
    lines.chain(rest).collect()
}
