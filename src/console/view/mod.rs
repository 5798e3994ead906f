//! One frame. Only rows that are on the screen are built, so a frame costs the same at any size of cluster.

mod ascii;
mod bar;
mod bills;
mod capabilities;
mod chrome;
mod domains;
mod editor;
mod grid;
mod heat;
mod help;
mod history;
mod host;
mod jobs;
mod layout;
mod log;
mod nodes;
mod plan;
mod popup;
mod scene;
mod shares;
mod slots;
mod tasks;
mod tour;
mod verdict;

use ratatui::Frame;

pub use help::help;

use super::app::App;
use super::lists::Pane;
use layout::Panel;
use scene::Scene;

pub fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let area = frame.area();
    let wanted: Vec<_> = app.panes().into_iter().filter(|&pane| !pane.is_tucked() || app.wants(pane)).collect();
    wanted.into_iter().chain([Pane::Nodes]).for_each(|pane| app.refresh_list(pane));
    let plan = layout::plan(area, app);
    for &(panel, area) in &plan.panels {
        if let Panel::List(pane) = panel {
            app.refresh_list(pane);
            app.lists[pane].window(usize::from(area.height.saturating_sub(if pane == Pane::Log { 2 } else { 3 })));
        }
    }
    let mut scene = Scene::new(app, frame.buffer_mut());
    scene.buffer.set_style(area, scene.theme.text);
    chrome::draw(&mut scene, &plan);
    for &(panel, area) in &plan.panels {
        match panel {
            Panel::List(Pane::Nodes) => nodes::draw(&mut scene, area),
            Panel::List(Pane::Domains) => domains::draw(&mut scene, area),
            Panel::List(Pane::Slots) => slots::nodes(&mut scene, area),
            Panel::List(Pane::Jobs) => jobs::draw(&mut scene, area),
            Panel::List(Pane::Tasks) => tasks::draw(&mut scene, area),
            Panel::List(Pane::Bills) => bills::draw(&mut scene, area),
            Panel::List(Pane::Capabilities) => capabilities::draw(&mut scene, area),
            Panel::List(Pane::Shares) => shares::draw(&mut scene, area),
            Panel::List(Pane::Log) => log::draw(&mut scene, area),
            Panel::List(Pane::Room) => plan::room(&mut scene, area),
            Panel::List(Pane::Failures) => plan::failures(&mut scene, area),
            Panel::Rebalance => plan::rebalance(&mut scene, area),
            Panel::Heat => heat::draw(&mut scene, area),
            Panel::Leaders => domains::leaders(&mut scene, area),
            Panel::Users => slots::users(&mut scene, area),
            Panel::Shapes => slots::shapes(&mut scene, area),
            Panel::History => history::draw(&mut scene, area),
            Panel::Details => popup::details(&mut scene, area),
            Panel::Host => host::draw(&mut scene, area),
            Panel::Editor => editor::draw(&mut scene, area),
            Panel::Tour => tour::draw(&mut scene, area),
        }
    }
    let scroll = popup::draw(&mut scene, plan.body);
    let Scene { targets, cursor, .. } = scene;
    app.targets = targets;
    app.popup.iter_mut().for_each(|popup| popup.scroll = scroll);
    if app.config.ascii {
        ascii::flatten(frame.buffer_mut());
    }
    cursor.filter(|&at| area.contains(at)).into_iter().for_each(|at| frame.set_cursor_position(at));
}
