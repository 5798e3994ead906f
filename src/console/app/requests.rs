//! Runs requests on worker threads. Changes run one at a time and in order, each on a copy of the
//! workspace that then replaces it. Questions do not queue: the newest one wins.

use std::time::{Duration, Instant};

use crate::console::app::App;
use crate::console::app::news::news_between;
use crate::console::basics::worker::{FRAME_WAIT, Task};
use crate::console::forms::Form;
use crate::console::overlays::popup::Popup;
use crate::engine::CancelToken;
use crate::language::script::parse_line;
use crate::language::text::printable;
use crate::language::{Question, Request, redact};
use crate::report::page;
use crate::report::page::{Page, Tone};
use crate::report::view::AnswerError;
use crate::workspace::{Answer, Workspace, WorkspaceError};

const MAX_QUEUED: usize = 256;

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Answer(#[from] AnswerError),
}

/// A request's answer, with its page. The page is empty for a plain change from the user, whose
/// answer is only a line in the status bar.
pub struct Response {
    pub answer: Answer,
    pub page: Page,
}

/// Work that is queued to change the workspace.
pub enum Queued {
    /// A request from the user.
    Request {
        text: String,
        request: Request,
        /// The form that the request came from, which opens again if the request is refused.
        form: Option<Form>,
    },
    /// A tick of the clock. If it `continues` a run, it joins the undo step of the tick before.
    Tick { seconds: u64, continues: bool },
    /// A step of a tour, whose answer always gets a full page.
    TourStep { text: String, request: Request },
}

/// A change or a write that the user asked for, but that was not run.
pub struct UnfinishedRequest {
    pub text: String,
    pub request: Request,
}

impl Queued {
    /// The request, if the user must be told that it was dropped. Ticks, questions and the steps of
    /// a tour can be dropped silently.
    pub(super) fn into_unfinished(self) -> Option<UnfinishedRequest> {
        match self {
            Self::Request {
                request: Request::Ask(_) | Request::Change { dry_run: true, .. },
                ..
            }
            | Self::Tick { .. }
            | Self::TourStep { .. } => None,
            Self::Request { text, request, .. } => Some(UnfinishedRequest { text, request }),
        }
    }
}

/// The result of queued work, with the copy of the workspace that it ran on.
pub(super) struct Finished {
    pub workspace: Workspace,
    pub result: Result<Response, RequestError>,
}

pub(super) struct RunningRequest {
    pub text: String,
    pub task: Task<Finished>,
    pub queued: Queued,
}

pub(super) struct RunningQuestion {
    pub text: String,
    pub task: Task<Result<Popup, RequestError>>,
}

fn perform(
    workspace: &mut Workspace,
    text: &str,
    request: &Request,
    needs_page: bool,
    cancel: &CancelToken,
) -> Result<Response, RequestError> {
    let answer = workspace.run(text, request, cancel)?;
    answer.complete()?;
    if !needs_page {
        return Ok(Response { answer, page: Page::default() });
    }
    let fixes = answer.refusal().map(|refused| refused.fixes(cancel)).unwrap_or_default();
    let page = answer.page(text, &fixes);
    Ok(Response { answer, page })
}

impl App {
    /// Runs a line of the command language.
    pub(super) fn run_line(&mut self, line: &str) {
        self.run_line_from(line, None);
    }

    /// Runs a line that may have come from a form.
    pub(super) fn run_line_from(&mut self, line: &str, form: Option<Form>) {
        let mut parsed = parse_line(line);
        if let Ok(Some(request)) = &mut parsed {
            self.fill_in_write_request(request);
        }
        self.clipboard.forget_closed_overlay();
        let text = redact(line);
        match parsed {
            Ok(Some(Request::Open(opening))) => self.open(opening),
            // A replay stores its log in the workspace, so it is queued like a change.
            Ok(Some(Request::Ask(question)))
                if self.running.is_none()
                    && !self.model.is_loading()
                    && !matches!(question, Question::Replay { .. }) =>
            {
                self.ask(&text, question)
            }
            Ok(Some(request)) => {
                self.enqueue(Queued::Request { text: text.trim().to_owned(), request, form })
            }
            Ok(None) => {}
            Err(error) => {
                self.show_message(Tone::Bad, self.cluster().terms().reword(&error.to_string()))
            }
        }
    }

    /// Starts to answer a question. The answer appears in a popup whose title is `text`.
    pub(super) fn ask(&mut self, text: &str, question: Question) {
        if let Question::Compare(options) = &question {
            self.model.workspace.comparing = options.clone();
            self.model.restart_comparisons();
        }
        let mut workspace = self.model.workspace.clone();
        let title = text.to_owned();
        let task =
            self.worker.spawn(move |cancel, send| {
                let needs_page = true;
                let result =
                    perform(&mut workspace, &title, &Request::Ask(question), needs_page, cancel);
                send(result.map(|response| {
                    Popup::of_answer(title, &response.answer, response.page.lines())
                }));
            });
        self.question = Some(RunningQuestion { text: text.to_owned(), task });
        self.collect_requests(FRAME_WAIT);
    }

    pub(super) fn enqueue(&mut self, queued: Queued) {
        if self.pending_open.is_some() {
            self.show_message(Tone::Bad, "Another cluster is being opened; this was not run.");
        } else if self.queue.len() < MAX_QUEUED {
            self.queue.push_back(queued);
        } else {
            self.show_message(Tone::Bad, "Too many commands are waiting; this one was not run.");
        }
        // The next key may depend on the result of this one, as when + is held down.
        self.collect_requests(FRAME_WAIT);
    }

    /// Takes the running request out of the app, or else starts the next one in the queue.
    pub(super) fn take_or_start_request(&mut self) -> Option<RunningRequest> {
        if let Some(running) = self.running.take() {
            return Some(running);
        }
        // Nodes that seem empty would make anything fit.
        if self.model.is_loading() {
            return None;
        }
        let queued = self.queue.pop_front()?;
        let (text, task) = match &queued {
            &Queued::Tick { seconds, continues } => {
                ("the clock".into(), self.start_tick(seconds, continues))
            }
            Queued::Request { text, request, .. } => {
                let needs_page = !matches!(request, Request::Change { dry_run: false, .. });
                (text.clone(), self.start_request(text.clone(), request.clone(), needs_page))
            }
            Queued::TourStep { text, request } => {
                let needs_page = true;
                (text.clone(), self.start_request(text.clone(), request.clone(), needs_page))
            }
        };
        Some(RunningRequest { text, task, queued })
    }

    fn start_tick(&self, seconds: u64, continues: bool) -> Task<Finished> {
        let mut workspace = self.model.workspace.clone();
        self.worker.spawn(move |cancel, send| {
            let answer = workspace.tick(seconds, continues, cancel);
            send(Finished { workspace, result: Ok(Response { answer, page: Page::default() }) });
        })
    }

    fn start_request(&self, text: String, request: Request, needs_page: bool) -> Task<Finished> {
        let mut workspace = self.model.workspace.clone();
        self.worker.spawn(move |cancel, send| {
            let result = perform(&mut workspace, &text, &request, needs_page, cancel);
            send(Finished { workspace, result });
        })
    }

    /// Collects finished requests, and returns whether there were any. It waits for a request only
    /// until `wait` after the request started, so slow work delays one key at most.
    pub(super) fn collect_requests(&mut self, wait: Duration) -> bool {
        let mut has_changed = false;
        let deadline = Instant::now() + wait;
        while let Some(mut running) = self.take_or_start_request() {
            match running.task.receive(deadline.min(running.task.started() + wait)) {
                Some(Finished { mut workspace, result }) => {
                    // The user may have pasted a manifest while the request ran on its copy.
                    workspace.pasted = self.model.workspace.pasted.take();
                    workspace.keep_notes_of(&self.model.workspace);
                    let before = std::mem::replace(&mut self.model.workspace, workspace);
                    let is_refresh =
                        matches!(running.queued, Queued::Request { request: Request::Refresh, .. });
                    if is_refresh && result.is_ok() {
                        self.note_connected(running.task.started().elapsed());
                        self.show_news(news_between(&before, &self.model.workspace));
                    }
                    self.follow_after_request();
                    match result {
                        Ok(response) => self.present(running.queued, &running.text, response),
                        Err(error) => self.show_error(&error),
                    }
                }
                None if running.task.has_ended() => {
                    self.show_message(Tone::Bad, format!("{} could not be started.", running.text))
                }
                None => {
                    self.running = Some(running);
                    break;
                }
            }
            has_changed = true;
        }
        has_changed | self.collect_question(wait)
    }

    fn collect_question(&mut self, wait: Duration) -> bool {
        let Some(RunningQuestion { task, .. }) = &mut self.question else { return false };
        match task.receive(task.started() + wait) {
            Some(Ok(popup)) => self.popup = Some(popup),
            Some(Err(error)) => self.show_error(&error),
            None if task.has_ended() => {}
            None => return false,
        }
        self.question = None;
        true
    }

    /// Cancels every running and waiting request. Returns whether one was running.
    pub fn cancel_requests(&mut self) -> bool {
        if let Some(running) = &self.running {
            running.task.cancel();
        }
        let was_reading = self.question.is_some() || self.pending_open.is_some();
        self.question = None;
        self.pending_open = None;

        let dropped = self.queue.drain(..).filter_map(Queued::into_unfinished);
        let lines: Vec<_> = dropped
            .map(|dropped| page::Line { tone: Tone::Plain, text: printable(&dropped.text).into() })
            .collect();
        if !lines.is_empty() {
            self.popup = Some(Popup::new("These were waiting, and were not run", lines));
        } else if was_reading {
            self.show_message(Tone::Warning, "It was cancelled.");
        }
        was_reading || self.running.is_some()
    }
}
