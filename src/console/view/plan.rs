//! The Plan tab: which failures hurt, the room that is left, and what a rebalance would do.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::grid::{GridRow, cell, plain, terse};
use super::scene::{Scene, span};
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::language::text::printable;
use crate::plan::fit::Fit;
use crate::report::figures::{progress, some_of};
use crate::report::page::Tone;
use crate::report::plans::{
    domain_names, fit_count, fit_limit, harm, has_notes, job_names, restarts, stranded, unit_size,
};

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
        let ((tone, result), losses, most) = (harm(failure), &failure.losses, if inner.width > 100 { 3 } else { 2 });

        let cells = vec![
            plain(&*failure.name),
            cell(format!("{} {result}", if tone == Tone::Good { "✓" } else { "✗" }), theme.tone(tone)),
            cell(some_of(domain_names(cluster, &losses.down), most), theme.bad),
            plain(some_of(domain_names(cluster, &losses.degraded), most)),
            plain(some_of(job_names(cluster, &losses.waiting), most)),
            cell(some_of(restarts(cluster, losses), most), theme.muted),
            cell(if has_notes(cluster, failure) { "see notes" } else { "" }, theme.warning),
        ];
        Some(GridRow { at, is_marked: false, cells })
    };
    let rows = scene.visible(Pane::Failures, std::iter::empty()).into_iter().filter_map(row).collect();
    let columns =
        [("node", 0), ("result", 0), ("down", 0), ("degraded", 0), ("waiting", 0), ("only restarts", 2), ("", 1)];
    scene.list(inner, Pane::Failures, &columns, rows, headline.clone());
    footnote_with_note(scene, area, Some(span(headline.clone(), theme.tone(*tone))));
}

pub fn room(scene: &mut Scene<'_>, area: Rect) {
    let (inner, outlook, theme) = (scene.list_frame(area, Pane::Room, "Room left"), &scene.app.outlook, scene.theme);
    let Some(room) = &outlook.room else { return scene.remark(inner, pending(scene, "Counting", false)) };
    let count =
        |fit: &Fit| cell(fit_count(fit), if fit.count == Some(0) { theme.warning } else { Style::new().bold() });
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
        footnote_with_note(scene, area, Some(span(pending(scene, "Trying each count", true), theme.muted)));
    } else {
        room_footnote(scene, area);
    }
}

/// For a pane that counts the room for shapes, which no consumer is named for.
pub fn room_footnote(scene: &mut Scene<'_>, area: Rect) {
    let outlook = &scene.app.outlook;
    let ignores_shares = outlook.room.iter().flatten().any(|room| room.unit.ignores_shares(&outlook.cluster));
    footnote_with_note(scene, area, ignores_shares.then(|| span("shares may allow fewer tasks", scene.theme.muted)));
}

/// The cluster's note is a caveat on every count and result. It comes first, so that a narrow pane keeps it.
pub fn footnote_with_note(scene: &mut Scene<'_>, area: Rect, remark: Option<Span<'static>>) {
    let room = Scene::footnote_room(area).saturating_sub(remark.as_ref().map_or(0, |remark| remark.width() + 2));
    let note = scene.app.outlook.cluster.settings.note.as_deref().map(|note| {
        let whole = span(printable(note), scene.theme.warning);
        if whole.width() <= room { whole } else { span("see notes", scene.theme.warning) }
    });
    scene.footnote(area, note.into_iter().chain(remark).map(|part| vec![part]).collect());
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
