//! Draws the current step of a tour in the drawer: its caption, its command and the answer.

use ratatui::layout::Rect;

use crate::console::overlays::tour::{Tour, TourStep};
use crate::console::widgets::canvas::{Canvas, below, split_left};
use crate::console::widgets::plan_chart::draw_titled_plan_chart;
use crate::console::widgets::text::{span, styled, wrap};
use crate::language::Request;
use crate::language::script::Statement;
use crate::language::text::printable;
use crate::report::answers::refused::FIXES_HEADING;
use crate::report::chart::Chart;
use crate::report::page;
use crate::report::page::Tone;

const MAX_CAPTION_WIDTH: u16 = 110;
/// The rows that are left for the panes after a change. After a question they have nothing new to
/// show, and get fewer.
const PANE_ROWS_AFTER_CHANGE: u16 = 9;
const PANE_ROWS_AFTER_QUESTION: u16 = 7;
const CHART_ROWS: usize = 12;

/// The height of the drawer for `step`: as much of `body` as it needs, with the panes still
/// visible.
pub fn tour_height(step: &TourStep, body: Rect) -> u16 {
    let width = body.width.saturating_sub(4);
    let caption_rows = wrap(&step.caption, width.min(MAX_CAPTION_WIDTH).into()).len();
    let answer_rows: usize = step
        .answer
        .iter()
        .take(body.height.into())
        .map(|line| wrap(&line.text, width.into()).len())
        .sum();
    let is_question = step
        .statement
        .as_ref()
        .is_some_and(|statement| !matches!(statement.request, Request::Change { .. }));
    let chart_rows = match &step.chart {
        Some(Chart::Timeline(timeline)) => CHART_ROWS.min(timeline.waves.len() + 3),
        Some(Chart::Steps(_)) => CHART_ROWS,
        None => 0,
    };
    // The frame takes two rows, a question's command takes one, and an empty row precedes an
    // answer.
    let other_rows = 2 + usize::from(is_question) + usize::from(answer_rows > 0);
    let needed =
        u16::try_from(caption_rows + answer_rows + chart_rows + other_rows).unwrap_or(u16::MAX);

    if step.chart.is_some() {
        // A chart is not cut short. If the panes would get too little, the drawer takes everything.
        let leaves_too_little = needed.saturating_add(PANE_ROWS_AFTER_QUESTION) > body.height;
        return if leaves_too_little { body.height } else { needed };
    }
    let pane_rows = if is_question { PANE_ROWS_AFTER_QUESTION } else { PANE_ROWS_AFTER_CHANGE };
    needed.min(body.height.saturating_sub(pane_rows).max(body.height / 2))
}

pub fn draw_tour(canvas: &mut Canvas<'_>, area: Rect, tour: &Tour) {
    let theme = canvas.theme;
    let step = tour.step();
    let title = vec![
        span(format!("Tour: {}", tour.name), theme.accent.bold()),
        span(format!(" {} of {}", tour.current + 1, tour.steps.len()), theme.muted),
    ];
    let inner = canvas.frame(area, title.into(), theme.accent);
    let caption = page::Line { tone: Tone::Heading, text: step.caption.clone() };
    let (caption_area, _) = split_left(inner, MAX_CAPTION_WIDTH);
    let caption_rows = canvas.text(caption_area, &[caption], "");
    let answer_rows = canvas.wrapped(&step.answer, inner.width, 100).len();
    let has_spare_row = caption_rows + answer_rows < inner.height.into();
    let mut rest = below(inner, caption_rows + usize::from(has_spare_row));

    // The answer to a change begins with its command, but the answer to a question does not.
    if let Some(Statement { text, .. }) = &step.statement
        && step.answer.first().is_none_or(|line| !line.text.ends_with(text))
    {
        canvas.put(rest, 0, &styled(format!(":{}", printable(text)), theme.accent));
        rest = below(rest, 1);
    }

    // If a refusal does not fit, its fixes matter more than the end of its list of nodes.
    let fixes_start = step.answer.iter().position(|line| line.text == FIXES_HEADING);
    let (answer, fixes) = match fixes_start {
        Some(start) if answer_rows > rest.height.into() => step.answer.split_at(start),
        _ => (step.answer.as_slice(), &[][..]),
    };
    let answer_area =
        Rect { height: rest.height.saturating_sub(fixes.len().min(2) as u16), ..rest };
    let used = canvas.text(answer_area, answer, "");
    if let Some(chart) = &step.chart {
        draw_titled_plan_chart(canvas, area, below(rest, used + 1), chart);
    }
    for (row, line) in fixes.iter().enumerate() {
        canvas.put(below(rest, used), row, &styled(&*line.text, theme.tone(line.tone)));
    }
}
