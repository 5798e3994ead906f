//! A value that another thread works out, and works out again whenever what it depends on changes.

use std::time::Instant;

use crate::console::worker::{Task, Worker};
use crate::engine::CancelToken;

type Update<T> = Box<dyn FnOnce(&mut T) + Send>;

/// The working thread's way to fill the value in, a part at a time.
pub struct Filler<'a, T> {
    pub cancel: &'a CancelToken,
    send: &'a dyn Fn(Update<T>),
}

impl<T> Filler<'_, T> {
    pub fn update(&self, change: impl FnOnce(&mut T) + Send + 'static) {
        (self.send)(Box::new(change));
    }
}

/// `K` is all that the value depends on.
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

impl<K: PartialEq, T: Default + 'static> Background<K, T> {
    pub fn key(&self) -> Option<&K> {
        self.key.as_ref()
    }

    /// Differs whenever the value does.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Stops any work, and makes `value` that of `key`.
    pub fn set(&mut self, key: Option<K>, value: T) {
        *self = Self { key, task: None, value, version: self.version + 1 };
    }

    pub fn clear(&mut self) {
        if self.key.is_some() {
            self.set(None, T::default());
        }
    }

    /// Starts work on the value as it stands, in place of any other.
    pub fn start(&mut self, worker: &Worker, work: impl FnOnce(&Filler<'_, T>) + Send + 'static) {
        self.task = Some(worker.spawn(move |cancel, send| work(&Filler { cancel, send })));
    }

    /// Takes in the parts that come by the deadline, which may depend on the value so far and on
    /// when the work began. True if there is news.
    pub fn collect(&mut self, deadline: impl Fn(&T, Instant) -> Instant) -> bool {
        let mut news = false;
        while let Some(task) = &mut self.task {
            match task.next(deadline(&self.value, task.started)) {
                Some(update) => {
                    update(&mut self.value);
                    self.version += 1;
                }
                None if task.is_done() => self.task = None,
                None => break,
            }
            news = true;
        }
        news
    }

    /// `None` unless work is going on.
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.task.as_ref().map(|task| task.cancel.progress())
    }

    /// Keeps what has come so far. False if nothing was running.
    pub fn cancel(&mut self) -> bool {
        self.task.take().is_some()
    }
}
