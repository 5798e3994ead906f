//! A line of text that the user is typing.

use ratatui::layout::{Position, Rect};
use tui_input::Input;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::text::{bold, span};

/// Draws `prefix` and then the text of `input`, scrolled so that its cursor is visible.
pub fn draw_input(
    canvas: &mut Canvas<'_>,
    area: Rect,
    prefix: &str,
    input: &Input,
    shows_cursor: bool,
) {
    let room = usize::from(area.width).saturating_sub(prefix.width() + 1);
    // Text that is not being typed is shown from its start.
    let cursor = if shows_cursor { input.cursor() } else { 0 };
    let before_cursor: Vec<char> = input.value().chars().take(cursor).collect();
    let mut first_shown = before_cursor.len();
    let mut used = 0;
    for character in before_cursor.iter().rev() {
        used += character.width().unwrap_or(0);
        if used > room {
            break;
        }
        first_shown -= 1;
    }
    let before: String = before_cursor[first_shown..].iter().collect();
    let after: String = input.value().chars().skip(cursor).take(room + 2).collect();

    let spans =
        vec![span(prefix, canvas.theme.accent.bold()), span(format!("{before}{after}"), bold())];
    canvas.put(area, 0, &spans.into());
    if shows_cursor && !area.is_empty() {
        let x = area.x + (prefix.width() + before.width()) as u16;
        canvas.cursor = Some(Position::new(x, area.y));
    }
}

pub fn is_cursor_at_end(input: &Input) -> bool {
    input.cursor() == input.value().chars().count()
}
