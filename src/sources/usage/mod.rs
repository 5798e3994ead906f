//! Reads a history of measured use, for the `usage` command.

pub mod made_up;
mod prometheus;
mod table;

use std::path::Path;

use crate::engine::{CancelToken, Cluster};
use crate::file::disk::shown_path;
use crate::file::{FileError, TextFile};
use crate::language::request::PrometheusQuery;
use crate::sources::input::MAX_BYTES;
use crate::sources::usage::prometheus::{PrometheusError, ServerHistory};
use crate::sources::usage::table::BadLine;
use crate::usage::Measurements;

#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error(transparent)]
    File(#[from] FileError),
    /// `origin` is the file's path, as it is shown.
    #[error("{origin}: line {}: {}", .bad.line, .bad.cause)]
    BadLine { origin: String, bad: BadLine },
    #[error(
        "{origin} has no samples; it needs the header time,name,cores,memory and a row for each"
    )]
    NoSamples { origin: String },
    #[error("{address}: {cause}")]
    Prometheus { address: String, cause: PrometheusError },
}

/// Reads cAdvisor's series from Prometheus.
pub fn read_server(
    query: &PrometheusQuery,
    cluster: &Cluster,
    cancel: &CancelToken,
) -> Result<ServerHistory, UsageError> {
    prometheus::read(query, cluster, cancel)
        .map_err(|cause| UsageError::Prometheus { address: query.address.to_string(), cause })
}

/// Reads a CSV file. A time without an offset is in the cluster's time zone. After a cancellation
/// the result is incomplete.
pub fn read_file(
    path: &Path,
    cluster: &Cluster,
    cancel: &CancelToken,
) -> Result<Measurements, UsageError> {
    let origin = shown_path(path);
    let file = TextFile::read(path, MAX_BYTES)?;
    match table::read(&file.text, &cluster.settings, cancel) {
        Ok(all) if all.is_empty() && !cancel.is_cancelled() => {
            Err(UsageError::NoSamples { origin })
        }
        Ok(all) => Ok(all),
        Err(bad) => Err(UsageError::BadLine { origin, bad }),
    }
}
