//! What every pane draws with: the console's state, the cluster as it is and as it would be, frames
//! and wrapped text.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::console::app::{App, Target};
use crate::console::editor::Editor;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::panes::Pane;
use crate::console::tabs::Tab;
use crate::console::theme::Theme;
use crate::engine::event::Event;
use crate::engine::place::WorkId;
use crate::engine::{Cluster, Name};
use crate::report::figures::progress;
use crate::report::page;
use crate::workspace::Subject;

pub struct Scene<'a> {
    pub app: &'a App,
    pub theme: &'a Theme,
    pub now: &'a Cluster,
    /// After the command being typed, or the fix being looked at; otherwise the same as `now`.
    pub then: &'a Cluster,
    /// The selected domain or job, whose part of each bar stands out.
    pub lit: Option<WorkId>,
    pub buffer: &'a mut Buffer,
    pub targets: Vec<(Rect, Target)>,
    pub cursor: Option<Position>,
    /// It is drawn to be copied, so bars, their legends and the selection are left out.
    pub is_text: bool,
}

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

/// Breaks at spaces where it can. Later lines hang under the last column of a table, or else under
/// the first word.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let lead = text.len() - text.trim_start_matches(' ').len();
    let column =
        text.rfind("  ").map(|at| text[..at + 2].width()).filter(|&column| column <= width / 2);
    let (hang, mut lines, mut line, mut used) =
        (column.unwrap_or(lead.min(width / 2)), Vec::new(), String::new(), 0);
    for word in text.split_inclusive(' ') {
        let needs = word.trim_end().width();
        for (nth, c) in word.chars().enumerate() {
            let next =
                if nth == 0 && needs <= width - hang { needs } else { c.width().unwrap_or(0) };
            if c != ' ' && used + next > width && used > hang {
                lines.push(std::mem::replace(&mut line, " ".repeat(hang)));
                used = hang;
            }
            line.push(c);
            used += c.width().unwrap_or(0);
        }
    }
    lines.push(line);
    lines
}

impl<'a> Scene<'a> {
    pub fn new(app: &'a App, buffer: &'a mut Buffer) -> Self {
        let (now, theme) = (app.cluster(), &app.config.themes[app.config.theme]);
        let selected = app
            .pane()
            .map(|pane| &app.panes[pane])
            .and_then(|list| list.subject(&app.model, list.state().cursor));
        let lit = match selected.filter(|_| {
            app.verdict.preview().is_none()
                && !matches!(app.editor, Some(Editor::Form(_) | Editor::Prompt(_)))
        }) {
            Some(Subject::Domain(id)) => Some(WorkId::Domain(id)),
            Some(Subject::Job(id) | Subject::Pod(_, id, _)) => Some(WorkId::Job(id)),
            Some(Subject::Node(_) | Subject::Consumer(_) | Subject::Refusal(_)) | None => None,
        };
        Self {
            app,
            theme,
            now,
            lit: lit.filter(|&work| now.has_work(work)),
            then: app.verdict.preview().map_or(now, |preview| &preview.after),
            buffer,
            targets: Vec::new(),
            cursor: None,
            is_text: false,
        }
    }

    pub fn for_text(app: &'a App, buffer: &'a mut Buffer) -> Self {
        Self { is_text: true, lit: None, then: app.cluster(), ..Self::new(app, buffer) }
    }

    pub fn key(&self, action: Action) -> String {
        self.app.config.keymap.key(action)
    }

    pub fn is_changed(&self, name: &Name) -> bool {
        self.app.changed.as_ref().is_some_and(|(names, _)| names.contains(name))
    }

    /// Draws one line of `area`, with an ellipsis if it is cut short.
    pub fn put(&mut self, area: Rect, row: usize, line: &Line<'_>) {
        let area = area.intersection(self.buffer.area);
        if row < area.height.into() && area.width > 0 {
            let y = area.y + row as u16;
            if line.width() <= area.width.into() {
                self.buffer.set_line(area.x, y, line, area.width);
            } else {
                let (x, _) = self.buffer.set_line(area.x, y, line, area.width - 1);
                self.buffer.set_string(x, y, "…", self.theme.muted);
            }
        }
    }

    pub fn put_right(&mut self, area: Rect, row: usize, line: &Line<'_>) {
        let width = area.width.min(line.width().try_into().unwrap_or(u16::MAX));
        self.put(Rect { x: area.right() - width, width, ..area }, row, line);
    }

    /// A rounded frame. Gives the space inside it, less a margin at the sides.
    pub fn frame(&mut self, area: Rect, title: Line<'_>, border: Style) -> Rect {
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(border)
            .render(area, self.buffer);
        let edge = area.inner(ratatui::layout::Margin::new(1, 0));
        let mut spans = vec![Span::raw(" ")];
        spans.extend(
            title
                .spans
                .into_iter()
                .map(|span| Span { style: self.ink().patch(span.style), ..span })
                .chain([Span::raw(" ")]),
        );
        self.put(edge, 0, &Line::from(spans));
        area.inner(ratatui::layout::Margin::new(2, 1))
    }

    /// Plain text, whatever was drawn there before.
    fn ink(&self) -> Style {
        Style::reset().patch(self.theme.text)
    }

    pub fn panel(&mut self, area: Rect, title: &str) -> Rect {
        self.frame(area, span(title, Style::new().bold()).into(), self.theme.border)
    }

    /// How wide the parts of a footnote may be, with the two spaces between each.
    pub fn footnote_room(area: Rect) -> usize {
        area.width.saturating_sub(7).into()
    }

    /// Words on a frame's lower edge, as many of the parts as fit.
    pub fn footnote(&mut self, area: Rect, parts: Vec<Vec<Span<'static>>>) {
        let (edge, mut line) = (area.inner(ratatui::layout::Margin::new(2, 0)), Line::from(" "));
        let explains_bar = |part: &Vec<Span<'_>>| {
            part.iter().any(|span| span.content.contains(|c| ('▀'..='▪').contains(&c)))
        };
        let parts: Vec<_> =
            parts.into_iter().filter(|part| !(self.is_text && explains_bar(part))).collect();
        for part in parts {
            if line.width() - 1 + part.iter().map(Span::width).sum::<usize>()
                <= Self::footnote_room(area)
            {
                line.spans.extend(
                    part.into_iter()
                        .map(|span| Span { style: self.ink().patch(span.style), ..span })
                        .chain([Span::raw("  ")]),
                );
            }
        }
        if line.spans.pop().is_some() && !line.spans.is_empty() && area.height > 1 {
            line.spans.push(Span::raw(" "));
            self.put_right(edge, usize::from(area.height - 1), &line);
        }
    }

    /// The rows to draw, each with its position in the list. Rows that a preview adds come last; if
    /// there is no room for them, or the rows that it changes are out of sight, those come
    /// first.
    pub fn visible<P: Pane>(
        &self,
        List { rows, state: list, .. }: &List<P>,
        touched: impl Iterator<Item = P::Row>,
    ) -> Vec<(Option<usize>, P::Row)> {
        let window: Vec<_> = rows
            .iter()
            .cloned()
            .enumerate()
            .skip(list.top)
            .take(list.height)
            .map(|(at, row)| (Some(at), row))
            .collect();
        let mut extra: Vec<(Option<usize>, P::Row)> = Vec::new();
        for row in touched.take(4 * list.height) {
            if !extra.iter().any(|(_, other)| *other == row) {
                extra.push((None, row));
            }
        }
        let is_in = |rows: &[(Option<usize>, P::Row)], row: &P::Row| {
            rows.iter().any(|(_, other)| other == row)
        };
        let unseen: Vec<_> =
            extra.iter().filter(|(_, row)| !is_in(&window, row)).cloned().collect();
        if window.len() + unseen.len() <= list.height {
            return [window, unseen].concat();
        }
        let rest: Vec<_> = window.into_iter().filter(|(_, row)| !is_in(&extra, row)).collect();
        extra.into_iter().chain(rest).take(list.height).collect()
    }

    /// The names of what a preview touches, and of the nodes where it happens.
    pub fn previewed(&self) -> impl Iterator<Item = &'a Name> + use<'a> {
        self.app
            .verdict
            .preview()
            .into_iter()
            .flat_map(|preview| preview.events.list.iter().take(200))
            .flat_map(Event::names)
    }

    pub fn wrapped(&self, lines: &[page::Line], width: u16, most: usize) -> Vec<Line<'static>> {
        let pieces = |line: &page::Line| {
            wrap(&line.text, width.into())
                .into_iter()
                .map(|text| Line::from(span(text.trim_end(), self.theme.tone(line.tone))))
                .collect::<Vec<_>>()
        };
        lines.iter().flat_map(pieces).take(most).collect()
    }

    /// As many lines as fit; if some do not, the last says so.
    pub fn text(&mut self, area: Rect, lines: &[page::Line], more: &str) -> usize {
        let height = usize::from(area.height);
        let mut lines = self.wrapped(lines, area.width, height + 1);
        if lines.len() > height {
            lines.truncate(height.saturating_sub(1).max(1));
            lines.push(span(format!("…{more}"), self.theme.muted).into());
        }
        lines.iter().enumerate().for_each(|(row, line)| self.put(area, row, line));
        lines.len().min(height)
    }

    /// What to say in place of figures that are not there yet.
    pub fn pending(&self, doing: &str, done: Option<(u64, u64)>) -> String {
        match done {
            Some(done) if self.app.tab == Tab::Plan => {
                format!("{doing}… {}  ({} stops it)", progress(done), self.key(Action::Back))
            }
            Some(done) => format!("{doing}… {}", progress(done)),
            None => "Stopped. It starts again after the next change.".into(),
        }
    }

    pub fn remark(&mut self, area: Rect, text: impl Into<String>) {
        self.text(area, &[page::Line { tone: page::Tone::Muted, text: text.into() }], "");
    }
}

/// `area` without its first `rows`.
pub fn below(area: Rect, rows: usize) -> Rect {
    let rows = area.height.min(rows.try_into().unwrap_or(u16::MAX));
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}
