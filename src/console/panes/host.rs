//! This machine, live: use beside capacity, where each limit comes from, and what would fit.

use std::time::{Duration, Instant};

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::effect::{Effect, Reaction};
use crate::console::keymap::Action;
use crate::console::model::Model;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, plain};
use crate::console::view::scene::{Scene, below};
use crate::engine::ledger::Resource;
use crate::engine::{Cluster, Command, Watch};
use crate::host::{Host, Probe, View};
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::typical::standard_units;
use crate::report::figures::{part_of, percent, task_size};
use crate::report::page::{Page, Table, Tone};
use crate::report::{host, plans};

const HOST_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Machine {
    probe: Option<Probe>,
    pub reading: Option<Result<(Host, Option<Cluster>), String>>,
    pub next_reading: Option<Instant>,
}

fn with_model(host: Host) -> (Host, Option<Cluster>) {
    let model = crate::file::load(&host.cluster_file(View::Honest), "host", "host", &Default::default());
    (host, model.ok())
}

#[cfg(test)]
impl Machine {
    /// Shows a made-up machine, and never reads the real one.
    pub fn freeze(&mut self, host: Host) {
        (self.reading, self.next_reading) = (Some(Ok(with_model(host))), Some(Instant::now() + 3600 * HOST_EVERY));
    }
}

impl Machine {
    pub fn read(&mut self, is_shown: bool, now: Instant) {
        if !is_shown {
            self.next_reading = None;
        } else if self.next_reading.is_none_or(|due| due <= now) {
            let host = self.probe.take().map_or_else(Probe::new, Ok).map(|probe| self.probe.insert(probe).read());
            self.reading = Some(host.map(with_model));
            self.next_reading = Some(now + HOST_EVERY);
        }
    }
}

pub fn add(model: &Model) -> Reaction {
    let host = model.machine.reading.as_ref().and_then(|reading| reading.as_ref().ok()).map(|(host, _)| &*host.name);
    let mut names = [host.unwrap_or("host").to_owned()].into_iter().chain((2..).map(|n| format!("host{n}")));
    let name = names.find(|name| model.cluster().nodes.id(name).is_none()).unwrap_or_default().into();
    let add = Command::AddNode { name, like: Some("host".into()), options: Default::default() };
    ("add this machine to the model", Effect::run(add))
}

fn gauges(host: &Host) -> Vec<GridRow> {
    let gauge = |what: &str, used: u64, capacity: u64, figures: String| {
        GridRow::of(vec![
            plain(what),
            Cell::Bar(Bar::new(&[(Ink::Firm, used)], capacity)),
            cell(figures, Style::new().bold()),
        ])
    };
    let memory = |what, used, capacity| gauge(what, used, capacity, part_of(Resource::Memory, used, capacity));
    let cpu = host.cpu_in_use.map(|part| (part * 100.0).round() as u64);
    let cpu = gauge("CPU", cpu.unwrap_or(0).min(100), 100, cpu.map_or("…".into(), |cpu| percent(cpu.into(), 100)));
    vec![
        cpu,
        memory("RAM", host.memory_in_use, host.node(View::Honest).usable_ram),
        memory("swap", host.swap_in_use, host.swap),
    ]
}

fn what_fits(host: &Host, model: Option<&Cluster>, add: &str) -> Page {
    let (mut page, mut table) = (Page::default(), Table::new(&["of", "each", ">fit now", "runs out of"]));
    for (model, (name, unit)) in
        model.into_iter().flat_map(|model| standard_units(model).into_iter().map(move |unit| (model, unit)))
    {
        let (Ok(need), Some(node)) = (unit.need(model), model.nodes.values().next()) else { continue };
        let name = if matches!(unit, Unit::Domain(_)) { "a default domain".into() } else { name.to_string() };
        if let Ok(fit) = (FitQuery { unit, survive: false, at_least: None }).run(model, &Watch::default()) {
            table.row(
                Tone::Plain,
                [name, task_size(need.placer(model).holds(node)), plans::fit_count(&fit), plans::fit_limit(&fit)],
            );
        }
    }
    page.table(table);
    page.say(Tone::Muted, format!("{} {add} adds it to the model.", host::slot_advice(host)));
    page
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (machine, model) = match &scene.app.model.machine.reading {
        Some(Ok(reading)) => reading,
        other => {
            let inner = scene.panel(area, "This machine");
            return scene
                .remark(inner, other.as_ref().and_then(|reading| reading.as_ref().err()).cloned().unwrap_or_default());
        }
    };
    let mut page = Page::default();
    page.table(host::capacity(machine, View::Honest));
    let (capacity, fits) = (page.lines(), what_fits(machine, model.as_ref(), &scene.key(Action::Create)).lines());
    let wanted = scene.wrapped(&capacity, area.width.saturating_sub(4), 20).len() as u16 + 5;
    let top = Rect { height: wanted.min(area.height), ..area };
    let inner = scene.panel(top, &format!("This machine: {}", machine.name));
    scene.grid(inner, None, &[("", 0), ("", 1), ("", 0)], gauges(machine));
    scene.text(below(inner, 3), &capacity, " `allot host` prints all");
    let rest = below(area, top.height.into());
    if rest.height > 2 {
        let inner = scene.panel(rest, "What would fit here");
        scene.text(inner, &fits, "");
    }
}
