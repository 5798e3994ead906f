//! The journal: a file to which unsaved changes are written as they happen, so that `recover` can
//! bring them back after a quit or a crash.
//!
//! Each console has a journal file of its own, and keeps it locked. So two consoles never mix their
//! changes, and a journal that can be locked is one that was abandoned.

mod abandoned;
mod net_changes;
mod record;
mod undo_depth;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io};

pub use abandoned::Abandoned;
pub use net_changes::{Change, NetChanges, ScenarioChanges};
pub use record::Record;
use serde::Serialize;

use crate::file::disk::{cannot, sync_folder};
use crate::file::scenarios::MAIN;
use crate::file::{FileError, RenderError, TextFile, digest};
use crate::workspace::Source;
use crate::workspace::journal::record::{EXTENSION, FORMAT, Header};
use crate::workspace::journal::undo_depth::UndoDepths;

/// Syncing to disk is too slow to do after every keystroke, so it waits this long.
const SYNC_AFTER: Duration = Duration::from_secs(1);

/// The reason why changes are not being journalled.
#[derive(Clone, Debug, thiserror::Error)]
pub enum JournalError {
    #[error(transparent)]
    Write(FileError),
    #[error("cannot keep a journal: {0}")]
    Render(RenderError),
}

/// Copies of a journal write to the same file.
#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
    writer: Arc<Mutex<Writer>>,
}

/// A journal file, which is locked for as long as this value lives.
pub struct LockedFile {
    handle: File,
    path: PathBuf,
}

impl LockedFile {
    pub fn remove(self) {
        // A file that stays behind does no harm: it is offered for recovery, and can be discarded.
        let _ = fs::remove_file(self.path);
    }
}

struct Writer {
    /// The cluster's identity, as the header states it.
    cluster: String,
    /// The text of the cluster's own file, if it has one.
    base: Option<Arc<TextFile>>,
    is_live: bool,
    /// The file is created when the first record is written.
    file: Option<LockedFile>,
    /// The scenario that was open when the journal began.
    first_scenario: String,
    depths: UndoDepths,
    /// Whether the journal began at a save. `reset` then goes back beyond the journal's start.
    began_at_save: bool,
    /// When the oldest record that is not yet synced to disk was written.
    unsynced_since: Option<Instant>,
    failure: Option<JournalError>,
}

fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

fn write_error(folder: &Path, error: &io::Error) -> JournalError {
    JournalError::Write(cannot("keep a journal in", folder, error))
}

impl Writer {
    fn new(source: &Arc<Source>, scenario: &str) -> Self {
        Self {
            cluster: source.identity(),
            base: source.path().map(|_| source.file.clone()),
            is_live: source.origin.is_live(),
            file: None,
            first_scenario: scenario.to_owned(),
            depths: UndoDepths::new(scenario),
            began_at_save: false,
            unsynced_since: None,
            failure: None,
        }
    }

    fn create_file(&self, folder: &Path) -> io::Result<LockedFile> {
        fs::create_dir_all(folder)?;
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let (handle, path) = tempfile::Builder::new()
            .prefix(&format!("{started}-"))
            .suffix(&format!(".{EXTENSION}"))
            .tempfile_in(folder)?
            .keep()?;
        // Where the file system has no locks, the journal is still worth having.
        let _ = handle.lock();
        let mut start = BufWriter::new(&handle);
        start.write_all(&json_line(&Header { format: FORMAT, cluster: self.cluster.clone() })?)?;
        if let Some(base) = &self.base {
            // This writes a `Record::Base` without copying a text that may be large.
            serde_json::to_writer(&mut start, &BTreeMap::from([("base", &base.text)]))?;
            start.write_all(b"\n")?;
        }
        if self.first_scenario != MAIN {
            start.write_all(&json_line(&Record::Switch(self.first_scenario.clone()))?)?;
        }
        start.into_inner()?;
        Ok(LockedFile { handle, path })
    }

    fn write(&mut self, folder: &Path, records: &[Record]) -> io::Result<()> {
        let mut bytes = Vec::new();
        if self.failure.is_some() {
            // The failed write may have left half a line.
            bytes.push(b'\n');
        }
        for record in records {
            bytes.extend(json_line(record)?);
        }
        let file = match self.file.take() {
            Some(file) => file,
            None => self.create_file(folder)?,
        };
        self.file.insert(file).handle.write_all(&bytes)
    }

    /// Adds records to the file in one write, and notes whether that failed.
    fn append(&mut self, folder: &Path, records: &[Record]) {
        self.failure = self.write(folder, records).err().map(|error| write_error(folder, &error));
        self.unsynced_since.get_or_insert_with(Instant::now);
    }
}

impl Journal {
    pub fn new(folder: PathBuf, source: &Arc<Source>, scenario: &str) -> Self {
        Self { folder, writer: Arc::new(Mutex::new(Writer::new(source, scenario))) }
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn failure(&self) -> Option<JournalError> {
        self.writer().failure.clone()
    }

    /// Adds records. Returns `false` and writes nothing if a replay could not follow them, because
    /// they go back beyond the journal's start or an earlier write failed.
    pub(super) fn try_append(&self, records: &[Record]) -> bool {
        let mut writer = self.writer();
        let resets_past_save = writer.began_at_save && records.contains(&Record::Reset);
        if resets_past_save || writer.failure.is_some() {
            return false;
        }
        let Some(depths) = writer.depths.clone().after(records) else { return false };
        writer.depths = depths;
        writer.append(&self.folder, records);
        true
    }

    /// Puts `records`, which end in the scenario `open`, in the place of all earlier ones.
    pub(super) fn replace_records(&self, records: Result<Vec<Record>, RenderError>, open: &str) {
        let mut writer = self.writer();
        let records = match records {
            Ok(records) => records,
            Err(error) => {
                writer.failure = Some(JournalError::Render(error));
                return;
            }
        };
        writer.depths = UndoDepths::new(open);
        if writer.file.is_none() && !records.iter().any(Record::is_change) {
            writer.first_scenario = open.to_owned();
            writer.failure = None;
        } else {
            writer.append(&self.folder, &[Record::Replace(records)]);
        }
    }

    /// When [`Self::sync`] should be called, or `None` if everything has been synced.
    pub fn sync_due(&self) -> Option<Instant> {
        // If another thread is writing, it wakes the console when it is done.
        Some(self.writer.try_lock().ok()?.unsynced_since? + SYNC_AFTER)
    }

    /// Returns a function that syncs the records so far to disk, so that they survive a power cut.
    /// The function is slow, and can be called on another thread.
    pub fn sync(&self) -> impl FnOnce() + Send + use<> {
        let journal = self.clone();
        let mut writer = self.writer();
        let handle = match (writer.unsynced_since.take(), &writer.file) {
            (Some(_), Some(file)) => Some(file.handle.try_clone()),
            _ => None,
        };
        move || {
            let Some(handle) = handle else { return };
            let synced = handle
                .and_then(|file| file.sync_data())
                .and_then(|()| sync_folder(&journal.folder));
            if let Err(error) = synced {
                journal.writer().failure = Some(write_error(&journal.folder, &error));
            }
        }
    }

    /// Notes that `text` is about to be saved. If allot is killed just after the save, `recover`
    /// then knows to replay only the changes that the text has `left_out`.
    pub(super) fn about_to_save(&self, text: &str, left_out: Vec<Record>) {
        let mut writer = self.writer();
        if writer.file.is_some() {
            writer.append(&self.folder, &[Record::Saving(digest(text)), Record::LeftOut(left_out)]);
        }
    }

    /// As [`Self::restart_on_new_base`], for a base that has just been saved.
    pub(super) fn restart_after_save(
        &self,
        source: &Arc<Source>,
        scenario: &str,
    ) -> Option<LockedFile> {
        let fresh = Writer { began_at_save: true, ..Writer::new(source, scenario) };
        std::mem::replace(&mut *self.writer(), fresh).file
    }

    /// Begins again for a new base. Returns the old file, which the caller removes once the unsaved
    /// changes are safely in the new one.
    pub(super) fn restart_on_new_base(&self, source: &Arc<Source>) -> Option<LockedFile> {
        std::mem::replace(&mut *self.writer(), Writer::new(source, MAIN)).file
    }
}
