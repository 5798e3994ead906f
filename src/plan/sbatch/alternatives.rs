//! Finds small changes with which a job that waits, or is rejected, would start now. Each change is
//! tried against the queue.

use crate::engine::model::caveats::Unsure;
use crate::engine::model::slurm::preemption::PreemptMode;
use crate::engine::model::slurm::request::{GPU, Memory, SbatchRequest, is_gpu};
use crate::engine::model::units::{GIB, MIB, Seconds};
use crate::engine::{Command, Name};
use crate::plan::fixes::limits::raise_slurm_limit;
use crate::plan::sbatch::caveats::{outcome_caveats, request_caveats};
use crate::plan::sbatch::options::option_caveats;
use crate::plan::sbatch::queue::TrialQueue;
use crate::plan::sbatch::{Outcome, Prediction, own_preempt_mode};
use crate::plan::search::largest;

const MAX_ALTERNATIVES: usize = 5;
/// The most other partitions, and the most other accounts, that are tried.
const MAX_OTHERS: usize = 8;

/// A way to have the job start now.
#[derive(Clone, Debug)]
pub struct Alternative {
    /// A command that an administrator must run first. If there is one, the request is unchanged.
    pub command: Option<Command>,
    pub request: SbatchRequest,
    /// Whether it preempts other jobs.
    pub preempts: bool,
    /// Its own fate if another job preempts it. `None` if no job may.
    pub preempt_mode: Option<PreemptMode>,
    pub unsure: Unsure,
}

/// An amount in a request that can be reduced.
#[derive(Clone, Copy)]
enum Amount {
    Minutes,
    Nodes,
    Gres,
    GpusPerJob,
    CpusPerGpu,
    CpusPerTask,
    Tasks,
    TasksPerNode,
    /// It is counted in the unit that [`memory_unit`] gives.
    Memory,
}

fn memory_bytes(request: &SbatchRequest) -> Option<u64> {
    let (Memory::PerNode(bytes) | Memory::PerCpu(bytes) | Memory::PerGpu(bytes)) = request.memory?;
    Some(bytes)
}

/// The unit in which people would reduce the request's memory.
fn memory_unit(request: &SbatchRequest) -> u64 {
    if memory_bytes(request) >= Some(4 * GIB) { GIB } else { 100 * MIB }
}

impl Amount {
    const ALL: [Self; 9] = [
        Self::Minutes,
        Self::Nodes,
        Self::Gres,
        Self::GpusPerJob,
        Self::CpusPerGpu,
        Self::CpusPerTask,
        Self::Tasks,
        Self::TasksPerNode,
        Self::Memory,
    ];

    /// The amount that the request asks for. `default_time` is the time limit that the job gets if
    /// the request states none.
    fn of(self, request: &SbatchRequest, default_time: Option<Seconds>) -> Option<u64> {
        match self {
            Self::Minutes => request.time.or(default_time).map(|seconds| seconds.div_ceil(60)),
            Self::Nodes => request.nodes.map(|(min, _)| min),
            Self::Gres => request.gres.iter().map(|&(_, count)| count).max(),
            Self::GpusPerJob => request.gpus_per_job.as_ref().map(|&(_, count)| count),
            Self::CpusPerGpu => request.cpus_per_gpu,
            Self::CpusPerTask => request.cpus_per_task,
            Self::Tasks => request.tasks,
            Self::TasksPerNode => request.tasks_per_node,
            Self::Memory => memory_bytes(request).map(|bytes| bytes.div_ceil(memory_unit(request))),
        }
    }

    /// The request with this amount reduced to `value`.
    fn reduced(self, request: &SbatchRequest, value: u64) -> SbatchRequest {
        let mut reduced = request.clone();
        match self {
            Self::Minutes => reduced.time = Some(60 * value),
            Self::Nodes => reduced.nodes = Some((value, value)),
            Self::Gres => {
                for (_, count) in &mut reduced.gres {
                    *count = value.min(*count);
                }
            }
            Self::GpusPerJob => {
                if let Some((_, count)) = &mut reduced.gpus_per_job {
                    *count = value;
                }
            }
            Self::CpusPerGpu => reduced.cpus_per_gpu = Some(value),
            Self::CpusPerTask => reduced.cpus_per_task = Some(value),
            Self::Tasks => reduced.tasks = Some(value),
            Self::TasksPerNode => reduced.tasks_per_node = Some(value),
            Self::Memory => {
                if let Some(
                    Memory::PerNode(bytes) | Memory::PerCpu(bytes) | Memory::PerGpu(bytes),
                ) = &mut reduced.memory
                {
                    *bytes = value * memory_unit(request);
                }
            }
        }
        reduced
    }
}

/// Requests for the same work with one constraint dropped, or in another partition or account.
fn variants(queue: &TrialQueue<'_>, request: &SbatchRequest) -> Vec<SbatchRequest> {
    let cluster = queue.cluster;
    let same = || request.clone();
    let any_gpu_type = |(name, count): &(Name, u64)| {
        (if is_gpu(name) { GPU.into() } else { name.clone() }, *count)
    };
    let mut variants = vec![
        SbatchRequest { gres: request.gres.iter().map(any_gpu_type).collect(), ..same() },
        SbatchRequest { other_memory: None, ..same() },
        SbatchRequest { constraint: None, ..same() },
        SbatchRequest { exclusive: false, exclusive_to: None, ..same() },
        SbatchRequest { required: Vec::new(), ..same() },
        SbatchRequest { qos: None, ..same() },
        SbatchRequest { reservation: None, ..same() },
        SbatchRequest { threads_per_core: None, ..same() },
    ];
    for partition in cluster.catalog.partitions.keys().take(MAX_OTHERS) {
        variants.push(SbatchRequest { partitions: vec![partition.clone()], ..same() });
    }
    let associations = queue.user.iter().flat_map(|user| cluster.consumers_with_label(user));
    for account in associations.take(MAX_OTHERS).filter_map(|id| cluster.consumers[id].parent) {
        variants.push(SbatchRequest {
            account: Some(cluster.consumers[account].label().into()),
            ..same()
        });
    }
    variants.retain(|variant| variant != request);
    variants
}

/// The request as an alternative, if it starts now.
fn verified(queue: &mut TrialQueue<'_>, request: SbatchRequest) -> Option<Alternative> {
    let (job, ahead) = queue.starting_now(&request)?;
    let decision = queue.decision(&job, &ahead);
    let mut unsure = request_caveats(queue, &request);
    unsure.extend(&outcome_caveats(queue, &job, &ahead, &decision));
    unsure.extend(&option_caveats(queue, &request, Outcome::Runs, None));
    let preempts = decision.start().is_some_and(|start| !start.preemption.victims.is_empty());
    let preempt_mode = own_preempt_mode(queue.cluster, &job, &decision);
    Some(Alternative { command: None, request, preempts, preempt_mode, unsure })
}

/// The alternative in which an administrator raises the limit that the job waits for.
fn with_raised_limit(queue: &TrialQueue<'_>, prediction: &Prediction) -> Option<Alternative> {
    let command = raise_slurm_limit(queue.cluster, prediction.obstacle.as_ref()?)?;
    let raised = queue.cluster.apply(&command, queue.cancel).ok()?.cluster;
    let mut queue = TrialQueue::new(&raised, queue.user.clone(), queue.cancel).ok()?;
    let alternative = verified(&mut queue, prediction.submission.request.clone())?;
    Some(Alternative { command: Some(command), ..alternative })
}

/// Smaller requests come first, then other variants, and last a raised limit.
pub(super) fn find(queue: &mut TrialQueue<'_>, prediction: &Prediction) -> Vec<Alternative> {
    let request = &prediction.submission.request;
    let default_time = prediction.job.as_ref().and_then(|job| job.spec.duration);
    let mut found = Vec::new();
    for amount in Amount::ALL {
        let Some(asked) = amount.of(request, default_time) else { continue };
        let mut starts_now = |value| {
            !queue.cancel.is_cancelled()
                && queue.starting_now(&amount.reduced(request, value)).is_some()
        };
        if let Some(value) = largest(1, asked.saturating_sub(1), &mut starts_now) {
            found.extend(verified(queue, amount.reduced(request, value)));
        }
    }
    for variant in variants(queue, request) {
        if found.len() >= MAX_ALTERNATIVES || queue.cancel.is_cancelled() {
            break;
        }
        found.extend(verified(queue, variant));
    }
    found.truncate(MAX_ALTERNATIVES);
    found.extend(with_raised_limit(queue, prediction));
    found
}
