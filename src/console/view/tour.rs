//! A tour's caption, and the answer to its command.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::tour::Step;
use crate::console::view::plan;
use crate::console::view::scene::{Scene, below, span, wrap};
use crate::language::Request;
use crate::report::chart::Chart;
use crate::report::page;
use crate::report::page::Tone;

const WIDEST_CAPTION: u16 = 110;
/// What a step leaves for the cluster: less after a question, since the bars then have nothing new
/// to show.
const AFTER_CHANGE: u16 = 9;
const AFTER_QUESTION: u16 = 7;
const CHART: usize = 12;

/// As tall as the step needs, with the cluster still in sight.
pub fn height(step: &Step, body: Rect) -> u16 {
    let width = body.width.saturating_sub(4);
    let rows = |text: &str, width: u16| wrap(text, width.into()).len();
    let answer: usize =
        step.answer.iter().take(body.height.into()).map(|line| rows(&line.text, width)).sum();
    let is_change = step
        .statement
        .as_ref()
        .is_none_or(|statement| matches!(statement.request, Request::Change { .. }));
    let needed = 2
        + rows(&step.caption, width.min(WIDEST_CAPTION))
        + answer
        + usize::from(!is_change)
        + usize::from(answer > 0);
    if let Some(chart) = &step.chart {
        let chart =
            if let Chart::Timeline(it) = chart { CHART.min(it.waves.len() + 3) } else { CHART };
        let needed = u16::try_from(needed + chart).unwrap_or(u16::MAX);
        return if needed.saturating_add(AFTER_QUESTION) > body.height {
            body.height
        } else {
            needed
        };
    }
    let most = body
        .height
        .saturating_sub(if is_change { AFTER_CHANGE } else { AFTER_QUESTION })
        .max(body.height / 2);
    most.min(needed.try_into().unwrap_or(u16::MAX))
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let Some(tour) = &scene.app.tour else { return };
    let (step, theme) = (tour.step(), scene.theme);
    let title = Line::from(vec![
        span(format!("Tour: {}", tour.name), theme.accent.bold()),
        span(format!(" {} of {}", tour.at + 1, tour.steps.len()), theme.muted),
    ]);
    let inner = scene.frame(area, title, theme.accent);
    let used = scene.text(
        Rect { width: inner.width.min(WIDEST_CAPTION), ..inner },
        &[page::Line { tone: Tone::Heading, text: step.caption.clone() }],
        "",
    );
    let has_spare_line =
        used + scene.wrapped(&step.answer, inner.width, 100).len() < inner.height.into();
    let mut rest = below(inner, used + usize::from(has_spare_line));
    // A change's answer begins with its command; a question's does not.
    if let Some(statement) = step.statement.as_ref().filter(|statement| {
        step.answer.first().is_none_or(|line| !line.text.ends_with(&statement.text))
    }) {
        scene.put(
            rest,
            0,
            &span(
                format!(":{}", crate::language::text::printable(&statement.text)),
                Style::new().patch(theme.accent),
            )
            .into(),
        );
        rest = below(rest, 1);
    }
    // Where all does not fit, what would work matters more than the last of the nodes.
    let fixes = step
        .answer
        .iter()
        .position(|line| line.text == "this would work:")
        .filter(|_| scene.wrapped(&step.answer, rest.width, 100).len() > rest.height.into());
    let (answer, fixes) = step.answer.split_at(fixes.unwrap_or(step.answer.len()));
    let used = scene.text(
        Rect { height: rest.height.saturating_sub(fixes.len().min(2) as u16), ..rest },
        answer,
        "",
    );
    if let Some(chart) = &step.chart {
        plan::chart_with_title(scene, area, below(rest, used + 1), chart);
    }
    for (row, line) in fixes.iter().enumerate() {
        scene.put(below(rest, used), row, &span(&*line.text, theme.tone(line.tone)).into());
    }
}
