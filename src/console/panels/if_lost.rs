//! The panel that says what the loss of the selected node or zone would do.

use ratatui::layout::Rect;

use crate::console::list::context::{Context, title_with_age};
use crate::console::panes::node_rows::NodeRow;
use crate::console::widgets::canvas::Canvas;
use crate::engine::Cluster;
use crate::plan::findings::Drills;
use crate::plan::survive::Failure;
use crate::report::wording::findings::loss;

/// The simulated failure for a row of the Nodes pane. A section has one only if it is exactly a
/// zone. The drills may be of an older cluster than the row, so nodes are matched by name.
fn drill_for<'a>(drills: &'a Drills, cluster: &Cluster, row: &NodeRow) -> Option<&'a Failure> {
    match row {
        NodeRow::Node(id, _) => {
            drills.nodes.iter().find(|failure| failure.name == cluster.nodes[*id].name)
        }
        NodeRow::Section(section) => drills.zones.iter().find(|zone| {
            let is_in_zone = |&id| cluster.nodes[id].spec.zone.as_ref() == Some(&zone.name);
            *zone.name == section.label
                && zone.nodes.len() == section.nodes.len()
                && section.nodes.iter().all(is_in_zone)
        }),
    }
}

pub fn draw_if_lost(
    canvas: &mut Canvas<'_>,
    context: &Context<'_>,
    area: Rect,
    selected: Option<&NodeRow>,
) {
    let terms = context.cluster.terms();
    let any_node = terms.translate("a node");
    let name = match selected {
        Some(NodeRow::Node(id, _)) => &*context.cluster.nodes[*id].name,
        Some(NodeRow::Section(section)) => &section.label,
        None => &any_node,
    };
    let older_since = context.model.analyses.checkup.older_since();
    let inner = canvas.panel(area, &title_with_age(&format!("If {name} is lost"), older_since));
    let Some((drilled, drills)) = context.model.drills() else {
        return canvas.placeholder(inner, &terms.translate("Losing each node in turn…"));
    };
    if let Some(failure) = selected.and_then(|row| drill_for(drills, context.cluster, row)) {
        canvas.text(inner, &loss(drilled, failure).lines(), " the Plan tab shows all");
    } else {
        canvas.placeholder(inner, &terms.translate("Select a node that is not down, or a zone."));
    }
}
