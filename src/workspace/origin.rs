//! The place that a cluster is opened from: a file, a built-in sample or a running system.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::CancelToken;
use crate::file;
use crate::file::disk::shown_path;
use crate::file::samples::{SAMPLES, Sample};
use crate::file::{MAX_BYTES, TextFile, wall_clock};
use crate::language::quantity::write_clock;
use crate::language::text::nearest;
use crate::sources::opened::{OpenedFiles, is_imported_on_opening, is_spreadsheet};
use crate::sources::{LiveSource, SourceError};
use crate::workspace::WorkspaceError;

#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf),
    Sample(&'static str),
    /// A running system or spreadsheets, from which each opening takes a new snapshot.
    Live(Arc<dyn LiveSource>),
}

/// The file that has this name, or if there is none, the sample that has it. A spreadsheet or
/// Proxmox's JSON is imported each time that it is read.
pub fn sample_or_file(name: &Path) -> Origin {
    if is_imported_on_opening(name) {
        return Origin::imported_from(vec![name.to_owned()]);
    }
    let is_file = name.metadata().is_ok_and(|found| !found.is_dir());
    match name.to_str().and_then(Sample::named) {
        Some(sample) if !is_file => Origin::Sample(sample.name),
        Some(_) | None => Origin::File(name.to_owned()),
    }
}

impl Origin {
    fn imported_from(paths: Vec<PathBuf>) -> Self {
        Self::Live(Arc::new(OpenedFiles(paths)))
    }

    /// The origin that the user has named. Only spreadsheets can be opened together.
    pub fn named(names: &[PathBuf]) -> Result<Self, WorkspaceError> {
        match names {
            [name] => Ok(sample_or_file(name)),
            _ => match names.iter().find(|name| !is_spreadsheet(name)) {
                Some(name) => Err(WorkspaceError::NotASpreadsheet(name.clone())),
                None => Ok(Self::imported_from(names.to_vec())),
            },
        }
    }

    /// The spreadsheets that the cluster is imported from each time that it is read, if any.
    pub fn imported_files(&self) -> &[PathBuf] {
        match self {
            Self::Live(live) => live.files(),
            Self::File(_) | Self::Sample(_) => &[],
        }
    }
    /// Creates a file with an empty cluster whose clock starts now. Fails if the file exists.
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
            Self::File(path) => TextFile::read(path, MAX_BYTES).map_err(|cause| {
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

    /// The files that the cluster is read or imported from, if any.
    pub(super) fn files(&self) -> &[PathBuf] {
        match self {
            Self::File(path) => std::slice::from_ref(path),
            Self::Sample(_) | Self::Live(_) => self.imported_files(),
        }
    }

    /// The name by which messages refer to the origin.
    pub fn label(&self) -> String {
        match self {
            Self::File(path) => shown_path(path),
            Self::Sample(name) => (*name).to_owned(),
            Self::Live(live) => match live.files() {
                [] => live.system().source().unwrap_or_default().to_owned(),
                files => files.iter().map(|path| shown_path(path)).collect::<Vec<_>>().join(", "),
            },
        }
    }

    /// The name of the origin's cluster, unless its file states one.
    pub fn cluster_name(&self) -> String {
        match self {
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Sample(_) | Self::Live(_) => self.label(),
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live(_))
    }

    /// Whether opening the origin may ask for a login on the terminal.
    pub fn may_prompt(&self) -> bool {
        matches!(self, Self::Live(live) if live.may_prompt())
    }
}
