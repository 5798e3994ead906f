//! Unsaved changes, written down as they happen.
//!
//! Each console has a file of its own, one JSON value a line, and holds a lock on it for as long as it lives. So two
//! consoles never mix their changes, and a journal that can be locked is one that was left behind.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::engine::units::Seconds;
use crate::file::disk::cannot;

const FORMAT: u64 = 1;
const EXTENSION: &str = "journal";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    cluster: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Do(Vec<String>),
    Undo,
    Redo,
    Reset,
    Clock {
        seconds: Seconds,
        continued: bool,
    },
    /// The whole cluster, where no record before this one leads to it.
    Cluster {
        text: String,
        script: Vec<String>,
    },
    /// The digest of a file about to be written. If the cluster file has it, all before this is saved.
    Saving(u64),
}

/// FNV-1a, since the standard library's hash may change between releases.
pub fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[derive(Default)]
struct State {
    cluster: String,
    file: Option<(File, PathBuf)>,
    /// How far `undo` and `redo` could go in a replay of the records so far.
    undoable: u64,
    redoable: u64,
    /// After a save, a replay starts from the saved file, so `reset` no longer means the same.
    has_saved: bool,
    failure: Option<String>,
}

#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
    state: Arc<Mutex<State>>,
}

/// A journal whose console has gone. It stays locked while this lives.
pub struct Abandoned {
    pub path: PathBuf,
    pub written: SystemTime,
    pub records: Vec<Record>,
    _lock: File,
}

fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

fn create(folder: &Path, cluster: &str) -> io::Result<(File, PathBuf)> {
    fs::create_dir_all(folder)?;
    let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let (mut file, path) = tempfile::Builder::new()
        .prefix(&format!("{started}-"))
        .suffix(&format!(".{EXTENSION}"))
        .tempfile_in(folder)?
        .keep()?;
    // Where the file system has no locks, the journal is still worth having.
    let _ = file.lock();
    file.write_all(&line(&Header { format: FORMAT, cluster: cluster.to_owned() })?)?;
    Ok((file, path))
}

impl Journal {
    pub fn new(folder: PathBuf, cluster: String) -> Self {
        Self { folder, state: Arc::new(Mutex::new(State { cluster, ..State::default() })) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Why changes are not being kept.
    pub fn failure(&self) -> Option<String> {
        self.state().failure.clone()
    }

    fn append(&self, state: &mut State, records: &[Record]) {
        let file = state.file.take().map_or_else(|| create(&self.folder, &state.cluster), Ok);
        let written = file.and_then(|file| {
            // After a failed write, the last line may be half of one.
            let start: &[u8] = if state.failure.is_some() { b"\n" } else { b"" };
            state
                .file
                .insert(file)
                .0
                .write_all(&[start, &records.iter().map(line).collect::<io::Result<Vec<_>>>()?.concat()].concat())
        });
        state.failure = written.err().map(|error| cannot("keep a journal in", &self.folder, &error));
    }

    /// `whole` stands in for a record that a replay could not follow.
    pub(super) fn record(&self, record: Record, whole: impl FnOnce() -> Result<Record, String>) {
        let mut state = self.state();
        let (undoable, redoable) = (state.undoable, state.redoable);
        let reach = match record {
            _ if state.failure.is_some() => None,
            Record::Undo => undoable.checked_sub(1).map(|undoable| (undoable, redoable + 1)),
            Record::Redo => redoable.checked_sub(1).map(|redoable| (undoable + 1, redoable)),
            Record::Reset if state.has_saved => None,
            Record::Cluster { .. } | Record::Saving(_) => None,
            Record::Clock { continued: true, .. } => (undoable > 0).then_some((undoable, 0)),
            _ => Some((undoable + 1, 0)),
        };
        (state.undoable, state.redoable) = reach.unwrap_or_default();
        match if reach.is_some() { Ok(record) } else { whole() } {
            Ok(record) => self.append(&mut state, &[record]),
            Err(error) => state.failure = Some(format!("cannot keep a journal: {error}")),
        }
    }

    /// Takes over the records of another journal, in one write.
    pub(super) fn adopt(&self, records: &[Record], whole: impl FnOnce() -> Result<Record, String>) {
        let mut state = self.state();
        if state.failure.is_some() || (state.has_saved && records.contains(&Record::Reset)) {
            drop(state);
            return self.record(Record::Saving(0), whole);
        }
        (state.undoable, state.redoable) = (0, 0);
        self.append(&mut state, records);
    }

    pub(super) fn about_to_save(&self, text: &str) {
        let mut state = self.state();
        if state.file.is_some() {
            self.append(&mut state, &[Record::Saving(digest(text))]);
        }
    }

    /// Forgets all records, since nothing in them is unsaved.
    pub(super) fn restart(&self, cluster: String) {
        let mut state = self.state();
        if let Some((_, path)) = &state.file {
            let _ = fs::remove_file(path);
        }
        *state = State { cluster, has_saved: true, ..State::default() };
    }

    /// Sets the present file aside while its changes are made again; the caller removes it afterwards.
    pub(super) fn rotate(&self, cluster: String) -> Option<(File, PathBuf)> {
        std::mem::replace(&mut *self.state(), State { cluster, ..State::default() }).file
    }

    /// What other consoles left unsaved on this cluster, whose file now holds `text`; newest first.
    pub fn abandoned(&self, text: &str) -> Vec<Abandoned> {
        let (cluster, own) = {
            let state = self.state();
            (state.cluster.clone(), state.file.as_ref().map(|(_, path)| path.clone()))
        };
        let read = |path: PathBuf| {
            let file = File::open(&path).ok()?;
            let mut lines = BufReader::new(&file).split(b'\n').map_while(Result::ok);
            let header: Header = serde_json::from_slice(&lines.next()?).ok()?;
            (header.cluster == cluster
                && header.format <= FORMAT
                && !matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)))
            .then_some(())?;
            // A line torn by a kill does not parse, and is passed over.
            let mut records: Vec<Record> = lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect();
            if records.iter().any(|record| matches!(record, Record::Saving(_))) {
                let saved = Record::Saving(digest(text));
                records.drain(..records.iter().rposition(|record| *record == saved).unwrap_or(0));
                records.retain(|record| !matches!(record, Record::Saving(_)));
            }
            if records.is_empty() {
                let _ = fs::remove_file(&path);
                return None;
            }
            Some(Abandoned { written: file.metadata().ok()?.modified().ok()?, path, records, _lock: file })
        };
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut found: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|end| end == EXTENSION) && Some(path) != own.as_ref())
            .filter_map(read)
            .collect();
        found.sort_by_key(|journal| std::cmp::Reverse(journal.written));
        found
    }
}
