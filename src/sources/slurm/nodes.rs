//! `scontrol show nodes`.

use std::collections::HashSet;

use crate::engine::Name;
use crate::engine::labels::Labels;
use crate::engine::node::NodeState;
use crate::engine::slurm::{GPU, SHARD, feature};
use crate::engine::units::Bytes;
use crate::engine::work::{Quantity, Resources};
use crate::language::selector;
use crate::language::text::shown;
use crate::sources::slurm::text;
use crate::sources::slurm::text::Record;

const UNREACHABLE: [&str; 7] =
    ["DOWN", "NOT_RESPONDING", "NO_RESPOND", "FUTURE", "UNKNOWN", "ERROR", "INVALID_REG"];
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
    /// Types of GPU, shards and other GRES.
    pub resources: Resources,
    pub features: Labels,
    pub disk: Bytes,
    pub weight: u64,
    pub cpus_per_core: u64,
    /// Hardware threads, by which a job's `CPU_IDs` count, for each CPU.
    pub ids_per_cpu: u64,
    pub flags: String,
    pub reason: Option<String>,
    pub partitions: Vec<String>,
}

impl Node {
    /// With `is_reserved`, a reservation that was read keeps the node, so its flags for that are
    /// passed over.
    pub fn state(&self, is_reserved: bool) -> NodeState {
        let flags = self.flags.to_uppercase();
        let is_powering_up = flags.contains("POWERING_UP") || flags.contains('#');
        let is_excused = |word: &str| {
            (is_powering_up && word.contains("RESPOND"))
                || (is_reserved && ["RESERVED", "MAINT", "MAINTENANCE"].contains(&word))
        };
        let words = || {
            flags
                .split('+')
                .map(|flag| flag.trim_end_matches(|c: char| c.is_ascii_punctuation()))
                .filter(|word| !word.is_empty() && !is_excused(word))
        };
        if (flags.contains('*') && !is_powering_up)
            || words().any(|word| UNREACHABLE.contains(&word))
        {
            if self.allocated != Load::default() { NodeState::Cordoned } else { NodeState::Down }
        } else if flags.contains(['@', '^', '%'])
            || (flags.contains('$') && !is_reserved)
            || words().any(|word| !OPEN.contains(&word))
        {
            NodeState::Cordoned
        } else {
            NodeState::Up
        }
    }

    /// How many shards one GPU has.
    pub fn shards_per_gpu(&self) -> u64 {
        self.resources.get(SHARD).map_or(0, |all| all.value / self.capacity.gpus.max(1))
    }
}

/// The GRES of a list, without GPUs of no type and what has the name of a key.
pub fn named(list: &[(Name, u64)]) -> Resources {
    let mut all = Resources::new();
    for (name, count) in list.iter().filter(|(name, _)| {
        ![GPU, "cpu", "cores", "threads", "memory", "slots", "gpus", "storage", "count"]
            .contains(&&*name.to_lowercase())
    }) {
        let Quantity { value, .. } = all.entry(name.clone()).or_default();
        *value = (*value + count).min(crate::engine::limits::COUNT);
    }
    all
}

fn node(record: &Record<'_>) -> Result<Node, String> {
    let required = |key: &str| {
        record.get(key).ok_or_else(|| {
            format!("it has no {key}, so the text is cut off; save `scontrol show nodes` again")
        })
    };
    let name = crate::language::text::name(required("NodeName")?)
        .ok()
        .filter(|name| !name.contains('['))
        .ok_or("NodeName is not one node's name")?;
    let cpus = text::count(record.get("CPUEfctv").map_or_else(|| required("CPUTot"), Ok)?)?;
    // Before CPUEfctv, cores set aside for the system had to be taken off by hand.
    let set_aside = match record.get("CoreSpecCount").filter(|_| !record.has("CPUEfctv")) {
        Some(cores) => {
            text::count(cores)? * record.get("ThreadsPerCore").map_or(Ok(1), text::count)?
        }
        None => 0,
    };
    let memory = text::size(required("RealMemory")?)?
        .saturating_sub(record.get("MemSpecLimit").map_or(Ok(0), text::size)?);
    let gpus_in = |key| record.get(key).and_then(text::gpus);
    let number = |key| text::limit(record.get(key)).filter(|&number| number > 0);
    let (threads, cpus_used) =
        (number("ThreadsPerCore").unwrap_or(1).min(1024), text::count(required("CPUAlloc")?)?);
    let cores =
        number("Sockets").zip(number("CoresPerSocket")).map(|(sockets, each)| sockets * each);
    // A site may count a whole core as one CPU.
    let has_cpu_a_core = threads > 1 && cores.is_some() && cores == number("CPUTot");
    let all_gpus = gpus_in("Gres").or(gpus_in("CfgTRES")).unwrap_or(0);
    let mut node = Node {
        name,
        capacity: Load { cpus: cpus.saturating_sub(set_aside), memory, gpus: all_gpus },
        tracks_gpus: gpus_in("GresUsed").is_some()
            || gpus_in("CfgTRES")
                .map_or(gpus_in("AllocTRES").is_some(), |tracked| tracked >= all_gpus),
        allocated: Load {
            cpus: cpus_used,
            memory: text::size(required("AllocMem")?)?,
            gpus: gpus_in("GresUsed").or(gpus_in("AllocTRES")).unwrap_or(0),
        },
        resources: named(&text::resources(record.get("Gres").unwrap_or(""))),
        features: record
            .get("AvailableFeatures")
            .or(record.get("Features"))
            .into_iter()
            .flat_map(|list| list.split(','))
            .filter_map(|name| Some((selector::key(&feature(name)).ok()?, "".into())))
            .collect(),
        disk: record.get("TmpDisk").map_or(Ok(0), text::size)?,
        weight: number("Weight").unwrap_or(1),
        cpus_per_core: if has_cpu_a_core || !cpus_used.is_multiple_of(threads) {
            1
        } else {
            threads
        },
        ids_per_cpu: if has_cpu_a_core { threads } else { 1 },
        flags: required("State")?.to_owned(),
        reason: record.get("Reason").map(str::to_owned),
        partitions: record
            .get("Partitions")
            .map(|list| list.split(',').map(str::to_owned).collect())
            .unwrap_or_default(),
    };
    // A GPU that has shards in use is not to be had whole.
    let in_use = text::resources(record.get("GresUsed").or(record.get("AllocTRES")).unwrap_or(""));
    let shards = in_use.iter().find(|(name, _)| &**name == SHARD).map_or(0, |it| it.1);
    if let each @ 1.. = node.shards_per_gpu() {
        node.allocated.gpus = (node.allocated.gpus + shards.div_ceil(each)).min(all_gpus);
    }
    Ok(node)
}

pub fn nodes(text: &str) -> Result<Vec<Node>, String> {
    let records = text::records(text, "NodeName");
    if records.is_empty() {
        let what = if text.contains("NODELIST") && !text.contains("JOBID") {
            "this is sinfo's output, which cuts values short"
        } else if text.trim_start().starts_with('{') {
            "this is JSON, whose fields differ with each version of Slurm"
        } else {
            "it lists no nodes"
        };
        return Err(format!("{what}; use `scontrol show nodes`"));
    }
    if records.iter().all(|record| !record.has("CPUAlloc"))
        && records.iter().any(|record| {
            record.has("Sockets") || record.has("CPUs") || text.contains("ClusterName=")
        })
    {
        return Err(
            "this looks like slurm.conf, which says nothing of what is in use; use `scontrol show nodes`".into()
        );
    }
    crate::sources::check_node_count(records.len())?;
    text::check_whole(&records, &["AllocTRES", "AveWatts"], "scontrol show nodes")?;
    let nodes: Vec<_> = records
        .iter()
        .map(|record| {
            node(record).map_err(|error| format!("the node at line {}: {error}", record.line))
        })
        .collect::<Result<_, _>>()?;
    let mut seen = HashSet::new();
    match nodes.iter().find(|node| !seen.insert(&node.name)) {
        Some(node) => Err(format!(
            "node {} is listed twice; import one snapshot of one cluster",
            shown(&node.name)
        )),
        None => Ok(nodes),
    }
}
