//! Reads a log of past jobs for `replay`, in the Standard Workload Format (SWF) or as `sacct -P`
//! prints it.

use std::path::Path;

use indexmap::IndexSet;

use crate::engine::model::limits::{COUNT, LAST_TIME};
use crate::engine::model::units::{Seconds, Time};
use crate::file::disk::shown_path;
use crate::file::{FileError, TextFile};
use crate::language::text::shown;
use crate::plan::replay::{Entry, Log, Size};
use crate::sort::StableSort;
use crate::sources::input::MAX_BYTES;
use crate::sources::names::to_name;
use crate::sources::slurm::{OutputError, accounting};

// The fields of an SWF line that are read, numbered from 1 as in the format's definition.
const SUBMIT_TIME: usize = 2;
const RUN_TIME: usize = 4;
const ALLOCATED_PROCESSORS: usize = 5;
const REQUESTED_PROCESSORS: usize = 8;
const REQUESTED_TIME: usize = 9;
const USER_ID: usize = 12;
const GROUP_ID: usize = 13;

/// `origin` is the log's path, as it is shown.
#[derive(Debug, thiserror::Error)]
pub enum JobLogError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{origin} is compressed; unpack it with gunzip first")]
    Compressed { origin: String },
    #[error(
        "{origin}: line {line}: {cause}; a log is in the Standard Workload Format, or from `sacct -P`"
    )]
    Swf { origin: String, line: usize, cause: SwfError },
    #[error("{origin}: {cause}")]
    Sacct { origin: String, cause: OutputError },
    #[error("{origin}: it has no job with a run time and processors")]
    NoJobs { origin: String },
}

/// The reason why a line is not a job in the Standard Workload Format.
#[derive(Debug, thiserror::Error)]
pub enum SwfError {
    #[error("it has {0} of the 18 fields")]
    TooFewFields(usize),
    #[error("field {field} is {}, not a number within the limits", shown(.text))]
    NotANumber { field: usize, text: String },
}

/// One job as a log states it. A value that the log lacks is 0.
pub struct LoggedJob<'a> {
    pub submitted: Time,
    pub run_time: Seconds,
    pub time_limit: Seconds,
    /// Processors, bytes of memory and GPUs.
    pub size: Size,
    pub account: Option<&'a str>,
    pub partition: Option<&'a str>,
}

fn swf_job(line: &str) -> Result<LoggedJob<'_>, SwfError> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let number = |field: usize| {
        let text = *fields.get(field - 1).ok_or(SwfError::TooFewFields(fields.len()))?;
        match text.parse::<f64>() {
            // The format writes -1 for a value that is not known.
            Ok(value) if value.is_finite() && value <= LAST_TIME as f64 => {
                Ok(value.max(0.0) as u64)
            }
            Ok(_) | Err(_) => Err(SwfError::NotANumber { field, text: text.to_owned() }),
        }
    };
    let id = |field: usize| {
        fields.get(field - 1).copied().filter(|text| text.parse::<u64>().is_ok_and(|id| id > 0))
    };
    let submitted = number(SUBMIT_TIME)?;
    let run_time = number(RUN_TIME)?;
    let allocated = number(ALLOCATED_PROCESSORS)?;
    let requested = number(REQUESTED_PROCESSORS)?;
    let processors = if requested > 0 { requested } else { allocated };
    Ok(LoggedJob {
        submitted,
        run_time,
        time_limit: number(REQUESTED_TIME)?,
        size: [processors.min(COUNT), 0, 0],
        account: id(GROUP_ID).or(id(USER_ID)),
        partition: None,
    })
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

    fn add(&mut self, job: LoggedJob<'_>) {
        let [processors, ..] = job.size;
        if job.run_time == 0 || processors == 0 {
            self.log.unusable += 1;
            return;
        }
        let estimate = if job.time_limit > 0 { job.time_limit } else { job.run_time };
        let entry = Entry {
            arrives: job.submitted,
            runs: job.run_time.min(estimate),
            estimate,
            size: job.size,
            account: job.account.map(|name| self.number_of(name)),
            partition: job.partition.map(|name| self.number_of(name)),
        };
        self.log.entries.push(entry);
    }

    fn finish(mut self, origin: String) -> Result<Log, JobLogError> {
        if self.log.entries.is_empty() {
            return Err(JobLogError::NoJobs { origin });
        }
        self.log.entries.stable_sort_by_key(|entry| entry.arrives);
        let names = self.names.iter().map(|name| to_name(name)).collect();
        Ok(Log { origin, names, ..self.log })
    }
}

pub fn read(path: &Path) -> Result<Log, JobLogError> {
    let origin = shown_path(path);
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        return Err(JobLogError::Compressed { origin });
    }
    let text = TextFile::read(path, MAX_BYTES)?.text;
    let is_data = |(_, line): &(usize, &str)| !line.is_empty() && !line.starts_with([';', '#']);
    let data_lines = || (1..).zip(text.lines().map(str::trim)).filter(is_data);
    let is_from_sacct = data_lines().take(3).any(|(_, line)| line.contains('|'));

    let mut builder = LogBuilder::default();
    if is_from_sacct {
        if let Err(cause) = accounting::read(&text, &mut |job| builder.add(job)) {
            return Err(JobLogError::Sacct { origin, cause });
        }
    } else {
        for (line, content) in data_lines() {
            match swf_job(content) {
                Ok(job) => builder.add(job),
                Err(cause) => return Err(JobLogError::Swf { origin, line, cause }),
            }
        }
    }
    builder.finish(origin)
}
