//! `scontrol show partitions`.

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::settings::Keyword;
use crate::engine::slurm::{PartitionSpec, PartitionState};
use crate::sources::label;
use crate::sources::slurm::text;
use crate::sources::slurm::text::Record;

const COMMAND: &str = "scontrol show partitions";

#[derive(Debug)]
pub struct Partition {
    pub name: String,
    pub spec: PartitionSpec,
    pub nodes: Vec<Name>,
}

/// Those that are let in; or, with `-` before each, those that are shut out.
fn access(record: &Record<'_>, what: &str) -> Vec<Name> {
    let list = |verb: &str| {
        record
            .get(&format!("{verb}{what}"))
            .filter(|list| *list != "ALL")
            .into_iter()
            .flat_map(|list| list.split(','))
    };
    list("Allow").map(label).chain(list("Deny").map(|name| label(&format!("-{name}")))).collect()
}

fn partition(record: &Record<'_>) -> Result<Partition, String> {
    let (number, time) =
        (|key| text::limit(record.get(key)), |key| record.get(key).and_then(text::span));
    let sharing = record.get("OverSubscribe").or(record.get("Shared")).unwrap_or("NO");
    let is_limited = |key| record.get(key).is_some_and(|list| list != "ALL");
    let points = [
        (is_limited("AllowGroups") || is_limited("AllocNodes"), Caveat::Groups),
        (sharing.starts_with("FORCE") && sharing != "FORCE:1", Caveat::Oversubscription),
        (
            record.get("JobDefaults").is_some()
                || record.is("ExclusiveUser", "YES")
                || number("MaxCPUsPerSocket").is_some()
                || record.get("SelectTypeParameters").is_some_and(|own| own != "NONE"),
            Caveat::OtherLimits,
        ),
    ];
    let state = PartitionState::ALL.iter().copied().find(|state| record.is("State", state.word()));
    let spec = PartitionSpec {
        state: state.unwrap_or(if record.has("State") {
            PartitionState::Inactive
        } else {
            PartitionState::Up
        }),
        max_time: time("MaxTime"),
        default_time: time("DefaultTime").filter(|&time| time > 0),
        min_nodes: number("MinNodes").unwrap_or(0),
        max_nodes: number("MaxNodes"),
        max_cpus_per_node: number("MaxCPUsPerNode"),
        default_memory: text::memory("Def", |key| record.get(key)),
        max_memory: text::memory("Max", |key| record.get(key)),
        exclusive: sharing == "EXCLUSIVE",
        default: record.is("Default", "YES"),
        accounts: access(record, "Accounts"),
        allow_qos: access(record, "Qos"),
        qos: record.get("QoS").map(label),
        root_only: record.is("RootOnly", "YES"),
        needs_reservation: record.is("ReqResv", "YES"),
        tier: number("PriorityTier").unwrap_or(1),
        priority: number("PriorityJobFactor").unwrap_or(1),
        unmodelled: points.into_iter().filter(|point| point.0).map(|point| point.1).collect(),
    };
    let nodes =
        record.get("Nodes").filter(|list| *list != "ALL").map_or(Ok(Vec::new()), text::hosts)?;
    Ok(Partition { name: record.get("PartitionName").unwrap_or("").to_owned(), spec, nodes })
}

pub fn partitions(text: &str) -> Result<Vec<Partition>, String> {
    let records = text::records(text, "PartitionName");
    if records.is_empty() && !text.trim_start().starts_with("No partitions") {
        return Err(format!("it lists no partitions; use `{COMMAND}`"));
    }
    text::check_whole(&records, &["Nodes", "State"], COMMAND)?;
    records
        .iter()
        .map(|record| partition(record).map_err(|error| format!("line {}: {error}", record.line)))
        .collect()
}
