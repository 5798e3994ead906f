//! The live verdict: the command being typed, run on a copy at each key.
//!
//! It arrives in three parts, each slower than the one before: accepted or refused; the account of
//! every node; fixes.

use std::sync::Arc;
use std::time::Instant;

use crate::console::app::{PATIENCE, is_small};
use crate::console::background::{Background, Filler};
use crate::console::planning;
use crate::console::planning::{Reply, Stage};
use crate::console::worker::Worker;
use crate::engine::diagnosis::Shortage;
use crate::engine::event::Events;
use crate::engine::{Cluster, Refusal};
use crate::language::request::Change;
use crate::language::script::parse_line;
use crate::language::{Question, Request};
use crate::plan::advice::Advice;
use crate::plan::findings::Finding;
use crate::plan::fit::FitQuery;
use crate::plan::fixes::Fix;
use crate::plan::fixes::for_finding::fixes_for_finding;
use crate::report::answers::{accepted, fit, notices, refused};
use crate::report::page::{Line, Page, Tone};
use crate::report::vocabulary::native;
use crate::report::wording::notes::Notes;
use crate::report::wording::{attention, events, findings, fixes, refusal, unsure};
use crate::workspace::{Answer, Refused, Workspace};

const MOST_EVENTS: usize = 30;

/// What a command would lead to.
pub struct Preview {
    pub after: Cluster,
    pub events: Events,
    pub is_sure: bool,
}

#[derive(Default)]
pub enum State {
    #[default]
    Empty,
    /// Not a command, or not yet.
    Invalid(String),
    /// A question, which is answered only on Enter.
    Ready,
    Working,
    /// Its lines explain it, and its offers are cures.
    Finding(Tone, String),
    Accepted(Box<Preview>),
    /// The count of a `fit`, or what a line about a scenario would do.
    Told(Tone, String),
    /// With the cluster at the end of the plan, if there is one.
    Planned(Box<Reply>, Option<Box<Preview>>),
    Refused {
        headline: String,
        is_sure: bool,
        shortage: Option<Box<Shortage>>,
    },
}

impl Preview {
    pub fn words(&self) -> (Tone, &'static str) {
        if self.is_sure {
            (Tone::Good, "✓ Accepted")
        } else {
            (Tone::Unsure, "≈ Probably accepted")
        }
    }
}

impl State {
    /// `None` while nothing has been judged.
    pub fn headline(&self) -> Option<(Tone, String)> {
        Some(match self {
            Self::Accepted(preview) => (preview.words().0, format!("{}.", preview.words().1)),
            Self::Refused { headline, is_sure: true, .. } => {
                (Tone::Bad, format!("✗ Refused. {headline}"))
            }
            Self::Refused { headline, .. } => {
                (Tone::Unsure, format!("≈ Probably refused. {headline}"))
            }
            Self::Told(tone, headline) | Self::Finding(tone, headline) => (*tone, headline.clone()),
            Self::Planned(reply, _) => (reply.tone, reply.headline.clone()),
            Self::Empty | Self::Invalid(_) | Self::Ready | Self::Working => return None,
        })
    }
}

/// What is being judged.
pub enum Trial {
    Command(String),
    Finding(Finding),
}

pub struct Offer {
    pub fix: Fix,
    /// How bad it is, and in words.
    pub cost: (Tone, String),
    pub preview: Preview,
    pub lines: Vec<Line>,
}

#[derive(Default)]
struct Judgement {
    state: State,
    /// In full, and without the working for a narrow screen.
    lines: [Vec<Line>; 2],
    /// `None` while they are being looked for.
    offers: Option<Vec<Offer>>,
    refusal: Option<Arc<Refused>>,
    stages: Vec<Stage>,
}

#[derive(Default)]
pub struct Verdict {
    /// Of a command, or with none of a finding; and on a revision.
    judgement: Background<(Option<String>, u64), Judgement>,
    pub chosen: Option<usize>,
    /// The stage of a plan that is on the bars, in place of its end.
    pub stage: Option<usize>,
}

fn offer(before: &Cluster, (tone, cost): (Tone, String), fix: Fix) -> Offer {
    let (after, events) = (fix.outcome.cluster.clone(), fix.outcome.events.clone());
    let mut page = Page::default();
    page.say(if tone == Tone::Muted { Tone::Plain } else { tone }, format!("Cost: {cost}."));
    let is_sure = fix.outcome.unsure.is_empty();
    page.append(events::victims(&fix.outcome.victims));
    page.append(unsure::page(&fix.outcome.unsure));
    page.append(Notes::of_events(before, &after, &events).page().without_cluster_note());
    attention::worsened(before, &after)
        .into_iter()
        .for_each(|words| page.say(Tone::Warning, words));
    page.append(events::page(&events, MOST_EVENTS, native(&after, "task")));
    Offer {
        fix,
        cost: (tone, cost),
        lines: page.lines(),
        preview: Preview { after, events, is_sure },
    }
}

fn judge(workspace: &Workspace, text: &str, change: &Change, filler: &Filler<'_, Judgement>) {
    let cancel = filler.cancel;
    match workspace.preview(text, change, cancel) {
        Answer::Accepted(accepted) => {
            let (after, events) = (accepted.after.clone(), accepted.events.clone());
            let preview = Box::new(Preview { after, events, is_sure: accepted.unsure.is_empty() });
            filler.update(|judgement| judgement.state = State::Accepted(preview));
            let lines = accepted::effects(&accepted, MOST_EVENTS).without_cluster_note().lines();
            filler.update(|judgement| judgement.lines = [lines.clone(), lines]);
        }
        Answer::Refused(refused) if !cancel.is_cancelled() => {
            let shortage = if let Refusal::NoCapacity(shortage) = &refused.refusal {
                Some(shortage.clone())
            } else {
                None
            };
            let (headline, is_sure) =
                (refused::headline(&refused), refused.refusal.unsure().is_empty());
            let (state, refusal) =
                (State::Refused { headline, is_sure, shortage }, Some(refused.clone()));
            filler.update(move |judgement| (judgement.state, judgement.refusal) = (state, refusal));
            if !is_small(workspace.cluster()) {
                // Lets the frame go out first, and a key that follows at once cancel the slow
                // parts.
                std::thread::sleep(PATIENCE);
            }
            let lines = [false, true].map(|brief| {
                let mut page = if cancel.is_cancelled() {
                    return Vec::new();
                } else {
                    refusal::details(&refused.refusal, brief)
                };
                page.append(refusal::notes(&refused.at, &refused.refusal).page());
                page.lines()
            });
            filler.update(|judgement| judgement.lines = lines);
            let offers = refused
                .fixes(cancel)
                .into_iter()
                .map(|fix| offer(&refused.at, fixes::cost(&fix), fix))
                .collect();
            filler.update(|judgement| judgement.offers = Some(offers));
        }
        _ => {}
    }
}

fn count(workspace: &Workspace, query: &FitQuery, filler: &Filler<'_, Judgement>) {
    let (cluster, query) = match workspace.read_query(query) {
        Ok(query) => (workspace.cluster(), query),
        Err(error) => {
            return filler
                .update(move |judgement| judgement.state = State::Invalid(error.to_string()));
        }
    };
    let query = &query;
    let fit = match query.run(cluster, filler.cancel) {
        Ok(fit) => fit,
        Err(refusal) => {
            let headline = refusal::headline_for(cluster, &refusal, None);
            return filler.update(|judgement| judgement.state = State::Invalid(headline));
        }
    };
    let mut page = fit::page(cluster, query, &fit);
    let show = |page: &Page| {
        let mut lines = page.lines();
        let Line { tone, text } = lines.remove(0);
        filler.update(move |judgement| {
            (judgement.state, judgement.lines) = (State::Told(tone, text), [lines.clone(), lines])
        });
    };
    page.say(Tone::Plain, format!("Each is {}.", fit::unit_size(cluster, &query.unit)));
    show(&page);
    if !query.survive
        && fit.count != Some(0)
        && is_small(cluster)
        && let Ok(spare) = (FitQuery { survive: true, ..query.clone() }).run(cluster, filler.cancel)
    {
        page.say(
            Tone::Plain,
            format!("With room to lose any one node: {}.", fit::fit_count(&spare)),
        );
        if spare.fails_already {
            page.say(Tone::Muted, fit::FAILS_ALREADY);
        }
    }
    page.table(fit::room_by_node(cluster, &query.unit));
    show(&page);
}

/// For a question whose first line is its verdict.
fn tell(workspace: &Workspace, text: &str, question: &Question, filler: &Filler<'_, Judgement>) {
    let (state, lines) = match workspace.ask(text, question, filler.cancel) {
        Err(error) => (State::Invalid(error.to_string()), Vec::new()),
        Ok(Answer::Refused(refused)) => (State::Invalid(refused::headline(&refused)), Vec::new()),
        Ok(answer) => {
            let mut lines = answer.page(text, &[]).lines().into_iter();
            (
                lines.next().map_or(State::Ready, |first| State::Told(first.tone, first.text)),
                lines.collect(),
            )
        }
    };
    filler.update(|judgement| (judgement.state, judgement.lines) = (state, [lines.clone(), lines]));
}

fn plan(workspace: &Workspace, text: &str, request: &Request, filler: &Filler<'_, Judgement>) {
    let reply = match planning::reply(workspace, text, request, filler.cancel) {
        Ok(reply) => reply,
        Err(error) => {
            return filler
                .update(move |judgement| judgement.state = State::Invalid(error.to_string()));
        }
    };
    let (advice, lines) = (reply.advice.clone(), reply.lines.clone());
    let end = advice.as_ref().map(|advice| {
        let (after, events) =
            (advice.plan.outcome.cluster.clone(), advice.plan.outcome.events.clone());
        Box::new(Preview { after, events, is_sure: advice.unsure().is_empty() })
    });
    filler.update(|judgement| {
        (judgement.state, judgement.lines) =
            (State::Planned(reply.into(), end), [lines.clone(), lines])
    });
    let stages = advice.map(|advice| planning::stages(&advice, filler.cancel)).unwrap_or_default();
    filler.update(|judgement| judgement.stages = stages);
}

impl Verdict {
    /// For when the same line has come to mean something else.
    pub fn forget(&mut self) {
        self.judgement.clear();
    }

    fn start(&mut self, text: String, workspace: &Workspace, worker: &Worker) {
        let request = parse_line(&text);
        let state = match &request {
            Ok(Some(
                Request::Change { .. }
                | Request::Ask(Question::Fit(_) | Question::Sbatch(_) | Question::When { .. }),
            )) => State::Working,
            Ok(Some(request)) if planning::is_of_plan(request) => State::Working,
            Ok(Some(Request::Scenario(name, switch))) => {
                let (tone, words) = notices::switch_preview(workspace, name, switch);
                State::Told(tone, words)
            }
            Ok(Some(_)) => State::Ready,
            Ok(None) => State::Empty,
            Err(error) => State::Invalid(error.to_string()),
        };
        self.judgement.set(
            Some((Some(text.clone()), workspace.revision())),
            Judgement { state, ..Judgement::default() },
        );
        let workspace = workspace.clone();
        match request {
            Ok(Some(request)) if planning::is_of_plan(&request) => self
                .judgement
                .start(worker, move |filler| plan(&workspace, &text, &request, filler)),
            Ok(Some(Request::Change { change, .. })) => self
                .judgement
                .start(worker, move |filler| judge(&workspace, &text, &change, filler)),
            Ok(Some(Request::Ask(question @ (Question::Sbatch(_) | Question::When { .. })))) => {
                self.judgement
                    .start(worker, move |filler| tell(&workspace, &text, &question, filler))
            }
            Ok(Some(Request::Ask(Question::Fit(query)))) => {
                self.judgement.start(worker, move |filler| count(&workspace, &query, filler))
            }
            _ => {}
        }
    }

    fn start_on_finding(&mut self, finding: Finding, workspace: &Workspace, worker: &Worker) {
        let cluster = workspace.cluster().clone();
        let state = State::Finding(finding.kind().tone(), findings::headline(&cluster, &finding));
        self.judgement
            .set(Some((None, workspace.revision())), Judgement { state, ..Judgement::default() });
        self.judgement.start(worker, move |filler| {
            let lines = findings::explanation(&cluster, &finding).lines();
            filler.update(|judgement| judgement.lines = [lines.clone(), lines]);
            let offers = fixes_for_finding(&cluster, &finding, filler.cancel)
                .into_iter()
                .map(|cure| offer(&cluster, findings::cost(&cure), cure.fix))
                .collect();
            filler.update(|judgement| judgement.offers = Some(offers));
        });
    }

    /// Waits for the first part until the first deadline, and for the rest until the second. True
    /// if any came.
    pub fn refresh(
        &mut self,
        trial: Option<Trial>,
        workspace: &Workspace,
        worker: &Worker,
        deadlines: [Instant; 2],
    ) -> bool {
        let command = |trial: &Trial| {
            if let Trial::Command(text) = trial { Some(text.clone()) } else { None }
        };
        let wanted = trial.as_ref().map(|trial| (command(trial), workspace.revision()));
        let is_new = wanted.as_ref() != self.judgement.key();
        // Under a running clock the same command is judged again and again; the choice of fix
        // stays.
        self.chosen = self
            .chosen
            .filter(|_| wanted.map(|key| key.0).as_ref() == self.judgement.key().map(|key| &key.0));
        match trial {
            Some(Trial::Command(text)) if is_new => self.start(text, workspace, worker),
            Some(Trial::Finding(finding)) if is_new => {
                self.start_on_finding(finding, workspace, worker)
            }
            Some(_) => {}
            None => self.judgement.clear(),
        }
        let news = self.judgement.collect(|judgement, started| match judgement.state {
            _ if !is_new => started,
            State::Working => deadlines[0],
            _ => deadlines[1],
        });
        self.chosen = self
            .chosen
            .filter(|&at| self.judgement.value.offers.as_ref().is_none_or(|all| at < all.len()));
        // With no request to go back to, some cure is always in view.
        if matches!(self.state(), State::Finding(..)) && !self.offers().is_empty() {
            self.chosen.get_or_insert(0);
        }
        news
    }

    pub fn is_of(&self, command: Option<&str>) -> bool {
        self.judgement.key().is_some_and(|(text, _)| text.as_deref() == command)
    }

    pub fn is_shown(&self) -> bool {
        self.judgement.key().is_some()
    }

    pub fn progress(&self) -> Option<(u64, u64)> {
        self.judgement.progress()
    }

    pub fn state(&self) -> &State {
        &self.judgement.value.state
    }

    pub fn lines(&self, brief: bool) -> &[Line] {
        &self.judgement.value.lines[usize::from(brief)]
    }

    pub fn refusal(&self) -> Option<&Arc<Refused>> {
        self.judgement.value.refusal.as_ref()
    }

    pub fn is_looking_for_fixes(&self) -> bool {
        self.judgement.value.offers.is_none()
    }

    pub fn offers(&self) -> &[Offer] {
        self.judgement.value.offers.as_deref().unwrap_or_default()
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.offers().get(self.chosen?)
    }

    /// The plan, and the revision that it is for.
    pub fn advice(&self) -> Option<(u64, &Arc<Advice>)> {
        let State::Planned(reply, _) = self.state() else { return None };
        Some((self.judgement.key()?.1, reply.advice.as_ref()?))
    }

    pub fn stages(&self) -> &[Stage] {
        &self.judgement.value.stages
    }

    pub fn preview(&self) -> Option<&Preview> {
        self.offer().map(|offer| &offer.preview).or(match (self.state(), self.stage) {
            (State::Accepted(preview), _) => Some(preview),
            (State::Planned(..), Some(at)) => self.stages().get(at).map(|stage| &stage.preview),
            (State::Planned(_, end), None) => end.as_deref(),
            _ => None,
        })
    }

    /// Moves among the fixes; before the first is the request itself.
    pub fn choose(&mut self, forward: bool) {
        let last = self.offers().len().checked_sub(1);
        self.chosen = if forward {
            last.map(|last| self.chosen.map_or(0, |at| at + 1).min(last))
        } else {
            self.chosen.and_then(|at| at.checked_sub(1))
        };
    }
}
