//! Draws a form: a row for each field, and below them the help for the field in focus.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::forms::Form;
use crate::console::widgets::canvas::{Canvas, below, gutter, split_left};
use crate::console::widgets::input::draw_input;
use crate::console::widgets::text::{styled, wrap};
use crate::engine::Cluster;
use crate::language::text::printable;

const HELP_ROWS: usize = 3;
/// A form shows its help only if it has this many rows inside its frame.
const MIN_ROWS_FOR_HELP: usize = 9;

/// `has_keyboard` is false while the user is choosing among the verdict's fixes.
pub fn draw_form(
    canvas: &mut Canvas<'_>,
    area: Rect,
    form: &Form,
    cluster: &Cluster,
    has_keyboard: bool,
) {
    let theme = canvas.theme;
    let inner = canvas.active_panel(area, &form.title);
    let help_rows = if usize::from(inner.height) >= MIN_ROWS_FOR_HELP { HELP_ROWS } else { 0 };
    let field_rows = usize::from(inner.height) - help_rows;
    let top = (form.focus + 1).saturating_sub(field_rows);
    let shown = top..form.fields.len().min(top + field_rows);
    let label_width =
        form.fields[shown.clone()].iter().map(|field| field.label().len()).max().unwrap_or(0) + 2;
    let placeholders = form.placeholders(cluster);

    for (row, index) in shown.enumerate() {
        let field = &form.fields[index];
        let has_focus = has_keyboard && index == form.focus;
        let line = Rect { height: 1, ..below(inner, row) };
        if has_focus {
            canvas.put(gutter(line), 0, &styled("▸", theme.accent));
        }
        let label_style = if has_focus { theme.accent.bold() } else { Style::new() };
        canvas.put(line, 0, &styled(field.label(), label_style));

        let (_, value_area) = split_left(line, label_width as u16);
        draw_input(canvas, value_area, "", &field.input, has_focus);
        if field.is_preset && has_focus {
            canvas.put(value_area, 0, &styled(printable(field.input.value()), theme.selection));
        } else if field.input.value().is_empty() {
            canvas.put(value_area, 0, &styled(&*placeholders[index], theme.muted));
        }
    }

    let help: Vec<_> = wrap(&form.focused().help(cluster), inner.width.into())
        .iter()
        .map(|text| styled(text.trim_end(), theme.muted.italic()))
        .collect();
    canvas.put_lines(below(inner, field_rows + help_rows.saturating_sub(help.len())), &help);
    let hidden = form.fields.len().saturating_sub(top + field_rows);
    if hidden > 0 {
        canvas.footnote(area, &format!("{hidden} more ▾"));
    }
}
