//! Which column holds which key.

use super::{Choices, Row};
use crate::language::keys;
use crate::language::quantity::size_unit;
use crate::language::text::shown;

const REQUIRED: [&str; 3] = ["name", "cores", "memory"];
/// In lower case, without spaces or punctuation. Every key of a node is also its own header.
const SYNONYMS: [(&str, &[&str]); 11] = [
    (
        "name",
        &[
            "name",
            "host",
            "hostname",
            "node",
            "nodename",
            "server",
            "servername",
            "machine",
            "machinename",
            "computer",
            "computername",
            "fqdn",
            "vm",
            "vmname",
        ],
    ),
    (
        "cores",
        &[
            "cpu",
            "cpus",
            "vcpu",
            "vcpus",
            "vcores",
            "core",
            "cpucores",
            "cpucount",
            "corecount",
            "ncpu",
            "ncpus",
            "numcpu",
            "numcpus",
            "processors",
            "totalcores",
        ],
    ),
    ("memory", &["ram", "mem", "memorysize", "ramsize", "totalmemory", "totalram", "realmemory", "physicalmemory"]),
    ("gpus", &["gpu", "gpucount", "numgpus", "ngpus"]),
    ("storage", &["disk", "disksize", "diskspace", "localdisk", "localstorage", "scratch"]),
    ("zone", &["az", "availabilityzone", "rack", "failuredomain"]),
    ("group", &["pool", "nodepool", "nodegroup", "resourcegroup"]),
    ("state", &["status"]),
    (
        "price",
        &[
            "cost",
            "priceperhour",
            "costperhour",
            "hourlyprice",
            "hourlycost",
            "priceh",
            "pricehour",
            "pricehr",
            "costh",
            "costhour",
            "costhr",
        ],
    ),
    ("tags", &["tag", "labels", "features"]),
    ("note", &["notes", "comment", "comments", "description", "remarks"]),
];

pub struct Column {
    pub at: usize,
    pub key: &'static str,
    pub unit: Option<String>,
}

pub struct Header {
    pub line: u64,
    pub cells: Vec<String>,
    pub columns: Vec<Column>,
}

fn own_key(letters: &str) -> Option<&'static str> {
    keys::NODE.iter().map(|key| key.info.name).chain(["name"]).find(|key| key.replace('_', "") == letters)
}

fn meaning(letters: &str) -> Option<&'static str> {
    own_key(letters).or_else(|| SYNONYMS.iter().find(|(_, synonyms)| synonyms.contains(&letters)).map(|&(key, _)| key))
}

/// A header's letters, and its unit: `RAM (GB)`, `memory_mb` and `MemoryGiB` each have one.
fn split_unit(title: &str) -> (String, Option<String>) {
    let title = title.to_lowercase();
    let words: Vec<_> = title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !["", "in", "of", "number", "no", "usd", "eur", "gbp"].contains(word))
        .collect();
    if let Some(at) = words.iter().position(|word| size_unit(word).is_some()).filter(|_| words.len() > 1) {
        return ([&words[..at], &words[at + 1..]].concat().concat(), Some(words[at].to_owned()));
    }
    let letters = words.concat();
    let glued = ["kib", "mib", "gib", "tib", "kb", "mb", "gb", "tb", "bytes"]
        .iter()
        .find_map(|unit| Some((letters.strip_suffix(unit)?.to_owned(), Some((*unit).to_owned()))));
    glued.unwrap_or((letters, None))
}

impl Header {
    pub fn read((line, cells): Row, choices: &Choices) -> Self {
        let chosen = |key: &str| choices.columns.iter().any(|(chosen, _)| chosen == key);
        let column = |(at, title): (usize, &String)| {
            let (letters, unit) = split_unit(title);
            let key = match choices.columns.iter().find(|(_, wanted)| wanted.trim().eq_ignore_ascii_case(title)) {
                Some((key, _)) => own_key(&key.replace('_', "")),
                None => meaning(&letters).filter(|key| !chosen(key)),
            };
            Some((own_key(&letters).is_some(), Column { at, key: key?, unit }))
        };
        let found: Vec<_> = cells.iter().enumerate().filter_map(column).collect();
        // Of `Zone` and `Rack`, the key's own name is meant. Of `Cores` and `CPUs`, nobody can tell.
        let outranked =
            |key| !REQUIRED.contains(&key) && found.iter().any(|(is_own, column)| *is_own && column.key == key);
        // No answer depends on a note, so of several the first will do.
        let first_note =
            found.iter().position(|(is_own, column)| column.key == "note" && (*is_own || !outranked("note")));
        let keeps = |(at, (is_own, column)): (usize, &(bool, Column))| {
            if column.key == "note" { Some(at) == first_note } else { *is_own || !outranked(column.key) }
        };
        let kept: Vec<_> = found.iter().enumerate().map(keeps).collect();
        let columns = found.into_iter().zip(kept).filter(|(_, kept)| *kept).map(|((_, column), _)| column).collect();
        Self { line, cells, columns }
    }

    /// Takes in the row under the header, if that holds units and no figures.
    pub fn take_units(&mut self, (line, cells): &Row) {
        let unit = |at: usize| {
            cells.get(at).map(|cell| cell.trim_matches(['(', ')', '[', ']'])).filter(|unit| size_unit(unit).is_some())
        };
        if cells.iter().all(|cell| !cell.contains(|c: char| c.is_ascii_digit()))
            && self.columns.iter().any(|column| column.key == "memory" && unit(column.at).is_some())
        {
            self.line = *line;
            for column in &mut self.columns {
                column.unit = unit(column.at).map(str::to_owned).or(column.unit.take());
            }
        }
    }

    pub fn missing(&self) -> Vec<&'static str> {
        REQUIRED.into_iter().filter(|key| self.columns.iter().all(|column| column.key != *key)).collect()
    }

    pub fn check(&self) -> Result<(), String> {
        for (at, column) in self.columns.iter().enumerate() {
            if let Some(twin) = self.columns[..at].iter().find(|other| other.key == column.key) {
                let (first, second, key) = (shown(&self.cells[twin.at]), shown(&self.cells[column.at]), column.key);
                return Err(format!("both {first} and {second} could be `{key}`; choose with --column {key}=HEADER"));
            }
        }
        Ok(())
    }

    pub fn unused(&self) -> impl Iterator<Item = &String> {
        self.cells
            .iter()
            .enumerate()
            .filter(|(at, title)| !title.is_empty() && self.columns.iter().all(|column| column.at != *at))
            .map(|(_, title)| title)
    }

    /// What a row is, if it is not a node.
    pub fn aside(&self, cells: &[String]) -> Option<&'static str> {
        let is_total = |cell: &String| {
            ["total", "totals", "sum", "subtotal", "grand total"].contains(&cell.to_lowercase().trim_end_matches(':'))
        };
        let name = self.columns.iter().find(|column| column.key == "name").and_then(|column| cells.get(column.at));
        let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
        match filled[..] {
            _ if is_total(&cells[0]) || name.is_some_and(is_total) => Some("a total"),
            // One word alone may be a node whose row is cut off, so only a phrase counts as a remark.
            [only] if only.contains(' ') => Some("a remark"),
            _ => None,
        }
    }
}
