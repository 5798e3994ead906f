//! The parts of the screen: the lines around the panes, a drawer for a form or a tour, and what is
//! left for the tab.

use ratatui::layout::Rect;

use crate::console::app::App;
use crate::console::editor::Editor;
use crate::console::tabs::Tab;
use crate::console::view::arrangement::Arranger;
use crate::console::view::stack::{Band, Panel, stack};

pub struct Layout {
    pub header: Rect,
    pub tabs: Rect,
    pub body: Rect,
    pub status: Rect,
    pub footer: Rect,
    pub panels: Vec<(Panel, Rect)>,
}

fn panels(area: Rect, app: &App, is_small: bool, is_editing: bool) -> Vec<(Panel, Rect)> {
    let arranger = Arranger { app, area };
    let (bars, only) =
        (arranger.bars(), |panels: &[(Panel, u16)]| stack(area, vec![Band::new(panels, 1, 1)]));
    let is_crowded_by_tour = app.tour.is_some() && area.height < 16;
    match app.pane() {
        _ if area.height < 4 => Vec::new(),
        _ if is_editing && area.width < 80 => only(&bars[..1]),
        _ if is_editing
            && (area.height < 20 || matches!(app.tab, Tab::Plan | Tab::Host | Tab::Setup)) =>
        {
            only(&bars)
        }
        Some(pane) if is_crowded_by_tour && pane.is_tucked() => only(&[(Panel::List(pane), 1)]),
        _ if is_crowded_by_tour
            && area.width >= 80
            && matches!(app.tab, Tab::Overview | Tab::Slots) =>
        {
            only(&bars)
        }
        Some(pane) if is_small => only(&[(Panel::List(pane), 1)]),
        None => stack(area, arranger.tab()),
        Some(pane) => {
            let bands = arranger.tab();
            let placed = stack(area, bands.clone());
            if is_editing
                || placed
                    .iter()
                    .any(|&(panel, _)| matches!(panel, Panel::List(shown) if shown == pane))
            {
                return placed;
            }
            // The pane in focus found no room, so it takes the place of all but the first.
            let first = bands.into_iter().take(1).map(|band| Band {
                least: band.least.min(6),
                best: band.best.min(area.height / 3),
                ..band
            });
            stack(area, first.chain([arranger.list(pane, 6)]).collect())
        }
    }
}

pub fn lay_out(area: Rect, app: &App) -> Layout {
    let mut rest = area;
    let mut take = |rows: u16, from_top: bool| {
        let rows = rows.min(rest.height);
        rest.height -= rows;
        let y = if from_top { rest.y } else { rest.bottom() };
        rest.y += if from_top { rows } else { 0 };
        Rect { y, height: rows, ..area }
    };
    let (header, status) = (take((area.height > 8).into(), true), take(1, false));
    let (tabs, footer) =
        (take((area.height > 4).into(), true), take((area.height > 6).into(), false));
    // The footer is the last line, and the status line stands above it.
    let (status, footer) = if footer.height > 0 { (footer, status) } else { (status, footer) };
    let is_editing =
        app.editor.as_ref().is_some_and(|editor| !matches!(editor, Editor::Filter(..)));
    let tour = app.tour.as_ref().filter(|_| !is_editing);
    let drawer = if is_editing {
        Some(Panel::Figure(super::editor::draw))
    } else {
        tour.map(|_| Panel::Figure(super::tour::draw))
    };
    let body = Rect { y: tabs.bottom(), height: status.y - tabs.bottom(), ..area };
    let height = match (tour, &app.editor) {
        (Some(tour), _) => crate::console::view::tour::height(tour.step(), body),
        (_, Some(Editor::Replace { .. })) => 5,
        (_, Some(Editor::Picker(picker))) => crate::console::view::picker::height(picker, body),
        (_, Some(editor)) if editor.is_of_plan() => (body.height * 3 / 5).clamp(5, 20),
        _ => (body.height / 2 + 1).clamp(5, 16),
    };
    let drawer = drawer.map(|panel| (panel, take(height, false)));
    let mut panels = panels(rest, app, area.width < 80 || area.height < 24, is_editing);
    panels.extend(drawer);
    Layout { header, tabs, body, status, footer, panels }
}
