//! Which column holds which key.

use crate::language::quantity::size_unit;
use crate::language::text::shown;
use crate::sources::inventory::titles::{Claim, Title, key_named, without_milli};
use crate::sources::inventory::{Choices, Row};

const REQUIRED: [&str; 3] = ["name", "cores", "memory"];
/// A header stands among the first so many rows.
pub const ROWS_SEARCHED: usize = 50;

#[derive(Clone)]
pub struct Column {
    pub at: usize,
    pub key: &'static str,
    pub title: Title,
    claim: Claim,
}

pub struct Header {
    pub line: u64,
    /// The line of its units, if they have one, and otherwise its own.
    pub last_line: u64,
    pub cells: Vec<String>,
    pub columns: Vec<Column>,
}

impl Column {
    /// `Total cores` is of one node in most sheets, but beside a count it may be of the whole row.
    pub fn may_be_a_sum(&self) -> bool {
        self.title.is_total() && self.claim != Claim::Chosen
    }
}

impl Header {
    fn read((line, cells): &Row, choices: &Choices) -> Self {
        let is_chosen = |key: &str| choices.columns.iter().any(|(chosen, _)| chosen == key);
        let column = |(at, text): (usize, &String)| {
            let title = Title::read(text);
            let (key, claim) = match choices
                .columns
                .iter()
                .find(|(_, wanted)| wanted.trim().eq_ignore_ascii_case(text))
            {
                Some((key, _)) if !text.is_empty() => (key_named(key)?, Claim::Chosen),
                _ => title.meaning().filter(|(key, _)| !is_chosen(key))?,
            };
            Some(Column { at, key, title, claim })
        };
        let columns = cells.iter().enumerate().filter_map(column).collect();
        let mut header = Self { line: *line, last_line: *line, cells: cells.clone(), columns };
        header.find_sockets();
        header.drop_sums();
        header.drop_outranked();
        header
    }

    /// The row that comes closest to being a header.
    pub fn best_of(rows: &[Row], choices: &Choices) -> Option<Self> {
        let headers = rows.iter().take(ROWS_SEARCHED).map(|row| Self::read(row, choices));
        let mut header = headers.min_by_key(|header| (header.missing().len(), header.line))?;
        rows.iter()
            .find(|(line, _)| *line > header.line)
            .into_iter()
            .for_each(|row| header.take_units(row));
        Some(header)
    }

    pub fn column(&self, key: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.key == key)
    }

    fn find_sockets(&mut self) {
        if self.column("sockets").is_none()
            && self.column("cores_per_socket").is_some_and(|each| each.title.is_per_cpu())
        {
            let is_cpus = |column: &&mut Column| {
                column.claim == Claim::Synonym && column.title.may_be_sockets()
            };
            self.columns.iter_mut().filter(is_cpus).for_each(|column| column.key = "sockets");
        }
    }

    fn counts_by_socket(&self) -> bool {
        self.column("sockets").is_some() && self.column("cores_per_socket").is_some()
    }

    fn drop_sums(&mut self) {
        let (all, by_socket, is_counted) =
            (self.columns.clone(), self.counts_by_socket(), self.column("count").is_some());
        let is_given_for_each = |key| {
            (key == "cores" && by_socket)
                || all.iter().any(|other| other.key == key && !other.may_be_a_sum())
        };
        self.columns.retain(|column| {
            !(is_counted && column.may_be_a_sum() && is_given_for_each(column.key))
        });
    }

    fn drop_outranked(&mut self) {
        let (all, by_socket) = (self.columns.clone(), self.counts_by_socket());
        self.columns.retain(|column| {
            // Of `Zone` and `Rack`, the key's own name is meant. Of `Cores` and `CPUs`, nobody can
            // tell.
            let is_doubtful =
                REQUIRED.contains(&column.key) && !(column.key == "cores" && by_socket);
            let outranks = |other: &Column| match column.key {
                // No answer depends on a note, so of several the first will do.
                "note" => (other.claim, column.at) > (column.claim, other.at),
                _ => {
                    other.claim > column.claim
                        && (!is_doubtful || column.claim == Claim::LastResort)
                }
            };
            !all.iter().any(|other| other.key == column.key && outranks(other))
        });
    }

    /// Takes in the row under the header, if that holds units and no figures.
    fn take_units(&mut self, (line, cells): &Row) {
        let unit = |at: usize| {
            let cell = cells.get(at)?.trim_matches(['(', ')', '[', ']']);
            if without_milli(&cell.to_lowercase()).is_some() {
                Some("m")
            } else {
                size_unit(cell).map(|_| cell)
            }
        };
        if cells.iter().all(|cell| !cell.contains(|c: char| c.is_ascii_digit()))
            && ["memory", "cores", "storage"]
                .iter()
                .filter_map(|key| self.column(key))
                .any(|column| unit(column.at).is_some())
        {
            self.last_line = *line;
            for Column { at, title, .. } in &mut self.columns {
                title.unit = unit(*at).map(str::to_owned).or(title.unit.take());
            }
        }
    }

    pub fn missing(&self) -> Vec<&'static str> {
        let is_there =
            |key| self.column(key).is_some() || (key == "cores" && self.counts_by_socket());
        REQUIRED.into_iter().filter(|key| !is_there(key)).collect()
    }

    /// Why it cannot be used, with the option that would settle that.
    pub fn check(&self) -> Result<(), String> {
        match self.missing()[..] {
            [] => {}
            [key] | [key, _] => {
                return Err(format!("the header on line {} has no column for `{key}`; name it with --column {key}=HEADER", self.line));
            }
            _ => return Err("no row names columns for name, cores and memory; add such a header, or use --separator and --column KEY=HEADER".into()),
        }
        for (at, column) in self.columns.iter().enumerate() {
            if let Some(twin) = self.columns[..at].iter().find(|other| other.key == column.key) {
                let (first, second, key) = (self.shown(twin), self.shown(column), column.key);
                return Err(format!(
                    "both {first} and {second} could be `{key}`; choose with --column {key}=HEADER"
                ));
            }
        }
        Ok(())
    }

    pub fn shown(&self, column: &Column) -> String {
        shown(&self.cells[column.at])
    }

    /// What a row has under a key; empty if there is no such column.
    pub fn cell<'a>(&self, cells: &'a [String], key: &str) -> &'a str {
        self.column(key).and_then(|column| cells.get(column.at)).map_or("", String::as_str)
    }

    /// Gives what a row has under one of these titles, which are no keys.
    pub fn cell_under(&self, titles: &str) -> impl Fn(&[String]) -> Option<&str> + use<> {
        let at = self.cells.iter().position(|title| Title::read(title).is_among(titles));
        move |cells| cells.get(at?).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    pub fn unused(&self) -> impl Iterator<Item = &String> {
        self.cells
            .iter()
            .enumerate()
            .filter(|(at, title)| {
                !title.is_empty() && self.columns.iter().all(|column| column.at != *at)
            })
            .map(|(_, title)| title)
    }
}
