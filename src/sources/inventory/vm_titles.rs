//! The titles of the columns in a list of VMs or services, and how to tell such a list from one of
//! nodes.

use crate::sources::inventory::column::{Column, ExtraColumn};
use crate::sources::inventory::header::Header;
use crate::sources::inventory::titles::{Confidence, Title};

/// The keys that `--vm-column` takes.
pub const KEYS: [&str; 11] = [
    "name", "host", "service", "cores", "memory", "gpus", "state", "template", "count", "group",
    "id",
];

const OWN_NAMES: &[(&str, &str)] = &[
    ("name", "vm vmname virtualmachine virtualmachinename guestname"),
    ("host", "host vmhost"),
    ("service", "service"),
    ("cores", "vcpu vcpus vcpucount"),
    ("state", "powerstate power"),
    ("id", "vmid"),
];

const SYNONYMS: &[(&str, &str)] = &[
    ("name", "name displayname instancename"),
    ("host", "node esxhost esxihost hostsystem physicalhost parenthost currenthost runson"),
    ("service", "servicename"),
    ("cores", "cpu cpus cpucount ncpu ncpus numcpu numcpus processorcount"),
    ("memory", "memory ram mem vram memorysize ramsize totalmemory configuredmemory"),
    ("gpus", "gpu gpus gpucount"),
    ("state", "state"),
    ("template", "template istemplate"),
    ("count", "replicas instances count qty quantity"),
    ("group", "cluster clustername"),
    ("sockets", "sockets"),
    ("cores_per_socket", "corespersocket"),
    ("id", "uuid"),
];

const FALLBACKS: &[(&str, &str)] = &[
    ("name", NAME_OR_HOST),
    ("name", "guest instance container"),
    ("host", "hypervisor hypervisorhostname esx esxi"),
    ("cores", "cores maxcpu"),
    ("memory", "maxmem memorytotal memorycapacity"),
    ("state", "status vmstate vmstatus powerstatus poweredon running"),
    ("id", "id"),
];

/// These name the VM itself, unless another column does.
const NAME_OR_HOST: &str = "hostname server servername nodename computername";
/// Only a list of VMs has one of these columns.
const ONLY_OF_VMS: &str = "guestos vmid provisionedspace";

pub fn meaning(title: &Title) -> Option<(&'static str, Confidence)> {
    let tables = [
        (OWN_NAMES, Confidence::OwnName),
        (SYNONYMS, Confidence::Synonym),
        (FALLBACKS, Confidence::Fallback),
    ];
    let (key, confidence) = tables
        .into_iter()
        .find_map(|(table, confidence)| Some((title.look_up(table)?, confidence)))?;
    // In a list of hosts, `# VM` is how many each has.
    if key == "name" && title.is_count() { None } else { Some((key, confidence)) }
}

/// Beside a column `VM` or `Name`, a column such as `Hostname` or `Server` is the VM's host.
pub fn read_second_name_as_host(columns: &mut [Column]) {
    let has_better_name = columns
        .iter()
        .any(|column| column.key == "name" && column.confidence > Confidence::Fallback);
    if !has_better_name || columns.iter().any(|column| column.key == "host") {
        return;
    }
    for column in columns {
        if column.confidence == Confidence::Fallback && column.title.is_among(NAME_OR_HOST) {
            column.key = "host";
        }
    }
}

/// Whether a header that was read as one of VMs cannot be one of nodes.
pub fn is_surely_of_vms(header: &Header) -> bool {
    let (name, host) = (header.column("name"), header.column("host"));
    let is_called_vm = name.is_some_and(|name| name.confidence == Confidence::OwnName);
    let has_name_and_host =
        name.is_some() && host.is_some_and(|host| host.confidence > Confidence::Fallback);
    let is_named_by_service = name.is_none() && host.is_none() && header.has_column("service");
    header.is_from_rvtools
        || is_called_vm
        || has_name_and_host
        || is_named_by_service
        || ExtraColumn::find(&header.cells, ONLY_OF_VMS).exists()
}

/// Whether a header could be one of nodes, but is more likely of VMs if another sheet has the nodes.
pub fn is_likely_of_vms(header: &Header) -> bool {
    let has_vcpus =
        header.column("cores").is_some_and(|cores| cores.confidence > Confidence::Synonym);
    has_vcpus
        || header.has_column("service")
        || (header.has_column("name") && header.has_column("host"))
}
