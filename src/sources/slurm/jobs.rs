//! A job as Slurm lists it.

use crate::engine::slurm::{Array, Holding, Request};
use crate::engine::units::{Bytes, Seconds, Time};
use crate::engine::{Name, limits};
use crate::language::sbatch::values;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    Running,
    Pending,
    /// Suspended, stopped or ending.
    #[default]
    Other,
    Over,
}

impl Phase {
    pub fn of(state: &str) -> Self {
        match state.trim().to_uppercase().as_str() {
            "RUNNING" | "R" | "CONFIGURING" | "CF" => Self::Running,
            "PENDING" | "PD" | "REQUEUED" | "REQUEUE_HOLD" => Self::Pending,
            "COMPLETED" | "CANCELLED" | "FAILED" | "TIMEOUT" | "NODE_FAIL" | "PREEMPTED"
            | "BOOT_FAIL" | "DEADLINE" | "OUT_OF_MEMORY" => Self::Over,
            _ => Self::Other,
        }
    }
}

/// What only `scontrol` says of a job.
#[derive(Debug, Default)]
pub struct Detail {
    pub request: Request,
    pub priority: i64,
    /// With `-d`. Their `cpus` count hardware threads.
    pub holdings: Vec<(Name, Holding)>,
    pub planned: Vec<Name>,
    pub planned_for: Option<Time>,
    pub begins: Option<Time>,
    pub ends: Option<Time>,
    /// When it was listed.
    pub now: Option<Time>,
}

#[derive(Debug, Default)]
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
    /// For each node: the types of GPU and other GRES that it names.
    pub gres: Vec<(Name, u64)>,
    pub detail: Option<Detail>,
}

impl Job {
    /// The number of the array that it belongs to.
    pub fn array_name(&self) -> Option<&str> {
        Some(self.id.split_once('_')?.0)
    }

    /// Slurm cuts a long list of a pending array's jobs short.
    pub fn is_cut(&self) -> bool {
        self.id.contains("_[") && (!self.id.ends_with(']') || self.id.contains("..."))
    }

    /// Of `5_[4-20%3]`; of one that is cut, what is left.
    pub fn array(&self) -> Option<Array> {
        let list = self.id.split_once("_[")?.1.trim_end_matches(']');
        values::array(if self.is_cut() { list.rsplit_once(',')?.0 } else { list }).ok()
    }

    /// How many jobs it stands for.
    pub fn copies(&self) -> u64 {
        self.array().map_or(1, |array| array.size)
    }
}

pub fn check_count(jobs: usize) -> Result<(), String> {
    if jobs as u64 > limits::JOBS {
        Err(crate::language::faults::limit(limits::Limit::Jobs))
    } else {
        Ok(())
    }
}
