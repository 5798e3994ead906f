//! Recognises the sheets `vHost` and `vInfo` of an RVTools export, whose titles have fixed meanings.
//!
//! An export also has a column for each custom attribute in vCenter. Such a column may have any
//! title, so it must not be taken for a key that RVTools has its own column for.

use crate::sources::inventory::column::Subject;
use crate::sources::inventory::titles::{Confidence, Title};

/// Some exports have RVTools' inner names as titles, such as `vInfoVMName`.
const PREFIXES: [&str; 2] = ["vhost", "vinfo"];

const HOST_TITLES: &[(&str, &str)] = &[
    ("name", "host vhostname"),
    ("group", "cluster"),
    ("site", "datacenter"),
    ("fault_domain", "vsanfaultdomainname"),
    ("maintenance", "maintenancemode inmaintenancemode"),
    ("disabled", "quarantinemode inquarantinemode"),
    ("hyperthreading", "htactive"),
    ("sockets", "cpu numcpu"),
    ("cores_per_socket", "corespercpu"),
    ("cores", "cores numcpucores"),
    ("memory", "memory memorysize"),
    ("vm_count", "vms"),
];

const VM_TITLES: &[(&str, &str)] = &[
    ("name", "vm vmname"),
    ("state", "powerstate"),
    ("template", "template"),
    ("placeholder", "srmplaceholder"),
    ("connection", "connectionstate"),
    ("cores", "cpus"),
    ("memory", "memory"),
    ("rules", "clusterrules"),
    ("group", "cluster"),
    ("host", "host"),
    ("id", "vmid"),
];

/// The keys that a column which somebody has added to an export may hold.
const ADDED_KEYS: [&str; 9] = [
    "zone",
    "service",
    "price",
    "gpus",
    "connection",
    "power",
    "threads_per_core",
    "reserved_memory",
    "reserved_threads",
];

/// Whether a row is the header of RVTools' sheet about this subject.
pub fn is_header(subject: Subject, cells: &[String]) -> bool {
    let has = |title: &str| cells.iter().any(|cell| cell.eq_ignore_ascii_case(title));
    match subject {
        Subject::Nodes => {
            has("vHostMemorySize") || (has("# Memory") && (has("# Cores") || has("# CPU")))
        }
        Subject::Vms => {
            has("vInfoVMName") || ["VM", "Powerstate", "CPUs", "Memory"].into_iter().all(has)
        }
    }
}

/// Whether a file is one of the dozens that an export to CSV consists of.
pub fn is_exported_tab(file: &str) -> bool {
    file.contains("RVTools_tab")
}

pub fn meaning(subject: Subject, title: &Title) -> Option<(&'static str, Confidence)> {
    let table = if subject == Subject::Nodes { HOST_TITLES } else { VM_TITLES };
    let own = title.look_up(table).or_else(|| title.without_prefix(&PREFIXES).look_up(table));
    match own {
        Some(key) => Some((key, Confidence::OwnName)),
        None => subject.meaning(title).filter(|(key, _)| ADDED_KEYS.contains(key)),
    }
}

/// RVTools states memory in MiB, and does not say so. A sheet that only borrows its titles may have
/// GB, so this holds only if the middle figure is an ordinary size in MiB.
pub fn is_in_mib(subject: Subject, mut figures: Vec<f64>) -> bool {
    let least = if subject == Subject::Nodes { 4000.0 } else { 512.0 };
    figures.sort_unstable_by(f64::total_cmp);
    figures.get(figures.len() / 2).is_some_and(|&middle| middle >= least)
}
