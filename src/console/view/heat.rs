//! Hundreds of nodes at a glance: one cell for each, or for the worst of a few neighbours.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::scene::{Scene, span};
use crate::console::app::Target;
use crate::console::lists::Pane;
use crate::console::rows::Heat;
use crate::console::theme::Theme;

pub const LEVELS: [&str; 9] = ["·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

fn look(heat: Heat, theme: &Theme) -> (&'static str, ratatui::style::Style) {
    match heat {
        Heat::Down => ("✗", theme.bad),
        Heat::Overcommitted => ("!", theme.bad),
        Heat::Cordoned => ("⊘", theme.warning),
        Heat::Full(eighths) => (
            LEVELS[usize::from(eighths.min(7))],
            [theme.task, theme.replica, theme.warning][usize::from(eighths >= 4) + usize::from(eighths >= 7)],
        ),
    }
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, list, theme) = (scene.panel(area, "Fullness"), &scene.app.lists[Pane::Nodes], scene.theme);
    let (width, cells) = (usize::from(inner.width), inner.area() as usize);
    if cells == 0 {
        return;
    }
    let each = list.heat.len().div_ceil(cells).max(1);
    for (y, row) in list.heat.chunks(each * width).enumerate() {
        for (x, nodes) in row.chunks(each).enumerate() {
            let ((glyph, style), first) =
                (look(nodes.iter().copied().max().unwrap_or(Heat::Full(0)), theme), (y * width + x) * each);
            let is_selected = scene.app.pane() == Some(Pane::Nodes) && (first..first + each).contains(&list.cursor);
            scene.buffer[(inner.x + x as u16, inner.y + y as u16)]
                .set_symbol(if is_selected { "▸" } else { glyph })
                .set_style(if is_selected { theme.selection } else { style });
            scene.targets.extend(
                scene.app.config.mouse.then(|| {
                    (Rect::new(inner.x + x as u16, inner.y + y as u16, 1, 1), Target::Row(Pane::Nodes, first))
                }),
            );
        }
    }
    let scale = if each == 1 { "a cell is a node".into() } else { format!("a cell is the worst of {each} nodes") };
    let entry = |heat, words: &str| {
        Line::from(vec![span(look(heat, theme).0, look(heat, theme).1), span(format!(" {words}"), theme.muted)]).spans
    };
    scene.footnote(
        area,
        vec![
            vec![span(scale, theme.muted)],
            entry(Heat::Full(0), "empty"),
            entry(Heat::Full(8), "full"),
            entry(Heat::Cordoned, "cordoned"),
            entry(Heat::Down, "down"),
            entry(Heat::Overcommitted, "over"),
        ],
    );
}
