//! The dialog that steps through a plan's commands, while the panes preview the cluster after each.

use std::cmp::Ordering;

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::forms::Form;
use crate::console::overlays::verdict::view::VerdictView;
use crate::console::widgets::canvas::{Canvas, split_left};
use crate::console::widgets::text::span;
use crate::language::text::{printable, thousands};

pub struct PlanSteps {
    /// The planner's command line.
    pub command: String,
    /// The index of the stage that the panes preview.
    pub stage: usize,
    /// The form that Esc goes back to, if the plan came from one.
    pub form: Option<Form>,
}

impl PlanSteps {
    /// Draws the plan's commands, with those done so far ticked off, and the answer beside them.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, view: &VerdictView<'_>) {
        let theme = canvas.theme;
        let commands = view.verdict.advice().map_or(&[][..], |advice| &advice.plan.commands);
        if commands.is_empty() {
            return view.draw(canvas, area, &printable(&self.command));
        }

        let (left, right) = split_left(area, (area.width * 2 / 5).min(48));
        let done = view.verdict.stages().get(self.stage).map_or(0, |stage| stage.commands_done);
        let title =
            format!("Step {} of {}", thousands(done as u64), thousands(commands.len() as u64));
        let inner = canvas.active_panel(left, &title);
        let height = usize::from(inner.height);
        // The current command stays in the middle, except near the ends of the plan.
        let top =
            done.saturating_sub(height.div_ceil(2)).min(commands.len().saturating_sub(height));
        for (row, command) in commands.iter().skip(top).take(height).enumerate() {
            let (marker, style) = match (top + row + 1).cmp(&done) {
                Ordering::Less => ("✓ ", theme.muted),
                Ordering::Equal => ("▸ ", theme.selection),
                Ordering::Greater => ("  ", Style::new()),
            };
            let spans =
                vec![span(marker, theme.accent), span(printable(&command.to_string()), style)];
            canvas.put(inner, row, &spans.into());
        }
        view.draw(canvas, right, "Plan");
    }
}
