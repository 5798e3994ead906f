//! Unsaved changes, written down as they happen.
//!
//! Each console has a file of its own, one JSON value a line, and holds a lock on it for as long as
//! it lives. So two consoles never mix their changes, and a journal that can be locked is one that
//! was left behind.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::file::digest;
use crate::file::disk::{cannot, sync_folder};
use crate::file::scenarios::MAIN;
use crate::workspace::Source;
use crate::workspace::records::Record;

const FORMAT: u64 = 1;
const EXTENSION: &str = "journal";
/// A sync takes too long to follow every key.
const SYNC_AFTER: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    cluster: String,
}

struct State {
    cluster: String,
    source: Arc<Source>,
    file: Option<(File, PathBuf)>,
    reach: Reach,
    /// The scenario that was open when the file began.
    first_scenario: String,
    /// After a save, a replay starts from the saved file, so `reset` no longer means the same.
    has_saved: bool,
    /// When the oldest record that may not be on the disk yet was written.
    unsynced_since: Option<Instant>,
    failure: Option<String>,
}

/// How far `undo` and `redo` could go, in each scenario, in a replay of the records so far.
#[derive(Clone, Default)]
struct Reach {
    open: String,
    steps: BTreeMap<String, (u64, u64)>,
}

impl Reach {
    fn in_scenario(name: &str) -> Self {
        Self { open: name.to_owned(), ..Self::default() }
    }

    /// After one more record; `None` if a replay could not follow it.
    fn after(mut self, record: &Record, has_saved: bool) -> Option<Self> {
        let (undoable, redoable) = self.steps.get(&self.open).copied().unwrap_or_default();
        let steps = match record {
            Record::Undo => (undoable.checked_sub(1)?, redoable + 1),
            Record::Redo => (undoable + 1, redoable.checked_sub(1)?),
            Record::Reset if has_saved => return None,
            Record::Restore => return None,
            Record::Clock { continued: true, .. } => (undoable > 0).then_some((undoable, 0))?,
            Record::Do(_) | Record::Reset | Record::Clock { .. } | Record::Take(_) => {
                (undoable + 1, 0)
            }
            Record::Cluster { .. } => (0, 0),
            Record::Base(_) | Record::Saving(_) => (undoable, redoable),
            Record::Switch(name) | Record::Branch(name) => {
                return Some(Self { open: name.clone(), ..self });
            }
            Record::Drop(name) => {
                self.steps.remove(name);
                return Some(if self.open == *name {
                    Self { open: MAIN.into(), ..self }
                } else {
                    self
                });
            }
        };
        self.steps.insert(self.open.clone(), steps);
        Some(self)
    }
}

impl State {
    fn new(source: &Arc<Source>, scenario: &str) -> Self {
        Self {
            cluster: source.identity(),
            source: source.clone(),
            file: None,
            reach: Reach::in_scenario(scenario),
            first_scenario: scenario.to_owned(),
            has_saved: false,
            unsynced_since: None,
            failure: None,
        }
    }
}

#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
    state: Arc<Mutex<State>>,
}

/// A journal whose console has gone. It stays locked while this lives.
pub struct Abandoned {
    pub path: PathBuf,
    pub begun: SystemTime,
    pub written: SystemTime,
    pub records: Vec<Record>,
    _lock: File,
}

fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

fn create(folder: &Path, state: &State) -> io::Result<(File, PathBuf)> {
    fs::create_dir_all(folder)?;
    let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let (file, path) = tempfile::Builder::new()
        .prefix(&format!("{started}-"))
        .suffix(&format!(".{EXTENSION}"))
        .tempfile_in(folder)?
        .keep()?;
    // Where the file system has no locks, the journal is still worth having.
    let _ = file.lock();
    let mut start = BufWriter::new(&file);
    start.write_all(&line(&Header { format: FORMAT, cluster: state.cluster.clone() })?)?;
    if state.source.path().is_some() {
        // A `Record::Base`, without a copy of a text that may be large.
        serde_json::to_writer(&mut start, &BTreeMap::from([("base", &state.source.file.text)]))?;
        start.write_all(b"\n")?;
    }
    if state.first_scenario != MAIN {
        start.write_all(&line(&Record::Switch(state.first_scenario.clone()))?)?;
    }
    start.into_inner()?;
    Ok((file, path))
}

impl Journal {
    pub fn new(folder: PathBuf, source: &Arc<Source>, scenario: &str) -> Self {
        Self { folder, state: Arc::new(Mutex::new(State::new(source, scenario))) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Why changes are not being kept.
    pub fn failure(&self) -> Option<String> {
        self.state().failure.clone()
    }

    fn append(&self, state: &mut State, records: &[Record]) {
        let file = state.file.take().map_or_else(|| create(&self.folder, state), Ok);
        let written = file.and_then(|file| {
            // After a failed write, the last line may be half of one.
            let start: &[u8] = if state.failure.is_some() { b"\n" } else { b"" };
            state.file.insert(file).0.write_all(
                &[start, &records.iter().map(line).collect::<io::Result<Vec<_>>>()?.concat()]
                    .concat(),
            )
        });
        state.unsynced_since.get_or_insert_with(Instant::now);
        state.failure = written
            .err()
            .map(|error| cannot("keep a journal in", &self.folder, &error).to_string());
    }

    /// Adds records in one write. `whole` stands in for them if a replay could not follow them.
    pub(super) fn record(
        &self,
        records: &[Record],
        whole: impl FnOnce() -> Result<Vec<Record>, crate::file::RenderError>,
    ) {
        let mut state = self.state();
        let follow = |records: &[Record]| {
            records
                .iter()
                .try_fold(state.reach.clone(), |reach, it| reach.after(it, state.has_saved))
        };
        let written = match follow(records).filter(|_| state.failure.is_none()) {
            Some(reach) => Ok((reach, Cow::Borrowed(records))),
            None => whole().map(|whole| (follow(&whole).unwrap_or_default(), Cow::Owned(whole))),
        };
        match written {
            Ok((_, records)) if records.is_empty() => {}
            Ok((reach, records)) => {
                state.reach = reach;
                self.append(&mut state, &records);
            }
            Err(error) => state.failure = Some(format!("cannot keep a journal: {error}")),
        }
    }

    /// When what has been written should be synced, if anything has.
    pub fn sync_due(&self) -> Option<Instant> {
        // A writer that holds the lock wakes the console when it is done.
        Some(self.state.try_lock().ok()?.unsynced_since? + SYNC_AFTER)
    }

    /// Gives the slow work that makes the records so far outlast a power cut. None is due from now
    /// on.
    pub fn sync(&self) -> impl FnOnce() + Send + use<> {
        let (journal, mut state) = (self.clone(), self.state());
        let file =
            state.unsynced_since.take().and(state.file.as_ref()).map(|(file, _)| file.try_clone());
        move || {
            let synced =
                file.map(|file| file?.sync_data().and_then(|()| sync_folder(&journal.folder)));
            if let Some(Err(error)) = synced {
                journal.state().failure =
                    Some(cannot("keep a journal in", &journal.folder, &error).to_string());
            }
        }
    }

    pub(super) fn about_to_save(&self, text: &str) {
        let mut state = self.state();
        if state.file.is_some() {
            self.append(&mut state, &[Record::Saving(digest(text))]);
        }
    }

    /// Forgets all records, since nothing in them is unsaved.
    pub(super) fn restart(&self, source: &Arc<Source>, scenario: &str) {
        let mut state = self.state();
        if let Some((_, path)) = &state.file {
            let _ = fs::remove_file(path);
        }
        *state = State { has_saved: true, ..State::new(source, scenario) };
    }

    /// Sets the present file aside while its changes are made again; the caller removes it
    /// afterwards.
    pub(super) fn rotate(&self, source: &Arc<Source>) -> Option<(File, PathBuf)> {
        std::mem::replace(&mut *self.state(), State::new(source, MAIN)).file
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
            let mut records: Vec<Record> =
                lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect();
            if records.iter().any(|record| matches!(record, Record::Saving(_))) {
                let saved = Record::Saving(digest(text));
                records.drain(..records.iter().rposition(|record| *record == saved).unwrap_or(0));
                records.retain(|record| !matches!(record, Record::Saving(_)));
            }
            if records.iter().all(|record| matches!(record, Record::Base(_) | Record::Switch(_))) {
                let _ = fs::remove_file(&path);
                return None;
            }
            let found = file.metadata().ok()?;
            let written = found.modified().ok()?;
            Some(Abandoned {
                begun: found.created().map_or(written, |created| created.min(written)),
                written,
                path,
                records,
                _lock: file,
            })
        };
        let paths =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut found: Vec<_> = paths
            .filter(|path| {
                path.extension().is_some_and(|end| end == EXTENSION) && Some(path) != own.as_ref()
            })
            .filter_map(read)
            .collect();
        found.sort_by_key(|journal| std::cmp::Reverse(journal.written));
        found
    }
}
