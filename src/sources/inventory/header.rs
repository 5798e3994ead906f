//! Finds the header of a sheet, and decides which of its columns holds each key.

use crate::language::quantity::size_unit;
use crate::sources::inventory::cells::has_digit;
use crate::sources::inventory::column::{Column, ExtraColumn, Subject};
use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::rvtools_use::HostColumns;
use crate::sources::inventory::table::Row;
use crate::sources::inventory::titles::{Confidence, without_milli};
use crate::sources::inventory::{ImportArgs, rvtools, vm_titles};

const REQUIRED_KEYS: [&str; 3] = ["name", "cores", "memory"];
/// The header must be among this many first rows.
pub const ROWS_SEARCHED: usize = 50;

pub struct Header {
    pub subject: Subject,
    pub is_from_rvtools: bool,
    pub line: u64,
    /// The line of the row of units under the header if there is one, and otherwise the same as
    /// `line`.
    pub last_line: u64,
    pub cells: Vec<String>,
    pub columns: Vec<Column>,
    /// Slurm's partition of each row.
    pub partition: ExtraColumn,
    /// The vCenter that each row of an RVTools export is from.
    pub vcenter: ExtraColumn,
}

/// The unit that a cell in a row of units states, such as `(GB)` or `millicores`.
fn stated_unit(cell: &str) -> Option<&str> {
    let cell = cell.trim_matches(['(', ')', '[', ']']);
    if without_milli(&cell.to_lowercase()).is_some() {
        Some("m")
    } else if size_unit(cell).is_some() {
        Some(cell)
    } else {
        None
    }
}

impl Header {
    /// Takes as the header the first of the early rows that lacks the fewest required keys. It is
    /// one of nodes unless its titles rule that out.
    pub fn find(rows: &[Row], args: &ImportArgs) -> Option<Self> {
        Self::best(rows, &|row| {
            let of_vms = Self::parse(Subject::Vms, row, args);
            if vm_titles::is_surely_of_vms(&of_vms) {
                of_vms
            } else {
                Self::parse(Subject::Nodes, row, args)
            }
        })
    }

    /// Finds the header of a sheet whose subject is known.
    pub fn find_of(subject: Subject, rows: &[Row], args: &ImportArgs) -> Option<Self> {
        Self::best(rows, &|row| Self::parse(subject, row, args))
    }

    fn best(rows: &[Row], parse: &dyn Fn(&Row) -> Self) -> Option<Self> {
        let candidates = rows.iter().take(ROWS_SEARCHED).map(parse);
        let mut header = candidates.min_by_key(|header| header.missing_keys().len())?;
        if let Some(next) = rows.iter().find(|row| row.line > header.line) {
            header.take_units(next);
        }
        Some(header)
    }

    /// Whether one of the early rows has a column for every required key, of nodes or of VMs.
    pub fn is_usable_among(rows: &[Row], args: &ImportArgs) -> bool {
        [Subject::Nodes, Subject::Vms].into_iter().any(|subject| {
            Self::find_of(subject, rows, args)
                .is_some_and(|header| header.missing_keys().is_empty())
        })
    }

    fn parse(subject: Subject, Row { line, cells }: &Row, args: &ImportArgs) -> Self {
        let mut header = Self {
            subject,
            is_from_rvtools: rvtools::is_header(subject, cells),
            line: *line,
            last_line: *line,
            cells: cells.clone(),
            columns: Vec::new(),
            partition: ExtraColumn::find(cells, "partition"),
            vcenter: ExtraColumn::find(cells, "visdkserver vhostvisdkserver"),
        };
        let chosen = if subject == Subject::Nodes { &args.columns } else { &args.vm_columns };
        header.columns = (0..cells.len())
            .filter_map(|index| Column::recognise(&header, index, chosen))
            .collect();
        match subject {
            Subject::Nodes => {
                header.read_cpus_as_sockets();
                header.keep_status_beside_state();
            }
            Subject::Vms => vm_titles::read_second_name_as_host(&mut header.columns),
        }
        header.drop_row_totals();
        header.drop_columns_of_use();
        header.drop_weaker_columns();
        header
    }

    pub fn has_column(&self, key: &str) -> bool {
        self.column(key).is_some()
    }

    /// The title of a key's column, as the file has it.
    pub fn title_of(&self, key: &str) -> Option<String> {
        self.column(key).map(|column| self.text_of(column))
    }

    pub fn column(&self, key: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.key == key)
    }

    /// Beside a column `Cores per CPU`, a column `CPUs` counts sockets.
    fn read_cpus_as_sockets(&mut self) {
        let has_cores_per_cpu =
            self.column("cores_per_socket").is_some_and(|column| column.title.is_per_cpu());
        if !has_cores_per_cpu || self.column("sockets").is_some() {
            return;
        }
        for column in &mut self.columns {
            if column.confidence == Confidence::Synonym && column.title.may_be_sockets() {
                column.key = "sockets";
            }
        }
    }

    /// Whether the key can be worked out from other columns, as cores can from sockets.
    fn can_derive(&self, key: &str) -> bool {
        match key {
            "cores" => self.has_column("sockets") && self.has_column("cores_per_socket"),
            "name" => self.has_column("service"),
            _ => false,
        }
    }

    /// In a sheet that counts nodes, drops a column such as `Total cores` if the figure for each
    /// node is given too.
    fn drop_row_totals(&mut self) {
        if self.column("count").is_none() {
            return;
        }
        let is_given_per_node = |key| {
            self.can_derive(key)
                || self.columns.iter().any(|other| other.key == key && !other.may_be_row_total())
        };
        let is_needed =
            |column: &&Column| !column.may_be_row_total() || !is_given_per_node(column.key);
        self.columns = self.columns.iter().filter(is_needed).cloned().collect();
    }

    /// Beside a column such as `maxmem` or `Memory capacity`, a column `mem` or `Memory` is use.
    fn drop_columns_of_use(&mut self) {
        let has_capacity_column =
            |key| self.columns.iter().any(|other| other.key == key && other.title.is_capacity());
        let is_use = |column: &Column| column.may_be_use() && has_capacity_column(column.key);
        self.columns = self.columns.iter().filter(|column| !is_use(column)).cloned().collect();
    }

    /// OpenStack says under `State` whether a host is alive, and under `Status` whether it may take
    /// work.
    fn keep_status_beside_state(&mut self) {
        let is_state = |column: &Column| column.title.is_among("state");
        if self.columns.iter().any(is_state) {
            for column in &mut self.columns {
                if column.title.is_among("status") && !column.is_chosen() {
                    column.key = "status";
                }
            }
        }
    }

    /// Whether the sizes have the titles under which `kubectl top nodes` prints use.
    fn has_titles_of_kubectl_top(&self) -> bool {
        [("cores", "CPU(cores)"), ("memory", "MEMORY(bytes)")].into_iter().all(|(key, title)| {
            self.column(key)
                .is_some_and(|column| !column.is_chosen() && self.text_of(column) == title)
        })
    }

    /// Of two columns for one key, whether `other` should be read and `column` dropped. If neither
    /// is dropped, the user must choose.
    fn prefers(&self, other: &Column, column: &Column) -> bool {
        // No answer depends on a note, so of two equally good ones the first will do. In an
        // RVTools export, the second is a custom attribute.
        if (column.key == "note" || self.is_from_rvtools) && other.confidence == column.confidence {
            return other.index < column.index;
        }
        // Of `Zone` and `Rack`, the key's own name is meant. But of `Cores` and `CPUs` either may
        // be, and a wrong guess at a required key would change every answer.
        let needs_certainty = self.subject == Subject::Nodes
            && REQUIRED_KEYS.contains(&column.key)
            && !self.can_derive(column.key);
        other.confidence > column.confidence
            && (!needs_certainty || column.confidence == Confidence::Fallback)
    }

    fn drop_weaker_columns(&mut self) {
        let has_better_column = |column: &Column| {
            self.columns.iter().any(|other| other.key == column.key && self.prefers(other, column))
        };
        self.columns =
            self.columns.iter().filter(|column| !has_better_column(column)).cloned().collect();
    }

    /// If the row under the header has units and no numbers, assigns those units to the columns.
    fn take_units(&mut self, Row { line, cells }: &Row) {
        let unit_under = |column: &Column| stated_unit(cells.get(column.index)?);
        let has_unit = |key| self.column(key).and_then(unit_under).is_some();
        let has_numbers = cells.iter().any(|cell| has_digit(cell));
        if has_numbers || !["memory", "cores", "storage"].into_iter().any(has_unit) {
            return;
        }
        self.last_line = *line;
        for column in &mut self.columns {
            if let Some(unit) = unit_under(column) {
                column.title.unit = Some(unit.to_owned());
            }
        }
    }

    pub fn missing_keys(&self) -> Vec<&'static str> {
        REQUIRED_KEYS
            .into_iter()
            .filter(|key| self.column(key).is_none() && !self.can_derive(key))
            .collect()
    }

    /// Checks that every required key has a column, and that no key has two.
    pub fn check(&self) -> Result<(), SheetError> {
        match self.missing_keys()[..] {
            [] => {}
            [key] | [key, _] => {
                return Err(SheetError::MissingColumn {
                    subject: self.subject,
                    line: self.line,
                    key,
                });
            }
            _ => return Err(SheetError::NoHeader),
        }
        if self.has_titles_of_kubectl_top() {
            return Err(SheetError::ListsUse);
        }
        for (position, second) in self.columns.iter().enumerate() {
            if let Some(first) =
                self.columns[..position].iter().find(|first| first.key == second.key)
            {
                return Err(SheetError::AmbiguousColumn {
                    subject: self.subject,
                    key: second.key,
                    first: self.text_of(first),
                    second: self.text_of(second),
                });
            }
        }
        Ok(())
    }

    /// A column's title as the file has it.
    pub fn text_of(&self, column: &Column) -> String {
        self.cells[column.index].clone()
    }

    /// A row's cell for a key. It is empty if the key has no column.
    pub fn cell<'a>(&self, cells: &'a [String], key: &str) -> &'a str {
        self.column(key).and_then(|column| cells.get(column.index)).map_or("", String::as_str)
    }

    /// The titles of the columns that hold neither a key nor present use.
    pub fn unused_titles(&self) -> impl Iterator<Item = &String> {
        let of_use = HostColumns::of(self);
        let is_used = move |index| {
            of_use.includes(index) || self.columns.iter().any(|column| column.index == index)
        };
        let titles = self.cells.iter().enumerate();
        titles
            .filter(move |&(index, text)| !text.is_empty() && !is_used(index))
            .map(|(_, text)| text)
    }
}
