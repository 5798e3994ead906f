//! A tour's caption, and the answer to its command.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::scene::{Scene, below, span};
use crate::report::page::{self, Tone};

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let Some(tour) = &scene.app.tour else { return };
    let (step, theme) = (tour.step(), scene.theme);
    let title = Line::from(vec![
        span(format!("Tour: {}", tour.name), theme.accent.bold()),
        span(format!(" {} of {}", tour.at + 1, tour.steps.len()), theme.muted),
    ]);
    let inner = scene.frame(area, title, theme.accent);
    let used = scene.text(
        Rect { width: inner.width.min(110), ..inner },
        &[page::Line { tone: Tone::Heading, text: step.caption.clone() }],
        "",
    );
    let mut rest = below(inner, used + usize::from(inner.height > 10));
    // A change's answer begins with its command; a question's does not.
    if let Some(statement) = step
        .statement
        .as_ref()
        .filter(|statement| step.answer.first().is_none_or(|line| !line.text.ends_with(&statement.text)))
    {
        scene.put(
            rest,
            0,
            &span(format!(":{}", crate::language::text::printable(&statement.text)), Style::new().patch(theme.accent))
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
    let used = scene.text(Rect { height: rest.height.saturating_sub(fixes.len().min(2) as u16), ..rest }, answer, "");
    for (row, line) in fixes.iter().enumerate() {
        scene.put(below(rest, used), row, &span(&*line.text, theme.tone(line.tone)).into());
    }
}
