//! The allocation over time, stacked by consumer against the pool. Until the clock has run, it is a
//! projection.

use std::cmp::Reverse;

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::app::is_small;
use crate::console::keymap::Action;
use crate::console::model::Model;
use crate::console::theme::SERIES;
use crate::console::view::chart::{Chart, DAY, LINE, Moment, time_ticks};
use crate::console::view::scene::{Scene, span};
use crate::engine::Cluster;
use crate::engine::shares::Division;
use crate::engine::table::ConsumerId;
use crate::engine::units::{Clock, Time};
use crate::language::quantity::write_duration;
use crate::language::text::thousands;
use crate::report::figures::{date_and_time, time_of_day};

/// With more roots than this, what the other consumers hold is not summed for each column.
const MOST_ROOTS: usize = 200;

/// The cluster a day on, if nothing is done to it.
pub mod projection {
    use super::{Cluster, DAY};
    use crate::console::background::Filler;
    use crate::engine::Command;

    pub type Figures = Option<Cluster>;

    pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
        let later = cluster
            .apply(&Command::Advance(DAY), filler.cancel)
            .ok()
            .map(|outcome| outcome.cluster);
        filler.update(|figures| *figures = later);
    }
}

fn has_past(cluster: &Cluster) -> bool {
    cluster.now() > cluster.history_from
}

pub fn needs_projection(cluster: &Cluster) -> bool {
    let is_cheap = is_small(cluster)
        && cluster.tasks.len() <= 10_000
        && (1..=100).contains(&cluster.consumers.len());
    is_cheap
        && !cluster.has_slurm()
        && !has_past(cluster)
        && cluster.next_event().is_some_and(|at| at < cluster.now() + DAY)
}

/// A chart of one moment says nothing, so it gives its space away. Nor are slots allocated under
/// Slurm.
pub fn is_worth_showing(model: &Model) -> bool {
    let cluster = model.cluster();
    needs_projection(cluster)
        || (!cluster.consumers.is_empty() && !cluster.has_slurm() && has_past(cluster))
}

/// The consumers that get a layer, each with its series. The selection's are at the bottom, under
/// its planned quota.
fn layers(
    cluster: &Cluster,
    division: &Division,
    selected: ConsumerId,
) -> Vec<(usize, ConsumerId)> {
    let is_selected = |id| cluster.lineage(id).any(|(above, _)| above == selected);
    let mut leaves: Vec<_> = division.rows.iter().filter(|row| row.is_leaf).collect();
    if leaves.len() <= SERIES {
        let mut layers: Vec<_> = leaves.iter().map(|row| row.id).enumerate().collect();
        layers.sort_by_key(|&(_, id)| !is_selected(id));
        return layers;
    }
    leaves.sort_by_key(|row| Reverse(row.allotment.allocated()));
    let others = leaves.iter().map(|row| row.id).filter(|&id| !is_selected(id));
    [selected].into_iter().chain(others).take(SERIES).enumerate().collect()
}

/// A little past the last change, so that a day in which little happens is not drawn as one long
/// flat.
fn projected_end(later: &Cluster, from: Time) -> Time {
    let last = later
        .consumers
        .values()
        .filter_map(|consumer| Some(consumer.history.back()?.0))
        .max()
        .unwrap_or(from);
    from + (last.saturating_sub(from) * 9 / 8).next_multiple_of(900).clamp(900, DAY)
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (list, theme, is_projected) = (&scene.app.panes.shares, scene.theme, !has_past(scene.now));
    let shown = if is_projected {
        scene.app.model.surveys.projection.value.as_ref()
    } else {
        Some(scene.now)
    };
    let selected = list.rows.iter().skip(list.state.cursor).find_map(|row| row.consumer());
    let selected = selected.or(scene.now.shares().next().map(|row| row.id));
    let Some((cluster, selected)) =
        shown.zip(selected).filter(|(cluster, id)| cluster.consumers.get(*id).is_some())
    else {
        scene.panel(area, "Slots allocated");
        return;
    };
    let (start, consumer) = (cluster.history_from.min(cluster.now()), &cluster.consumers[selected]);
    let end =
        if is_projected { projected_end(cluster, start).min(cluster.now()) } else { cluster.now() };
    let (lived, group) = (write_duration(end - start), &cluster.groups[&consumer.spec.group]);
    let when = match is_projected {
        true => span(
            format!(" projection of the next {lived}; {} runs the clock", scene.key(Action::Clock)),
            theme.unsure,
        ),
        false => span(format!(" the last {lived}"), theme.muted),
    };
    let title =
        span(format!("Allocated, of {} slots", thousands(group.pool())), Style::new().bold());
    let inner = scene.frame(area, vec![title, when].into(), theme.border);

    let (division, clock) = (&group.division, cluster.settings.clock);
    let layers = layers(cluster, division, selected);
    let allotment = |id: ConsumerId, time| {
        cluster.consumers[id].sample_at(time).map(|sample| sample.allotment).unwrap_or_default()
    };
    // The axis is in local time, so that its ticks fall on the hours that the header shows.
    let local_start = clock.at(start).local();
    let at = |local: Time| {
        let time = start + (local - local_start);
        let mut held: Vec<_> =
            layers.iter().map(|&(_, id)| allotment(id, time).allocated()).collect();
        let roots = division.roots.iter().filter(|_| division.roots.len() <= MOST_ROOTS);
        let all: u64 = roots.map(|&root| allotment(division.rows[root].id, time).allocated()).sum();
        held.push(all.saturating_sub(held.iter().sum()));
        Moment { layers: held, line: Some(allotment(selected, time).planned_quota) }
    };
    let tick = |now, step| {
        let clock = Clock { now, offset_minutes: 0 };
        if step < DAY {
            time_of_day(clock)
        } else {
            date_and_time(clock).chars().skip(5).take(5).collect()
        }
    };
    let styles: Vec<_> =
        layers.iter().map(|&(series, _)| theme.series(series)).chain([theme.reserved]).collect();
    let times = local_start..local_start + (end - start);
    let ticks = |apart: u64| time_ticks(&times, apart.max(60), tick);
    let chart = Chart {
        top: group.pool(),
        figure: &thousands,
        times: times.clone(),
        ticks: &ticks,
        styles: &styles,
        at: &at,
    };
    chart.draw(scene, inner);

    let has_others = division.rows.iter().filter(|row| row.is_leaf).count() > SERIES
        && division.roots.len() <= MOST_ROOTS;
    let names = layers
        .iter()
        .map(|&(_, id)| cluster.consumers[id].label())
        .chain(has_others.then_some("others"));
    let planned = vec![
        span(LINE, Style::new().bold()),
        span(format!(" planned for {}", consumer.label()), theme.muted),
    ];
    let legend = names
        .enumerate()
        .map(|(layer, name)| vec![chart.swatch(layer), span(format!(" {name}"), theme.muted)]);
    scene.footnote(area, legend.chain([planned]).collect());
}
