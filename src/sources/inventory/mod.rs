//! Reads spreadsheets that list nodes, and perhaps the VMs on them.
//!
//! `table` reads a file of any format as rows of text. `sheets` finds each table's `header`, and
//! chooses the tables to read. `nodes` and `vms` then go through the rows. Each row becomes nodes
//! or VMs, an error, or a remark that says why it was skipped.

mod args;
mod cells;
mod column;
mod delimited;
mod error;
mod header;
mod layout;
mod log;
mod markdown;
mod names;
mod nodes;
mod other_rows;
mod reader;
mod row;
mod rvtools;
mod rvtools_use;
mod sheets;
mod states;
mod table;
mod titles;
mod vm_titles;
mod vms;
mod workbook;
mod zones;

use std::collections::HashMap;
use std::sync::Arc;

pub use args::ImportArgs;
pub use error::InventoryError;
use indexmap::IndexSet;

use crate::engine::System;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::settings::Settings;
use crate::engine::model::units::Time;
use crate::file::wall_clock;
use crate::language::text::{counted, shown};
use crate::sources::caveats::{CaveatCounts, listed};
use crate::sources::estate::{Estate, Host};
use crate::sources::input::time_written;
use crate::sources::inventory::log::{Logs, RowLog};
use crate::sources::inventory::nodes::NodeBatch;
use crate::sources::inventory::sheets::{Chosen, Sheet};
use crate::sources::names::name_of_file;
use crate::sources::snapshot::{Object, Snapshot, base_settings};
use crate::usage::{Measurements, SubjectKind};

/// The summary names no more than this many of the columns or sheets that were ignored.
const MAX_IGNORED_NAMED: usize = 4;

/// A line of the summary, such as "Ignored 41 columns, such as `Vendor`, `Model`."
fn ignored(noun: &str, names: &[&String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let count = counted(names.len() as u64, noun);
    let joint = if names.len() > MAX_IGNORED_NAMED { ", such as" } else { ":" };
    let named: Vec<_> = names.iter().take(MAX_IGNORED_NAMED).map(|name| shown(name)).collect();
    format!("\nIgnored {count}{joint} {}.", named.join(", "))
}

/// A line of the summary for each key that changes every answer, and that an ignored column of a
/// list of VMs may hold.
fn missing_columns(of_vms: &[Sheet]) -> String {
    let mut lines = String::new();
    for (key, result) in [("host", "allot chooses the hosts"), ("state", "all count as running")] {
        let lacks_key = |Sheet { header, .. }: &Sheet| {
            !header.has_column(key) && header.unused_titles().next().is_some()
        };
        if of_vms.iter().any(lacks_key) {
            lines += &format!(
                "\nNo column gives the VMs' {key}, so {result}. To name one, add --vm-column {key}=HEADER."
            );
        }
    }
    lines
}

/// Names the sheets that were read, for the summary.
fn describe(sheets: &[&Sheet]) -> String {
    match sheets {
        _ if sheets.iter().all(|sheet| sheet.header.is_from_rvtools) => "an RVTools export".into(),
        [only] if !only.table.is_in_workbook => "a spreadsheet".into(),
        _ => {
            let mut labels: Vec<_> = sheets.iter().map(|sheet| sheet.table.label()).collect();
            let last = labels.pop().unwrap_or_default();
            if labels.is_empty() { last } else { format!("{} and {last}", listed(&labels)) }
        }
    }
}

/// A list of nodes alone, which does not say what runs on them.
fn empty_nodes(
    name: &str,
    source: &str,
    batches: Vec<NodeBatch>,
    measured_at: Time,
    caveats: CaveatCounts,
) -> Snapshot {
    let mut snapshot = Snapshot::new(&Settings {
        note: Some("from an inventory, which does not say what runs on its nodes".into()),
        unmodelled: vec![Caveat::Load],
        ..base_settings(System::Inventory, name)
    });
    let node_count = batches.iter().map(|batch| batch.names.len() as u64).sum();
    snapshot.summary = format!("Imported {} from {source}.", counted(node_count, "node"));
    snapshot.caveats = caveats;
    let remark = "shown empty but for what is reserved, since an inventory does not say what runs";
    snapshot.caveats.add(node_count, "node", remark);
    let mut measured = Measurements::default();
    for NodeBatch { names, options, load, .. } in batches {
        let options = Arc::new(options);
        for name in names {
            if let Some(sample) = load.used.of_host(measured_at, &options) {
                measured.add_one(SubjectKind::Node, &name, sample);
            }
            snapshot.insert(name, Object::Node(options.clone()));
        }
    }
    snapshot.measured = measured.into();
    snapshot
}

/// The speed of the cores of each host that states one, in MHz.
fn speeds(batches: &[NodeBatch]) -> HashMap<&str, f64> {
    let mut speeds = HashMap::new();
    for NodeBatch { names, load, .. } in batches {
        speeds.extend(names.iter().filter_map(|name| Some((&**name, load.mhz?))));
    }
    speeds
}

fn hosts(batches: Vec<NodeBatch>) -> Vec<Host> {
    let mut hosts = Vec::new();
    for NodeBatch { names, options, vm_count, load } in batches {
        // Beside several hosts, the figure may be that of each or of all.
        let vm_count = vm_count.filter(|_| names.len() == 1);
        hosts.extend(names.into_iter().map(|name| Host {
            name,
            options: options.clone(),
            vm_count,
            used: load.used,
        }));
    }
    hosts
}

impl ImportArgs {
    pub(super) fn snapshot(&self) -> Result<Snapshot, InventoryError> {
        let Chosen { of_nodes, of_vms, of_use, ignored: ignored_sheets } = sheets::choose(self)?;
        let sheets: Vec<_> = of_nodes.iter().chain(&of_vms).collect();
        let mut caveats = CaveatCounts::default();
        let mut logs = Logs::new(sheets.len() > 1, &mut caveats);
        let batches = nodes::read(&of_nodes, self, &mut logs)?;
        let mut vms = Vec::new();
        for sheet in &of_vms {
            let mut log = RowLog::default();
            vms::read(sheet, self, &mut vms, &mut log);
            logs.finish(log, &sheet.table)?;
        }
        let speeds = speeds(&batches);
        for table in &of_use {
            let mut log = RowLog::default();
            rvtools_use::read_vms(table, &speeds, &mut vms, &mut log);
            logs.finish(log, table)?;
        }
        let first_table = &sheets[0].table;
        if batches.iter().all(|batch| batch.names.is_empty()) {
            let origin = first_table.origin();
            return Err(InventoryError::NoNodes { origin, skipped_rows: caveats.lines() });
        }

        let first_file = &self.files[sheets[0].file_index];
        let measured_at = match of_use.iter().filter_map(rvtools_use::export_time).max() {
            // The export may be from a zone that is ahead of this machine's.
            Some(stated) => stated.min(wall_clock::now().now),
            None => time_written(first_file),
        };
        let name = name_of_file(first_file, "inventory");
        let source = describe(&sheets);
        let mut snapshot = if of_vms.is_empty() {
            empty_nodes(&name, &source, batches, measured_at, caveats)
        } else {
            Estate { name, source, hosts: hosts(batches), vms, measured_at, caveats }.snapshot()
        };
        let columns: IndexSet<_> =
            sheets.iter().flat_map(|sheet| sheet.header.unused_titles()).collect();
        snapshot.summary += &ignored("column", &Vec::from_iter(columns));
        snapshot.summary += &missing_columns(&of_vms);
        snapshot.summary += &ignored("sheet", &Vec::from_iter(&ignored_sheets));
        Ok(snapshot)
    }
}
