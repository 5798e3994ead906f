//! The pane titled "What would fit here": how many more of some plain sizes, and of the user's own
//! work, this machine would take.

use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::model::headroom::plain_fit_query;
use crate::console::panes::room::fit_cell;
use crate::console::widgets::columns::{cell, left, plain, right, untitled};
use crate::console::widgets::text::abbreviate;
use crate::engine::{Command, Name};
use crate::plan::fit::Unit;
use crate::report::answers::fit;
use crate::report::answers::fit::fit_limit;
use crate::report::figures::task_size;
use crate::report::listings::shapes::meaning;
use crate::report::page::Tone;
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::sources::host::fit::{HostFit, plain_unit};

pub struct HostRoomPane;

fn host_fit(model: &Model) -> Option<&HostFit> {
    model.host.host_fit()?.as_ref().ok()
}

impl Pane for HostRoomPane {
    /// An index into [`HostFit::counts`].
    type Row = usize;

    fn title(&self) -> &'static str {
        "What would fit here"
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.host.host_fit_version()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        let Some(HostFit { counts, .. }) = host_fit(model) else { return };
        rows.extend(
            (0..counts.len()).filter(|&index| {
                options.filter.matches(&[&counts[index].name, counts[index].kind])
            }),
        );
        // The things that do not fit at all come last.
        sort_by_keys(rows, &|index| SortKey::ascending(counts[index].fit.count == Some(0)));
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, width: u16) -> Contents {
        let theme = context.theme;
        let host_fit = match context.model.host.host_fit() {
            Some(Ok(host_fit)) => host_fit,
            Some(Err(refused)) => return Contents::message(self.title(), &refused.to_string()),
            None => return Contents::message(self.title(), "Measuring…"),
        };
        let is_narrow = width < 45;
        let mut grid = rows.grid(|&index| host_fit.counts.get(index));
        grid.column(left("like"), &|count| plain(&*count.name));
        let has_own_work = host_fit.counts.iter().any(|count| count.is_own_work());
        if has_own_work {
            grid.column(untitled().drop_priority(3), &|count| cell(count.kind, theme.muted));
        }
        grid.column(left("each"), &|count| {
            let each = task_size(count.each);
            cell(if is_narrow { abbreviate(&each) } else { each }, theme.muted)
        });
        grid.column(right("fit"), &|count| fit_cell(&count.fit, theme));
        let limit_title = if is_narrow { "runs out" } else { "runs out of" };
        grid.column(left(limit_title).drop_priority(1), &|count| plain(fit_limit(&count.fit)));
        grid.column(untitled().drop_priority(4).needs_width(70), &|count| {
            let text = if matches!(count.unit, Unit::Job(_)) {
                meaning(&count.name)
            } else {
                "one replica"
            };
            cell(text, theme.muted)
        });
        let contents = Contents::table(self.title(), grid.build(), "");
        if !has_own_work {
            return contents;
        }
        let footnote = format!("your work: as after {}", context.key_name(Action::Create));
        contents.with_footnote(&footnote, theme.muted)
    }

    fn row_name(&self, model: &Model, &index: &usize) -> Option<Name> {
        let count = host_fit(model)?.counts.get(index)?;
        Some(format!("{} {}", count.kind, count.name).into())
    }

    fn on_enter(&self, model: &Model, &index: &usize) -> Option<Effect> {
        let host_fit = host_fit(model)?;
        let count = host_fit.counts.get(index)?;
        let mut page = fit::page(&count.cluster, &plain_fit_query(&count.unit), &count.fit);
        page.add_line(Tone::Plain, format!("Each takes {}.", task_size(count.each)));
        let mut when = "Counted once, as this was opened".to_owned();
        if count.is_own_work() {
            when += &format!(", after: {}", host_fit.command);
        }
        page.add_line(Tone::Muted, when);
        Some(Effect::ShowPage {
            title: format!("{} {} on this machine", count.kind, count.name),
            page,
        })
    }

    fn on_key(&self, model: &Model, &index: &usize, action: Action) -> Option<KeyEffect> {
        if action != Action::Fit {
            return None;
        }
        let each = host_fit(model)?.counts.get(index)?.each;
        let machine = model.host.machine.as_ref()?.alone().ok()?;
        let form = Form::fit_on_host(machine, Some(&plain_unit(each.threads, each.memory)));
        Some(Effect::OpenForm(form).with_hint("fit"))
    }

    /// Adds this machine to the cluster, with exactly the command that the counts on the screen
    /// assume.
    fn on_create(&self, model: &Model, _: Option<&usize>) -> Option<KeyEffect> {
        let command = host_fit(model)?.command.clone();
        let hint = if matches!(command, Command::AddNode { .. }) {
            "add this machine"
        } else {
            "update its use"
        };
        Some(Effect::run(command).with_hint(hint))
    }
}
