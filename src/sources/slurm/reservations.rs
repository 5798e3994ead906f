//! Parses the output of `scontrol show reservations`.

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::Clock;
use crate::sources::caveats::applicable;
use crate::sources::names::to_name;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::records::{self, Record};
use crate::sources::slurm::values;

/// These flags change where or when a reservation's own jobs may run, in ways that are not
/// modelled.
const UNMODELLED_FLAGS: [&str; 5] = ["FLEX", "OVERLAP", "ANY_NODES", "TIME_FLOAT", "MAGNETIC"];
/// From Slurm 25.05 on, these keys also say who may use a reservation.
const UNMODELLED_KEYS: [&str; 2] = ["AllowedPartitions", "QOS"];

#[derive(Debug)]
pub struct Reservation {
    pub name: Name,
    /// The spec's `cores_of` is left empty. It counts CPUs and not cores, so `convert.rs` computes
    /// it from `core_counts` and each node's CPUs per core.
    pub spec: ReservationSpec,
    /// The number of reserved cores on each node that is only partly reserved.
    pub core_counts: Vec<(Name, u64)>,
    /// Whether the reservation also takes jobs that do not name it, which is not modelled.
    pub is_magnetic: bool,
    /// Whether the reservation names generic resources, such as some of a node's GPUs.
    pub has_gres: bool,
}

fn reservation(record: &Record<'_>, zone: &TimeZone) -> Result<Reservation, OutputError> {
    let mut core_counts = Vec::new();
    for pair in record.pairs.windows(2) {
        if let [("NodeName", node), ("CoreIDs", ids)] = pair
            && let Some(ids) = values::present(ids)
        {
            core_counts.push((to_name(node), values::id_count(ids)?));
        }
    }
    let flags = record.get("Flags").unwrap_or("");
    let has_unmodelled_flag = UNMODELLED_FLAGS.iter().any(|flag| flags.contains(flag));
    let from = record.time("StartTime", zone).ok_or(OutputError::InvalidStartTime)?;
    let duration = record.get("Duration").and_then(values::duration).unwrap_or(0);
    let to = record.time("EndTime", zone).map(|end| zone.nearest_reading(end, from + duration));
    let has_unmodelled_key = UNMODELLED_KEYS.iter().any(|key| record.get(key).is_some());
    let spec = ReservationSpec {
        nodes: record.hosts("Nodes")?,
        from: zone.clock(from),
        to: to.map_or(Clock::utc(LAST_TIME), |end| zone.clock(end)),
        // `cores` would reserve the same amount on every node, but Slurm lists cores node by node.
        cores: None,
        cores_of: Vec::new(),
        partition: record.get("PartitionName").map(to_name),
        users: record.list("Users").map(to_name).collect(),
        accounts: record.list("Accounts").map(to_name).collect(),
        unmodelled: applicable(&[
            (has_unmodelled_flag || has_unmodelled_key, Caveat::Flags),
            (record.get("Licenses").is_some(), Caveat::ReservedLicences),
            (record.get("Groups").is_some(), Caveat::Groups),
        ]),
    };
    let name = to_name(record.get("ReservationName").unwrap_or(""));
    let has_gres = record.list("TRES").any(|item| item.starts_with("gres/"));
    Ok(Reservation { name, spec, core_counts, is_magnetic: flags.contains("MAGNETIC"), has_gres })
}

pub fn parse(text: &str, zone: &TimeZone) -> Result<Vec<Reservation>, OutputError> {
    let records = records::parse(text, "ReservationName");
    // `State` comes near the end of a record, so without it the text was cut off.
    if let Some(last) = records.last()
        && !last.has("State")
    {
        let command = "scontrol show reservations";
        return Err(OutputError::CutRecord { noun: "record", line: last.line, command });
    }
    records
        .iter()
        .map(|record| reservation(record, zone).map_err(|error| error.at_line(record.line)))
        .collect()
}
