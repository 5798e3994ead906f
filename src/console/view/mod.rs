//! One frame. Only rows that are on the screen are built, so a frame costs the same at any size of
//! cluster.

mod arrangement;
mod ascii;
pub mod bar;
pub mod chart;
mod chrome;
mod editor;
mod finding;
mod footer;
pub mod gauge;
pub mod grid;
mod help;
mod layout;
mod picker;
pub mod plan;
mod plan_chart;
mod popup;
pub mod scene;
mod stack;
mod tour;
mod transcript;
mod verdict;

pub use help::help;
use ratatui::Frame;
pub use transcript::transcript;

use crate::console::app::{App, is_small};
use crate::console::panes::PaneId;
use crate::console::view::scene::Scene;
use crate::console::view::stack::Panel;

pub fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let area = frame.area();
    let own = app.tab_panes().into_iter().filter(|&pane| !pane.is_tucked() || app.wants(pane));
    // A large screen shows these beside a tab's own, and is laid out by their lengths.
    let beside = [PaneId::Domains, PaneId::Jobs, PaneId::Slots]
        .into_iter()
        .filter(|_| is_small(app.cluster()));
    let wanted: Vec<_> = own.chain(beside).collect();
    wanted.into_iter().chain([PaneId::Nodes]).for_each(|pane| app.refresh_list(pane));
    let layout = layout::lay_out(area, app);
    for &(panel, area) in &layout.panels {
        if let Panel::List(pane) = panel {
            app.refresh_list(pane);
            app.panes[pane].fit(area.height);
        }
    }
    let mut scene = Scene::new(app, frame.buffer_mut());
    scene.buffer.set_style(area, scene.theme.text);
    chrome::draw(&mut scene, &layout);
    for &(panel, area) in &layout.panels {
        match panel {
            Panel::List(pane) => scene.app.panes[pane].draw(&mut scene, area),
            Panel::Figure(draw) => draw(&mut scene, area),
        }
    }
    let scroll = popup::draw(&mut scene, layout.body);
    let Scene { targets, cursor, .. } = scene;
    app.targets = targets;
    app.popup.iter_mut().for_each(|popup| popup.scroll = scroll);
    if app.config.ascii {
        ascii::flatten(frame.buffer_mut());
    }
    cursor.filter(|&at| area.contains(at)).into_iter().for_each(|at| frame.set_cursor_position(at));
}
