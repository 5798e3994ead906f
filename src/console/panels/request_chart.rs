//! The chart of the real cluster's requests against the time of day, with the what-if level apart.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::console::list::context::Context;
use crate::console::model::request_history::{FULL, Load, RequestHistory};
use crate::console::widgets::canvas::{Canvas, below, split_left};
use crate::console::widgets::chart::{
    DASHED_LINE, DataPoint, EIGHTHS, StackedChart, date_or_time, time_ticks,
};
use crate::console::widgets::text::{bold, legend_entry, span, styled};
use crate::engine::model::units::{DAY, Fraction, Time};
use crate::file::wall_clock;
use crate::language::text::thousands;
use crate::report::figures::{date_and_time, percent, time_of_day};

/// In less room than this for each series, they are drawn as one row each.
const MIN_CHART_WIDTH: u16 = 19;
const MIN_CHART_HEIGHT: u16 = 5;

/// One figure of the load.
struct Series {
    name: &'static str,
    figure: fn(Load) -> u64,
    is_share: bool,
    style: Style,
}

impl Series {
    fn text(&self, value: u64) -> String {
        if self.is_share { percent(value.into(), FULL.into()) } else { thousands(value) }
    }
}

/// Everything that the series have in common.
struct Plot<'a> {
    history: &'a RequestHistory,
    start: Time,
    end: Time,
    peak: Load,
    real: Load,
    what_if: Load,
}

impl Plot<'_> {
    /// The highest value in the column that ends at `time`, of `columns` in all.
    fn value(&self, series: &Series, time: Time, columns: u16) -> Option<u64> {
        let seconds = (self.end - self.start).div_ceil(u64::from(columns.max(2) - 1));
        let first = time.saturating_sub(seconds.saturating_sub(1));
        self.history.peak(first..=time).map(series.figure)
    }

    fn what_if(&self, series: &Series) -> Option<u64> {
        let what_if = (series.figure)(self.what_if);
        (series.text(what_if) != series.text((series.figure)(self.real))).then_some(what_if)
    }

    fn top(&self, series: &Series) -> u64 {
        let highest = (series.figure)(self.peak).max((series.figure)(self.what_if));
        // An even top has a whole number at its middle.
        highest.max(if series.is_share { FULL } else { 2 }).saturating_add(1) / 2 * 2
    }

    /// The real figure now, and the what-if figure if it differs.
    fn figures(&self, series: &Series, what_if_style: Style) -> Line<'static> {
        let mut line = styled(series.text((series.figure)(self.real)), bold());
        if let Some(what_if) = self.what_if(series) {
            line.push_span(span(format!(" → {}", series.text(what_if)), what_if_style));
        }
        line
    }
}

/// The series that matter in this cluster, the most important first.
fn series_of(context: &Context<'_>, plot: &Plot<'_>) -> Vec<Series> {
    let Context { cluster, theme, .. } = *context;
    let words = cluster.words();
    let share =
        |name, figure: fn(Load) -> u64, style| Series { name, figure, is_share: true, style };
    let mut series = vec![
        share(words.threads, |load| load.threads, theme.task),
        share("memory", |load| load.memory, theme.replica),
    ];
    if !cluster.jobs.is_empty() || plot.peak.pending.max(plot.what_if.pending) > 0 {
        let figure = |load: Load| load.pending;
        series.push(Series { name: words.waiting, figure, is_share: false, style: theme.warning });
    }
    if plot.peak.gpus.max(plot.what_if.gpus) > 0 {
        series.push(share("GPUs", |load| load.gpus, theme.series5));
    }
    series
}

pub fn draw_request_chart(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let Context { model, theme, .. } = *context;
    let history = &model.request_history;
    let Some(start) = history.start() else {
        let inner = canvas.panel(area, "Requests");
        return canvas.placeholder(inner, "Waiting for the whole cluster.");
    };
    let end = wall_clock::now().now.max(start + 1);
    let plot = Plot {
        history,
        start,
        end,
        peak: history.peak(start..=end).unwrap_or_default(),
        real: Load::of(model.workspace.real_cluster()),
        what_if: Load::of(context.cluster),
    };
    let began = wall_clock::local_zone().clock(start);
    let since = if end - start < DAY { time_of_day(began) } else { date_and_time(began) };
    let title = vec![span("Requests", bold()), span(format!(" since {since}"), theme.muted)];
    let inner = canvas.frame(area, title.into(), theme.border);

    let series = series_of(context, &plot);
    let width = inner.width.saturating_add(2) / series.len() as u16;
    if inner.height < MIN_CHART_HEIGHT || width < MIN_CHART_WIDTH {
        return draw_rows(canvas, area, inner, &plot, &series);
    }
    for (index, series) in (0..).zip(&series) {
        let place = Rect { x: inner.x + index * width, width: width - 2, ..inner };
        draw_chart(canvas, place, &plot, series);
    }
    if series.iter().any(|series| plot.what_if(series).is_some()) {
        canvas.footnotes(area, vec![legend_entry(span(DASHED_LINE, bold()), "what-if", theme)]);
    }
}

fn draw_chart(canvas: &mut Canvas<'_>, area: Rect, plot: &Plot<'_>, series: &Series) {
    let mut heading = plot.figures(series, canvas.theme.what_if);
    heading.spans.insert(0, span(format!("{} ", series.name), series.style));
    canvas.put(area, 0, &heading);

    // The axis is in local time, so that its ticks fall on round times of day.
    let local_end = wall_clock::local_zone().clock(plot.end).local();
    let local_times = local_end.saturating_sub(plot.end - plot.start)..local_end;
    let top = plot.top(series);
    let columns = area.width.saturating_sub(series.text(top).width() as u16 + 1);
    let point_at = |local: Time| {
        let value = plot.value(series, plot.start + (local - local_times.start), columns);
        DataPoint { layers: vec![value.unwrap_or(0)], threshold: value.and(plot.what_if(series)) }
    };
    let chart = StackedChart {
        max_y: top,
        y_label: &|value| series.text(value),
        x_range: local_times.clone(),
        ticks: &|min_distance| time_ticks(&local_times, min_distance, &date_or_time),
        styles: &[series.style],
        point_at: &point_at,
    };
    chart.draw(canvas, below(area, 1));
}

/// Draws each series in one row. Those for which there is no row have their figures on the frame.
fn draw_rows(canvas: &mut Canvas<'_>, frame: Rect, area: Rect, plot: &Plot<'_>, series: &[Series]) {
    let theme = canvas.theme;
    let (in_rows, on_frame) = series.split_at(series.len().min(area.height.into()));
    let figures: Vec<_> =
        in_rows.iter().map(|series| plot.figures(series, theme.what_if)).collect();
    let name_width = in_rows.iter().map(|series| series.name.width()).max().unwrap_or(0) as u16;
    let figure_width = figures.iter().map(Line::width).max().unwrap_or(0) as u16;
    let (names, rest) = split_left(area, name_width + 1);
    let (lines, _) = split_left(rest, rest.width.saturating_sub(figure_width + 1));
    for (row, (series, figures)) in in_rows.iter().zip(&figures).enumerate() {
        let glyph = |column: u16| {
            let along = Fraction::new(column.into(), u64::from(lines.width.max(2) - 1));
            let time = plot.start + along.of(plot.end - plot.start);
            let Some(value) = plot.value(series, time, lines.width) else { return " " };
            let eighths =
                Fraction::new(value, plot.top(series)).of(16).div_ceil(2).max(value.min(1));
            EIGHTHS[eighths.min(8) as usize]
        };
        canvas.put(names, row, &styled(series.name, theme.muted));
        canvas.put(
            lines,
            row,
            &styled((0..lines.width).map(glyph).collect::<String>(), series.style),
        );
        canvas.put_right(rest, row, figures);
    }
    let note = |series: &Series| {
        let mut line = plot.figures(series, theme.what_if);
        line.spans.insert(0, span(format!("{} ", series.name), theme.muted));
        line
    };
    canvas.footnotes(frame, on_frame.iter().map(note).collect());
}
