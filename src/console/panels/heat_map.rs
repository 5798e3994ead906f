//! The heat map, which shows hundreds of nodes at a glance. Each character stands for one node, or
//! for the worst of a few that are neighbours in the Nodes pane.

use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::console::basics::theme::Theme;
use crate::console::list::context::Context;
use crate::console::list::pane_list::{AnyPaneList, PaneList};
use crate::console::panes::node_rows::{Heat, NodeRow};
use crate::console::panes::nodes::NodesPane;
use crate::console::widgets::canvas::{Canvas, RowArea};
use crate::console::widgets::chart::EIGHTHS;
use crate::console::widgets::text::{legend_entry, span, styled};
use crate::engine::Cluster;
use crate::engine::model::units::Fraction;

struct MapNode {
    /// The position of the node's row in the Nodes pane, or of its heading if that is folded.
    position: usize,
    heat: Heat,
}

fn glyph(heat: Heat, theme: &Theme) -> Span<'static> {
    match heat {
        Heat::Down => span("✗", theme.bad),
        Heat::Overcommitted => span("!", theme.bad),
        Heat::Cordoned => span("⊘", theme.warning),
        Heat::Eighths(eighths) => {
            let usual = if eighths < 4 { theme.task } else { theme.replica };
            let style = theme.fullness_style(Fraction::new(eighths.into(), 8)).unwrap_or(usual);
            span(EIGHTHS[usize::from(eighths.min(7))], style)
        }
    }
}

/// The nodes of the Nodes pane in its order, including those under folded headings.
fn map_nodes(cluster: &Cluster, rows: &[NodeRow]) -> Vec<MapNode> {
    let mut nodes = Vec::new();
    for (position, row) in rows.iter().enumerate() {
        match row {
            NodeRow::Node(_, heat) => nodes.push(MapNode { position, heat: *heat }),
            NodeRow::Section(section) if section.is_open => {}
            NodeRow::Section(section) => {
                let folded = section.nodes.iter().filter_map(|&id| cluster.nodes.get(id));
                nodes
                    .extend(folded.map(|node| MapNode { position, heat: Heat::of(cluster, node) }));
            }
        }
    }
    nodes
}

/// The selected node is pointed out only while the Nodes pane `has_focus`.
pub fn draw_heat_map(
    canvas: &mut Canvas<'_>,
    context: &Context<'_>,
    area: Rect,
    list: &PaneList<NodesPane>,
    has_focus: bool,
) {
    let theme = context.theme;
    let inner = canvas.panel(area, "Fullness");
    if inner.is_empty() {
        return;
    }
    let nodes = map_nodes(context.cluster, list.rows());
    let nodes_per_cell = nodes.len().div_ceil(inner.area() as usize).max(1);
    let shows_selection = has_focus && matches!(list.selection(), Some(NodeRow::Node(..)));

    for (place, neighbours) in inner.positions().zip(nodes.chunks(nodes_per_cell)) {
        let is_selected =
            shows_selection && neighbours.iter().any(|node| node.position == list.state().cursor);
        let worst = neighbours.iter().map(|node| node.heat).max().unwrap_or(Heat::Eighths(0));
        let shown = if is_selected { span("▸", theme.selection) } else { glyph(worst, theme) };
        canvas.buffer[place].set_symbol(&shown.content).set_style(shown.style);
        canvas.row_areas.push(RowArea {
            area: Rect::new(place.x, place.y, 1, 1),
            position: neighbours[0].position,
        });
    }

    let terms = context.cluster.terms();
    let scale = match nodes_per_cell {
        1 => format!("a cell is a {}", terms.node),
        count => format!("a cell is the worst of {count} {}", terms.nodes),
    };
    let mut legend = vec![styled(scale, theme.muted)];
    for (heat, meaning) in [
        (Heat::Eighths(0), "empty"),
        (Heat::Eighths(8), "full"),
        (Heat::Cordoned, "cordoned"),
        (Heat::Down, "down"),
        (Heat::Overcommitted, "over"),
    ] {
        legend.push(legend_entry(glyph(heat, theme), meaning, theme));
    }
    canvas.footnotes(area, legend);
}
