//! A chart of stacked layers along a horizontal axis, which is usually time.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::console::widgets::canvas::{Canvas, split_left};
use crate::console::widgets::text::{bold, span, styled};
use crate::engine::model::units::{Clock, DAY, Fraction, HOUR, Seconds, Time};
use crate::language::quantity::write_time_of_day;
use crate::report::figures::date_and_time;

/// Blocks from zero to eight eighths high.
pub const EIGHTHS: [&str; 9] = ["·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
/// These tell layers apart in a theme that has no colour.
const PATTERNS: [&str; 6] = ["█", "▒", "▓", "░", "▚", "▪"];
pub const DASHED_LINE: &str = "╌";

const MINUTE: Seconds = 60;
/// The round intervals that ticks on a time axis may have.
const TICK_INTERVALS: &[Seconds] = &[
    15,
    30,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
];

/// The values at one point of the axis.
pub struct DataPoint {
    /// The height of each layer, from the bottom up.
    pub layers: Vec<u64>,
    /// The height of the dashed line, if there is one.
    pub threshold: Option<u64>,
}

/// A label on the horizontal axis.
pub struct Tick {
    pub x: u64,
    pub label: String,
}

pub struct StackedChart<'a> {
    /// The value at the top edge.
    pub max_y: u64,
    /// Formats a value for the scale at the left.
    pub y_label: &'a dyn Fn(u64) -> String,
    /// Both ends of this range are drawn.
    pub x_range: Range<u64>,
    /// Returns the ticks, which should be at least the given distance apart.
    pub ticks: &'a dyn Fn(u64) -> Vec<Tick>,
    /// The style of each layer, from the bottom up.
    pub styles: &'a [Style],
    pub point_at: &'a dyn Fn(u64) -> DataPoint,
}

/// Ticks on the multiples of a round interval of at least `min_distance`. `label` is given a
/// tick's time and the interval.
pub fn time_ticks(
    times: &Range<Seconds>,
    min_distance: Seconds,
    label: &dyn Fn(Seconds, Seconds) -> String,
) -> Vec<Tick> {
    let round = TICK_INTERVALS.iter().copied().find(|&interval| interval >= min_distance);
    let interval = round.unwrap_or(min_distance.next_multiple_of(DAY));
    (times.start.next_multiple_of(interval)..=times.end)
        .step_by(interval as usize)
        .map(|time| Tick { x: time, label: label(time, interval) })
        .collect()
}

/// The label of a tick at a local time: its time of day, or its date if ticks are days apart.
pub fn date_or_time(local_time: Time, interval: Seconds) -> String {
    if interval < DAY {
        write_time_of_day(local_time % DAY)
    } else {
        date_and_time(Clock::utc(local_time))
            .chars()
            .skip("YYYY-".len())
            .take("MM-DD".len())
            .collect()
    }
}

/// Draws the horizontal axis in the row under `plot`, which is at least two columns wide.
pub fn draw_axis(
    canvas: &mut Canvas<'_>,
    plot: Rect,
    x_range: &Range<u64>,
    ticks: &dyn Fn(u64) -> Vec<Tick>,
) {
    let axis = Rect { y: plot.bottom(), height: 1, ..plot };
    canvas.put(axis, 0, &styled("─".repeat(axis.width.into()), canvas.theme.border));

    let length = x_range.end - x_range.start;
    let last_column = u64::from(plot.width - 1);
    let mut first_free_column = 0;
    for Tick { x, label } in ticks(length * 10 / last_column) {
        let column = Fraction::new(x - x_range.start, length).of(last_column) as u16;
        let width = label.width() as u16 + 1;
        let (start, text) = if column + width <= axis.width {
            (column, format!("┴{label}"))
        } else {
            ((column + 1).saturating_sub(width), format!("{label}┴"))
        };
        if start >= first_free_column {
            let (_, place) = split_left(axis, start);
            canvas.put(place, 0, &styled(text, canvas.theme.muted));
            first_free_column = start + width + 1;
        }
    }
}

impl StackedChart<'_> {
    /// A full block in the colour or pattern of a layer.
    pub fn swatch(&self, layer: usize) -> Span<'static> {
        let style = self.styles[layer];
        let glyph = if style.fg.is_some() { "█" } else { PATTERNS[layer % PATTERNS.len()] };
        span(glyph, style)
    }

    /// The characters of one column of the plot, from the bottom up. Heights in here are in eighths
    /// of a row.
    fn column(&self, point: &DataPoint, rows: u64) -> Vec<Span<'static>> {
        // A value above zero is always at least one eighth high.
        let height_of = |value: u64| {
            Fraction::new(value.min(self.max_y), self.max_y)
                .of(16 * rows)
                .div_ceil(2)
                .max(value.min(1))
        };
        let mut layer_tops = Vec::new();
        let mut sum = 0u64;
        for &layer in &point.layers {
            sum = sum.saturating_add(layer);
            layer_tops.push(height_of(sum));
        }
        let total = layer_tops.last().copied().unwrap_or(0);
        let layer_at = |height: u64| layer_tops.iter().position(|&top| height < top);
        let threshold_row =
            point.threshold.filter(|&value| value > 0).map(|value| (height_of(value) - 1) / 8);

        let glyph = |row: u64| {
            let bottom = 8 * row;
            if threshold_row == Some(row) {
                let bg = layer_at(bottom + 3).and_then(|layer| self.styles[layer].fg);
                return span(DASHED_LINE, Style { bg, ..bold() });
            }
            let Some(lower) = layer_at(bottom) else { return Span::raw(" ") };
            let middle =
                layer_at(bottom + total.saturating_sub(bottom).min(8) / 2).unwrap_or(lower);
            match layer_at(bottom + 7) {
                None => span(EIGHTHS[(total - bottom) as usize], self.styles[middle]),
                // Two layers meet in this row, so the upper one becomes the background.
                Some(upper) if upper != lower && self.styles[upper].fg.is_some() => {
                    let style = Style { bg: self.styles[upper].fg, ..self.styles[lower] };
                    span(EIGHTHS[(layer_tops[lower] - bottom) as usize], style)
                }
                Some(_) => self.swatch(middle),
            }
        };
        (0..rows).map(glyph).collect()
    }

    /// The scale's label for each row of a plot of this height, and last for the axis. A label
    /// shows the value at the top edge of its row, and most rows have none.
    fn scale_labels(&self, height: u16) -> Vec<String> {
        let has_middle_label = height >= 4 && height.is_multiple_of(2);
        let label = |row: u16| {
            if row == 0 {
                (self.y_label)(self.max_y)
            } else if row == height {
                (self.y_label)(0)
            } else if has_middle_label && row == height / 2 {
                (self.y_label)(self.max_y / 2)
            } else {
                String::new()
            }
        };
        (0..=height).map(label).collect()
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let height = area.height.saturating_sub(1);
        let labels = self.scale_labels(height);
        let label_width = labels.iter().map(|label| label.width()).max().unwrap_or(0) as u16;
        let (scale, plot) = split_left(area, label_width + 1);
        let plot = Rect { height, ..plot };
        if plot.width < 2 || height == 0 || self.max_y == 0 {
            return;
        }

        for (row, label) in labels.into_iter().enumerate() {
            let edge = if row == usize::from(height) {
                "└"
            } else if label.is_empty() {
                "│"
            } else {
                "┤"
            };
            let spans = vec![span(label, canvas.theme.muted), span(edge, canvas.theme.border)];
            canvas.put_right(scale, row, &spans.into());
        }
        let length = self.x_range.end - self.x_range.start;
        for column in 0..plot.width {
            let x = self.x_range.start
                + Fraction::new(column.into(), u64::from(plot.width - 1)).of(length);
            let glyphs = self.column(&(self.point_at)(x), height.into());
            for (row, glyph) in glyphs.into_iter().rev().enumerate() {
                canvas.put(Rect { x: plot.x + column, width: 1, ..plot }, row, &glyph.into());
            }
        }
        draw_axis(canvas, plot, &self.x_range, self.ticks);
    }
}
