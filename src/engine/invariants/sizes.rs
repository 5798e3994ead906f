//! What a node has, and what a replica or task takes of it and costs there.

use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;

/// Memory, threads, slots, GPUs and storage.
pub type Five = [u128; 5];

pub const MEMORY: usize = 0;

pub const THREADS: usize = 1;

pub const SLOTS: usize = 2;

const GPUS: usize = 3;

const STORAGE: usize = 4;

/// A part, and the whole.
type Part = (u128, u128);

pub fn five(amounts: Amounts) -> Five {
    [amounts.memory, amounts.threads, amounts.slots, amounts.gpus, amounts.storage].map(u128::from)
}

pub fn plus(a: Five, b: Five) -> Five {
    std::array::from_fn(|at| a[at] + b[at])
}

pub fn ram(node: &Node) -> u128 {
    node.spec.memory.min(node.spec.cgroup_limit.unwrap_or(u64::MAX)).into()
}

pub fn capacity(cluster: &Cluster, node: &Node) -> Five {
    let spec = &node.spec;
    let per_core = spec.threads_per_core.unwrap_or(cluster.settings.threads_per_core).0;
    let memory = (spec.memory + spec.swap).min(spec.cgroup_limit.unwrap_or(u64::MAX));
    let slots = spec.slots.unwrap_or((spec.cores / 1000).max(1));
    [memory, spec.cores * per_core / 1_000_000_000, slots, spec.gpus, spec.storage].map(u128::from)
}

pub fn reserved(node: &Node) -> Five {
    let spec = &node.spec;
    [
        spec.reserved_memory,
        spec.reserved_threads,
        spec.reserved_slots,
        spec.reserved_gpus,
        spec.reserved_storage,
    ]
    .map(u128::from)
}

pub fn replica_needs(cluster: &Cluster, spec: &DomainSpec, node: &Node) -> Five {
    let ratio = node.spec.memory_ratio.unwrap_or(cluster.settings.memory_ratio).0;
    let cache = if spec.cache == 0 { ram(node) / 10 } else { spec.cache.into() };
    let memory = spec
        .memory
        .map_or(u128::from(ratio) * u128::from(spec.index) / 1_000_000_000 + cache, u128::from);
    [
        memory,
        spec.threads.into(),
        cluster.settings.replica_slots.into(),
        spec.gpus.into(),
        spec.storage.into(),
    ]
}

pub fn slots(spec: &JobSpec) -> u64 {
    spec.slots.unwrap_or(spec.cores.div_ceil(1000).max(1))
}

pub fn request(spec: &JobSpec) -> Five {
    [spec.memory, spec.cores, slots(spec), spec.gpus, spec.storage].map(u128::from)
}

fn largest_part(request: Five, whole: Five) -> Part {
    let parts = [MEMORY, THREADS, GPUS, STORAGE].map(|at| (request[at].min(whole[at]), whole[at]));
    parts
        .into_iter()
        .fold((0, 1), |most, part| if part.0 * most.1 > most.0 * part.1 { part } else { most })
}

/// The part of the node that a DRF task is granted, and the node; `None` if it asks for more than
/// that.
fn granted_part(cluster: &Cluster, spec: &JobSpec, node: &Node) -> Option<(Part, Five)> {
    let (mut request, mut whole) = (request(spec), capacity(cluster, node));
    (whole[MEMORY], whole[THREADS]) = (ram(node), node.spec.cores.into());
    let cores = whole[THREADS];
    if cores == 0 || [MEMORY, THREADS, GPUS, STORAGE].iter().any(|&at| request[at] > whole[at]) {
        return None;
    }
    let raised = |(part, of): Part| {
        (
            (0..)
                .map(|power| 125 << power)
                .find(|granted| granted * of >= part * cores)
                .unwrap()
                .min(cores),
            cores,
        )
    };
    let unit = (27..)
        .map(|power| 1u128 << power)
        .find(|unit| unit * cores >= whole[MEMORY] * 125)
        .unwrap();
    let (granted, _) = match cluster.settings.drf_rounding {
        DrfRounding::Example => raised(largest_part(request, whole)),
        DrfRounding::Strict => (cores, cores),
    };
    request[MEMORY] = request[MEMORY].next_multiple_of(unit).min(whole[MEMORY] * granted / cores);
    Some((raised(largest_part(request, whole)), whole))
}

/// `None` for a DRF request that is larger than the node.
pub fn task_needs(cluster: &Cluster, spec: &JobSpec, node: &Node) -> Option<Five> {
    if !spec.drf {
        return Some(request(spec));
    }
    let ((part, of), whole) = granted_part(cluster, spec, node)?;
    let mut needs = whole.map(|amount| amount * part / of);
    needs[SLOTS] = slots(spec).into();
    Some(needs)
}

/// What a task takes of a node: what Slurm gave it there, or else what it needs; in whole cores if
/// none is shared.
pub fn task_holds(cluster: &Cluster, spec: &JobSpec, state: &JobState, node: &Node) -> Five {
    let mut holds = match state.holds.get(&node.name) {
        Some(given) => {
            let cpus = given.cpus + given.idle;
            [given.memory, 1000 * cpus, cpus, given.gpus, 0].map(u128::from)
        }
        None => task_needs(cluster, spec, node).unwrap_or(request(spec)),
    };
    if node.spec.cpus_per_core > 1 {
        holds[THREADS] =
            holds[THREADS].next_multiple_of(1000 * u128::from(node.spec.cpus_per_core));
        holds[SLOTS] = holds[SLOTS].max(holds[THREADS] / 1000);
    }
    holds
}

pub fn cost(cluster: &Cluster, spec: &JobSpec, node: &Node) -> Option<u128> {
    let (request, mut whole) = (request(spec), capacity(cluster, node));
    whole[MEMORY] = ram(node);
    let (part, of) = match (
        granted_part(cluster, spec, node).filter(|_| spec.drf),
        largest_part(request, whole),
    ) {
        (Some((part, _)), _) => part,
        (None, (0, _)) => (request[SLOTS].min(whole[SLOTS]), whole[SLOTS].max(1)),
        (None, part) => part,
    };
    Some(u128::from(node.spec.price?.0) * part / of)
}
