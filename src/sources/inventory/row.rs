//! Reads one row of a sheet as the keys of its nodes.

use crate::engine::model::limits;
use crate::engine::model::node::{NodeOptions, NodeState};
use crate::engine::model::units::{CORE, GIB, MIB};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::sources::inventory::error::RowError;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::reader::{CellReader, UNCOMPUTED_REMARK};
use crate::sources::inventory::rvtools_use::{HostColumns, HostLoad};
use crate::sources::inventory::sheets::Sheet;
use crate::sources::inventory::{ImportArgs, cells, states};

const MAYBE_SOCKETS: &str =
    "so few CPUs for so much memory that they may be sockets; if so, add a column `Cores per CPU`";
const CORES_OF_WHOLE_NODE: &str = "cores read as those of the whole node; if they are of each socket, give --column cores_per_socket=HEADER";
const TOO_MUCH_MEMORY: &str = "over 1 TiB of memory a core, so its unit may be wrong";
const NOT_YES_OR_NO: &str =
    "neither yes nor no under a title such as Maintenance or Enabled, so the cell is ignored";
const UNKNOWN_STATUS: &str =
    "its status is not a state that allot knows, so only its state is read";
/// Each key whose cells say yes or no, with the answer that cordons a node.
const CORDONING_ANSWERS: [(&str, bool); 3] =
    [("maintenance", true), ("disabled", true), ("enabled", false)];

/// Everything that a row says about its nodes, except their names.
#[derive(Default)]
pub struct RowValues {
    pub options: NodeOptions,
    /// The number of nodes that the row stands for, if a column gives it.
    pub count: Option<u64>,
    /// The number of VMs on the row's node, if a column gives it.
    pub vm_count: Option<u64>,
    pub load: HostLoad,
    /// Remarks for the user about how the row was read.
    pub remarks: Vec<&'static str>,
}

impl RowValues {
    fn memory_per_core(&self) -> Option<u64> {
        Some(self.options.memory? / (self.options.cores? / CORE).max(1))
    }
}

pub struct RowReader<'a> {
    header: &'a Header,
    args: &'a ImportArgs,
    reader: CellReader<'a>,
    load_columns: HostColumns,
    /// Whether the sheet has Slurm's words for states, some of which mean other things elsewhere.
    has_slurm_states: bool,
}

impl<'a> RowReader<'a> {
    pub fn new(sheet: &'a Sheet, args: &'a ImportArgs) -> Self {
        let header = &sheet.header;
        let has_slurm_states = sheet
            .rows_under_header()
            .any(|row| states::is_from_slurm(header.cell(&row.cells, "state")));
        let load_columns = HostColumns::of(header);
        Self { header, args, reader: CellReader::new(sheet, args), load_columns, has_slurm_states }
    }

    /// Works out the cores from the sockets if they are not stated. If they are, it checks whether
    /// the figure may count sockets or millicores instead.
    fn resolve_cores(&self, cells: &[String], values: &mut RowValues) -> Result<(), RowError> {
        let sockets = self.reader.count(cells, "sockets");
        let cores_per_socket = self.reader.count(cells, "cores_per_socket");
        let (Some(stated), Some(column)) = (values.options.cores, self.header.column("cores"))
        else {
            if let (Some(sockets), Some(cores_per_socket)) = (sockets?, cores_per_socket?) {
                values.options.cores = Some((sockets * cores_per_socket).min(limits::COUNT) * CORE);
            }
            return Ok(());
        };
        let memory_per_core = values.memory_per_core();
        let looks_like_millicores =
            stated >= 1000 * CORE && memory_per_core.is_some_and(|memory| memory < 64 * MIB);
        if looks_like_millicores && self.args.cpu_unit.is_none() {
            return Err(self.reader.in_column(column, RowError::MaybeMillicores));
        }
        self.reader.check_is_not_use(stated, values.options.memory.unwrap_or(0))?;
        let may_be_sockets = column.title.may_be_sockets();
        let looks_like_sockets = stated <= 4 * CORE && memory_per_core >= Some(48 * GIB);
        // The cores are stated, so an error in these other columns does not matter.
        match (sockets.ok().flatten(), cores_per_socket.ok().flatten()) {
            // A node cannot have fewer cores than one of its sockets, so the figure counts sockets.
            (None, Some(cores_per_socket))
                if may_be_sockets && stated < cores_per_socket * CORE =>
            {
                values.options.cores = Some((stated * cores_per_socket).min(limits::COUNT * CORE));
            }
            (Some(2..), None) if !may_be_sockets => values.remarks.push(CORES_OF_WHOLE_NODE),
            (None, None) if may_be_sockets && looks_like_sockets => {
                values.remarks.push(MAYBE_SOCKETS)
            }
            _ => {}
        }
        Ok(())
    }

    /// Several columns may say something of a node's state. The worst state wins.
    fn resolve_state(&self, cells: &[String], values: &mut RowValues) -> Result<(), RowError> {
        for (key, cordoning_answer) in CORDONING_ANSWERS {
            let cell = self.header.cell(cells, key);
            match states::yes_or_no(cell) {
                Some(answer) if answer == cordoning_answer => {
                    values.options.state = Some(NodeState::Cordoned);
                }
                None if !cells::is_blank(cell) => values.remarks.push(NOT_YES_OR_NO),
                Some(_) | None => {}
            }
        }
        for key in ["state", "status", "connection", "power"] {
            match self.reader.read(cells, key, |text| states::parse(&text, self.has_slurm_states)) {
                Ok(state) => values.options.state = values.options.state.max(state),
                // Beside a state, a status may be anything, such as `Production`.
                Err(_) if key == "status" => values.remarks.push(UNKNOWN_STATUS),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn values(&self, cells: &[String]) -> Result<RowValues, RowError> {
        let header = self.header;
        let remarks = if self.reader.check(cells)? { vec![UNCOMPUTED_REMARK] } else { Vec::new() };
        let count = self
            .reader
            .count(cells, "count")
            .map_err(|cause| RowError::InvalidCount(cause.into()))?;
        if count > Some(1)
            && let Some(column) = header.columns.iter().find(|column| column.may_be_row_total())
        {
            return Err(RowError::MaybeRowTotal { title: header.text_of(column), key: column.key });
        }
        let mut values = RowValues { count, remarks, ..RowValues::default() };
        for key in keys::NODE.iter().filter(|key| key.info.name != "state") {
            self.reader.read(cells, key.info.name, |text| {
                Ok((key.set)(&mut values.options, &Raw::Text(text))?)
            })?;
        }
        self.resolve_cores(cells, &mut values)?;
        self.resolve_state(cells, &mut values)?;
        for (key, value) in [("cores", values.options.cores), ("memory", values.options.memory)] {
            if value.is_none() {
                return Err(self.reader.empty_cell(key));
            }
        }
        if let Some(is_on) = states::yes_or_no(header.cell(cells, "hyperthreading")) {
            let threads = values.options.cores.map(|cores| if is_on { 2 * cores } else { cores });
            values.options.logical_cpus.get_or_insert(threads);
        }
        values.vm_count = header.cell(cells, "vm_count").parse().ok();
        values.load = self.load_columns.read(cells, &values.options, &mut values.remarks);
        if values.memory_per_core() > Some(1024 * GIB) {
            values.remarks.push(TOO_MUCH_MEMORY);
        }
        Ok(values)
    }
}
