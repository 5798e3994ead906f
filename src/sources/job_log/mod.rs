//! Reads a log of past jobs for `replay`, in the Standard Workload Format (SWF) or as `sacct`
//! prints it, and the use of those jobs for `usage`. A row that cannot be read is noted, and the
//! rest of the log is still used.

mod layout;
mod rows;
mod sacct;
mod sacct_use;
mod swf;

use std::io;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use indexmap::IndexSet;

use crate::engine::Cluster;
use crate::engine::model::spec::Keyword;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{Seconds, Time};
use crate::file::disk::{self, cannot, read_within, shown_path};
use crate::file::{FileError, TextFile, wall_clock};
use crate::language::ValueError;
use crate::language::text::shown;
use crate::plan::replay::{BadRow, Entry, Log, Size};
use crate::sort::StableSort;
use crate::sources::input::MAX_BYTES;
use crate::sources::job_log::layout::Column;
use crate::sources::names::to_name;
use crate::usage::JobUse;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Further bad rows are only counted.
const MAX_NAMED_ROWS: usize = 100;

/// `origin` is the log's path, as it is shown.
#[derive(Debug, thiserror::Error)]
pub enum JobLogError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cannot unpack {origin}: {cause}")]
    CannotUnpack { origin: String, cause: io::Error },
    #[error(
        "{origin}: no job could be read; line {}: {}\nA log is plain or gzipped text, in the Standard Workload Format or from `{}`",
        .first.line, .first.cause, sacct::COMMAND
    )]
    Unreadable { origin: String, first: BadRow },
    #[error(
        "{origin}: it has no job with a run time and processors; steps, such as 100.0, do not count"
    )]
    NoJobs { origin: String },
    #[error(
        "{origin}: no job's use could be read; {cause}\nWrite the log with `{}`",
        sacct_use::COMMAND
    )]
    NoUse { origin: String, cause: String },
}

/// The reason why a row of a log is not a job.
#[derive(Debug, thiserror::Error)]
enum RowError {
    #[error("it has {found} of the {expected} fields")]
    TooFewFields { found: usize, expected: usize },
    #[error("its {found} fields do not match the {expected} of the header")]
    Misaligned { found: usize, expected: usize },
    #[error("field {field} is {}, not a number within the limits", shown(.text))]
    NotANumber { field: usize, text: String },
    #[error("it has no time of submission")]
    NoSubmitTime,
    #[error("the header has no column for {0}")]
    MissingColumn(&'static str),
    #[error("sacct cut its resources short, as it does without -P")]
    CutResources,
    #[error("its JobID is missing, or cut short as sacct does without -P")]
    NoWholeId,
    #[error(transparent)]
    Value(#[from] ValueError),
}

/// One job as a log states it. An amount that the log lacks is 0.
struct LoggedJob<'a> {
    /// When the job was first free to start.
    arrives: Time,
    /// How long it then waited, if the log says.
    wait: Option<Seconds>,
    run_time: Seconds,
    time_limit: Seconds,
    /// Processors, bytes of memory and GPUs.
    size: Size,
    account: Option<&'a str>,
    partition: Option<&'a str>,
}

/// Collects jobs into a [`Log`], which refers to accounts and partitions by number.
#[derive(Default)]
struct LogBuilder {
    log: Log,
    names: IndexSet<String>,
}

impl LogBuilder {
    fn number_of(&mut self, name: &str) -> u32 {
        let known = self.names.get_index_of(name);
        known.unwrap_or_else(|| self.names.insert_full(name.to_owned()).0) as u32
    }

    fn add(&mut self, job: &LoggedJob<'_>) {
        let [processors, ..] = job.size;
        if job.run_time == 0 || processors == 0 {
            self.log.unusable += 1;
            return;
        }
        let estimate = if job.time_limit > 0 { job.time_limit } else { job.run_time };
        let entry = Entry {
            arrives: job.arrives,
            runs: job.run_time.min(estimate),
            estimate,
            recorded_wait: job.wait,
            size: job.size,
            account: job.account.map(|name| self.number_of(name)),
            partition: job.partition.map(|name| self.number_of(name)),
        };
        self.log.entries.push(entry);
    }

    fn add_bad_row(&mut self, line: usize, cause: &RowError) {
        self.log.bad_rows += 1;
        if self.log.first_bad_rows.len() < MAX_NAMED_ROWS {
            self.log.first_bad_rows.push(BadRow { line, cause: cause.to_string() });
        }
    }

    fn finish(mut self, origin: String, cluster: &Cluster) -> Result<Log, JobLogError> {
        if self.log.entries.is_empty() {
            return Err(match self.log.first_bad_rows.into_iter().next() {
                Some(first) => JobLogError::Unreadable { origin, first },
                None => JobLogError::NoJobs { origin },
            });
        }
        self.log.entries.stable_sort_by_key(|entry| entry.arrives);
        let names = self.names.iter().map(|name| to_name(name)).collect();
        Ok(Log { origin, names, cluster: cluster.clone(), ..self.log })
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with([';', '#'])
}

/// The limit on size holds for the file, and again for the text that it unpacks to.
pub(super) fn read_text(path: &Path) -> Result<String, JobLogError> {
    let mut bytes = disk::read(path, MAX_BYTES).map_err(|error| cannot("read", path, &error))?;
    if bytes.starts_with(&GZIP_MAGIC) {
        bytes = read_within(MultiGzDecoder::new(&bytes[..]), MAX_BYTES)
            .map_err(|cause| JobLogError::CannotUnpack { origin: shown_path(path), cause })?;
    }
    Ok(TextFile::from_bytes(&bytes).text)
}

/// A log's local times are in the time zone of its cluster, or else in this machine's.
fn zone_of(cluster: &Cluster) -> TimeZone {
    cluster.settings.time_zone.clone().unwrap_or_else(wall_clock::local_zone)
}

/// Reads the use of the jobs in a text. `None` if the text is no output of `sacct`.
pub(super) fn read_use(
    text: &str,
    origin: &str,
    cluster: &Cluster,
) -> Option<Result<JobUse, JobLogError>> {
    // A table of samples may also have columns such as `Cluster` and `User`.
    let only_in_sacct = [Column::JobId, Column::JobIdRaw, Column::TotalCpu, Column::Elapsed];
    rows::has_header_with(text, &only_in_sacct)
        .then(|| sacct_use::read(text, &zone_of(cluster), origin.to_owned()))
}

/// Reads a log that is taken to come from `cluster`.
pub fn read(path: &Path, cluster: &Cluster) -> Result<Log, JobLogError> {
    let text = read_text(path)?;
    let mut builder = LogBuilder::default();
    if rows::has_header_with(&text, Column::ALL) {
        sacct::read(&text, &zone_of(cluster), &mut builder);
    } else {
        swf::read(&text, &mut builder);
    }
    builder.finish(shown_path(path), cluster)
}
