//! The slots that each user runs, against the limits.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::panes::slots::short;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, plain};
use crate::console::view::scene::Scene;
use crate::engine::jobs::JobType;
use crate::engine::settings::Keyword;
use crate::language::text::thousands;

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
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
        let figures = format!(
            "{}/{}",
            used.map_or("-".into(), thousands),
            limit.map_or("-".into(), thousands)
        );
        let bar = limit
            .zip(used)
            .map_or(plain(""), |(limit, used)| Cell::Bar(Bar::new(&[(Ink::Fluid, used)], limit)));
        GridRow::of(vec![
            cell(name, style),
            cell(short(kind), scene.theme.muted),
            bar,
            cell(figures, style),
        ])
    };
    let users = cluster.user_slots.iter().map(|((user, kind), &used)| (&**user, *kind, Some(used)));
    let limits = JobType::ALL
        .iter()
        .filter(|&&kind| cluster.settings.user_limit(kind).is_some())
        .map(|&kind| ("anyone", kind, None));
    match users.chain(limits).take(inner.height.into()).map(row).collect::<Vec<_>>() {
        rows if rows.is_empty() => {
            scene.remark(inner, "No job names a user. Set a limit with :set limits.anonymous 2")
        }
        rows => scene.grid(inner, None, &[("user", 0), ("type", 1), ("", 2), (">slots", 0)], rows),
    }
}
