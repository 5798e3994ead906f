//! Slots by node and by user, and the shapes that still fit.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::bar::{Bar, Ink};
use super::grid::{Cell, GridRow, cell, minor, plain, terse};
use super::nodes::Seen;
use super::scene::Scene;
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::outlook::Room;
use crate::engine::jobs::{JobSpec, JobType};
use crate::engine::ledger::Resource;
use crate::engine::place::{Ask, Placer};
use crate::engine::settings::Keyword;
use crate::engine::table::NodeId;
use crate::language::text::thousands;
use crate::plan::fit::Unit;
use crate::report::listings::blank_zero;
use crate::report::plans::{fit_count, stranded};

const SHORT: [&str; 3] = ["auth", "anon", "async"];

pub fn nodes(scene: &mut Scene<'_>, area: Rect) {
    let (inner, seen) = (scene.list_frame(area, Pane::Slots, "Slots"), scene.visible_nodes(Pane::Slots));
    let row = |(at, id, seen): (_, NodeId, Seen<'_>)| {
        let node = seen.node;
        let is_next = |&(_, &kind): &(_, &JobType)| {
            let spec = JobSpec { kind, group: node.spec.group.clone(), ..JobSpec::default() };
            Placer::new(scene.then, Ask::task(None, &spec)).place(1).nodes == [id]
        };
        let next = match &SHORT.iter().zip(JobType::ALL).filter(is_next).map(|(short, _)| *short).collect::<Vec<_>>()[..]
        {
            [] => String::new(),
            [_, _, _] => "◂ next".into(),
            types => format!("◂ next {}", types.join(", ")),
        };
        let mut cells = vec![scene.node_name(&seen), cell(node.spec.mode.word(), scene.theme.muted)];
        cells.extend(scene.gauge(&seen, Resource::Slots, false));
        cells.push(plain(thousands(if node.is_up() { node.free().all.slots.max(0) as u64 } else { 0 })));
        cells.extend(
            node.ledger
                .slots_by_type
                .map(|slots| plain(blank_zero(slots)))
                .into_iter()
                .chain(scene.verdict_cells(&seen)),
        );
        cells.extend([
            cell(next, scene.theme.good),
            cell(if scene.then.groups.len() > 1 { &*node.spec.group } else { "" }, scene.theme.muted),
        ]);
        GridRow { at, is_marked: scene.is_marked(&node.name), cells }
    };
    let rows = seen.into_iter().map(row).collect();
    let wide = |rank| minor(inner, rank, 60);
    let columns = [
        ("node", 0),
        ("mode", wide(4)),
        ("slots", 0),
        (">", 1),
        (">free", 3),
        (">auth", wide(5)),
        (">anon", wide(5)),
        (">async", wide(5)),
        ("", 1),
        ("", wide(6)),
        ("", 2),
        ("group", wide(7)),
    ];
    scene.list(
        inner,
        Pane::Slots,
        &columns,
        rows,
        format!("No nodes. Press {} and then {} to add one.", scene.key(Action::Nodes), scene.key(Action::Create)),
    );
    scene.footnote(area, scene.holder_legend(false));
}

pub fn users(scene: &mut Scene<'_>, area: Rect) {
    let (inner, cluster) = (scene.panel(area, "Users"), scene.then);
    let row = |(name, kind, used): (&str, JobType, Option<u64>)| {
        let limit = cluster.settings.user_limit(kind);
        let style = if used.is_none() {
            scene.theme.muted
        } else if used >= limit && limit.is_some() {
            scene.theme.warning
        } else {
            Style::new()
        };
        let figures = format!("{}/{}", used.map_or("-".into(), thousands), limit.map_or("-".into(), thousands));
        let bar = limit.zip(used).map_or(plain(""), |(limit, used)| Cell::Bar(Bar::new(&[(Ink::Fluid, used)], limit)));
        GridRow::of(vec![cell(name, style), cell(SHORT[kind as usize], scene.theme.muted), bar, cell(figures, style)])
    };
    let users = cluster.user_slots.iter().map(|((user, kind), &used)| (&**user, *kind, Some(used)));
    let limits = JobType::ALL
        .iter()
        .filter(|&&kind| cluster.settings.user_limit(kind).is_some())
        .map(|&kind| ("anyone", kind, None));
    match users.chain(limits).take(inner.height.into()).map(row).collect::<Vec<_>>() {
        rows if rows.is_empty() => scene.remark(inner, "No job names a user. Set a limit with :set limits.anonymous 2"),
        rows => scene.grid(inner, None, &[("user", 0), ("type", 1), ("", 2), (">slots", 0)], rows),
    }
}

pub fn shapes(scene: &mut Scene<'_>, area: Rect) {
    let (inner, outlook) = (scene.panel(area, "Shapes that still fit"), &scene.app.outlook);
    let Some(room) = &outlook.room else { return scene.remark(inner, "Counting…") };
    let row = |room: &Room| {
        let style = if room.now.count == Some(0) { scene.theme.warning } else { Style::new() };
        GridRow::of(vec![
            plain(&*room.name),
            cell(fit_count(&room.now), style),
            cell(terse(&stranded(&room.now)), scene.theme.muted),
        ])
    };
    let rows: Vec<_> =
        room.iter().filter(|room| matches!(room.unit, Unit::Job(_))).take(inner.height.into()).map(row).collect();

    super::plan::room_footnote(scene, area);
    scene.grid(inner, None, &[("shape", 0), (">more", 0), (">stranded", 1)], rows);
}
