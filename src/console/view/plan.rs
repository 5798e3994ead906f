//! The Plan tab: which failures hurt, the room that is left, and what a rebalance would do.

use std::collections::BTreeSet;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::grid::{GridRow, cell, plain, terse};
use super::scene::{Scene, span};
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::engine::settings::Keyword;
use crate::plan::fit::Fit;
use crate::report::figures::{progress, some_of};
use crate::report::page::Tone;
use crate::report::plans::{fit_count, fit_limit, stranded, unit_size};
use crate::report::survival::{self, names};

/// `is_next` if this is what the background is working on.
fn pending(scene: &Scene<'_>, doing: &str, is_next: bool) -> String {
    match scene.app.outlook.progress() {
        Some(done) if is_next => format!("{doing}… {}  ({} stops it)", progress(done), scene.key(Action::Back)),
        Some(_) => "Waiting its turn…".into(),
        None => "Stopped. It starts again after the next change.".into(),
    }
}

pub fn failures(scene: &mut Scene<'_>, area: Rect) {
    let (inner, outlook, theme) =
        (scene.list_frame(area, Pane::Failures, "If a node is lost"), &scene.app.outlook, scene.theme);
    let Some((tone, headline)) = &outlook.survival else {
        return scene.remark(inner, pending(scene, "Losing each node in turn", true));
    };
    let row = |(at, row): (Option<usize>, Row)| {
        let (failure, cluster) = (outlook.failure(&row)?, &outlook.cluster);
        let ((tone, result), losses, most) =
            (survival::result(failure), &failure.losses, if inner.width > 100 { 3 } else { 2 });

        let glyph = match tone {
            Tone::Good => "✓",
            Tone::Unsure => "≈",
            _ => "✗",
        };
        let cells = vec![
            plain(&*failure.name),
            cell(format!("{glyph} {result}"), theme.tone(tone)),
            cell(some_of(names(cluster, &losses.down), most), theme.bad),
            plain(some_of(names(cluster, &losses.degraded), most)),
            plain(some_of(names(cluster, &losses.waiting), most)),
            cell(some_of(names(cluster, &losses.restarted), most), theme.muted),
            cell(
                some_of(
                    failure.unsure.iter().map(|(_, caveat)| caveat.word().replace('_', " ")).collect::<BTreeSet<_>>(),
                    most,
                ),
                theme.unsure,
            ),
        ];
        Some(GridRow { at, is_marked: false, cells })
    };
    let rows = scene.visible(Pane::Failures, std::iter::empty()).into_iter().filter_map(row).collect();
    let columns = [
        ("node", 0),
        ("result", 0),
        ("down", 0),
        ("degraded", 0),
        ("waiting", 0),
        ("only restarts", 2),
        ("unsure of", 1),
    ];
    scene.list(inner, Pane::Failures, &columns, rows, headline.clone());
    scene.footnote(area, vec![vec![span(headline.clone(), theme.tone(*tone))]]);
}

pub fn room(scene: &mut Scene<'_>, area: Rect) {
    let (inner, outlook, theme) = (scene.list_frame(area, Pane::Room, "Room left"), &scene.app.outlook, scene.theme);
    let Some(room) = &outlook.room else { return scene.remark(inner, pending(scene, "Counting", false)) };
    let count = |fit: &Fit| match fit.count {
        Some(0) => cell(fit_count(fit), theme.warning),
        _ if fit.unsure.is_empty() => cell(fit_count(fit), Style::new().bold()),
        _ => cell(fit_count(fit), theme.unsure.bold()),
    };
    let row = |(at, row): (Option<usize>, Row)| {
        let Row::Room(nth) = row else { return None };
        let room = room.get(nth)?;
        let size = unit_size(&outlook.cluster, &room.unit);
        let size = cell(if inner.width < 120 { terse(&size).replace(" threads", "t") } else { size }, theme.muted);
        let spare = room.spare.as_ref().map_or(cell("…", theme.muted), count);
        Some(GridRow {
            at,
            is_marked: false,
            cells: vec![
                plain(&*room.name),
                size,
                count(&room.now),
                spare,
                plain(fit_limit(&room.now)),
                cell(stranded(&room.now), theme.muted),
            ],
        })
    };
    let rows = scene.visible(Pane::Room, std::iter::empty()).into_iter().filter_map(row).collect();
    let columns = [
        ("how many more of", 0),
        ("each", 0),
        (">now", 0),
        (if inner.width < 90 { ">node lost" } else { ">with a node lost" }, 0),
        ("runs out of", 1),
        ("then stranded", 3),
    ];
    scene.list(inner, Pane::Room, &columns, rows, "There are no nodes, so there is no room.".into());
    if outlook.rebalance.is_some() && outlook.progress().is_some() {
        scene.footnote(area, vec![vec![span(pending(scene, "Trying each count", true), theme.muted)]]);
    } else {
        room_footnote(scene, area);
    }
}

/// For a pane that counts the room for shapes, which no consumer is named for.
pub fn room_footnote(scene: &mut Scene<'_>, area: Rect) {
    let outlook = &scene.app.outlook;
    let ignores_shares = outlook.room.iter().flatten().any(|room| room.unit.ignores_shares(&outlook.cluster));
    let is_unsure = outlook.room.iter().flatten().any(|room| !room.now.unsure.is_empty());
    let remarks = [
        is_unsure.then(|| span("≈ probably", scene.theme.unsure)),
        ignores_shares.then(|| span("shares may allow fewer tasks", scene.theme.muted)),
    ];
    scene.footnote(area, remarks.into_iter().flatten().map(|remark| vec![remark]).collect());
}

pub fn rebalance(scene: &mut Scene<'_>, area: Rect) {
    let (inner, outlook) = (scene.panel(area, "Rebalance"), &scene.app.outlook);
    let Some(lines) = &outlook.rebalance else {
        return scene.remark(inner, pending(scene, "Looking for moves", outlook.failures.is_some()));
    };
    scene.text(inner, lines, "");
    if lines.len() > 1 {
        scene.footnote(
            area,
            vec![vec![
                span(scene.key(Action::Balance), scene.theme.accent.bold()),
                span(" previews it on the bars", scene.theme.muted),
            ]],
        );
    }
}
