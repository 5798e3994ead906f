//! The drawer for a picker.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::picker::Picker;
use crate::console::view::editor::input_line;
use crate::console::view::grid::{GridRow, cell};
use crate::console::view::scene::{Scene, below, span};
use crate::language::text::printable;

pub fn height(picker: &Picker, body: Rect) -> u16 {
    body.height.min(picker.choice_count().saturating_add(3).try_into().unwrap_or(u16::MAX))
}

pub fn draw(scene: &mut Scene<'_>, area: Rect, picker: &Picker) {
    let theme = scene.theme;
    let inner = scene.frame(area, span(picker.title, theme.accent.bold()).into(), theme.accent);
    input_line(scene, inner, "/", &picker.input, true);
    let (list, choices) = (below(inner, 1), picker.listed());
    if choices.is_empty() {
        return scene.remark(list, "Nothing matches.");
    }
    let top = (picker.at() + 1).saturating_sub(list.height.into());
    let rows = choices.iter().enumerate().skip(top).map(|(at, choice)| {
        let name = cell(
            printable(&choice.name),
            if at == picker.at() { theme.selection } else { Style::new() },
        );
        GridRow::of(vec![
            name,
            cell(choice.kind, theme.accent),
            cell(printable(&choice.summary), theme.muted),
        ])
    });
    scene.grid(list, None, &[("", 0), ("", 0), ("", 0)], rows.collect());
    let margin = Rect { x: list.x.saturating_sub(1), width: list.width.min(1), ..list };
    scene.put(margin, picker.at() - top, &span("▸", theme.accent).into());
    if let more @ 1.. = choices.len().saturating_sub(top + usize::from(list.height)) {
        scene.footnote(area, vec![vec![span(format!("{more} more ▾"), theme.muted)]]);
    }
}
