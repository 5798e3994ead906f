//! The two layouts of Slurm's output: `Key=value` records, and tables with `|` between columns.

use std::collections::HashMap;

use crate::engine::Name;
use crate::engine::limits::{COUNT, LAST_TIME};
use crate::engine::slurm::{GPU, Memory, is_gpu};
use crate::engine::units::{DAY, Seconds, Time};
use crate::language::quantity;
use crate::language::sbatch::values;
pub use crate::language::sbatch::values::{count, hosts, size};

/// Their values are free text, which may hold spaces and `=`.
const FREE_TEXT: [&str; 3] = ["Reason=", "Comment=", "Extra="];

const USERS_TEXT: [&str; 8] = [
    "Command=",
    "WorkDir=",
    "Comment=",
    "AdminComment=",
    "StdErr=",
    "StdIn=",
    "StdOut=",
    "SubmitLine=",
];

pub struct Record<'a> {
    pub line: usize,
    values: HashMap<&'a str, &'a str>,
    /// In order, with those whose key comes again.
    pub pairs: Vec<(&'a str, &'a str)>,
}

fn find_key(line: &str, key: &str) -> Option<usize> {
    line.match_indices(key)
        .map(|(at, _)| at)
        .find(|&at| at == 0 || line[..at].ends_with(char::is_whitespace))
}

impl<'a> Record<'a> {
    fn read_words(&mut self, text: &'a str) {
        for (key, value) in text.split_whitespace().filter_map(|word| word.split_once('=')) {
            self.add(key, value);
        }
    }

    fn add(&mut self, key: &'a str, value: &'a str) {
        self.values.entry(key).or_insert(value);
        self.pairs.push((key, value));
    }

    /// A job's reason is one word, and what its user wrote must not be taken for keys.
    fn read_job_line(&mut self, line: &'a str) {
        if let Some(name) = find_key(line, "JobName=") {
            self.read_words(&line[..name]);
            self.read_words(
                &line[name..][line[name..].rfind(" UserId=").unwrap_or(line.len() - name)..],
            );
        } else if !USERS_TEXT.iter().any(|key| line.starts_with(key)) {
            self.read_words(line);
        }
    }

    pub fn is(&self, key: &str, word: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case(word))
    }

    fn read_line(&mut self, line: &'a str) {
        let (plain, free) = line.split_at(
            FREE_TEXT.iter().filter_map(|key| find_key(line, key)).min().unwrap_or(line.len()),
        );
        let mut pairs: Vec<_> =
            plain.split_whitespace().filter_map(|word| word.split_once('=')).collect();
        if let Some(reason) = find_key(free, "Reason=").map(|at| &free[at + "Reason=".len()..]) {
            // Slurm ends a reason with [who@when]; on one line, more keys may follow that.
            let stamp = reason.match_indices(']').map(|(at, _)| at + 1).find(|&end| {
                reason[..end].rsplit_once('[').is_some_and(|(_, stamp)| stamp.contains('@'))
            });
            let (reason, rest) = reason.split_at(stamp.unwrap_or(reason.len()));
            pairs.push(("Reason", reason.trim()));
            pairs.extend(
                rest.split_whitespace()
                    .take_while(|word| !FREE_TEXT.iter().any(|key| word.starts_with(key)))
                    .filter_map(|word| word.split_once('=')),
            );
        }
        pairs.into_iter().for_each(|(key, value)| self.add(key, value));
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// `None` also where Slurm writes that there is no value.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.values.get(key).copied().and_then(present)
    }
}

pub fn present(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|value| !["", "(null)", "N/A", "n/a", "None"].contains(value))
}

/// The records that begin with `first_key`, whether each has one line or many.
pub fn records<'a>(text: &'a str, first_key: &str) -> Vec<Record<'a>> {
    let mut records = Vec::new();
    for (line, content) in (1..).zip(text.lines().map(str::trim)) {
        if content.strip_prefix(first_key).is_some_and(|rest| rest.starts_with('=')) {
            records.push(Record { line, values: HashMap::new(), pairs: Vec::new() });
        }
        if let Some(record) = records.last_mut() {
            if first_key == "JobId" {
                record.read_job_line(content)
            } else {
                record.read_line(content)
            }
        }
    }
    records
}

/// Whether the last record lacks a key near the end that the first has.
pub fn check_whole(
    records: &[Record<'_>],
    last_keys: &[&str],
    command: &str,
) -> Result<(), String> {
    match (records.first(), records.last()) {
        (Some(first), Some(last))
            if last_keys.iter().any(|key| first.has(key) && !last.has(key)) =>
        {
            Err(format!("the record at line {} is cut off; save `{command}` again", last.line))
        }
        _ => Ok(()),
    }
}

/// A row of a table, read by its headers.
pub struct Row<'a> {
    pub line: usize,
    cells: HashMap<&'a str, &'a str>,
}

impl<'a> Row<'a> {
    pub fn has(&self, column: &str) -> bool {
        self.cells.contains_key(column)
    }

    /// With its spaces, which `sshare` uses for depth.
    pub fn raw(&self, column: &str) -> &'a str {
        self.cells.get(column).copied().unwrap_or("")
    }

    pub fn get(&self, column: &str) -> Option<&'a str> {
        present(self.raw(column))
    }
}

/// `known` are the columns to keep, of which the first `required` must be there. `command` prints
/// such a table.
pub fn table<'a>(
    text: &'a str,
    known: &[&'a str],
    required: usize,
    command: &str,
) -> Result<Vec<Row<'a>>, String> {
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains(|c: char| c != '|' && !c.is_whitespace()));
    let name = |header: &str| {
        known.iter().copied().find(|column| column.eq_ignore_ascii_case(header.trim()))
    };
    let header = lines
        .by_ref()
        .map(|(_, line)| line.split('|').map(name).collect::<Vec<_>>())
        .find(|names| names.len() > 1 && names.contains(&Some(known[0])));
    let header = header.ok_or_else(|| {
        format!("it has no header with `|` between the columns; other layouts cut values short, so use `{command}`")
    })?;
    if let Some(missing) = known[..required].iter().find(|column| !header.contains(&Some(column))) {
        return Err(format!("it has no column {missing}; use `{command}`"));
    }
    let row = |(line, content): (usize, &'a str)| match content.split('|').collect::<Vec<_>>() {
        cells if cells.len() < header.len() => Err(format!(
            "line {line} has {} of {} columns, so it is cut off; save `{command}` again",
            cells.len(),
            header.len()
        )),
        cells => Ok(Row {
            line,
            cells: header
                .iter()
                .zip(cells)
                .filter_map(|(name, cell)| Some(((*name)?, cell)))
                .collect(),
        }),
    };
    lines.map(row).collect()
}

/// As [`values::resources`], without those that are 0.
pub fn resources(list: &str) -> Vec<(Name, u64)> {
    let mut all = present(list).and_then(|list| values::resources(list).ok()).unwrap_or_default();
    all.retain(|&(_, count)| count > 0);
    all
}

/// The GPUs in a list such as `gpu:a100:4(S:0-1),shard:8`, `gres/gpu:2` or
/// `cpu=8,gres/gpu=4,gres/gpu:a100=4`.
pub fn gpus(list: &str) -> Option<u64> {
    let all = values::resources(list).ok()?;
    // In a TRES list, the entry with no type is the total of those with one.
    let is_counted = |name: &str| if list.contains("gpu=") { name == GPU } else { is_gpu(name) };
    all.iter()
        .filter(|(name, _)| is_counted(name))
        .map(|it| it.1)
        .reduce(|sum, more| (sum + more).min(COUNT))
}

/// How many there are in `0-7,16`.
pub fn ids(list: &str) -> Result<u64, String> {
    values::array(list).map(|array| array.size.min(COUNT)).map_err(String::from)
}

/// Slurm prints local time with no zone, and it is taken as it stands.
pub fn instant(text: &str) -> Option<Time> {
    quantity::clock(text).ok().map(|clock| clock.now)
}

/// A limit that is not UNLIMITED.
pub fn limit(text: Option<&str>) -> Option<u64> {
    count(text?).ok()
}

/// From `DefMemPerCPU` or `DefMemPerNode`, where `prefix` is `Def`.
pub fn memory<'a>(prefix: &str, get: impl Fn(&str) -> Option<&'a str>) -> Option<Memory> {
    let of =
        |per: &str| size(get(&format!("{prefix}MemPer{per}"))?).ok().filter(|&bytes| bytes > 0);
    of("CPU").map(Memory::PerCpu).or(of("Node").map(Memory::PerNode))
}

/// `[days-][hours:]minutes:seconds`.
pub fn span(text: &str) -> Option<Seconds> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let parts: Vec<u32> = clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let seconds = parts.iter().take(3).fold(0, |sum, &part| sum * 60 + u64::from(part))
        + u64::from(days.parse::<u32>().ok()?) * DAY;
    Some(seconds.min(LAST_TIME))
}
