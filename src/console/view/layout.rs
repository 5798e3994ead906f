//! Divides the screen into the header, the tab bar, the panels, the drawer, the status line and the
//! footer.

use ratatui::layout::{Margin, Rect};

use crate::console::app::App;
use crate::console::basics::tab::Tab;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::drawer::drawer_height;
use crate::console::overlays::tour_panel::tour_height;
use crate::console::view::arrangement::Arranger;
use crate::console::view::bands::{Band, Panel, stack_bands};
use crate::console::widgets::canvas::below;

/// Below this size, a tab shows only the pane in focus.
const FULL_WIDTH: u16 = 80;
const FULL_HEIGHT: u16 = 24;

/// The area under the panels, and what it holds.
#[derive(Clone, Copy)]
pub enum Drawer {
    Dialog(Rect),
    Tour(Rect),
}

pub struct ScreenLayout {
    pub header: Rect,
    pub tab_bar: Rect,
    /// The area that the panels and the drawer share.
    pub body: Rect,
    pub panels: Vec<(Panel, Rect)>,
    pub drawer: Option<Drawer>,
    pub status_line: Rect,
    pub footer: Rect,
}

/// Cuts up to `rows` rows off the top of `rest`, and returns them.
fn cut_top(rest: &mut Rect, rows: u16) -> Rect {
    let top = Rect { height: rows.min(rest.height), ..*rest };
    *rest = below(*rest, rows.into());
    top
}

/// Cuts up to `rows` rows off the bottom of `rest`, and returns them.
fn cut_bottom(rest: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(rest.height);
    rest.height -= height;
    Rect { y: rest.bottom(), height, ..*rest }
}

/// Leaves one column free at each side, if there is room.
fn inset(line: Rect) -> Rect {
    if line.width > 2 { line.inner(Margin::new(1, 0)) } else { line }
}

impl ScreenLayout {
    pub fn new(screen: Rect, app: &App) -> Self {
        // A very low screen loses its header first, then its footer, and then its tab bar.
        let mut rest = screen;
        let header = inset(cut_top(&mut rest, (screen.height > 8).into()));
        let tab_bar = inset(cut_top(&mut rest, (screen.height > 4).into()));
        let footer = inset(cut_bottom(&mut rest, (screen.height > 6).into()));
        let status_line = inset(cut_bottom(&mut rest, 1));
        let body = rest;

        let dialog = app.dialog.as_ref().filter(|dialog| !matches!(dialog, Dialog::Filter(..)));
        let drawer = match (dialog, &app.tour) {
            (Some(dialog), _) => {
                Some(Drawer::Dialog(cut_bottom(&mut rest, drawer_height(dialog, body))))
            }
            (None, Some(tour)) => {
                Some(Drawer::Tour(cut_bottom(&mut rest, tour_height(tour.step(), body))))
            }
            (None, None) => None,
        };
        let is_small_screen = screen.width < FULL_WIDTH || screen.height < FULL_HEIGHT;
        let panels = place_panels(rest, app, is_small_screen, dialog.is_some());
        Self { header, tab_bar, body, panels, drawer, status_line, footer }
    }
}

/// Chooses the panels that `area` has room for, and places them.
fn place_panels(
    area: Rect,
    app: &App,
    is_small_screen: bool,
    has_dialog: bool,
) -> Vec<(Panel, Rect)> {
    let Some(focused) = app.focused_pane() else { return Vec::new() };
    if area.height < 4 {
        return Vec::new();
    }
    let arranger = Arranger { app, area };
    let only = |panels: &[(Panel, u16)]| stack_bands(area, vec![Band::new(panels, 1, 1)]);
    let only_focused = || only(&[(Panel::List(focused), 1)]);
    let preview_panels = arranger.preview_panels();

    if has_dialog {
        let tab_shows_no_preview = matches!(app.tab, Tab::Plan | Tab::Host | Tab::Setup);
        if area.width < FULL_WIDTH {
            return only(&preview_panels[..1]);
        }
        if area.height < 20 || tab_shows_no_preview {
            return only(&preview_panels);
        }
    }
    let is_squeezed_by_tour = app.tour.is_some() && area.height < 16;
    if is_squeezed_by_tour {
        if focused.is_secondary() {
            return only_focused();
        }
        if area.width >= FULL_WIDTH && matches!(app.tab, Tab::Overview | Tab::Slots) {
            return only(&preview_panels);
        }
    }
    if is_small_screen {
        return only_focused();
    }

    let mut bands = arranger.bands();
    let placed = stack_bands(area, bands.clone());
    let shows_focused =
        placed.iter().any(|&(panel, _)| matches!(panel, Panel::List(pane) if pane == focused));
    if shows_focused || has_dialog {
        return placed;
    }
    // The pane in focus found no room, so it replaces every band but the first.
    bands.truncate(1);
    for first in &mut bands {
        first.min_height = first.min_height.min(6);
        first.ideal_height = first.ideal_height.min(area.height / 3);
    }
    bands.push(arranger.list(focused, 6));
    stack_bands(area, bands)
}
