//! Draws an opened finding: its explanation, and the fixes for it.

use ratatui::layout::Rect;

use crate::console::overlays::verdict::state::VerdictState;
use crate::console::overlays::verdict::view::VerdictView;
use crate::console::widgets::canvas::{Canvas, below, split_left};
use crate::console::widgets::text::{styled, tone_glyph};
use crate::report::page::Tone;

/// From this width, the fixes get a frame of their own beside the explanation.
const SIDE_BY_SIDE_WIDTH: u16 = 120;
/// In a single frame, this many rows are kept for the explanation.
const MIN_EXPLANATION_ROWS: usize = 3;

pub fn draw_finding(canvas: &mut Canvas<'_>, area: Rect, view: &VerdictView<'_>) {
    let VerdictState::Finding(headline) = view.verdict.state() else { return };
    let explanation = view.verdict.details();
    let is_side_by_side = area.width >= SIDE_BY_SIDE_WIDTH;
    let (left, right) = split_left(area, if is_side_by_side { area.width / 2 } else { area.width });
    let style = canvas.theme.tone(headline.tone);
    let title = styled(format!("{} {}", tone_glyph(headline.tone), headline.text), style.bold());
    let inner = canvas.frame(left, title, style);

    let kept_rows = if is_side_by_side { 0 } else { MIN_EXPLANATION_ROWS };
    let mut fixes =
        view.fix_lines(inner.width.into(), usize::from(inner.height).saturating_sub(kept_rows));
    if fixes.is_empty() && headline.tone != Tone::Good {
        let text = "No fix was found among moves, more replicas, higher limits and more nodes.";
        fixes.push(styled(view.context.cluster.terms().translate(text), canvas.theme.muted));
    }
    if !is_side_by_side {
        return view.draw_details(canvas, area, inner, explanation, fixes);
    }

    view.draw_details(canvas, left, inner, explanation, Vec::new());
    let inner = canvas.panel(right, "Fix");
    canvas.put_lines(inner, &fixes);
    if let Some(chosen) = view.verdict.chosen_fix() {
        canvas.text(below(inner, fixes.len() + 1), &chosen.details, "");
    }
}
