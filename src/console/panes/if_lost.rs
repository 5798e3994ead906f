//! What the loss of the selected node would come to.

use ratatui::layout::Rect;

use crate::console::panes::nodes::NodeRow;
use crate::console::view::scene::Scene;
use crate::report::wording::findings::loss;

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (selected, checkup) =
        (scene.app.panes.nodes.selection(), &scene.app.model.surveys.findings);
    let name = match selected {
        Some(NodeRow::One(id, _)) => &*scene.now.nodes[*id].name,
        Some(NodeRow::Heading(cohort)) => &cohort.label,
        None => "a node",
    };
    let inner = scene.panel(area, &format!("If {name} is lost"));
    let Some(drills) = checkup.value.as_ref().and_then(|checkup| checkup.drills.as_ref()) else {
        return scene.remark(inner, "Losing each node in turn…");
    };
    let failure = match selected {
        Some(NodeRow::One(id, _)) => drills.nodes.iter().find(|failure| failure.nodes == [*id]),
        Some(NodeRow::Heading(cohort)) => {
            let is_same = |nodes: &[_]| {
                nodes.len() == cohort.nodes.len()
                    && nodes.iter().all(|id| cohort.nodes.contains(id))
            };
            drills
                .zones
                .iter()
                .find(|failure| *failure.name == cohort.label && is_same(&failure.nodes))
        }
        None => None,
    };
    match failure {
        Some(failure) => {
            scene.text(inner, &loss(scene.now, failure).lines(), " the Plan tab shows all");
        }
        None => scene.remark(inner, "Select a node that is not down, or a zone."),
    }
}
