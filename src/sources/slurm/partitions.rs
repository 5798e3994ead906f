//! Parses the output of `scontrol show partitions`.

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::slurm::policy::{PartitionSpec, PartitionState};
use crate::engine::model::spec::Keyword;
use crate::sources::caveats::applicable;
use crate::sources::names::to_name;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::preemption::ModeWords;
use crate::sources::slurm::records::{self, Record};
use crate::sources::slurm::{budgets, values};

#[derive(Debug)]
pub struct Partition {
    pub name: String,
    pub spec: PartitionSpec,
    /// This is empty if the partition has all nodes, since each node lists its partitions too.
    pub nodes: Vec<Name>,
    /// Whether jobs go to the least loaded nodes, as under `LLN=YES`.
    pub prefers_idle_nodes: bool,
}

/// Whether a key names some accounts, groups or nodes, and not `ALL`.
fn is_restricted(record: &Record<'_>, key: &str) -> bool {
    record.get(key).is_some_and(|list| list != "ALL")
}

/// The names that may use a partition, followed by those that may not, each with `-` before it.
fn access_list(record: &Record<'_>, allow_key: &str, deny_key: &str) -> Vec<Name> {
    let mut names = Vec::new();
    for (key, sign) in [(allow_key, ""), (deny_key, "-")] {
        if is_restricted(record, key) {
            names.extend(record.list(key).map(|name| to_name(&format!("{sign}{name}"))));
        }
    }
    names
}

/// A state that allot does not know is taken to accept no jobs.
fn state(record: &Record<'_>) -> PartitionState {
    if !record.has("State") {
        return PartitionState::Up;
    }
    let known = PartitionState::ALL.iter().copied().find(|state| record.is("State", state.word()));
    known.unwrap_or(PartitionState::Inactive)
}

fn partition(record: &Record<'_>) -> Result<Partition, OutputError> {
    let duration = |key| record.get(key).and_then(values::duration);
    // Older versions of Slurm call it `Shared`.
    let sharing = record.get("OverSubscribe").or(record.get("Shared")).unwrap_or("NO");
    let select_parameters =
        record.get("SelectTypeParameters").filter(|&parameters| parameters != "NONE");
    // Slurm 26.05 has the one key `Exclusive` for what three keys said before.
    let takes_whole_switches = record.is("Exclusive", "TOPO") || record.is("ExclusiveTopo", "YES");
    let has_own_topology = record.get("Topology").is_some();
    let has_other_limits = record.number("MaxCPUsPerSocket").is_some()
        || select_parameters.is_some_and(|parameters| parameters.contains("SOCKET"));
    let unmodelled = applicable(&[
        (
            is_restricted(record, "AllowGroups") || is_restricted(record, "AllocNodes"),
            Caveat::Groups,
        ),
        (sharing.starts_with("FORCE") && sharing != "FORCE:1", Caveat::Oversubscription),
        (has_other_limits, Caveat::OtherLimits),
        (takes_whole_switches, Caveat::WholeSwitches),
        (has_own_topology, Caveat::OwnTopology),
    ]);
    let preempt_mode = ModeWords::of(record.get("PreemptMode"));
    let spec = PartitionSpec {
        state: state(record),
        alternate: record.get("Alternate").map(to_name),
        max_time: duration("MaxTime"),
        default_time: duration("DefaultTime").filter(|&time| time > 0),
        min_nodes: record.number("MinNodes").unwrap_or(0),
        max_nodes: record.number("MaxNodes"),
        max_cpus_per_node: record.number("MaxCPUsPerNode"),
        default_memory: values::memory_setting(
            record.get("DefMemPerCPU"),
            record.get("DefMemPerNode"),
        ),
        max_memory: values::memory_setting(record.get("MaxMemPerCPU"), record.get("MaxMemPerNode")),
        default_cpus_per_gpu: values::default_cpus_per_gpu(record.get("JobDefaults")),
        default_memory_per_gpu: values::default_memory_per_gpu(record.get("JobDefaults")),
        exclusive: sharing == "EXCLUSIVE" || record.is("Exclusive", "NODE") || takes_whole_switches,
        exclusive_user: record.is("ExclusiveUser", "YES") || record.is("Exclusive", "USER"),
        counts_memory: select_parameters.map(|parameters| parameters.contains("MEMORY")),
        spans_islands: has_own_topology,
        default: record.is("Default", "YES"),
        accounts: access_list(record, "AllowAccounts", "DenyAccounts"),
        allow_qos: access_list(record, "AllowQos", "DenyQos"),
        qos: record.get("QoS").map(to_name),
        root_only: record.is("RootOnly", "YES"),
        needs_reservation: record.is("ReqResv", "YES"),
        tier: record.number("PriorityTier").unwrap_or(1),
        priority: record.number("PriorityJobFactor").unwrap_or(1),
        billing: budgets::billing_weights(record.get("TRESBillingWeights")),
        preempt_mode: preempt_mode.mode(),
        grace: record.number("GraceTime").unwrap_or(0),
        preempts_by_priority: preempt_mode.is_by_priority(),
        unmodelled,
    };
    let nodes = if is_restricted(record, "Nodes") { record.hosts("Nodes")? } else { Vec::new() };
    Ok(Partition {
        name: record.get("PartitionName").unwrap_or("").to_owned(),
        spec,
        nodes,
        prefers_idle_nodes: record.is("LLN", "YES"),
    })
}

pub fn parse(text: &str) -> Result<Vec<Partition>, OutputError> {
    let records = records::parse(text, "PartitionName");
    if records.is_empty() && !text.trim_start().starts_with("No partitions") {
        return Err(OutputError::NoPartitions);
    }
    records::check_not_cut(&records, &["Nodes", "State"], "scontrol show partitions")?;
    records
        .iter()
        .map(|record| partition(record).map_err(|error| error.at_line(record.line)))
        .collect()
}
