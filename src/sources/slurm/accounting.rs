//! Parses the output of `sacct -P`, which lists the jobs that have run, as a log to replay.

use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::units::{Seconds, Time};
use crate::language::{ValueError, quantity};
use crate::sources::job_log::LoggedJob;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::table::{Row, Table};
use crate::sources::slurm::values;

const TABLE: Table = Table {
    command: "sacct -P -a -X -S DATE -o JobID,Account,Partition,Submit,Start,End,Timelimit,AllocTRES",
    required: &["Submit"],
    optional: &[
        "JobID",
        "JobIDRaw",
        "Account",
        "Partition",
        "Start",
        "End",
        "Elapsed",
        "ElapsedRaw",
        "Timelimit",
        "AllocTRES",
        "ReqTRES",
        "AllocCPUS",
        "NCPUS",
        "ReqCPUS",
    ],
};

/// Reads a date, or a number of seconds since 1970. It is `None` if the job has not reached that
/// point.
fn time(row: &Row<'_>, column: &str) -> Result<Option<Time>, ValueError> {
    let Some(text) = row.get(column).filter(|text| *text != "Unknown") else { return Ok(None) };
    let time = match text.parse() {
        Ok(seconds) => seconds,
        Err(_) => quantity::clock(text).map_err(|error| error.at(column))?.now,
    };
    Ok(Some(time.min(LAST_TIME)))
}

/// How long a job ran, or `None` if it has not ended.
fn run_time(row: &Row<'_>) -> Result<Option<Seconds>, ValueError> {
    let start_and_end = time(row, "Start")?.zip(time(row, "End")?);
    if row.has("Start") && row.has("End") {
        return Ok(start_and_end.map(|(start, end)| end.saturating_sub(start)));
    }
    let seconds = row.get("ElapsedRaw").and_then(|text| text.parse::<u32>().ok());
    Ok(seconds.map(u64::from).or_else(|| values::duration(row.get("Elapsed")?)))
}

fn job<'a>(row: &Row<'a>) -> Result<LoggedJob<'a>, OutputError> {
    let tres = row.get("AllocTRES").or(row.get("ReqTRES")).unwrap_or("");
    let amount_of =
        |name: &str| tres.split(',').find_map(|item| item.strip_prefix(name)?.strip_prefix('='));
    let cpus =
        amount_of("cpu").or(row.get("AllocCPUS")).or(row.get("NCPUS")).or(row.get("ReqCPUS"));
    Ok(LoggedJob {
        run_time: run_time(row)?.unwrap_or(0),
        submitted: time(row, "Submit")?.ok_or(OutputError::NoSubmitTime)?,
        time_limit: row.get("Timelimit").and_then(values::duration).unwrap_or(0),
        size: [
            cpus.map_or(Ok(0), values::count)?,
            amount_of("mem").map_or(Ok(0), values::size)?,
            values::gpus(tres).unwrap_or(0),
        ],
        account: row.get("Account"),
        partition: row.get("Partition").and_then(|list| list.split(',').next()),
    })
}

/// Whether a row is a step within a job. A step has a dot in its ID, and has neither a partition
/// nor a time limit.
fn is_step(row: &Row<'_>) -> bool {
    let is_blank = |column| row.has(column) && row.raw(column).trim().is_empty();
    match row.get("JobID").or(row.get("JobIDRaw")) {
        Some(id) => id.contains('.'),
        None => is_blank("Partition") || is_blank("Timelimit"),
    }
}

/// Calls `add` with each job of the table.
pub fn read<'a>(text: &'a str, add: &mut dyn FnMut(LoggedJob<'a>)) -> Result<(), OutputError> {
    // The header is found by this column, so without this check the error would be that there is
    // none.
    if !text.to_ascii_lowercase().contains("submit") {
        return Err(OutputError::MissingColumn { column: "Submit", command: TABLE.command });
    }
    for row in TABLE.parse(text)? {
        if !is_step(&row) {
            add(job(&row).map_err(|error| error.at_line(row.line))?);
        }
    }
    Ok(())
}
