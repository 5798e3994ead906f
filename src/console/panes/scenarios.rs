//! The scenarios, side by side.

use ratatui::layout::Rect;

use crate::console::background::Filler;
use crate::console::editor::Editor;
use crate::console::effect::{Effect, Reaction};
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::{Explainer, Pane, why};
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::view::grid::{GridRow, cell};
use crate::console::view::scene::{Scene, span};
use crate::engine::Name;
use crate::file::scenarios::MAIN;
use crate::language::quote;
use crate::plan::compare::Comparison;
use crate::report::answers::compare;
use crate::report::page::Tone;
use crate::workspace::Workspace;

/// Of the comparison's columns, those of the highest rank go first.
const RANKS: [u8; 13] = [0, 0, 0, 2, 5, 6, 4, 0, 3, 0, 1, 0, 0];

pub type Figures = Option<Comparison>;

pub fn survey(workspace: &Workspace, filler: &Filler<'_, Figures>) {
    let comparison = workspace
        .comparing
        .run(workspace.scenarios(), workspace.job_log.as_ref(), filler.cancel)
        .ok();
    filler.update(|figures| *figures = comparison);
}

/// A name that begins with a dash is no option.
fn command(name: &str, options: &str) -> String {
    match name.starts_with(['-', '\u{2013}', '\u{2014}']) {
        true => format!("scenario{options} -- {}", quote(name)),
        false => format!("scenario {}{options}", quote(name)),
    }
}

pub struct Scenarios;

impl Pane for Scenarios {
    type Row = Name;
    type Sort = Unsorted;

    const TITLE: &'static str = "Scenarios";

    fn version(model: &Model) -> u64 {
        model.surveys.scenarios.version()
    }

    fn list(model: &Model, sifting: &Sifting<'_, Unsorted>, rows: &mut Vec<Name>) {
        let names = model.workspace.scenario_names();
        rows.extend(names.filter(|name| sifting.filter.passes([&***name].into_iter())).cloned());
    }

    fn name(_: &Model, name: &Name) -> Option<Name> {
        Some(name.clone())
    }

    fn explain_hint(_: &Name) -> &'static str {
        "switch"
    }

    fn explain(_: &Model, name: &Name) -> Option<Effect> {
        Some(Effect::Line(command(name, "")))
    }

    fn details(model: &Model, _: &Name) -> Option<Explainer> {
        model.surveys.scenarios.value.as_ref().map(compare::page).map(why::worded)
    }

    fn on_key(_: &Model, name: &Name, action: Action) -> Option<Reaction> {
        let confirm = || Editor::Confirm {
            question: format!("Drop {name}?"),
            command: command(name, " --drop"),
        };
        (action == Action::Delete && &**name != MAIN).then(|| ("drop", Effect::Open(confirm())))
    }

    fn create(model: &Model, _: Option<&Name>) -> Option<Reaction> {
        let mut form = Form::new(model.cluster(), "New scenario".into(), "scenario", None, &[]);
        form.fields.retain(|field| field.key == "name");
        Some(("new scenario", Effect::form(form)))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, model, theme) =
            (scene.list_frame(area, list, Self::TITLE), &scene.app.model, scene.theme);
        let survey = &model.surveys.scenarios;
        let table = survey.value.as_ref().map(|all| compare::rows(all).table()).unwrap_or_default();
        let row = |(at, name): (_, Name)| {
            let found = model
                .workspace
                .scenario_names()
                .zip(&table.rows)
                .find(|(other, _)| **other == name);
            let (tone, figures) =
                found.map_or((Tone::Plain, &[][..]), |(_, row)| (row.tone, &row.cells[1..]));
            let mark = if name == *model.workspace.scenario() { "●" } else { " " };
            let texts = [format!("{mark} {name}")].into_iter().chain(figures.iter().cloned());
            GridRow { at, ..GridRow::of(texts.map(|text| cell(text, theme.tone(tone))).collect()) }
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().map(row).collect();
        let titles: Vec<_> = table
            .headings
            .iter()
            .map(|it| format!("{}{}", if it.is_figure { ">" } else { "" }, it.text))
            .collect();
        let titles = ["  scenario"].into_iter().chain(titles.iter().skip(1).map(String::as_str));
        scene.list(inner, list, &titles.zip(RANKS).collect::<Vec<_>>(), rows, String::new());
        let remark = match survey.value.as_ref().and_then(compare::recommendation) {
            Some((tone, words)) => span(words, theme.tone(tone)),
            None if survey.progress().is_some() => {
                span(scene.pending("Comparing", survey.progress()), theme.muted)
            }
            None => {
                span(format!("{} starts another from here", scene.key(Action::Create)), theme.muted)
            }
        };
        scene.footnote(area, vec![vec![remark]]);
    }
}
