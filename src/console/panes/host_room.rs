//! The pane titled "What would fit here": how many replicas and tasks of the open cluster's
//! profiles and shapes this machine would take.

use crate::console::basics::keymap::Action;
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
use crate::engine::ledger::Amounts;
use crate::engine::{Command, Name};
use crate::plan::fit::Unit;
use crate::report::answers::fit;
use crate::report::answers::fit::fit_limit;
use crate::report::figures::task_size;
use crate::report::listings::shapes::meaning;
use crate::report::page::Tone;
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::sources::host::outlook::{Count, Outlook};

pub struct HostRoomPane;

fn outlook(model: &Model) -> Option<&Outlook> {
    model.host.outlook()?.as_ref().ok()
}

/// The resources that one replica or task would hold on this machine.
fn unit_size_here(outlook: &Outlook, count: &Count) -> Option<Amounts> {
    let need = count.unit.need(&outlook.after).ok()?;
    Some(need.placer(&outlook.after).holds(outlook.node()?))
}

impl Pane for HostRoomPane {
    /// An index into the outlook's counts.
    type Row = usize;

    fn title(&self) -> &'static str {
        "What would fit here"
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.host.outlook_version()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        let Some(Outlook { counts, .. }) = outlook(model) else { return };
        rows.extend(
            (0..counts.len()).filter(|&index| {
                options.filter.matches(&[&counts[index].name, counts[index].kind])
            }),
        );
        // The things that do not fit at all come last.
        sort_by_keys(rows, &|index| SortKey::ascending(counts[index].fit.count == Some(0)));
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, _: u16) -> Contents {
        let theme = context.theme;
        let outlook = match context.model.host.outlook() {
            Some(Ok(outlook)) => outlook,
            Some(Err(refused)) => return Contents::message(self.title(), &refused.to_string()),
            None => return Contents::message(self.title(), "Measuring…"),
        };
        let mut grid = rows.grid(|&index| outlook.counts.get(index));
        grid.column(left("like"), &|count| plain(&*count.name));
        grid.column(untitled().rank(3), &|count| cell(count.kind, theme.muted));
        grid.column(left("each").rank(2), &|count| {
            cell(unit_size_here(outlook, count).map(task_size).unwrap_or_default(), theme.muted)
        });
        grid.column(right("fit"), &|count| fit_cell(&count.fit, theme));
        grid.column(left("runs out of").rank(1), &|count| plain(fit_limit(&count.fit)));
        grid.column(untitled().rank(4).needs_width(70), &|count| {
            let text = if matches!(count.unit, Unit::Job(_)) {
                meaning(&count.name)
            } else {
                "one replica"
            };
            cell(text, theme.muted)
        });
        let footnote = format!("as the model will have it after {}", context.key(Action::Create));
        Contents::table(self.title(), grid.build(), "").with_footnote(&footnote, theme.muted)
    }

    fn row_name(&self, model: &Model, &index: &usize) -> Option<Name> {
        let count = outlook(model)?.counts.get(index)?;
        Some(format!("{} {}", count.kind, count.name).into())
    }

    fn on_enter(&self, model: &Model, &index: &usize) -> Option<Effect> {
        let outlook = outlook(model)?;
        let count = outlook.counts.get(index)?;
        let mut page = fit::page(&outlook.after, &plain_fit_query(&count.unit), &count.fit);
        let size = task_size(unit_size_here(outlook, count).unwrap_or_default());
        page.say(Tone::Plain, format!("Each takes {size}."));
        page.say(
            Tone::Muted,
            format!("Counted once, as this was opened, after: {}", outlook.command),
        );
        Some(Effect::ShowPage {
            title: format!("{} {} on this machine", count.kind, count.name),
            page,
        })
    }

    /// Adds this machine to the cluster, with exactly the command that the counts on the screen
    /// assume.
    fn on_create(&self, model: &Model, _: Option<&usize>) -> Option<KeyEffect> {
        let command = outlook(model)?.command.clone();
        let hint = if matches!(command, Command::AddNode { .. }) {
            "add this machine"
        } else {
            "update its use"
        };
        Some(Effect::run(command).with_hint(hint))
    }
}
