//! Kubernetes: a snapshot of a cluster as a cluster file, and a manifest as what `apply` takes.

mod admission;
mod api;
mod catalog;
mod controllers;
mod fingerprint;
mod kinds;
pub mod live;
pub mod manifest;
mod model;
mod objects;
mod opt_outs;
mod pod;
pub mod quantity;
mod requests;
mod rules;
mod selectors;
mod snapshot;
mod storage;
mod stream;
mod workloads;

use std::path::{Path, PathBuf};

use crate::engine::CancelToken;
use crate::file::TextFile;
use crate::file::disk::{cannot, open_within, shown_path};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::snapshot::Snapshot;
use crate::sources::{Imported, MOST_BYTES, files_in};

/// What gives a whole dump.
pub const COMMAND: &str =
    "kubectl get -A -o json nodes,pods,deploy,rs,sts,ds,jobs,pv,pvc,sc,pdb,pc,quota,limits,ns";

/// A file, or the JSON and YAML files in and below a folder, by name.
fn files(path: &Path) -> Result<Vec<PathBuf>, String> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut all = files_in(path)?;
    all.retain(|file| {
        file.extension().is_some_and(|end| {
            ["json", "yaml", "yml"].iter().any(|known| end.eq_ignore_ascii_case(known))
        })
    });
    if all.is_empty() {
        Err(format!("{} has no .json or .yaml file", shown_path(path)))
    } else {
        Ok(all)
    }
}

fn origin(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { shown_path(path) }
}

/// Each file of a manifest, with its name.
pub fn manifest_texts(path: &Path) -> Result<Vec<(String, String)>, String> {
    files(path)?
        .iter()
        .map(|file| Ok((origin(file), TextFile::read(file, crate::file::MOST_BYTES)?.text)))
        .collect()
}

fn check(snapshot: &mut Snapshot, origin: &str) -> Result<(), String> {
    if let Some(fault) = snapshot.fault.take() {
        return Err(format!("{origin}: {fault}"));
    }
    if !snapshot.unfinished.is_empty() {
        return Err(format!(
            "{origin} is only a first page: its list has `continue`. Use the output of `{COMMAND}`"
        ));
    }
    if snapshot.nodes.is_empty() {
        return Err(format!(
            "{origin} lists no nodes; check the context and your right to list nodes, and use the output of `{COMMAND}`"
        ));
    }
    Ok(())
}

/// `-` is standard input. `name` is the cluster's.
pub fn import(
    paths: &[PathBuf],
    name: Option<&str>,
    cancel: &CancelToken,
) -> Result<Imported, String> {
    let mut snapshot = Snapshot::default();
    for path in paths.iter().map(|path| files(path)).collect::<Result<Vec<_>, _>>()?.concat() {
        let each = |found| snapshot.add(found);
        let read = if path == Path::new("-") {
            stream::objects(std::io::stdin().lock(), 0, cancel, each)
        } else {
            let file =
                open_within(&path, MOST_BYTES).map_err(|error| cannot("read", &path, &error))?;
            let size = file.metadata().map_or(0, |file| file.len());
            stream::objects(file, size, cancel, each)
        };
        read.map_err(|error| format!("{}: {error}; use the output of `{COMMAND}`", origin(&path)))?;
    }
    check(
        &mut snapshot,
        &paths.iter().map(|path| origin(path)).collect::<Vec<_>>().join(" with "),
    )?;
    let is_whole =
        [Kind::Namespace, Kind::PriorityClass].iter().all(|kind| snapshot.listed.contains(kind));
    model::write(snapshot, name, is_whole)
}
