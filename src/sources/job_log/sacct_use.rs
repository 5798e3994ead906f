//! Reads how much of their CPUs and memory the jobs in a `sacct` log used, as `seff` works it out.
//!
//! A job's own row has its owner, its size and its CPU time. Memory is only in the rows of its
//! steps, such as `100.batch`, which have no user.

use std::collections::HashMap;

use crate::engine::model::limits::SIZE;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{Bytes, Seconds};
use crate::language::ValueError;
use crate::language::number::Number;
use crate::sort::StableSort;
use crate::sources::job_log::layout::Column::{self, *};
use crate::sources::job_log::layout::Row;
use crate::sources::job_log::sacct::{
    check_size_columns, duration, first_of, size, time, time_between,
};
use crate::sources::job_log::{JobLogError, MAX_NAMED_ROWS, RowError, rows};
use crate::sources::names::to_name;
use crate::sources::slurm::values;
use crate::usage::{Efficiency, JobTotals, JobUse};

pub(super) const COMMAND: &str = "sacct -P -a -S DATE -o JobID,User,Account,State,Start,Elapsed,AllocTRES,TotalCPU,NTasks,MaxRSS,TRESUsageInTot";

/// The states of a job whose use is not all in the log yet.
const UNFINISHED: [&str; 4] = ["RUNNING", "SUSPENDED", "R", "S"];

/// A job's own row.
struct Job<'a> {
    account: Option<&'a str>,
    user: Option<&'a str>,
    /// Tells apart the runs of a requeued job, and the jobs that have had the same ID.
    times: [Option<&'a str>; 2],
    has_ended: bool,
    elapsed: Seconds,
    cpus: u64,
    memory: Bytes,
    used: Used,
}

/// The use that one row states, or that of several steps together.
#[derive(Clone, Copy, Default)]
struct Used {
    cpu_milliseconds: u64,
    peak_memory: Option<Bytes>,
}

/// One run of a job. Its steps may come before its own row.
#[derive(Default)]
struct Run<'a> {
    job: Option<Job<'a>>,
    /// The ID and the use of each step. Of a step that is listed twice, the later row counts.
    steps: Vec<(&'a str, Used)>,
}

/// Reads `[days-][hours:]minutes:seconds[.fraction]` as milliseconds.
fn cpu_time(text: &str) -> Result<u64, ValueError> {
    let read = || {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let (milliseconds, _) = Number::parse(&format!("0.{fraction}"))?.times(1000)?;
        (values::duration(whole)? * 1000).checked_add(milliseconds)
    };
    read().ok_or_else(|| ValueError::malformed(text, "a CPU time such as 12:34.567 or 1-02:03:04"))
}

/// Unlike the memory that a job asks for, the memory that it used is in bytes if it has no unit.
fn used_memory(text: &str) -> Result<Bytes, ValueError> {
    if text.ends_with(|c: char| c.is_ascii_digit()) {
        values::size(&format!("{text}B"))
    } else {
        values::size(text)
    }
}

/// The sum of the peaks of a step's tasks. Without that sum, each task counts as the largest.
fn peak_memory(row: &Row<'_, '_>) -> Result<Option<Bytes>, ValueError> {
    let list = row.get(TresUsageInTot).filter(|list| !list.ends_with('+')).unwrap_or("");
    let peak = match list.split(',').find_map(|item| item.strip_prefix("mem=")) {
        Some(text) => Some(used_memory(text).map_err(|error| error.at("TRESUsageInTot"))?),
        None => {
            let tasks = first_of(row, &[Ntasks], &values::count)?.unwrap_or(1).max(1);
            first_of(row, &[MaxRss], &used_memory)?.map(|one| one.saturating_mul(tasks).min(SIZE))
        }
    };
    // Slurm writes 0 for a step that ended before its first sample.
    Ok(peak.filter(|&peak| peak > 0))
}

fn check_columns(row: &Row<'_, '_>) -> Result<(), RowError> {
    let has_any = |columns: &[Column]| columns.iter().any(|&column| row.has(column));
    if !has_any(&[JobId, JobIdRaw]) {
        Err(RowError::MissingColumn("JobID"))
    } else if !has_any(&[TotalCpu, MaxRss, TresUsageInTot]) {
        Err(RowError::MissingColumn("TotalCPU or MaxRSS"))
    } else {
        check_size_columns(row)
    }
}

fn job<'a>(row: &Row<'_, 'a>, used: Used, zone: &TimeZone) -> Result<Job<'a>, RowError> {
    let [cpus, memory, _] = size(row)?;
    let elapsed = match duration(row, &[ElapsedRaw, Elapsed])? {
        Some(elapsed) => elapsed,
        None => {
            let times = time(row, Start, zone)?.zip(time(row, End, zone)?);
            times.map_or(0, |(start, end)| time_between(start, end))
        }
    };
    let has_ended = match row.get(State) {
        Some(state) => !UNFINISHED.contains(&state),
        None => !row.has(End) || row.get(End).is_some(),
    };
    Ok(Job {
        account: row.get(Account),
        user: row.get(User),
        times: [Submit, Start].map(|column| row.get(column)),
        has_ended,
        elapsed,
        cpus,
        memory,
        used,
    })
}

impl Run<'_> {
    /// The job's CPU time is the sum of its steps', and its memory that of its largest step.
    fn totals(&mut self) -> Option<JobTotals> {
        let job = self.job.as_ref()?;
        self.steps.reverse();
        self.steps.stable_sort_by_key(|&(id, _)| id);
        self.steps.dedup_by_key(|&mut (id, _)| id);
        let steps = self.steps.iter().map(|&(_, used)| used);
        let peak = steps.clone().chain([job.used]).filter_map(|used| used.peak_memory).max();
        let cpu_time = match job.used.cpu_milliseconds {
            0 => steps.map(|used| used.cpu_milliseconds).fold(0, u64::saturating_add),
            stated => stated,
        };
        Some(job.totals(cpu_time, peak))
    }
}

impl Job<'_> {
    fn totals(&self, cpu_milliseconds: u64, peak: Option<Bytes>) -> JobTotals {
        let for_whole_run = |amount: u64| u128::from(amount) * u128::from(self.elapsed);
        // sacct writes a CPU time of 0 where it has no figures, as with `-X`.
        let cpu_time = (cpu_milliseconds > 0 || peak.is_some()).then_some(cpu_milliseconds.into());
        JobTotals {
            jobs: 1,
            cpu: Efficiency::of_job(1000 * for_whole_run(self.cpus), cpu_time),
            memory: Efficiency::of_job(for_whole_run(self.memory), peak.map(for_whole_run)),
        }
    }
}

/// A job's cluster and ID.
type Key<'a> = (Option<&'a str>, &'a str);

/// The runs of a log, each once.
#[derive(Default)]
struct Runs<'a> {
    all: Vec<Run<'a>>,
    /// The indexes in `all` of the run that each ID last stood for, and of each run by its times.
    latest: HashMap<Key<'a>, usize>,
    by_times: HashMap<(Key<'a>, [Option<&'a str>; 2]), usize>,
    lacks_task_counts: bool,
    has_cpu_times: bool,
}

impl<'a> Runs<'a> {
    fn new_run(&mut self) -> usize {
        self.all.push(Run::default());
        self.all.len() - 1
    }

    fn add_step(&mut self, key: Key<'a>, id: &'a str, used: Used) {
        let index = self.latest.get(&key).copied().unwrap_or_else(|| self.new_run());
        self.latest.insert(key, index);
        self.all[index].steps.push((id, used));
    }

    fn add_job(&mut self, key: Key<'a>, job: Job<'a>) {
        // One output may show a job as pending, and the next as finished.
        let is_unstarted =
            |&index: &usize| self.all[index].job.as_ref().is_none_or(|job| job.elapsed == 0);
        let known = self.by_times.get(&(key, job.times)).copied();
        let known = known.or(self.latest.get(&key).copied().filter(is_unstarted));
        let index = known.unwrap_or_else(|| self.new_run());
        self.latest.insert(key, index);
        self.by_times.insert((key, job.times), index);
        let progress = |job: &Job<'_>| (job.elapsed, job.has_ended);
        let run = &mut self.all[index];
        if run.job.as_ref().is_none_or(|earlier| progress(&job) >= progress(earlier)) {
            run.job = Some(job);
        }
    }

    fn add_row(&mut self, row: &Row<'_, 'a>, zone: &TimeZone) -> Result<(), RowError> {
        check_columns(row)?;
        let id = row.get(JobId).or(row.get(JobIdRaw)).unwrap_or("");
        let used = Used {
            cpu_milliseconds: first_of(row, &[TotalCpu], &cpu_time)?.unwrap_or(0),
            peak_memory: peak_memory(row)?,
        };
        let cluster = row.get(Cluster);
        if let Some((job, step)) = id.split_once('.') {
            let may_have_tasks = step.starts_with(|c: char| c.is_ascii_digit());
            self.lacks_task_counts |=
                may_have_tasks && !row.has(Ntasks) && !row.has(TresUsageInTot);
            self.add_step((cluster, job), id, used);
        } else if id.is_empty() || id.ends_with('+') {
            return Err(RowError::NoWholeId);
        } else {
            self.add_job((cluster, id), job(row, used, zone)?);
        }
        self.has_cpu_times |= row.has(TotalCpu);
        Ok(())
    }
}

pub(super) fn read(text: &str, zone: &TimeZone, origin: String) -> Result<JobUse, JobLogError> {
    let mut runs = Runs::default();
    let mut log = JobUse::default();
    rows::read(text, &mut |row| runs.add_row(row, zone), &mut |line, cause| {
        log.bad_rows += 1;
        if log.first_bad_rows.len() < MAX_NAMED_ROWS {
            log.first_bad_rows.push((line, cause.to_string()));
        }
    });
    for mut run in runs.all {
        let (Some(mut totals), Some(job)) = (run.totals(), &run.job) else { continue };
        if job.elapsed == 0 || job.cpus == 0 {
            log.never_ran += 1;
        } else if job.has_ended {
            if !runs.has_cpu_times {
                totals.cpu = Efficiency::default();
            }
            log.add(job.account.map(to_name), job.user.map(to_name), totals);
        } else {
            log.unfinished += 1;
        }
    }
    if log.all.cpu.jobs == 0 && log.all.memory.jobs == 0 {
        let cause = match log.first_bad_rows.first() {
            Some((line, cause)) => format!("line {line}: {cause}"),
            None if log.all.jobs == 0 => "no job in it has run and ended".into(),
            None => "its jobs have no CPU time or memory; sacct leaves them out with -X, and \
                     Slurm measures memory only with a JobAcctGatherType"
                .into(),
        };
        return Err(JobLogError::NoUse { origin, cause });
    }
    log.origin = origin;
    log.lacks_task_counts = runs.lacks_task_counts;
    Ok(log)
}
