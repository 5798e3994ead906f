//! How many replicas and tasks of the open cluster's own kinds this machine would take.

use ratatui::layout::Rect;

use crate::console::app::Popup;
use crate::console::effect::{Effect, Reaction};
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::panes::room::count_cell;
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::view::grid::{GridRow, cell, minor, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::ledger::Amounts;
use crate::engine::{Command, Name};
use crate::plan::fit::FitQuery;
use crate::report::answers::fit;
use crate::report::answers::fit::fit_limit;
use crate::report::figures::task_size;
use crate::report::listings::shapes::meaning;
use crate::report::page::Tone;
use crate::sources::host::outlook::{Count, Outlook};

fn outlook(model: &Model) -> Option<&Outlook> {
    model.machine.outlook()?.as_deref().ok()
}

fn each(outlook: &Outlook, count: &Count) -> Option<Amounts> {
    Some(count.unit.need(&outlook.after).ok()?.placer(&outlook.after).holds(outlook.node()?))
}

pub struct HostRoom;

impl Pane for HostRoom {
    /// A position among the counts.
    type Row = usize;
    type Sort = Unsorted;

    const TITLE: &'static str = "What would fit here";

    fn version(model: &Model) -> u64 {
        model.machine.outlook_version()
    }

    fn list(model: &Model, sifting: &Sifting<'_, Unsorted>, rows: &mut Vec<usize>) {
        let counts = outlook(model).map_or(&[][..], |outlook| &outlook.counts);
        rows.extend(
            (0..counts.len()).filter(|&at| {
                sifting.filter.passes([&*counts[at].name, counts[at].kind].into_iter())
            }),
        );
        rows.sort_by_key(|&at| counts[at].fit.count == Some(0));
    }

    fn name(model: &Model, &at: &usize) -> Option<Name> {
        outlook(model)?.counts.get(at).map(|count| format!("{} {}", count.kind, count.name).into())
    }

    fn explain(model: &Model, &at: &usize) -> Option<Effect> {
        let (outlook, count) =
            outlook(model).and_then(|outlook| Some((outlook, outlook.counts.get(at)?)))?;
        let query = FitQuery { unit: count.unit.clone(), survive: false, at_least: None };
        let mut page = fit::page(&outlook.after, &query, &count.fit);
        page.say(
            Tone::Plain,
            format!("Each takes {}.", task_size(each(outlook, count).unwrap_or_default())),
        );
        page.say(
            Tone::Muted,
            format!("Counted once, as this was opened, after: {}", outlook.command),
        );
        Some(Effect::Show(Popup::new(
            format!("{} {} on this machine", count.kind, count.name),
            &page,
        )))
    }

    /// The very command that the counts on the screen were made after.
    fn create(model: &Model, _: Option<&usize>) -> Option<Reaction> {
        let command = outlook(model)?.command.clone();
        let is_new = matches!(command, Command::AddNode { .. });
        Some((if is_new { "add this machine" } else { "update its use" }, Effect::run(command)))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, theme) = (scene.list_frame(area, list, Self::TITLE), scene.theme);
        let outlook = match scene.app.model.machine.outlook() {
            Some(Ok(outlook)) => outlook,
            Some(Err(refusal)) => {
                return scene
                    .remark(inner, format!("The model cannot take this machine. {refusal}"));
            }
            None => return scene.remark(inner, "Measuring…"),
        };
        let row = |(at, nth): (_, usize)| {
            let count = outlook.counts.get(nth)?;
            let cells = vec![
                plain(&*count.name),
                cell(count.kind, theme.muted),
                cell(each(outlook, count).map(task_size).unwrap_or_default(), theme.muted),
                count_cell(theme, &count.fit),
                plain(fit_limit(&count.fit)),
                cell(
                    if count.kind == "shape" { meaning(&count.name) } else { "one replica" },
                    theme.muted,
                ),
            ];
            Some(GridRow { at, ..GridRow::of(cells) })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let columns = [
            ("like", 0),
            ("", 3),
            ("each", 2),
            (">fit", 0),
            ("runs out of", 1),
            ("", minor(inner, 4, 70)),
        ];
        scene.list(inner, list, &columns, rows, String::new());
        let words = format!("as the model will have it after {}", scene.key(Action::Create));
        scene.footnote(area, vec![vec![span(words, theme.muted)]]);
    }
}
