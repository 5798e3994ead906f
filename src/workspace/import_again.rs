//! Writes an import to a file, which may hold an earlier import and the user's work on it.

use std::path::{Path, PathBuf};

use crate::engine::{CancelToken, Cluster, Name, System};
use crate::file;
use crate::file::disk::{open_within, shown_path};
use crate::file::guard::OverwriteRisk;
use crate::file::reconcile::import::{Conflict, Version, merge, record_of, with_new_heading};
use crate::file::record::Record;
use crate::file::scenarios::Stored;
use crate::file::seal::Output;
use crate::file::{InvalidFile, Loaded, MAX_BYTES, TextFile, guard, record, seal};
use crate::workspace::history::State;
use crate::workspace::scenarios::Scenarios;
use crate::workspace::{Origin, WorkspaceError};

/// Comparing two imports means opening both, which takes many times their size in memory. So an
/// unedited import that is larger than this is replaced without a comparison.
const MAX_COMPARED_BYTES: usize = 4 << 20;

/// What an import did to the file that was there.
#[derive(Default)]
pub struct Written {
    pub changes: Changes,
    /// Whether the file had been edited, and so was merged and not replaced.
    pub is_merged: bool,
    /// Whether a merged file had no record of its import.
    pub lacked_record: bool,
    pub conflicts: Vec<Conflict>,
    /// Each scenario that has commands which the new import stops from working, with those
    /// commands.
    pub blocked: Vec<(Name, Vec<String>)>,
    /// The scenarios that are stored as whole clusters, and so keep their old facts.
    pub whole_scenarios: Vec<Name>,
    /// Where the file that was there is kept.
    pub copy: Option<PathBuf>,
}

#[derive(Default)]
pub enum Changes {
    /// There was no earlier import of the same system.
    #[default]
    NothingToCompare,
    TooLargeToCompare,
    Same,
    /// The file's cluster before and after.
    Between(Box<[Cluster; 2]>),
}

/// The reason why an edited file cannot take in a new import.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("it was imported from another system")]
    OtherSystem,
    #[error("it holds another cluster")]
    OtherCluster,
    #[error("it does not open: {0}")]
    Invalid(InvalidFile),
    #[error("your edits do not go with the new import: {}", .0.first_message())]
    Incompatible(InvalidFile),
}

/// Writes the `text` of an import to `path`. An earlier import that was edited is merged with it,
/// unless `force` is set. On an error, the file is as it was.
pub fn write_import(
    path: &Path,
    text: String,
    force: bool,
    cancel: &CancelToken,
) -> Result<Written, WorkspaceError> {
    let mut written = Written::default();
    if is_large_and_unedited(path) {
        written.changes = Changes::TooLargeToCompare;
    } else if guard::has_content(path) {
        match TextFile::read(path, MAX_BYTES) {
            Ok(old) if Output::Import.is_unedited(&old.text) => {
                written.changes = compare(&old.text, &text, cancel);
            }
            Ok(_) | Err(_) if force => written.copy = Some(guard::keep_copy(path)?),
            Ok(old) => return merge_into(path, &old, &text, cancel),
            Err(_) => return Err(not_an_import(path)),
        }
    }
    if cancel.is_cancelled() {
        return Err(WorkspaceError::Cancelled);
    }
    file::replace(path, Output::Import.seal(text).as_bytes())?;
    Ok(written)
}

fn is_large_and_unedited(path: &Path) -> bool {
    let is_large = path.metadata().is_ok_and(|file| file.len() > MAX_COMPARED_BYTES as u64);
    is_large
        && guard::has_content(path)
        && open_within(path, MAX_BYTES).is_ok_and(|file| Output::Import.is_unedited_file(file))
}

fn not_an_import(path: &Path) -> WorkspaceError {
    let path = path.to_owned();
    WorkspaceError::WouldReplace(OverwriteRisk::NotAnEarlierOutput { path, expected: "import" })
}

/// Whether a cluster can be brought up to date with an import. A list of hosts may gain its VMs.
fn is_same_system(old: &Cluster, new: &Cluster) -> bool {
    old.system() == new.system()
        || (old.system(), new.system()) == (System::Inventory, System::Estate)
}

/// Compares two unedited imports.
fn compare(old: &str, new: &str, cancel: &CancelToken) -> Changes {
    let is_fact = |line: &&str| {
        !["clock = ", "taken = ", "# Checksum"].iter().any(|start| line.starts_with(start))
    };
    if old.lines().filter(is_fact).eq(new.lines().filter(is_fact)) {
        return Changes::Same;
    }
    if old.len().max(new.len()) > MAX_COMPARED_BYTES {
        return Changes::TooLargeToCompare;
    }
    match [old, new].map(|text| file::load(text, "", "", cancel)) {
        [Ok(old), Ok(new)] if is_same_system(&old, &new) => Changes::Between([old, new].into()),
        _ => Changes::NothingToCompare,
    }
}

/// The record of an import from an earlier release, which wrote none. If the user has only added
/// to the end of such a file, its start is still the import, as its checksum shows.
fn record_of_sealed_part(text: &str, cancel: &CancelToken) -> Option<Record> {
    let import = Output::Import.sealed_part(text)?;
    record_of(&file::load(&import, "", "", cancel).ok()?, &import)
}

fn merge_into(
    path: &Path,
    old_file: &TextFile,
    new_text: &str,
    cancel: &CancelToken,
) -> Result<Written, WorkspaceError> {
    let refuse = |cause| WorkspaceError::CannotImportAgain { path: path.to_owned(), cause };
    let name = Origin::File(path.to_owned()).cluster_name();
    let unsealed = seal::unsealed(&old_file.text);
    let (old_text, old_lines) = record::split(&unsealed);
    let Loaded { cluster: old, scenarios, .. } =
        match file::load_all(&old_file.text, &shown_path(path), &name, cancel) {
            Ok(loaded) if loaded.cluster.system() != System::Allot => loaded,
            Err(error) if !old_lines.is_empty() => return Err(refuse(MergeError::Invalid(error))),
            Ok(_) | Err(_) => return Err(not_an_import(path)),
        };
    let new = file::load(new_text, "the import", &name, cancel)?;
    if !is_same_system(&old, &new) {
        return Err(refuse(MergeError::OtherSystem));
    }
    let (new_text, new_lines) = record::split(new_text);
    let old_record =
        Record::parse(&old_lines).or_else(|| record_of_sealed_part(&old_file.text, cancel));
    let new_record = Record::parse(&new_lines);
    let ours = Version { cluster: &old, text: &old_text, record: old_record.as_ref() };
    let theirs = Version { cluster: &new, text: &new_text, record: new_record.as_ref() };
    if ours.is_other_cluster(&theirs) {
        return Err(refuse(MergeError::OtherCluster));
    }

    let incompatible = |error| refuse(MergeError::Incompatible(error));
    let merged = merge(&ours, &theirs, cancel).map_err(incompatible)?;
    drop(new);
    let original = with_new_heading(&ours, &new_text) + "\n" + &new_lines;
    let text = file::render_imported(&merged.cluster, &scenarios, &original)
        .map_err(|cause| WorkspaceError::CannotSave { path: path.to_owned(), cause })?;
    drop(merged.cluster);
    // The answer describes the file as it will open.
    let cluster = file::load(&text, "", &name, cancel).map_err(incompatible)?;
    let blocked = newly_blocked(&old, &cluster, &scenarios, cancel)
        .map_err(|error| refuse(MergeError::Invalid(error)))?;
    if cancel.is_cancelled() {
        return Err(WorkspaceError::Cancelled);
    }

    let lacked_record = old_record.is_none();
    let needs_copy = lacked_record || merged.conflicts.iter().any(Conflict::overrules_user);
    let copy = replace(path, old_file, text, needs_copy)?;
    let whole = scenarios.iter().filter(|(_, spec)| !spec.cluster.is_empty());
    Ok(Written {
        changes: Changes::Between([old, cluster].into()),
        is_merged: true,
        lacked_record,
        conflicts: merged.conflicts,
        blocked,
        whole_scenarios: whole.map(|(name, _)| name.clone()).collect(),
        copy,
    })
}

/// Replaces a file unless it has changed since it was read, and returns the path of its copy.
fn replace(
    path: &Path,
    old: &TextFile,
    text: String,
    needs_copy: bool,
) -> Result<Option<PathBuf>, WorkspaceError> {
    if old.differs_from(path) {
        let risk = OverwriteRisk::ChangedOnDisk { path: path.to_owned(), can_refresh: false };
        return Err(WorkspaceError::WouldReplace(risk));
    }
    let copy = if needs_copy { Some(guard::keep_copy(path)?) } else { None };
    old.write(path, text)?;
    Ok(copy)
}

/// The commands of each stored scenario that work on `old`, and no longer on `new`.
fn newly_blocked(
    old: &Cluster,
    new: &Cluster,
    stored: &[Stored],
    cancel: &CancelToken,
) -> Result<Vec<(Name, Vec<String>)>, InvalidFile> {
    let blocked_on = |cluster: &Cluster| -> Result<Vec<Vec<String>>, InvalidFile> {
        let scenarios = Scenarios::load(&State::base(cluster.clone()), stored.to_vec(), cancel)?;
        let blocked = stored.iter().map(|(name, _)| {
            scenarios.get_or_main(name).state().blocked_steps().map(|step| step.shown()).collect()
        });
        Ok(blocked.collect())
    };
    let mut found = Vec::new();
    for (((name, _), before), mut after) in
        stored.iter().zip(blocked_on(old)?).zip(blocked_on(new)?)
    {
        after.retain(|command| !before.contains(command));
        if !after.is_empty() {
            found.push((name.clone(), after));
        }
    }
    Ok(found)
}
