//! The share tree: what each consumer is allocated, against what was planned for it.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::bar::{Bar, Ink};
use super::grid::{Cell, GridRow, cell, minor, plain};
use super::scene::{Scene, span};
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::engine::cluster::Group;
use crate::engine::settings::Keyword;
use crate::engine::shares::{Allotment, Policy};
use crate::engine::table::ConsumerId;
use crate::language::quantity::write_decimal;
use crate::language::text::{counted, thousands};
use crate::report::figures::percent;
use crate::report::listings::{blank_zero, loans};

fn consumer(scene: &Scene<'_>, id: ConsumerId, lines: &str) -> Option<(Vec<Cell>, bool)> {
    let (now, then, theme) = (scene.now.share(id), scene.then.share(id), scene.theme);
    let cluster = if then.is_some() { scene.then } else { scene.now };
    let (row, consumer) = (then.or(now)?, &cluster.consumers[id]);
    let (group, [was, a]) = (
        &cluster.groups[&consumer.spec.group],
        [now, then].map(|row| row.map(|row| row.allotment).unwrap_or_default()),
    );
    let parts = |a: Allotment| [a.own, a.share, a.borrow];
    let bar = Bar {
        mark: Some(a.planned_quota),
        ..Bar::changing(&[Ink::Firm, Ink::Fluid, Ink::Borrowed], &parts(was), &parts(a), group.pool())
    };
    let of_parent = row.parent.map_or(group.pool(), |parent| group.division.rows[parent].allotment.allocated());
    let name_style = if now.is_none() || then.is_none() {
        theme.ghost
    } else if row.is_leaf {
        Style::new()
    } else {
        Style::new().bold()
    };
    let cells = vec![
        Cell::Text(Line::from(vec![span(lines, theme.muted), span(consumer.label(), name_style)])),
        Cell::Bar(bar),
        cell(
            thousands(a.allocated()),
            if was.allocated() == a.allocated() { Style::new().bold() } else { theme.ghost },
        ),
        plain(thousands(a.planned_quota)),
        cell(thousands(a.demand), if a.demand > a.allocated() { theme.warning } else { Style::new() }),
        cell(blank_zero(consumer.used), if consumer.used > a.allocated() { theme.warning } else { Style::new() }),
        cell(blank_zero(a.own), theme.replica),
        cell(blank_zero(a.share), theme.task),
        cell(blank_zero(a.borrow), theme.borrowed),
        cell(blank_zero(a.lend), theme.borrowed),
        cell(
            if group.spec.policy == Policy::Hybrid { thousands(row.weight) } else { write_decimal(row.figures.ratio) },
            theme.muted,
        ),
        cell(percent(a.allocated().into(), of_parent.into()), theme.muted),
        cell(percent(a.allocated().into(), group.pool().into()), theme.muted),
        cell(loans(cluster, row), theme.muted),
    ];
    Some((cells, scene.is_marked(&consumer.name)))
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (theme, plans) = (scene.theme, scene.then.plans());
    let describe = |group: &Group| format!("{}, {}", group.spec.policy.word(), counted(group.pool(), "slot"));
    let inner = scene.list_frame(
        area,
        Pane::Shares,
        &if let [(_, group)] = plans[..] { format!("Shares: {}", describe(group)) } else { "Shares".into() },
    );
    let added = scene
        .previewed()
        .flat_map(|name| plans.iter().filter_map(|(group, _)| scene.then.consumer_id(group, name)))
        .filter(|&id| scene.now.consumers.get(id).is_none());
    let row = |(at, row): (Option<usize>, Row)| match row {
        Row::Consumer(id, lines) => {
            consumer(scene, id, &lines).map(|(cells, is_marked)| GridRow { at, is_marked, cells })
        }
        Row::Group(name) => Some(GridRow {
            at,
            is_marked: false,
            cells: vec![
                cell(&*name, theme.accent.bold()),
                Cell::Across(span(describe(scene.then.groups.get(&name)?), theme.muted).into()),
            ],
        }),
        Row::DeadSlots(name) => {
            let dead = scene.then.groups.get(&name).map(|group| group.dead_slots()).filter(|&dead| dead > 0)?;
            let warning = span(
                format!("! {} no free core: ", counted(dead, "slot") + if dead == 1 { " has" } else { " have" }),
                theme.warning,
            );
            let offer = span(format!("{} here leaves them out", scene.key(Action::Explain)), theme.muted);
            Some(GridRow { at, is_marked: false, cells: vec![Cell::Across(vec![warning, offer].into())] })
        }
        _ => None,
    };
    let rows = scene
        .visible(Pane::Shares, added.map(|id| Row::Consumer(id, "+ ".into())))
        .into_iter()
        .filter_map(row)
        .collect();
    let (is_wide, from) = (inner.width >= 100, |rank, width| minor(inner, rank, width));
    let title = |long, short| if is_wide { long } else { short };
    let columns = [
        ("consumer", 0),
        ("", 0),
        (title(">allocated", ">gets"), 0),
        (title(">planned", ">plan"), 2),
        (title(">demand", ">wants"), 1),
        (">used", from(3, 50)),
        (">own", from(6, 72)),
        (">shared", from(6, 72)),
        (title(">borrowed", ">loan"), from(4, 60)),
        (">lent", from(4, 60)),
        (">ratio", from(5, 72)),
        (">of parent", from(7, 100)),
        (">of all", from(7, 72)),
        ("loans", from(8, 130)),
    ];
    scene.list(
        inner,
        Pane::Shares,
        &columns,
        rows,
        format!("No share plan. Press {} to add a consumer, such as Production/MC.", scene.key(Action::Create)),
    );
    let mut legend = vec![vec![span("┃", Style::new()), span(" planned", theme.muted)]];
    legend.extend(
        [(Ink::Firm, "own"), (Ink::Fluid, "shared"), (Ink::Borrowed, "borrowed")]
            .map(|(ink, words)| ink.legend(theme, words)),
    );
    // Slurm's shares mean something else, and must say so wherever they are shown.
    if scene.now.settings.source.as_deref() == Some("slurm") {
        legend.insert(0, vec![span("Slurm: priority, not slots", theme.warning)]);
    }
    scene.footnote(area, if plans.is_empty() { Vec::new() } else { legend });
}
