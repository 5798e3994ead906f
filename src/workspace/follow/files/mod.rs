//! Follows files on disk, and lets them be read only while no program is writing them. Half of a
//! file may well be valid, and would show a cluster with room that it does not have.

mod events;
mod route;
mod stamp;
mod watcher;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::engine::CancelToken;
use crate::file::disk::shown_path;
use crate::file::is_stream;
use crate::sources::{OnChange, Subscription};
use crate::workspace::WorkspaceError;
use crate::workspace::follow::files::stamp::Stamp;
use crate::workspace::follow::files::watcher::{Message, Watcher};

/// A reader looks this often whether a write has finished.
const WAIT_STEP: Duration = Duration::from_millis(10);

/// The stamp of each file, if the file is there.
type Stamps = Vec<Option<Stamp>>;

/// The reason why a followed file is not taken as the cluster.
#[derive(Debug, thiserror::Error)]
pub enum UnfinishedFile {
    #[error("{} is still being written", shown_path(.0))]
    BeingWritten(PathBuf),
    #[error("{} is empty", shown_path(.0))]
    Empty(PathBuf),
}

pub struct WatchedFiles {
    paths: Vec<PathBuf>,
    /// The stamps from when the last write had finished.
    finished: Mutex<Stamps>,
    watcher: Sender<Message>,
}

/// Ends the watcher's thread when it is dropped.
struct StopOnDrop(Sender<Message>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Stop);
    }
}

impl WatchedFiles {
    /// Starts to watch the files. Returns `None` if one of them can be read only once, as a pipe.
    pub fn start(paths: &[PathBuf], on_change: OnChange) -> Option<(Arc<Self>, Subscription)> {
        if paths.iter().any(|path| path == Path::new("-") || is_stream(path)) {
            return None;
        }
        let (sender, messages) = channel();
        let stop = StopOnDrop(sender.clone());
        let files =
            Arc::new(Self { paths: paths.to_vec(), finished: Mutex::default(), watcher: sender });
        let watcher = Watcher::new(files.clone(), on_change);
        std::thread::Builder::new().spawn(move || watcher.run(&messages)).ok()?;
        Some((files, Subscription::Watch(Box::new(stop))))
    }

    fn stamps(&self) -> Stamps {
        self.paths.iter().map(|path| Stamp::of(path)).collect()
    }

    fn set_finished(&self, stamps: Stamps) {
        *self.finished.lock().unwrap_or_else(PoisonError::into_inner) = stamps;
    }

    /// The first file whose stamp differs between the two.
    fn first_changed(&self, before: &Stamps, after: &Stamps) -> Option<&PathBuf> {
        let index = before.iter().zip(after).position(|(before, after)| before != after)?;
        self.paths.get(index)
    }

    fn check_contents(&self, stamps: &Stamps) -> Result<(), WorkspaceError> {
        for (path, stamp) in self.paths.iter().zip(stamps) {
            match stamp {
                // Opening a pipe would block until somebody writes to it.
                Some(stamp) if !stamp.is_plain_file => {
                    return Err(WorkspaceError::NotAFile(path.clone()));
                }
                Some(stamp) if stamp.bytes == 0 => {
                    return Err(UnfinishedFile::Empty(path.clone()).into());
                }
                Some(_) | None => {}
            }
        }
        Ok(())
    }

    /// Calls `read` once no file is being written, and again if a write begins meanwhile. It gives
    /// up after `patience`. The time that was spent in waiting is added to `waited`.
    pub fn read_whole<T>(
        &self,
        patience: Duration,
        waited: &mut Duration,
        cancel: &CancelToken,
        read: &dyn Fn() -> Result<T, WorkspaceError>,
    ) -> Result<T, WorkspaceError> {
        let deadline = Instant::now() + patience;
        let mut has_told_watcher = false;
        while !cancel.is_cancelled() {
            let finished = self.finished.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let changed = match self.first_changed(&finished, &self.stamps()) {
                Some(changed) => changed,
                None => {
                    let result = self.check_contents(&finished).and_then(|()| read());
                    let Some(changed) = self.first_changed(&finished, &self.stamps()) else {
                        return result;
                    };
                    changed
                }
            };
            if !std::mem::replace(&mut has_told_watcher, true) {
                let _ = self.watcher.send(Message::Look);
            }
            if Instant::now() >= deadline {
                return Err(UnfinishedFile::BeingWritten(changed.clone()).into());
            }
            let asleep = Instant::now();
            std::thread::sleep(WAIT_STEP);
            *waited += asleep.elapsed();
        }
        Err(WorkspaceError::Cancelled)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_reading_during_which_a_write_begins_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("c.toml");
        std::fs::write(&path, "old").unwrap();
        let (files, _watch) =
            WatchedFiles::start(std::slice::from_ref(&path), Arc::new(|| {})).unwrap();
        let is_first = Cell::new(true);
        let read = || {
            let text = std::fs::read_to_string(&path).unwrap();
            if is_first.replace(false) {
                std::fs::write(&path, "newer").unwrap();
            }
            Ok(text)
        };
        let (patience, mut waited) = (Duration::from_secs(600), Duration::ZERO);
        let text = files.read_whole(patience, &mut waited, &CancelToken::default(), &read);
        assert_eq!(text.unwrap(), "newer");
    }
}
