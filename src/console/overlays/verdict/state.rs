//! The contents of a verdict.

use std::sync::Arc;

use crate::console::model::plan_answer::{PlanAnswer, QuestionError};
use crate::console::overlays::verdict::preview::{PlanStage, Preview};
use crate::language::ParseError;
use crate::plan::fixes::Fix;
use crate::report::page;
use crate::report::page::Tone;
use crate::report::wording::fixes;
use crate::workspace::Refused;

/// Why the line being typed cannot be evaluated.
#[derive(Debug, thiserror::Error)]
pub enum InvalidCommand {
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// The line is a question, and answering it failed.
    #[error(transparent)]
    Answer(#[from] QuestionError),
}

#[derive(Default)]
pub enum VerdictState {
    /// Nothing is typed.
    #[default]
    Empty,
    /// The line is not a valid command, or not yet.
    Invalid(InvalidCommand),
    /// The line is a request that is answered only on Enter.
    AwaitsEnter,
    Working,
    Accepted(Box<Preview>),
    Refused {
        headline: String,
        is_sure: bool,
    },
    /// The answer to a quick question such as `fit`, or the effect of a line about a scenario.
    Answered(page::Line),
    Planned {
        answer: Box<PlanAnswer>,
        /// The cluster at the end of the plan, if a plan was found.
        end: Option<Box<Preview>>,
    },
    /// The subject is a finding, with this headline.
    Finding(page::Line),
}

impl VerdictState {
    /// The verdict in one line, once there is one.
    pub fn headline(&self) -> Option<page::Line> {
        let (tone, text) = match self {
            Self::Empty | Self::Invalid(_) | Self::AwaitsEnter | Self::Working => return None,
            Self::Accepted(preview) => (preview.tone(), format!("{}.", preview.label())),
            Self::Refused { headline, is_sure: true } => {
                (Tone::Bad, format!("✗ Refused. {headline}"))
            }
            Self::Refused { headline, is_sure: false } => {
                (Tone::Unsure, format!("≈ Probably refused. {headline}"))
            }
            Self::Answered(line) | Self::Finding(line) => (line.tone, line.text.clone()),
            Self::Planned { answer, .. } => (answer.tone, answer.headline.clone()),
        };
        Some(page::Line { tone, text })
    }
}

/// A fix for a refusal or a finding, described and ready to preview.
pub struct ProposedFix {
    pub fix: Fix,
    /// The harm or price of the fix. Its tone says how serious that is.
    pub cost: page::Line,
    pub preview: Preview,
    /// The lines that are shown while this fix is chosen.
    pub details: Vec<page::Line>,
}

impl ProposedFix {
    /// The line that applies the fix.
    pub fn command(&self) -> String {
        fixes::commands(&self.fix).join("; ")
    }
}

/// The parts of a verdict, which the worker thread fills in one after another.
#[derive(Default)]
pub(super) struct Judgement {
    pub state: VerdictState,
    pub details: Vec<page::Line>,
    /// A shorter form of the details, if there is one.
    pub brief_details: Option<Vec<page::Line>>,
    /// `None` until the search for fixes has ended.
    pub fixes: Option<Vec<ProposedFix>>,
    pub refusal: Option<Arc<Refused>>,
    pub stages: Vec<PlanStage>,
}
