//! The coming hours: nodes against time, with what runs, what is reserved and what is planned.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::console::background::Filler;
use crate::console::effect::Effect;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::view::chart::{LEVELS, time_ticks};
use crate::console::view::grid::{Cell, GridRow, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::refusal::Kind;
use crate::engine::table::NodeId;
use crate::engine::units::{DAY, Seconds, Time};
use crate::engine::{Cluster, Name};
use crate::language::Question;
use crate::language::text::counted;
use crate::plan::timeline::{Occupancy, TaskSpan};
use crate::report::figures::time_of_day;
use crate::workspace::Subject;

const SHORTEST: Seconds = 3600;
const LONGEST: Seconds = DAY;
const WIDEST_NAME: usize = 16;

pub type Figures = Option<Occupancy>;

pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
    let found = Occupancy::new(cluster, LONGEST, filler.cancel).ok();
    filler.update(|figures| *figures = found);
}

/// What a node shows at one time: the name of what takes most of it, and its cell.
fn cell(
    scene: &Scene<'_>,
    id: NodeId,
    stays: &[TaskSpan],
    time: Time,
) -> (Option<Name>, Span<'static>) {
    let (node, theme) = (&scene.now.nodes[id], scene.theme);
    let present = || stays.iter().filter(|stay| (stay.from..stay.to).contains(&time));
    let reservation =
        scene.now.reservations_on(node).find(|(_, it)| (it.from.now..it.to.now).contains(&time));
    match (present().max_by_key(|stay| (stay.is_planned, stay.slots)), reservation) {
        (Some(stay), _) if stay.is_planned => (Some(stay.job.clone()), span("▒", theme.ghost)),
        (Some(stay), _) => {
            let level = (present().map(|stay| stay.slots).sum::<u64>() * 7)
                .div_ceil(node.capacity.slots.max(1));
            (Some(stay.job.clone()), span(LEVELS[level.clamp(1, 7) as usize], theme.task))
        }
        (None, Some((name, _))) => (Some(name.clone()), span("░", theme.reserved)),
        (None, None) => (None, span(if node.is_up() { "·" } else { " " }, theme.muted)),
    }
}

/// Each run of cells begins with its name, if there is room.
fn strip(cells: &[(Option<Name>, Span<'static>)]) -> Line<'static> {
    let spans = |run: &[(Option<Name>, Span<'static>)]| {
        let name = run[0].0.as_deref().filter(|name| name.width() < run.len()).unwrap_or("");
        let rest = run[name.width()..].iter().map(|(_, cell)| cell.clone());
        [span(name, run[0].1.style.bold())].into_iter().chain(rest).collect::<Vec<_>>()
    };
    cells.chunk_by(|a, b| a.0 == b.0).flat_map(spans).collect()
}

pub struct Timeline;

impl Pane for Timeline {
    type Row = NodeId;
    type Sort = Unsorted;

    const TITLE: &'static str = "Coming hours";

    fn list(model: &Model, sifting: &Sifting<'_, Unsorted>, rows: &mut Vec<NodeId>) {
        let nodes = model.cluster().nodes.iter();
        rows.extend(
            nodes
                .filter(|(_, node)| {
                    sifting
                        .filter
                        .passes([&node.name].into_iter().chain(&node.spec.tags).map(|it| &**it))
                })
                .map(|(id, _)| id),
        );
    }

    fn name(model: &Model, &id: &NodeId) -> Option<Name> {
        Some(model.cluster().nodes.get(id)?.name.clone())
    }

    fn subject(_: &Model, &id: &NodeId) -> Option<Subject> {
        Some(Subject::Node(id))
    }

    fn explain_hint(_: &NodeId) -> &'static str {
        "when empty"
    }

    fn explain(model: &Model, id: &NodeId) -> Option<Effect> {
        let name = Self::name(model, id)?;
        Some(Effect::Ask(format!("when {name}"), Question::When { kind: Some(Kind::Node), name }))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, survey, theme) = (
            scene.list_frame(area, list, Self::TITLE),
            &scene.app.model.surveys.timeline,
            scene.theme,
        );
        let Some(schedule) = &survey.value else {
            return scene.remark(inner, scene.pending("Running the clock", survey.progress()));
        };
        let (cluster, visible) = (scene.now, scene.visible(list, std::iter::empty()));
        let names = visible
            .iter()
            .map(|&(_, id)| cluster.nodes[id].name.width())
            .max()
            .unwrap_or(0)
            .clamp(4, WIDEST_NAME);
        let columns = usize::from(inner.width).saturating_sub(names + 2).max(1) as u64;
        let begins = cluster
            .catalog
            .reservations
            .values()
            .map(|it| it.from.now.min(it.to.now) + SHORTEST)
            .filter(|&at| at < cluster.now() + LONGEST);
        let length = ((begins.fold(schedule.last().unwrap_or(0), Time::max).max(cluster.now())
            - cluster.now())
            * 9
            / 8)
        .clamp(SHORTEST, LONGEST);
        let times = cluster.now()..cluster.now() + length;
        let row = |(at, id): (_, NodeId)| {
            let (name, stays) =
                (&cluster.nodes[id].name, schedule.spans.get(&id).map_or(&[][..], Vec::as_slice));
            let cells: Vec<_> = (0..columns)
                .map(|x| cell(scene, id, stays, times.start + (2 * x + 1) * length / (2 * columns)))
                .collect();
            GridRow {
                at,
                ..GridRow::of(vec![
                    plain(name.chars().take(WIDEST_NAME).collect::<String>()),
                    Cell::Text(strip(&cells)),
                ])
            }
        };
        let (rows, mut axis) = (visible.into_iter().map(row).collect(), String::from("now"));
        for (time, words) in time_ticks(&times, (length * 8 / columns).max(60), |time, _| {
            time_of_day(cluster.settings.clock.at(time))
        }) {
            let x = ((time - times.start) * columns / length) as usize;
            if x > axis.width() && x + words.len() < columns as usize {
                axis += &format!("{}│{words}", " ".repeat(x - axis.width()));
            }
        }
        scene.list(inner, list, &[("node", 0), (&axis, 0)], rows, "There are no nodes.".into());
        let keys = [
            ("▆", theme.task, " running"),
            ("▒", theme.ghost, " planned"),
            ("░", theme.reserved, " reserved"),
        ];
        let unplanned = schedule
            .fates
            .values()
            .filter(|fates| fates.iter().all(|fate| fate.start().is_none()))
            .count();
        let left_out = (unplanned > 0).then(|| {
            vec![span(format!("no plan for {}", counted(unplanned as u64, "job")), theme.warning)]
        });
        let keys =
            keys.map(|(glyph, style, words)| vec![span(glyph, style), span(words, theme.muted)]);
        scene.footnote(area, left_out.into_iter().chain(keys).collect());
    }
}
