//! The panels that show how busy this machine is: charts of CPU and memory, each core, and the
//! disks.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::console::basics::theme::Theme;
use crate::console::list::context::Context;
use crate::console::model::host_monitor::{HostMonitor, SAMPLE_HISTORY, UsageSample};
use crate::console::panes::node_cells::fullness_cell;
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::canvas::{Canvas, split_left};
use crate::console::widgets::chart::{DataPoint, EIGHTHS, StackedChart, time_ticks};
use crate::console::widgets::columns::{Cell, cell, plain, untitled};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::console::widgets::text::{abbreviate, bold, span, styled};
use crate::engine::model::ledger::Resource;
use crate::engine::model::units::{CORE, Fraction, Milli, Seconds};
use crate::language::quantity::{write_duration, write_milli};
use crate::report::figures::{cores, part_of, percent, size};
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::sources::host::View;
use crate::sources::host::activity::Disk;

/// The width that a core needs for its number, a short history and its percentage.
const MIN_CORE_WIDTH: usize = 18;

/// A chart of one resource over the last minutes.
struct UsageChart {
    title: &'static str,
    /// The current use as text, which follows the title.
    summary: String,
    capacity: u64,
    style: Style,
    value_of: fn(&UsageSample) -> u64,
    format: fn(u64) -> String,
}

/// The time that the charts cover, which grows with the age of the oldest sample.
fn chart_span(host: &HostMonitor) -> Seconds {
    let oldest = host.samples.front().map_or(0, |sample| host.age(sample));
    [60, 120, 300].into_iter().find(|&span| oldest <= span).unwrap_or(SAMPLE_HISTORY)
}

impl UsageChart {
    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, host: &HostMonitor) {
        let theme = canvas.theme;
        let fullness = Fraction::new(host.samples.back().map_or(0, self.value_of), self.capacity);
        let summary_style = theme.fullness_style(fullness).unwrap_or(self.style).bold();
        let title =
            vec![span(self.title, bold()), span(format!(" {}", self.summary), summary_style)];
        let inner = canvas.frame(area, title.into(), theme.border);

        // The axis counts seconds, and ends at the newest sample.
        let end = chart_span(host);
        let point_at = |time| DataPoint {
            layers: Vec::from_iter(host.sample_at(end - time).map(self.value_of)),
            threshold: None,
        };
        let label = |time, _| {
            if time == end { "now".into() } else { format!("-{}", write_duration(end - time)) }
        };
        let chart = StackedChart {
            max_y: self.capacity,
            y_label: &self.format,
            x_range: 0..end,
            ticks: &|min_distance| time_ticks(&(0..end), min_distance, &label),
            styles: &[self.style],
            point_at: &point_at,
        };
        chart.draw(canvas, inner);
    }
}

pub fn draw_cpu_chart(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let host = &context.model.host;
    let Some((machine, latest)) = host.machine.as_ref().zip(host.samples.back()) else {
        canvas.panel(area, "CPU");
        return;
    };
    let capacity = machine.cores();
    let chart = UsageChart {
        title: "CPU",
        summary: format!("{} of {}", percent(latest.cpu.into(), capacity.into()), cores(capacity)),
        capacity,
        style: context.theme.task,
        value_of: |sample| sample.cpu,
        format: write_milli,
    };
    chart.draw(canvas, area, host);
    if let Some([one, five, fifteen]) = host.activity.load {
        canvas.footnote(area, &format!("load {one:.2} {five:.2} {fifteen:.2}"));
    }
}

pub fn draw_memory_chart(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let host = &context.model.host;
    let Some(machine) = &host.machine else {
        canvas.panel(area, "Memory");
        return;
    };
    let capacity = machine.node(View::Actual).usable_ram;
    let chart = UsageChart {
        title: "Memory",
        summary: part_of(Resource::Memory, machine.memory_in_use, capacity),
        capacity,
        style: context.theme.replica,
        value_of: |sample| sample.memory,
        format: |bytes| abbreviate(&size(bytes)),
    };
    chart.draw(canvas, area, host);
    let swap = match machine.swap {
        0 if machine.zram > 0 => "swap only on zram".into(),
        0 => "no swap".into(),
        swap => format!("swap {}", part_of(Resource::Memory, machine.swap_in_use, swap)),
    };
    canvas.footnote(area, &swap);
}

/// A block whose height shows how busy a core is.
fn core_glyph(used: Milli, theme: &Theme) -> Span<'static> {
    let fullness = Fraction::new(used, CORE);
    match fullness.of(70).div_ceil(10) {
        0 => span(EIGHTHS[0], theme.muted),
        eighths => span(
            EIGHTHS[eighths.min(7) as usize],
            theme.fullness_style(fullness).unwrap_or(theme.task),
        ),
    }
}

/// The height at which a frame of this width shows the history of every core.
pub fn cores_height(host: &HostMonitor, width: u16) -> usize {
    let columns = (usize::from(width.saturating_sub(4)) / MIN_CORE_WIDTH).max(1);
    2 + host.activity.cores.len().div_ceil(columns).max(1)
}

/// Draws each core with its last few seconds. If there are too many cores for that, each gets one
/// character.
pub fn draw_cores(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let theme = context.theme;
    let host = &context.model.host;
    let uses = &host.activity.cores;
    let inner = canvas.panel(area, "Cores");
    if uses.is_empty() || inner.is_empty() {
        return;
    }
    let columns = uses.len().div_ceil(inner.height.into());
    // Two spaces follow each column but the last.
    let column_width = (usize::from(inner.width) + 2) / columns;
    if column_width < MIN_CORE_WIDTH {
        for (row, uses) in uses.chunks(inner.width.into()).enumerate() {
            canvas.put(inner, row, &uses.iter().map(|&used| core_glyph(used, theme)).collect());
        }
        return canvas.footnote(area, "a cell is a core");
    }

    let rows = uses.len().div_ceil(columns);
    let digits = (uses.len() - 1).to_string().len();
    let seconds_shown = (column_width - digits - 8) as Seconds;
    for (core, &used) in uses.iter().enumerate() {
        let mut line = styled(format!("{core:>digits$} "), theme.muted);
        for age in (0..seconds_shown).rev() {
            let past = host.sample_at(age).and_then(|sample| sample.cores.get(core));
            line.push_span(core_glyph(past.copied().unwrap_or(0), theme));
        }
        let style = theme.fullness_style(Fraction::new(used, CORE)).unwrap_or_default();
        line.push_span(span(format!("{:>5}", percent(used.into(), CORE.into())), style));
        let (_, place) = split_left(inner, (core / rows * column_width) as u16);
        canvas.put(place, core % rows, &line);
    }
}

/// Draws a bar for each disk. If they do not all fit, the fullest are shown.
pub fn draw_disks(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let theme = context.theme;
    let inner = canvas.panel(area, "Disks");
    let fullness = |disk: &Disk| Fraction::new(disk.used, disk.size);
    let mut disks: Vec<_> = context.model.host.disks.iter().collect();
    let hidden = disks.len().saturating_sub(inner.height.into());
    if hidden > 0 {
        sort_by_keys(&mut disks, &|disk| SortKey::fullest_first(fullness(disk)));
        canvas.footnote(area, &format!("{hidden} more, less full"));
    }
    let mut grid = GridBuilder::of(disks);
    grid.column(untitled(), &|disk| plain(&*disk.mount));
    grid.column(untitled().drop_priority(1), &|disk| {
        Cell::Bar(Bar::new(Fill::Primary, disk.used, disk.size).warning_when_full())
    });
    grid.column(untitled(), &|disk| {
        let figures = abbreviate(&part_of(Resource::Storage, disk.used, disk.size));
        fullness_cell(&figures, fullness(disk), None, theme)
    });
    grid.column(untitled().drop_priority(2), &|disk| {
        cell(format!("{} free", size(disk.size - disk.used)), theme.muted)
    });
    grid.build().draw(canvas, inner);
}
