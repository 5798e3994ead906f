//! A node as a preview would leave it, and the cells that every list of nodes draws it with.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::list::List;
use crate::console::panes::Pane;
use crate::console::panes::nodes::NodeRow;
use crate::console::verdict::State;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, cell, plain, terse};
use crate::console::view::scene::{Scene, span};
use crate::engine::diagnosis::{Scope, Shortage};
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::{Node, NodeState};
use crate::engine::table::NodeId;
use crate::engine::units::narrow;
use crate::report::figures::part_of;
use crate::report::listings::node_state;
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

    pub fn visible_nodes(&self, list: &List<impl Pane<Row = NodeRow>>) -> Vec<(Option<usize>, NodeId, Seen<'a>)> {
        let (shortage, rows) = (
            self.shortage(),
            self.visible(
                list,
                self.previewed().filter_map(|name| self.then.nodes.id(name)).map(|id| NodeRow::of(self.now, id)),
            ),
        );
        let placer = shortage.map(|shortage| (shortage, shortage.placer()));
        let seen = |(at, NodeRow { id, .. })| {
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
