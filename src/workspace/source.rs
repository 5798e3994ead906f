//! Where an open cluster came from.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::disk::{is_same_file, resolve, shown_path};
use crate::file::samples::{KUBERNETES, SAMPLES, Sample};
use crate::file::scenarios::Stored;
use crate::file::{Loaded, MOST_BYTES, TextFile, wall_clock};
use crate::language::quantity::write_clock;
use crate::language::text::nearest;
use crate::sources::host::{Probe, View};
use crate::sources::{Client, kubernetes, slurm};
use crate::workspace::WorkspaceError;

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    Sample(&'static str),
    Host(View),
    Kubernetes(Client),
    Slurm(Client),
}

#[derive(Debug)]
pub struct Source {
    pub origin: Origin,
    /// The file that `save` writes, once there is one.
    saved_to: Option<PathBuf>,
    pub file: TextFile,
    /// When the file was last written; for anything else, when it was opened.
    pub(super) written: SystemTime,
    /// When an import was read from its source. For any other cluster, as `written`.
    pub taken: SystemTime,
    /// What an import left out.
    pub caveats: Vec<String>,
}

/// A file comes before a sample of the same name.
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

    /// The text of the cluster file, and the caveats of an import.
    pub fn read(&self, cancel: &CancelToken) -> Result<(TextFile, Vec<String>), WorkspaceError> {
        let (text, caveats) = match self {
            Self::File(path) => {
                let hint = |cause| {
                    if path.exists() {
                        return WorkspaceError::File(cause);
                    }
                    let samples = SAMPLES.iter().map(|sample| sample.name);
                    let similar_sample = nearest(&path.to_string_lossy(), samples);
                    WorkspaceError::NoSuchCluster { cause, similar_sample }
                };
                return Ok((TextFile::read(path, MOST_BYTES).map_err(hint)?, Vec::new()));
            }
            Self::Sample(name) => {
                (Sample::named(name).map_or("", |sample| sample.text).to_owned(), Vec::new())
            }
            Self::Host(view) => (Probe::new()?.read().cluster_file(*view), Vec::new()),
            Self::Kubernetes(client) => kubernetes::live::import(client, cancel)
                .map(|imported| (imported.text, imported.caveats))?,
            Self::Slurm(client) => {
                slurm::live(client, cancel).map(|imported| (imported.text, imported.caveats))?
            }
        };
        Ok((TextFile::of(text), caveats))
    }

    /// What errors call it, and what the cluster is called unless its file says.
    pub fn names(&self) -> (String, String) {
        let word = match self {
            Self::File(path) => {
                return (
                    shown_path(path),
                    path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                );
            }
            Self::Sample(name) => name,
            Self::Host(_) => "host",
            Self::Kubernetes(_) => "kubernetes",
            Self::Slurm(_) => "slurm",
        };
        (word.to_owned(), word.to_owned())
    }

    pub fn is_live(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Sample(_))
    }
}

impl Source {
    pub(super) fn open(
        mut origin: Origin,
        cancel: &CancelToken,
    ) -> Result<(Self, Cluster, Vec<Stored>), WorkspaceError> {
        if let Origin::Kubernetes(client) = &mut origin {
            *client = kubernetes::live::pinned(client, cancel);
        }
        let ((file, caveats), (shown, name)) = (origin.read(cancel)?, origin.names());
        if let Origin::Kubernetes(client) = &mut origin {
            // The console has the terminal when it is read again.
            client.may_prompt = false;
        }
        let Loaded { mut cluster, scenarios, states_clock } =
            file::load_all(&file.text, &shown, &name, cancel)?;
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        let saved_to = if let Origin::File(path) = &origin {
            Some(path.clone()).filter(|path| path.is_file())
        } else {
            None
        };
        let written = saved_to
            .as_ref()
            .and_then(|path| path.metadata().ok()?.modified().ok())
            .unwrap_or_else(SystemTime::now);
        let taken = file::migrate::time_taken(&cluster.settings, states_clock);
        // A sample is made up, so it has no age.
        let taken = taken
            .filter(|_| !matches!(origin, Origin::Sample(_)))
            .map_or(written, wall_clock::system_time);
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

    /// The same whenever the same cluster is opened, from whatever folder.
    pub(super) fn identity(&self) -> String {
        match (self.path(), &self.origin) {
            (Some(path), _) => resolve(path).to_string_lossy().into_owned(),
            (None, Origin::Kubernetes(Client { context: Some(context), .. })) => {
                format!("kubernetes:{context}")
            }
            // The live cluster has the plain word.
            (None, Origin::Sample(KUBERNETES)) => format!("sample:{KUBERNETES}"),
            (None, origin) => origin.names().0,
        }
    }
}
