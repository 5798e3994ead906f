//! Draws a chart as an HTML figure with inline SVG. The colours are in `report.css`.

use crate::report::chart::{Chart, StepChart, Timeline, TimelineWave};
use crate::report::document::html::{class, escape};

// All lengths are in SVG units. The margins leave room for the labels of the axes.
const WIDTH: f64 = 900.0;
const LEFT_MARGIN: f64 = 64.0;
const RIGHT_MARGIN: f64 = 40.0;
const TOP_MARGIN: f64 = 10.0;
const BOTTOM_MARGIN: f64 = 26.0;
const PLOT_WIDTH: f64 = WIDTH - LEFT_MARGIN - RIGHT_MARGIN;
const PLOT_HEIGHT: f64 = 200.0;
const ROW_HEIGHT: f64 = 24.0;

/// A wave's list of nodes is cut off after this many characters. The table beside it has them all.
const MAX_CHARS: usize = 48;
/// With more waves than this, several waves share a row.
const MAX_ROWS: usize = 40;

/// SVG elements, and the `y` at which their plot ends.
struct Drawing {
    svg: String,
    bottom: f64,
}

pub fn figure(chart: &Chart) -> String {
    let (Drawing { svg, bottom }, legend) = match chart {
        Chart::Steps(steps) => (draw_steps(steps), legend(steps)),
        Chart::Timeline(timeline) => (draw_timeline(timeline), String::new()),
    };
    let title = escape(chart.title());
    let height = bottom + BOTTOM_MARGIN;
    format!(
        "<figure>\n<figcaption><b>{title}</b>{legend}</figcaption>\n\
         <svg viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{title}\">\n\
         {svg}</svg>\n</figure>\n"
    )
}

fn legend(chart: &StepChart) -> String {
    let entry = |class: &str, text: &str| {
        format!(" <span><i class=\"{class}\"></i>{}</span>", escape(text))
    };
    let tones: String = chart.legend.iter().map(|&(tone, text)| entry(class(tone), text)).collect();
    tones + &entry("limit", &chart.line.label)
}

fn text(x: f64, y: f64, anchor: &str, message: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n", escape(message))
}

fn horizontal_line(class: &str, y: f64) -> String {
    format!("<path class=\"{class}\" d=\"M{LEFT_MARGIN} {y:.1}h{PLOT_WIDTH}\"/>\n")
}

fn rectangle(class: &str, [left, top, right, bottom]: [f64; 4]) -> String {
    let width = right - left;
    let height = bottom - top;
    format!(
        "<rect class=\"{class}\" x=\"{left:.1}\" y=\"{top:.1}\" \
         width=\"{width:.1}\" height=\"{height:.1}\"/>\n"
    )
}

fn draw_steps(chart: &StepChart) -> Drawing {
    // These convert the chart's figures to positions in the drawing, whose `y` grows downwards.
    let to_x = |x: u64| {
        (LEFT_MARGIN + PLOT_WIDTH * x.min(chart.end) as f64 / chart.end.max(1) as f64).round()
    };
    let to_y = |y: u64| {
        TOP_MARGIN + PLOT_HEIGHT * (1.0 - y.min(chart.top) as f64 / chart.top.max(1) as f64)
    };
    let bottom = to_y(0);
    let mut svg = String::new();

    let [top_label, middle_label] = &chart.scale;
    for (y, label) in
        [(TOP_MARGIN, &**top_label), (TOP_MARGIN + PLOT_HEIGHT / 2.0, middle_label), (bottom, "0")]
    {
        svg += &horizontal_line("grid", y);
        svg += &text(LEFT_MARGIN - 8.0, y + 4.0, "end", label);
    }
    let ends = chart.columns.iter().skip(1).map(|next| next.x).chain([chart.end]);
    for (column, end) in chart.columns.iter().zip(ends) {
        if column.x < end {
            svg +=
                &rectangle(class(column.tone), [to_x(column.x), to_y(column.y), to_x(end), bottom]);
        }
    }
    for tick in &chart.ticks {
        svg += &format!("<path class=\"tick\" d=\"M{:.1} {bottom}v5\"/>\n", to_x(tick.at));
        svg += &text(to_x(tick.at), bottom + 19.0, "middle", &tick.label);
    }
    svg += &horizontal_line("limit", to_y(chart.line.at));
    Drawing { svg, bottom }
}

fn draw_timeline(Timeline { waves, end, .. }: &Timeline) -> Drawing {
    let to_x = |wave: usize| LEFT_MARGIN + PLOT_WIDTH * wave as f64 / waves.len().max(1) as f64;
    let waves_per_row = waves.len().div_ceil(MAX_ROWS).max(1);
    let mut svg = String::new();
    let mut top = TOP_MARGIN;
    for (index, row) in waves.chunks(waves_per_row).enumerate() {
        let first = index * waves_per_row;
        let from = to_x(first);
        let to = to_x(first + row.len());
        let baseline = top + ROW_HEIGHT - 9.0;
        svg += &text(LEFT_MARGIN - 8.0, baseline, "end", &row[0].start);
        svg += &rectangle("plain", [from, top + 2.0, to, top + ROW_HEIGHT - 4.0]);

        // The names go on the side that has more room, or inside a bar that leaves little.
        let room_before = from - LEFT_MARGIN;
        let room_after = LEFT_MARGIN + PLOT_WIDTH - to;
        let (x, anchor) = if room_after.max(room_before) < PLOT_WIDTH / 4.0 {
            (from + 8.0, "start")
        } else if room_after >= room_before {
            (to + 8.0, "start")
        } else {
            (from - 8.0, "end")
        };
        svg += &text(x, baseline, anchor, &node_names(row));
        top += ROW_HEIGHT;
    }
    svg += &horizontal_line("grid", top);
    svg += &text(LEFT_MARGIN + PLOT_WIDTH, top + 19.0, "middle", end);
    Drawing { svg, bottom: top }
}

fn node_names(waves: &[TimelineWave]) -> String {
    let names = waves.iter().map(|wave| &*wave.nodes).collect::<Vec<_>>().join(", then ");
    if names.chars().count() <= MAX_CHARS {
        return names;
    }
    names.chars().take(MAX_CHARS).chain(['…']).collect()
}
