//! The Services pane: this machine's services and containers, with their use and limits.

use crate::console::basics::keymap::Action;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::{ListOptions, names_of_sorts};
use crate::console::model::Model;
use crate::console::widgets::columns::{Cell, cell, left, plain, right};
use crate::console::widgets::text::abbreviate;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::Fraction;
use crate::engine::{Cluster, Name, keywords};
use crate::language::quantity::write_milli;
use crate::report::answers::services::{cpu_figure, if_stopped, memory_figure};
use crate::report::figures::size;
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::sources::host::services::Service;

/// From this width, sizes are written in full.
const WIDE: u16 = 70;

pub struct ServicesPane;

keywords!(Sort { Cpu = "CPU", Name = "name" });

fn services(model: &Model) -> &[Service] {
    model.host.machine.as_ref().map_or(&[], |machine| &machine.services)
}

impl Pane for ServicesPane {
    /// An index into the services of the latest sample.
    type Row = usize;

    fn title(&self) -> &'static str {
        "Services"
    }

    fn sort_names(&self, _: &Cluster) -> Vec<&'static str> {
        names_of_sorts::<Sort>()
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.host.sample_count
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        let services = services(model);
        rows.extend((0..services.len()).filter(|&index| {
            options.filter.matches(&[&services[index].name, services[index].kind.word()])
        }));
        let sort = options.sort_as();
        sort_by_keys(rows, &|index| {
            let service = &services[index];
            match sort {
                // Memory changes slowly, so in this order the rows seldom move.
                None => SortKey::descending(service.memory_in_use()),
                Some(Sort::Cpu) => SortKey::descending_pair(service.cpu, service.memory_in_use()),
                Some(Sort::Name) => SortKey::name(&service.name),
            }
        });
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, width: u16) -> Contents {
        let theme = context.theme;
        if context.model.host.machine.is_none() {
            return Contents::message(self.title(), "");
        }
        let shorten = |text: String| if width >= WIDE { text } else { abbreviate(&text) };
        let use_cell = |text: String, used: u64, limit: Option<u64>| -> Cell {
            let style = limit.and_then(|limit| theme.fullness_style(Fraction::new(used, limit)));
            cell(text, style.unwrap_or_default())
        };

        let mut grid = rows.grid(|&index| services(context.model).get(index));
        grid.column(left("name"), &|service| plain(&*service.name));
        grid.column(left("kind").drop_priority(1).needs_width(WIDE), &|service| {
            cell(service.kind.word(), theme.muted)
        });
        grid.column(right("cores"), &|service| {
            use_cell(cpu_figure(service.cpu), service.cpu, service.cpu_limit)
        });
        grid.column(right("limit"), &|service| {
            cell(service.cpu_limit.map(write_milli).unwrap_or_default(), theme.muted)
        });
        grid.column(right("memory"), &|service| {
            use_cell(shorten(memory_figure(service)), service.memory_in_use(), service.memory_limit)
        });
        grid.column(right("limit"), &|service| {
            cell(shorten(service.memory_limit.map(size).unwrap_or_default()), theme.muted)
        });
        Contents::table(self.title(), grid.build(), "No service can be seen.")
    }

    fn row_name(&self, model: &Model, &index: &usize) -> Option<Name> {
        Some(services(model).get(index)?.name.clone())
    }

    /// Enter does the same as the idle key, which has the hint.
    fn enter_hint(&self, _: &usize) -> &'static str {
        ""
    }

    fn on_enter(&self, model: &Model, &index: &usize) -> Option<Effect> {
        let machine = model.host.machine.as_ref()?;
        let Service { name, kind, .. } = machine.services.get(index)?;
        let title = format!("{} {name}", kind.word());
        Some(Effect::ShowPage { title, page: if_stopped(machine, index)? })
    }

    fn on_key(&self, model: &Model, row: &usize, action: Action) -> Option<KeyEffect> {
        match action {
            Action::Idle => Some(self.on_enter(model, row)?.with_hint("if stopped")),
            _ => None,
        }
    }
}
