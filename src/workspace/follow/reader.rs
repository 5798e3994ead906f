//! Takes one reading for a follower, on any thread, and keeps a half-written file out of it.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::engine::CancelToken;
use crate::file::{MAX_BYTES, TextFile};
use crate::workspace::follow::files::{UnfinishedFile, WatchedFiles};
use crate::workspace::{Origin, Reading, Source, WorkspaceError};

/// A reading waits this long for a file's writer to finish, before it counts as a failure.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Reader {
    files: Option<Arc<WatchedFiles>>,
    waited: Arc<OnceLock<Duration>>,
}

/// Reads a cluster file. One with nothing but comments is valid, but is most likely the start of an
/// output whose program failed.
fn read_text(path: &Path) -> Result<TextFile, WorkspaceError> {
    let file = TextFile::read(path, MAX_BYTES)?;
    if file.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
        return Err(UnfinishedFile::Empty(path.to_owned()).into());
    }
    Ok(file)
}

impl Reader {
    pub(super) fn new(files: Option<Arc<WatchedFiles>>) -> Self {
        Self { files, waited: Arc::default() }
    }

    /// Reads the origin of `replaces`, which is the source that the workspace has now.
    pub fn read(
        &self,
        replaces: &Arc<Source>,
        cancel: &CancelToken,
    ) -> Result<Reading, WorkspaceError> {
        let Some(files) = &self.files else { return Reading::take(replaces, cancel) };
        let mut waited = Duration::ZERO;
        let reading = match &replaces.origin {
            // A large file may change again while it is parsed, which does no harm.
            Origin::File(path) => files
                .read_whole(PATIENCE, &mut waited, cancel, &|| read_text(path))
                .and_then(|file| Reading::of_file(replaces, file, cancel)),
            Origin::Sample(_) | Origin::Live(_) => {
                files.read_whole(PATIENCE, &mut waited, cancel, &|| Reading::take(replaces, cancel))
            }
        };
        let _ = self.waited.set(waited);
        reading
    }

    /// How long the reading waited for a writer. That took no CPU, and so needs no rest.
    pub(super) fn waited(&self) -> Duration {
        self.waited.get().copied().unwrap_or_default()
    }
}
