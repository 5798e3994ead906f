//! The panel that tells a new user which keys to press when the cluster is empty.

use ratatui::layout::Rect;

use crate::console::basics::keymap::Action;
use crate::console::list::context::Context;
use crate::console::widgets::canvas::{Canvas, below};
use crate::console::widgets::columns::{cell, plain, untitled};
use crate::console::widgets::grid_builder::GridBuilder;

pub fn draw_welcome(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let inner = canvas.panel(area, "This cluster is empty");
    let create_on_tab =
        |tab| format!("{} {}", context.key_name(tab), context.key_name(Action::Create));
    let mut grid = GridBuilder::of([
        (
            context.key_name(Action::Create),
            "Add nodes, a zone at a time. The name a[1-4] makes four.",
        ),
        (create_on_tab(Action::Domains), "Then create a domain: a service with replicas."),
        (create_on_tab(Action::Slots), "Or submit a job: tasks, which may wait."),
        (context.key_name(Action::Save), "Save it."),
        (context.key_name(Action::Open), "Or open a file, a sample or a guided tour."),
    ]);
    grid.column(untitled(), &|(keys, _)| cell(keys, context.theme.accent.bold()));
    grid.column(untitled(), &|&(_, advice)| plain(advice));
    grid.build().draw(canvas, below(inner, 1));
}
