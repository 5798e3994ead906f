//! Parses the layout that `scontrol show` prints: records of `Key=value` pairs, each on one line or
//! on several.

use std::collections::HashMap;

use crate::engine::Name;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{Bytes, Time};
use crate::language::ValueError;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::values;

/// The values of these keys are free text, which may hold spaces and `=`.
const FREE_TEXT_KEYS: [&str; 3] = ["Reason=", "Comment=", "Extra="];

/// A job's line that begins with one of these holds text that a user wrote.
const USER_TEXT_KEYS: [&str; 10] = [
    "Command=",
    "WorkDir=",
    "Comment=",
    "AdminComment=",
    "SystemComment=",
    "Extra=",
    "StdErr=",
    "StdIn=",
    "StdOut=",
    "SubmitLine=",
];

pub struct Record<'a> {
    /// The number of the record's first line.
    pub line: usize,
    /// The first value of each key.
    values: HashMap<&'a str, &'a str>,
    /// Every key and value in order, including keys that are repeated.
    pub pairs: Vec<(&'a str, &'a str)>,
}

/// The position at which `key` begins a word of the line.
fn find_key(line: &str, key: &str) -> Option<usize> {
    let mut positions = line.match_indices(key).map(|(position, _)| position);
    positions.find(|&position| position == 0 || line[..position].ends_with(char::is_whitespace))
}

/// Splits the text after `Reason=` into the reason and the rest of the line. Slurm ends a reason
/// with `[user@time]`.
fn split_after_reason(text: &str) -> (&str, &str) {
    let ends_stamp =
        |end: &usize| text[..*end].rsplit_once('[').is_some_and(|(_, stamp)| stamp.contains('@'));
    let end = text.match_indices(']').map(|(position, _)| position + 1).find(ends_stamp);
    text.split_at(end.unwrap_or(text.len()))
}

impl<'a> Record<'a> {
    fn add(&mut self, key: &'a str, value: &'a str) {
        self.values.entry(key).or_insert(value);
        self.pairs.push((key, value));
    }

    /// Adds the pairs of a text in which no value has a space.
    fn add_words(&mut self, text: &'a str) {
        for (key, value) in text.split_whitespace().filter_map(|word| word.split_once('=')) {
            self.add(key, value);
        }
    }

    /// Adds the pairs before the first free text, and returns the rest.
    fn add_until_free_text(&mut self, text: &'a str) -> &'a str {
        let start = FREE_TEXT_KEYS.iter().filter_map(|key| find_key(text, key)).min();
        let (plain, free) = text.split_at(start.unwrap_or(text.len()));
        self.add_words(plain);
        free
    }

    fn add_line(&mut self, line: &'a str) {
        let free = self.add_until_free_text(line);
        if let Some(start) = find_key(free, "Reason=") {
            let (reason, rest) = split_after_reason(&free[start + "Reason=".len()..]);
            self.add("Reason", reason.trim());
            self.add_until_free_text(rest);
        }
    }

    /// A job's reason is one word. But a user chooses the job's name and command, and those must
    /// not be read as keys.
    fn add_job_line(&mut self, line: &'a str) {
        if let Some(name_start) = find_key(line, "JobName=") {
            let (before, from_name) = line.split_at(name_start);
            self.add_words(before);
            let name_end = from_name.rfind(" UserId=").unwrap_or(from_name.len());
            self.add("JobName", &from_name["JobName=".len()..name_end]);
            self.add_words(&from_name[name_end..]);
        } else if !USER_TEXT_KEYS.iter().any(|key| line.starts_with(key)) {
            self.add_words(line);
        }
    }

    /// Whether the record has the key, even with no value.
    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// A key's value. It is `None` also where Slurm writes that there is none, as with `(null)`.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        values::present(self.values.get(key)?)
    }

    /// The value of a key that every whole record has. `command` prints such records.
    pub fn required(
        &self,
        key: &'static str,
        command: &'static str,
    ) -> Result<&'a str, OutputError> {
        self.get(key).ok_or(OutputError::MissingKey { key, command })
    }

    /// Whether a key has this value, in any letter case.
    pub fn is(&self, key: &str, word: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case(word))
    }

    /// The items of a list that has commas between them.
    pub fn list(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get(key).into_iter().flat_map(|list| list.split(','))
    }

    /// A key's number, or `None` if it has another value, such as `UNLIMITED`.
    pub fn number(&self, key: &str) -> Option<u64> {
        values::number(self.get(key)?)
    }

    /// A key's number, for keys where 0 means that there is none.
    pub fn positive(&self, key: &str) -> Option<u64> {
        self.number(key).filter(|&number| number > 0)
    }

    pub fn size(&self, key: &str) -> Result<Option<Bytes>, ValueError> {
        self.get(key).map(values::size).transpose()
    }

    pub fn time(&self, key: &str, zone: &TimeZone) -> Option<Time> {
        values::time(self.get(key)?, zone)
    }

    /// The names in a host list such as `cn[01-04]`.
    pub fn hosts(&self, key: &str) -> Result<Vec<Name>, ValueError> {
        self.get(key).map_or(Ok(Vec::new()), values::hosts)
    }
}

/// Parses the records of a text. Each begins on a line that starts with `first_key`.
pub fn parse<'a>(text: &'a str, first_key: &str) -> Vec<Record<'a>> {
    let mut records = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.strip_prefix(first_key).is_some_and(|rest| rest.starts_with('=')) {
            records.push(Record { line: number, values: HashMap::new(), pairs: Vec::new() });
        }
        let Some(record) = records.last_mut() else { continue };
        if first_key == "JobId" {
            record.add_job_line(line);
        } else {
            record.add_line(line);
        }
    }
    records
}

/// Checks that the text was not cut off in its last record. `late_keys` come near the end of a
/// record in some versions of Slurm, so the last record must have those that the first has.
pub fn check_not_cut(
    records: &[Record<'_>],
    late_keys: &[&str],
    command: &'static str,
) -> Result<(), OutputError> {
    if let [first, .., last] = records
        && late_keys.iter().any(|key| first.has(key) && !last.has(key))
    {
        return Err(OutputError::CutRecord { noun: "record", line: last.line, command });
    }
    Ok(())
}
