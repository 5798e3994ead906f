//! The Slots pane: each node's slots, coloured by the job that holds them.

use std::collections::BTreeSet;

use ratatui::text::Line;

use crate::console::basics::keymap::Action;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::KeyEffect;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::{ListOptions, names_of_sorts};
use crate::console::model::Model;
use crate::console::panes::node_cells::{
    Gauge, NodeGrid, NodeView, add_verdict_columns, gauge_legend, highlight_legend,
    how_to_add_nodes, node_grid,
};
use crate::console::panes::node_rows::{
    NodeRow, Section, add_node_rows, filtered_nodes, key_on_nodes, title_with_grouping,
};
use crate::console::widgets::bar::{Bar, Fill, Segment};
use crate::console::widgets::columns::{Cell, cell, left, plain, right, untitled};
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::job::spec::{JobSpec, JobType};
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Keyword;
use crate::engine::place::placer::Placer;
use crate::engine::{Cluster, Name, keywords};
use crate::language::text::thousands;
use crate::report::figures::blank_zero;
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::workspace::Subject;

/// The legend names at most this many jobs.
const MAX_LEGEND_JOBS: usize = 20;

pub struct SlotsPane;

keywords!(Sort { Name = "name", Free = "free slots" });

pub fn job_type_abbreviation(job_type: JobType) -> &'static str {
    match job_type {
        JobType::Authenticated => "auth",
        JobType::Anonymous => "anon",
        JobType::Asynchronous => "async",
    }
}

impl Pane for SlotsPane {
    type Row = NodeRow;

    const CAN_MARK: bool = true;

    fn title(&self) -> &'static str {
        "Slots"
    }

    fn sort_names(&self, _: &Cluster) -> Vec<&'static str> {
        names_of_sorts::<Sort>()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<NodeRow>) {
        let cluster = model.cluster();
        let mut ids = filtered_nodes(cluster, &options.filter);
        let group_with_jobs = cluster.jobs.values().next().map(|job| &job.spec.group);
        sort_by_keys(&mut ids, &|id| {
            let node = &cluster.nodes[id];
            match options.sort_as() {
                Some(Sort::Name) => SortKey::name(&node.name),
                Some(Sort::Free) => SortKey::descending(node.free().all.slots),
                // By default, the group that runs jobs comes first.
                None => SortKey::descending(Some(&node.spec.group) == group_with_jobs),
            }
        });
        add_node_rows(model, &ids, options, rows);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, NodeRow>, width: u16) -> Contents {
        let theme = context.theme;
        let section_gauge = |section: &Section| Gauge::of_section(section, Resource::Slots, theme);
        let mut grid = node_grid(context, rows, width);
        let max_slots = grid.items().map(|view| view.node.shown.capacity.slots).max().unwrap_or(0);
        grid.column(left("mode").drop_priority(4).needs_width(60), &|view| {
            cell(view.node.shown.spec.mode.word(), theme.muted)
        });
        grid.column(left(context.cluster.words().slots), &|view| {
            Cell::Bar(slot_bar(context, view, max_slots))
        })
        .in_headings(&|section| Cell::Bar(section_gauge(section).bar));
        // Slot counts have no units to abbreviate.
        let is_narrow = false;
        grid.column(right("").drop_priority(1), &|view| {
            view.gauge(context, Resource::Slots).figures(theme, is_narrow)
        })
        .in_headings(&|section| section_gauge(section).figures(theme, is_narrow));
        grid.column(right("free").drop_priority(3), &|view| {
            plain(thousands(free_slots(view.node.shown)))
        });
        for (index, &job_type) in JobType::ALL.iter().enumerate() {
            grid.column(
                right(job_type_abbreviation(job_type)).drop_priority(5).needs_width(60),
                &|view| plain(blank_zero(view.node.shown.ledger.slots_by_type[index])),
            );
        }
        add_verdict_columns(&mut grid, theme, 6);
        grid.column(untitled().drop_priority(2), &|view| {
            cell(next_task_note(context.previewed, view), theme.good)
        });
        if context.previewed.groups.len() > 1 {
            grid.column(
                left(context.cluster.terms().group).drop_priority(7).needs_width(60),
                &|view| cell(&*view.node.shown.spec.group, theme.muted),
            );
        }

        let legend = if context.has_verdict {
            let has_reserved = false;
            gauge_legend(context, has_reserved, None)
        } else {
            holder_legend(context, &grid)
        };
        let title = title_with_grouping(self.title(), context.model);
        Contents::table(&title, grid.build(), &how_to_add_nodes(context))
            .with_footnotes(legend)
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

    fn on_key(&self, model: &Model, row: &NodeRow, action: Action) -> Option<KeyEffect> {
        key_on_nodes(model.cluster(), row.nodes(), action)
    }
}

fn free_slots(node: &Node) -> u64 {
    if node.is_up() { node.free().all.slots.max(0) as u64 } else { 0 }
}

/// A bar with a character for each slot. `max_slots` is the highest slot count of any visible node.
fn slot_bar(context: &Context<'_>, view: &NodeView<'_>, max_slots: u64) -> Bar {
    let mut bar = Bar {
        warns_when_full: false,
        unit_scale: Some(max_slots),
        ..view.gauge(context, Resource::Slots).bar
    };
    // A preview shows the slots that come and go, rather than whose they are.
    if !bar.shows_change() {
        bar.segments =
            vec![Segment { fill: Fill::Reserved, amount: view.node.shown.spec.reserved_slots }];
        for holder in &view.holders {
            let is_highlighted = context.highlighted == Some(holder.work);
            let fill = if is_highlighted { Fill::Highlighted } else { Fill::of_work(holder.work) };
            bar.segments.push(Segment { fill, amount: holder.holds.slots });
        }
    }
    bar
}

/// Points at the node on which the next default task would start, for each type of job.
fn next_task_note(cluster: &Cluster, view: &NodeView<'_>) -> String {
    let starts_here = |&job_type: &JobType| {
        let spec =
            JobSpec { job_type, group: view.node.shown.spec.group.clone(), ..JobSpec::default() };
        Placer::new(cluster, Ask::task(None, &spec)).place(1).nodes == [view.id]
    };
    let types: Vec<_> =
        JobType::ALL.iter().copied().filter(starts_here).map(job_type_abbreviation).collect();
    if types.is_empty() {
        String::new()
    } else if types.len() == JobType::ALL.len() {
        "◂ next".into()
    } else {
        format!("◂ next {}", types.join(", "))
    }
}

/// Names the work that holds slots on the visible nodes.
fn holder_legend(context: &Context<'_>, grid: &NodeGrid<'_>) -> Vec<Line<'static>> {
    let holders =
        grid.items().flat_map(|view| &view.holders).filter(|holder| holder.holds.slots > 0);
    let work: BTreeSet<WorkId> = holders.map(|holder| holder.work).collect();
    let mut legend = Vec::from_iter(highlight_legend(context));
    if work.iter().any(|work| matches!(work, WorkId::Domain(_))) {
        legend.push(Fill::Primary.legend(context.theme, context.cluster.terms().replicas));
    }
    let jobs = work
        .into_iter()
        .filter(|&work| matches!(work, WorkId::Job(_)) && Some(work) != context.highlighted);
    for job in jobs.take(MAX_LEGEND_JOBS) {
        legend.push(Fill::of_work(job).legend(context.theme, context.cluster.work_name(job)));
    }
    legend
}
