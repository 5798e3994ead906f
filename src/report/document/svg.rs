//! A chart as a figure with inline SVG. The style sheet has its colours.

use crate::report::chart::{Chart, Steps, Timeline};
use crate::report::document::html::{class, escape};

const WIDTH: f64 = 900.0;
/// Room for the words of the scale, and of the axis.
const LEFT: f64 = 64.0;
const BELOW: f64 = 26.0;
const ABOVE: f64 = 10.0;
const PLOT: f64 = WIDTH - LEFT - 40.0;
const HEIGHT: f64 = 200.0;
const ROW: f64 = 24.0;
/// A wave's nodes are cut off here; the table has them all.
const MOST_CHARS: usize = 48;
const MOST_WAVES: usize = 40;

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n", escape(words))
}

fn rule(class: &str, y: f64) -> String {
    format!("<path class=\"{class}\" d=\"M{LEFT} {y:.1}h{PLOT}\"/>\n")
}

fn block(class: &str, [left, top, right, bottom]: [f64; 4]) -> String {
    let (width, height) = (right - left, bottom - top);
    format!(
        "<rect class=\"{class}\" x=\"{left:.1}\" y=\"{top:.1}\" width=\"{width:.1}\" height=\"{height:.1}\"/>\n"
    )
}

fn steps(steps: &Steps) -> (String, f64) {
    let x = |x: u64| (LEFT + PLOT * x.min(steps.end) as f64 / steps.end.max(1) as f64).round();
    let y = |y: u64| ABOVE + HEIGHT * (1.0 - y.min(steps.top) as f64 / steps.top.max(1) as f64);
    let scale = [(ABOVE, &*steps.scale[0]), (ABOVE + HEIGHT / 2.0, &steps.scale[1]), (y(0), "0")];
    let mut svg: String =
        scale.map(|(y, words)| rule("grid", y) + &text(LEFT - 8.0, y + 4.0, "end", words)).concat();
    let ends = steps.columns.iter().skip(1).map(|next| next.x).chain([steps.end]);
    for (column, end) in steps.columns.iter().zip(ends).filter(|&(column, end)| column.x < end) {
        svg += &block(class(column.tone), [x(column.x), y(column.y), x(end), y(0)]);
    }
    for (at, words) in &steps.ticks {
        svg += &format!("<path class=\"tick\" d=\"M{:.1} {}v5\"/>\n", x(*at), y(0));
        svg += &text(x(*at), y(0) + 19.0, "middle", words);
    }
    (svg + &rule("limit", y(steps.line.0)), y(0))
}

fn timeline(Timeline { waves, end, .. }: &Timeline) -> (String, f64) {
    let (x, mut svg) =
        (|wave: usize| LEFT + PLOT * wave as f64 / waves.len().max(1) as f64, String::new());
    let (each, mut top) = (waves.len().div_ceil(MOST_WAVES).max(1), ABOVE);
    for (first, run) in (0..).step_by(each).zip(waves.chunks(each)) {
        let (from, to, base) = (x(first), x(first + run.len()), top + ROW - 9.0);
        let nodes = run.iter().map(|(_, nodes)| &**nodes).collect::<Vec<_>>().join(", then ");
        let cut = nodes.chars().nth(MOST_CHARS).map(|_| '…');
        let nodes: String = nodes.chars().take(MOST_CHARS).chain(cut).collect();
        svg += &(text(LEFT - 8.0, base, "end", &run[0].0)
            + &block("plain", [from, top + 2.0, to, top + ROW - 4.0]));
        svg += &match (LEFT + PLOT - to, from - LEFT) {
            (after, before) if after.max(before) < PLOT / 4.0 => {
                text(from + 8.0, base, "start", &nodes)
            }
            (after, before) if after >= before => text(to + 8.0, base, "start", &nodes),
            _ => text(from - 8.0, base, "end", &nodes),
        };
        top += ROW;
    }
    (svg + &rule("grid", top) + &text(LEFT + PLOT, top + 19.0, "middle", end), top)
}

pub fn figure(chart: &Chart) -> String {
    let key = |class: &str, words: &str| {
        format!(" <span><i class=\"{class}\"></i>{}</span>", escape(words))
    };
    let ((svg, bottom), legend) = match chart {
        Chart::Steps(it) => {
            let tones = it.legend.iter().map(|&(tone, words)| key(class(tone), words));
            (steps(it), tones.chain([key("limit", &it.line.1)]).collect())
        }
        Chart::Timeline(it) => (timeline(it), String::new()),
    };
    let (title, height) = (escape(chart.title()), bottom + BELOW);
    format!(
        "<figure>\n<figcaption><b>{title}</b>{legend}</figcaption>\n\
         <svg viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{title}\">\n{svg}</svg>\n</figure>\n"
    )
}
