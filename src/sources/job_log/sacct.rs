//! Reads the output of `sacct`, which lists the jobs that have run. A site's log is often several
//! outputs in one file, so headers and jobs may come again.

use std::collections::HashMap;

use crate::engine::model::limits::{COUNT, SIZE};
use crate::engine::model::slurm::request::FOR_EVER;
use crate::engine::model::spec::Keyword;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{Bytes, DAY, Seconds, Time};
use crate::language::ValueError;
use crate::language::sbatch::values as sbatch;
use crate::plan::replay::Size;
use crate::sources::job_log::layout::Column::{self, *};
use crate::sources::job_log::layout::Row;
use crate::sources::job_log::{LogBuilder, LoggedJob, RowError, rows};
use crate::sources::slurm::values;

pub(super) const COMMAND: &str = "sacct -P -a -X -S DATE -o JobID,Account,Partition,Submit,Eligible,Start,End,Elapsed,Timelimit,AllocTRES";

/// Slurm plans for a job that has no time limit to run this long.
const UNLIMITED_ESTIMATE: Seconds = 365 * DAY;
/// The clocks go back by this much when daylight saving ends.
const HOUR: Seconds = 3600;

/// Slurm reuses IDs, so a job is known by its cluster and its time of submission too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct JobKey<'a> {
    cluster: Option<&'a str>,
    id: &'a str,
    submitted: Time,
}

/// One row: a job, or one run of a job that was requeued.
struct Run<'a> {
    key: Option<JobKey<'a>>,
    start: Option<Time>,
    /// The job had not ended when the row was printed.
    is_running: bool,
    job: LoggedJob<'a>,
}

/// Parses the first of these columns that has a value.
pub(super) fn first_of<T>(
    row: &Row<'_, '_>,
    columns: &[Column],
    parse: &dyn Fn(&str) -> Result<T, ValueError>,
) -> Result<Option<T>, ValueError> {
    let stated = columns.iter().find_map(|&column| Some((column, row.get(column)?)));
    stated.map(|(column, text)| parse(text).map_err(|error| error.at(column.word()))).transpose()
}

pub(super) fn time(
    row: &Row<'_, '_>,
    column: Column,
    zone: &TimeZone,
) -> Result<Option<Time>, ValueError> {
    first_of(row, &[column], &|text| {
        values::time(text, zone)
            .ok_or_else(|| ValueError::malformed(text, "a time such as 2026-01-01T08:00:00"))
    })
}

pub(super) fn duration(
    row: &Row<'_, '_>,
    columns: &[Column],
) -> Result<Option<Seconds>, ValueError> {
    first_of(row, columns, &|text| {
        values::duration(text)
            .ok_or_else(|| ValueError::malformed(text, "a duration such as 1-12:00:00"))
    })
}

/// A bare number is minutes in both columns.
fn time_limit(row: &Row<'_, '_>) -> Result<Option<Seconds>, ValueError> {
    first_of(row, &[Timelimit, TimelimitRaw], &|text| {
        if text.eq_ignore_ascii_case("Partition_Limit") { Ok(FOR_EVER) } else { sbatch::time(text) }
    })
}

/// Reads `ReqMem`. Before Slurm 21.08 it is for each CPU or each node, as in `4Gc` or `60Gn`. Some
/// later versions write `0?`.
fn requested_memory(text: &str, cpus: u64, nodes: u64) -> Result<Bytes, ValueError> {
    let (size, count) = match (text.strip_suffix('c'), text.strip_suffix('n')) {
        (Some(size), _) => (size, cpus),
        (_, Some(size)) => (size, nodes),
        (None, None) => (text.trim_end_matches('?'), 1),
    };
    Ok(values::size(size)?.saturating_mul(count).min(SIZE))
}

/// The amounts that the job was given, or else those that it asked for.
pub(super) fn size(row: &Row<'_, '_>) -> Result<Size, RowError> {
    let [given, asked] = [AllocTres, ReqTres].map(|column| row.get(column).unwrap_or(""));
    if given.ends_with('+') || asked.ends_with('+') {
        return Err(RowError::CutResources);
    }
    let amount = |list: &str, name: &str, parse: fn(&str) -> Result<u64, ValueError>| {
        let text = list.split(',').find_map(|item| item.strip_prefix(name)?.strip_prefix('='));
        text.map(|text| parse(text).map_err(|error| error.at(name))).transpose()
    };
    let count = |name: &str, given_columns: &[Column], asked_column: Column| {
        let stated = [
            amount(given, name, values::count)?,
            first_of(row, given_columns, &values::count)?,
            amount(asked, name, values::count)?,
            first_of(row, &[asked_column], &values::count)?,
        ];
        Ok::<_, ValueError>(stated.into_iter().flatten().find(|&count| count > 0))
    };
    let cpus = count("cpu", &[AllocCpus, Ncpus], ReqCpus)?.unwrap_or(0);
    let nodes = count("node", &[AllocNodes, Nnodes], ReqNodes)?.unwrap_or(1);
    let memory = match amount(given, "mem", values::size)?.or(amount(asked, "mem", values::size)?) {
        Some(bytes) => Some(bytes),
        None => first_of(row, &[ReqMem], &|text| requested_memory(text, cpus, nodes))?,
    };
    let gpus = values::gpus(given)
        .or_else(|| values::gpus(asked))
        .or_else(|| values::gpus(row.get(AllocGres)?))
        .or_else(|| Some(values::gpus(row.get(ReqGres)?)?.saturating_mul(nodes).min(COUNT)));
    Ok([cpus, memory.unwrap_or(0), gpus.unwrap_or(0)])
}

/// An end that seems to come up to an hour before its start is after the clocks went back.
pub(super) fn time_between(start: Time, end: Time) -> Seconds {
    end.checked_sub(start).unwrap_or_else(|| (end + HOUR).saturating_sub(start))
}

/// Whether a row is a step within a job. A step has a dot in its ID, and has neither a partition
/// nor a time limit.
fn is_step(row: &Row<'_, '_>) -> bool {
    match row.get(JobId).or(row.get(JobIdRaw)) {
        Some(id) => id.contains('.'),
        None => [Partition, Timelimit, TimelimitRaw].into_iter().any(|column| row.is_blank(column)),
    }
}

/// Checks that the log says how large its jobs were, and how long they ran.
pub(super) fn check_size_columns(row: &Row<'_, '_>) -> Result<(), RowError> {
    let has_any = |columns: &[Column]| columns.iter().any(|&column| row.has(column));
    let missing = if !(has_any(&[Elapsed, ElapsedRaw]) || (row.has(Start) && row.has(End))) {
        "Elapsed, nor for Start and End"
    } else if !has_any(&[AllocTres, ReqTres, AllocCpus, Ncpus, ReqCpus]) {
        "AllocTRES or AllocCPUS"
    } else {
        return Ok(());
    };
    Err(RowError::MissingColumn(missing))
}

/// Returns `None` for a step.
fn run<'a>(row: &Row<'_, 'a>, zone: &TimeZone) -> Result<Option<Run<'a>>, RowError> {
    if !row.has(Submit) && !row.has(Eligible) {
        return Err(RowError::MissingColumn("Submit"));
    }
    check_size_columns(row)?;
    let submitted = time(row, Submit, zone)?;
    if is_step(row) {
        return Ok(None);
    }
    let end = time(row, End, zone)?;
    let mut start = time(row, Start, zone)?;
    // Until a job is eligible, it is held or waits for another job, and not for room.
    let planned = duration(row, &[Planned, Reserved])?;
    let eligible = time(row, Eligible, zone)?.or_else(|| start?.checked_sub(planned?));
    let mut arrives = submitted.max(eligible).ok_or(RowError::NoSubmitTime)?;

    // Elapsed leaves out the time for which the job was suspended.
    let elapsed = duration(row, &[ElapsedRaw, Elapsed])?;
    let suspended = duration(row, &[Suspended])?.unwrap_or(0);
    let run_time = elapsed.or_else(|| Some(time_between(start?, end?).saturating_sub(suspended)));
    if !row.has(Start) {
        start = end.zip(elapsed).and_then(|(end, elapsed)| end.checked_sub(elapsed + suspended));
    }
    if let Some(start) = &mut start
        && *start < arrives
    {
        *start = zone.repeat_of(*start);
        arrives = arrives.min(*start);
    }

    // Without -P, sacct cuts a long ID short, and ends it with a plus.
    let id = row.get(JobId).or(row.get(JobIdRaw)).filter(|id| !id.ends_with('+'));
    let cluster = row.get(Cluster);
    Ok(Some(Run {
        key: id.map(|id| JobKey { cluster, id, submitted: submitted.unwrap_or(arrives) }),
        start,
        is_running: start.is_some() && row.has(End) && end.is_none(),
        job: LoggedJob {
            arrives,
            wait: start.map(|start| start - arrives),
            run_time: run_time.unwrap_or(0),
            time_limit: time_limit(row)?.unwrap_or(0),
            size: size(row)?,
            account: row.get(Account),
            partition: row.get(Partition).and_then(|list| list.split(',').next()),
        },
    }))
}

/// The runs of a log, each once.
#[derive(Default)]
struct Runs<'a> {
    all: Vec<Run<'a>>,
    /// The indexes in `all` of the latest run of each job, and of each run by its start.
    latest: HashMap<JobKey<'a>, usize>,
    by_start: HashMap<(JobKey<'a>, Option<Time>), usize>,
    repeats: u64,
}

impl<'a> Runs<'a> {
    fn add(&mut self, mut run: Run<'a>) {
        let Some(key) = run.key else { return self.all.push(run) };
        let latest = self.latest.get(&key).copied();
        // One output may show a job as pending or running, and the next as finished.
        let pending = latest.filter(|&index| run.start.and(self.all[index].start).is_none());
        if let Some(index) = self.by_start.get(&(key, run.start)).copied().or(pending) {
            self.repeats += 1;
            let progress = |run: &Run<'_>| (run.start.is_some(), !run.is_running, run.job.run_time);
            if progress(&run) > progress(&self.all[index]) {
                self.by_start.insert((key, run.start), index);
                self.all[index] = run;
            }
            return;
        }
        // A job that runs again, or that `sacct -T` cut in two, did not wait during its earlier
        // run.
        if let Some(earlier) = latest.map(|index| &self.all[index])
            && let (Some(earlier_start), Some(start)) = (earlier.start, run.start)
            && earlier_start < start
        {
            let earlier_end = earlier_start + earlier.job.run_time;
            run.job.arrives = earlier_end.clamp(run.job.arrives, start);
            run.job.wait = Some(start - run.job.arrives);
        }
        self.latest.insert(key, self.all.len());
        self.by_start.insert((key, run.start), self.all.len());
        self.all.push(run);
    }

    /// A job that is still running counts for its elapsed time, or else until the log's last event.
    fn finish(self, builder: &mut LogBuilder) {
        let last_event = |run: &Run<'_>| run.start.unwrap_or(run.job.arrives) + run.job.run_time;
        let end_of_log = self.all.iter().map(last_event).max().unwrap_or(0);
        builder.log.repeats = self.repeats;
        for Run { start, is_running, mut job, .. } in self.all {
            if is_running && job.run_time == 0 {
                job.run_time = start.map_or(0, |start| end_of_log - start);
            }
            if job.time_limit >= FOR_EVER {
                job.time_limit = job.run_time.max(UNLIMITED_ESTIMATE);
            }
            builder.log.unfinished += u64::from(is_running && job.run_time > 0);
            builder.add(&job);
        }
    }
}

pub(super) fn read(text: &str, zone: &TimeZone, builder: &mut LogBuilder) {
    let mut runs = Runs::default();
    let mut lacks_eligible = false;
    let mut has_use = false;
    rows::read(
        text,
        &mut |row| {
            if let Some(run) = run(row, zone)? {
                runs.add(run);
            }
            lacks_eligible |= ![Eligible, Planned, Reserved].iter().any(|&column| row.has(column));
            has_use |= row.get(MaxRss).is_some()
                || row.get(TotalCpu).is_some_and(|time| time.contains(|c| matches!(c, '1'..='9')));
            Ok(())
        },
        &mut |line, cause| builder.add_bad_row(line, cause),
    );
    builder.log.counts_holds_as_waits = lacks_eligible;
    builder.log.has_use = has_use;
    runs.finish(builder);
}
