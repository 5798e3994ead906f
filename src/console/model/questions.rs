//! The planning questions that the Plan tab lists, and their answers with default options.

use crate::console::basics::background::Updater;
use crate::console::forms::Form;
use crate::console::model::plan_answer::{PlanAnswer, planner_question};
use crate::language::script::parse_line;
use crate::plan::compare::Comparison;
use crate::workspace::Workspace;

pub struct PlanQuestion {
    pub text: &'static str,
    /// The command that answers the question.
    pub verb: &'static str,
}

pub const PLAN_QUESTIONS: [PlanQuestion; 8] = [
    PlanQuestion { text: "When do we run out?", verb: "forecast" },
    PlanQuestion { text: "What should we buy?", verb: "grow" },
    PlanQuestion { text: "Are the sizes right?", verb: "rightsize" },
    PlanQuestion { text: "Which nodes can go?", verb: "consolidate" },
    PlanQuestion { text: "How do we patch all?", verb: "roll" },
    PlanQuestion { text: "Can it be more even?", verb: "rebalance" },
    PlanQuestion { text: "Which scenario wins?", verb: "compare" },
    PlanQuestion { text: "How would a log run?", verb: "replay" },
];

impl PlanQuestion {
    /// Whether the Plan tab asks the question. Sizes cannot be judged without measured use.
    pub fn applies_to(&self, workspace: &Workspace) -> bool {
        self.verb != "rightsize" || !workspace.usage().is_empty()
    }

    /// This question's answer, among those that have come so far.
    pub fn answer_in<'a>(&self, answers: &'a [AnsweredQuestion]) -> Option<&'a AnsweredQuestion> {
        answers.iter().find(|answered| answered.verb == self.verb)
    }
    pub fn form(&self, workspace: &Workspace) -> Form {
        Form::plan(workspace, &workspace.cluster().terms().translate(self.text), self.verb)
    }
}

pub struct AnsweredQuestion {
    verb: &'static str,
    /// The command line that was run.
    pub command: String,
    pub answer: PlanAnswer,
}

/// Answers each of [`PLAN_QUESTIONS`] in turn, with the values that its form opens with.
pub fn answer_all(workspace: &Workspace, updater: &Updater<'_, Vec<AnsweredQuestion>>) {
    for question in PLAN_QUESTIONS.iter().filter(|question| question.applies_to(workspace)) {
        let command = question.form(workspace).command();
        let answer = match parse_line(&command).ok().flatten().as_ref().and_then(planner_question) {
            Some(question) => PlanAnswer::ask(workspace, &command, &question, updater.cancel)
                .unwrap_or_else(|error| PlanAnswer::unavailable(error.to_string())),
            None => PlanAnswer::unavailable("fill in its form".into()),
        };
        let answered = AnsweredQuestion { verb: question.verb, command, answer };
        updater.update(|answers| answers.push(answered));
    }
}

/// Compares all scenarios, with the options of the last `compare` or `forecast`.
pub fn compare_scenarios(workspace: &Workspace, updater: &Updater<'_, Option<Comparison>>) {
    let comparison = workspace
        .comparing
        .run(workspace.scenarios(), workspace.usage(), workspace.job_log.as_ref(), updater.cancel)
        .ok();
    updater.update(|result| *result = comparison);
}
