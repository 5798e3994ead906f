//! The pane titled "Coming hours": a strip of time for each node, which shows what runs on it, what
//! is planned, and when it is reserved.

use std::time::Instant;

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::console::basics::theme::Theme;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::Effect;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::chart::{EIGHTHS, Tick, time_ticks};
use crate::console::widgets::columns::{Cell, left, plain};
use crate::console::widgets::text::{legend_entry, span, styled};
use crate::engine::model::node::Node;
use crate::engine::model::refusal::Kind;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{DAY, HOUR, Seconds, Time};
use crate::engine::{Cluster, Name};
use crate::language::Question;
use crate::language::text::counted;
use crate::plan::timeline::{Occupancy, TaskSpan};
use crate::report::figures::time_of_day;
use crate::workspace::Subject;

/// Names may take a quarter of the pane's width, and in a narrow pane this much.
const NARROW_NAME_WIDTH: usize = 16;

pub struct TimelinePane;

/// One character of a node's strip.
struct StripCell {
    /// The job or reservation that takes most of the node at that time.
    occupant: Option<Name>,
    glyph: Span<'static>,
}

/// The time that the strips cover, from now on, and the number of characters in each.
struct TimeAxis {
    start: Time,
    length: Seconds,
    columns: u64,
}

impl TimeAxis {
    /// The axis reaches a little past the last start or end of a task, and an hour into the last
    /// reservation. It covers between an hour and a day.
    fn new(cluster: &Cluster, schedule: &Occupancy, columns: usize) -> Self {
        let start = cluster.now();
        let reservations = cluster.catalog.reservations.values();
        let into_reservations =
            reservations.map(|reservation| reservation.from.now.min(reservation.to.now) + HOUR);
        let last = into_reservations
            .filter(|&time| time < start + DAY)
            .fold(schedule.last().unwrap_or(0), Time::max);
        let length = (last.saturating_sub(start) * 9 / 8).clamp(HOUR, DAY);
        Self { start, length, columns: columns.max(1) as u64 }
    }

    /// The time in the middle of a column.
    fn time_of(&self, column: u64) -> Time {
        self.start + (2 * column + 1) * self.length / (2 * self.columns)
    }

    /// The title of the strips, which has a label for each round time.
    fn title(&self, cluster: &Cluster) -> String {
        let min_distance = (self.length * 8 / self.columns).max(60);
        let mut title = String::from("now");
        for Tick { x: time, label } in
            time_ticks(&(self.start..self.start + self.length), min_distance, &|time, _| {
                time_of_day(cluster.clock_at(time))
            })
        {
            let column = ((time - self.start) * self.columns / self.length) as usize;
            if column > title.width() && column + label.len() < self.columns as usize {
                title += &format!("{}│{label}", " ".repeat(column - title.width()));
            }
        }
        title
    }
}

fn strip_cell(context: &Context<'_>, node: &Node, tasks: &[TaskSpan], time: Time) -> StripCell {
    let theme = context.theme;
    let present = || tasks.iter().filter(|task| (task.from..task.to).contains(&time));
    if let Some(main_task) = present().max_by_key(|task| (task.is_planned, task.slots)) {
        let slots: u64 = present().map(|task| task.slots).sum();
        let eighths = (slots * 7).div_ceil(node.capacity.slots.max(1)).clamp(1, 7);
        let glyph = if main_task.is_planned {
            span("▒", theme.ghost)
        } else {
            span(EIGHTHS[eighths as usize], theme.task)
        };
        return StripCell { occupant: Some(main_task.job.clone()), glyph };
    }
    let mut reservations = context.cluster.reservations_on(node);
    match reservations
        .find(|(_, reservation)| (reservation.from.now..reservation.to.now).contains(&time))
    {
        Some((name, _)) => {
            StripCell { occupant: Some(name.clone()), glyph: span("░", theme.reserved) }
        }
        None => StripCell {
            occupant: None,
            glyph: span(if node.is_up() { "·" } else { " " }, theme.muted),
        },
    }
}

/// Cuts a long name from its start, since the names of nodes mostly differ at their end.
fn end_of_name(name: &str, max_chars: usize) -> String {
    match name.chars().count().saturating_sub(max_chars) {
        0 => name.to_owned(),
        excess => std::iter::once('…').chain(name.chars().skip(excess + 1)).collect(),
    }
}

/// Joins the cells. A run of cells with the same occupant begins with its name, if there is room.
fn strip_line(cells: &[StripCell]) -> Line<'static> {
    let mut line = Line::default();
    for run in cells.chunk_by(|a, b| a.occupant == b.occupant) {
        let name = run[0].occupant.as_deref().filter(|name| name.width() < run.len()).unwrap_or("");
        line.push_span(span(name, run[0].glyph.style.bold()));
        line.spans.extend(run[name.width()..].iter().map(|cell| cell.glyph.clone()));
    }
    line
}

fn footnotes(schedule: &Occupancy, theme: &Theme) -> Vec<Line<'static>> {
    let mut notes = Vec::new();
    let unplanned = schedule
        .decisions
        .values()
        .filter(|plans| plans.iter().all(|plan| plan.start().is_none()))
        .count();
    if unplanned > 0 {
        notes.push(styled(
            format!("no plan for {}", counted(unplanned as u64, "job")),
            theme.warning,
        ));
    }
    notes.push(legend_entry(span("▆", theme.task), "running", theme));
    notes.push(legend_entry(span("▒", theme.ghost), "planned", theme));
    notes.push(legend_entry(span("░", theme.reserved), "reserved", theme));
    notes
}

impl Pane for TimelinePane {
    type Row = NodeId;

    fn title(&self) -> &'static str {
        "Coming hours"
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        model.analyses.schedule.older_since()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<NodeId>) {
        for (id, node) in model.cluster().nodes.iter() {
            let texts: Vec<&str> =
                [&node.name].into_iter().chain(&node.spec.tags).map(|text| &**text).collect();
            if options.filter.matches(&texts) {
                rows.push(id);
            }
        }
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, NodeId>, width: u16) -> Contents {
        let cluster = context.cluster;
        let analysis = &context.model.analyses.schedule;
        let Some(schedule) = analysis.value() else {
            return Contents::message(
                self.title(),
                &context.progress_message("Running the clock", analysis.progress()),
            );
        };
        // The schedule may be of an older cluster, in which a node has another id, or none.
        let mut grid = rows.grid(|&id| {
            let node = cluster.nodes.get(id)?;
            Some((analysis.cluster()?.nodes.id(&node.name), node))
        });
        let name_width = grid
            .items()
            .map(|(_, node)| node.name.width())
            .max()
            .unwrap_or(0)
            .clamp(4, NARROW_NAME_WIDTH.max(usize::from(width) / 4));
        let axis =
            TimeAxis::new(cluster, schedule, usize::from(width).saturating_sub(name_width + 2));

        grid.column(left(context.cluster.terms().node), &|(_, node)| {
            plain(end_of_name(&node.name, name_width))
        });
        grid.column(left(&axis.title(cluster)), &|(id, node)| {
            let tasks = id.and_then(|id| schedule.spans.get(&id)).map_or(&[][..], Vec::as_slice);
            let cells: Vec<_> = (0..axis.columns)
                .map(|column| strip_cell(context, node, tasks, axis.time_of(column)))
                .collect();
            Cell::Text(strip_line(&cells))
        });
        Contents::table(
            self.title(),
            grid.build(),
            &context.cluster.terms().translate("There are no nodes."),
        )
        .with_footnotes(footnotes(schedule, context.theme))
    }

    fn row_name(&self, model: &Model, &id: &NodeId) -> Option<Name> {
        Some(model.cluster().nodes.get(id)?.name.clone())
    }

    fn subject(&self, _: &Model, &id: &NodeId) -> Option<Subject> {
        Some(Subject::Node(id))
    }

    fn enter_hint(&self, _: &NodeId) -> &'static str {
        "when empty"
    }

    fn on_enter(&self, model: &Model, id: &NodeId) -> Option<Effect> {
        let name = self.row_name(model, id)?;
        Some(Effect::Ask {
            title: format!("when {name}"),
            question: Question::When { kind: Some(Kind::Node), name },
        })
    }
}
