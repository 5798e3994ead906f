//! The Nodes pane: each node's memory and threads, as bars that show what holds them.

use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::explain::{Explainer, ask_why, explain_subject, explain_with};
use crate::console::list::listing::{ListingRow, add_listing_columns, sort_by_listing};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::panes::node_cells::{
    Gauge, NodeGrid, add_verdict_columns, gauge_legend, how_to_add_nodes, node_grid,
};
use crate::console::panes::node_rows::{
    NodeRow, add_node_rows, filtered_nodes, key_on_nodes, title_with_grouping,
};
use crate::console::widgets::bar::{Bar, USE_MARK};
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right};
use crate::console::widgets::text::{bold, legend_entry, span, styled};
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::refusal::Kind;
use crate::engine::model::residents::WorkOnNode;
use crate::engine::model::units::narrow;
use crate::engine::{Cluster, Name};
use crate::language::text::truncated_list;
use crate::report::figures::{blank_zero, part_of};
use crate::report::listings;
use crate::report::presentation::MainWork;
use crate::report::wording::measured::{metric_name, share};
use crate::usage::{Metric, Used};
use crate::workspace::Subject;

/// The list of a node's holders is shortened until it fits in this many columns.
const MAX_HOLDERS_WIDTH: usize = 36;

pub struct NodesPane;

impl Pane for NodesPane {
    type Row = NodeRow;

    const CAN_MARK: bool = true;

    fn title(&self) -> &'static str {
        "Nodes"
    }

    fn sort_names(&self, cluster: &Cluster) -> Vec<&'static str> {
        listings::nodes::columns(cluster).sort_names()
    }

    fn data_version(&self, model: &Model) -> u64 {
        // Only the headings of sections hold figures from the analysis.
        if model.grouping.is_some() { model.analyses.use_totals.version() } else { 0 }
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<NodeRow>) {
        let cluster = model.cluster();
        let mut ids = filtered_nodes(cluster, &options.filter);
        sort_by_listing(&listings::nodes::columns(cluster), options.sort, &mut ids, &|id| {
            &cluster.nodes[id]
        });
        add_node_rows(model, &ids, options, rows);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, NodeRow>, width: u16) -> Contents {
        let Context { cluster, theme, .. } = *context;

        let mut grid = node_grid(context, rows, width);
        add_usage_columns(&mut grid, context, width);
        add_verdict_columns(&mut grid, theme, 5);
        add_listing_columns(&mut grid, context, width, listings::nodes::columns, &|view| {
            ListingRow::from(&view.node)
        });
        grid.column(left("holds, largest first").drop_priority(10).needs_width(140), &|view| {
            cell(holder_names(cluster, &view.holders), theme.muted)
        });

        let has_reserved =
            grid.items().any(|view| view.node.shown.spec.reserved() != Amounts::default());
        let mut footnotes = gauge_legend(context, has_reserved, use_legend(context));
        if cluster.presentation().tabs.main_work == MainWork::Domains && !cluster.shows_vms() {
            footnotes.push(legend_entry(span("★", theme.leader), "leaders", theme));
        }
        footnotes.push(styled(cluster_totals(cluster), theme.muted));
        let title = title_with_grouping(self.display_title(cluster), context.model);
        Contents::table(&title, grid.build(), &how_to_add_nodes(context))
            .with_footnotes(footnotes)
            .naming_removed(context, Kind::Node)
    }

    fn row_name(&self, model: &Model, row: &NodeRow) -> Option<Name> {
        row.name(model.cluster())
    }

    fn row_named(&self, model: &Model, name: &str) -> Option<NodeRow> {
        NodeRow::named(model.cluster(), name)
    }

    fn can_fold(&self, row: &NodeRow) -> bool {
        matches!(row, NodeRow::Section(_))
    }

    fn subject(&self, _: &Model, row: &NodeRow) -> Option<Subject> {
        row.id().map(Subject::Node)
    }

    fn on_enter(&self, model: &Model, row: &NodeRow) -> Option<Effect> {
        match row {
            NodeRow::Node(id, _) => ask_why(model.cluster(), &Subject::Node(*id)),
            NodeRow::Section(section) => Some(Effect::ShowPage {
                title: section.label.clone(),
                page: section.page(model.cluster()),
            }),
        }
    }

    fn details(&self, model: &Model, row: &NodeRow) -> Option<Explainer> {
        Some(match row {
            NodeRow::Node(id, _) => explain_subject(model, Subject::Node(*id)),
            NodeRow::Section(section) => explain_with(section.page(model.cluster())),
        })
    }

    fn on_key(&self, model: &Model, row: &NodeRow, action: Action) -> Option<KeyEffect> {
        key_on_nodes(model.cluster(), row.nodes(), action)
    }

    /// The new node starts as a copy of the selected one.
    fn on_create(&self, model: &Model, selected: Option<&NodeRow>) -> Option<KeyEffect> {
        let cluster = model.cluster();
        let like = selected.and_then(|row| cluster.nodes.get(row.id()?)).map(|node| &*node.name);
        let form = Form::create(
            cluster,
            &cluster.terms().translate("Add node"),
            "node add",
            &["cores", "memory", "zone", "like"],
        );
        Some(Effect::OpenForm(form.with("like", like)).with_hint("add node"))
    }
}

/// Adds the bars and figures of memory and threads, and the counts of GPUs and of leaders or VMs. A
/// section's heading has the totals of all of these.
fn add_usage_columns(grid: &mut NodeGrid<'_>, context: &Context<'_>, width: u16) {
    let Context { cluster, theme, .. } = *context;
    let is_narrow = width < 60;
    let meter = context.model.workspace.meter();
    for (metric, bar_drop_priority, figures_drop_priority) in
        [(Metric::Memory, 0, 2), (Metric::Cpu, 1, 3)]
    {
        let resource = metric.resource();
        grid.column(
            left(cluster.words().resource(resource)).drop_priority(bar_drop_priority),
            &|view| {
                let used =
                    view.node.after.and_then(|_| meter.of_node(context.previewed, view.id, metric));
                Cell::Bar(Bar { used: used.map(Used::amount), ..view.gauge(context, resource).bar })
            },
        )
        .in_headings(&|section| Cell::Bar(Gauge::of_section(section, resource, theme).bar));
        grid.column(right("").drop_priority(figures_drop_priority), &|view| {
            view.gauge(context, resource).figures(theme, is_narrow)
        })
        .in_headings(&|section| {
            Gauge::of_section(section, resource, theme).figures(theme, is_narrow)
        });
    }

    grid.column(right("GPUs").drop_priority(5).needs_width(60), &|view| {
        gpu_cell(view.node.shown.used().gpus, view.node.shown.capacity.gpus)
    })
    .in_headings(&|section| {
        gpu_cell(section.used(Resource::Gpus), section.capacity(Resource::Gpus))
    });

    if cluster.shows_vms() {
        grid.column(right(cluster.terms().replicas).drop_priority(4).needs_width(60), &|view| {
            plain(blank_zero(view.node.shown.ledger.replicas.into()))
        })
        .in_headings(&|section| plain(blank_zero(section.replicas)));
        return;
    }
    grid.column(right("★").drop_priority(4), &|view| {
        cell(blank_zero(view.node.shown.ledger.leaders.into()), theme.leader)
    })
    .in_headings(&|section| cell(blank_zero(section.leaders), theme.leader));
}

/// Explains the mark of measured use, with the cluster's totals, for which the header of a narrow
/// screen has no room.
fn use_legend(context: &Context<'_>) -> Option<Line<'static>> {
    let totals = context.model.use_totals()?;
    let share_of = |metric: Metric| {
        Some(format!("{} {}", metric_name(metric), share(totals.of(metric).total?)))
    };
    let shares: Vec<_> = [Metric::Memory, Metric::Cpu].into_iter().filter_map(share_of).collect();
    let meaning = format!("used: {}", shares.join(", "));
    (!shares.is_empty()).then(|| legend_entry(span(USE_MARK, bold()), &meaning, context.theme))
}

fn gpu_cell(used: u64, capacity: u64) -> Cell {
    if capacity > 0 { plain(part_of(Resource::Gpus, used, capacity)) } else { blank() }
}

/// The names of up to four holders, and the number of the others.
fn holder_names(cluster: &Cluster, holders: &[WorkOnNode]) -> String {
    let first =
        |count| truncated_list(holders.iter().map(|holder| cluster.work_name(holder.work)), count);
    [4, 3, 2]
        .into_iter()
        .map(first)
        .find(|names| names.width() <= MAX_HOLDERS_WIDTH)
        .unwrap_or_else(|| first(1))
}

fn cluster_totals(cluster: &Cluster) -> String {
    let totals = &cluster.totals;
    let usage = |resource| {
        part_of(resource, narrow(totals.used[resource]), narrow(totals.capacity[resource]))
    };
    format!(
        "up {}: {}, {} {}",
        cluster.terms().nodes,
        usage(Resource::Memory),
        usage(Resource::Threads),
        cluster.words().threads
    )
}
