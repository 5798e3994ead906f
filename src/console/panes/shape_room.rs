//! How many more tasks of each shape fit.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::panes::room;
use crate::console::panes::room::Count;
use crate::console::view::grid::{GridRow, cell, plain, terse};
use crate::console::view::scene::Scene;
use crate::plan::fit::Unit;
use crate::report::answers::fit::{fit_count, stranded};
use crate::report::listings::shapes::meaning;

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let inner = scene.panel(area, "Shapes that still fit");
    let Some(room) = &scene.app.model.surveys.room.value else {
        return scene.remark(inner, "Counting…");
    };
    let row = |room: &Count| {
        let style = if room.now.count == Some(0) { scene.theme.warning } else { Style::new() };
        GridRow::of(vec![
            plain(&*room.name),
            cell(meaning(&room.name), scene.theme.muted),
            cell(fit_count(&room.now), style),
            cell(terse(&stranded(&room.now)), scene.theme.muted),
        ])
    };
    let rows: Vec<_> = room
        .iter()
        .filter(|room| matches!(room.unit, Unit::Job(_)))
        .take(inner.height.into())
        .map(row)
        .collect();

    room::footnote(scene, area);
    scene.grid(inner, None, &[("shape", 0), ("", 1), (">more", 0), (">left unusable", 2)], rows);
}
