//! The two layouts of Slurm's output: `Key=value` records, and tables with `|` between columns.

use std::collections::HashMap;

use crate::engine::limits::{COUNT, LAST_TIME, SIZE};
use crate::engine::units::{DAY, MIB, Seconds};
use crate::language::number::Number;
use crate::language::quantity::{size_unit, split_unit};
use crate::language::text::shown;

/// Their values are free text, which may hold spaces and `=`.
const FREE_TEXT: [&str; 3] = ["Reason=", "Comment=", "Extra="];

pub struct Record<'a> {
    pub line: usize,
    values: HashMap<&'a str, &'a str>,
}

fn find_key(line: &str, key: &str) -> Option<usize> {
    line.match_indices(key).map(|(at, _)| at).find(|&at| at == 0 || line[..at].ends_with(char::is_whitespace))
}

impl<'a> Record<'a> {
    fn read_line(&mut self, line: &'a str) {
        let (plain, free) =
            line.split_at(FREE_TEXT.iter().filter_map(|key| find_key(line, key)).min().unwrap_or(line.len()));
        let mut pairs: Vec<_> = plain.split_whitespace().filter_map(|word| word.split_once('=')).collect();
        if let Some(reason) = find_key(free, "Reason=").map(|at| &free[at + "Reason=".len()..]) {
            // Slurm ends a reason with [who@when]; on one line, more keys may follow that.
            let stamp = reason
                .match_indices(']')
                .map(|(at, _)| at + 1)
                .find(|&end| reason[..end].rsplit_once('[').is_some_and(|(_, stamp)| stamp.contains('@')));
            let (reason, rest) = reason.split_at(stamp.unwrap_or(reason.len()));
            pairs.push(("Reason", reason.trim()));
            pairs.extend(
                rest.split_whitespace()
                    .take_while(|word| !FREE_TEXT.iter().any(|key| word.starts_with(key)))
                    .filter_map(|word| word.split_once('=')),
            );
        }
        for (key, value) in pairs {
            self.values.entry(key).or_insert(value);
        }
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
            records.push(Record { line, values: HashMap::new() });
        }
        if let Some(record) = records.last_mut() {
            record.read_line(content);
        }
    }
    records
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

/// `known` are the columns to keep, of which the first `required` must be there. `command` prints such a table.
pub fn table<'a>(text: &'a str, known: &[&'a str], required: usize, command: &str) -> Result<Vec<Row<'a>>, String> {
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(|c: char| c != '|' && !c.is_whitespace()));
    let name = |header: &str| known.iter().copied().find(|column| column.eq_ignore_ascii_case(header.trim()));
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
            cells: header.iter().zip(cells).filter_map(|(name, cell)| Some(((*name)?, cell))).collect(),
        }),
    };
    lines.map(row).collect()
}

/// A count, which Slurm may shorten to `2K`.
pub fn count(text: &str) -> Result<u64, String> {
    scaled(text, 1, COUNT)
}

/// A size, in MiB unless it has a unit.
pub fn size(text: &str) -> Result<u64, String> {
    scaled(text, MIB, SIZE)
}

fn scaled(text: &str, plain_unit: u64, most: u64) -> Result<u64, String> {
    let (digits, unit) = split_unit(text);
    let unit = if unit.is_empty() { Some(plain_unit) } else { size_unit(unit) };
    let value = Number::parse(digits).zip(unit).and_then(|(number, unit)| number.times(unit));
    value
        .map(|(value, _)| value)
        .filter(|&value| value <= most)
        .ok_or_else(|| format!("{} is not a number within the limits", shown(text)))
}

/// The GPUs in a list such as `gpu:a100:4(S:0-1),shard:8`, `gres/gpu:2` or `cpu=8,gres/gpu=4,gres/gpu:a100=4`.
pub fn gpus(list: &str) -> Option<u64> {
    let mut depth = 0;
    let outside = |&c: &char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && c != ')'
    };
    let (mut typed, mut untyped, list) = (None, None, list.chars().filter(outside).collect::<String>());
    for item in list.split(',').map(|item| item.trim_start_matches("gres/").trim_start_matches("gres:")) {
        let parts: Vec<_> = item.split([':', '=']).collect();
        if parts[0] == "gpu" {
            let stated = parts[1..].last().and_then(|last| count(last).ok());
            // In a TRES list, the entry with no type is the total of those with one.
            let sum = if item.starts_with("gpu=") { &mut untyped } else { &mut typed };
            *sum = Some((sum.unwrap_or(0) + stated.unwrap_or(1)).min(COUNT));
        }
    }
    untyped.or(typed)
}

/// `[days-][hours:]minutes:seconds`.
pub fn span(text: &str) -> Option<Seconds> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let parts: Vec<u32> = clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let seconds = parts.iter().take(3).fold(0, |sum, &part| sum * 60 + u64::from(part))
        + u64::from(days.parse::<u32>().ok()?) * DAY;
    Some(seconds.min(LAST_TIME))
}
