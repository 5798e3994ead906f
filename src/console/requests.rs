//! Running requests off the main thread. Changes go one at a time, in order, on a copy of the
//! workspace that then takes its place; of questions, the newest wins.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::console::app::{App, BEAT, PATIENCE, Popup, SPEEDS};
use crate::console::editor::Editor;
use crate::console::worker::Task;
use crate::engine::event::Event;
use crate::engine::{CancelToken, Refusal};
use crate::file::guard::needs_force;
use crate::language::script::parse_line;
use crate::language::text::printable;
use crate::language::{Question, Request, redact};
use crate::report::answers::{refused, when};
use crate::report::figures::some_of;
use crate::report::page::{Page, Tone};
use crate::report::wording::attention;
use crate::workspace::{Accepted, Answer, Workspace};

const MARKED_FOR: Duration = Duration::from_millis(1200);
const MOST_QUEUED: usize = 256;

type Worded = Result<(Answer, Page), String>;

pub enum Queued {
    /// The form that it came from opens again if it is refused.
    Request {
        text: String,
        request: Request,
        form: Option<Editor>,
    },
    Beat {
        seconds: u64,
        continues: bool,
    },
    /// A step of a tour, whose answer is always worded in full.
    Step {
        text: String,
        request: Request,
    },
}

impl Queued {
    /// The text and request of a change or a write. Anything else can be dropped without a word.
    fn into_work(self) -> Option<(String, Request)> {
        match self {
            Self::Request {
                request: Request::Ask(_) | Request::Change { dry_run: true, .. },
                ..
            }
            | Self::Beat { .. }
            | Self::Step { .. } => None,
            Self::Request { text, request, .. } => Some((text, request)),
        }
    }
}

pub struct Running {
    pub text: String,
    pub task: Task<(Workspace, Worded)>,
    kind: Queued,
}

/// The answer, worded if `worded` or if it is not a plain change.
fn perform(
    workspace: &mut Workspace,
    text: &str,
    request: &Request,
    worded: bool,
    cancel: &CancelToken,
) -> Worded {
    let answer = workspace.run(text, request, cancel)?;
    answer.complete().map_err(|error| error.to_string())?;
    if !worded && matches!(request, Request::Change { dry_run: false, .. }) {
        return Ok((answer, Page::default()));
    }
    let fixes = answer.refusal().map(|refused| refused.fixes(cancel)).unwrap_or_default();
    let page = answer.page(text, &fixes);
    Ok((answer, page))
}

impl App {
    /// Runs a line of the command language.
    pub fn run_line(&mut self, text: &str, form: Option<Editor>) {
        let mut request = parse_line(text);
        if let Ok(Some(request)) = &mut request {
            self.fill_in(request);
        }
        self.forget_closed();
        let text = &redact(text);
        match request {
            Ok(Some(Request::Open(opening))) => self.open(opening),
            // A replay leaves its log with the workspace, so it takes its turn as a change does.
            Ok(Some(Request::Ask(question)))
                if self.running.is_none() && !matches!(question, Question::Replay { .. }) =>
            {
                self.ask(text, question)
            }
            Ok(Some(request)) => {
                self.enqueue(Queued::Request { text: text.trim().to_owned(), request, form })
            }
            Ok(None) => {}
            Err(error) => self.say(Tone::Bad, error),
        }
    }

    pub fn ask(&mut self, text: &str, question: Question) {
        if let Question::Compare(compare) = &question {
            self.model.workspace.comparing = compare.clone();
            self.compare_anew();
        }
        let (mut workspace, title) = (self.model.workspace.clone(), text.to_owned());
        let task = self.worker.spawn(move |cancel, send| {
            send(
                perform(&mut workspace, &title, &Request::Ask(question), true, cancel)
                    .map(|(_, page)| Popup::new(title.clone(), &page)),
            );
        });
        self.question = Some((text.to_owned(), task));
        self.collect_requests(PATIENCE);
    }

    pub fn enqueue(&mut self, queued: Queued) {
        if self.arrival.is_some() {
            self.say(Tone::Bad, "Another cluster is being opened; this was not run.");
        } else if self.queue.len() < MOST_QUEUED {
            self.queue.push_back(queued);
        } else {
            self.say(Tone::Bad, "Too many commands are waiting; this one was not run.");
        }
        // The next key may depend on this one's result, as when + is held down.
        self.collect_requests(PATIENCE);
    }

    pub fn beat(&mut self, now: Instant) {
        self.clock.next_beat = Some(now + BEAT);
        // A clock that outruns the engine slows down to it.
        if self.running.is_none() && self.queue.is_empty() && self.arrival.is_none() {
            self.queue.push_back(Queued::Beat {
                seconds: SPEEDS[self.clock.speed],
                continues: std::mem::replace(&mut self.clock.unbroken, true),
            });
        }
    }

    fn start(&mut self, kind: Queued) -> Running {
        let mut workspace = self.model.workspace.clone();
        let (text, task) = match &kind {
            &Queued::Beat { seconds, continues } => {
                let tick = move |cancel: &CancelToken, send: &dyn Fn(_)| {
                    let answer = workspace.tick(seconds, continues, cancel);
                    send((workspace, Ok((answer, Page::default()))));
                };
                (String::from("the clock"), self.worker.spawn(tick))
            }
            Queued::Request { text, request, .. } | Queued::Step { text, request } => {
                let (typed, request, worded) =
                    (text.clone(), request.clone(), matches!(kind, Queued::Step { .. }));
                let run = move |cancel: &CancelToken, send: &dyn Fn(_)| {
                    let result = perform(&mut workspace, &typed, &request, worded, cancel);
                    send((workspace, result));
                };
                (text.clone(), self.worker.spawn(run))
            }
        };
        Running { text, task, kind }
    }

    /// Waits for work only while it is young, so that slow work holds up one key at most. True if
    /// any finished.
    pub fn collect_requests(&mut self, patience: Duration) -> bool {
        let (mut news, limit) = (false, Instant::now() + patience);
        while let Some(mut running) =
            self.running.take().or_else(|| self.queue.pop_front().map(|queued| self.start(queued)))
        {
            match running.task.next(limit.min(running.task.started + patience)) {
                Some((workspace, result)) => {
                    // What was pasted meanwhile is not the worker's to take back.
                    let pasted = self.model.workspace.pasted.take();
                    self.model.workspace = workspace;
                    self.model.workspace.pasted = pasted;
                    self.conclude(running.kind, &running.text, result);
                }
                None if running.task.is_done() => {
                    self.say(Tone::Bad, format!("{} could not be started.", running.text))
                }
                None => {
                    self.running = Some(running);
                    break;
                }
            }
            news = true;
        }
        if let Some((_, task)) = &mut self.question {
            match task.next(task.started + patience) {
                Some(Ok(popup)) => self.popup = Some(popup),
                Some(Err(error)) => self.fail(&error),
                None if !task.is_done() => return news,
                None => {}
            }
            (self.question, news) = (None, true);
        }
        news
    }

    pub fn fail(&mut self, error: &str) {
        let mut page = Page::default();
        crate::language::text::printable_lines(error)
            .lines()
            .for_each(|line| page.say(Tone::Bad, line));
        self.popup = Some(Popup::new("That did not work", &page));
    }

    fn mark(&mut self, accepted: &Accepted) {
        let names = accepted.events.list.iter().flat_map(Event::names);
        if !accepted.events.list.is_empty() {
            self.changed = Some((names.cloned().collect(), Instant::now() + MARKED_FOR));
        }
    }

    fn announce(&mut self, text: &str, accepted: &Accepted) {
        match (&accepted.undone_or_redone, attention::worsened(&accepted.before, &accepted.after)) {
            (Some(lines), _) => self.say(Tone::Good, format!("✓ {text}: {}", some_of(lines, 2))),
            (_, trouble) if !accepted.unsure.is_empty() => {
                let names = some_of(
                    accepted.unsure.iter().map(|(name, _)| name).collect::<BTreeSet<_>>(),
                    2,
                );
                let trouble = trouble.map(|trouble| format!("; {trouble}")).unwrap_or_default();
                self.say(Tone::Unsure, format!("≈ {text}: probably; unsure of {names}{trouble}"))
            }
            _ if !accepted.victims.is_empty() => self.say(
                Tone::Warning,
                format!("✓ {text}: preempts {}", some_of(&accepted.victims, 3)),
            ),
            (_, Some(trouble)) => self.say(Tone::Warning, format!("✓ {text}: {trouble}")),
            _ if let Some(line) =
                when::drains(&accepted.after, &accepted.events).lines().first() =>
            {
                self.say(line.tone, format!("✓ {}", line.text))
            }
            _ => self.say(Tone::Good, format!("✓ {text}")),
        }
    }

    fn conclude(&mut self, kind: Queued, text: &str, result: Worded) {
        let (answer, page) = match result {
            Ok(done) => done,
            Err(error) => return self.fail(&error),
        };
        if let Answer::Accepted(accepted) = &answer {
            self.mark(accepted);
            if !accepted.dry_run {
                self.select_created(&accepted.events);
            }
        }
        match (kind, answer) {
            // The next key of somebody who is already typing something else is no answer.
            (_, Answer::WouldReplace(objection)) if self.editor.is_some() => {
                self.say(Tone::Bad, needs_force(&objection))
            }
            (
                Queued::Request { request, .. } | Queued::Step { request, .. },
                Answer::WouldReplace(objection),
            ) => self.editor = Some(Editor::Replace { objection, text: text.to_owned(), request }),
            (Queued::Step { .. }, answer) => {
                self.tour.iter_mut().for_each(|tour| tour.show(&answer, &page))
            }
            (Queued::Beat { .. }, Answer::Accepted(_)) => {}
            (kind, Answer::Refused(refused))
                if matches!(kind, Queued::Beat { .. })
                    || matches!(
                        refused.refusal,
                        Refusal::Cancelled | Refusal::NothingToUndo | Refusal::NothingToRedo
                    ) =>
            {
                self.clock.next_beat = None;
                self.say(Tone::Warning, refused::headline(&refused));
            }
            (
                Queued::Request { request: Request::Change { dry_run: false, .. }, form, .. },
                answer,
            ) => match answer {
                Answer::Accepted(accepted) => self.announce(text, &accepted),
                _ if self.editor.is_some() => self.say(Tone::Bad, format!("✗ refused: {text}")),
                _ => self.editor = form.or(Some(Editor::Refusal(text.to_owned()))),
            },
            (_, answer) => {
                if matches!(answer, Answer::Replay(_)) {
                    self.compare_anew();
                }
                if matches!(answer, Answer::Replayed(_) | Answer::Discarded(_)) {
                    self.look_for_journals();
                }
                match &page.lines()[..] {
                    [line]
                        if matches!(
                            answer,
                            Answer::Wrote(_)
                                | Answer::Switched(_)
                                | Answer::Report(_)
                                | Answer::Replayed(_)
                                | Answer::Discarded(_)
                        ) =>
                    {
                        self.say(line.tone, format!("✓ {}", line.text))
                    }
                    _ => self.popup = Some(Popup::new(text, &page)),
                }
            }
        }
    }

    /// Stops what runs in the background, and what waits behind it. False if nothing does.
    pub fn cancel(&mut self) -> bool {
        let dropped: Vec<_> =
            self.queue.drain(..).filter_map(Queued::into_work).map(|(text, _)| text).collect();
        self.running.iter().for_each(|running| running.task.cancel.cancel());
        let asked = self.question.take().is_some() | self.arrival.take().is_some();
        if !dropped.is_empty() {
            let mut page = Page::default();
            dropped.iter().for_each(|text| page.say(Tone::Plain, printable(text)));
            self.popup = Some(Popup::new("These were waiting, and were not run", &page));
        } else if asked {
            self.say(Tone::Warning, "It was cancelled.");
        }
        asked || self.running.is_some()
    }

    /// Cancels the running request. Gives it back unless it was done in time.
    fn interrupt(&mut self) -> Option<Queued> {
        let mut running = self.running.take()?;
        running.task.cancel.cancel();
        match running.task.next(Instant::now() + Duration::from_secs(5)) {
            Some((workspace, Ok((answer, _))))
                if answer.reason() != Some(Refusal::Cancelled.code()) =>
            {
                self.model.workspace = workspace;
                None
            }
            _ => Some(running.kind),
        }
    }

    /// What was typed before quitting is carried out first: a save however long it takes, the rest
    /// if it is quick. Also gives the changes and writes that there was no time for, or that
    /// needed an answer.
    pub fn finish(mut self, patience: Duration) -> (Workspace, Vec<(String, Request)>) {
        let is_save = |queued: &Queued| {
            matches!(queued, Queued::Request { request: Request::Save { .. }, .. })
        };
        let (limit, mut left) = (Instant::now() + patience, Vec::new());
        (self.question, self.editor) = (None, None);
        while self.running.is_some() || !self.queue.is_empty() {
            let must_go_on =
                self.running.iter().map(|running| &running.kind).chain(&self.queue).any(is_save);
            if Instant::now() >= limit && !must_go_on {
                left.extend(
                    self.interrupt()
                        .into_iter()
                        .chain(self.queue.drain(..))
                        .filter_map(Queued::into_work),
                );
                break;
            }
            let Some(mut running) =
                self.running.take().or_else(|| self.queue.pop_front().map(|next| self.start(next)))
            else {
                break;
            };
            match running.task.next(Instant::now() + Duration::from_millis(2)) {
                Some((_, Err(_) | Ok((Answer::WouldReplace(_), _)))) => {
                    left.extend(running.kind.into_work())
                }
                Some((workspace, Ok(_))) => self.model.workspace = workspace,
                None if running.task.is_done() => left.extend(running.kind.into_work()),
                None => self.running = Some(running),
            }
        }
        (self.model.workspace, left)
    }
}
