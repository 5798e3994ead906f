//! The use of this machine: charts of CPU and memory, each core, and the disks.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::console::machine::{KEPT, Machine, Sample};
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::chart::{Chart, LEVELS, Moment, time_ticks};
use crate::console::view::grid::{Cell, GridRow, cell, plain, terse};
use crate::console::view::scene::{Scene, span};
use crate::engine::ledger::Resource;
use crate::engine::units::{CORE, Fraction, Milli, Seconds};
use crate::language::quantity::{write_duration, write_milli};
use crate::report::figures::{cores, part_of, percent, size};
use crate::sources::host::View;
use crate::sources::host::activity::Disk;

/// A core's name, its figure, and a short history between them.
const NARROWEST_CORE: usize = 18;

/// The chart grows with what there is to show.
fn window(machine: &Machine) -> Seconds {
    let oldest = machine.samples.front().map_or(0, |sample| machine.age(sample));
    [60, 120, 300].into_iter().find(|&window| oldest <= window).unwrap_or(KEPT)
}

struct Gauge {
    title: &'static str,
    figures: String,
    top: u64,
    style: Style,
    read: fn(&Sample) -> u64,
    figure: fn(u64) -> String,
}

fn chart(
    scene: &mut Scene<'_>,
    area: Rect,
    Gauge { title, figures, top, style, read, figure }: Gauge,
) {
    let (machine, theme) = (&scene.app.model.machine, scene.theme);
    let fullness = Fraction::new(machine.samples.back().map_or(0, read), top);
    let title = vec![
        span(title, Style::new().bold()),
        span(format!(" {figures}"), theme.level(fullness).unwrap_or(style).bold()),
    ];
    let (inner, end) = (scene.frame(area, title.into(), theme.border), window(machine));
    let at = |time| Moment {
        layers: machine.sample_at(end - time).map(read).into_iter().collect(),
        line: None,
    };
    let tick = |time, _| {
        if time == end { "now".into() } else { format!("-{}", write_duration(end - time)) }
    };
    let ticks = |apart| time_ticks(&(0..end), apart, tick);
    Chart { top, figure: &figure, times: 0..end, ticks: &ticks, styles: &[style], at: &at }
        .draw(scene, inner);
}

pub fn cpu(scene: &mut Scene<'_>, area: Rect) {
    let (machine, theme) = (&scene.app.model.machine, scene.theme);
    let Some((host, latest)) = machine.host.as_ref().zip(machine.samples.back()) else {
        scene.panel(area, "CPU");
        return;
    };
    let figures =
        format!("{} of {}", percent(latest.busy.into(), host.cores().into()), cores(host.cores()));
    chart(
        scene,
        area,
        Gauge {
            title: "CPU",
            figures,
            top: host.cores(),
            style: theme.task,
            read: |sample| sample.busy,
            figure: write_milli,
        },
    );
    let load = machine
        .activity
        .load
        .map(|[one, five, fifteen]| format!("load {one:.2} {five:.2} {fifteen:.2}"));
    scene.footnote(area, load.map(|load| vec![span(load, theme.muted)]).into_iter().collect());
}

pub fn memory(scene: &mut Scene<'_>, area: Rect) {
    let theme = scene.theme;
    let Some(host) = &scene.app.model.machine.host else {
        scene.panel(area, "Memory");
        return;
    };
    let top = host.node(View::Honest).usable_ram;
    let (figures, figure) =
        (part_of(Resource::Memory, host.memory_in_use, top), |bytes| terse(&size(bytes)));
    chart(
        scene,
        area,
        Gauge {
            title: "Memory",
            figures,
            top,
            style: theme.replica,
            read: |sample| sample.memory,
            figure,
        },
    );
    let swap = if host.swap > 0 {
        format!("swap {}", part_of(Resource::Memory, host.swap_in_use, host.swap))
    } else {
        "no swap".into()
    };
    scene.footnote(area, vec![vec![span(swap, theme.muted)]]);
}

fn level(scene: &Scene<'_>, used: Milli) -> Span<'static> {
    let fullness = Fraction::new(used, CORE);
    match fullness.of(70).div_ceil(10) {
        0 => span(LEVELS[0], scene.theme.muted),
        eighths => span(
            LEVELS[eighths.min(7) as usize],
            scene.theme.level(fullness).unwrap_or(scene.theme.task),
        ),
    }
}

/// The height of a frame of this width in which each core has its history.
pub fn cores_height(machine: &Machine, width: u16) -> usize {
    2 + machine
        .activity
        .cores
        .len()
        .div_ceil((usize::from(width.saturating_sub(4)) / NARROWEST_CORE).max(1))
        .max(1)
}

/// Each with its last seconds; or, where they are too many for that, a cell each.
pub fn each_core(scene: &mut Scene<'_>, area: Rect) {
    let (inner, machine, theme) =
        (scene.panel(area, "Cores"), &scene.app.model.machine, scene.theme);
    let (now, width, height) =
        (&machine.activity.cores, usize::from(inner.width), usize::from(inner.height));
    if now.is_empty() || inner.is_empty() {
        return;
    }
    let columns = now.len().div_ceil(height);
    let each = (width + 2) / columns;
    if each < NARROWEST_CORE {
        for (row, cores) in now.chunks(width).enumerate() {
            let line = cores.iter().map(|&used| level(scene, used)).collect();
            scene.put(inner, row, &line);
        }
        return scene.footnote(area, vec![vec![span("a cell is a core", theme.muted)]]);
    }
    let (digits, rows) = ((now.len() - 1).to_string().len(), now.len().div_ceil(columns));
    for (core, &used) in now.iter().enumerate() {
        let past = (0..(each - digits - 8) as Seconds).rev().map(|age| {
            let used = machine.sample_at(age).and_then(|sample| sample.cores.get(core));
            level(scene, used.copied().unwrap_or(0))
        });
        let figure = span(
            format!("{:>5}", percent(used.into(), CORE.into())),
            theme.level(Fraction::new(used, CORE)).unwrap_or_default(),
        );
        let line: Line<'_> = [span(format!("{core:>digits$} "), theme.muted)]
            .into_iter()
            .chain(past)
            .chain([figure])
            .collect();
        scene.put(
            Rect { x: inner.x + (core / rows * each) as u16, ..inner }.intersection(inner),
            core % rows,
            &line,
        );
    }
}

pub fn disks(scene: &mut Scene<'_>, area: Rect) {
    let (inner, disks) = (scene.panel(area, "Disks"), &scene.app.model.machine.disks);
    let mut fullest: Vec<_> = disks.iter().collect();
    if let more @ 1.. = disks.len().saturating_sub(inner.height.into()) {
        fullest.sort_by_key(|disk| std::cmp::Reverse(Fraction::new(disk.used, disk.size)));
        scene
            .footnote(area, vec![vec![span(format!("{more} more, less full"), scene.theme.muted)]]);
    }
    let row = |disk: &Disk| {
        let figures = terse(&part_of(Resource::Storage, disk.used, disk.size));
        GridRow::of(vec![
            plain(&*disk.mount),
            Cell::Bar(Bar::new(&[(Ink::Firm, disk.used)], disk.size).warning()),
            scene.fullness(figures, Fraction::new(disk.used, disk.size), None),
            cell(format!("{} free", size(disk.size - disk.used)), scene.theme.muted),
        ])
    };
    let rows = fullest.into_iter().map(row).collect();
    scene.grid(inner, None, &[("", 0), ("", 1), ("", 0), ("", 2)], rows);
}
