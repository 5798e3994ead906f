//! `scontrol show reservations`.

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::limits::LAST_TIME;
use crate::engine::queue::ReservationSpec;
use crate::engine::units::Clock;
use crate::sources::label;
use crate::sources::slurm::text;
use crate::sources::slurm::text::Record;

/// These change where the reservation's own jobs may run.
const UNMODELLED: [&str; 5] = ["FLEX", "OVERLAP", "ANY_NODES", "TIME_FLOAT", "MAGNETIC"];

#[derive(Debug)]
pub struct Reservation {
    pub name: Name,
    /// Its `cores_of` counts cores, and not yet CPUs.
    pub spec: ReservationSpec,
    /// It bears on jobs that do not name it, in a way that is not modelled.
    pub reaches_out: bool,
}

fn reservation(record: &Record<'_>) -> Result<Reservation, String> {
    let time =
        |key| record.get(key).and_then(text::instant).map(|now| Clock { now, offset_minutes: 0 });
    let names =
        |key| record.get(key).into_iter().flat_map(|list| list.split(',')).map(label).collect();
    let (flags, mut cores_of) = (record.get("Flags").unwrap_or(""), Vec::new());
    for pair in record.pairs.windows(2) {
        if let [("NodeName", node), ("CoreIDs", ids)] = pair
            && let Some(ids) = text::present(ids)
        {
            cores_of.push((label(node), text::ids(ids)?));
        }
    }
    let has_licences = record.get("Licenses").is_some();
    let points = [
        (has_licences || UNMODELLED.iter().any(|flag| flags.contains(flag)), Caveat::Flags),
        (record.get("Groups").is_some(), Caveat::Groups),
    ];
    let spec = ReservationSpec {
        nodes: record.get("Nodes").map_or(Ok(Vec::new()), text::hosts)?,
        from: time("StartTime").ok_or(
            "its StartTime is not a time such as 2026-01-01T08:00:00; unset SLURM_TIME_FORMAT",
        )?,
        to: time("EndTime").unwrap_or(Clock { now: LAST_TIME, offset_minutes: 0 }),
        cores: None,
        cores_of,
        users: names("Users"),
        accounts: names("Accounts"),
        unmodelled: points.into_iter().filter(|point| point.0).map(|point| point.1).collect(),
    };
    Ok(Reservation {
        name: label(record.get("ReservationName").unwrap_or("")),
        spec,
        reaches_out: flags.contains("MAGNETIC"),
    })
}

pub fn reservations(text: &str) -> Result<Vec<Reservation>, String> {
    let records = text::records(text, "ReservationName");
    if let Some(last) = records.last().filter(|last| !last.has("State")) {
        return Err(format!(
            "the record at line {} is cut off; save `scontrol show reservations` again",
            last.line
        ));
    }
    records
        .iter()
        .map(|record| reservation(record).map_err(|error| format!("line {}: {error}", record.line)))
        .collect()
}
