//! Reads the rows of a sheet that lists VMs or services.

use crate::engine::model::limits;
use crate::engine::model::units::{CORE, Milli};
use crate::language::quantity;
use crate::sources::estate::{Power, PresentUse, Vm, VmSize};
use crate::sources::inventory::error::{MAX_ROW_ERRORS, RowError};
use crate::sources::inventory::header::Header;
use crate::sources::inventory::log::{HIDDEN, RowLog};
use crate::sources::inventory::reader::CellReader;
use crate::sources::inventory::sheets::Sheet;
use crate::sources::inventory::table::{MAX_ROWS, Row};
use crate::sources::inventory::{ImportArgs, cells, names, other_rows, states};

struct VmReader<'a> {
    header: &'a Header,
    reader: CellReader<'a>,
}

impl VmReader<'_> {
    /// A row's text for a key. It is empty if the cell says that there is none.
    fn text<'c>(&self, cells: &'c [String], key: &str) -> &'c str {
        let cell = self.header.cell(cells, key);
        if key != "name" && cells::is_blank(cell) { "" } else { cell }
    }

    /// A VM may have any name, such as `Total Commander`, so a row that names a VM and its host is
    /// never a total.
    fn skip_reason(&self, row: &Row) -> Option<&'static str> {
        let has = |key| !self.text(&row.cells, key).is_empty();
        let is_named = has("name") || has("service");
        match other_rows::skip_reason(self.header, row) {
            Some(other_rows::TOTAL) if has("name") && has("host") => None,
            Some(other_rows::COMMENT) if self.header.is_from_rvtools => None,
            None if !is_named && !has("host") => Some("no name and no host, so skipped"),
            reason => reason,
        }
    }

    fn power(&self, cells: &[String]) -> Result<Power, RowError> {
        let says_yes = |key| states::yes_or_no(self.text(cells, key)) == Some(true);
        if says_yes("template") || says_yes("placeholder") {
            return Ok(Power::Template);
        }
        Ok(self.reader.read(cells, "state", |text| states::power(&text))?.unwrap_or(Power::On))
    }

    /// A VM's `Cores` are those of each of its sockets, as in Proxmox and vSphere.
    fn vcpus(&self, cells: &[String]) -> Result<Option<Milli>, RowError> {
        let stated = self.reader.read(cells, "cores", |text| Ok(quantity::milli(&text)?))?;
        let is_per_socket =
            self.header.column("cores").is_some_and(|column| column.title.is_among("cores"));
        let per_socket = match stated {
            Some(_) if !is_per_socket => return Ok(stated),
            Some(cores) => Some(cores),
            None => self.reader.count(cells, "cores_per_socket")?.map(|cores| cores * CORE),
        };
        let sockets = self.reader.count(cells, "sockets")?.unwrap_or(1);
        Ok(per_socket.map(|cores| cores.saturating_mul(sockets).min(limits::COUNT * CORE)))
    }

    /// vCenter may not know the size of a VM, and nothing depends on that of a VM which is off. In
    /// any other row, an empty cell is a mistake.
    fn size(&self, cells: &[String], power: Power) -> Result<VmSize, RowError> {
        let vcpus = self.vcpus(cells)?;
        let memory = self.reader.read(cells, "memory", |text| Ok(quantity::size(&text)?))?;
        let (Some(vcpus), Some(memory)) = (vcpus, memory) else {
            if power != Power::On || self.header.is_from_rvtools {
                return Ok(VmSize::default());
            }
            return Err(self.reader.empty_cell(if vcpus.is_none() { "cores" } else { "memory" }));
        };
        self.reader.check_is_not_use(vcpus, memory)?;
        Ok(VmSize { memory, vcpus, gpus: self.reader.count(cells, "gpus")?.unwrap_or(0) })
    }

    /// The VMs of one row. A row with a count, or with several hosts, is a service.
    fn vms(&self, cells: &[String]) -> Result<Vec<Vm>, RowError> {
        self.reader.check(cells)?;
        let text = |key| self.text(cells, key).to_owned();
        let power = self.power(cells)?;
        let mut vm = Vm {
            name: text("name"),
            id: text("id"),
            host: String::new(),
            cluster: text("group"),
            service: text("service"),
            size: self.size(cells, power)?,
            power,
            is_disconnected: text("connection").eq_ignore_ascii_case("disconnected"),
            has_affinity_rule: !text("rules").is_empty(),
            used: PresentUse::default(),
        };
        if vm.name.is_empty() {
            vm.name.clone_from(&vm.service);
        }
        if vm.name.is_empty() {
            let key = if self.header.has_column("name") { "name" } else { "service" };
            return Err(self.reader.empty_cell(key));
        }
        let hosts = names::hosts_of_vm(self.text(cells, "host"))?;
        let named = hosts.len() as u64;
        let count = self.reader.count(cells, "count")?.unwrap_or(named.max(1));
        if named > 1 && named != count {
            return Err(RowError::CountMismatch { cell: text("host"), named, count });
        }
        let host = |index: usize| hosts.get(index).or(hosts.first()).cloned().unwrap_or_default();
        if count == 1 {
            return Ok(vec![Vm { host: host(0), ..vm }]);
        }
        if vm.service.is_empty() {
            vm.service.clone_from(&vm.name);
        }
        let replica = |index| Vm {
            name: format!("{}-{}", vm.name, index + 1),
            host: host(index),
            ..vm.clone()
        };
        Ok((0..count as usize).map(replica).collect())
    }
}

/// Adds the VMs of a sheet to `vms`.
pub fn read(sheet: &Sheet, args: &ImportArgs, vms: &mut Vec<Vm>, log: &mut RowLog) {
    let header = &sheet.header;
    let reader = VmReader { header, reader: CellReader::new(sheet, args) };
    for row @ &Row { line, ref cells } in sheet.rows_but_header() {
        if let Some(remark) = reader.skip_reason(row) {
            log.remark(line, remark);
            continue;
        }
        match reader.vms(cells) {
            Ok(of_row) if of_row.is_empty() => log.remark(line, other_rows::NO_COUNT),
            Ok(of_row) if vms.len() + of_row.len() > MAX_ROWS => {
                log.errors.insert(line, RowError::TooManyVms);
            }
            Ok(of_row) => {
                if sheet.table.hides(line) {
                    log.remark(line, HIDDEN);
                }
                vms.extend(of_row);
            }
            Err(error) => {
                log.errors.insert(line, error);
            }
        }
        if log.errors.len() >= MAX_ROW_ERRORS {
            break;
        }
    }
}
