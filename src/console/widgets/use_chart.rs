//! The chart of measured use over time, with the request as a dashed line.
//!
//! Each column is the highest use in its part of the period. A column with no samples is blank,
//! and a use of zero is one eighth high.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::console::widgets::canvas::{Canvas, below, split_left};
use crate::console::widgets::chart::{DASHED_LINE, EIGHTHS, date_or_time, draw_axis, time_ticks};
use crate::console::widgets::text::{bold, span};
use crate::engine::Cluster;
use crate::engine::model::units::{Fraction, Time};
use crate::report::figures::amount;
use crate::report::wording::measured::{metric_name, period, used};
use crate::usage::{Metric, MetricChart, UseChart};

/// The columns between the charts of two metrics.
const GAP: u16 = 2;

/// A chart, with the parts of its cluster that drawing needs.
#[derive(Clone, Debug)]
pub struct HistoryChart {
    chart: UseChart,
    /// The period in local time, so that ticks fall on round times of day.
    local_times: std::ops::Range<Time>,
    /// The period in words.
    pub period: String,
}

/// The vertical scale. A row of text cannot show both the line and the top of a column, so the
/// request is put on the edge between two rows, and its line in the row above. A column reaches
/// that row only if it is above the request.
struct Scale {
    rows: u64,
    /// The value at the top edge.
    top: u64,
    request: u64,
    /// The row of the line, counted from the bottom.
    line_row: u64,
}

impl Scale {
    fn new(rows: u64, request: u64, peak: u64) -> Self {
        let line_row = Fraction::new(request, peak).of(rows).min(rows - 1);
        let top = if line_row == 0 { peak } else { Fraction::new(rows, line_row).of(request) };
        Self { rows, top: top.max(1), request, line_row }
    }

    /// The height of a value in eighths of a row.
    fn height(&self, value: u64) -> u64 {
        let height = Fraction::new(value, self.top).of(16 * self.rows).div_ceil(2);
        let edge = 8 * self.line_row;
        let height = if self.request == 0 {
            height
        } else if value > self.request {
            // The line is drawn in the middle of its row, and the column must cross it.
            height.max(edge + 5)
        } else {
            height.min(edge)
        };
        height.clamp(1, 8 * self.rows)
    }

    /// The glyph of a column in one row, and whether it shows use above the request.
    fn glyph(&self, value: u64, row: u64) -> (&'static str, bool) {
        let height = self.height(value);
        let eighths = height.saturating_sub(8 * row).min(8);
        let ends_in_row = eighths > 0 && height <= 8 * (row + 1);
        if self.request > 0 && row == self.line_row && !ends_in_row {
            (DASHED_LINE, false)
        } else if eighths == 0 {
            (" ", false)
        } else {
            (EIGHTHS[eighths as usize], value > self.request && row >= self.line_row)
        }
    }
}

impl HistoryChart {
    pub fn new(cluster: &Cluster, chart: UseChart) -> Self {
        let (first, last) = chart.period;
        let end = cluster.clock_at(last).local().max(last - first);
        Self {
            local_times: end - (last - first)..end,
            period: period(cluster, chart.period),
            chart,
        }
    }

    /// Draws the metrics side by side.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let width = area.width.saturating_add(GAP) / self.chart.metrics.len().max(1) as u16;
        for (index, metric) in (0..).zip(&self.chart.metrics) {
            let (_, rest) = split_left(area, index * width);
            let (place, _) = split_left(rest, width.saturating_sub(GAP));
            self.draw_metric(canvas, place, metric);
        }
    }

    fn draw_metric(&self, canvas: &mut Canvas<'_>, area: Rect, chart: &MetricChart) {
        let theme = canvas.theme;
        let MetricChart { metric, request, ref curve } = *chart;
        let style = if metric == Metric::Cpu { theme.task } else { theme.replica };
        let peak = curve.peak().unwrap_or(0);
        let [peak_text, request_text] = [used(metric, peak), amount(metric.resource(), request)];
        let legend =
            if request > 0 { format!("{DASHED_LINE} request") } else { "no request".into() };
        let heading = vec![
            span(metric_name(metric), style),
            span(format!(" peak {peak_text}"), bold()),
            span(format!("  {legend}"), theme.muted),
        ];
        canvas.put(area, 0, &heading.into());

        let area = below(area, 1);
        let rows = area.height.saturating_sub(1);
        let (labels, plot) =
            split_left(area, peak_text.width().max(request_text.width()) as u16 + 1);
        let plot = Rect { height: rows, ..plot };
        if rows < 2 || plot.width < 2 {
            return;
        }
        let scale = Scale::new(rows.into(), request, peak);
        let peak_row = (scale.height(peak) - 1) / 8;
        let columns = usize::from(plot.width);
        let values: Vec<_> = (0..columns).map(|column| curve.peak_in(column, columns)).collect();
        let label = |text: &str, edge: &str| {
            Line::from(vec![span(text, theme.muted), span(edge, theme.border)])
        };
        for (line, row) in (0..scale.rows).rev().enumerate() {
            let glyph = |value: &Option<u64>| match value.map(|value| scale.glyph(value, row)) {
                None => Span::raw(" "),
                Some((DASHED_LINE, _)) => span(DASHED_LINE, Style::new()),
                Some((glyph, is_over)) => span(glyph, if is_over { theme.bad } else { style }),
            };
            canvas.put(plot, line, &values.iter().map(glyph).collect());
            let label = if request > 0 && row == scale.line_row {
                label(&request_text, "┤")
            } else if row == peak_row {
                label(&peak_text, "┤")
            } else {
                label("", "│")
            };
            canvas.put_right(labels, line, &label);
        }
        canvas.put_right(labels, rows.into(), &label("0", "└"));
        let times = &self.local_times;
        draw_axis(canvas, plot, times, &|distance| time_ticks(times, distance, &date_or_time));
    }
}
