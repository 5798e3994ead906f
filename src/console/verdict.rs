//! The live verdict: the command being typed, run on a copy at each key.
//!
//! It arrives in three parts, each slower than the one before: accepted or refused; the account of every node; fixes.

use std::time::Instant;

use super::app::{PATIENCE, is_small};
use super::worker::{Task, Worker};
use crate::engine::diagnosis::Shortage;
use crate::engine::event::Events;
use crate::engine::{Cluster, Refusal, Watch};
use crate::language::Request;
use crate::language::request::Change;
use crate::language::script::parse_line;
use crate::plan::fixes::Fix;
use crate::report::notes::Notes;
use crate::report::page::{Line, Page, Tone};
use crate::report::{answer, events, fixes, listings, refusal, rules, unsure};
use crate::workspace::{Answer, Workspace};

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
    Accepted(Box<Preview>),
    Refused {
        headline: String,
        is_sure: bool,
        shortage: Option<Box<Shortage>>,
    },
}

pub struct Offer {
    pub fix: Fix,
    pub preview: Preview,
    pub lines: Vec<Line>,
}

enum Part {
    State(State),
    /// In full, and without the working for a narrow screen.
    Lines([Vec<Line>; 2]),
    Offers(Vec<Offer>),
}

#[derive(Default)]
pub struct Verdict {
    of: Option<(String, u64)>,
    task: Option<Task<Part>>,
    pub state: State,
    pub lines: [Vec<Line>; 2],
    /// `None` while they are being looked for.
    pub offers: Option<Vec<Offer>>,
    pub chosen: Option<usize>,
}

fn offer(before: &Cluster, fix: Fix) -> Offer {
    let (after, events) = (fix.outcome.cluster.clone(), fix.outcome.events.clone());
    let (mut page, (tone, cost)) = (Page::default(), fixes::cost(&fix));
    page.say(if tone == Tone::Muted { Tone::Plain } else { tone }, format!("Cost: {cost}."));
    let is_sure = fix.outcome.unsure.is_empty();
    page.append(rules::victims(&fix.outcome.victims));
    page.append(unsure::page(&fix.outcome.unsure));
    page.append(Notes::of_events(&after, &events).page().without_blanket_note());
    listings::worsened(before, &after).into_iter().for_each(|words| page.say(Tone::Warning, words));
    page.append(events::page(&events, MOST_EVENTS));
    Offer { fix, lines: page.lines(), preview: Preview { after, events, is_sure } }
}

fn judge(workspace: &Workspace, text: &str, change: &Change, watch: &Watch, send: &dyn Fn(Part)) {
    match workspace.preview(text, change, watch) {
        Answer::Accepted(accepted) => {
            send(Part::State(State::Accepted(Box::new(Preview {
                after: accepted.after.clone(),
                events: accepted.events.clone(),
                is_sure: accepted.unsure.is_empty(),
            }))));
            let lines = answer::effects(&accepted, MOST_EVENTS).without_blanket_note().lines();
            send(Part::Lines([lines.clone(), lines]));
        }
        Answer::Refused(refused) if !watch.cancelled() => {
            let shortage =
                if let Refusal::NoCapacity(shortage) = &refused.refusal { Some(shortage.clone()) } else { None };
            let (headline, is_sure) = (answer::headline(&refused), refused.refusal.unsure().is_empty());
            send(Part::State(State::Refused { headline, is_sure, shortage }));
            if !is_small(workspace.cluster()) {
                // Lets the frame go out first, and a key that follows at once cancel the slow parts.
                std::thread::sleep(PATIENCE);
            }
            let lines = |brief| {
                let mut page =
                    if watch.cancelled() { return Vec::new() } else { refusal::details(&refused.refusal, brief) };
                page.append(refusal::notes(&refused.at, &refused.refusal).page());
                page.lines()
            };
            send(Part::Lines([false, true].map(lines)));
            send(Part::Offers(refused.fixes(watch).into_iter().map(|fix| offer(&refused.at, fix)).collect()));
        }
        _ => {}
    }
}

impl Verdict {
    /// Waits for the first part until the first deadline, and for the rest until the second. True if any came.
    pub fn refresh(
        &mut self,
        command: Option<String>,
        workspace: &Workspace,
        worker: &Worker,
        deadlines: [Instant; 2],
    ) -> bool {
        let wanted = command.map(|command| (command, workspace.revision()));
        let is_new = wanted != self.of;
        if is_new {
            // Under a running clock the same command is judged again and again; the choice of fix stays.
            let chosen =
                self.chosen.filter(|_| wanted.as_ref().map(|(text, _)| text) == self.of.as_ref().map(|(text, _)| text));
            *self = Self { chosen, ..Self::default() };
            match wanted
                .as_ref()
                .map_or(Ok(None), |(text, _)| Ok(parse_line(text)?.map(|request| (text.clone(), request))))
            {
                Ok(Some((text, Request::Change { change, .. }))) => {
                    let workspace = workspace.clone();
                    (self.state, self.task) = (
                        State::Working,
                        Some(worker.spawn(move |watch, send| judge(&workspace, &text, &change, watch, send))),
                    );
                }
                Ok(Some(_)) => self.state = State::Ready,
                Ok(None) => {}
                Err(error) => self.state = State::Invalid(error),
            }
            self.of = wanted;
        }
        let mut news = false;
        while let Some(task) = &mut self.task {
            let deadline =
                if is_new { deadlines[usize::from(!matches!(self.state, State::Working))] } else { task.started };
            match task.next(deadline) {
                Some(Part::State(state)) => self.state = state,
                Some(Part::Lines(lines)) => self.lines = lines,
                Some(Part::Offers(offers)) => {
                    (self.chosen, self.offers) = (self.chosen.filter(|&at| at < offers.len()), Some(offers))
                }
                None if task.is_done() => self.task = None,
                None => break,
            }
            news |= self.task.is_some();
        }
        news
    }

    pub fn is_of(&self, command: Option<&str>) -> bool {
        self.of.as_ref().map(|(text, _)| text.as_str()) == command
    }

    pub fn progress(&self) -> Option<(u64, u64)> {
        self.task.as_ref().map(|task| task.watch.progress())
    }

    pub fn offers(&self) -> &[Offer] {
        self.offers.as_deref().unwrap_or_default()
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.offers().get(self.chosen?)
    }

    pub fn preview(&self) -> Option<&Preview> {
        self.offer().map(|offer| &offer.preview).or(if let State::Accepted(preview) = &self.state {
            Some(preview)
        } else {
            None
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
