//! `sacct -P`: the jobs that have run.

use crate::language::quantity;
use crate::sources::job_log::Logged;
use crate::sources::slurm::text;
use crate::sources::slurm::text::Row;

const COMMAND: &str =
    "sacct -P -a -X -S DATE -o JobID,Account,Partition,Submit,Start,End,Timelimit,AllocTRES";
const COLUMNS: [&str; 15] = [
    "Submit",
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
];

/// `None` where the job has not got so far.
fn time(row: &Row<'_>, column: &str) -> Result<Option<u64>, String> {
    let read = |text: &str| text.parse().or_else(|_| quantity::clock(text).map(|clock| clock.now));
    let stated = row.get(column).filter(|text| *text != "Unknown");
    stated
        .map(|text| {
            read(text)
                .map(|time| time.min(crate::engine::limits::LAST_TIME))
                .map_err(|error| format!("{column}: {error}"))
        })
        .transpose()
}

fn job<'a>(row: &Row<'a>) -> Result<Logged<'a>, String> {
    let resources = row.get("AllocTRES").or(row.get("ReqTRES")).unwrap_or("");
    let of = |name: &str| {
        resources.split(',').find_map(|item| item.strip_prefix(name)?.strip_prefix('='))
    };
    let processors = of("cpu")
        .or_else(|| ["AllocCPUS", "NCPUS", "ReqCPUS"].iter().find_map(|column| row.get(column)));
    let between =
        time(row, "Start")?.zip(time(row, "End")?).map(|(start, end)| end.saturating_sub(start));
    let elapsed = || {
        row.get("ElapsedRaw")
            .and_then(|raw| raw.parse::<u32>().ok())
            .map(u64::from)
            .or_else(|| text::span(row.get("Elapsed")?))
    };
    Ok(Logged {
        arrives: time(row, "Submit")?.ok_or("it has no time of submission")?,
        runs: if row.has("Start") && row.has("End") { between } else { elapsed() }.unwrap_or(0),
        estimate: row.get("Timelimit").and_then(text::span).unwrap_or(0),
        size: [
            processors.map_or(Ok(0), text::count)?,
            of("mem").map_or(Ok(0), text::size)?,
            text::gpus(resources).unwrap_or(0),
        ],
        account: row.get("Account"),
        partition: row.get("Partition").and_then(|list| list.split(',').next()),
    })
}

/// A step is a part of its job. It has a dot in its id, and neither a partition nor a time limit.
fn is_step(row: &Row<'_>) -> bool {
    match row.get("JobID").or(row.get("JobIDRaw")) {
        Some(id) => id.contains('.'),
        None => ["Partition", "Timelimit"]
            .iter()
            .any(|column| row.has(column) && row.raw(column).trim().is_empty()),
    }
}

pub(in crate::sources) fn read<'a>(
    text: &'a str,
    add: &mut impl FnMut(Logged<'a>),
) -> Result<(), String> {
    if !text.to_ascii_lowercase().contains("submit") {
        return Err(format!("it has no column Submit; use `{COMMAND}`"));
    }
    for row in text::table(text, &COLUMNS, 1, COMMAND)? {
        if !is_step(&row) {
            add(job(&row).map_err(|error| format!("line {}: {error}", row.line))?);
        }
    }
    Ok(())
}
