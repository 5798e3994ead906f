//! A log of jobs to replay: in the Standard Workload Format, or from `sacct -P`.

use std::path::Path;

use indexmap::IndexSet;

use crate::engine::Name;
use crate::engine::limits::{COUNT, LAST_TIME};
use crate::engine::units::Seconds;
use crate::file::TextFile;
use crate::file::disk::shown_path;
use crate::language::text::shown;
use crate::plan::replay::{Entry, Log, Size};
use crate::sources::slurm::accounting;
use crate::sources::{MOST_BYTES, label};

/// One job as a log has it. What is 0 is absent.
pub(super) struct Logged<'a> {
    pub arrives: Seconds,
    pub runs: Seconds,
    pub estimate: Seconds,
    pub size: Size,
    pub account: Option<&'a str>,
    pub partition: Option<&'a str>,
}

/// The fields that are read, counted from 1.
const FIELDS: [usize; 5] = [2, 4, 5, 8, 9];

fn standard(line: &str) -> Result<Logged<'_>, String> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let mut figures = [0; FIELDS.len()];
    for (figure, number) in figures.iter_mut().zip(FIELDS) {
        let text = fields
            .get(number - 1)
            .ok_or_else(|| format!("it has {} of the 18 fields", fields.len()))?;
        let value = text
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite() && *value <= LAST_TIME as f64);
        *figure = value
            .ok_or_else(|| {
                format!("field {number} is {}, not a number within the limits", shown(text))
            })?
            .max(0.0) as u64;
    }
    let [arrives, runs, allocated, requested, estimate] = figures;
    let known = |number: usize| {
        fields.get(number - 1).copied().filter(|text| text.parse::<u64>().is_ok_and(|id| id > 0))
    };
    let processors = if requested > 0 { requested } else { allocated };
    Ok(Logged {
        arrives,
        runs,
        estimate,
        size: [processors.min(COUNT), 0, 0],
        account: known(13).or(known(12)),
        partition: None,
    })
}

fn parse(text: &str) -> Result<Log, String> {
    let is_data = |(_, line): &(usize, &str)| !line.is_empty() && !line.starts_with([';', '#']);
    let lines = || (1..).zip(text.lines().map(str::trim)).filter(is_data);
    let (mut log, mut names) = (Log::default(), IndexSet::new());
    let mut add = |job: Logged<'_>| {
        let mut number = |name: &str| {
            names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0) as u32
        };
        let estimate = if job.estimate > 0 { job.estimate } else { job.runs };
        match job.runs > 0 && job.size[0] > 0 {
            true => {
                let (account, partition) =
                    (job.account.map(&mut number), job.partition.map(&mut number));
                log.entries.push(Entry {
                    arrives: job.arrives,
                    runs: job.runs.min(estimate),
                    estimate,
                    size: job.size,
                    account,
                    partition,
                })
            }
            false => log.unusable += 1,
        }
    };
    if lines().take(3).any(|(_, line)| line.contains('|')) {
        accounting::read(text, &mut add)?;
    } else {
        for (number, line) in lines() {
            add(standard(line).map_err(|error| {
                format!("line {number}: {error}; a log is in the Standard Workload Format, or from `sacct -P`")
            })?);
        }
    }
    if log.entries.is_empty() {
        return Err("it has no job with a run time and processors".into());
    }
    log.entries.sort_by_key(|entry| entry.arrives);
    Ok(Log { names: names.iter().map(|name| label(name)).collect::<Vec<Name>>(), ..log })
}

pub fn read(path: &Path) -> Result<Log, String> {
    let origin = shown_path(path);
    if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")) {
        return Err(format!("{origin} is compressed; unpack it with gunzip first"));
    }
    let log = parse(&TextFile::read(path, MOST_BYTES)?.text)
        .map_err(|error| format!("{origin}: {error}"))?;
    Ok(Log { origin, ..log })
}
