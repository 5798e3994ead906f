//! Work on plain threads. Dropping a task cancels it, so the newest request wins.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Instant;

use tokio::sync::Notify;

use crate::engine::CancelToken;

#[derive(Default)]
pub struct Worker {
    /// Wakes the event loop when a task has something to show.
    pub wake: Arc<Notify>,
}

pub struct Task<T> {
    pub cancel: Arc<CancelToken>,
    pub started: Instant,
    results: Receiver<T>,
    done: bool,
}

impl Worker {
    /// `work` may send any number of results.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&CancelToken, &dyn Fn(T)) + Send + 'static,
    ) -> Task<T> {
        let ((sender, results), cancel, wake) =
            (channel(), Arc::new(CancelToken::default()), self.wake.clone());
        let task = Task { cancel: cancel.clone(), started: Instant::now(), results, done: false };
        // If no thread can be had, the sender is dropped, and the task ends with no result.
        let _ = std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
            work(&cancel, &|result| {
                if sender.send(result).is_ok() {
                    wake.notify_one();
                }
            });
            drop(sender);
            wake.notify_one();
        });
        task
    }
}

impl<T> Task<T> {
    /// The next result, if it comes by `deadline`.
    pub fn next(&mut self, deadline: Instant) -> Option<T> {
        let result = self.results.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        self.done |= matches!(result, Err(RecvTimeoutError::Disconnected));
        result.ok()
    }

    pub fn is_done(&self) -> bool {
        self.done
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
