//! The origin of an open cluster, which is a file, a sample or a running system, and how it is
//! opened.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::disk::{is_same_file, resolve, shown_path};
use crate::file::samples::{KUBERNETES, SAMPLES, Sample};
use crate::file::scenarios::Stored;
use crate::file::{Loaded, MOST_BYTES, TextFile, wall_clock};
use crate::language::quantity::write_clock;
use crate::language::text::nearest;
use crate::sources::{LiveSource, SourceError};
use crate::workspace::WorkspaceError;

#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf),
    Sample(&'static str),
    /// A running system, from which each opening takes a new snapshot.
    Live(Arc<dyn LiveSource>),
}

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
}

/// The file that has this name, or if there is none, the sample that has it.
pub fn sample_or_file(name: &Path) -> Origin {
    let is_file = name.metadata().is_ok_and(|found| !found.is_dir());
    let sample = name.to_str().and_then(Sample::named).filter(|_| !is_file);
    sample.map_or_else(|| Origin::File(name.to_owned()), |sample| Origin::Sample(sample.name))
}

impl Origin {
    /// Writes an empty cluster file that starts now, where there is no file yet.
    pub fn create(path: &Path) -> Result<Self, WorkspaceError> {
        let text = format!(
            "format = {}\n\n[cluster]\nclock = {}\n",
            file::FORMAT,
            write_clock(wall_clock::now())
        );
        let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map(|()| Self::File(path.to_owned())).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => WorkspaceError::AlreadyExists(path.to_owned()),
            _ => WorkspaceError::CannotCreate { path: path.to_owned(), cause: error },
        })
    }

    /// The origin's cluster as the text of a cluster file.
    pub fn read(&self, cancel: &CancelToken) -> Result<TextFile, WorkspaceError> {
        match self {
            Self::File(path) => TextFile::read(path, MOST_BYTES).map_err(|cause| {
                if path.exists() {
                    return WorkspaceError::File(cause);
                }
                let samples = SAMPLES.iter().map(|sample| sample.name);
                let similar_sample = nearest(&path.to_string_lossy(), samples);
                WorkspaceError::NoSuchCluster { cause, similar_sample }
            }),
            Self::Sample(name) => {
                Ok(TextFile::of(Sample::named(name).map_or("", |sample| sample.text).to_owned()))
            }
            Self::Live(live) => {
                Ok(TextFile::of(live.snapshot(cancel)?.to_toml().map_err(SourceError::from)?))
            }
        }
    }

    /// The name that errors give to the origin, and the name of its cluster unless the file states
    /// one.
    pub fn names(&self) -> (String, String) {
        let word = match self {
            Self::File(path) => {
                return (
                    shown_path(path),
                    path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                );
            }
            Self::Sample(name) => *name,
            Self::Live(live) => live.system().source().unwrap_or_default(),
        };
        (word.to_owned(), word.to_owned())
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live(_))
    }

    /// Whether opening the origin may ask for a login on the terminal.
    pub fn may_prompt(&self) -> bool {
        matches!(self, Self::Live(live) if live.may_prompt())
    }
}

/// The result of reading an origin.
struct Contents {
    loaded: Loaded,
    file: TextFile,
    caveats: Vec<String>,
}

impl Contents {
    fn of_text(origin: &Origin, cancel: &CancelToken) -> Result<Self, WorkspaceError> {
        let file = origin.read(cancel)?;
        let (shown, name) = origin.names();
        let loaded = file::load_all(&file.text, &shown, &name, cancel)?;
        Ok(Self { loaded, file, caveats: Vec::new() })
    }

    fn of_snapshot(live: &dyn LiveSource, cancel: &CancelToken) -> Result<Self, SourceError> {
        let snapshot = live.snapshot(cancel)?;
        let file = TextFile::of(snapshot.to_toml()?);
        let loaded = Loaded {
            cluster: snapshot.cluster(cancel)?,
            scenarios: Vec::new(),
            states_clock: true,
        };
        Ok(Self { loaded, file, caveats: snapshot.remarks() })
    }
}

impl Source {
    pub(super) fn open(
        origin: Origin,
        cancel: &CancelToken,
    ) -> Result<(Self, Cluster, Vec<Stored>), WorkspaceError> {
        let Contents { loaded: Loaded { mut cluster, scenarios, states_clock }, file, caveats } =
            match &origin {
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
        if !states_clock {
            cluster.clock_lag = wall_clock::now().now.saturating_sub(cluster.now());
        }
        Ok((Self { origin, saved_to, file, written, taken, caveats }, cluster, scenarios))
    }

    pub fn path(&self) -> Option<&Path> {
        self.saved_to.as_deref()
    }

    pub(super) fn is_at(&self, path: &Path) -> bool {
        self.path().is_some_and(|own| resolve(own) == resolve(path) || is_same_file(own, path))
    }

    /// A live origin stays, so that `refresh` still reads the real cluster.
    pub(super) fn saved_as(&self, path: &Path, file: TextFile) -> Self {
        let origin =
            if self.origin.is_live() { self.origin.clone() } else { Origin::File(path.to_owned()) };
        Self {
            origin,
            saved_to: Some(path.to_owned()),
            file,
            caveats: self.caveats.clone(),
            ..*self
        }
    }

    /// A key for the cluster that is the same whenever it is opened, from whatever folder.
    pub(super) fn identity(&self) -> String {
        match (self.path(), &self.origin) {
            (Some(path), _) => resolve(path).to_string_lossy().into_owned(),
            (None, origin @ Origin::Live(live)) if let Some(context) = live.context() => {
                format!("{}:{context}", origin.names().0)
            }
            // The plain word `kubernetes` is the key of the running cluster.
            (None, Origin::Sample(KUBERNETES)) => format!("sample:{KUBERNETES}"),
            (None, origin) => origin.names().0,
        }
    }
}
