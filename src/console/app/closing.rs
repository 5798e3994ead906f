//! Leaves a cluster without losing the user's work, on quitting or on opening another cluster.

use std::time::{Duration, Instant};

use crate::console::app::App;
use crate::console::app::requests::{Finished, Queued, UnfinishedRequest};
use crate::engine::Refusal;
use crate::file::disk::shown_path;
use crate::language::request::Change;
use crate::language::{Request, quote};
use crate::workspace::{Answer, Journal, Origin, Workspace};

/// How long a cancelled request is given to stop.
const CANCEL_WAIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

impl App {
    /// Runs the requests that were typed before quitting, and returns the workspace. A save is
    /// waited for however long it takes, and anything else for up to `wait`. Also returns the
    /// requests that there was no time for, that failed, or that needed confirmation.
    pub fn finish(mut self, wait: Duration) -> (Workspace, Vec<UnfinishedRequest>) {
        let deadline = Instant::now() + wait;
        let mut unfinished = Vec::new();
        self.question = None;
        self.dialog = None;
        while Instant::now() < deadline || self.has_pending_save() {
            let Some(mut running) = self.take_or_start_request() else { break };
            match running.task.receive(Instant::now() + POLL_INTERVAL) {
                Some(Finished { workspace, result: Ok(response) })
                    if !matches!(response.answer, Answer::WouldReplace(_)) =>
                {
                    self.model.workspace = workspace
                }
                None if !running.task.has_ended() => self.running = Some(running),
                Some(_) | None => unfinished.push(running.queued),
            }
        }
        unfinished.extend(self.interrupt());
        unfinished.extend(self.queue);
        (self.model.workspace, unfinished.into_iter().filter_map(Queued::into_unfinished).collect())
    }

    fn has_pending_save(&self) -> bool {
        let mut pending = self.running.iter().map(|running| &running.queued).chain(&self.queue);
        pending
            .any(|queued| matches!(queued, Queued::Request { request: Request::Save { .. }, .. }))
    }

    /// Cancels the running request, and returns it unless it finished first.
    fn interrupt(&mut self) -> Option<Queued> {
        let mut running = self.running.take()?;
        running.task.cancel();
        match running.task.receive(Instant::now() + CANCEL_WAIT) {
            Some(Finished { workspace, result: Ok(response) })
                if !was_cancelled(&response.answer) =>
            {
                self.model.workspace = workspace;
                None
            }
            _ => Some(running.queued),
        }
    }
}

fn was_cancelled(answer: &Answer) -> bool {
    answer.reason() == Some(Refusal::Cancelled.code())
}

/// The arguments that open this workspace's cluster again.
fn reopening_arguments(workspace: &Workspace) -> String {
    if let Some(path) = workspace.source.path() {
        return quote(&shown_path(path));
    }
    if let files @ [_, ..] = workspace.source.origin.imported_files() {
        return files.iter().map(|path| quote(&shown_path(path))).collect::<Vec<_>>().join(" ");
    }
    let name = workspace.source.origin.label();
    let Origin::Live(live) = &workspace.source.origin else { return quote(&name) };
    match live.context() {
        Some(context) => format!("--from {name} --context {}", quote(context)),
        None => format!("--from {name}"),
    }
}

/// Closes the workspace, and returns messages that say what became of the unsaved work. Unfinished
/// changes go into the journal. `opener` is the command that opens a cluster: `allot` or `:open`.
pub fn close_workspace(
    workspace: &Workspace,
    unfinished: Vec<UnfinishedRequest>,
    opener: &str,
) -> Vec<String> {
    let mut postponed = Vec::new();
    let mut messages = Vec::new();
    for UnfinishedRequest { text, request } in unfinished {
        match request {
            Request::Change { change: Change::Commands(commands), .. }
                if workspace.journal().is_some() =>
            {
                postponed.push(commands)
            }
            _ => messages.push(format!("Dropped, since it had not been carried out: {text}")),
        }
    }
    let is_journal_kept = workspace.close(&postponed);
    let has_unsaved_work = workspace.is_unsaved() || !postponed.is_empty();
    if is_journal_kept {
        let arguments = reopening_arguments(workspace);
        messages.push(format!(
            "Unsaved changes are kept: run `{opener} {arguments}` and type :recover"
        ));
    } else if has_unsaved_work && let Some(failure) = workspace.journal().and_then(Journal::failure)
    {
        messages.push(format!("The last unsaved changes were not kept: {failure}"));
    }
    messages
}
