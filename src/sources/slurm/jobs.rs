//! A job as Slurm lists it. `job_records.rs` parses these.

use crate::engine::model::slurm::request::{Array, Memory, SbatchRequest};
use crate::engine::model::units::{Bytes, Seconds, Time};
use crate::engine::{Name, model};
use crate::language::sbatch::values;
use crate::sources::slurm::gres::GpuIndex;

/// Slurm's many job states, grouped by what the model does with the job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Running,
    Pending,
    /// The job is suspended, stopped or ending, and may still hold resources.
    Other,
    Finished,
}

impl Phase {
    pub fn of(state: &str) -> Self {
        match state.to_uppercase().as_str() {
            "RUNNING" | "CONFIGURING" => Self::Running,
            "PENDING" | "REQUEUED" | "REQUEUE_HOLD" | "REQUEUE_FED" | "RESV_DEL_HOLD"
            | "SPECIAL_EXIT" | "EXPEDITING" => Self::Pending,
            "COMPLETED" | "CANCELLED" | "FAILED" | "TIMEOUT" | "NODE_FAIL" | "PREEMPTED"
            | "BOOT_FAIL" | "DEADLINE" | "OUT_OF_MEMORY" | "REVOKED" => Self::Finished,
            _ => Self::Other,
        }
    }
}

/// The resources that `scontrol -d` says a job has on one node.
#[derive(Clone, Debug)]
pub struct StatedAllocation {
    /// The hardware threads, which may be more than Slurm's CPUs.
    pub threads: u64,
    pub memory: Bytes,
    pub gres: Vec<(Name, u64)>,
    /// The GPUs of which the job has a part.
    pub divided_gpus: Vec<GpuIndex>,
}

#[derive(Debug)]
pub struct Job {
    /// The ID as squeue shows it: `12`, `5_3` for an element of an array, or `5_[4-20%3]` for the
    /// elements that are still pending.
    pub id: String,
    /// The name that the job's user gave it.
    pub name: Option<String>,
    pub account: Option<String>,
    pub user: Option<String>,
    pub partitions: Vec<String>,
    pub phase: Phase,
    pub priority: i64,
    /// Slurm's reason why the job is pending.
    pub reason: Option<String>,
    /// The options that the job was submitted with.
    pub request: SbatchRequest,
    pub total_cpus: u64,
    pub node_count: u64,
    pub gpus_per_node: u64,
    /// Whether the job has an option under which Slurm chooses nodes without regard to switches.
    pub ignores_switches: bool,
    pub time_left: Option<Seconds>,
    /// When the record was printed, or for a job that does not run, the earliest that this can be.
    pub listed_at: Option<Time>,

    // These are known of a running job.
    pub nodes: Vec<Name>,
    /// The job's allocation on each node, which scontrol prints only with `-d`.
    pub node_allocations: Vec<(Name, StatedAllocation)>,
    pub end_time: Option<Time>,
    pub run_time: Seconds,
    /// Whether Slurm may requeue the job.
    pub requeues: bool,
    /// The nodes of a suspended job.
    pub suspended_on: Vec<Name>,

    // These are known of a pending job.
    /// The nodes on which Slurm plans to start the job.
    pub planned_nodes: Vec<Name>,
    /// Slurm may estimate a start without planning any nodes.
    pub expected_start: Option<Time>,
    pub submit_time: Option<Time>,
    /// The time that `--begin` holds the job until.
    pub begin_time: Option<Time>,
}

impl Job {
    /// The memory that the job asked for on a node where it has `cpus` CPUs. As in Slurm, 0 stands
    /// for all of the node's.
    pub fn memory_with(&self, cpus: u64) -> Bytes {
        match self.request.memory {
            Some(Memory::PerCpu(bytes)) => bytes.saturating_mul(cpus),
            Some(Memory::PerNode(bytes) | Memory::PerGpu(bytes)) => bytes,
            None => 0,
        }
    }

    /// Whether a user or an administrator holds the job.
    pub fn is_held(&self) -> bool {
        self.priority == 0
            || self.reason.as_ref().is_some_and(|reason| reason.to_lowercase().contains("held"))
    }

    /// The ID of the array that the job belongs to.
    pub fn array_id(&self) -> Option<&str> {
        let (array, _elements) = self.id.split_once('_')?;
        Some(array)
    }

    /// A name that is the same in the next poll. The ID of a pending array is not, since it lists
    /// the elements that have yet to start.
    pub fn lasting_name(&self) -> String {
        let has_whole_list = self.pending_array().is_some() && !self.has_cut_array();
        match self.array_id() {
            Some(array) if has_whole_list => model::job::Job::name_of_pending_array(array),
            Some(_) | None => self.id.clone(),
        }
    }

    /// Whether Slurm cut the list of a pending array's elements short, as it does with a long one.
    pub fn has_cut_array(&self) -> bool {
        self.id.contains("_[") && self.id.contains("...")
    }

    /// The pending elements that this record stands for. Of a list that was cut short, these are
    /// the ones before the cut.
    pub fn pending_array(&self) -> Option<Array> {
        let (_array, list) = self.id.split_once("_[")?;
        let mut list = list.trim_end_matches(']');
        if self.has_cut_array() {
            (list, _) = list.rsplit_once(',')?;
        }
        values::array(list).ok()
    }

    /// The number of jobs that this record stands for.
    pub fn copies(&self) -> u64 {
        self.pending_array().map_or(1, |array| array.size)
    }
}
