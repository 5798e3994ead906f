//! The chart of allocated slots over time, stacked by consumer. Until the clock has run, it shows a
//! projection of the next day.

use std::ops::Range;

use ratatui::layout::Rect;

use crate::console::basics::keymap::Action;
use crate::console::basics::theme::SERIES_COUNT;
use crate::console::list::context::Context;
use crate::console::list::pane_list::{AnyPaneList, PaneList};
use crate::console::model::scale::is_small_in_detail;
use crate::console::panes::share_tree::TreeRow;
use crate::console::panes::shares::SharesPane;
use crate::console::widgets::canvas::{Canvas, inside_frame};
use crate::console::widgets::chart::{DASHED_LINE, DataPoint, StackedChart, time_ticks};
use crate::console::widgets::text::{bold, legend_entry, span};
use crate::engine::Cluster;
use crate::engine::model::shares::allocation::PoolAllocation;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{Clock, DAY, Seconds, Time};
use crate::language::quantity::write_duration;
use crate::language::text::thousands;
use crate::report::figures::{date_and_time, time_of_day};
use crate::report::presentation::ShareColumns;
use crate::report::sort_key::{SortKey, sort_by_keys};

/// With more root consumers than this, the layer for "others" is left out, since it is summed from
/// the roots for each column.
const MAX_ROOTS: usize = 200;
const QUARTER_HOUR: Seconds = 900;

fn has_past(cluster: &Cluster) -> bool {
    cluster.now() > cluster.history_from
}

fn allocates_slots(cluster: &Cluster) -> bool {
    !cluster.consumers.is_empty()
        && cluster.presentation().columns.shares == ShareColumns::Allocation
}

/// Whether the chart should show a projection: there is no past, something happens within a day,
/// and computing it is cheap.
pub fn needs_projection(cluster: &Cluster) -> bool {
    allocates_slots(cluster)
        && !has_past(cluster)
        && is_small_in_detail(cluster)
        && cluster.next_event().is_some_and(|time| time < cluster.now() + DAY)
}

/// Whether there is anything to chart. A chart of a single moment would say nothing.
pub fn has_allocation_history(cluster: &Cluster) -> bool {
    needs_projection(cluster) || (allocates_slots(cluster) && has_past(cluster))
}

/// A consumer that has its own layer of the chart.
struct Layer {
    consumer: ConsumerId,
    /// The number of the theme's series colour.
    series: usize,
}

/// The layers from the bottom up. Those of the `selected` consumer are at the bottom, so that they
/// can be compared with the line of its planned quota.
fn layers(cluster: &Cluster, pool_allocation: &PoolAllocation, selected: ConsumerId) -> Vec<Layer> {
    let is_selected = |id| cluster.lineage(id).any(|(ancestor, _)| ancestor == selected);
    let layer = |(series, consumer)| Layer { consumer, series };
    let mut leaves: Vec<_> = pool_allocation.rows.iter().filter(|row| row.is_leaf).collect();
    if leaves.len() <= SERIES_COUNT {
        // Every leaf has a layer, and keeps its colour when the selection moves.
        let (mut bottom, top): (Vec<_>, Vec<_>) = leaves
            .iter()
            .map(|row| row.id)
            .enumerate()
            .map(layer)
            .partition(|layer| is_selected(layer.consumer));
        bottom.extend(top);
        return bottom;
    }
    sort_by_keys(&mut leaves, &|row| SortKey::descending(row.allotment.allocated()));
    let largest_others = leaves.iter().map(|row| row.id).filter(|&id| !is_selected(id));
    [selected].into_iter().chain(largest_others).take(SERIES_COUNT).enumerate().map(layer).collect()
}

/// Where a projection ends: a little past the last change, so that a quiet day is not drawn as one
/// long flat line.
fn projection_end(later: &Cluster, start: Time) -> Time {
    let last_changes = later.consumers.values().filter_map(|consumer| consumer.history.back());
    let last = last_changes.map(|(time, _)| *time).max().unwrap_or(start);
    let length = (last.saturating_sub(start) * 9 / 8)
        .next_multiple_of(QUARTER_HOUR)
        .clamp(QUARTER_HOUR, DAY);
    later.now().min(start + length)
}

/// The label of a tick at a local time: the time of day, or the date if ticks are days apart.
fn tick_label(local_time: Time, interval: Seconds) -> String {
    let clock = Clock::utc(local_time);
    if interval < DAY {
        time_of_day(clock)
    } else {
        date_and_time(clock).chars().skip("YYYY-".len()).take("MM-DD".len()).collect()
    }
}

/// Charts the group of the consumer that is selected in `shares`.
pub fn draw_allocation_history(
    canvas: &mut Canvas<'_>,
    context: &Context<'_>,
    area: Rect,
    shares: &PaneList<SharesPane>,
) {
    let theme = context.theme;
    let is_projected = !has_past(context.cluster);
    let charted = if is_projected {
        context.model.analyses.projection.value().as_ref()
    } else {
        Some(context.cluster)
    };
    let selected = shares.rows().iter().skip(shares.state().cursor).find_map(TreeRow::consumer);
    let selected = selected.or_else(|| Some(context.cluster.shares().next()?.id));
    // The projection may be of an older cluster, in which the consumer has another id.
    let selected = selected
        .and_then(|id| context.cluster.consumers.get(id))
        .and_then(|consumer| charted?.consumer_id(&consumer.spec.group, &consumer.name));
    let Some((cluster, selected)) = charted.zip(selected) else {
        canvas.panel(area, "Slots allocated");
        return;
    };

    let start = cluster.history_from.min(cluster.now());
    let end = if is_projected { projection_end(cluster, start) } else { cluster.now() };
    let length = write_duration(end - start);
    let period = if is_projected {
        let key = context.key_name(Action::Clock);
        span(format!(" projection of the next {length}; {key} runs the clock"), theme.unsure)
    } else {
        span(format!(" the last {length}"), theme.muted)
    };
    let pool = cluster.groups[&cluster.consumers[selected].spec.group].pool();
    let title = span(format!("Allocated, of {} slots", thousands(pool)), bold());
    canvas.frame(area, vec![title, period].into(), theme.border);
    draw_layers(canvas, area, cluster, selected, start..end);
}

/// Draws the chart and its legend into the frame around `area`.
fn draw_layers(
    canvas: &mut Canvas<'_>,
    area: Rect,
    cluster: &Cluster,
    selected: ConsumerId,
    times: Range<Time>,
) {
    let theme = canvas.theme;
    let consumer = &cluster.consumers[selected];
    let group = &cluster.groups[&consumer.spec.group];
    let pool_allocation = &group.pool_allocation;
    let layers = layers(cluster, pool_allocation, selected);
    let roots =
        if pool_allocation.roots.len() <= MAX_ROOTS { &pool_allocation.roots[..] } else { &[] };
    let allotment = |id: ConsumerId, time| {
        cluster.consumers[id].sample_at(time).map(|sample| sample.allotment).unwrap_or_default()
    };

    // The axis is in local time, so that its ticks fall on the hours that the header shows.
    let local_start = cluster.clock_at(times.start).local();
    let local_times = local_start..local_start + (times.end - times.start);
    let point_at = |local: Time| {
        let time = times.start + (local - local_start);
        let mut heights: Vec<_> =
            layers.iter().map(|layer| allotment(layer.consumer, time).allocated()).collect();
        let total: u64 = roots
            .iter()
            .map(|&root| allotment(pool_allocation.rows[root].id, time).allocated())
            .sum();
        let others = total.saturating_sub(heights.iter().sum());
        heights.push(others);
        DataPoint { layers: heights, threshold: Some(allotment(selected, time).planned_quota) }
    };
    let styles: Vec<_> =
        layers.iter().map(|layer| theme.series(layer.series)).chain([theme.reserved]).collect();
    let chart = StackedChart {
        max_y: group.pool(),
        y_label: &thousands,
        x_range: local_times.clone(),
        ticks: &|min_distance| time_ticks(&local_times, min_distance.max(60), &tick_label),
        styles: &styles,
        point_at: &point_at,
    };
    chart.draw(canvas, inside_frame(area));

    let mut names: Vec<_> =
        layers.iter().map(|layer| cluster.consumers[layer.consumer].label()).collect();
    let leaf_count = pool_allocation.rows.iter().filter(|row| row.is_leaf).count();
    if leaf_count > SERIES_COUNT && !roots.is_empty() {
        names.push("others");
    }
    let mut legend: Vec<_> = names
        .iter()
        .enumerate()
        .map(|(layer, name)| legend_entry(chart.swatch(layer), name, theme))
        .collect();
    legend.push(legend_entry(
        span(DASHED_LINE, bold()),
        &format!("planned for {}", consumer.label()),
        theme,
    ));
    canvas.footnotes(area, legend);
}
