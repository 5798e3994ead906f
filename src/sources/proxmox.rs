//! Reads an estate from the JSON that Proxmox VE gives for `/cluster/resources`.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::engine::model::limits;
use crate::engine::model::node::{NodeOptions, NodeState};
use crate::engine::model::units::{Bytes, CORE, Milli};
use crate::file::disk::shown_path;
use crate::file::{FileError, TextFile};
use crate::language::text::{printable, shown};
use crate::sources::Snapshot;
use crate::sources::caveats::CaveatCounts;
use crate::sources::estate::{Estate, Host, Power, PresentUse, Vm, VmSize};
use crate::sources::input::{MAX_BYTES, OverLimit, check_node_count, time_written};
use crate::sources::names::{name_of_file, to_name};

const COMMAND: &str = "pvesh get /cluster/resources --output-format json";

// The arguments of `allot import proxmox`. Their comments are the program's help.
#[derive(clap::Args)]
pub struct ImportArgs {
    /// The saved output, or - for standard input
    pub(super) file: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum ProxmoxError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    /// `origin` is the file's path, as it is shown.
    #[error("{origin}: {cause}")]
    Invalid { origin: String, cause: Fault },
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it is not JSON ({0}); save the output of `{COMMAND}`")]
    NotJson(serde_json::Error),
    #[error(
        "it is not a list of resources from Proxmox; save the output of `{COMMAND}`, or for a dump of Kubernetes use `allot import kubernetes`"
    )]
    NotAList,
    #[error("it lists no hosts; save the output of `{COMMAND}`, with no --type")]
    NoHosts,
    /// `number` counts the entries of the list from 1.
    #[error("entry {number}{}: {cause}", .id.as_deref().map_or(String::new(), |id| format!(" ({})", shown(id))))]
    InEntry { number: usize, id: Option<String>, cause: EntryFault },
}

#[derive(Debug, thiserror::Error)]
pub enum EntryFault {
    #[error("{}", printable(&.0.to_string()))]
    Shape(#[from] serde_json::Error),
    #[error("`{0}` is not a size that a host or a guest can have")]
    NotASize(&'static str),
    #[error("it is online but has no `maxcpu` or `maxmem`; ask as a user who has Sys.Audit on it")]
    SizeIsHidden,
    #[error("the host is listed twice")]
    RepeatedHost,
}

/// A host or a guest.
#[derive(Deserialize)]
struct Resource {
    node: String,
    name: Option<String>,
    #[serde(default)]
    status: String,
    /// For a host, this says whether it is in maintenance.
    #[serde(default)]
    hastate: String,
    #[serde(default)]
    vmid: Value,
    #[serde(default)]
    template: Value,
    #[serde(default)]
    maxcpu: Value,
    #[serde(default)]
    maxmem: Value,
    /// The part of `maxcpu` that is in use, from 0 to 1.
    #[serde(default)]
    cpu: Value,
    /// The bytes in use.
    #[serde(default)]
    mem: Value,
}

/// Proxmox is written in Perl, which may put quotes around a number. A missing one is 0.
fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Null => Some(0.0),
        Value::Bool(flag) => Some(f64::from(u8::from(*flag))),
        Value::String(text) => text.parse().ok(),
        other => other.as_f64(),
    }
}

fn amount(key: &'static str, value: &Value, unit: u64, most: u64) -> Result<u64, EntryFault> {
    let valid = number(value).filter(|number| (0.0..=most as f64).contains(number));
    Ok((valid.ok_or(EntryFault::NotASize(key))? * unit as f64).round() as u64)
}

impl Resource {
    fn cpus_and_memory(&self) -> Result<(Milli, Bytes), EntryFault> {
        Ok((
            amount("maxcpu", &self.maxcpu, CORE, limits::COUNT)?,
            amount("maxmem", &self.maxmem, 1, limits::SIZE)?,
        ))
    }

    /// The use of a host or a guest that has `cpus`. A bad figure is a gap, and so are those of
    /// anything that does not run, which may be old.
    fn present_use(&self, cpus: Milli) -> PresentUse {
        let is_running = matches!(&*self.status, "online" | "running");
        let figure = |value: &Value| {
            let is_stated = is_running && (value.is_number() || value.is_string());
            number(value).filter(|&figure| is_stated && figure.is_finite() && figure >= 0.0)
        };
        PresentUse {
            cpu: figure(&self.cpu).map(|part| (part * cpus as f64).round() as Milli),
            memory: figure(&self.mem).map(|bytes| bytes as Bytes),
        }
    }

    /// A host that has been away for some minutes has no size.
    fn host(self) -> Result<Host, EntryFault> {
        let (cpus, memory) = self.cpus_and_memory()?;
        let state = match (&*self.status, &*self.hastate) {
            ("online", _) if cpus == 0 || memory == 0 => return Err(EntryFault::SizeIsHidden),
            ("online", "maintenance") => Some(NodeState::Cordoned),
            ("online", _) => None,
            _ => Some(NodeState::Down),
        };
        let options = NodeOptions {
            cores: Some(cpus),
            // `maxcpu` already counts each hardware thread.
            logical_cpus: Some(Some(cpus)),
            memory: Some(memory),
            state,
            ..NodeOptions::default()
        };
        Ok(Host {
            name: to_name(&self.node),
            options,
            vm_count: None,
            used: self.present_use(cpus),
        })
    }

    /// A guest in any other state, such as `paused` or `io-error`, still holds its memory. So may
    /// one whose state is `unknown`, as it is while its host's statistics are late.
    fn guest(self, down_hosts: &HashSet<&str>) -> Result<Vm, EntryFault> {
        let (vcpus, memory) = self.cpus_and_memory()?;
        let power = if number(&self.template) != Some(0.0) {
            Power::Template
        } else if self.status == "stopped" || down_hosts.contains(&*self.node) {
            Power::Off
        } else {
            Power::On
        };
        let id = number(&self.vmid).unwrap_or_default().to_string();
        Ok(Vm {
            used: self.present_use(vcpus),
            name: self.name.filter(|name| !name.is_empty()).unwrap_or(format!("VM {id}")),
            id,
            host: self.node,
            size: VmSize { memory, vcpus, gpus: 0 },
            power,
            ..Vm::default()
        })
    }
}

fn is_host(entry: &Value) -> bool {
    entry["type"] == "node"
}

/// Every type of guest has a `vmid`. Storage, pools and networks have none.
fn is_guest(entry: &Value) -> bool {
    entry.get("vmid").is_some() || entry["type"] == "qemu" || entry["type"] == "lxc"
}
fn read_each(
    entries: &[Value],
    is_wanted: fn(&Value) -> bool,
    read: &mut dyn FnMut(Resource) -> Result<(), EntryFault>,
) -> Result<(), Fault> {
    for (index, entry) in entries.iter().enumerate() {
        if is_wanted(entry) {
            let result =
                Resource::deserialize(entry).map_err(EntryFault::from).and_then(&mut *read);
            result.map_err(|cause| {
                let id = entry["id"].as_str().map(str::to_owned);
                Fault::InEntry { number: index + 1, id, cause }
            })?;
        }
    }
    Ok(())
}

fn hosts_and_guests(text: &str) -> Result<(Vec<Host>, Vec<Vm>), Fault> {
    let json: Value = serde_json::from_str(text).map_err(Fault::NotJson)?;
    // The web API wraps the list that `pvesh` prints.
    let entries = json.get("data").unwrap_or(&json).as_array().ok_or(Fault::NotAList)?;
    let mut hosts = Vec::new();
    let mut names = HashSet::new();
    read_each(entries, is_host, &mut |resource| {
        let host = resource.host()?;
        if !names.insert(host.name.clone()) {
            return Err(EntryFault::RepeatedHost);
        }
        hosts.push(host);
        Ok(())
    })?;
    if hosts.is_empty() {
        return Err(Fault::NoHosts);
    }
    let down = hosts.iter().filter(|host| host.options.state == Some(NodeState::Down));
    let down_hosts = down.map(|host| &*host.name).collect();
    let mut guests = Vec::new();
    read_each(entries, is_guest, &mut |resource| {
        guests.push(resource.guest(&down_hosts)?);
        Ok(())
    })?;
    Ok((hosts, guests))
}

impl ImportArgs {
    pub(super) fn snapshot(&self) -> Result<Snapshot, ProxmoxError> {
        let (hosts, vms) = hosts_and_guests(&TextFile::read(&self.file, MAX_BYTES)?.text)
            .map_err(|cause| ProxmoxError::Invalid { origin: shown_path(&self.file), cause })?;
        check_node_count(hosts.len())?;
        let name = name_of_file(&self.file, "proxmox");
        let caveats = CaveatCounts::default();
        let measured_at = time_written(&self.file);
        Ok(Estate { name, source: "Proxmox".into(), hosts, vms, measured_at, caveats }.snapshot())
    }
}
