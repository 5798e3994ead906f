//! A page of text that can be scrolled, in a box over the panes.

use ratatui::layout::Rect;
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

use crate::console::basics::keymap::Action;
use crate::console::widgets::canvas::{Canvas, below};
use crate::console::widgets::text::{styled, wrap};
use crate::console::widgets::use_chart::HistoryChart;
use crate::language::text::{printable, thousands};
use crate::report::page;
use crate::workspace::Answer;

/// Only this many lines are measured to choose the popup's size.
const MEASURED_LINES: usize = 200;
/// How many lines a page key scrolls by.
const PAGE_LINES: usize = 12;
/// The rows of a chart with its heading, axis and period. The text keeps at least as many.
const MIN_CHART_ROWS: u16 = 8;

pub struct Popup {
    pub title: String,
    pub lines: Vec<page::Line>,
    /// The index of the first line shown.
    pub scroll: usize,
    /// A chart that stays above the lines.
    chart: Option<HistoryChart>,
}

impl Popup {
    pub fn new(title: impl Into<String>, lines: Vec<page::Line>) -> Self {
        Self { title: title.into(), lines, scroll: 0, chart: None }
    }

    /// The popup of an answer. That of `why` has the subject's history of use, if there is one.
    pub fn of_answer(title: impl Into<String>, answer: &Answer, lines: Vec<page::Line>) -> Self {
        let mut popup = Self::new(title, lines);
        if let Answer::Why(subject, cluster, meter) = answer {
            let chart = subject.metered().and_then(|thing| meter.chart(cluster, thing));
            popup.chart = chart.map(|chart| HistoryChart::new(cluster, chart));
        }
        popup
    }

    /// Scrolls if `action` is a movement, and returns whether it was.
    pub fn scroll_by(&mut self, action: Action) -> bool {
        let page = if self.chart.is_some() { PAGE_LINES / 2 } else { PAGE_LINES };
        self.scroll = match action {
            Action::Up => self.scroll.saturating_sub(1),
            Action::Down => self.scroll.saturating_add(1),
            Action::PageUp => self.scroll.saturating_sub(page),
            Action::PageDown | Action::Fold => self.scroll.saturating_add(page),
            Action::First => 0,
            Action::Last => usize::MAX,
            _ => return false,
        };
        true
    }

    /// The first line from which the rest of the page fits in `height` rows.
    fn max_scroll(&self, width: u16, height: u16) -> usize {
        let mut rows = 0;
        let mut fitting = 0;
        for line in self.lines.iter().rev() {
            rows += wrap(&line.text, width.into()).len().min(MEASURED_LINES);
            if rows > height.into() {
                break;
            }
            fitting += 1;
        }
        self.lines.len().saturating_sub(fitting.max(1))
    }

    /// Draws the popup in the middle of `body`. Returns the scroll position that was drawn, which
    /// is never past the end of the page.
    pub fn draw(&self, canvas: &mut Canvas<'_>, body: Rect) -> usize {
        if body.is_empty() {
            return 0;
        }
        let widest_line =
            self.lines.iter().take(MEASURED_LINES).map(|line| line.text.width()).max().unwrap_or(0);
        let chart = self.chart.as_ref().filter(|_| body.height >= 2 * MIN_CHART_ROWS);
        let chart_rows = chart.map_or(0, |_| (body.height / 3).clamp(MIN_CHART_ROWS, 12));
        let min_width = if chart.is_some() { 100 } else { 36 };
        let width =
            (widest_line.max(self.title.width()).clamp(min_width, 136) as u16 + 4).min(body.width);
        let text_width = width.saturating_sub(4);
        let text_rows = canvas.wrapped(&self.lines, text_width, MEASURED_LINES).len() as u16;
        let height = (chart_rows + text_rows + 2).min(body.height);
        let area = Rect::new(
            body.x + (body.width - width) / 2,
            body.y + (body.height - height) / 2,
            width,
            height,
        );
        Clear.render(area, canvas.buffer);
        canvas.buffer.set_style(area, canvas.theme.text);
        canvas.cursor = None;
        let inner = canvas.active_panel(area, &printable(&self.title));
        if let Some(chart) = chart {
            chart.draw(canvas, Rect { height: chart_rows - 1, ..inner });
            let period = styled(&chart.period, canvas.theme.muted);
            canvas.put_right(inner, usize::from(chart_rows - 1), &period);
        }
        let inner = below(inner, chart_rows.into());

        let max_scroll = self.max_scroll(text_width, inner.height);
        let scroll = self.scroll.min(max_scroll);
        let rows = canvas.wrapped(&self.lines[scroll..], text_width, inner.height.into());
        canvas.put_lines(inner, &rows);
        if max_scroll > 0 {
            let [line, all] = [scroll + 1, self.lines.len()].map(|count| thousands(count as u64));
            let arrow = if scroll < max_scroll { "▾" } else { "▴" };
            canvas.footnote(area, &format!("line {line} of {all} {arrow}"));
        }
        scroll
    }
}
