//! The capacity of a node, and the size and cost of a replica or task on it.

use crate::engine::Cluster;
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::units::Decimal;

/// An amount of each resource, indexed by the constants below.
pub type Figures = [u128; 5];

pub const MEMORY: usize = 0;

pub const THREADS: usize = 1;

pub const SLOTS: usize = 2;

pub const GPUS: usize = 3;

pub const STORAGE: usize = 4;

pub const RESOURCES: [usize; 5] = [MEMORY, THREADS, SLOTS, GPUS, STORAGE];

/// The resources that a DRF grant divides.
const DRF_DIVIDED: [usize; 4] = [MEMORY, THREADS, GPUS, STORAGE];

/// An eighth of a core, in thousandths.
const SMALLEST_GRANT: u128 = 125;

/// 128 MiB, the smallest step that DRF rounds memory up to.
const SMALLEST_MEMORY_UNIT: u128 = 1 << 27;

/// A fraction of a node.
#[derive(Clone, Copy)]
struct Ratio {
    part: u128,
    whole: u128,
}

impl Ratio {
    /// This fraction of an amount, rounded down.
    fn of(self, amount: u128) -> u128 {
        amount * self.part / self.whole
    }
}

pub fn figures(amounts: Amounts) -> Figures {
    [amounts.memory, amounts.threads, amounts.slots, amounts.gpus, amounts.storage].map(u128::from)
}

pub fn plus(a: Figures, b: Figures) -> Figures {
    std::array::from_fn(|resource| a[resource] + b[resource])
}

/// The node's memory without swap.
pub fn ram(node: &Node) -> u128 {
    node.spec.memory.min(node.spec.cgroup_limit.unwrap_or(u64::MAX)).into()
}

pub fn capacity(cluster: &Cluster, node: &Node) -> Figures {
    let spec = &node.spec;
    let Decimal(per_core) = spec.threads_per_core.unwrap_or(cluster.settings.threads_per_core);
    let memory = (spec.memory + spec.swap).min(spec.cgroup_limit.unwrap_or(u64::MAX));
    let slots = spec.slots.unwrap_or((spec.cores / 1000).max(1));
    [memory, spec.cores * per_core / 1_000_000_000, slots, spec.gpus, spec.storage].map(u128::from)
}

pub fn reserved(node: &Node) -> Figures {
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

/// The amounts that one replica takes on the node.
pub fn replica_needs(cluster: &Cluster, spec: &DomainSpec, node: &Node) -> Figures {
    let Decimal(ratio) = node.spec.memory_ratio.unwrap_or(cluster.settings.memory_ratio);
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

/// The slots that one task takes.
pub fn slots(spec: &JobSpec) -> u64 {
    spec.slots.unwrap_or(spec.cores.div_ceil(1000).max(1))
}

/// The amounts that one task asks for.
pub fn request(spec: &JobSpec) -> Figures {
    [spec.memory, spec.cores, slots(spec), spec.gpus, spec.storage].map(u128::from)
}

/// The largest fraction of `whole` that the request takes of any resource but slots.
fn dominant_ratio(request: Figures, whole: Figures) -> Ratio {
    let mut largest = Ratio { part: 0, whole: 1 };
    for resource in DRF_DIVIDED {
        let ratio = Ratio { part: request[resource].min(whole[resource]), whole: whole[resource] };
        if ratio.part * largest.whole > largest.part * ratio.whole {
            largest = ratio;
        }
    }
    largest
}

/// Raises a fraction of the node's cores to a power of two, up to all of them.
fn round_up_cores(ratio: Ratio, cores: u128) -> Ratio {
    let mut granted = SMALLEST_GRANT;
    while granted * ratio.whole < ratio.part * cores {
        granted *= 2;
    }
    Ratio { part: granted.min(cores), whole: cores }
}

/// The amounts that DRF divides: cores and not threads, and RAM without swap.
fn drf_capacity(cluster: &Cluster, node: &Node) -> Figures {
    let mut whole = capacity(cluster, node);
    whole[MEMORY] = ram(node);
    whole[THREADS] = node.spec.cores.into();
    whole
}

/// The fraction of the node that a DRF task is granted. It is `None` if the request is larger than
/// the node.
fn drf_grant(cluster: &Cluster, spec: &JobSpec, node: &Node) -> Option<Ratio> {
    let mut request = request(spec);
    let whole = drf_capacity(cluster, node);
    let cores = whole[THREADS];
    if cores == 0 || DRF_DIVIDED.iter().any(|&resource| request[resource] > whole[resource]) {
        return None;
    }
    let mut memory_unit = SMALLEST_MEMORY_UNIT;
    while memory_unit * cores < whole[MEMORY] * SMALLEST_GRANT {
        memory_unit *= 2;
    }
    let max_memory = match cluster.settings.drf_rounding {
        DrfRounding::Example => {
            round_up_cores(dominant_ratio(request, whole), cores).of(whole[MEMORY])
        }
        DrfRounding::Strict => whole[MEMORY],
    };
    request[MEMORY] = request[MEMORY].next_multiple_of(memory_unit).min(max_memory);
    Some(round_up_cores(dominant_ratio(request, whole), cores))
}

/// The request of one task, or its grant under DRF. It is `None` for a DRF request that is larger
/// than the node.
pub fn task_needs(cluster: &Cluster, spec: &JobSpec, node: &Node) -> Option<Figures> {
    if !spec.drf {
        return Some(request(spec));
    }
    let grant = drf_grant(cluster, spec, node)?;
    let mut needs = drf_capacity(cluster, node).map(|amount| grant.of(amount));
    needs[SLOTS] = slots(spec).into();
    Some(needs)
}

/// The amounts that one task takes on the node: its allocation from Slurm, or else its needs. Where
/// a core has several CPUs, the task takes whole cores.
pub fn task_holds(cluster: &Cluster, spec: &JobSpec, state: &JobState, node: &Node) -> Figures {
    let mut holds = match state.holds.get(&node.name) {
        Some(allocation) => {
            let cpus = allocation.cpus + allocation.idle;
            [allocation.memory, 1000 * cpus, cpus, allocation.gpus, 0].map(u128::from)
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

/// The hourly cost of one task on the node. It is `None` if the node has no price.
pub fn cost(cluster: &Cluster, spec: &JobSpec, node: &Node) -> Option<u128> {
    let Decimal(price) = node.spec.price?;
    if spec.drf
        && let Some(grant) = drf_grant(cluster, spec, node)
    {
        return Some(grant.of(price.into()));
    }
    let request = request(spec);
    let mut whole = capacity(cluster, node);
    whole[MEMORY] = ram(node);
    let dominant = dominant_ratio(request, whole);
    let by_slots = Ratio { part: request[SLOTS].min(whole[SLOTS]), whole: whole[SLOTS].max(1) };
    let paid = if dominant.part > 0 { dominant } else { by_slots };
    Some(paid.of(price.into()))
}
