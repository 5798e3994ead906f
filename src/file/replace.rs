//! Writes an output file so that a crash or a full disk never loses its old contents.
//!
//! The new contents go into a temporary *draft*, which is then renamed over the file. The file
//! keeps its owner, permissions and links. A stream, such as a pipe, is appended to instead.

use std::fs::{File, OpenOptions};
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use same_file::Handle;
use tempfile::NamedTempFile;

use crate::file::FileError;
use crate::file::disk::{cannot, links, resolve, shown_path, sync_folder};

const DRAFT_PREFIX: &str = ".allot-";
const DRAFT_SUFFIX: &str = ".draft";

/// Whether `stream` has been redirected to the file at `path`.
fn is_open_as(path: &Path, stream: io::Result<Handle>) -> bool {
    path.is_file()
        && Handle::from_path(path).is_ok_and(|file| stream.is_ok_and(|stream| stream == file))
}

/// Whether a path is a pipe, a device, or a file that the shell has opened for us, as `/dev/stdout`
/// is under `>> log`.
pub fn is_stream(path: &Path) -> bool {
    let is_descriptor = |link: &Path| {
        let folder =
            link.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
        let is_in_proc = folder.starts_with("/proc") && folder.ends_with("fd");
        is_in_proc || folder == Path::new("/dev/fd")
    };
    let is_special_file = path.exists() && !path.is_file();
    is_special_file || links(path).any(|link| is_descriptor(&link))
}

fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // If the file were opened a second time, it would have a position of its own, and our other
    // output would overwrite these bytes.
    if is_open_as(path, Handle::stdout()) {
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
    } else if is_open_as(path, Handle::stderr()) {
        io::stderr().write_all(bytes)
    } else {
        OpenOptions::new().append(true).open(path)?.write_all(bytes)
    }
}

/// Removes the drafts that a killed allot left behind. A writer locks its draft before the first
/// byte, so a draft that can be locked is stale unless it is still empty and new.
fn clear_stale_drafts(folder: &Path) {
    let is_draft = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX)
    };
    let is_brand_new = |metadata: &fs::Metadata| {
        let age = metadata.modified().ok().and_then(|at| at.elapsed().ok());
        metadata.len() == 0 && age.is_none_or(|age| age < Duration::from_secs(60))
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_draft) {
        if entry.metadata().is_ok_and(|metadata| metadata.is_file() && !is_brand_new(&metadata))
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Writes a new draft. A private one is readable only by its owner until it gets the permissions of
/// the file that it replaces.
fn write_draft(folder: &Path, bytes: &[u8], is_private: bool) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if is_private {
        0o600
    } else {
        0o666
    }));
    // The library's own error would name the draft, which means nothing to the user.
    let mut draft = builder.tempfile_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    // If the file system has no locks, nobody else can lock the draft and remove it either.
    let _ = draft.as_file().lock();
    draft.as_file_mut().write_all(bytes)?;
    Ok(draft)
}

/// Copies the owner, permissions, ACL and other attributes from `old` to `new`. Fails if renaming
/// `new` over `old` would lose any of them, or would break a hard link.
#[cfg(unix)]
fn copy_attributes(new: &File, old: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    use xattr::FileExt;

    let metadata = old.metadata()?;
    if metadata.nlink() > 1 {
        return Err(io::Error::other("its other names would keep the old text"));
    }
    fchown(new, Some(metadata.uid()), Some(metadata.gid()))?;
    // A file system that cannot list attributes has none.
    let names = |file: &File| file.list_xattr().into_iter().flatten();
    for name in names(old).chain(names(new)) {
        match old.get_xattr(&name)? {
            value if value == new.get_xattr(&name)? => {}
            Some(value) => new.set_xattr(&name, &value)?,
            None => new.remove_xattr(&name)?,
        }
    }
    new.set_permissions(metadata.permissions())
}

#[cfg(not(unix))]
fn copy_attributes(new: &File, old: &File) -> io::Result<()> {
    new.set_permissions(old.metadata()?.permissions())
}

/// Writes into the file itself, for when it cannot be replaced by renaming. This is not atomic, so
/// the draft stays beside the file as a spare copy until the write is done.
fn overwrite(mut file: File, target: &Path, bytes: &[u8], draft: NamedTempFile) -> io::Result<()> {
    // The file grows first, so that a full disk shows before any of the old text is overwritten.
    let old_length = file.seek(io::SeekFrom::End(0))?;
    let (start, growth) =
        bytes.split_at(bytes.len().min(old_length.try_into().unwrap_or(usize::MAX)));
    let spare = draft.path().with_extension("saved");
    draft.as_file().sync_all()?;
    draft.persist_noclobber(&spare).map_err(|error| error.error)?;
    let grown =
        sync_folder(target.parent().unwrap_or(target)).and_then(|()| file.write_all(growth));
    if let Err(error) = grown {
        let _ = file.set_len(old_length).and_then(|()| fs::remove_file(&spare));
        return Err(error);
    }
    let mut finish = || {
        file.rewind()?;
        file.write_all(start)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    finish().map_err(|error| {
        io::Error::other(format!("{}, but {} is whole", error.kind(), shown_path(&spare)))
    })?;
    fs::remove_file(spare)
}

fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = resolve(path);
    if target.metadata().is_ok_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    // Renaming needs permission only for the folder. Opening the file checks that it may be
    // written.
    let old =
        if target.exists() { Some(OpenOptions::new().write(true).open(&target)?) } else { None };
    let folder = target.parent().unwrap_or(Path::new("."));
    if folder.try_exists().is_ok_and(|exists| !exists) {
        return Err(io::Error::other("its folder does not exist"));
    }
    clear_stale_drafts(folder);
    let draft = write_draft(folder, bytes, old.is_some())?;
    if let Some(old) = old
        && copy_attributes(draft.as_file(), &old).is_err()
    {
        return overwrite(old, &target, bytes, draft);
    }
    draft.as_file().sync_all()?;
    draft.persist(&target).map_err(|error| error.error)?;
    sync_folder(folder)
}

/// Makes `bytes` the contents of a file, or appends them to a stream.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let written = if is_stream(path) { append(path, bytes) } else { replace_file(path, bytes) };
    written.map_err(|error| cannot("write", path, &error))
}
