//! Tells, without reading a file, whether it has changed and whether a program is writing it.

use std::fs::read_dir;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The facts about a file of which at least one changes whenever the file does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    /// The device and the inode.
    pub identity: (u64, u64),
    pub bytes: u64,
    pub is_plain_file: bool,
    /// In seconds and nanoseconds. Unlike the time of modification, no program can set this back.
    changed: (i64, i64),
}

impl Stamp {
    /// Returns `None` if the file is missing or out of reach.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self {
            identity: (metadata.dev(), metadata.ino()),
            bytes: metadata.len(),
            is_plain_file: metadata.is_file(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    /// Whether the file looks like a whole new version of `earlier`. A file that is written piece
    /// by piece instead keeps growing, or starts again much smaller.
    pub fn is_like(&self, earlier: &Self) -> bool {
        let has_grown_in_place = self.identity == earlier.identity && self.bytes > earlier.bytes;
        !has_grown_in_place && self.bytes >= earlier.bytes - earlier.bytes / 10
    }
}

/// Whether a process has the file open only to write it, as a shell's `>` does. An office program
/// keeps its document open to read and write, and does not count. `file` must be free of links.
/// Only Linux tells this, and only root is told about other users' processes.
pub fn has_writer(file: &Path) -> bool {
    const READ_AND_WRITE: u32 = 0o600;
    const WRITE: u32 = 0o200;
    let entries = |folder: &Path| read_dir(folder).into_iter().flatten().flatten();
    let mut descriptors =
        entries(Path::new("/proc")).flat_map(|process| entries(&process.path().join("fd")));
    descriptors.any(|descriptor| {
        descriptor.path().read_link().is_ok_and(|target| target == file)
            && descriptor.metadata().is_ok_and(|link| link.mode() & READ_AND_WRITE == WRITE)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_not_taken_for_whole_versions() {
        let stamp = |inode, bytes| Stamp {
            identity: (1, inode),
            bytes,
            is_plain_file: true,
            changed: (0, 0),
        };
        let is_like = |inode, bytes| stamp(inode, bytes).is_like(&stamp(1, 1000));
        assert!(is_like(1, 1000) && is_like(1, 990) && is_like(2, 1200));
        assert!(!is_like(1, 1001) && !is_like(1, 500) && !is_like(2, 500));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn only_a_file_that_is_open_just_for_writing_has_a_writer() {
        let document = tempfile::NamedTempFile::new().unwrap();
        let path = document.path().canonicalize().unwrap();
        assert!(!has_writer(&path));
        let _writer = std::fs::File::create(&path).unwrap();
        assert!(has_writer(&path));
    }
}
