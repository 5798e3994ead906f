//! Reads Kubernetes: a cluster as a [`Snapshot`], and a manifest as the objects that `apply` takes.
//!
//! `stream` parses objects from saved files (`files`) or from kubectl (`live`). A `dump` collects
//! them in their `reduced` forms, and `convert` makes the snapshot. The other files each translate
//! one part of an object, in the same way for a dump and for a `manifest`.

mod admission;
mod annotations;
mod api;
mod batch;
mod catalog;
mod containers;
mod controllers;
mod convert;
mod custom_resources;
mod devices;
mod drivers;
mod dump;
mod error;
mod files;
mod fingerprint;
mod hooks;
mod kinds;
mod live;
pub mod manifest;
mod memo;
mod naming;
mod node;
mod object_counts;
mod objects;
mod opt_outs;
mod paused;
mod pod;
mod pod_security;
mod reduced;
mod requests;
mod rules;
mod runtime_classes;
mod selectors;
mod storage;
mod stream;
#[cfg(test)]
mod tests;
mod webhooks;
mod workload_cache;
mod workloads;
mod yaml;

use std::path::PathBuf;

pub use error::KubernetesError;
pub use files::manifest_files;
pub use live::LiveCluster;
pub(super) use live::{Kubectl, escaped};

use crate::engine::CancelToken;
pub use crate::engine::model::kubernetes::quantity;
use crate::sources::Snapshot;
use crate::sources::client::ClientArgs;

// The arguments of `allot import kubernetes`. Their comments are the program's help.
#[derive(clap::Args)]
pub struct ImportArgs {
    /// JSON or YAML files, folders of them, or - for standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    client: ClientArgs,
}

impl ImportArgs {
    pub(super) fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, KubernetesError> {
        if self.files.is_empty() {
            return LiveCluster::without_use(&self.client).read(cancel);
        }
        convert::snapshot(files::read_dump(&self.files, cancel)?, self.client.context.as_deref())
    }
}
