//! Which panel goes where, for a tab and a size of terminal.

use ratatui::layout::Rect;

use super::scene::Scene;
use crate::console::app::App;
use crate::console::editor::Editor;
use crate::console::panes::{PaneId, heat, history, host, leaders, rebalance, shape_room, users, why};
use crate::console::tabs::Tab;

/// With this many nodes, a heat map says more than the few that a list can show.
const HEAT_FROM: usize = 100;
const WIDE: u16 = 120;

#[derive(Clone, Copy)]
pub enum Panel {
    List(PaneId),
    /// One with no rows to select.
    Figure(fn(&mut Scene<'_>, Rect)),
}

pub struct Plan {
    pub header: Rect,
    pub tabs: Rect,
    pub body: Rect,
    pub status: Rect,
    pub footer: Rect,
    pub panels: Vec<(Panel, Rect)>,
}

/// Panels side by side, each with its weight, and the least and the best height for them.
struct Band {
    panels: Vec<(Panel, u16)>,
    least: u16,
    best: u16,
}

fn band(panels: &[(Panel, u16)], least: u16, best: usize) -> Band {
    let best = best.try_into().unwrap_or(u16::MAX);
    Band { panels: panels.to_vec(), least: least.min(best), best }
}

/// Bands get their least in order, for as long as there is room; then grow by turns to their best. `filler` takes the rest.
fn stack(area: Rect, mut bands: Vec<Band>, filler: usize) -> Vec<(Panel, Rect)> {
    bands.retain(|band| !band.panels.is_empty());
    let mut left = area.height;
    let mut heights: Vec<u16> = Vec::new();
    for band in &bands {
        heights.push(if band.least <= left || heights.is_empty() { band.least.min(left) } else { 0 });
        left -= heights[heights.len() - 1];
    }
    let growing = |heights: &[u16]| {
        (0..bands.len())
            .filter(|&at| heights[at] > 0 && heights[at] < bands[at].best)
            .min_by_key(|&at| heights[at] - bands[at].least.min(heights[at]))
    };
    while let Some(at) = growing(&heights).filter(|_| left > 0) {
        (heights[at], left) = (heights[at] + 1, left - 1);
    }
    if let Some(height) = heights.iter_mut().take(filler.saturating_add(1)).rfind(|height| **height > 0) {
        *height += left;
    }
    let (mut placed, mut y) = (Vec::new(), area.y);
    for (band, height) in bands.iter().zip(heights).filter(|&(_, height)| height > 0) {
        let (total, mut before) = (band.panels.iter().map(|&(_, weight)| u32::from(weight)).sum::<u32>(), 0);
        for &(panel, weight) in &band.panels {
            let [left, right] =
                [before, before + u32::from(weight)].map(|edge| area.x + (u32::from(area.width) * edge / total) as u16);
            placed.push((panel, Rect::new(left, y, right - left, height)));
            before += u32::from(weight);
        }
        y += height;
    }
    placed
}

struct Sizes<'a> {
    app: &'a App,
    is_wide: bool,
}

const LAST: usize = usize::MAX;

impl Sizes<'_> {
    /// The height at which all of the longest of some lists shows, with room for the row that a preview adds.
    fn full(&self, panes: &[(Panel, u16)]) -> usize {
        let cluster = self.app.cluster();
        let rows = |panel: Panel| match panel {
            Panel::List(PaneId::Nodes | PaneId::Slots) => cluster.nodes.len(),
            Panel::List(pane) => self.app.panes[pane].len() + usize::from(self.app.editor.is_some()),
            Panel::Figure(_) => 0,
        };
        panes.iter().map(|&(panel, _)| rows(panel)).max().unwrap_or(0).max(2) + 3
    }

    fn lists(&self, panels: &[(Panel, u16)], least: u16) -> Band {
        band(panels, least, self.full(panels))
    }

    fn shown(&self, panels: &[(PaneId, u16)]) -> Vec<(Panel, u16)> {
        let panes = self.app.tab_panes();
        panels
            .iter()
            .filter(|(pane, _)| panes.contains(pane))
            .map(|&(pane, weight)| (Panel::List(pane), weight))
            .collect()
    }

    fn heat(&self, width: u16) -> Band {
        let nodes = self.app.panes.nodes.rows.len();
        let panels: &[_] =
            if self.app.cluster().nodes.len() >= HEAT_FROM { &[(Panel::Figure(heat::draw), 1)] } else { &[] };
        band(
            panels,
            4,
            (nodes.div_ceil(usize::from(width.max(5) - 4)) + 2)
                .clamp(3, if self.app.tab == Tab::Nodes { 22 } else { 8 }),
        )
    }

    fn overview(&self, area: Rect) -> (Vec<Band>, usize) {
        let log = if self.is_wide {
            vec![(Panel::Figure(why::draw), 11), (Panel::List(PaneId::Log), 9)]
        } else {
            vec![(Panel::List(PaneId::Log), 1)]
        };
        let (top, work) = (
            self.shown(&[(PaneId::Nodes, 11), (PaneId::Domains, 9)]),
            self.shown(&[(PaneId::Jobs, 11), (PaneId::Shares, 9)]),
        );
        let mut bands =
            vec![self.lists(&top, 10), self.lists(&work, 7), band(&log, 3, if area.height > 30 { 10 } else { 5 })];
        let filler = bands.iter().filter(|band| !band.panels.is_empty()).count() - 1;
        if area.height > 36 {
            bands.push(self.heat(area.width));
            bands.extend(
                (!self.app.cluster().consumers.is_empty()).then(|| band(&[(Panel::Figure(history::draw), 1)], 8, 14)),
            );
        }
        (bands, filler)
    }

    /// The bands of the tab, and which of them takes spare height.
    fn tab(&self, area: Rect) -> (Vec<Band>, usize) {
        let list = |pane| [(Panel::List(pane), 1)];
        let beside =
            |panel: Panel, other: Panel| if self.is_wide { vec![(panel, 3), (other, 2)] } else { vec![(panel, 1)] };
        let details = |panels: &[(Panel, u16)]| band(panels, 7, 12);
        let nodes = band(&list(PaneId::Nodes), 9, self.full(&list(PaneId::Nodes)).min(16));
        match self.app.tab {
            Tab::Overview => self.overview(area),
            Tab::Nodes => (
                vec![
                    self.lists(&list(PaneId::Nodes), 8),
                    self.heat(area.width),
                    details(&beside(Panel::Figure(why::draw), Panel::List(PaneId::Log))),
                ],
                LAST,
            ),
            Tab::Domains if self.is_wide => {
                let (why, log) = (
                    details(&[(Panel::Figure(why::draw), 3), (Panel::Figure(leaders::draw), 1)]),
                    band(&list(PaneId::Log), 5, 5),
                );
                (vec![self.lists(&list(PaneId::Domains), area.height / 2), why, nodes, log], LAST)
            }
            Tab::Plan if self.is_wide => {
                let (failures, room) = (
                    [(Panel::List(PaneId::Failures), 3), (Panel::Figure(why::draw), 2)],
                    [(Panel::List(PaneId::Room), 3), (Panel::Figure(rebalance::draw), 2)],
                );
                (vec![self.lists(&failures, 10), band(&room, 8, self.full(&room).max(16)), nodes], LAST)
            }
            Tab::Domains => (
                vec![
                    self.lists(&list(PaneId::Domains), 8),
                    details(&[(Panel::Figure(why::draw), 3), (Panel::Figure(leaders::draw), 1)]),
                ],
                LAST,
            ),
            Tab::Slots
                if self.is_wide
                    && area.height > 36
                    && self.app.wants(PaneId::Tasks)
                    && self.app.wants(PaneId::Bills) =>
            {
                let usage = [(Panel::List(PaneId::Tasks), 1), (Panel::List(PaneId::Bills), 1)];
                let small = band(
                    &[
                        (Panel::Figure(why::draw), 6),
                        (Panel::Figure(shape_room::draw), 4),
                        (Panel::Figure(users::draw), 2),
                    ],
                    8,
                    12,
                );
                (
                    vec![
                        self.lists(&list(PaneId::Jobs), 6),
                        self.lists(&list(PaneId::Slots), 6),
                        self.lists(&usage, 8),
                        small,
                    ],
                    2,
                )
            }
            Tab::Shares if self.is_wide && area.height > 36 && self.app.wants(PaneId::Capabilities) => {
                let under = band(
                    &[(Panel::List(PaneId::Capabilities), 1), (Panel::Figure(why::draw), 1)],
                    10,
                    self.full(&list(PaneId::Capabilities)).max(12),
                );
                (
                    vec![
                        self.lists(&list(PaneId::Shares), area.height / 2),
                        band(&[(Panel::Figure(history::draw), 1)], 8, 26),
                        under,
                    ],
                    1,
                )
            }
            Tab::Slots | Tab::Shares if let Some(pane) = self.app.pane().filter(|pane| pane.is_tucked()) => {
                let main = self.app.tab_panes()[0];
                (
                    vec![
                        band(&list(main), 6, self.full(&list(main)).min(usize::from(area.height / 3))),
                        band(&list(pane), 6, 6),
                    ],
                    LAST,
                )
            }
            Tab::Slots => {
                let small = band(&[(Panel::Figure(shape_room::draw), 3), (Panel::Figure(users::draw), 2)], 6, 14);
                (
                    vec![
                        self.lists(&list(PaneId::Jobs), 6),
                        self.lists(&list(PaneId::Slots), 6),
                        small,
                        details(&[(Panel::Figure(why::draw), 1)]),
                    ],
                    LAST,
                )
            }
            Tab::Shares => (
                vec![
                    self.lists(&list(PaneId::Shares), (area.height / 2).max(8)),
                    band(&[(Panel::Figure(history::draw), 1)], 5, 26),
                    band(&[(Panel::Figure(why::draw), 1)], 8, 12),
                ],
                LAST,
            ),
            Tab::Plan => (
                vec![
                    self.lists(&list(PaneId::Failures), 7),
                    self.lists(&list(PaneId::Room), 7),
                    band(&[(Panel::Figure(rebalance::draw), 1)], 3, 3),
                ],
                LAST,
            ),
            Tab::Host => (vec![band(&[(Panel::Figure(host::draw), 1)], 1, 1)], LAST),
        }
    }

    /// With little height left, the bars that a command moves come first.
    fn bars(&self) -> Vec<(Panel, u16)> {
        match self.app.tab {
            Tab::Slots => vec![(Panel::List(PaneId::Slots), 1), (Panel::List(PaneId::Jobs), 1)],
            Tab::Shares => vec![(Panel::List(PaneId::Shares), 1)],
            Tab::Nodes => vec![(Panel::List(PaneId::Nodes), 1)],
            _ if self.app.cluster().domains.is_empty() && !self.app.cluster().jobs.is_empty() => {
                vec![(Panel::List(PaneId::Nodes), 11), (Panel::List(PaneId::Jobs), 9)]
            }
            _ => vec![(Panel::List(PaneId::Nodes), 11), (Panel::List(PaneId::Domains), 9)],
        }
    }
}

pub fn plan(area: Rect, app: &App) -> Plan {
    let mut rest = area;
    let mut take = |rows: u16, from_top: bool| {
        let rows = rows.min(rest.height);
        rest.height -= rows;
        let y = if from_top { rest.y } else { rest.bottom() };
        rest.y += if from_top { rows } else { 0 };
        Rect { y, height: rows, ..area }
    };
    let (header, status) = (take((area.height > 8).into(), true), take(1, false));
    let (tabs, footer) = (take((area.height > 4).into(), true), take((area.height > 6).into(), false));
    // The footer is the last line, and the status line stands above it.
    let (status, footer) = if footer.height > 0 { (footer, status) } else { (status, footer) };
    let is_editing = app.editor.as_ref().is_some_and(|editor| !matches!(editor, Editor::Filter(..)));
    let tour = app.tour.as_ref().filter(|_| !is_editing);
    let drawer = if is_editing {
        Some(Panel::Figure(super::editor::draw))
    } else {
        tour.map(|_| Panel::Figure(super::tour::draw))
    };
    let body = Rect { y: tabs.bottom(), height: status.y - tabs.bottom(), ..area };
    let height = match tour {
        Some(tour) => super::tour::height(tour.step(), body),
        None if matches!(app.editor, Some(Editor::Replace { .. })) => 5,
        None => (body.height / 2 + 1).clamp(5, 16),
    };
    let drawer = drawer.map(|panel| (panel, take(height, false)));
    let sizes = Sizes { app, is_wide: area.width >= WIDE };
    let bars = sizes.bars();
    let (bands, filler) = match app.pane() {
        _ if rest.height < 4 => (Vec::new(), LAST),
        _ if is_editing && area.width < 80 => (vec![band(&bars[..1], 1, 1)], LAST),
        _ if is_editing && (rest.height < 20 || matches!(app.tab, Tab::Domains | Tab::Plan | Tab::Host)) => {
            (vec![band(&bars, 1, 1)], LAST)
        }
        Some(pane) if tour.is_some() && rest.height < 16 && pane.is_tucked() => {
            (vec![band(&[(Panel::List(pane), 1)], 1, 1)], LAST)
        }
        _ if tour.is_some()
            && rest.height < 16
            && area.width >= 80
            && matches!(app.tab, Tab::Overview | Tab::Slots) =>
        {
            (vec![band(&bars, 1, 1)], LAST)
        }
        Some(pane) if area.width < 80 || area.height < 24 => (vec![band(&[(Panel::List(pane), 1)], 1, 1)], LAST),
        _ => sizes.tab(rest),
    };
    Plan { header, tabs, body, status, footer, panels: stack(rest, bands, filler).into_iter().chain(drawer).collect() }
}
