//! The columns that the Nodes and Slots panes share. They show each node as a preview would leave
//! it, and if the typed command is refused, whether the refused work would fit on it.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::basics::keymap::Action;
use crate::console::basics::theme::Theme;
use crate::console::list::context::{Context, Previewed};
use crate::console::list::rows::{Rows, VisibleRow};
use crate::console::panes::node_rows::{Heat, NodeRow, Section};
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::columns::{Cell, blank, cell, heading_cell, left, untitled};
use crate::console::widgets::grid_builder::{GridBuilder, RowData};
use crate::console::widgets::text::{abbreviate, span};
use crate::engine::model::ask::WorkId;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::refusal::Kind;
use crate::engine::model::residents::WorkOnNode;
use crate::engine::model::shortage::Shortage;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Fraction, narrow};
use crate::engine::place::placer::Placer;
use crate::language::text::{printable, thousands};
use crate::plan::findings::NEARLY_FULL;
use crate::report::figures::part_of;
use crate::report::wording::host_names::HostNames;
use crate::report::wording::rules::cause_name;
use crate::report::wording::states::node_state;

/// The fills of the three uses of a resource: reserved, held by replicas, and held by tasks.
const USE_FILLS: [Fill; 3] = [Fill::Reserved, Fill::Primary, Fill::Secondary];

pub type NodeGrid<'a> = GridBuilder<NodeView<'a>, Arc<Section>>;

/// Whether one more replica or task of the refused work would fit on a node.
enum NodeVerdict {
    /// It would fit, and take these amounts.
    Fits(Amounts),
    /// It would not, for the reason given.
    Refused(String),
}

/// A node that is on the screen.
pub struct NodeView<'a> {
    pub id: NodeId,
    pub node: Previewed<&'a Node>,
    /// The work on the node before any preview, the largest first.
    pub holders: Vec<WorkOnNode>,
    verdict: Option<NodeVerdict>,
}

fn judge_node(shortage: &Shortage, placer: &Placer<'_>, id: NodeId) -> Option<NodeVerdict> {
    let node =
        shortage.cluster.nodes.get(id).filter(|node| node.spec.group == *shortage.need.group())?;
    Some(match shortage.causes(placer, id).first() {
        Some(cause) => NodeVerdict::Refused(cause_name(shortage.cluster.terms(), cause)),
        None => NodeVerdict::Fits(placer.size_on(node)),
    })
}

/// Starts a table of the nodes on the screen, with the column of their names.
pub fn node_grid<'a>(context: &Context<'a>, rows: &Rows<'_, NodeRow>, width: u16) -> NodeGrid<'a> {
    let cluster = context.cluster;
    let touched =
        context.previewed_names().into_iter().filter_map(|name| context.previewed.nodes.id(name));
    let touched: Vec<_> = touched.map(|id| NodeRow::of(cluster, id)).collect();
    let refusal = context.shortage.map(|shortage| (shortage, shortage.placer()));

    let mut grid = NodeGrid::empty();
    for VisibleRow { position, row } in rows.visible_with(&touched) {
        match row {
            NodeRow::Section(section) => grid.push(position, RowData::Heading(section)),
            NodeRow::Node(id, _) => {
                let Some(node) =
                    Previewed::new(cluster.nodes.get(id), context.previewed.nodes.get(id))
                else {
                    continue;
                };
                let holders = if node.before.is_some() { cluster.holders(id) } else { Vec::new() };
                let verdict = refusal
                    .as_ref()
                    .and_then(|(shortage, placer)| judge_node(shortage, placer, id));
                grid.push(position, RowData::Item(NodeView { id, node, holders, verdict }));
            }
        }
    }
    grid.flag_items(&|view| context.flags(Kind::Node, &view.node.shown.name));
    grid.flag_headings(&|section| {
        let mut names = section.nodes.iter().filter_map(|&id| Some(&cluster.nodes.get(id)?.name));
        context.heading_flags(Kind::Node, section.is_open, &mut names)
    });
    let names = HostNames::new(cluster, width);
    grid.column(left(cluster.terms().node), &|view| view.name_cell(context, &names))
        .in_headings(&|section| section_name_cell(section, context.theme));
    grid.column(untitled().drop_priority(4), &|view| view.real_state_cell(context));
    grid
}

fn section_name_cell(section: &Section, theme: &Theme) -> Cell {
    let all = section.nodes.len() as u64;
    let up = if all == section.nodes_up {
        thousands(all)
    } else {
        format!("{}/{}", thousands(section.nodes_up), thousands(all))
    };
    heading_cell(&format!("{}: {up} up", section.label), section.is_open, theme)
}

/// How much of one resource a node or a section uses.
pub struct Gauge {
    pub bar: Bar,
    resource: Resource,
    used: u64,
    /// The real use and capacity, if the user's changes have altered either.
    real: Option<(u64, u64)>,
    /// The style of the figures, where it is not the colour of their fullness.
    style: Option<Style>,
}

impl Gauge {
    pub fn of_section(section: &Section, resource: Resource, theme: &Theme) -> Self {
        let bar = Bar::stacked(&USE_FILLS, &section.uses(resource), section.capacity(resource))
            .warning_when_full();
        let bar = Bar { used: section.measured_use(resource), ..bar };
        let used = section.used(resource);
        let colour = theme.fullness_style(Fraction::new(used, bar.capacity)).unwrap_or_default();
        Self { bar, resource, used, real: None, style: Some(colour.bold()) }
    }

    /// The figures beside the bar, such as `26/64 GiB`, or with the real use, `20 → 26/64 GiB`.
    pub fn figures(&self, theme: &Theme, is_narrow: bool) -> Cell {
        let text = part_of(self.resource, self.used, self.bar.capacity);
        let text = if is_narrow { abbreviate(&text) } else { text };
        let fullness = Fraction::new(self.used, self.bar.capacity);
        let mut figures = fullness_cell(&text, fullness, self.style, theme);
        if let (Some((used, capacity)), false, Cell::Text(line)) =
            (self.real, is_narrow, &mut figures)
        {
            let real = part_of(self.resource, used, capacity);
            let real = match real.split_once('/') {
                Some((used, _)) if capacity == self.bar.capacity => used,
                Some(_) | None => &real,
            };
            line.spans.insert(0, span(format!("{real} → "), theme.what_if));
        }
        figures
    }
}

/// Figures, with a sign in front if they are nearly full. Unless they are given a `style`, they
/// have the colour of their fullness.
pub fn fullness_cell(
    figures: &str,
    fullness: Fraction,
    style: Option<Style>,
    theme: &Theme,
) -> Cell {
    let sign = if fullness.of(100) >= NEARLY_FULL { "▲" } else { "" };
    cell(format!("{sign}{figures}"), style.or(theme.fullness_style(fullness)).unwrap_or_default())
}

impl NodeView<'_> {
    fn name_cell(&self, context: &Context<'_>, names: &HostNames<'_>) -> Cell {
        let node = self.node.shown;
        let sign = match Heat::of(context.previewed, node) {
            Heat::Down => "✗ ",
            Heat::Cordoned => "⊘ ",
            Heat::Overcommitted => "! ",
            Heat::Eighths(_) if self.node.after.is_none() => "✗ ",
            Heat::Eighths(_) => "",
        };
        let (tone, _) = node_state(context.previewed, node);
        let style = if self.node.is_added_or_removed() {
            context.theme.ghost
        } else {
            context.theme.tone(tone)
        };
        let indent = if context.model.grouping.is_some() { "  " } else { "" };
        Cell::Text(
            vec![span(format!("{indent}{sign}"), style), span(names.shown(&node.name), style)]
                .into(),
        )
    }

    /// The node's real state, if the user's changes have given it another.
    fn real_state_cell(&self, context: &Context<'_>) -> Cell {
        let node = self.node.shown;
        let real = context.real_cluster_if_changed(Kind::Node, &node.name);
        match real.and_then(|real| real.nodes.named(&node.name)) {
            Some(real) if real.spec.state != node.spec.state => {
                cell(format!("really {}", real.spec.state.word()), context.theme.what_if)
            }
            Some(_) | None => blank(),
        }
    }

    pub fn gauge(&self, context: &Context<'_>, resource: Resource) -> Gauge {
        let uses = |node: &Node| {
            [
                node.spec.reserved()[resource],
                narrow(node.ledger.by_replicas[resource]),
                narrow(node.ledger.by_tasks[resource]),
            ]
        };
        let before = self.node.before.map(uses).unwrap_or_default();
        let [reserved, mut replicas, tasks] = self.node.after.map(uses).unwrap_or_default();
        // Under a refusal, the bar previews the replica or task that would fit on this node.
        if let Some(NodeVerdict::Fits(amounts)) = &self.verdict {
            replicas = replicas.saturating_add(amounts[resource]);
        }
        let after = [reserved, replicas, tasks];

        let node = self.node.shown;
        let mut bar =
            Bar::changing(&USE_FILLS, &before, &after, node.capacity[resource]).warning_when_full();
        let real_cluster = context.real_cluster_if_changed(Kind::Node, &node.name);
        let real_node = real_cluster.and_then(|real| real.nodes.named(&node.name));
        let is_what_if = context.flags(Kind::Node, &node.name).what_if.is_some();
        if is_what_if {
            bar.split_off_what_if(&real_node.map(uses).unwrap_or_default());
        }
        if let Some(holder) =
            self.holders.iter().find(|holder| Some(holder.work) == context.highlighted)
        {
            let fill = match holder.work {
                WorkId::Domain(_) => Fill::Primary,
                WorkId::Job(_) => Fill::Secondary,
            };
            let mut held = holder.holds[resource];
            // The hypothetical part of what the work holds has a segment of its own.
            if let Some(real) = real_cluster {
                let work = context.cluster.work_name(holder.work);
                let holders =
                    real.nodes.id(&node.name).map(|id| real.holders(id)).unwrap_or_default();
                let really = holders.iter().find(|holder| real.work_name(holder.work) == work);
                held = held.min(really.map_or(0, |holder| holder.holds[resource]));
            }
            bar.highlight(fill, held);
        }
        let total = |uses: [u64; 3]| uses.into_iter().fold(0, u64::saturating_add);
        let real = real_node
            .map(|real| (total(uses(real)), real.capacity[resource]))
            .filter(|&real| real != (total(after), node.capacity[resource]));
        let style = if before != after {
            Some(context.theme.ghost)
        } else if node.spec.state == NodeState::Down {
            Some(context.theme.muted)
        } else if real.is_some()
            && context.theme.fullness_style(Fraction::new(total(after), bar.capacity)).is_none()
        {
            Some(context.theme.what_if)
        } else {
            None
        };
        Gauge { bar, resource, used: total(after), real, style }
    }
}

/// Adds two columns that are empty except under a refusal: a tick or a cross for each node, and the
/// first rule that the node fails.
pub fn add_verdict_columns(grid: &mut NodeGrid<'_>, theme: &Theme, reason_drop_priority: u8) {
    grid.column(untitled().drop_priority(1), &|view| match &view.verdict {
        Some(NodeVerdict::Fits(_)) => cell("✓", theme.good),
        Some(NodeVerdict::Refused(_)) => cell("✗", theme.bad),
        None => blank(),
    });
    grid.column(
        untitled().drop_priority(reason_drop_priority).needs_width(60),
        &|view| match &view.verdict {
            Some(NodeVerdict::Fits(_)) => cell("fits", theme.good),
            Some(NodeVerdict::Refused(reason)) => cell(reason, theme.bad),
            None => blank(),
        },
    );
}

/// The legend's entry for the selected domain or job, if one is highlighted.
pub fn highlight_legend(context: &Context<'_>) -> Option<Line<'static>> {
    let name = context.cluster.work_name(context.highlighted?);
    Some(Fill::Highlighted.legend(context.theme, &printable(name)))
}

/// The legend of the bars of a [`Gauge`], without the fills that cannot occur. `use_mark` is the
/// entry for the mark of measured use.
pub fn gauge_legend(
    context: &Context<'_>,
    has_reserved: bool,
    use_mark: Option<Line<'static>>,
) -> Vec<Line<'static>> {
    let Context { cluster, theme, .. } = *context;
    let mut legend = Vec::from_iter(highlight_legend(context));
    if context.preview_events.is_some() || context.shortage.is_some() {
        legend.push(Fill::Added.legend(theme, "would land"));
    }
    if let Some(use_mark) = use_mark {
        // A narrow pane has room for few entries, and only that of a preview matters more.
        let has_preview = context.preview_events.is_some() || context.shortage.is_some();
        legend.insert(if has_preview { legend.len() } else { 0 }, use_mark);
    }
    if !cluster.domains.is_empty() {
        legend.push(Fill::Primary.legend(theme, cluster.terms().replicas));
    }
    if !cluster.jobs.is_empty() {
        legend.push(Fill::Secondary.legend(theme, cluster.words().tasks));
    }
    if has_reserved {
        legend.push(Fill::Reserved.legend(theme, "reserved"));
    }
    legend
}

/// The message of a list of nodes that is empty.
pub fn how_to_add_nodes(context: &Context<'_>) -> String {
    format!(
        "No {}. Press {} and then {} to add one.",
        context.cluster.terms().nodes,
        context.key_name(Action::Nodes),
        context.key_name(Action::Create)
    )
}
