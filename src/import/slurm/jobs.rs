//! `squeue`'s table.

use super::QUEUE_FORMAT;
use super::nodes::hosts;
use super::text::{self, Row};
use crate::engine::units::{Bytes, Seconds};
use crate::engine::{Name, limits};

const COLUMNS: [&str; 13] = [
    "JOBID",
    "ACCOUNT",
    "USER",
    "PARTITION",
    "STATE",
    "CPUS",
    "MIN_MEMORY",
    "NODES",
    "NODELIST",
    "TRES_PER_NODE",
    "GRES",
    "REASON",
    "TIME_LEFT",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Running,
    Pending,
    /// Suspended, stopped or ending.
    Other,
}

#[derive(Debug)]
pub struct Job {
    pub id: String,
    pub account: Option<String>,
    pub user: Option<String>,
    pub partitions: Vec<String>,
    pub phase: Phase,
    /// Over all its nodes.
    pub cpus: u64,
    /// For each node or for each CPU; `per_cpu` is known only from old versions, which say so.
    pub memory: Bytes,
    pub per_cpu: bool,
    pub node_count: u64,
    pub nodes: Vec<Name>,
    /// For each node. `None` if squeue was not asked.
    pub gpus: Option<u64>,
    pub reason: Option<String>,
    pub time_left: Option<Seconds>,
    /// How many jobs the line stands for: more than one for a pending array.
    pub copies: u64,
}

/// The elements of `5_[4-20%3]` or `7_[1,3,10-20:5]`.
fn array_size(id: &str) -> Option<u64> {
    let ranges = id.split_once("_[")?.1.split(['%', ']']).next()?;
    let size = |range: &str| {
        let (span, step) = range.split_once(':').unwrap_or((range, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let steps = last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?.checked_div(step.parse().ok()?)?;
        Some(u64::from(steps) + 1)
    };
    ranges.split(',').map(size).sum()
}

fn job(row: &Row<'_>) -> Result<Job, String> {
    let figure = |column: &str, read: fn(&str) -> Result<u64, String>, text: &str| {
        read(text).map_err(|error| format!("{column}: {error}"))
    };
    let (id, memory) = (row.get("JOBID").ok_or("it has no JOBID")?, row.get("MIN_MEMORY").unwrap_or("0"));
    let phase = match row.raw("STATE").trim().to_uppercase().as_str() {
        "RUNNING" | "R" | "CONFIGURING" | "CF" => Phase::Running,
        "PENDING" | "PD" | "REQUEUED" | "REQUEUE_HOLD" => Phase::Pending,
        _ => Phase::Other,
    };
    Ok(Job {
        id: id.to_owned(),
        account: row.get("ACCOUNT").map(str::to_owned),
        user: row.get("USER").map(str::to_owned),
        partitions: row.get("PARTITION").map(|list| list.split(',').map(str::to_owned).collect()).unwrap_or_default(),
        phase,
        cpus: figure("CPUS", text::count, row.raw("CPUS"))?,
        memory: figure("MIN_MEMORY", text::size, memory.trim_end_matches(['c', 'n']))?,
        per_cpu: memory.ends_with('c'),
        node_count: figure("NODES", text::count, row.raw("NODES").split('-').next().unwrap_or(""))?
            .clamp(1, limits::NODES),
        nodes: row.get("NODELIST").filter(|_| phase != Phase::Pending).map_or(Ok(Vec::new()), hosts)?,
        gpus: ["TRES_PER_NODE", "GRES"]
            .iter()
            .find(|column| row.has(column))
            .map(|column| text::gpus(row.raw(column).trim()).unwrap_or(0)),
        reason: row.get("REASON").map(str::to_owned),
        time_left: row.get("TIME_LEFT").and_then(text::span).map(|left| left.max(1)),
        copies: array_size(id).unwrap_or(1),
    })
}

pub fn jobs(text: &str) -> Result<Vec<Job>, String> {
    let rows = text::table(text, &COLUMNS, 9, &format!("squeue -o '{QUEUE_FORMAT}'"))?;
    if rows.len() as u64 > limits::JOBS {
        return Err(crate::language::faults::limit(limits::Limit::Jobs));
    }
    rows.iter().map(|row| job(row).map_err(|error| format!("line {}: {error}", row.line))).collect()
}
