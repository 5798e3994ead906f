//! The processes that hold this machine, grouped by name.

use std::cmp::Reverse;

use ratatui::layout::Rect;

use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::sifting::Sifting;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, minor, plain};
use crate::console::view::scene::Scene;
use crate::engine::keywords;
use crate::engine::units::{CORE, Fraction};
use crate::language::text::thousands;
use crate::report::figures::{natural, size};
use crate::sources::host::View;

pub struct Processes;

keywords!(Sort { Cpu = "CPU", Memory = "memory", Name = "name" });

impl Pane for Processes {
    /// A position among the programs.
    type Row = usize;
    type Sort = Sort;

    const TITLE: &'static str = "Processes";

    fn version(model: &Model) -> u64 {
        model.machine.version
    }

    fn list(model: &Model, sifting: &Sifting<'_, Sort>, rows: &mut Vec<usize>) {
        let (programs, Some(host)) = (&model.machine.activity.programs, &model.machine.host) else {
            return;
        };
        rows.extend(
            (0..programs.len())
                .filter(|&at| sifting.filter.passes([&*programs[at].name].into_iter())),
        );
        rows.sort_by(|&a, &b| natural(&programs[a].name, &programs[b].name));
        let ram = host.node(View::Honest).usable_ram;
        let parts = |at: usize| {
            [Fraction::new(programs[at].cpu, host.cores()), Fraction::new(programs[at].memory, ram)]
        };
        match sifting.sort {
            // By whichever it holds the larger part of.
            None => rows.sort_by_key(|&at| Reverse(parts(at).into_iter().max())),
            Some(Sort::Cpu) => rows.sort_by_key(|&at| Reverse(parts(at))),
            Some(Sort::Memory) => rows.sort_by_key(|&at| Reverse(programs[at].memory)),
            Some(Sort::Name) => {}
        }
    }

    fn explain_hint(_: &usize) -> &'static str {
        ""
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, machine) =
            (scene.list_frame(area, list, Self::TITLE), &scene.app.model.machine);
        let Some(host) = &machine.host else { return };
        let ram = host.node(View::Honest).usable_ram;
        let row = |(at, nth): (_, usize)| {
            let program = machine.activity.programs.get(nth)?;
            let cells = vec![
                plain(&*program.name),
                cell(
                    if program.processes > 1 {
                        format!("×{}", thousands(program.processes))
                    } else {
                        String::new()
                    },
                    scene.theme.muted,
                ),
                Cell::Bar(
                    Bar::new(&[(Ink::Fluid, program.cpu.min(host.cores()))], host.cores())
                        .warning(),
                ),
                plain(format!("{:.2}", program.cpu as f64 / CORE as f64)),
                Cell::Bar(Bar::new(&[(Ink::Firm, program.memory.min(ram))], ram).warning()),
                plain(size(program.memory)),
            ];
            Some(GridRow { at, ..GridRow::of(cells) })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let columns = [
            ("name", 0),
            (">", 1),
            ("", minor(inner, 2, 50)),
            (">cores", 0),
            ("", minor(inner, 2, 50)),
            (">memory", 0),
        ];
        scene.list(inner, list, &columns, rows, "No process can be seen.".into());
    }
}
