//! Reads a history of measured use, for the `usage` command.

pub mod made_up;
mod prometheus;
mod table;

use std::path::Path;

use crate::engine::{CancelToken, Cluster};
use crate::file::disk::shown_path;
use crate::language::request::PrometheusQuery;
use crate::sources::job_log::{self, JobLogError};
use crate::sources::usage::prometheus::{PrometheusError, ServerHistory};
use crate::sources::usage::table::{BadLine, RowError};
use crate::usage::{JobUse, Measurements};

#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error(transparent)]
    File(#[from] JobLogError),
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

/// The two kinds of file that `usage` reads.
pub enum FileContents {
    Samples(Measurements),
    JobLog(JobUse),
}

/// Reads a CSV file of samples, or a `sacct` log. A time without an offset is in the cluster's time
/// zone. After a cancellation the result is incomplete.
pub fn read_file(
    path: &Path,
    cluster: &Cluster,
    cancel: &CancelToken,
) -> Result<FileContents, UsageError> {
    let origin = shown_path(path);
    let text = job_log::read_text(path)?;
    match table::read(&text, &cluster.settings, cancel) {
        Ok(all) if all.is_empty() && !cancel.is_cancelled() => {
            Err(UsageError::NoSamples { origin })
        }
        Ok(all) => Ok(FileContents::Samples(all)),
        Err(BadLine { cause: RowError::MissingColumn(_), .. })
            if let Some(log) = job_log::read_use(&text, &origin, cluster) =>
        {
            Ok(FileContents::JobLog(log?))
        }
        Err(bad) => Err(UsageError::BadLine { origin, bad }),
    }
}
