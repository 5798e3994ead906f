//! The questions whose answer is a plan. On a small cluster, each has its answer beside it.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::app::is_small;
use crate::console::background::Filler;
use crate::console::effect::Effect;
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::planning::{Reply, reply};
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::view::grid::{GridRow, cell};
use crate::console::view::plan;
use crate::console::view::scene::Scene;
use crate::engine::Name;
use crate::language::script::parse_line;
use crate::report::page::Tone;
use crate::workspace::Workspace;

/// In words, and its command.
const ALL: [(&str, &str); 7] = [
    ("When do we run out?", "forecast"),
    ("What should we buy?", "grow"),
    ("Which nodes can go?", "consolidate"),
    ("How do we patch all?", "roll"),
    ("Can it be more even?", "rebalance"),
    ("Which scenario wins?", "compare"),
    ("How would a log run?", "replay"),
];

/// For each question so far: its command, and the answer.
pub type Figures = Vec<(String, Reply)>;

fn form(workspace: &Workspace, at: usize) -> Form {
    Form::plan(workspace, ALL[at].0, ALL[at].1)
}

/// Each is asked as its form first stands.
pub fn survey(workspace: &Workspace, filler: &Filler<'_, Figures>) {
    for at in 0..ALL.len() {
        let command = form(workspace, at).command();
        let request =
            parse_line(&command).ok().flatten().ok_or_else(|| "fill in its form".to_owned());
        let answer =
            request.and_then(|request| reply(workspace, &command, &request, filler.cancel));
        filler.update(|figures| figures.push((command, answer.unwrap_or_else(Reply::of_error))));
    }
}

/// The answer to the selected question, and its chart.
pub fn draw_answer(scene: &mut Scene<'_>, area: Rect) {
    let (app, at) = (scene.app, scene.app.panes.questions.selection().copied().unwrap_or(0));
    let survey = &app.model.surveys.questions;
    if let Some((command, reply)) = survey.value.get(at) {
        return plan::draw(scene, area, command, reply);
    }
    let (inner, key) = (scene.panel(area, ALL[at].1), scene.key(Action::Explain));
    let text = match is_small(scene.now) {
        true => scene.pending("Planning", survey.progress()),
        false => format!("On a cluster of this size, a question waits to be asked. {key} asks it."),
    };
    scene.remark(inner, text);
}

pub struct Questions;

impl Pane for Questions {
    /// A position in [`ALL`].
    type Row = usize;
    type Sort = Unsorted;

    const TITLE: &'static str = "Questions";
    const HAS_HEADER: bool = false;

    fn list(_: &Model, sifting: &Sifting<'_, Unsorted>, rows: &mut Vec<usize>) {
        rows.extend(
            (0..ALL.len()).filter(|&at| sifting.filter.passes([ALL[at].0, ALL[at].1].into_iter())),
        );
    }

    fn name(_: &Model, &at: &usize) -> Option<Name> {
        Some(ALL[at].1.into())
    }

    fn explain_hint(_: &usize) -> &'static str {
        "ask"
    }

    fn explain(model: &Model, &at: &usize) -> Option<Effect> {
        Some(Effect::form(form(&model.workspace, at)))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, theme) = (scene.list_frame(area, list, Self::TITLE), scene.theme);
        let survey = &scene.app.model.surveys.questions;
        let row = |(at, nth): (_, usize)| {
            let answer = match survey.value.get(nth) {
                Some((_, reply)) if reply.tone == Tone::Unsure => {
                    cell(format!("≈ {}", reply.gist), theme.unsure)
                }
                Some((_, reply)) => cell(&*reply.gist, theme.tone(reply.tone)),
                None => cell(if survey.progress().is_some() { "…" } else { "" }, theme.muted),
            };
            let command = survey.value.get(nth).map_or(ALL[nth].1, |(command, _)| command);
            GridRow {
                at,
                ..GridRow::of(vec![
                    cell(ALL[nth].0, Style::new()),
                    answer,
                    cell(command, theme.muted),
                ])
            }
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().map(row).collect();
        scene.list(inner, list, &[("", 0), ("", 0), ("", 1)], rows, String::new());
    }
}
