//! Draws the chart that comes with a planner's answer: columns over time, or the waves of a rolling
//! maintenance.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::console::widgets::canvas::{Canvas, below, split_left};
use crate::console::widgets::chart::{DASHED_LINE, DataPoint, StackedChart, Tick};
use crate::console::widgets::text::{bold, legend_entry, span, styled};
use crate::report::chart::{Chart, Mark, StepChart, Timeline};
use crate::report::page::Tone;

/// Each of the planner's columns spans this many points of the axis, so that a few columns still
/// fill the width evenly.
const POINTS_PER_COLUMN: u64 = 1000;
/// Each tone that a column can have is one layer of the chart.
const LAYER_TONES: [Tone; 4] = [Tone::Good, Tone::Warning, Tone::Bad, Tone::Plain];

/// Draws `chart` in `area`, and its legend on the lower edge of `frame`.
pub fn draw_plan_chart(canvas: &mut Canvas<'_>, frame: Rect, area: Rect, chart: &Chart) {
    match chart {
        Chart::Steps(steps) => {
            let legend = draw_columns(canvas, area, steps);
            canvas.footnotes(frame, legend);
        }
        Chart::Timeline(timeline) => draw_waves(canvas, area, timeline),
    }
}

/// Like [`draw_plan_chart`], with the chart's title in the first row of `area`.
pub fn draw_titled_plan_chart(canvas: &mut Canvas<'_>, frame: Rect, area: Rect, chart: &Chart) {
    canvas.put(area, 0, &styled(chart.title(), canvas.theme.muted));
    draw_plan_chart(canvas, frame, below(area, 1), chart);
}

/// Draws the columns, and returns their legend.
fn draw_columns(canvas: &mut Canvas<'_>, area: Rect, steps: &StepChart) -> Vec<Line<'static>> {
    let theme = canvas.theme;
    let styles = [theme.good, theme.warning, theme.bad, theme.replica]
        .map(|style| Style { fg: style.fg, ..Style::new() });
    let point_at = |x: u64| {
        let column = steps.at(x / POINTS_PER_COLUMN);
        let height =
            |tone| column.filter(|column| column.tone == tone).map_or(0, |column| column.y);
        DataPoint { layers: LAYER_TONES.map(height).into(), threshold: Some(steps.line.at) }
    };
    let [top_label, middle_label] = &steps.scale;
    let y_label = |y| {
        if y == 0 {
            "0".into()
        } else if y == steps.top {
            top_label.clone()
        } else {
            middle_label.clone()
        }
    };
    let end = steps.end.max(1).saturating_mul(POINTS_PER_COLUMN) - 1;
    let tick = |mark: &Mark| Tick {
        x: mark.at.saturating_mul(POINTS_PER_COLUMN).min(end),
        label: mark.label.clone(),
    };
    let chart = StackedChart {
        max_y: steps.top,
        y_label: &y_label,
        x_range: 0..end,
        ticks: &|_| steps.ticks.iter().map(tick).collect(),
        styles: &styles,
        point_at: &point_at,
    };
    chart.draw(canvas, area);

    let mut legend = Vec::new();
    for (tone, meaning) in steps.legend.iter() {
        if let Some(layer) = LAYER_TONES.iter().position(|other| other == tone) {
            legend.push(legend_entry(chart.swatch(layer), meaning, theme));
        }
    }
    legend.push(legend_entry(span(DASHED_LINE, bold()), &steps.line.label, theme));
    legend
}

/// Draws a bar for each wave, with its start time and its nodes. If there are more waves than
/// rows, several waves share a row.
fn draw_waves(canvas: &mut Canvas<'_>, area: Rect, timeline: &Timeline) {
    let theme = canvas.theme;
    let waves = &timeline.waves;
    let waves_per_row = waves.len().div_ceil(usize::from(area.height.max(2) - 1)).max(1);
    let margin = waves.iter().map(|wave| wave.start.width()).max().unwrap_or(0) as u16 + 1;
    let (scale, plot) = split_left(area, margin);
    let column_of = |wave: usize| (wave * usize::from(plot.width) / waves.len().max(1)) as u16;
    let between =
        |from: u16, to: u16| Rect { x: plot.x + from, width: to.saturating_sub(from), ..plot };

    for (row, sharing) in waves.chunks(waves_per_row).enumerate() {
        let label = vec![span(&sharing[0].start, theme.muted), span("┤", theme.border)];
        canvas.put_right(scale, row, &label.into());

        let first_wave = row * waves_per_row;
        let from = column_of(first_wave);
        let to = column_of(first_wave + sharing.len()).max(from + 1).min(plot.width);
        let bar = "▆".repeat(to.saturating_sub(from).into());
        canvas.put(between(from, to), row, &styled(bar, theme.replica));

        // The names go to the right of the bar, unless there is more room to its left.
        let nodes = sharing.iter().map(|wave| &*wave.nodes).collect::<Vec<_>>().join(", then ");
        if usize::from(plot.width - to) > nodes.width().min(from.into()) {
            canvas.put(between(to + 1, plot.width), row, &Span::raw(nodes).into());
        } else {
            canvas.put_right(between(0, from.saturating_sub(1)), row, &Span::raw(nodes).into());
        }
    }

    let axis_row = waves.len().div_ceil(waves_per_row);
    let axis = format!("{:>margin$}{}", "└", "─".repeat(plot.width.into()), margin = margin.into());
    canvas.put(area, axis_row, &styled(axis, theme.border));
    canvas.put_right(plot, axis_row, &styled(format!("{}┴", timeline.end), theme.muted));
}
