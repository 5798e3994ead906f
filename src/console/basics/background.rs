//! A value that a worker thread computes, piece by piece, for a given key. When the key changes,
//! the owner starts the work again.

use std::time::Instant;

use crate::console::basics::worker::{Task, Worker};
use crate::engine::CancelToken;

type Update<T> = Box<dyn FnOnce(&mut T) + Send>;

/// The worker thread's handle on the value that it is computing.
pub struct Updater<'a, T> {
    pub cancel: &'a CancelToken,
    send: &'a dyn Fn(Update<T>),
}

impl<T> Updater<'_, T> {
    /// Asks the main thread to apply `change` to the value.
    pub fn update(&self, change: impl FnOnce(&mut T) + Send + 'static) {
        (self.send)(Box::new(change));
    }
}

/// A value of type `T` that depends only on a key of type `K`, such as a revision of the cluster.
pub struct Background<K, T> {
    key: Option<K>,
    task: Option<Task<Update<T>>>,
    pub value: T,
    version: u64,
}

impl<K, T: Default> Default for Background<K, T> {
    fn default() -> Self {
        Self { key: None, task: None, value: T::default(), version: 0 }
    }
}

impl<K, T: Default + 'static> Background<K, T> {
    /// The key that the value belongs to, or `None` if no work has been asked for.
    pub fn key(&self) -> Option<&K> {
        self.key.as_ref()
    }

    /// A counter that increases whenever the value changes.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Stops any work, and stores `value` as the first value for `key`.
    pub fn reset(&mut self, key: K, value: T) {
        *self = Self { key: Some(key), task: None, value, version: self.version + 1 };
    }

    /// Stops any work, and forgets the key and the value.
    pub fn clear(&mut self) {
        if self.key.is_some() {
            *self = Self { version: self.version + 1, ..Self::default() };
        }
    }

    /// Starts `work`, which updates the current value. Earlier work is cancelled.
    pub fn start(&mut self, worker: &Worker, work: impl FnOnce(&Updater<'_, T>) + Send + 'static) {
        self.task = Some(worker.spawn(move |cancel, send| work(&Updater { cancel, send })));
    }

    /// Applies the updates that arrive in time, and returns whether anything changed. `deadline` is
    /// given the value so far and the time at which the work started.
    pub fn collect(&mut self, deadline: &dyn Fn(&T, Instant) -> Instant) -> bool {
        let mut has_changed = false;
        while let Some(task) = &mut self.task {
            match task.receive(deadline(&self.value, task.started())) {
                Some(update) => {
                    update(&mut self.value);
                    self.version += 1;
                }
                None if task.has_ended() => self.task = None,
                None => break,
            }
            has_changed = true;
        }
        has_changed
    }

    /// The completed and total number of steps, while work is running.
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.task.as_ref().map(Task::progress)
    }

    pub fn is_running(&self) -> bool {
        self.task.is_some()
    }

    /// Stops the work but keeps the value so far. Returns whether any work was running.
    pub fn cancel(&mut self) -> bool {
        self.task.take().is_some()
    }
}
