//! The nodes, with memory and thread bars split by what holds them.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::bar::{Bar, Ink};
use super::grid::{Cell, GridRow, cell, minor, plain, terse};
use super::scene::{Scene, span};
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::console::verdict::State;
use crate::engine::diagnosis::{Scope, Shortage};
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::{Node, NodeState};
use crate::engine::settings::{DEFAULT, Keyword};
use crate::engine::table::NodeId;
use crate::engine::units::narrow;
use crate::report::figures::part_of;
use crate::report::listings::{blank_zero, node_state};
use crate::report::refusal::cause_words;

/// A node as it is and as a preview would leave it. Under a refusal: what would land on it, or why nothing can.
pub struct Seen<'a> {
    pub now: Option<&'a Node>,
    pub node: &'a Node,
    lands: Amounts,
    pub verdict: Option<Result<(), String>>,
    is_gone: bool,
}

impl<'a> Scene<'a> {
    fn shortage(&self) -> Option<&'a Shortage> {
        match self.app.verdict.state() {
            State::Refused { shortage, .. } if self.app.verdict.chosen.is_none() => {
                shortage.as_deref().filter(|shortage| shortage.scope == Scope::Group)
            }
            _ => None,
        }
    }

    pub fn visible_nodes(&self, pane: Pane) -> Vec<(Option<usize>, NodeId, Seen<'a>)> {
        let (shortage, rows) = (
            self.shortage(),
            self.visible(pane, self.previewed().filter_map(|name| self.then.nodes.id(name)).map(Row::Node)),
        );
        let placer = shortage.map(|shortage| (shortage, shortage.placer()));
        let seen = |(at, row)| {
            let Row::Node(id) = row else { return None };
            let (now, then) = (self.now.nodes.get(id), self.then.nodes.get(id));
            let judged = placer.as_ref().and_then(|(shortage, placer)| {
                let node = shortage.at.nodes.get(id).filter(|node| node.spec.group == *shortage.need.group())?;
                let is_judged = shortage.in_scope(id) || !matches!(shortage.scope, Scope::InPlace { .. });
                is_judged.then(|| (shortage.causes(placer, id), placer.holds(node)))
            });
            let verdict =
                judged.as_ref().map(|(causes, _)| causes.first().map_or(Ok(()), |cause| Err(cause_words(cause))));
            let lands = judged.filter(|(causes, _)| causes.is_empty()).map(|(_, holds)| holds).unwrap_or_default();
            Some((at, id, Seen { now, node: then.or(now)?, lands, verdict, is_gone: then.is_none() }))
        };
        rows.into_iter().filter_map(seen).collect()
    }

    pub fn node_name(&self, seen: &Seen<'_>) -> Cell {
        let (tone, state) = node_state(self.then, seen.node);
        let mark = match state {
            "down" => "✗ ",
            "cordoned" => "⊘ ",
            "overcommitted" => "! ",
            _ if seen.is_gone => "✗ ",
            _ => "",
        };
        let style = if seen.now.is_none() || seen.is_gone { self.theme.ghost } else { self.theme.tone(tone) };
        Cell::Text(Line::from(vec![span(mark, style), span(&*seen.node.name, style)]))
    }

    /// The bar of one resource, and its figures.
    pub fn gauge(&self, seen: &Seen<'_>, r: Resource, is_narrow: bool) -> [Cell; 2] {
        let holders = |node: &Node| {
            [node.spec.reserved()[r], narrow(node.ledger.by_replicas[r]), narrow(node.ledger.by_tasks[r])]
        };
        let (now, mut then) =
            (seen.now.map(holders).unwrap_or_default(), if seen.is_gone { [0; 3] } else { holders(seen.node) });
        then[1] = then[1].saturating_add(seen.lands[r]);
        let (used, capacity) = (then.into_iter().fold(0, u64::saturating_add), seen.node.capacity[r]);
        let figures = part_of(r, used, capacity);
        let style = match () {
            () if now != then => self.theme.ghost,
            () if used > capacity => self.theme.bad,
            () if seen.node.spec.state == NodeState::Down => self.theme.muted,
            () => Style::new(),
        };
        [
            Cell::Bar(Bar::changing(&[Ink::Reserved, Ink::Firm, Ink::Fluid], &now, &then, capacity)),
            cell(if is_narrow { terse(&figures) } else { figures }, style),
        ]
    }

    /// Under a refusal: a mark for each node, and the first test that it fails.
    pub fn verdict_cells(&self, seen: &Seen<'_>) -> [Cell; 2] {
        match &seen.verdict {
            Some(Ok(())) => [cell("✓", self.theme.good), cell("fits", self.theme.good)],
            Some(Err(cause)) => [cell("✗", self.theme.bad), cell(cause.clone(), self.theme.bad)],
            None => [plain(""), plain("")],
        }
    }

    pub fn holder_legend(&self, has_reserved: bool) -> Vec<Vec<ratatui::text::Span<'static>>> {
        let is_previewing = self.app.verdict.preview().is_some() || self.shortage().is_some();
        let inks = [
            (Ink::Ghost, "would land", is_previewing),
            (Ink::Firm, "replicas", !self.now.domains.is_empty()),
            (Ink::Fluid, "tasks", !self.now.jobs.is_empty()),
            (Ink::Reserved, "reserved", has_reserved),
        ];
        inks.into_iter().filter(|&(.., shown)| shown).map(|(ink, words, _)| ink.legend(self.theme, words)).collect()
    }
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, seen) = (scene.list_frame(area, Pane::Nodes, "Nodes"), scene.visible_nodes(Pane::Nodes));
    let (muted, has_reserved) =
        (scene.theme.muted, seen.iter().any(|(.., seen)| seen.node.spec.reserved() != Amounts::default()));
    let row = |(at, _, seen): (_, _, Seen<'_>)| {
        let (node, (tone, state)) = (seen.node, node_state(scene.then, seen.node));
        let mut cells = vec![scene.node_name(&seen)];
        cells.extend(
            [Resource::Memory, Resource::Threads].into_iter().flat_map(|r| scene.gauge(&seen, r, inner.width < 60)),
        );
        cells.push(plain(if node.capacity.gpus > 0 {
            part_of(Resource::Gpus, node.used().gpus, node.capacity.gpus)
        } else {
            String::new()
        }));
        cells.push(cell(blank_zero(node.ledger.leaders.into()), scene.theme.leader));
        cells.extend(scene.verdict_cells(&seen));
        cells.extend([
            cell(node.binding().map_or("", Keyword::word), muted),
            cell(if state == "up" { "" } else { state }, scene.theme.tone(tone)),
            cell(node.spec.zone.as_deref().unwrap_or(""), muted),
            cell(if &*node.spec.group == DEFAULT { "" } else { &node.spec.group }, muted),
        ]);
        GridRow { at, is_marked: scene.is_marked(&node.name), cells }
    };
    let rows = seen.into_iter().map(row).collect();
    let minor = |rank, from| minor(inner, rank, from);
    let columns = [
        ("node", 0),
        ("memory", 0),
        (">", 2),
        ("threads", 1),
        (">", 3),
        (">GPUs", minor(5, 60)),
        (">★", 4),
        ("", 1),
        ("", minor(5, 60)),
        ("binds", minor(6, 72)),
        ("state", minor(7, 100)),
        ("zone", minor(8, 100)),
        ("group", minor(9, 100)),
    ];
    scene.list(
        inner,
        Pane::Nodes,
        &columns,
        rows,
        format!("No nodes. Press {} and then {} to add one.", scene.key(Action::Nodes), scene.key(Action::Create)),
    );
    let mut legend = scene.holder_legend(has_reserved);
    let totals = &scene.now.totals;
    let all = format!(
        "up nodes: {}, {} threads",
        part_of(Resource::Memory, narrow(totals.used.memory), narrow(totals.capacity.memory)),
        part_of(Resource::Threads, narrow(totals.used.threads), narrow(totals.capacity.threads))
    );
    legend.extend([vec![span("★", scene.theme.leader), span(" leaders", muted)], vec![span(all, muted)]]);
    scene.footnote(area, legend);
}
