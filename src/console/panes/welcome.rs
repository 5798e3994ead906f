//! What to press, for a cluster that has nothing in it.

use ratatui::layout::Rect;

use crate::console::keymap::Action;
use crate::console::view::grid::{GridRow, cell, plain};
use crate::console::view::scene::{Scene, below};

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let inner = below(scene.panel(area, "This cluster is empty"), 1);
    let key = |action| scene.key(action);
    let then_create = |tab| format!("{} {}", key(tab), key(Action::Create));
    let steps = [
        (key(Action::Create), "Add nodes, a zone at a time. The name a[1-4] makes four."),
        (then_create(Action::Domains), "Then create a domain: a service with replicas."),
        (then_create(Action::Slots), "Or submit a job: tasks, which may wait."),
        (key(Action::Save), "Save it."),
        (key(Action::Open), "Or open a file, a sample or a guided tour."),
    ];
    let rows = steps.map(|(keys, words)| {
        GridRow::of(vec![cell(keys, scene.theme.accent.bold()), plain(words)])
    });
    scene.grid(inner, None, &[("", 0), ("", 0)], rows.into());
}
