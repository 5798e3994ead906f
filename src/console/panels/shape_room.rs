//! The panel that says how many more tasks of each shape fit.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::list::context::{Context, title_with_age};
use crate::console::panes::room::headroom_caveats;
use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::columns::{cell, left, plain, right, untitled};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::console::widgets::text::abbreviate;
use crate::plan::fit::Unit;
use crate::report::answers::fit::{fit_count, stranded};
use crate::report::listings::shapes::meaning;

pub fn draw_shape_room(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let theme = context.theme;
    let analysis = &context.model.analyses.headroom;
    let inner =
        canvas.panel(area, &title_with_age("Shapes that still fit", analysis.older_since()));
    let Some(counts) = analysis.value() else {
        return canvas.placeholder(inner, "Counting…");
    };
    let shapes = counts.iter().filter(|count| matches!(count.unit, Unit::Job(_)));
    let mut grid = GridBuilder::of(shapes.take(inner.height.into()));
    grid.column(left("shape"), &|count| plain(&*count.name));
    grid.column(untitled().drop_priority(1), &|count| cell(meaning(&count.name), theme.muted));
    grid.column(right("more"), &|count| {
        let style = if count.fit.count == Some(0) { theme.warning } else { Style::new() };
        cell(fit_count(&count.fit), style)
    });
    grid.column(right("left unusable").drop_priority(2), &|count| {
        cell(abbreviate(&stranded(&count.fit)), theme.muted)
    });
    grid.build().draw(canvas, inner);
    canvas.footnotes(area, headroom_caveats(context));
}
