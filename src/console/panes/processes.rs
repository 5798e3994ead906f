//! The Processes pane: the programs that use this machine. Processes with the same name share a
//! row.

use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::{ListOptions, names_of_sorts};
use crate::console::model::Model;
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right, untitled};
use crate::engine::model::units::Fraction;
use crate::engine::{Cluster, keywords};
use crate::language::text::thousands;
use crate::report::answers::services::cpu_figure;
use crate::report::figures::size;
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::sources::host::View;
use crate::sources::host::activity::Program;

pub struct ProcessesPane;

keywords!(Sort { Cpu = "CPU", Memory = "memory", Name = "name" });

impl Pane for ProcessesPane {
    /// An index into the programs of the latest sample.
    type Row = usize;

    fn title(&self) -> &'static str {
        "Processes"
    }

    fn sort_names(&self, _: &Cluster) -> Vec<&'static str> {
        names_of_sorts::<Sort>()
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.host.sample_count
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        let Some(machine) = &model.host.machine else { return };
        let programs = &model.host.activity.programs;
        rows.extend(
            (0..programs.len()).filter(|&index| options.filter.matches(&[&programs[index].name])),
        );
        // Sorting is stable, so programs that tie below stay in the order of their names.
        sort_by_keys(rows, &|index| SortKey::name(&programs[index].name));

        let ram = machine.node(View::Actual).usable_ram;
        let sort = options.sort_as();
        sort_by_keys(rows, &|index| {
            let Program { name, cpu, memory, .. } = &programs[index];
            match sort {
                // By default, a program is ranked by whichever resource it uses the larger part of.
                None => SortKey::fullest_first(
                    Fraction::new(*cpu, machine.cores()).max(Fraction::new(*memory, ram)),
                ),
                Some(Sort::Cpu) => SortKey::descending_pair(*cpu, *memory),
                Some(Sort::Memory) => SortKey::descending(*memory),
                Some(Sort::Name) => SortKey::name(name),
            }
        });
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, _: u16) -> Contents {
        let host = &context.model.host;
        let Some(machine) = &host.machine else { return Contents::message(self.title(), "") };
        let ram = machine.node(View::Actual).usable_ram;
        let bar = |fill, used: u64, capacity| {
            Cell::Bar(Bar::new(fill, used.min(capacity), capacity).warning_when_full())
        };

        let mut grid = rows.grid(|&index| host.activity.programs.get(index));
        grid.column(left("name"), &|program| plain(&*program.name));
        grid.column(right("").drop_priority(1), &|program| match program.processes {
            0 | 1 => blank(),
            count => cell(format!("×{}", thousands(count)), context.theme.muted),
        });
        grid.column(untitled().drop_priority(2).needs_width(50), &|program| {
            bar(Fill::Secondary, program.cpu, machine.cores())
        });
        grid.column(right("cores"), &|program| plain(cpu_figure(program.cpu)));
        grid.column(untitled().drop_priority(2).needs_width(50), &|program| {
            bar(Fill::Primary, program.memory, ram)
        });
        grid.column(right("memory"), &|program| plain(size(program.memory)));
        Contents::table(self.title(), grid.build(), "No process can be seen.")
    }

    fn enter_hint(&self, _: &usize) -> &'static str {
        ""
    }
}
