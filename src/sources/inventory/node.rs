//! One row as the keys of its nodes.

use crate::engine::limits;
use crate::engine::node::{NodeOptions, NodeState};
use crate::engine::units::{CORE, GIB, MIB};
use crate::language::codec::Raw;
use crate::language::{keys, quantity};
use crate::sources::inventory::cells::Numbers;
use crate::sources::inventory::header::{Column, Header};
use crate::sources::inventory::{Choices, CpuUnit, Row, Sheet, cells, states};

const MAYBE_SOCKETS: &str =
    "so few CPUs for so much memory that they may be sockets; if so, add a column `Cores per CPU`";
const CORES_IN_ALL: &str = "cores read as those of the whole node; if they are of each socket, give --column cores_per_socket=HEADER";
const TOO_MUCH_MEMORY: &str = "over 1 TiB of memory a core, so its unit may be wrong";
const NOT_YES_OR_NO: &str = "neither yes nor no under maintenance, so read as no";

/// What a row says, but for its names.
#[derive(Default)]
pub struct Figures {
    pub options: NodeOptions,
    /// How many nodes it stands for, if a column says.
    pub count: Option<u64>,
    /// What the user should know of how it was read.
    pub remarks: Vec<&'static str>,
}

pub struct Reader<'a> {
    header: &'a Header,
    choices: &'a Choices,
    numbers: Numbers,
    is_from_slurm: bool,
}

impl<'a> Reader<'a> {
    pub fn new(sheet: &'a Sheet, choices: &'a Choices) -> Self {
        let (header, rows) = (&sheet.header, || {
            sheet.rows.iter().filter(|(line, _)| *line > sheet.header.last_line)
        });
        let numeric = |(_, cells): &'a Row| {
            header
                .columns
                .iter()
                .filter(|column| cells::is_numeric(column.key))
                .filter_map(|column| cells.get(column.at).cloned())
        };
        let numbers = Numbers::of(choices.decimal, sheet.writes_points, rows().flat_map(numeric));
        let is_from_slurm =
            rows().any(|(_, cells)| states::is_from_slurm(header.cell(cells, "state")));
        Self { header, choices, numbers, is_from_slurm }
    }

    fn unit(&self, column: &'a Column) -> Option<&'a str> {
        match (cells::CORES.contains(&column.key), self.choices.cpu_unit) {
            (true, Some(unit)) => (unit == CpuUnit::Millicores).then_some("m"),
            (true, None) => column.title.unit.as_deref(),
            (false, _) => column.title.unit.as_deref().or(self.choices.unit.as_deref()),
        }
    }

    /// `None` if there is no such column, or its cell is blank.
    fn read<T>(
        &self,
        cells: &[String],
        key: &str,
        read: impl FnOnce(String) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let cell = self.header.cell(cells, key);
        let Some(column) = self.header.column(key).filter(|_| !cells::is_blank(cell)) else {
            return Ok(None);
        };
        let value = cells::value(key, cell, self.unit(column), &self.numbers).and_then(read);
        value.map(Some).map_err(|error| format!("{}: {error}", self.header.shown(column)))
    }

    fn count(&self, cells: &[String], key: &str) -> Result<Option<u64>, String> {
        self.read(cells, key, |text| quantity::count(&text, limits::NODES).map_err(String::from))
    }

    /// Sockets and millicores are not cores.
    fn correct_cores(&self, cells: &[String], figures: &mut Figures) -> Result<(), String> {
        let (Some(stated), Some(column)) = (figures.options.cores, self.header.column("cores"))
        else {
            let both = self.count(cells, "sockets")?.zip(self.count(cells, "cores_per_socket")?);
            figures.options.cores =
                both.map(|(sockets, each)| (sockets * each).min(limits::COUNT) * CORE);
            return Ok(());
        };
        let memory_a_core = figures.options.memory.map(|memory| memory / (stated / CORE).max(1));
        let [sockets, each] =
            ["sockets", "cores_per_socket"].map(|key| self.count(cells, key).ok().flatten());
        match (sockets, each) {
            _ if stated >= 1000 * CORE
                && memory_a_core.is_some_and(|memory| memory < 64 * MIB)
                && self.choices.cpu_unit.is_none() =>
            {
                return Err(format!(
                    "{}: so many cores for so little memory look like millicores; choose with --cpu-unit millicores or --cpu-unit cores",
                    self.header.shown(column)
                ));
            }
            // A node cannot have fewer cores than one of its sockets.
            (None, Some(each)) if column.title.may_be_sockets() && stated < each * CORE => {
                figures.options.cores = Some((stated * each).min(limits::COUNT * CORE))
            }
            (Some(2..), None) if !column.title.may_be_sockets() => {
                figures.remarks.push(CORES_IN_ALL)
            }
            (None, None)
                if column.title.may_be_sockets()
                    && stated <= 4 * CORE
                    && memory_a_core >= Some(48 * GIB) =>
            {
                figures.remarks.push(MAYBE_SOCKETS)
            }
            _ => {}
        }
        Ok(())
    }

    /// The worst that any column says.
    fn read_state(&self, cells: &[String], figures: &mut Figures) -> Result<(), String> {
        let maintenance =
            self.read(cells, "maintenance", |text| Ok(states::in_maintenance(&text)))?;
        figures.remarks.extend((maintenance == Some(None)).then_some(NOT_YES_OR_NO));
        figures.options.state = (maintenance == Some(Some(true))).then_some(NodeState::Cordoned);
        for key in ["state", "connection", "power"] {
            let state = self.read(cells, key, |text| states::state(&text, self.is_from_slurm))?;
            figures.options.state = figures.options.state.max(state);
        }
        Ok(())
    }

    pub fn figures(&self, cells: &[String]) -> Result<Figures, String> {
        if cells.iter().skip(self.header.cells.len()).any(|cell| !cell.is_empty()) {
            return Err("it has more cells than the header; put quotes around a value that holds the separator".into());
        }
        let count = self.count(cells, "count").map_err(|error| {
            format!("{error}; if it does not count nodes, give --column count=")
        })?;
        if let Some(column) = self
            .header
            .columns
            .iter()
            .find(|column| column.may_be_a_sum())
            .filter(|_| count > Some(1))
        {
            return Err(format!(
                "{} could be that of each node or of the whole row; if of each, give --column {}=HEADER, and otherwise add a column for each node's",
                self.header.shown(column),
                column.key
            ));
        }
        let mut figures = Figures { count, ..Figures::default() };
        for key in keys::NODE.iter().filter(|key| key.info.name != "state") {
            self.read(cells, key.info.name, |text| {
                (key.set)(&mut figures.options, &Raw::Text(text)).map_err(String::from)
            })?;
        }
        self.correct_cores(cells, &mut figures)?;
        self.read_state(cells, &mut figures)?;
        for (key, stated) in [("cores", figures.options.cores), ("memory", figures.options.memory)]
        {
            if stated.is_none() {
                let title = self
                    .header
                    .column(key)
                    .map_or("the count of cores".into(), |column| self.header.shown(column));
                return Err(format!(
                    "{title} is empty; fill it in, or save the file again if it is cut off"
                ));
            }
        }
        let (cores, memory) =
            (figures.options.cores.unwrap_or(0), figures.options.memory.unwrap_or(0));
        figures
            .remarks
            .extend((memory / (cores / CORE).max(1) > 1024 * GIB).then_some(TOO_MUCH_MEMORY));
        Ok(figures)
    }
}
