//! A planner's answer in the console: worded for a pane, and cut into stages to step through on the
//! bars.

use std::sync::Arc;

use crossterm::event::KeyCode;

use crate::console::app::App;
use crate::console::editor::Editor;
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::requests::Queued;
use crate::console::verdict::Preview;
use crate::engine::CancelToken;
use crate::language::request::Change;
use crate::language::{Question, Request};
use crate::plan::advice::Advice;
use crate::report::answers::advice::Worded;
use crate::report::answers::{advice, compare, refused, replay};
use crate::report::chart::Chart;
use crate::report::page::{Line, Tone};
use crate::workspace::{Answer, Workspace};

/// A longer plan is stepped through several commands at a time.
const MOST_STAGES: usize = 1000;
const MOST_COMMANDS: usize = 200;
/// So many events of earlier stages keep their rows in sight.
const RECALLED: usize = 12;
const PAGE: usize = 10;

pub struct Reply {
    pub tone: Tone,
    /// In a few words, and in a sentence or two.
    pub gist: String,
    pub headline: String,
    pub lines: Vec<Line>,
    pub chart: Option<Chart>,
    pub advice: Option<Arc<Advice>>,
}

impl Reply {
    pub fn of_error(headline: String) -> Self {
        Self {
            tone: Tone::Muted,
            gist: headline.clone(),
            headline,
            lines: Vec::new(),
            chart: None,
            advice: None,
        }
    }
}

/// Its answer is a list of commands.
pub fn has_steps(request: &Request) -> bool {
    matches!(
        request,
        Request::Change { change: Change::Plan(_), .. }
            | Request::Ask(Question::Plan(_) | Question::Grow { mix: true, .. })
    )
}

pub fn is_of_plan(request: &Request) -> bool {
    has_steps(request)
        || matches!(
            request,
            Request::Ask(
                Question::Grow { .. }
                    | Question::GrowForLog { .. }
                    | Question::Compare(_)
                    | Question::Replay { .. }
            )
        )
}

/// What a request that [`is_of_plan`] would answer. Nothing is changed.
pub fn reply(
    workspace: &Workspace,
    text: &str,
    request: &Request,
    cancel: &CancelToken,
) -> Result<Reply, String> {
    let question = match request {
        Request::Change { change: Change::Plan(planner), .. } => &Question::Plan(planner.clone()),
        Request::Ask(question) => question,
        _ => return Err("that is no question".into()),
    };
    let answer = workspace.ask(text, question, cancel)?;
    let (tone, gist, headline, lines, chart) = match &answer {
        Answer::Refused(refused) => return Err(refused::headline(refused)),
        Answer::Advice(found) => {
            let Worded { tone, gist, headline, mut details, chart, .. } = advice::worded(found);
            details.append(advice::notes(found).page().without_cluster_note());
            details.append(advice::commands(found, MOST_COMMANDS));
            (tone, gist, headline, details.lines(), chart)
        }
        Answer::Replay(it) => {
            let gist = format!("a mean wait of {}", replay::rough(it.all.mean()));
            (
                Tone::Plain,
                gist,
                replay::headline(it),
                replay::details(it).lines(),
                replay::chart(it),
            )
        }
        Answer::Compare(all) => {
            let mut lines = compare::page(all).lines();
            let Line { tone, text } = lines.remove(0);
            let gist = all
                .best()
                .map_or("there is only one".into(), |best| best.scenario.name.to_string());
            (tone, gist, text, lines, None)
        }
        _ => {
            let headline = "The fewest nodes of each kind alone:".to_owned();
            (Tone::Plain, headline.clone(), headline, answer.page(text, &[]).lines(), None)
        }
    };
    Ok(Reply { tone, gist, headline, lines, chart, advice: answer.advice().cloned() })
}

/// The cluster after so many of a plan's commands, with the latest events first.
pub struct Stage {
    pub done: usize,
    pub preview: Preview,
}

/// The first is the cluster as it is. Empty if it is cancelled.
pub fn stages(advice: &Advice, cancel: &CancelToken) -> Vec<Stage> {
    let (commands, is_sure) = (&advice.plan.commands, advice.unsure().is_empty());
    let stage = |done, after, events| Stage { done, preview: Preview { after, events, is_sure } };
    let mut stages = vec![stage(0, advice.before.clone(), Default::default())];
    for chunk in commands.chunks(commands.len().div_ceil(MOST_STAGES).max(1)) {
        let Stage { done, preview } = &stages[stages.len() - 1];
        let Ok(outcome) = preview.after.apply_all(chunk, cancel) else { return Vec::new() };
        let mut events = outcome.events;
        events.list.extend(preview.events.list.iter().take(RECALLED).cloned());
        stages.push(stage(done + chunk.len(), outcome.cluster, events));
    }
    stages
}

/// A plan that is being stepped through.
pub struct Steps {
    pub command: String,
    /// The stage on the bars.
    pub at: usize,
    /// What Esc goes back to.
    form: Option<Form>,
}

impl App {
    pub fn step_through(&mut self, command: String, form: Option<Form>) {
        (self.editor, self.clock.next_beat) =
            (Some(Editor::Steps(Steps { command, at: 0, form })), None);
    }

    /// Keeps the plan in view for `report` and `script --native`, and its growth for the Plan tab.
    pub fn remember_plan(&mut self) {
        let Some((revision, advice)) = self.verdict.advice() else { return };
        let earlier = self.model.workspace.comparing.clone();
        self.model.workspace.remember_advice(revision, advice.clone());
        if self.model.workspace.comparing != earlier {
            self.compare_anew();
        }
    }

    pub fn compare_anew(&mut self) {
        self.model.surveys.questions.clear();
        self.model.surveys.scenarios.clear();
    }

    fn apply_plan(&mut self, text: String) {
        let plan = self.verdict.advice().filter(|_| self.verdict.is_of(Some(&text)));
        let commands = plan.map(|(_, advice)| advice.plan.commands.clone());
        if commands.is_none() && self.verdict.progress().is_some() {
            return self.say(Tone::Warning, "Wait for the plan.");
        }
        self.remember_plan();
        self.editor = None;
        if let Some(commands) = commands.filter(|commands| !commands.is_empty()) {
            let request = Request::Change { change: Change::Commands(commands), dry_run: false };
            self.enqueue(Queued::Request { text, request, form: None });
        }
    }

    /// False if no plan is being stepped through, or the key is not for that.
    pub fn steps_key(&mut self, code: KeyCode, action: Option<Action>) -> bool {
        let Some(Editor::Steps(steps)) = &mut self.editor else { return false };
        let last = self.verdict.stages().len().saturating_sub(1);
        match (code, action) {
            (KeyCode::Enter, _) => {
                let text = steps.command.clone();
                self.apply_plan(text);
            }
            (KeyCode::Esc, _) => {
                self.editor = steps.form.take().map(Editor::Form);
                self.remember_plan();
            }
            (_, Some(Action::Down | Action::NextPane | Action::Fold)) => {
                steps.at = (steps.at + 1).min(last)
            }
            (_, Some(Action::Up | Action::PreviousPane)) => steps.at = steps.at.saturating_sub(1),
            (_, Some(Action::PageDown)) => steps.at = (steps.at + PAGE).min(last),
            (_, Some(Action::PageUp)) => steps.at = steps.at.saturating_sub(PAGE),
            (_, Some(Action::First)) => steps.at = 0,
            (_, Some(Action::Last)) => steps.at = last,
            _ => {
                self.remember_plan();
                return false;
            }
        }
        true
    }
}
