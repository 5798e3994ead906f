//! For each leaf and shape: what runs, what waits, and how many more could start.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::grid::{GridRow, cell, plain};
use super::scene::{Scene, span};
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::report::capabilities::shape;
use crate::report::listings::blank_zero;
use crate::report::plans::{fit_count, fit_limit};

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, outlook, theme) =
        (scene.list_frame(area, Pane::Capabilities, "Capabilities"), &scene.app.outlook, scene.theme);
    let (has_groups, mut above) = (outlook.cluster.plans().len() > 1, None);
    let row = |(at, row): (Option<usize>, Row)| {
        let Row::Capability(_, nth) = row else { return None };
        let row = outlook.capabilities.get(nth)?;
        let (leaf, is_repeated) = (&outlook.cluster.consumers[row.leaf], above.replace(row.leaf) == Some(row.leaf));
        let more = match &row.more {
            Some(fit) => cell(fit_count(fit), if fit.count == Some(0) { theme.muted } else { theme.good }),
            None => cell(if row.shape.is_some() { "…" } else { "" }, theme.muted),
        };
        let cells = vec![
            cell(&*leaf.name, if is_repeated { theme.muted } else { Style::new().bold() }),
            cell(if has_groups { &*leaf.spec.group } else { "" }, theme.muted),
            plain(shape(row)),
            cell(blank_zero(row.running), theme.task),
            cell(blank_zero(row.waiting), theme.warning),
            more,
            cell(row.more.as_ref().map(fit_limit).unwrap_or_default(), theme.muted),
        ];
        Some(GridRow { at, is_marked: false, cells })
    };
    let rows = scene.visible(Pane::Capabilities, std::iter::empty()).into_iter().filter_map(row).collect();
    let columns = [
        ("consumer", 0),
        ("group", 1),
        ("shape", 0),
        (">running", 0),
        (">waiting", 0),
        (">more", 0),
        ("stopped by", 2),
    ];
    scene.list(inner, Pane::Capabilities, &columns, rows, "Counting…".into());
    scene.footnote(area, vec![vec![span("tasks; each line stands alone", theme.muted)]]);
}
