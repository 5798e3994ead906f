//! Reads the Standard Workload Format, which has a line of 18 numbers for each job.

use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::engine::model::limits::{COUNT, LAST_TIME};
use crate::sources::job_log::{LogBuilder, LoggedJob, RowError, is_comment};

const FIELDS: usize = 18;

// The fields that are read, numbered from 1 as in the format's definition.
const JOB_NUMBER: usize = 1;
const SUBMIT_TIME: usize = 2;
const WAIT_TIME: usize = 3;
const RUN_TIME: usize = 4;
const ALLOCATED_PROCESSORS: usize = 5;
const REQUESTED_PROCESSORS: usize = 8;
const REQUESTED_TIME: usize = 9;
const STATUS: usize = 11;
const USER_ID: usize = 12;
const GROUP_ID: usize = 13;

/// A line with one of these statuses is one run of a job that was preempted.
const PARTIAL_STATUSES: [&str; 3] = ["2", "3", "4"];

struct Line<'a> {
    job_number: &'a str,
    is_partial: bool,
    job: LoggedJob<'a>,
}

fn parse_line(text: &str) -> Result<Line<'_>, RowError> {
    let fields: Vec<_> = text.split_whitespace().collect();
    if fields.len() < REQUESTED_TIME {
        return Err(RowError::TooFewFields { found: fields.len(), expected: FIELDS });
    }
    let number = |field: usize| {
        let text = fields[field - 1];
        match text.parse::<f64>() {
            // The format writes -1 for a value that is not known.
            Ok(value) if value.is_finite() && value <= LAST_TIME as f64 => {
                Ok((value >= 0.0).then_some(value as u64))
            }
            Ok(_) | Err(_) => Err(RowError::NotANumber { field, text: text.to_owned() }),
        }
    };
    let id = |field: usize| {
        fields.get(field - 1).copied().filter(|text| text.parse::<u64>().is_ok_and(|id| id > 0))
    };
    let is_partial = fields.get(STATUS - 1).is_some_and(|status| PARTIAL_STATUSES.contains(status));
    let arrives = match number(SUBMIT_TIME)? {
        Some(time) => time,
        // Only the first run of a job has a time of submission.
        None if is_partial => 0,
        None => return Err(RowError::NoSubmitTime),
    };
    let allocated = number(ALLOCATED_PROCESSORS)?;
    let processors = number(REQUESTED_PROCESSORS)?.filter(|&count| count > 0).or(allocated);
    let job = LoggedJob {
        arrives,
        wait: number(WAIT_TIME)?,
        run_time: number(RUN_TIME)?.unwrap_or(0),
        time_limit: number(REQUESTED_TIME)?.unwrap_or(0),
        size: [processors.unwrap_or(0).min(COUNT), 0, 0],
        account: id(GROUP_ID).or(id(USER_ID)),
        partition: None,
    };
    Ok(Line { job_number: fields[JOB_NUMBER - 1], is_partial, job })
}

/// The size of the machine, from a comment such as `; MaxProcs: 100`.
fn stated_processors(comment: &str) -> Option<u64> {
    let (_, value) = comment.split_once("MaxProcs:")?;
    value.split_whitespace().next()?.parse().ok().filter(|count| (1..=COUNT).contains(count))
}

/// A job that was preempted has a line for each run, and may have another for the whole job. Its
/// runs are added up, and count only if there is no such line.
pub(super) fn read(text: &str, builder: &mut LogBuilder) {
    let mut whole_jobs = Vec::new();
    let mut preempted = IndexMap::<&str, LoggedJob<'_>>::new();
    for (line, content) in (1..).zip(text.lines()) {
        if is_comment(content) || content.trim().is_empty() {
            builder.log.processors = builder.log.processors.max(stated_processors(content));
            continue;
        }
        match parse_line(content) {
            Ok(Line { job_number, is_partial: false, job }) => {
                whole_jobs.push(job_number);
                builder.add(&job);
            }
            Ok(Line { job_number, is_partial: true, job }) => match preempted.entry(job_number) {
                Entry::Occupied(mut entry) => {
                    let whole = entry.get_mut();
                    whole.run_time = (whole.run_time + job.run_time).min(LAST_TIME);
                }
                Entry::Vacant(entry) => {
                    entry.insert(job);
                }
            },
            Err(cause) => builder.add_bad_row(line, &cause),
        }
    }
    for job_number in whole_jobs {
        preempted.swap_remove(job_number);
    }
    for job in preempted.values() {
        builder.add(job);
    }
}
