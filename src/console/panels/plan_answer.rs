//! Draws a planner's answer with its chart, on the Plan tab or as the verdict on a planner's form.

use ratatui::layout::Rect;

use crate::console::basics::keymap::Action;
use crate::console::list::context::{Context, title_with_age};
use crate::console::model::plan_answer::PlanAnswer;
use crate::console::model::questions::{AnsweredQuestion, PLAN_QUESTIONS};
use crate::console::model::scale::is_small;
use crate::console::widgets::canvas::{Canvas, below, split_left};
use crate::console::widgets::plan_chart::{draw_plan_chart, draw_titled_plan_chart};
use crate::console::widgets::text::{bold, styled};
use crate::language::text::printable;
use crate::report::page;

/// From this width, the chart has a frame of its own beside the text.
const SIDE_BY_SIDE_WIDTH: u16 = 100;
/// A chart under the text needs this many rows, with its title.
const MIN_CHART_ROWS: u16 = 5;

/// Draws the answer to the entry of [`PLAN_QUESTIONS`] at `index`, or says why there is none yet.
pub fn draw_question_answer(
    canvas: &mut Canvas<'_>,
    context: &Context<'_>,
    area: Rect,
    index: usize,
) {
    let analysis = &context.model.analyses.questions;
    if let Some(AnsweredQuestion { command, answer, .. }) =
        PLAN_QUESTIONS[index].answer_in(analysis.value())
    {
        let title = title_with_age(command, analysis.older_since());
        return draw_plan_answer(canvas, context, area, &title, answer);
    }
    let message = if is_small(context.cluster) {
        context.progress_message("Planning", analysis.progress())
    } else {
        let key = context.key_name(Action::Explain);
        let here = context.cluster.terms().reword("On a cluster of this size");
        format!("{here}, a question waits to be asked. {key} asks it.")
    };
    let inner = canvas.panel(area, PLAN_QUESTIONS[index].verb);
    canvas.placeholder(inner, &message);
}

/// The details that matter more than a chart: the safety target, which is the first line of a plan
/// that has one, and any warnings.
fn essential_details(answer: &PlanAnswer) -> Vec<page::Line> {
    let has_target = answer.advice.as_ref().is_some_and(|advice| advice.assurance().is_some());
    let is_essential = |&(index, line): &(usize, &page::Line)| {
        line.tone.stands_out() || (has_target && index == 0)
    };
    answer.details.iter().enumerate().filter(is_essential).map(|(_, line)| line.clone()).collect()
}

pub fn draw_plan_answer(
    canvas: &mut Canvas<'_>,
    context: &Context<'_>,
    area: Rect,
    title: &str,
    answer: &PlanAnswer,
) {
    let theme = context.theme;
    let mut text_area = area;
    let mut chart_below = None;
    match &answer.chart {
        Some(chart) if area.width >= SIDE_BY_SIDE_WIDTH => {
            let (left, right) = split_left(area, area.width / 2);
            text_area = left;
            let inner = canvas.panel(right, chart.title());
            draw_plan_chart(canvas, right, inner, chart);
        }
        chart => chart_below = chart.as_ref(),
    }

    let border = if context.has_verdict { theme.verdict_border(answer.tone) } else { theme.border };
    let inner = canvas.frame(text_area, styled(printable(title), bold()), border);
    let rest =
        canvas.headline(inner, page::Line { tone: answer.tone, text: answer.headline.clone() }, 5);
    if let Some(chart) = chart_below {
        let essentials = essential_details(answer);
        let chart_area =
            below(rest, canvas.wrapped(&essentials, rest.width, rest.height.into()).len());
        if chart_area.height >= MIN_CHART_ROWS {
            canvas.text(rest, &essentials, "");
            return draw_titled_plan_chart(canvas, area, chart_area, chart);
        }
    }
    let overflow_hint = match context.keymap.help_key_in_dialog() {
        Some(key) if context.has_verdict => format!(" {key} shows all"),
        _ => String::new(),
    };
    canvas.text(rest, &answer.details, &overflow_hint);
}
