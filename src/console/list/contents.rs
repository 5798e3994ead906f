//! The title, table and footnotes that a pane returns for drawing, and the frame around them.

use std::time::Instant;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::basics::keymap::Action;
use crate::console::basics::theme::Theme;
use crate::console::list::context::{Context, older_label};
use crate::console::list::state::Viewport;
use crate::console::widgets::bar::Bar;
use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::columns::GridRow;
use crate::console::widgets::grid::Grid;
use crate::console::widgets::text::{legend_entry, span, styled};
use crate::engine::model::refusal::Kind;
use crate::language::text::{thousands, truncated_list};

pub struct Contents {
    pub title: String,
    pub body: Body,
    /// Notes and legends for the lower edge of the frame, the most important first.
    pub footnotes: Vec<Line<'static>>,
    /// Ways to say which real rows the user's changes have removed, the longest first.
    pub removed: Vec<String>,
}

pub enum Body {
    Table {
        grid: Grid,
        /// The message that is shown if the list has no rows and no filter.
        if_empty: String,
    },
    /// A message in place of the table, such as the progress of an analysis.
    Message(String),
}

/// The state of a list that its frame shows.
pub struct ListStatus<'a> {
    pub has_focus: bool,
    pub row_count: usize,
    /// The rows on the screen, if the title should say which those are.
    pub viewport: Option<Viewport>,
    pub filter: &'a str,
    pub sort_name: Option<&'static str>,
    pub mark_count: usize,
    /// When an update first made the contents older than the open cluster, if one has.
    pub older_since: Option<Instant>,
}

impl ListStatus<'_> {
    /// The pane's title, followed by how the list is scrolled, filtered, marked and sorted.
    fn title_line(&self, title: String, theme: &Theme) -> Line<'static> {
        let style = if self.has_focus { theme.accent } else { Style::new() };
        let mut spans = vec![span(title, style.bold())];
        if let Some(label) = older_label(self.older_since) {
            spans.push(span(format!(" ({label})"), theme.muted));
        }
        if let Some(Viewport { top, height }) = self.viewport
            && self.row_count > height
        {
            let [first, last, all] =
                [top + 1, top + height, self.row_count].map(|row| thousands(row as u64));
            spans.push(span(format!(" {first}–{last} of {all}"), theme.muted));
        }
        if !self.filter.is_empty() {
            spans.push(span(format!(" /{}", self.filter), theme.warning));
        }
        if self.mark_count > 0 {
            spans.push(span(format!(" ◆ {} marked", self.mark_count), theme.accent));
        }
        if let Some(sort) = self.sort_name {
            spans.push(span(format!(" by {sort}"), theme.muted));
        }
        spans.into()
    }
}

impl Contents {
    pub fn table(title: &str, grid: Grid, if_empty: &str) -> Self {
        Self {
            title: title.into(),
            body: Body::Table { grid, if_empty: if_empty.into() },
            footnotes: Vec::new(),
            removed: Vec::new(),
        }
    }

    pub fn message(title: &str, message: &str) -> Self {
        let body = Body::Message(message.into());
        Self { title: title.into(), body, footnotes: Vec::new(), removed: Vec::new() }
    }

    /// Names the real things of this kind that the user's changes have removed from the list.
    pub fn naming_removed(mut self, context: &Context<'_>, kind: Kind) -> Self {
        let names = context.model.what_if.removed(kind);
        if !names.is_empty() {
            self.removed =
                [3, 1].map(|most| format!("− {} removed", truncated_list(&names, most))).into();
            self.removed.push(format!("− {} removed", thousands(names.len() as u64)));
        }
        self
    }

    /// The notes on what is hypothetical, which come before the pane's own footnotes.
    fn what_if_notes(&self, area: Rect, theme: &Theme) -> Vec<Line<'static>> {
        let room = usize::from(area.width.saturating_sub(7));
        let wordings = self.removed.iter().map(|text| styled(text, theme.what_if));
        let mut notes: Vec<_> = wordings.filter(|line| line.width() <= room).take(1).collect();
        if let Body::Table { grid, .. } = &self.body
            && grid.rows.iter().any(|row| row.flags.what_if.is_some())
        {
            let has_bar = |row: &GridRow| {
                (0..row.cells.len()).any(|column| row.bar(column).is_some_and(Bar::has_what_if))
            };
            let signs = if grid.rows.iter().any(has_bar) { "+ ~ ▓" } else { "+ ~" };
            notes.push(legend_entry(span(signs, theme.what_if), "what-if", theme));
        }
        notes
    }

    pub fn with_footnotes(self, footnotes: Vec<Line<'static>>) -> Self {
        Self { footnotes, ..self }
    }

    pub fn with_footnote(self, text: &str, style: Style) -> Self {
        self.with_footnotes(vec![styled(text, style)])
    }

    pub fn draw(
        self,
        canvas: &mut Canvas<'_>,
        context: &Context<'_>,
        area: Rect,
        status: &ListStatus<'_>,
    ) {
        let theme = context.theme;
        let border = if status.has_focus { theme.accent } else { theme.border };
        let mut footnotes = self.what_if_notes(area, theme);
        footnotes.extend(self.footnotes);
        let inner = canvas.frame(area, status.title_line(self.title, theme), border);
        match self.body {
            Body::Message(message) => canvas.placeholder(inner, &message),
            Body::Table { grid, .. } if !grid.rows.is_empty() => grid.draw(canvas, inner),
            // The list has rows, but the frame is too low to show any.
            Body::Table { .. } if status.row_count > 0 => {}
            Body::Table { if_empty, .. } if status.filter.is_empty() => {
                canvas.placeholder(inner, &if_empty)
            }
            Body::Table { .. } => {
                let key = context.key_name(Action::Back);
                canvas.placeholder(inner, &format!("Nothing matches. {key} clears the filter."));
            }
        }
        canvas.footnotes(area, footnotes);
    }
}
