//! Shows a line of progress on standard error, if that is a terminal and the work takes a while.

use std::io::{IsTerminal, Write, stderr};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::engine::CancelToken;
use crate::language::text::printable;
use crate::report::figures::progress;

const REDRAW_EVERY: Duration = Duration::from_millis(200);
const MAX_LABEL_CHARS: usize = 50;
/// The terminal's control sequence that erases the rest of the line.
const ERASE_TO_END: &str = "\x1b[K";

/// Runs `work`, and meanwhile shows `label` with the progress that the work reports to its token.
pub fn with_progress<T>(label: &str, work: impl FnOnce(&CancelToken) -> T) -> T {
    let may_prompt = false;
    with_progress_after_prompts(label, may_prompt, work)
}

/// The same as [`with_progress`]. If the work `may_prompt`, as `kubectl` may for a password,
/// nothing is drawn until the work first reports progress.
pub fn with_progress_after_prompts<T>(
    label: &str,
    may_prompt: bool,
    work: impl FnOnce(&CancelToken) -> T,
) -> T {
    let cancel = Arc::new(CancelToken::default());
    if !stderr().is_terminal() {
        return work(&cancel);
    }
    let _line = ProgressLine::start(label, may_prompt, cancel.clone());
    work(&cancel)
}

/// A thread that redraws the line until this value is dropped, and then erases it.
struct ProgressLine {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl ProgressLine {
    fn start(label: &str, may_prompt: bool, cancel: Arc<CancelToken>) -> Self {
        let label: String = printable(label).chars().take(MAX_LABEL_CHARS).collect();
        let (stop, stopped) = channel();
        let thread = std::thread::spawn(move || draw_until(&stopped, &label, may_prompt, &cancel));
        Self { stop, thread: Some(thread) }
    }
}

impl Drop for ProgressLine {
    /// Waits for the line to be erased, so that the answer is not printed over it.
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn draw_until(stopped: &Receiver<()>, label: &str, may_prompt: bool, cancel: &CancelToken) {
    let mut is_drawn = false;
    while stopped.recv_timeout(REDRAW_EVERY) == Err(RecvTimeoutError::Timeout) {
        let done = cancel.progress();
        if !may_prompt || done != (0, 0) {
            is_drawn = write!(stderr(), "\r{label}… {}{ERASE_TO_END}", progress(done)).is_ok();
        }
    }
    if is_drawn {
        let _ = write!(stderr(), "\r{ERASE_TO_END}");
    }
}
