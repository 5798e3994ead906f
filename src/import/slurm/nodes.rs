//! `scontrol show nodes` and `scontrol show partitions`.

use std::collections::HashSet;

use super::text::{self, Record};
use crate::engine::Name;
use crate::engine::hostlist::HostList;
use crate::engine::node::NodeState;
use crate::engine::units::Bytes;
use crate::language::faults;
use crate::language::text::shown;

const UNREACHABLE: [&str; 7] = ["DOWN", "NOT_RESPONDING", "NO_RESPOND", "FUTURE", "UNKNOWN", "ERROR", "INVALID_REG"];
/// A node with any other flag, known or not, is taken to accept nothing new.
const OPEN: [&str; 13] = [
    "IDLE",
    "MIXED",
    "ALLOCATED",
    "COMPLETING",
    "PLANNED",
    "CLOUD",
    "DYNAMIC",
    "DYNAMIC_NORM",
    "DYNAMIC_FUTURE",
    "POWER",
    "POWERED_DOWN",
    "POWERING_UP",
    "POWER_UP",
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    pub cpus: u64,
    pub memory: Bytes,
    pub gpus: u64,
}

#[derive(Debug)]
pub struct Node {
    pub name: Name,
    pub capacity: Load,
    pub allocated: Load,
    /// False where Slurm is not set up to count GPUs in use.
    pub tracks_gpus: bool,
    pub state: NodeState,
    pub flags: String,
    pub reason: Option<String>,
    pub partitions: Vec<String>,
}

#[derive(Debug)]
pub struct Partition {
    pub name: String,
    pub is_default: bool,
    pub is_up: bool,
    pub nodes: Vec<Name>,
}

pub fn hosts(list: &str) -> Result<Vec<Name>, String> {
    Ok(HostList::parse(list).map_err(|error| faults::host_list(&error))?.expand())
}

fn state(flags: &str, holds_work: bool) -> NodeState {
    let flags = flags.to_uppercase();
    let words = || {
        flags
            .split('+')
            .map(|flag| flag.trim_end_matches(|c: char| c.is_ascii_punctuation()))
            .filter(|word| !word.is_empty())
    };
    if flags.contains('*') || words().any(|word| UNREACHABLE.contains(&word)) {
        if holds_work { NodeState::Cordoned } else { NodeState::Down }
    } else if flags.contains(['$', '@', '^', '%']) || words().any(|word| !OPEN.contains(&word)) {
        NodeState::Cordoned
    } else {
        NodeState::Up
    }
}

fn node(record: &Record<'_>) -> Result<Node, String> {
    let required = |key: &str| {
        record
            .get(key)
            .ok_or_else(|| format!("it has no {key}, so the text is cut off; save `scontrol show nodes` again"))
    };
    let name = crate::language::text::name(required("NodeName")?)
        .ok()
        .filter(|name| !name.contains('['))
        .ok_or("NodeName is not one node's name")?;
    let cpus = text::count(record.get("CPUEfctv").map_or_else(|| required("CPUTot"), Ok)?)?;
    // Before CPUEfctv, cores set aside for the system had to be taken off by hand.
    let set_aside = match record.get("CoreSpecCount").filter(|_| !record.has("CPUEfctv")) {
        Some(cores) => text::count(cores)? * record.get("ThreadsPerCore").map_or(Ok(1), text::count)?,
        None => 0,
    };
    let memory =
        text::size(required("RealMemory")?)?.saturating_sub(record.get("MemSpecLimit").map_or(Ok(0), text::size)?);
    let gpus_in = |key| record.get(key).and_then(text::gpus);
    let used_gpus = gpus_in("AllocTRES").or(gpus_in("GresUsed"));
    let allocated = Load {
        cpus: text::count(required("CPUAlloc")?)?,
        memory: text::size(required("AllocMem")?)?,
        gpus: used_gpus.unwrap_or(0),
    };
    let flags = required("State")?;
    Ok(Node {
        name,
        capacity: Load {
            cpus: cpus.saturating_sub(set_aside),
            memory,
            gpus: gpus_in("Gres").or(gpus_in("CfgTRES")).unwrap_or(0),
        },
        tracks_gpus: used_gpus.or(gpus_in("CfgTRES")).is_some(),
        state: state(flags, allocated != Load::default()),
        allocated,
        flags: flags.to_owned(),
        reason: record.get("Reason").map(str::to_owned),
        partitions: record
            .get("Partitions")
            .map(|list| list.split(',').map(str::to_owned).collect())
            .unwrap_or_default(),
    })
}

/// Whether the last record lacks a key near the end that the first has.
fn check_whole(records: &[Record<'_>], last_keys: &[&str], command: &str) -> Result<(), String> {
    match (records.first(), records.last()) {
        (Some(first), Some(last)) if last_keys.iter().any(|key| first.has(key) && !last.has(key)) => {
            Err(format!("the record at line {} is cut off; save `{command}` again", last.line))
        }
        _ => Ok(()),
    }
}

pub fn nodes(text: &str) -> Result<Vec<Node>, String> {
    let records = text::records(text, "NodeName");
    if records.is_empty() {
        let what = if text.contains("NODELIST") && !text.contains("JOBID") {
            "this is sinfo's output, which cuts values short"
        } else {
            "it lists no nodes"
        };
        return Err(format!("{what}; use `scontrol show nodes`"));
    }
    if records.iter().all(|record| !record.has("CPUAlloc"))
        && records.iter().any(|record| record.has("Sockets") || record.has("CPUs"))
    {
        return Err(
            "this looks like slurm.conf, which says nothing of what is in use; use `scontrol show nodes`".into()
        );
    }
    crate::import::check_node_count(records.len())?;
    check_whole(&records, &["AllocTRES", "AveWatts"], "scontrol show nodes")?;
    let nodes: Vec<_> = records
        .iter()
        .map(|record| node(record).map_err(|error| format!("the node at line {}: {error}", record.line)))
        .collect::<Result<_, _>>()?;
    let mut seen = HashSet::new();
    match nodes.iter().find(|node| !seen.insert(&node.name)) {
        Some(node) => Err(format!("node {} is listed twice; import one snapshot of one cluster", shown(&node.name))),
        None => Ok(nodes),
    }
}

pub fn partitions(text: &str) -> Result<Vec<Partition>, String> {
    const COMMAND: &str = "scontrol show partitions";
    let records = text::records(text, "PartitionName");
    if records.is_empty() && !text.trim_start().starts_with("No partitions") {
        return Err(format!("it lists no partitions; use `{COMMAND}`"));
    }
    check_whole(&records, &["Nodes", "State"], COMMAND)?;
    let partition = |record: &Record<'_>| {
        Ok(Partition {
            name: record.get("PartitionName").unwrap_or("").to_owned(),
            is_default: record.get("Default").is_some_and(|yes| yes.eq_ignore_ascii_case("YES")),
            is_up: record.get("State").is_none_or(|state| state.eq_ignore_ascii_case("UP")),
            nodes: record
                .get("Nodes")
                .filter(|list| *list != "ALL")
                .map_or(Ok(Vec::new()), hosts)
                .map_err(|error| format!("line {}: {error}", record.line))?,
        })
    };
    records.iter().map(partition).collect()
}
