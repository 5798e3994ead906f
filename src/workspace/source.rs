//! Reads a cluster from its origin, and remembers the text that was read, when it was read, and the
//! file that `save` writes.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::disk::{is_same_file, resolve};
use crate::file::samples::KUBERNETES;
use crate::file::scenarios::Stored;
use crate::file::{Loaded, TextFile, wall_clock};
use crate::sources::{Snapshot, SourceError};
use crate::usage::Measurements;
use crate::workspace::{Origin, WorkspaceError};

#[derive(Debug)]
pub struct Source {
    pub origin: Origin,
    /// The file that `save` writes, once there is one.
    saved_to: Option<PathBuf>,
    /// The cluster's text as it was last read or saved, which the journal starts from. For a
    /// running system it is empty until the first save.
    pub file: Arc<TextFile>,
    /// The snapshot of a running system. Its text is costly, and only `save` needs it.
    snapshot: Option<Arc<Snapshot>>,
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

/// A source, with its cluster and its stored scenarios.
pub(super) type Opened = (Source, Cluster, Vec<Stored>);

/// The result of reading an origin.
struct Contents {
    loaded: Loaded,
    file: TextFile,
    snapshot: Option<Arc<Snapshot>>,
}

impl Source {
    pub(super) fn open(origin: Origin, cancel: &CancelToken) -> Result<Opened, WorkspaceError> {
        let Origin::Live(live) = &origin else {
            let file = origin.read(cancel)?;
            return Self::of_file(origin, file, cancel);
        };
        let snapshot = live.snapshot(cancel)?;
        let cluster = snapshot.cluster(cancel).map_err(SourceError::from)?;
        let loaded = Loaded { cluster, scenarios: Vec::new(), states_clock: true };
        let contents =
            Contents { loaded, file: TextFile::default(), snapshot: Some(snapshot.into()) };
        Self::of_contents(origin, contents, cancel)
    }

    /// Opens the text of a cluster file, which has been read from the origin.
    pub(super) fn of_file(
        origin: Origin,
        file: TextFile,
        cancel: &CancelToken,
    ) -> Result<Opened, WorkspaceError> {
        let loaded = file::load_all(&file.text, &origin.label(), &origin.cluster_name(), cancel)?;
        Self::of_contents(origin, Contents { loaded, file, snapshot: None }, cancel)
    }

    fn of_contents(
        origin: Origin,
        contents: Contents,
        cancel: &CancelToken,
    ) -> Result<Opened, WorkspaceError> {
        let Contents { loaded: Loaded { mut cluster, scenarios, states_clock }, file, snapshot } =
            contents;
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
        let summary = match &snapshot {
            Some(snapshot) if !origin.imported_files().is_empty() => snapshot.summary.clone(),
            Some(_) | None => String::new(),
        };
        let source = Self {
            origin,
            saved_to,
            file: file.into(),
            written,
            taken,
            caveats: snapshot.as_deref().map(Snapshot::remarks).unwrap_or_default(),
            summary,
            is_partial: snapshot.as_ref().is_some_and(|snapshot| snapshot.is_partial),
            snapshot,
        };
        Ok((source, cluster, scenarios))
    }

    /// This new reading as the successor of `earlier`. A running system keeps the file that it was
    /// saved to.
    pub(super) fn in_place_of(self, earlier: &Self) -> Self {
        if !self.origin.is_live() || earlier.saved_to.is_none() {
            return self;
        }
        let Self { saved_to, file, written, .. } = earlier;
        Self { saved_to: saved_to.clone(), file: file.clone(), written: *written, ..self }
    }

    /// The text that `save` edits. A snapshot's text has the record of what was imported, which
    /// must be that of the present base, or a later import would take real changes for edits.
    pub(super) fn text_of_base(&self) -> Result<Cow<'_, str>, SourceError> {
        match &self.snapshot {
            Some(snapshot) => Ok(snapshot.to_toml()?.into()),
            None => Ok(self.file.text.as_str().into()),
        }
    }

    /// The present use that came with the snapshot, if there is any.
    pub(super) fn measured(&self) -> Option<&Arc<Measurements>> {
        self.snapshot.as_ref().map(|snapshot| &snapshot.measured).filter(|all| !all.is_empty())
    }

    /// Whether the present use is a reading that `earlier` has already brought.
    pub(super) fn repeats_use_of(&self, earlier: &Self) -> bool {
        match (self.measured(), earlier.measured()) {
            // The names of work matched nothing while only the nodes had come.
            (Some(_), Some(_)) if earlier.is_partial => false,
            (Some(new), Some(old)) => {
                // A file that is touched, copied or edited gets a new time, but is no new reading.
                let is_file = !self.origin.imported_files().is_empty();
                Arc::ptr_eq(new, old) || (is_file && new.has_figures_of(old))
            }
            (None, None) => true,
            (Some(_), None) | (None, Some(_)) => false,
        }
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
            file: file.into(),
            snapshot: self.snapshot.clone(),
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
