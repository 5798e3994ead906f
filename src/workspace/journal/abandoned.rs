//! Finds and reads the journals that other consoles left behind.

use std::fs;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::SystemTime;

use crate::file::{digest, migrate};
use crate::sort::StableSort;
use crate::workspace::journal::record::{EXTENSION, FORMAT, Header};
use crate::workspace::journal::{Journal, Record};

/// A journal whose console has ended. The file stays locked for as long as this value lives.
pub struct Abandoned {
    pub path: PathBuf,
    pub begun: SystemTime,
    pub written: SystemTime,
    /// The text of the cluster file when the journal began, if the journal holds it.
    pub base: Option<String>,
    /// The records that are neither saved nor replaced.
    pub records: Vec<Record>,
    _lock: File,
}

impl Journal {
    /// The abandoned journals of this cluster, with the newest first. `file_text` is the present
    /// text of the cluster's file.
    pub fn abandoned(&self, file_text: &str) -> Vec<Abandoned> {
        let writer = self.writer();
        let cluster = writer.cluster.clone();
        let own_path = writer.file.as_ref().map(|file| file.path.clone());
        let is_live = writer.is_live;
        drop(writer);

        let mut found = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let is_journal = path.extension().is_some_and(|extension| extension == EXTENSION);
            if is_journal && Some(&path) != own_path.as_ref() {
                found.extend(Abandoned::read(path, &cluster, is_live, file_text));
            }
        }
        found.stable_sort_by_key(|journal| std::cmp::Reverse(journal.written));
        found
    }
}

impl Abandoned {
    /// Returns `None` if the journal is for another cluster, is still in use, or cannot be read. A
    /// journal that holds no unsaved changes is removed.
    fn read(path: PathBuf, cluster: &str, is_live: bool, file_text: &str) -> Option<Self> {
        let file = File::open(&path).ok()?;
        let mut lines = BufReader::new(&file).split(b'\n').map_while(Result::ok);
        let header: Header = serde_json::from_slice(&lines.next()?).ok()?;
        if header.cluster != cluster || header.format > FORMAT {
            return None;
        }
        if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return None;
        }
        // A line that was cut short by a kill does not parse, and is skipped.
        let values = lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect();
        let values = migrate::journal::records(header.format, values, is_live);
        let mut all: Vec<Record> =
            values.into_iter().filter_map(|value| serde_json::from_value(value).ok()).collect();
        drop_saved(&mut all, file_text);

        let mut base = None;
        let mut records = Vec::new();
        for record in all {
            match record {
                Record::Base(text) => base = Some(text),
                Record::Replace(replacement) => records = replacement,
                Record::LeftOut(_) => {}
                other => records.push(other),
            }
        }
        if !records.iter().any(Record::is_change) {
            let _ = fs::remove_file(&path);
            return None;
        }
        let metadata = file.metadata().ok()?;
        let written = metadata.modified().ok()?;
        let begun = metadata.created().map_or(written, |created| created.min(written));
        Some(Self { path, begun, written, base, records, _lock: file })
    }
}

/// Drops the records whose changes are in the cluster file already.
fn drop_saved(records: &mut Vec<Record>, file_text: &str) {
    if records.iter().any(|record| matches!(record, Record::Saving(_))) {
        let completed_save = Record::Saving(digest(file_text));
        if let Some(position) = records.iter().rposition(|record| *record == completed_save) {
            records.drain(..position);
            if let Some(next) = records.get_mut(1)
                && let Record::LeftOut(unsaved) = next
            {
                *next = Record::Replace(std::mem::take(unsaved));
            }
        }
    }
}
