//! Reads dumps and manifests from files, folders or standard input.

use std::path::{Path, PathBuf};

use crate::engine::CancelToken;
use crate::file;
use crate::file::TextFile;
use crate::file::disk::{cannot, has_extension, open_within, shown_path};
use crate::sources::input::{MAX_BYTES, files_in};
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::error::KubernetesError;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::manifest::ManifestFile;
use crate::sources::kubernetes::stream;

const STANDARD_INPUT: &str = "-";

/// The path itself if it is no folder, and otherwise the JSON and YAML files in and below it.
fn expand(path: &Path) -> Result<Vec<PathBuf>, KubernetesError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = files_in(path)?;
    files.retain(|file| has_extension(file, &["json", "yaml", "yml"]));
    if files.is_empty() {
        return Err(KubernetesError::EmptyFolder { folder: shown_path(path) });
    }
    Ok(files)
}

/// The name that errors give to a path.
fn origin(path: &Path) -> String {
    if path == Path::new(STANDARD_INPUT) { "standard input".into() } else { shown_path(path) }
}

/// Reads the files of the manifest at `path`, which may be a folder.
pub fn manifest_files(path: &Path) -> Result<Vec<ManifestFile>, KubernetesError> {
    let mut files = Vec::new();
    for path in expand(path)? {
        let text = TextFile::read(&path, file::MAX_BYTES)?.text;
        files.push(ManifestFile { origin: origin(&path), text });
    }
    Ok(files)
}

fn add_file(dump: &mut Dump, path: &Path, cancel: &CancelToken) -> Result<(), KubernetesError> {
    let add = &mut |parsed| dump.add(parsed);
    let result = if path == Path::new(STANDARD_INPUT) {
        let unknown_size = 0;
        stream::parse_stream(&mut std::io::stdin().lock(), unknown_size, cancel, add)
    } else {
        let mut file =
            open_within(path, MAX_BYTES).map_err(|error| cannot("read", path, &error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        stream::parse_stream(&mut file, size, cancel, add)
    };
    result.map_err(|cause| KubernetesError::UnreadableDump { origin: origin(path), cause })
}

/// Reads one dump of a cluster, which may be spread over several files and folders.
pub fn read_dump(paths: &[PathBuf], cancel: &CancelToken) -> Result<Dump, KubernetesError> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(expand(path)?);
    }
    let mut dump = Dump::default();
    for path in &files {
        add_file(&mut dump, path, cancel)?;
    }
    let origins: Vec<_> = paths.iter().map(|path| origin(path)).collect();
    dump.check(&origins.join(" with "))?;
    // kubectl prints nothing for a kind that has no objects. Every cluster has namespaces and
    // priority classes, so a dump that has both is taken to come from the command for all kinds.
    if dump.has_listed(Kind::Namespace) && dump.has_listed(Kind::PriorityClass) {
        dump.listed.extend(Kind::ALL.iter().filter(|kind| !kind.is_optional()));
        // Every node has a CSINode, and the command that lists those lists runtime classes too.
        if dump.has_listed(Kind::CSINode) {
            dump.listed.insert(Kind::RuntimeClass);
        }
    }
    Ok(dump)
}
