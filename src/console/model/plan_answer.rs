//! A planner's answer, formatted for the console.

use std::sync::Arc;

use crate::engine::CancelToken;
use crate::language::request::Change;
use crate::language::{Question, Request};
use crate::plan::advice::Advice;
use crate::report::answers::advice::PlanDescription;
use crate::report::answers::{advice, compare, refused, replay};
use crate::report::chart::Chart;
use crate::report::page;
use crate::report::page::Tone;
use crate::report::wording::unsure;
use crate::workspace::{Answer, Workspace, WorkspaceError};

/// The maximum number of a plan's commands that are listed under its answer.
const MAX_LISTED_COMMANDS: usize = 200;

pub struct PlanAnswer {
    pub tone: Tone,
    /// The answer in a few words, for a table.
    pub summary: String,
    /// The answer in a sentence or two.
    pub headline: String,
    pub details: Vec<page::Line>,
    pub chart: Option<Chart>,
    /// The plan itself, if the answer is a list of commands.
    pub advice: Option<Arc<Advice>>,
}

/// Why a question has no answer to show.
#[derive(Debug, thiserror::Error)]
pub enum QuestionError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error("{headline}")]
    Refused { headline: String },
}

/// Answers `question`, which the user typed as `text`. A refusal counts as an error.
pub fn ask_workspace(
    workspace: &Workspace,
    text: &str,
    question: &Question,
    cancel: &CancelToken,
) -> Result<Answer, QuestionError> {
    match workspace.ask(text, question, cancel)? {
        Answer::Refused(refused) => {
            Err(QuestionError::Refused { headline: refused::headline(&refused) })
        }
        answer => Ok(answer),
    }
}

/// Whether the answer to `request` is a list of commands that the user can step through.
pub fn has_steps(request: &Request) -> bool {
    matches!(
        request,
        Request::Change { change: Change::Plan(_), .. }
            | Request::Ask(Question::Plan(_) | Question::Grow { mix: true, .. })
    )
}

/// The question that `request` puts to a planner, or `None` if it is any other request. A request
/// to carry out a plan becomes a question, so that nothing is changed.
pub fn planner_question(request: &Request) -> Option<Question> {
    match request {
        Request::Change { change: Change::Plan(planner), .. } => {
            Some(Question::Plan(planner.clone()))
        }
        Request::Ask(
            question @ (Question::Plan(_)
            | Question::Grow { .. }
            | Question::GrowForLog { .. }
            | Question::Compare(_)
            | Question::Replay { .. }),
        ) => Some(question.clone()),
        _ => None,
    }
}

impl PlanAnswer {
    fn new(tone: Tone, summary: String, headline: String, details: Vec<page::Line>) -> Self {
        Self { tone, summary, headline, details, chart: None, advice: None }
    }

    /// A placeholder for an answer that could not be computed, with the reason.
    pub fn unavailable(reason: String) -> Self {
        Self::new(Tone::Muted, reason.clone(), reason, Vec::new())
    }

    /// Answers `question`, which the user typed as `text`.
    pub fn ask(
        workspace: &Workspace,
        text: &str,
        question: &Question,
        cancel: &CancelToken,
    ) -> Result<Self, QuestionError> {
        let answer = ask_workspace(workspace, text, question, cancel)?;
        let description = match &answer {
            Answer::Advice(found) => {
                let PlanDescription { tone, summary, headline, mut details, chart, .. } =
                    advice::describe(found);
                details.append(advice::notes(found).page().without_cluster_note());
                details.append(advice::commands(found, MAX_LISTED_COMMANDS));
                Self { chart, ..Self::new(tone, summary, headline, details.lines()) }
            }
            Answer::Replay(replayed) => {
                let tone = unsure::tone(&replayed.unsure(), Tone::Plain);
                let mut summary =
                    format!("a mean wait of {}", replay::format_wait(replayed.all.mean()));
                if let Some(recorded) = replayed.all.mean_recorded() {
                    summary += &format!("; recorded, {}", replay::format_wait(recorded));
                }
                let details = replay::details(replayed).lines();
                Self {
                    chart: replay::chart(replayed),
                    ..Self::new(tone, summary, replay::headline(replayed), details)
                }
            }
            Answer::Compare(comparison) => {
                let mut details = compare::page(comparison).lines();
                let headline = details.remove(0);
                let winner = comparison
                    .best()
                    .map_or("there is only one".into(), |best| best.scenario.name.to_string());
                Self::new(headline.tone, winner, headline.text, details)
            }
            _ => {
                let headline =
                    workspace.cluster().terms().translate("The fewest nodes of each kind alone:");
                Self::new(
                    unsure::tone(&answer.unsure(), Tone::Plain),
                    headline.to_string(),
                    headline.to_string(),
                    answer.page(text, &[]).lines(),
                )
            }
        };
        Ok(Self { advice: answer.advice().cloned(), ..description })
    }
}
