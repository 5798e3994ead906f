//! The panel that lists the work on the selected node, the largest first, with the formulas for the
//! node's free resources.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::console::basics::keymap::Action;
use crate::console::list::context::Context;
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::canvas::{Canvas, below};
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right, untitled};
use crate::console::widgets::grid::Grid;
use crate::console::widgets::grid_builder::GridBuilder;
use crate::engine::Cluster;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::residents::WorkOnNode;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::language::text::thousands;
use crate::report::answers::why::node::{capacity, description, free_amount_formula, how_held};
use crate::report::figures::amount;
use crate::report::page;
use crate::report::page::Tone;
use crate::usage::Metric;

/// The resources that have a bar, and whose formulas are always shown.
const MAIN_RESOURCES: [Resource; 2] = [Resource::Memory, Resource::Threads];

/// One row of the table: a domain, a job, or the node's own reservation.
struct Holding<'a> {
    name: &'a str,
    fill: Fill,
    amounts: Amounts,
    /// The measured use of all its replicas or tasks here, in the order of [`Metric::ALL`].
    used: [Option<u64>; 2],
    /// How it is held, such as by a leader or by three tasks.
    how: String,
}

/// A line such as `memory 64 GiB − 8 GiB reserved = 56 GiB free` for each resource that matters.
fn formula_lines(cluster: &Cluster, node: &Node) -> Vec<Line<'static>> {
    let words = cluster.words();
    let matters = |resource: Resource| {
        node.capacity[resource] > 0
            && (MAIN_RESOURCES.contains(&resource) || node.used()[resource] > 0)
    };
    // Without the preposition, `74 VMs` would read as a count.
    let replicas = if cluster.shows_vms() { "for VMs" } else { "replicas" };
    let line = |resource| {
        Line::from(format!(
            "{:8} {}",
            words.resource(resource),
            free_amount_formula(node, resource, "reserved", replicas, words.tasks)
        ))
    };
    Resource::ALL.iter().copied().filter(|&resource| matters(resource)).map(line).collect()
}

fn holdings_table(context: &Context<'_>, node: &Node, holdings: Vec<Holding<'_>>) -> Grid {
    let figure = |holding: &Holding<'_>, resource| match holding.amounts[resource] {
        0 => blank(),
        held => plain(amount(resource, held)),
    };
    let mut grid = GridBuilder::of(holdings);
    grid.column(left("held by"), &|holding| plain(holding.name));
    for (drop_priority, resource) in (1..).zip(MAIN_RESOURCES) {
        grid.column(
            left(context.cluster.words().resource(resource)).drop_priority(drop_priority),
            &|holding| {
                let bar =
                    Bar::new(holding.fill, holding.amounts[resource], node.capacity[resource]);
                let used = Metric::of(resource).and_then(|metric| holding.used[metric as usize]);
                Cell::Bar(Bar { used, ..bar })
            },
        );
        grid.column(right(""), &|holding| figure(holding, resource));
    }
    grid.column(right("GPUs").drop_priority(3), &|holding| figure(holding, Resource::Gpus));
    grid.column(untitled().drop_priority(4).needs_width(60), &|holding| {
        cell(&*holding.how, context.theme.muted)
    });
    grid.build()
}

pub fn draw_holdings(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect, id: NodeId) {
    let cluster = context.cluster;
    let node = &cluster.nodes[id];
    let holders = cluster.holders(id);
    let mut inner = canvas.panel(area, &format!("What {} holds", node.name));

    // The table gets its rows first. Then come all the formulas, and last the node's description.
    let spare_rows = usize::from(inner.height).saturating_sub(holders.len() + 2);
    let mut formulas = formula_lines(cluster, node);
    if spare_rows <= formulas.len() {
        formulas.truncate(MAIN_RESOURCES.len());
    }
    let (tone, text) = description(cluster, node);
    let intro = [
        page::Line { tone, text },
        page::Line { tone: Tone::Muted, text: capacity(cluster, node) },
    ];
    if spare_rows > formulas.len() + intro.len() {
        inner = below(inner, canvas.text(inner, &intro, "") + 1);
    }

    let max_rows = usize::from(inner.height).saturating_sub(formulas.len() + 1).max(1);
    let holding = |holder: &WorkOnNode| Holding {
        name: cluster.work_name(holder.work),
        fill: Fill::of_work(holder.work),
        amounts: holder.holds,
        used: Metric::ALL.map(|metric| {
            let history = context.model.workspace.usage().of_work(cluster, holder.work)?;
            Some(history.level(metric)?.saturating_mul(holder.count))
        }),
        how: how_held(cluster, id, holder),
    };
    let mut holdings: Vec<_> = holders.iter().take(max_rows).map(holding).collect();
    let reserved = node.spec.reserved();
    if reserved != Amounts::default() && holdings.len() < max_rows {
        holdings.push(Holding {
            name: "reserved",
            fill: Fill::Reserved,
            amounts: reserved,
            used: [None; 2],
            how: String::new(),
        });
    }
    let table_rows = holdings.len() + 1;
    if holdings.is_empty() {
        canvas.placeholder(inner, "Nothing runs here.");
    }
    holdings_table(context, node, holdings).draw(canvas, inner);

    let has_spare_row = table_rows + formulas.len() < inner.height.into();
    canvas.put_lines(below(inner, table_rows + usize::from(has_spare_row)), &formulas);
    let hidden = holders.len().saturating_sub(max_rows);
    if hidden > 0 {
        canvas.footnote(
            area,
            &format!(
                "{} more; {} shows all",
                thousands(hidden as u64),
                context.key_name(Action::Explain)
            ),
        );
    }
}
