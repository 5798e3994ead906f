//! The allocation over time: one small chart for each leaf near the selection, on a common scale.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::heat::LEVELS;
use crate::console::keymap::Action;
use crate::console::model::Model;
use crate::console::view::scene::{Scene, span};
use crate::engine::shares::{Allotment, Consumer};
use crate::engine::units::Fraction;
use crate::language::quantity::write_duration;
use crate::language::text::thousands;

const TALLEST: usize = 8;

/// Up to `most` leaves of the selection's group, with the selection among them.
fn leaves<'a>(scene: &Scene<'a>, most: usize) -> Vec<&'a Consumer> {
    let (cluster, list) = (scene.now, &scene.app.panes.shares);
    let Some(selected) = list.rows.iter().skip(list.state.cursor).find_map(|row| row.consumer()) else {
        return Vec::new();
    };
    let rows = &cluster.groups[&cluster.consumers[selected].spec.group].division.rows;
    let all: Vec<_> = rows.iter().filter(|row| row.is_leaf).map(|row| row.id).collect();
    let before = rows.iter().take_while(|row| row.id != selected).filter(|row| row.is_leaf).count();
    all.iter()
        .skip(before.saturating_sub(most / 2).min(all.len().saturating_sub(most)))
        .take(most)
        .map(|&id| &cluster.consumers[id])
        .collect()
}

pub fn is_worth_showing(model: &Model) -> bool {
    !model.cluster().consumers.is_empty()
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, cluster, theme) = (scene.panel(area, "Allocated over time"), scene.now, scene.theme);
    let leaves = leaves(scene, inner.height.into());
    if leaves.is_empty() {
        return scene.remark(inner, "Each consumer's allocation is charted here as the clock runs.");
    }
    let label =
        leaves.iter().map(|leaf| leaf.label().width()).max().unwrap_or(0).min(usize::from(inner.width) / 4) as u16;
    let chart = Rect { x: inner.x + label + 1, width: inner.width.saturating_sub(label + 10), ..inner };
    let (columns, lived) = (u64::from(chart.width).max(1), cluster.now().saturating_sub(cluster.history_from));

    let at = |column: u64| cluster.now() - Fraction::new(columns - 1 - column, columns - 1).of(lived);
    let series: Vec<Vec<_>> = leaves
        .iter()
        .map(|leaf| (0..columns).map(|column| leaf.sample_at(at(column)).map(|sample| sample.allotment)).collect())
        .collect();
    let top = series.iter().flatten().flatten().map(|allotment| allotment.allocated()).max().unwrap_or(0).max(1);
    let height = (usize::from(inner.height) / leaves.len()).min(TALLEST);
    for (nth, (leaf, series)) in leaves.iter().zip(&series).enumerate() {
        for row in 0..height {
            let glyph = |allotment: &Option<Allotment>| {
                // The very top stays empty, which keeps one chart off the next.
                let eighths = allotment.map_or(0, |a| {
                    Fraction::new(a.allocated(), top).of(8 * height as u64 - 2).max(a.allocated().min(1))
                });
                match eighths.saturating_sub(8 * (height - 1 - row) as u64).min(8) {
                    0 => span(if row + 1 == height { "·" } else { " " }, theme.muted),
                    level => span(
                        LEVELS[level as usize],
                        if allotment.is_some_and(|a| a.borrow > 0) { theme.borrowed } else { theme.task },
                    ),
                }
            };
            scene.put(chart, nth * height + row, &series.iter().map(glyph).collect::<Line<'_>>());
        }
        let (base, latest) = (nth * height + height - 1, series.last().copied().flatten().unwrap_or_default());
        scene.put(Rect { width: label, ..inner }, base, &span(leaf.label(), Style::new()).into());
        scene.put(
            Rect { x: chart.right() + 1, width: 8, ..inner }.intersection(inner),
            base,
            &span(thousands(latest.allocated()), Style::new().bold()).into(),
        );
    }
    let words = if lived == 0 {
        format!("as it is now; press {} to run the clock", scene.key(Action::Clock))
    } else {
        format!("the last {}", write_duration(lived))
    };
    let borrows = series.iter().flatten().flatten().any(|allotment| allotment.borrow > 0);
    scene.footnote(
        area,
        [vec![span(words, theme.muted)]]
            .into_iter()
            .chain(borrows.then(|| vec![span("▄", theme.borrowed), span(" while borrowing", theme.muted)]))
            .collect(),
    );
}
