//! The Users panel: the slots that each user's jobs of each type hold, against the limit per user.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::basics::theme::Theme;
use crate::console::list::context::Context;
use crate::console::panes::slots::job_type_abbreviation;
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::columns::{Cell, blank, cell, left, right, untitled};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::spec::Keyword;
use crate::language::text::thousands;

struct UserRow<'a> {
    name: &'a str,
    job_type: JobType,
    /// `None` in the row that only states a limit.
    used: Option<u64>,
    limit: Option<u64>,
}

impl UserRow<'_> {
    fn style(&self, theme: &Theme) -> Style {
        match (self.used, self.limit) {
            (None, _) => theme.muted,
            (Some(used), Some(limit)) if used >= limit => theme.warning,
            (Some(_), _) => Style::new(),
        }
    }
}

pub fn draw_users(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let Context { previewed: cluster, theme, .. } = *context;
    let inner = canvas.panel(area, "Users");
    let row = |name, job_type, used| UserRow {
        name,
        job_type,
        used,
        limit: cluster.settings.user_limit(job_type),
    };
    let users = cluster
        .user_slots
        .iter()
        .map(|((user, job_type), &used)| row(&**user, *job_type, Some(used)));
    let limits = JobType::ALL
        .iter()
        .map(|&job_type| row("anyone", job_type, None))
        .filter(|row| row.limit.is_some());
    let rows: Vec<_> = users.chain(limits).take(inner.height.into()).collect();
    if rows.is_empty() {
        return canvas
            .placeholder(inner, "No job names a user. Set a limit with :set limits.anonymous 2");
    }

    let figure = |slots: Option<u64>| slots.map_or("-".into(), thousands);
    let mut grid = GridBuilder::of(rows);
    grid.column(left("user"), &|row| cell(row.name, row.style(theme)));
    grid.column(left("type").drop_priority(1), &|row| {
        cell(job_type_abbreviation(row.job_type), theme.muted)
    });
    grid.column(untitled().drop_priority(2), &|row| match (row.used, row.limit) {
        (Some(used), Some(limit)) => Cell::Bar(Bar::new(Fill::Secondary, used, limit)),
        _ => blank(),
    });
    grid.column(right(context.cluster.words().slots), &|row| {
        cell(format!("{}/{}", figure(row.used), figure(row.limit)), row.style(theme))
    });
    grid.build().draw(canvas, inner);
}
