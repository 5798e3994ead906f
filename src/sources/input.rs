//! Finds the files that a source reads, and limits how much it takes in.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use walkdir::{DirEntry, WalkDir};

use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::units::Time;
use crate::file::disk::cannot;
use crate::file::{FileError, wall_clock};
use crate::language::faults;

/// The largest file, or output of a program, that a source reads.
pub const MAX_BYTES: u64 = 2 << 30;

/// When a file was last written, but no later than now. For a pipe, it is now.
pub fn time_written(path: &Path) -> Time {
    let file = path.metadata().ok().filter(|found| found.is_file());
    let since_1970 = file.and_then(|file| file.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    since_1970.map_or(Time::MAX, |time| time.as_secs()).min(wall_clock::now().now)
}

/// The source has more nodes, jobs or tasks than a cluster may hold.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", faults::limit(*.0))]
pub struct OverLimit(pub Limit);

pub fn check_node_count(nodes: usize) -> Result<(), OverLimit> {
    if nodes as u64 > limits::NODES { Err(OverLimit(Limit::Nodes)) } else { Ok(()) }
}

pub fn check_job_count(jobs: usize) -> Result<(), OverLimit> {
    if jobs as u64 > limits::JOBS { Err(OverLimit(Limit::Jobs)) } else { Ok(()) }
}

/// Lists the files in and below a folder, sorted by name. Hidden files and folders are left out.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let path = entry.map_err(|error| cannot("read", folder, &error.into()))?.into_path();
        if path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}
