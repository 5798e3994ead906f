//! Runs slow work on plain threads and passes its results back to the event loop. Dropping a
//! [`Task`] cancels its work, so the newest request wins.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::engine::{CancelToken, STACK_BYTES};

/// How long a frame waits for work. A quick answer then appears together with its key press, and a
/// slow one never blocks the screen.
pub const FRAME_WAIT: Duration = Duration::from_millis(8);

/// Results cross threads with their type erased, because each type of channel adds much code to the
/// binary. [`Task`] restores the type.
type Message = Box<dyn Any + Send>;
type ErasedWork = Box<dyn FnOnce(&CancelToken, &dyn Fn(Message)) + Send>;

type Job = Box<dyn FnOnce() + Send>;

/// If the system refuses a thread, the job is dropped, and its task ends with no result.
fn start_thread(job: Job) {
    let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job);
}

/// Starts threads, and wakes the event loop when one of them has a result.
#[derive(Default)]
pub struct Worker {
    pub wake: Arc<Notify>,
    /// The way to the one thread that does all of this worker's work, if it has one.
    own_thread: Option<Sender<Job>>,
}

impl Worker {
    /// A worker that does its tasks in turn, on one thread that lasts as long as it does. The
    /// allocator keeps freed memory for the thread that had it, so work that builds and frees a
    /// large cluster again and again takes half as much memory in this way.
    pub fn with_own_thread(&self) -> Self {
        let (sender, jobs) = channel::<Job>();
        start_thread(Box::new(move || jobs.into_iter().for_each(|job| job())));
        Self { wake: self.wake.clone(), own_thread: Some(sender) }
    }

    /// Runs `work` on another thread. It may send any number of results through its second
    /// argument.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&CancelToken, &dyn Fn(T)) + Send + 'static,
    ) -> Task<T> {
        let thread = self
            .spawn_erased(Box::new(|cancel, send| work(cancel, &|result| send(Box::new(result)))));
        Task { thread, result: PhantomData }
    }

    fn spawn_erased(&self, work: ErasedWork) -> Thread {
        let (sender, results) = channel();
        let cancel = Arc::new(CancelToken::default());
        let thread =
            Thread { cancel: cancel.clone(), started: Instant::now(), results, has_ended: false };
        let wake = self.wake.clone();
        let job: Job = Box::new(move || {
            work(&cancel, &|result| {
                if sender.send(result).is_ok() {
                    wake.notify_one();
                }
            });
            drop(sender);
            wake.notify_one();
        });
        match &self.own_thread {
            Some(jobs) => drop(jobs.send(job)),
            None => start_thread(job),
        }
        thread
    }
}

/// The part of a [`Task`] that does not depend on the type of its results.
struct Thread {
    cancel: Arc<CancelToken>,
    started: Instant,
    results: Receiver<Message>,
    has_ended: bool,
}

impl Thread {
    fn receive(&mut self, deadline: Instant) -> Option<Message> {
        let result = self.results.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        self.has_ended |= matches!(result, Err(RecvTimeoutError::Disconnected));
        result.ok()
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

/// A handle on running work that sends results of type `T`.
pub struct Task<T> {
    thread: Thread,
    result: PhantomData<T>,
}

impl<T: 'static> Task<T> {
    /// The next result, if it arrives by `deadline`.
    pub fn receive(&mut self, deadline: Instant) -> Option<T> {
        let result = self.thread.receive(deadline)?.downcast().ok()?;
        Some(*result)
    }

    /// Whether [`Self::receive`] has found that no more results will come.
    pub fn has_ended(&self) -> bool {
        self.thread.has_ended
    }

    pub fn started(&self) -> Instant {
        self.thread.started
    }

    /// The completed and total number of steps.
    pub fn progress(&self) -> (u64, u64) {
        self.thread.cancel.progress()
    }

    /// Asks the work to stop. It may still send a result.
    pub fn cancel(&self) {
        self.thread.cancel.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_arrive_in_order_and_then_the_task_ends() {
        let mut task = Worker::default().spawn(|_, send| {
            send("first");
            send("second");
        });
        let deadline = Instant::now() + Duration::from_secs(60);
        assert_eq!(task.receive(deadline), Some("first"));
        assert_eq!(task.receive(deadline), Some("second"));
        assert_eq!(task.receive(deadline), None);
        assert!(task.has_ended());
    }
}
