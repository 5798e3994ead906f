//! Pages of text: a popup over the panes, and the pane that explains the selection.

use ratatui::layout::Rect;
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

use crate::console::view::scene::{Scene, span};
use crate::language::text::{printable, thousands};

/// Only this many lines are measured for the popup's size.
const MEASURED: usize = 200;

/// Gives how far it is scrolled, which is never past its end.
pub fn draw(scene: &mut Scene<'_>, body: Rect) -> usize {
    let Some(popup) = scene.app.popup.as_ref().filter(|_| !body.is_empty()) else { return 0 };
    let widest = popup
        .lines
        .iter()
        .take(MEASURED)
        .map(|line| line.text.width())
        .chain([popup.title.width()])
        .max()
        .unwrap_or(0);
    let width = (widest.clamp(36, 136) as u16 + 4).min(body.width);
    let text_width = width.saturating_sub(4);
    let height =
        (scene.wrapped(&popup.lines, text_width, MEASURED).len() as u16 + 2).min(body.height);
    let area = Rect::new(
        body.x + (body.width - width) / 2,
        body.y + (body.height - height) / 2,
        width,
        height,
    );
    Clear.render(area, scene.buffer);
    scene.buffer.set_style(area, scene.theme.text);
    let inner = scene.frame(
        area,
        span(printable(&popup.title), scene.theme.accent.bold()).into(),
        scene.theme.accent,
    );
    // The last place to scroll to is the first line from which all the rest fits.
    let mut rows = 0;
    let fitting = popup.lines.iter().rev().take_while(|line| {
        rows += scene.wrapped(std::slice::from_ref(line), text_width, MEASURED).len();
        rows <= inner.height.into()
    });
    let last = popup.lines.len().saturating_sub(fitting.count().max(1));
    let scroll = popup.scroll.min(last);
    for (row, line) in
        scene.wrapped(&popup.lines[scroll..], text_width, inner.height.into()).iter().enumerate()
    {
        scene.put(inner, row, line);
    }
    if last > 0 {
        let place = format!(
            "line {} of {} {}",
            thousands(scroll as u64 + 1),
            thousands(popup.lines.len() as u64),
            if scroll < last { "▾" } else { "▴" }
        );
        scene.footnote(area, vec![vec![span(place, scene.theme.muted)]]);
    }
    scene.cursor = None;
    scroll
}
