//! Hundreds of nodes at a glance: one cell for each, or for the worst of a few neighbours.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::console::app::Target;
use crate::console::panes::PaneId;
use crate::console::panes::nodes::{NodeRow, part};
use crate::console::theme::Theme;
use crate::console::view::chart::LEVELS;
use crate::console::view::scene::{Scene, span};
use crate::engine::Cluster;
use crate::engine::ledger::Resource;
use crate::engine::node::{Node, NodeState};
use crate::engine::units::Fraction;

/// What the map shows of a node. The order is that of what most needs to be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heat {
    /// In eighths.
    Full(u8),
    Cordoned,
    Overcommitted,
    Down,
}

impl Heat {
    pub fn of(cluster: &Cluster, node: &Node) -> Self {
        match node.spec.state {
            NodeState::Down => Self::Down,
            _ if cluster.overcommitted(node) => Self::Overcommitted,
            NodeState::Cordoned => Self::Cordoned,
            NodeState::Up => {
                Self::Full(node.fullness().max(part(node, Resource::Slots)).of(8).min(8) as u8)
            }
        }
    }
}

fn look(heat: Heat, theme: &Theme) -> (&'static str, ratatui::style::Style) {
    match heat {
        Heat::Down => ("✗", theme.bad),
        Heat::Overcommitted => ("!", theme.bad),
        Heat::Cordoned => ("⊘", theme.warning),
        Heat::Full(eighths) => (
            LEVELS[usize::from(eighths.min(7))],
            theme.level(Fraction::new(eighths.into(), 8)).unwrap_or(if eighths < 4 {
                theme.task
            } else {
                theme.replica
            }),
        ),
    }
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, list, theme) = (scene.panel(area, "Fullness"), &scene.app.panes.nodes, scene.theme);
    let (width, cells) = (usize::from(inner.width), inner.area() as usize);
    if cells == 0 {
        return;
    }
    // A folded heading stands for its nodes.
    let heats = list.rows.iter().enumerate().flat_map(|(at, row)| {
        let (own, folded) = match row {
            NodeRow::One(_, heat) => (Some(*heat), &[][..]),
            NodeRow::Heading(cohort) => {
                (None, if cohort.is_open { &[] } else { &cohort.nodes[..] })
            }
        };
        let folded =
            folded.iter().filter_map(|&id| Some(Heat::of(scene.now, scene.now.nodes.get(id)?)));
        own.into_iter().chain(folded).map(move |heat| (at, heat))
    });
    let heats: Vec<_> = heats.collect();
    let each = heats.len().div_ceil(cells).max(1);
    for (y, row) in heats.chunks(each * width).enumerate() {
        for (x, nodes) in row.chunks(each).enumerate() {
            let ((glyph, style), first) = (
                look(nodes.iter().map(|&(_, heat)| heat).max().unwrap_or(Heat::Full(0)), theme),
                nodes[0].0,
            );
            let is_selected = scene.app.pane() == Some(PaneId::Nodes)
                && list.selection().is_some_and(|row| row.id().is_some())
                && nodes.iter().any(|&(at, _)| at == list.state.cursor);
            scene.buffer[(inner.x + x as u16, inner.y + y as u16)]
                .set_symbol(if is_selected { "▸" } else { glyph })
                .set_style(if is_selected { theme.selection } else { style });
            scene.targets.extend(scene.app.config.mouse.then(|| {
                (
                    Rect::new(inner.x + x as u16, inner.y + y as u16, 1, 1),
                    Target::Row(PaneId::Nodes, first),
                )
            }));
        }
    }
    let scale = if each == 1 {
        "a cell is a node".into()
    } else {
        format!("a cell is the worst of {each} nodes")
    };
    let entry = |heat, words: &str| {
        Line::from(vec![
            span(look(heat, theme).0, look(heat, theme).1),
            span(format!(" {words}"), theme.muted),
        ])
        .spans
    };
    scene.footnote(
        area,
        vec![
            vec![span(scale, theme.muted)],
            entry(Heat::Full(0), "empty"),
            entry(Heat::Full(8), "full"),
            entry(Heat::Cordoned, "cordoned"),
            entry(Heat::Down, "down"),
            entry(Heat::Overcommitted, "over"),
        ],
    );
}
