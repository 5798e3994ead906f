//! A plan's chart in the terminal.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::console::view::chart;
use crate::console::view::chart::{LINE, Moment};
use crate::console::view::scene::{Scene, span};
use crate::report::chart::{Chart, StepChart, Timeline};
use crate::report::page::Tone;

/// Each column is so many points of the axis wide, so that few of them still fill it evenly.
const FINE: u64 = 1000;
const TONES: [Tone; 4] = [Tone::Good, Tone::Warning, Tone::Bad, Tone::Plain];

type Legend = Vec<Vec<Span<'static>>>;

fn steps(scene: &mut Scene<'_>, area: Rect, steps: &StepChart) -> Legend {
    let theme = scene.theme;
    let styles = [theme.good, theme.warning, theme.bad, theme.replica]
        .map(|style| Style { fg: style.fg, ..Style::new() });
    let at = |x: u64| {
        let height = |tone| {
            steps.at(x / FINE).filter(|column| column.tone == tone).map_or(0, |column| column.y)
        };
        Moment { layers: TONES.map(height).into(), line: Some(steps.line.at) }
    };
    let figure = |level| match level {
        0 => "0".into(),
        _ => steps.scale[usize::from(level != steps.top)].clone(),
    };
    let end = (steps.end.max(1)).saturating_mul(FINE) - 1;
    let ticks = |_| {
        steps
            .ticks
            .iter()
            .map(|tick| (tick.at.saturating_mul(FINE).min(end), tick.label.clone()))
            .collect()
    };
    let chart = chart::Chart {
        top: steps.top,
        figure: &figure,
        times: 0..end,
        ticks: &ticks,
        styles: &styles,
        at: &at,
    };
    chart.draw(scene, area);
    let key = |&(tone, words): &(Tone, &str)| {
        let layer = TONES.iter().position(|&other| other == tone)?;
        Some(vec![chart.swatch(layer), span(format!(" {words}"), theme.muted)])
    };
    let line =
        vec![span(LINE, Style::new().bold()), span(format!(" {}", steps.line.label), theme.muted)];
    steps.legend.iter().filter_map(key).chain([line]).collect()
}

/// Where the waves are more than the rows, several share one.
fn timeline(scene: &mut Scene<'_>, area: Rect, Timeline { waves, end, .. }: &Timeline) {
    let (theme, each) =
        (scene.theme, waves.len().div_ceil(usize::from(area.height.max(2) - 1)).max(1));
    let margin = waves.iter().map(|wave| wave.start.width()).max().unwrap_or(0) as u16 + 1;
    let plot = Rect { x: area.x + margin, width: area.width.saturating_sub(margin), ..area };
    let x = |wave: usize| (wave * usize::from(plot.width) / waves.len().max(1)) as u16;
    let part =
        |from: u16, to: u16| Rect { x: plot.x + from, width: to.saturating_sub(from), ..plot };
    for (row, run) in waves.chunks(each).enumerate() {
        let (from, to) = (x(row * each), x(row * each + run.len()));
        let to = to.max(from + 1).min(plot.width);
        let label = vec![span(&*run[0].start, theme.muted), span("┤", theme.border)];
        scene.put_right(Rect { width: margin.min(area.width), ..area }, row, &label.into());
        scene.put(
            part(from, to),
            row,
            &span("▆".repeat(to.saturating_sub(from).into()), theme.replica).into(),
        );
        let nodes = run.iter().map(|wave| &*wave.nodes).collect::<Vec<_>>().join(", then ");
        if usize::from(plot.width - to) > nodes.width().min(from.into()) {
            scene.put(part(to + 1, plot.width), row, &Span::raw(nodes).into());
        } else {
            scene.put_right(part(0, from.saturating_sub(1)), row, &Span::raw(nodes).into());
        }
    }
    let axis = waves.len().div_ceil(each);
    let line = format!("{:>margin$}{}", "└", "─".repeat(plot.width.into()), margin = margin.into());
    scene.put(area, axis, &span(line, theme.border).into());
    scene.put_right(plot, axis, &span(format!("{end}┴"), theme.muted).into());
}

/// Gives its legend.
pub fn draw(scene: &mut Scene<'_>, area: Rect, chart: &Chart) -> Legend {
    match chart {
        Chart::Steps(columns) => steps(scene, area, columns),
        Chart::Timeline(waves) => {
            timeline(scene, area, waves);
            Vec::new()
        }
    }
}
