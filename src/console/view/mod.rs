//! Draws one frame: it lays out the screen, and has each pane, panel and overlay draw itself.

mod arrangement;
mod bands;
mod footer;
mod header;
mod layout;
mod source_label;
mod status_line;

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::console::app::{App, ClickTarget};
use crate::console::list::context::Context;
use crate::console::model::scale::is_small;
use crate::console::overlays::drawer::draw_drawer;
use crate::console::overlays::tour_panel::draw_tour;
use crate::console::panels::allocation_history::draw_allocation_history;
use crate::console::panels::heat_map::draw_heat_map;
use crate::console::panels::holdings::draw_holdings;
use crate::console::panels::if_lost::draw_if_lost;
use crate::console::panels::leaders::draw_leaders;
use crate::console::panels::plan_answer::draw_question_answer;
use crate::console::panes::PaneId;
use crate::console::panes::node_rows::NodeRow;
use crate::console::panes::roll_up::RollUpRow;
use crate::console::view::bands::Panel;
use crate::console::view::footer::draw_footer;
use crate::console::view::header::{draw_header, draw_tab_bar};
use crate::console::view::layout::{Drawer, ScreenLayout};
use crate::console::view::status_line::draw_status_line;
use crate::console::widgets::ascii::replace_with_ascii;
use crate::console::widgets::canvas::Canvas;

pub fn draw_frame(frame: &mut Frame<'_>, app: &mut App) {
    let area = frame.area();
    let layout = prepare(app, area);

    let context = app.context();
    let mut canvas = Canvas::new(frame.buffer_mut(), context.theme);
    canvas.buffer.set_style(area, context.theme.text);
    draw_header(&mut canvas, layout.header, app);
    let mut click_targets = draw_tab_bar(&mut canvas, layout.tab_bar, &context);
    draw_status_line(&mut canvas, layout.status_line, app);
    draw_footer(&mut canvas, layout.footer, app);
    for &(panel, area) in &layout.panels {
        draw_panel(&mut canvas, &context, area, panel, app);
        if let Some(pane) = panel.clicks_select_in() {
            let rows = canvas.row_areas.drain(..);
            click_targets.extend(
                rows.map(|row| (row.area, ClickTarget::Row { pane, position: row.position })),
            );
        }
    }
    match (layout.drawer, &app.dialog, &app.tour) {
        (Some(Drawer::Dialog(area)), Some(dialog), _) => {
            draw_drawer(&mut canvas, &context, area, dialog, &app.verdict)
        }
        (Some(Drawer::Tour(area)), _, Some(tour)) => draw_tour(&mut canvas, area, tour),
        _ => {}
    }
    let scroll = app.popup.as_ref().map_or(0, |popup| popup.draw(&mut canvas, layout.body));

    if let Some(cursor) = canvas.cursor
        && area.contains(cursor)
    {
        frame.set_cursor_position(cursor);
    }
    if app.config.ascii {
        replace_with_ascii(frame.buffer_mut());
    }
    if let Some(popup) = &mut app.popup {
        popup.scroll = scroll;
    }
    app.click_targets = click_targets;
}

/// Lays out the screen, and brings the rows and scroll positions of its panes up to date.
fn prepare(app: &mut App, area: Rect) -> ScreenLayout {
    // The layout depends on the lengths of lists, including some that a large screen shows beside
    // the tab's own panes.
    let mut measured = app.tab_panes();
    measured.retain(|&pane| !pane.is_secondary() || app.should_fill(pane));
    measured.push(PaneId::Nodes);
    if is_small(app.cluster()) {
        measured.extend([PaneId::Domains, PaneId::Jobs, PaneId::Slots]);
    }
    for pane in measured {
        app.refresh_pane(pane);
    }

    let layout = ScreenLayout::new(area, app);
    for &(panel, area) in &layout.panels {
        if let Panel::List(pane) = panel {
            app.refresh_pane(pane);
            app.panes[pane].fit_to(area.height);
        }
    }
    layout
}

/// Draws one panel, giving it the parts of the app that it shows.
fn draw_panel(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect, panel: Panel, app: &App) {
    let panes = &app.panes;
    let focus = app.focused_pane();
    match panel {
        Panel::List(pane) => {
            let has_focus = focus == Some(pane) && !context.has_verdict;
            panes[pane].draw(canvas, context, area, panes[pane].state().viewport, has_focus);
        }
        Panel::Why => app.details.draw(canvas, context, area),
        Panel::UseHistory => app.use_history.draw(canvas, area),
        Panel::HeatMap => {
            draw_heat_map(canvas, context, area, &panes.nodes, focus == Some(PaneId::Nodes))
        }
        Panel::Holdings => match panes.nodes.selection().and_then(NodeRow::id) {
            Some(node) => draw_holdings(canvas, context, area, node),
            None => app.details.draw(canvas, context, area),
        },
        Panel::IfLost => draw_if_lost(canvas, context, area, panes.nodes.selection()),
        Panel::Leaders => {
            draw_leaders(canvas, context, area, panes.domains.selection().and_then(RollUpRow::id))
        }
        Panel::AllocationHistory => draw_allocation_history(canvas, context, area, &panes.shares),
        Panel::QuestionAnswer => draw_question_answer(
            canvas,
            context,
            area,
            panes.questions.selection().copied().unwrap_or(0),
        ),
        Panel::Standalone(draw) => draw(canvas, context, area),
    }
}
