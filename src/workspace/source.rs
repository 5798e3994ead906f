//! Reads a cluster from its origin, and remembers the text that was read, when it was read, and the
//! file that `save` writes.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::disk::{is_same_file, resolve};
use crate::file::samples::KUBERNETES;
use crate::file::scenarios::Stored;
use crate::file::{Loaded, TextFile, wall_clock};
use crate::sources::{LiveSource, SourceError};
use crate::workspace::{Origin, WorkspaceError};

#[derive(Debug)]
pub struct Source {
    pub origin: Origin,
    /// The file that `save` writes, once there is one.
    saved_to: Option<PathBuf>,
    /// The cluster as text, which `save` edits and the journal starts from. For a running system,
    /// it is the stored form of the snapshot.
    pub file: TextFile,
    /// When the file was last written. Without a file, this is when the cluster was opened.
    pub(super) written: SystemTime,
    /// When an import was read from its system. For any other cluster, this is the same as
    /// `written`.
    pub taken: SystemTime,
    /// The remarks of a snapshot about the things that the model leaves out.
    pub caveats: Vec<String>,
    /// Says what was read from spreadsheets, and what the import chose. Empty for other origins.
    pub summary: String,
    /// Whether only the nodes have come so far. They can be shown, but nothing can be asked of
    /// them.
    pub is_partial: bool,
}

/// The result of reading an origin.
struct Contents {
    loaded: Loaded,
    file: TextFile,
    caveats: Vec<String>,
    summary: String,
    is_partial: bool,
}

impl Contents {
    fn of_text(origin: &Origin, cancel: &CancelToken) -> Result<Self, WorkspaceError> {
        let file = origin.read(cancel)?;

        let loaded = file::load_all(&file.text, &origin.label(), &origin.cluster_name(), cancel)?;
        Ok(Self { loaded, file, caveats: Vec::new(), summary: String::new(), is_partial: false })
    }

    fn of_snapshot(live: &dyn LiveSource, cancel: &CancelToken) -> Result<Self, SourceError> {
        let snapshot = live.snapshot(cancel)?;
        let file = TextFile::of(snapshot.to_toml()?);
        let loaded = Loaded {
            cluster: snapshot.cluster(cancel)?,
            scenarios: Vec::new(),
            states_clock: true,
        };
        let caveats = snapshot.remarks();
        let summary = if live.files().is_empty() { String::new() } else { snapshot.summary };
        Ok(Self { loaded, file, caveats, summary, is_partial: snapshot.is_partial })
    }
}

impl Source {
    /// Reads the origin, and returns its cluster and its stored scenarios too.
    pub(super) fn open(
        origin: Origin,
        cancel: &CancelToken,
    ) -> Result<(Self, Cluster, Vec<Stored>), WorkspaceError> {
        let Contents {
            loaded: Loaded { mut cluster, scenarios, states_clock },
            file,
            caveats,
            summary,
            is_partial,
        } = match &origin {
            Origin::Live(live) => Contents::of_snapshot(&**live, cancel)?,
            Origin::File(_) | Origin::Sample(_) => Contents::of_text(&origin, cancel)?,
        };
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        let saved_to = match &origin {
            Origin::File(path) if path.is_file() => Some(path.clone()),
            Origin::File(_) | Origin::Sample(_) | Origin::Live(_) => None,
        };
        let written = saved_to
            .as_ref()
            .and_then(|path| path.metadata().ok()?.modified().ok())
            .unwrap_or_else(SystemTime::now);
        let taken = match (&origin, file::migrate::time_taken(&cluster.settings, states_clock)) {
            // A sample is made up, so it has no age.
            (Origin::Sample(_), _) | (_, None) => written,
            (Origin::File(_) | Origin::Live(_), Some(taken)) => wall_clock::system_time(taken),
        };
        // Without a stated clock, forecasts count from today.
        if !states_clock {
            cluster.clock_lag = wall_clock::now().now.saturating_sub(cluster.now());
        }
        let source = Self { origin, saved_to, file, written, taken, caveats, summary, is_partial };
        Ok((source, cluster, scenarios))
    }

    /// The cluster's own file, which `save` writes.
    pub fn path(&self) -> Option<&Path> {
        self.saved_to.as_deref()
    }

    /// Whether a path leads to the cluster's own file.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        self.path().is_some_and(|own| resolve(own) == resolve(path) || is_same_file(own, path))
    }

    /// The source after `path` has become the cluster's own file. A live origin stays, so that
    /// `refresh` still reads the real cluster.
    pub(super) fn saved_as(&self, path: &Path, file: TextFile) -> Self {
        let origin =
            if self.origin.is_live() { self.origin.clone() } else { Origin::File(path.to_owned()) };
        Self {
            origin,
            saved_to: Some(path.to_owned()),
            file,
            caveats: self.caveats.clone(),
            summary: self.summary.clone(),
            ..*self
        }
    }

    /// A key for the cluster that is the same whenever it is opened, from whatever folder.
    pub(super) fn identity(&self) -> String {
        match (self.path(), &self.origin) {
            (Some(path), _) => resolve(path).to_string_lossy().into_owned(),
            (None, origin) if !origin.imported_files().is_empty() => {
                let paths = origin.imported_files().iter().map(|path| resolve(path));
                paths.map(|path| path.to_string_lossy().into_owned()).collect::<Vec<_>>().join(", ")
            }
            (None, origin @ Origin::Live(live)) if let Some(context) = live.context() => {
                format!("{}:{context}", origin.label())
            }
            // The plain word `kubernetes` is the key of the running cluster.
            (None, Origin::Sample(KUBERNETES)) => format!("sample:{KUBERNETES}"),
            (None, origin) => origin.label(),
        }
    }
}
