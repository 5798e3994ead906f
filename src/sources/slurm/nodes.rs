//! Parses the output of `scontrol show nodes`.

use std::collections::HashSet;

use crate::engine::Name;
use crate::engine::model::labels::Labels;
use crate::engine::model::node::NodeState;
use crate::engine::model::slurm::gres::{GresStock, is_gpu_part, kind_of};
use crate::engine::model::slurm::request::feature;
use crate::engine::model::units::{Bytes, CORE, Milli};
use crate::engine::model::work::Resources;
use crate::language::{quantity, selector, text};
use crate::sources::input::check_node_count;
use crate::sources::names::to_name;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::records::{self, Record};
use crate::sources::slurm::{gres, values};

const COMMAND: &str = "scontrol show nodes";

/// The flags of a node that Slurm cannot reach.
const UNREACHABLE_FLAGS: [&str; 7] =
    ["DOWN", "NOT_RESPONDING", "NO_RESPOND", "FUTURE", "UNKNOWN", "ERROR", "INVALID_REG"];
/// A node with any other flag, known or not, is taken to accept no new jobs. A node that is to
/// reboot or power down does so once it happens to be idle, unless it is also drained.
const SCHEDULABLE_FLAGS: [&str; 16] = [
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
    "POWER_DOWN",
    "REBOOT_REQUESTED",
    "EXTERNAL",
];
/// The flags of a node that is switched off, or has not yet come up.
const OFF_FLAGS: [&str; 3] = ["POWER", "POWERED_DOWN", "POWERING_UP"];
const RESERVATION_FLAGS: [&str; 3] = ["RESERVED", "MAINT", "MAINTENANCE"];

/// The amounts that a node has, or has in use.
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
    /// The load average over five minutes, as the node last reported it.
    load_average: Option<Milli>,
    /// Whether Slurm is set up to count the node's GPUs in use.
    pub tracks_gpus: bool,
    /// The node's GPUs by type, its shards of GPUs, and its other generic resources.
    pub resources: Resources,
    /// The part of `resources` that is in use, as far as the node's record shows it.
    pub resources_in_use: Resources,
    /// The kinds of resource that jobs ask for but do not use up.
    pub unconsumed: Vec<Name>,
    /// Whether some cores are only for jobs with a GPU, as under `RestrictedCoresPerGPU`.
    pub keeps_cores_for_gpus: bool,
    /// The user whose jobs have the node to themselves.
    pub owner: Option<Name>,
    /// Whether the node is kept for the jobs of one MCS label.
    pub has_mcs_label: bool,
    pub features: Labels,
    pub disk: Bytes,
    pub weight: u64,
    pub cpus_per_core: u64,
    /// The hardware threads in each of Slurm's CPUs. A job's `CPU_IDs` count hardware threads.
    pub threads_per_cpu: u64,
    /// The node's state as Slurm prints it, such as `MIXED+DRAIN` or `DOWN*`.
    pub flags: String,
    pub reason: Option<String>,
    pub partitions: Vec<String>,
}

impl Node {
    /// The node's state in the model. If `is_reserved`, a known reservation covers the node. The
    /// model has that reservation itself, so the flags that stand for it are ignored.
    pub fn state(&self, is_reserved: bool) -> NodeState {
        let flags = self.flags.to_uppercase();
        // Slurm also writes flags as marks: `#` is powering up, `*` not responding, `$`
        // maintenance, `@` a reboot to come, `^` one that has begun, and `%` powering down.
        let is_powering_up = flags.contains("POWERING_UP") || flags.contains('#');
        let is_ignored = |word: &str| {
            let is_still_booting = is_powering_up && word.contains("RESPOND");
            word.is_empty()
                || is_still_booting
                || (is_reserved && RESERVATION_FLAGS.contains(&word))
        };
        let words: Vec<_> = flags
            .split('+')
            .map(|flag| flag.trim_end_matches(|c: char| c.is_ascii_punctuation()))
            .filter(|word| !is_ignored(word))
            .collect();
        let is_unreachable = (flags.contains('*') && !is_powering_up)
            || words.iter().any(|word| UNREACHABLE_FLAGS.contains(word));
        let is_unschedulable = flags.contains(['^', '%'])
            || (flags.contains('$') && !is_reserved)
            || words.iter().any(|word| !SCHEDULABLE_FLAGS.contains(word));
        // A node that is down can hold nothing in the model, so one that still has jobs is
        // cordoned.
        if is_unreachable && self.allocated == Load::default() {
            NodeState::Down
        } else if is_unreachable || is_unschedulable {
            NodeState::Cordoned
        } else {
            NodeState::Up
        }
    }

    /// The CPUs that are really busy. The load counts tasks that wait too, so it can pass the CPUs.
    /// Slurm goes on printing the last load of a node that it no longer hears from.
    ///
    /// There is no such figure for memory. `FreeMem` leaves out the page cache, so by that a node
    /// which has only read files looks full.
    pub fn busy_cpus(&self) -> Option<Milli> {
        let flags = self.flags.to_uppercase();
        let mut words = flags.split(|c: char| c.is_ascii_punctuation() && c != '_');
        let is_silent = flags.contains(['*', '~', '#'])
            || words.any(|word| UNREACHABLE_FLAGS.contains(&word) || OFF_FLAGS.contains(&word));
        if is_silent { None } else { Some(self.load_average?.min(self.capacity.cpus * CORE)) }
    }

    pub fn gres_stock(&self) -> GresStock<'_> {
        GresStock {
            gpus: self.capacity.gpus,
            resources: &self.resources,
            unconsumed: &self.unconsumed,
            spreads_shards: true,
        }
    }

    /// Makes a list of resources name only the types that the node has. Any other is taken to be
    /// of no particular type.
    pub fn with_known_types(&self, counts: &[(Name, u64)]) -> Vec<(Name, u64)> {
        let known = |name: &Name| {
            if self.resources.contains_key(name) { name.clone() } else { kind_of(name).into() }
        };
        counts.iter().map(|(name, count)| (known(name), *count)).collect()
    }

    /// Reads the resources in use. A GPU of which a part is in use cannot be given to a job whole,
    /// so it counts as in use too.
    fn read_gres_in_use(&mut self, record: &Record<'_>) {
        let tres = record.get("AllocTRES").unwrap_or("");
        let list = record.get("GresUsed").unwrap_or(tres);
        let mut in_use = gres::counts(list);
        // In older versions of Slurm, `GresUsed` counts the divided GPUs and not their parts.
        let mut parts = gres::counts(tres);
        parts.retain(|(name, _)| is_gpu_part(name));
        if !parts.is_empty() {
            in_use.retain(|(name, _)| !is_gpu_part(name));
            in_use.extend(parts);
        }
        let stock = self.gres_stock();
        let grant = stock.grant(&self.with_known_types(&in_use), &|name| stock.total(name));
        let named_gpus = self.allocated.gpus + gres::divided_gpus(list).len() as u64;
        let gpus = grant.gpus.max(named_gpus.min(self.capacity.gpus));
        self.allocated.gpus = self.allocated.gpus.max(gpus);
        self.resources_in_use = grant.resources;
    }
}

/// The CPUs that jobs may use.
fn effective_cpus(record: &Record<'_>) -> Result<u64, OutputError> {
    if let Some(effective) = record.get("CPUEfctv") {
        return Ok(values::count(effective)?);
    }
    // Older versions of Slurm give only the total, which includes cores kept for the system.
    let total = values::count(record.required("CPUTot", COMMAND)?)?;
    let Some(system_cores) = record.get("CoreSpecCount") else { return Ok(total) };
    let threads = record.get("ThreadsPerCore").map_or(Ok(1), values::count)?;
    Ok(total.saturating_sub(values::count(system_cores)? * threads))
}

/// Whether the site counts each core as one CPU, though the cores have several threads.
fn counts_cores_as_cpus(record: &Record<'_>) -> bool {
    let (Some(sockets), Some(cores)) =
        (record.positive("Sockets"), record.positive("CoresPerSocket"))
    else {
        return false;
    };
    record.positive("CPUTot") == Some(sockets * cores)
}

/// Slurm writes `N/A` or 0 where it does not count the memory in use.
fn allocated_memory(record: &Record<'_>) -> Result<Bytes, OutputError> {
    if !record.has("AllocMem") {
        return Err(OutputError::MissingKey { key: "AllocMem", command: COMMAND });
    }
    Ok(record.size("AllocMem")?.unwrap_or(0))
}

/// Whether the node divides its GPUs, but Slurm does not count the parts in use among its TRES.
fn has_untracked_gpu_parts(record: &Record<'_>, resources: &Resources) -> bool {
    let is_tracked =
        |key| gres::counts(record.get(key).unwrap_or("")).iter().any(|(name, _)| is_gpu_part(name));
    resources.keys().any(|name| is_gpu_part(name))
        && !is_tracked("CfgTRES")
        && !is_tracked("AllocTRES")
}

fn node(record: &Record<'_>) -> Result<Node, OutputError> {
    let required = |key| record.required(key, COMMAND);
    let name = match text::name(required("NodeName")?) {
        Ok(name) if !name.contains('[') => name,
        Ok(_) | Err(_) => return Err(OutputError::InvalidNodeName),
    };
    let gpus_under = |key| record.get(key).and_then(values::gpus);
    let capacity = Load {
        cpus: effective_cpus(record)?,
        memory: values::size(required("RealMemory")?)?
            .saturating_sub(record.size("MemSpecLimit")?.unwrap_or(0)),
        gpus: gpus_under("Gres").or(gpus_under("CfgTRES")).unwrap_or(0),
    };
    let allocated = Load {
        cpus: values::count(required("CPUAlloc")?)?,
        memory: allocated_memory(record)?,
        gpus: gpus_under("GresUsed").or(gpus_under("AllocTRES")).unwrap_or(0),
    };
    let accounts_for_gpus = match gpus_under("CfgTRES") {
        Some(tracked) => tracked >= capacity.gpus,
        None => gpus_under("AllocTRES").is_some(),
    };
    let threads_per_core = record.positive("ThreadsPerCore").unwrap_or(1).min(1024);
    let threads_per_cpu = if counts_cores_as_cpus(record) { threads_per_core } else { 1 };
    // Slurm gives jobs whole cores, unless the CPUs in use show that this site does not.
    let cpus_per_core = if allocated.cpus.is_multiple_of(threads_per_core) {
        threads_per_core / threads_per_cpu
    } else {
        1
    };
    let features_key =
        if record.get("AvailableFeatures").is_some() { "AvailableFeatures" } else { "Features" };
    let feature_label = |name| Some((selector::key(&feature(name)).ok()?, Name::default()));
    let gres_list = record.get("Gres").unwrap_or("");
    let resources = gres::with_totals(&gres::counts(gres_list));
    let mut node = Node {
        name,
        capacity,
        allocated,
        load_average: record.get("CPULoad").and_then(|load| quantity::milli(load).ok()),
        tracks_gpus: gpus_under("GresUsed").is_some()
            || (accounts_for_gpus && !has_untracked_gpu_parts(record, &resources)),
        resources,
        resources_in_use: Resources::new(),
        unconsumed: gres::unconsumed(gres_list),
        keeps_cores_for_gpus: record.has("RestrictedCoresPerGPU"),
        owner: record.get("Owner").map(|owner| to_name(values::without_id(owner))),
        has_mcs_label: record.get("MCS_label").is_some(),
        features: record.list(features_key).filter_map(feature_label).collect(),
        disk: record.size("TmpDisk")?.unwrap_or(0),
        weight: record.positive("Weight").unwrap_or(1),
        cpus_per_core,
        threads_per_cpu,
        flags: required("State")?.to_owned(),
        reason: record.get("Reason").map(str::to_owned),
        partitions: record.list("Partitions").map(str::to_owned).collect(),
    };
    node.read_gres_in_use(record);
    Ok(node)
}

/// Refuses the other descriptions of nodes that users mistake for this one.
fn check_right_command(text: &str, records: &[Record<'_>]) -> Result<(), OutputError> {
    if records.is_empty() {
        return Err(if text.contains("NODELIST") && !text.contains("JOBID") {
            OutputError::Sinfo
        } else if text.trim_start().starts_with('{') {
            OutputError::Json
        } else {
            OutputError::NoNodes
        });
    }
    Ok(())
}

pub fn parse(text: &str) -> Result<Vec<Node>, OutputError> {
    let records = records::parse(text, "NodeName");
    check_right_command(text, &records)?;
    check_node_count(records.len())?;
    records::check_not_cut(&records, &["AllocTRES", "AveWatts"], COMMAND)?;
    let mut nodes = Vec::new();
    let mut names = HashSet::new();
    for record in &records {
        let node = node(record).map_err(|error| error.in_record("node", record.line))?;
        if !names.insert(node.name.clone()) {
            return Err(OutputError::RepeatedNode(node.name));
        }
        nodes.push(node);
    }
    Ok(nodes)
}
