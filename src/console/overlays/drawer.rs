//! The drawer: the area below the panes in which the open dialog is drawn.

use ratatui::layout::Rect;

use crate::console::list::context::Context;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::finding::draw_finding;
use crate::console::overlays::form::draw_form;
use crate::console::overlays::verdict::Verdict;
use crate::console::overlays::verdict::state::VerdictState;
use crate::console::overlays::verdict::view::VerdictView;
use crate::console::widgets::canvas::{Canvas, split_left};
use crate::console::widgets::text::{bold, styled};
use crate::report::page::{Page, Tone};

/// The height of the drawer for `dialog`, where `body` is the space for panes and drawer together.
pub fn drawer_height(dialog: &Dialog, body: Rect) -> u16 {
    match dialog {
        Dialog::Overwrite { .. } => 5,
        Dialog::Picker(picker) => picker.full_height().min(body.height),
        planner if planner.is_for_planner() => (body.height * 3 / 5).clamp(5, 20),
        _ => (body.height / 2 + 1).clamp(5, 16),
    }
}

pub fn draw_drawer(
    canvas: &mut Canvas<'_>,
    context: &Context<'_>,
    area: Rect,
    dialog: &Dialog,
    verdict: &Verdict,
) {
    let has_nothing_to_judge = matches!(
        verdict.state(),
        VerdictState::Empty | VerdictState::Invalid(_) | VerdictState::AwaitsEnter
    );
    let view = VerdictView { context, verdict, form: None };
    match dialog {
        Dialog::Form(form) => {
            let (left, right) = split_left(area, (area.width / 3).clamp(20, 44));
            let cluster = dialog.machine().unwrap_or(context.cluster);
            draw_form(canvas, left, form, cluster, verdict.chosen_fix().is_none());
            VerdictView { form: Some(form), ..view }.draw(canvas, right, "Verdict");
        }
        Dialog::Prompt(prompt) if has_nothing_to_judge => {
            prompt.draw_guide(canvas, area, context.cluster, verdict.state())
        }
        Dialog::Prompt(_) | Dialog::Refusal(_) => view.draw(canvas, area, "Verdict"),
        Dialog::Confirm { question, .. } => view.draw(canvas, area, question),
        Dialog::Steps(steps) => steps.draw(canvas, area, &view),
        Dialog::Picker(picker) => picker.draw(canvas, area),
        Dialog::Finding { .. } => draw_finding(canvas, area, &view),
        Dialog::Overwrite { objection, .. } => draw_overwrite_warning(canvas, area, objection),
        // A filter is typed in the status line, and has no drawer.
        Dialog::Filter(..) => {}
    }
}

fn draw_overwrite_warning(canvas: &mut Canvas<'_>, area: Rect, objection: &str) {
    let inner = canvas.frame(area, styled("Replace this file?", bold()), canvas.theme.warning);
    let mut page = Page::default();
    page.add_line(Tone::Warning, format!("{objection}."));
    page.add_line(
        Tone::Plain,
        "Anything that is replaced would be lost, and undo would not bring it back.",
    );
    canvas.text(inner, &page.lines(), "");
}
