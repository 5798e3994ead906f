//! The surface that a frame is drawn on, with methods for lines, frames, footnotes and wrapped
//! text.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use crate::console::basics::theme::Theme;
use crate::console::widgets::text::{bold, styled, wrap};
use crate::report::page;
use crate::report::page::Tone;

/// Where a row of a list was drawn, so that a mouse click can select it.
pub struct RowArea {
    pub area: Rect,
    /// The row's position in its list.
    pub position: usize,
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    /// The rows that have been drawn since the caller last emptied this list.
    pub row_areas: Vec<RowArea>,
    /// Where the terminal's cursor is to be shown, if text is being typed.
    pub cursor: Option<Position>,
    /// The drawing will be copied as text, so bars and their legends are left out.
    pub is_for_copying: bool,
}

/// `area` without its first `rows` rows.
pub fn below(area: Rect, rows: usize) -> Rect {
    let rows = area.height.min(rows.try_into().unwrap_or(u16::MAX));
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// Splits `area` into a left part of at most `width` columns, and the rest.
pub fn split_left(area: Rect, width: u16) -> (Rect, Rect) {
    let left = Rect { width: width.min(area.width), ..area };
    (left, Rect { x: left.right(), width: area.width - left.width, ..area })
}

/// The space inside a frame that is drawn around `area`.
pub fn inside_frame(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}

/// The column between a frame and its contents, where a row's marker goes.
pub fn gutter(contents: Rect) -> Rect {
    Rect { x: contents.x.saturating_sub(1), width: contents.width.min(1), ..contents }
}

/// Whether a footnote is the legend of a bar, which is so if it has a block glyph.
fn is_bar_legend(note: &Line<'_>) -> bool {
    note.spans.iter().any(|span| span.content.contains(|glyph| ('▀'..='▪').contains(&glyph)))
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: &'a Theme) -> Self {
        Self { buffer, theme, row_areas: Vec::new(), cursor: None, is_for_copying: false }
    }

    /// Draws `line` in one row of `area`, with an ellipsis if it is too long.
    pub fn put(&mut self, area: Rect, row: usize, line: &Line<'_>) {
        let area = area.intersection(self.buffer.area);
        if row >= area.height.into() || area.width == 0 {
            return;
        }
        let y = area.y + row as u16;
        if line.width() <= area.width.into() {
            self.buffer.set_line(area.x, y, line, area.width);
        } else {
            let (x, _) = self.buffer.set_line(area.x, y, line, area.width - 1);
            self.buffer.set_string(x, y, "…", self.theme.muted);
        }
    }

    /// Like [`Self::put`], but aligned to the right.
    pub fn put_right(&mut self, area: Rect, row: usize, line: &Line<'_>) {
        let width = area.width.min(line.width().try_into().unwrap_or(u16::MAX));
        self.put(Rect { x: area.right() - width, width, ..area }, row, line);
    }

    /// Draws `lines` from the top of `area`, one in each row.
    pub fn put_lines(&mut self, area: Rect, lines: &[Line<'_>]) {
        for (row, line) in lines.iter().enumerate() {
            self.put(area, row, line);
        }
    }

    /// Restyles text that goes on a border, so that it does not take the border's colour.
    fn over_border<'t>(&self, text: Line<'t>) -> Vec<Span<'t>> {
        let base = Style::reset().patch(self.theme.text);
        text.spans.into_iter().map(|span| Span { style: base.patch(span.style), ..span }).collect()
    }

    /// Draws a rounded frame with a title, and returns the space inside it.
    pub fn frame(&mut self, area: Rect, title: Line<'_>, border: Style) -> Rect {
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(border)
            .render(area, self.buffer);
        let mut spans = vec![Span::raw(" ")];
        spans.extend(self.over_border(title));
        spans.push(Span::raw(" "));
        self.put(area.inner(Margin::new(1, 0)), 0, &Line::from(spans));
        inside_frame(area)
    }

    /// Draws a frame in the usual style, and returns the space inside it.
    pub fn panel(&mut self, area: Rect, title: &str) -> Rect {
        self.frame(area, styled(title, bold()), self.theme.border)
    }

    /// Draws a frame in the accent colour, for something that has the keyboard focus.
    pub fn active_panel(&mut self, area: Rect, title: &str) -> Rect {
        self.frame(area, styled(title, self.theme.accent.bold()), self.theme.accent)
    }

    /// Writes as many of `notes` as fit on the lower edge of the frame around `area`.
    pub fn footnotes(&mut self, area: Rect, notes: Vec<Line<'static>>) {
        let room = usize::from(area.width.saturating_sub(7));
        let mut line = Line::from(" ");
        for note in notes {
            let fits = line.width() - 1 + note.width() <= room;
            let is_left_out = self.is_for_copying && is_bar_legend(&note);
            if fits && !is_left_out {
                line.spans.extend(self.over_border(note));
                line.spans.push(Span::raw("  "));
            }
        }
        // This drops the gap after the last note, or the leading space if there is no note.
        line.spans.pop();
        if !line.spans.is_empty() && area.height > 1 {
            line.spans.push(Span::raw(" "));
            self.put_right(area.inner(Margin::new(2, 0)), usize::from(area.height - 1), &line);
        }
    }

    /// Writes one muted note on the lower edge of the frame around `area`.
    pub fn footnote(&mut self, area: Rect, note: &str) {
        self.footnotes(area, vec![styled(note, self.theme.muted)]);
    }

    /// Wraps `lines` to `width` and styles them by their tone. At most `max_rows` are returned.
    pub fn wrapped(&self, lines: &[page::Line], width: u16, max_rows: usize) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        for line in lines {
            if rows.len() >= max_rows {
                break;
            }
            let style = self.theme.tone(line.tone);
            rows.extend(
                wrap(&line.text, width.into()).iter().map(|text| styled(text.trim_end(), style)),
            );
        }
        rows.truncate(max_rows);
        rows
    }

    /// Draws as many of `lines` as fit, and returns the number of rows used. If some do not fit,
    /// the last row is an ellipsis followed by `overflow_hint`.
    pub fn text(&mut self, area: Rect, lines: &[page::Line], overflow_hint: &str) -> usize {
        let height = usize::from(area.height);
        let mut rows = self.wrapped(lines, area.width, height + 1);
        if rows.len() > height {
            rows.truncate(height.saturating_sub(1).max(1));
            rows.push(styled(format!("…{overflow_hint}"), self.theme.muted));
        }
        self.put_lines(area, &rows);
        rows.len().min(height)
    }

    /// Draws a bold headline in at most `max_rows` rows, and returns the space below it.
    pub fn headline(&mut self, area: Rect, headline: page::Line, max_rows: usize) -> Rect {
        let mut rows = self.wrapped(&[headline], area.width, max_rows);
        for span in rows.iter_mut().flat_map(|row| &mut row.spans) {
            span.style = span.style.patch(bold());
        }
        self.put_lines(area, &rows);
        below(area, rows.len())
    }

    /// Draws a muted message in place of contents that are missing.
    pub fn placeholder(&mut self, area: Rect, text: &str) {
        self.text(area, &[page::Line { tone: Tone::Muted, text: text.into() }], "");
    }
}
