//! Reads the present use in an RVTools export: that of hosts from `vHost`, that of VMs from `vCPU`
//! and `vMemory`, and the time from `vMetaData`. A bad figure is a gap, and never an error.
//!
//! A VM's memory is `Consumed`, which is what the host has given it. `Active` is an estimate of the
//! pages touched in the last minutes, which is far less than a guest needs.

use std::collections::HashMap;

use crate::engine::model::node::NodeOptions;
use crate::engine::model::units::{CORE, Clock, DAY, MIB, Time};
use crate::file::wall_clock;
use crate::language::quantity;
use crate::sources::estate::{Power, PresentUse, Vm};
use crate::sources::inventory::column::{ExtraColumn, Subject};
use crate::sources::inventory::header::{Header, ROWS_SEARCHED};
use crate::sources::inventory::log::RowLog;
use crate::sources::inventory::table::{Row, Table};
use crate::sources::inventory::{cells, states};

pub const BAD_FIGURE: &str = "a figure of present use cannot be read, and is left out";

// Each list has the titles that a column may have, with RVTools' inner names last.
const HOST_CPU: &str = "cpuusage% vhostoverallcpuusage";
const HOST_MEMORY: &str = "memoryusage% vhostoverallmemoryusage";
const HOST_SPEED: &str = "speed vhostcpumhz";
const VM_NAME: &str = "vm vcpuvmname vmemoryvmname";
const VM_ID: &str = "vmid vcpuobjectid vmemoryobjectid";
const VM_HOST: &str = "host vcpuhost vmemoryhost";
const VM_POWER: &str = "powerstate vcpupowerstate vmemorypowerstate";
const VM_CPU: &str = "overall vcpuoverallcpuusage";
const VM_MOST_CPU: &str = "max vcpumaxcpuusage";
const VM_MEMORY: &str = "consumed consumedmib consumedmb vmemoryhostmemoryusage";
/// The sheet `vPartition` has these, beside the disk space that is consumed.
const OF_DISKS: &str = "disk capacitymib capacitymb";
const EXPORT_TIME: &str = "xlsxcreationdatetime";

/// A lower speed of one core is not in MHz.
const LEAST_MHZ: f64 = 100.0;
/// A spreadsheet counts days from 1899-12-30.
const DAYS_BEFORE_1970: f64 = 25_569.0;

/// Unlike the titles of keys, these keep their unit, so `Memory usage (GB)` is no percentage.
fn is_among(title: &str, titles: &str) -> bool {
    let letters = title.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '%', "");
    titles.split(' ').any(|known| known == letters)
}

fn column(header: &[String], titles: &str) -> ExtraColumn {
    ExtraColumn::at(header.iter().position(|title| is_among(title, titles)))
}

/// RVTools writes MHz and MiB as whole numbers with no unit.
fn whole_number(cell: &str) -> Option<f64> {
    cells::rough_size(cell).filter(|&number| number >= 0.0 && !cell.contains(char::is_alphabetic))
}

fn percentage(cell: &str) -> Option<f64> {
    let number = cell.trim_end_matches('%').trim_end().replace(',', ".").parse().ok()?;
    (0.0..=100.0).contains(&number).then_some(number)
}

/// Reads the figures of one row, and notes whether any of them is bad.
struct Figures<'a> {
    cells: &'a [String],
    has_bad_one: bool,
}

impl<'a> Figures<'a> {
    fn of(cells: &'a [String]) -> Self {
        Self { cells, has_bad_one: false }
    }

    fn read(&mut self, column: ExtraColumn, parse: fn(&str) -> Option<f64>) -> Option<f64> {
        let figure = parse(column.cell(self.cells).filter(|cell| !cells::is_blank(cell))?);
        self.has_bad_one |= figure.is_none();
        figure
    }
}

/// The figures of a host that are not keys of its node.
#[derive(Clone, Copy, Default)]
pub struct HostLoad {
    pub used: PresentUse,
    /// The speed of one core.
    pub mhz: Option<f64>,
}

/// The columns of `vHost` that hold a [`HostLoad`].
pub struct HostColumns {
    cpu: ExtraColumn,
    memory: ExtraColumn,
    speed: ExtraColumn,
}

impl HostColumns {
    /// The titles that can be those of these columns. Other sheets than `vHost` have none.
    fn titles(header: &Header) -> &[String] {
        if header.is_from_rvtools && header.subject == Subject::Nodes { &header.cells } else { &[] }
    }

    pub fn of(header: &Header) -> Self {
        let [cpu, memory, speed] =
            [HOST_CPU, HOST_MEMORY, HOST_SPEED].map(|titles| column(Self::titles(header), titles));
        Self { cpu, memory, speed }
    }

    pub fn includes(&self, index: usize) -> bool {
        [self.cpu, self.memory, self.speed].contains(&ExtraColumn::at(Some(index)))
    }

    /// vCenter states a host's CPU use as a share of its cores, with or without hyperthreading.
    pub fn read(
        &self,
        cells: &[String],
        options: &NodeOptions,
        remarks: &mut Vec<&'static str>,
    ) -> HostLoad {
        let mut figures = Figures::of(cells);
        let mut share = |column, whole: Option<u64>| {
            Some((figures.read(column, percentage)? * whole? as f64 / 100.0).round() as u64)
        };
        let used = PresentUse {
            cpu: share(self.cpu, options.cores),
            memory: share(self.memory, options.memory),
        };
        if figures.has_bad_one {
            remarks.push(BAD_FIGURE);
        }
        HostLoad { used, mhz: self.speed.cell(cells).and_then(whole_number) }
    }
}

fn is_header_of_vms(cells: &[String]) -> bool {
    let has = |titles| column(cells, titles).exists();
    has(VM_NAME) && (has(VM_CPU) || (has(VM_MEMORY) && !has(OF_DISKS)))
}

fn is_header_of_time(cells: &[String]) -> bool {
    column(cells, EXPORT_TIME).exists()
}

/// The cells of a table's header, and the rows under it.
fn split_at_header(rows: &[Row], is_header: fn(&[String]) -> bool) -> Option<(&[String], &[Row])> {
    let index = rows.iter().take(ROWS_SEARCHED).position(|row| is_header(&row.cells))?;
    Some((&rows[index].cells, &rows[index + 1..]))
}

/// Whether these are the rows of `vCPU`, `vMemory` or `vMetaData`.
pub fn is_table_of_use(rows: &[Row]) -> bool {
    split_at_header(rows, |cells| is_header_of_vms(cells) || is_header_of_time(cells)).is_some()
}

/// The name, ID and host of a VM. A part is empty unless both sheets have its column.
type VmKey<'a> = [&'a str; 3];

/// The VM of each row that belongs to exactly one that runs. VMs may share a name.
fn rows_by_vm<'a>(header: &[String], rows: &'a [Row], vms: &[Vm]) -> Vec<(usize, &'a Row)> {
    let shared = |titles, is_stated: fn(&Vm) -> bool| {
        if vms.iter().any(is_stated) { column(header, titles) } else { ExtraColumn::at(None) }
    };
    let key_columns = [
        column(header, VM_NAME),
        shared(VM_ID, |vm| !vm.id.is_empty()),
        shared(VM_HOST, |vm| !vm.host.is_empty()),
    ];
    let mut indexes = HashMap::<VmKey<'_>, Vec<usize>>::new();
    for (index, vm) in vms.iter().enumerate().filter(|(_, vm)| vm.power == Power::On) {
        let texts = [&*vm.name, &*vm.id, &*vm.host];
        let key = [0, 1, 2].map(|part| if key_columns[part].exists() { texts[part] } else { "" });
        indexes.entry(key).or_default().push(index);
    }
    let power = column(header, VM_POWER);
    let mut found = Vec::new();
    for row in rows {
        let state = power.cell(&row.cells).and_then(|cell| states::power(cell).ok());
        let key = key_columns.map(|column| column.cell(&row.cells).unwrap_or(""));
        if state.is_none_or(|state| state == Power::On)
            && let Some(&[index]) = indexes.get(&key).map(Vec::as_slice)
        {
            found.push((index, row));
        }
    }
    found
}

/// Gives the VMs the use that `vCPU` or `vMemory` states. `speeds` has the MHz of each host's
/// cores.
pub fn read_vms(table: &Table, speeds: &HashMap<&str, f64>, vms: &mut [Vm], log: &mut RowLog) {
    let Some((header, rows)) = split_at_header(&table.rows, is_header_of_vms) else { return };
    let [cpu, most_cpu, memory] =
        [VM_CPU, VM_MOST_CPU, VM_MEMORY].map(|titles| column(header, titles));
    for (index, row) in rows_by_vm(header, rows, vms) {
        let vm = &mut vms[index];
        let mut figures = Figures::of(&row.cells);
        if let Some(used) = figures.read(cpu, whole_number) {
            // `Max` is the speed of all the VM's vCPUs, but a limit on the VM lowers it.
            let most = most_cpu.cell(&row.cells).and_then(whole_number);
            let by_most = most.map(|most| most * CORE as f64 / vm.size.vcpus.max(1) as f64);
            let mut known = speeds.get(&*vm.host).copied().into_iter().chain(by_most);
            let mhz = known.find(|&mhz| mhz >= LEAST_MHZ);
            vm.used.cpu = mhz.map(|mhz| (used / mhz * CORE as f64).round() as u64);
        }
        if let Some(used) = figures.read(memory, whole_number) {
            vm.used.memory = Some((used as u64).saturating_mul(MIB));
        }
        if figures.has_bad_one {
            log.remark(row.line, BAD_FIGURE);
        }
    }
}

/// A date of a workbook, or a text that begins with the year. Any other order is ambiguous.
fn clock(cell: &str) -> Option<Clock> {
    let Ok(days) = cell.parse::<f64>() else {
        return quantity::clock(&cell.replace('/', "-")).ok();
    };
    let seconds = ((days - DAYS_BEFORE_1970) * DAY as f64).round();
    let is_valid = (1.0..=f64::from(u32::MAX)).contains(&seconds);
    is_valid.then_some(Clock { now: seconds as Time, offset_minutes: None })
}

/// The latest time of export that `vMetaData` states. It has no zone, so this machine's is taken.
pub fn export_time(table: &Table) -> Option<Time> {
    let (header, rows) = split_at_header(&table.rows, is_header_of_time)?;
    let (time, zone) = (column(header, EXPORT_TIME), wall_clock::local_zone());
    rows.iter().filter_map(|row| Some(zone.resolve(clock(time.cell(&row.cells)?)?).now)).max()
}
