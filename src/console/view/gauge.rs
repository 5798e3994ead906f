//! A node as a preview would leave it, and the cells that every list of nodes draws it with.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::console::list::List;
use crate::console::panes::Pane;
use crate::console::panes::cohorts::Cohort;
use crate::console::panes::nodes::NodeRow;
use crate::console::verdict::State;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, cell, plain, terse};
use crate::console::view::scene::{Scene, span};
use crate::engine::diagnosis::{Scope, Shortage};
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::{Node, NodeState};
use crate::engine::place::WorkId;
use crate::engine::residents::Holder;
use crate::engine::table::NodeId;
use crate::engine::units::{Fraction, narrow};
use crate::language::text::printable;
use crate::plan::findings::NEARLY_FULL;
use crate::report::figures::part_of;
use crate::report::vocabulary::native;
use crate::report::wording::rules::cause_name;
use crate::report::wording::states::node_state;

/// A node as it is and as a preview would leave it. Under a refusal: what would land on it, or why
/// nothing can.
pub struct Seen<'a> {
    pub id: NodeId,
    pub now: Option<&'a Node>,
    pub node: &'a Node,
    /// As it is now, the largest first.
    pub holders: Vec<Holder>,
    lands: Amounts,
    pub verdict: Option<Result<(), String>>,
    is_gone: bool,
}

pub enum Shown<'a> {
    Node(Seen<'a>),
    Heading(Arc<Cohort>),
}

impl<'a> Shown<'a> {
    pub fn node(&self) -> Option<&Seen<'a>> {
        if let Self::Node(seen) = self { Some(seen) } else { None }
    }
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

    pub fn visible_nodes(
        &self,
        list: &List<impl Pane<Row = NodeRow>>,
    ) -> Vec<(Option<usize>, Shown<'a>)> {
        let (shortage, rows) = (
            self.shortage(),
            self.visible(
                list,
                self.previewed()
                    .filter_map(|name| self.then.nodes.id(name))
                    .map(|id| NodeRow::of(self.now, id)),
            ),
        );
        let placer = shortage.map(|shortage| (shortage, shortage.placer()));
        let seen = |(at, row)| {
            let id = match row {
                NodeRow::One(id, _) => id,
                NodeRow::Heading(cohort) => return Some((at, Shown::Heading(cohort))),
            };
            let (now, then) = (self.now.nodes.get(id), self.then.nodes.get(id));
            let judged = placer.as_ref().and_then(|(shortage, placer)| {
                let node = shortage
                    .at
                    .nodes
                    .get(id)
                    .filter(|node| node.spec.group == *shortage.need.group())?;
                let is_judged =
                    shortage.in_scope(id) || !matches!(shortage.scope, Scope::InPlace { .. });
                is_judged.then(|| (shortage.causes(placer, id), placer.holds(node)))
            });
            let verdict = judged
                .as_ref()
                .map(|(causes, _)| causes.first().map_or(Ok(()), |cause| Err(cause_name(cause))));
            let lands = judged
                .filter(|(causes, _)| causes.is_empty())
                .map(|(_, holds)| holds)
                .unwrap_or_default();
            Some((
                at,
                Shown::Node(Seen {
                    id,
                    now,
                    node: then.or(now)?,
                    holders: now.map(|_| self.now.holders(id)).unwrap_or_default(),
                    lands,
                    verdict,
                    is_gone: then.is_none(),
                }),
            ))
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
        let style = if seen.now.is_none() || seen.is_gone {
            self.theme.ghost
        } else {
            self.theme.tone(tone)
        };
        let indent = if self.app.model.grouping.is_some() { "  " } else { "" };
        Cell::Text(Line::from(vec![
            span(format!("{indent}{mark}"), style),
            span(&*seen.node.name, style),
        ]))
    }

    /// The bar of one resource, and its figures.
    pub fn gauge(&self, seen: &Seen<'_>, r: Resource, is_narrow: bool) -> [Cell; 2] {
        let holders = |node: &Node| {
            [
                node.spec.reserved()[r],
                narrow(node.ledger.by_replicas[r]),
                narrow(node.ledger.by_tasks[r]),
            ]
        };
        let (now, mut then) = (
            seen.now.map(holders).unwrap_or_default(),
            if seen.is_gone { [0; 3] } else { holders(seen.node) },
        );
        then[1] = then[1].saturating_add(seen.lands[r]);
        let (used, capacity) =
            (then.into_iter().fold(0, u64::saturating_add), seen.node.capacity[r]);
        let figures = part_of(r, used, capacity);
        let mut bar = Bar::changing(&[Ink::Reserved, Ink::Firm, Ink::Fluid], &now, &then, capacity);
        if let Some(lit) = seen.holders.iter().find(|holder| Some(holder.work) == self.lit) {
            bar.pick_out(
                if matches!(lit.work, WorkId::Domain(_)) { Ink::Firm } else { Ink::Fluid },
                lit.holds[r],
            );
        }
        let style = match () {
            () if now != then => Some(self.theme.ghost),
            () if seen.node.spec.state == NodeState::Down => Some(self.theme.muted),
            () => None,
        };
        let figures = if is_narrow { terse(&figures) } else { figures };
        [Cell::Bar(bar.warning()), self.fullness(figures, Fraction::new(used, capacity), style)]
    }

    /// Figures, with a mark if they are nearly full; and the colour of their level, if they have no
    /// style of their own.
    pub fn fullness(&self, figures: String, fullness: Fraction, style: Option<Style>) -> Cell {
        let mark = if fullness.of(100) >= NEARLY_FULL { "▲" } else { "" };
        cell(format!("{mark}{figures}"), style.or(self.theme.level(fullness)).unwrap_or_default())
    }

    /// A node's slots as cells, by who holds them. `scale` is the most that any node in sight has.
    pub fn slot_cells(&self, seen: &Seen<'_>, scale: u64) -> [Cell; 2] {
        let [mut bar, figures] = self.gauge(seen, Resource::Slots, false);
        if let Cell::Bar(bar) = &mut bar {
            (bar.warns, bar.counted_to) = (false, Some(scale));
            // A preview says what comes and goes, not whose it is.
            if bar
                .parts
                .iter()
                .all(|&(ink, slots)| slots == 0 || !matches!(ink, Ink::Ghost | Ink::Freed))
            {
                let ink = |work| if Some(work) == self.lit { Ink::Lit } else { Ink::of_work(work) };
                let held = seen.holders.iter().map(|holder| (ink(holder.work), holder.holds.slots));
                bar.parts = [(Ink::Reserved, seen.node.spec.reserved_slots)]
                    .into_iter()
                    .chain(held)
                    .collect();
            }
        }
        [bar, figures]
    }

    pub fn lit_legend(&self) -> Option<Vec<Span<'static>>> {
        Some(Ink::Lit.legend(self.theme, &printable(self.now.work_name(self.lit?))))
    }

    /// Under a refusal: a mark for each node, and the first test that it fails.
    pub fn verdict_cells(&self, seen: &Seen<'_>) -> [Cell; 2] {
        match &seen.verdict {
            Some(Ok(())) => [cell("✓", self.theme.good), cell("fits", self.theme.good)],
            Some(Err(cause)) => [cell("✗", self.theme.bad), cell(cause.clone(), self.theme.bad)],
            None => [plain(""), plain("")],
        }
    }

    pub fn holder_legend(&self, has_reserved: bool) -> Vec<Vec<Span<'static>>> {
        let is_previewing = self.app.verdict.preview().is_some() || self.shortage().is_some();
        let inks = [
            (Ink::Ghost, "would land", is_previewing),
            (Ink::Firm, "replicas", !self.now.domains.is_empty()),
            (Ink::Fluid, native(self.now, "tasks"), !self.now.jobs.is_empty()),
            (Ink::Reserved, "reserved", has_reserved),
        ];
        let shown = inks
            .into_iter()
            .filter(|&(.., shown)| shown)
            .map(|(ink, words, _)| ink.legend(self.theme, words));
        self.lit_legend().into_iter().chain(shown).collect()
    }
}
