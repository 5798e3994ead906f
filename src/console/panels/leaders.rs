//! The Leaders panel: how many domains each node leads.

use ratatui::layout::Rect;

use crate::console::list::context::Context;
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::columns::{Cell, cell, plain, untitled};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::engine::model::table::DomainId;

/// Only this many of the cluster's nodes are considered, since only a few can be shown.
const MAX_NODES: usize = 64;

/// Shows the nodes of the `selected` domain's group. If they do not all fit, its hosts come first.
pub fn draw_leaders(
    canvas: &mut Canvas<'_>,
    context: &Context<'_>,
    area: Rect,
    selected: Option<DomainId>,
) {
    let cluster = context.cluster;
    let inner = canvas.panel(area, "Leaders");
    let height = usize::from(inner.height);
    let mut ids: Vec<_> = cluster.nodes.ids().take(MAX_NODES).collect();
    if let Some(domain) = selected.and_then(|id| cluster.domains.get(id)) {
        ids.retain(|&id| cluster.nodes[id].spec.group == domain.spec.group);
        if ids.len() > height || ids.is_empty() {
            ids.retain(|&id| !domain.is_on(id));
            ids.splice(..0, domain.hosts_from_leader().take(height));
        }
    }

    let mut grid = GridBuilder::of(ids.into_iter().take(height).map(|id| &cluster.nodes[id]));
    let scale = grid.items().map(|node| node.ledger.leaders).max().unwrap_or(0).max(4);
    grid.column(untitled(), &|node| plain(&*node.name));
    grid.column(untitled().drop_priority(1), &|node| {
        Cell::Bar(Bar::new(Fill::Primary, node.ledger.leaders.into(), scale.into()))
    });
    grid.column(untitled(), &|node| cell(node.ledger.leaders.to_string(), context.theme.leader));
    grid.build().draw(canvas, inner);
}
