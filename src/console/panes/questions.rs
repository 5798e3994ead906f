//! The Questions pane: the planning questions, each with a summary of its answer once that is
//! known.

use std::time::Instant;

use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::Effect;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::model::questions::PLAN_QUESTIONS;
use crate::console::widgets::columns::{blank, cell, plain, untitled};
use crate::engine::Name;
use crate::report::page::Tone;

pub struct QuestionsPane;

impl Pane for QuestionsPane {
    /// An index into [`PLAN_QUESTIONS`].
    type Row = usize;

    const HAS_HEADER: bool = false;

    fn title(&self) -> &'static str {
        "Questions"
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        model.analyses.questions.older_since()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        for (index, question) in PLAN_QUESTIONS.iter().enumerate() {
            let text = model.cluster().terms().translate(question.text);
            if question.applies_to(&model.workspace)
                && options.filter.matches(&[&text, question.verb])
            {
                rows.push(index);
            }
        }
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, _: u16) -> Contents {
        let theme = context.theme;
        let analysis = &context.model.analyses.questions;
        let mut grid = rows.grid(|&index| {
            let question = &PLAN_QUESTIONS[index];
            Some((question, question.answer_in(analysis.value())))
        });
        grid.column(untitled(), &|(question, _)| {
            plain(context.cluster.terms().translate(question.text))
        });
        grid.column(untitled(), &|(_, answered)| match answered.map(|answered| &answered.answer) {
            Some(answer) if answer.tone == Tone::Unsure => {
                cell(format!("≈ {}", answer.summary), theme.unsure)
            }
            Some(answer) => cell(&*answer.summary, theme.tone(answer.tone)),
            None if analysis.is_running() => cell("…", theme.muted),
            None => blank(),
        });
        grid.column(untitled().drop_priority(1), &|(question, answered)| {
            cell(answered.map_or(question.verb, |answered| &answered.command), theme.muted)
        });
        Contents::table(self.title(), grid.build(), "")
    }

    fn row_name(&self, _: &Model, &index: &usize) -> Option<Name> {
        Some(PLAN_QUESTIONS[index].verb.into())
    }

    fn enter_hint(&self, _: &usize) -> &'static str {
        "ask"
    }

    fn on_enter(&self, model: &Model, &index: &usize) -> Option<Effect> {
        Some(Effect::OpenForm(PLAN_QUESTIONS[index].form(&model.workspace)))
    }
}
