//! How many domains each node leads.

use ratatui::layout::Rect;

use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, plain};
use crate::console::view::scene::Scene;
use crate::engine::node::Node;

const MOST_NODES: usize = 64;

/// For the selected domain's hosts first, since with many nodes only a few can be shown.
pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, cluster) = (scene.panel(area, "Leaders"), scene.now);
    let selected =
        scene.app.panes.domains.selection().and_then(|row| cluster.domains.get(row.id()?));
    let group = selected.map(|domain| &domain.spec.group);
    let height = usize::from(inner.height);
    let mut nodes: Vec<_> = cluster
        .nodes
        .iter()
        .take(MOST_NODES)
        .filter(|(_, node)| group.is_none_or(|group| node.spec.group == *group))
        .map(|(id, _)| id)
        .collect();
    if let Some(domain) = selected.filter(|_| nodes.len() > height || nodes.is_empty()) {
        nodes.retain(|&node| !domain.is_on(node));
        nodes.splice(..0, domain.hosts_from_leader().take(height));
    }
    let nodes: Vec<_> = nodes.into_iter().take(height).map(|id| &cluster.nodes[id]).collect();
    let most = nodes.iter().map(|node| node.ledger.leaders).max().unwrap_or(0).max(4);
    let row = |node: &&Node| {
        let leaders = node.ledger.leaders;
        GridRow::of(vec![
            plain(&*node.name),
            Cell::Bar(Bar::new(&[(Ink::Firm, leaders.into())], most.into())),
            cell(leaders.to_string(), scene.theme.leader),
        ])
    };
    let rows = nodes.iter().map(row).collect();
    scene.grid(inner, None, &[("", 0), ("", 1), ("", 0)], rows);
}
