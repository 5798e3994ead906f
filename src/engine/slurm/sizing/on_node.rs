//! How many tasks of a sized request one node can take, and the resources that they get there.

use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::gres::{GresGrant, GresStock};
use crate::engine::model::slurm::request::{Memory, is_gpu};
use crate::engine::model::units::{Bytes, CORE};
use crate::engine::slurm::sizing::{MinMax, SizedRequest};
use crate::engine::timeline::figures::free_by_name;

/// The CPUs and the memory that some tasks take on one node.
struct NodeUse {
    /// The CPUs that other jobs cannot use. These are always whole cores.
    blocked_cpus: u64,
    /// The CPUs that count against limits.
    counted_cpus: u64,
    memory: Bytes,
}

/// Keeps the two highest bits of an amount.
fn rounded_down(amount: u64) -> u64 {
    let low_bits = amount.max(2).ilog2() - 1;
    amount >> low_bits << low_bits
}

impl SizedRequest<'_> {
    fn use_of(&self, node: &Node, tasks: u64) -> NodeUse {
        let cpus_per_core = node.spec.cpus_per_core;
        let usable_per_core =
            self.request.threads_per_core.map_or(cpus_per_core, |most| most.min(cpus_per_core));
        let wanted_cpus = self.wanted_cpus(node, tasks);
        let mut cores = wanted_cpus.div_ceil(usable_per_core);
        if let Some(per_core) = self.request.tasks_per_core {
            let cores_of_a_task = self.cpus_per_task.div_ceil(usable_per_core);
            cores = cores
                .max(self.real_tasks(tasks).div_ceil(per_core).saturating_mul(cores_of_a_task));
        }
        if self.is_exclusive() {
            cores = cores.max(node.capacity.threads / CORE / cpus_per_core);
        }
        let blocked_cpus = cores.saturating_mul(cpus_per_core);
        let counts_whole_cores = self.scheduler.counts_cores || self.is_exclusive();
        let cpus_with_memory =
            if counts_whole_cores { cores.saturating_mul(usable_per_core) } else { wanted_cpus };
        NodeUse {
            blocked_cpus,
            counted_cpus: if counts_whole_cores { blocked_cpus } else { wanted_cpus },
            memory: self.memory_for(node, cpus_with_memory, tasks),
        }
    }

    /// Whether the job holds memory, and so needs it to be free.
    fn counts_memory(&self) -> bool {
        self.partition_spec.counts_memory.unwrap_or(self.scheduler.counts_memory)
    }

    /// The fewest tasks that any of the job's nodes must take, if the others take their most.
    pub fn fewest_tasks_on_a_node(&self) -> u64 {
        let MinMax { min, max } = self.tasks_per_node;
        self.tasks.saturating_sub(max.saturating_mul(self.nodes.max - 1)).min(max).max(min)
    }

    /// A lower bound on what the job takes of each of its nodes. `u64::MAX` is all that a node has.
    /// Memory is rounded down, so that many requests have the same bound.
    pub fn least_amounts_on_a_node(&self) -> Amounts {
        let tasks = self.fewest_tasks_on_a_node();
        let cpus =
            self.real_tasks(tasks).saturating_mul(self.cpus_per_task).max(self.min_cpus_per_node);
        let gpus = self.gpus(tasks);
        let memory = match self.memory {
            _ if !self.counts_memory() => 0,
            Memory::PerNode(0) => u64::MAX,
            Memory::PerNode(per_node) => rounded_down(per_node),
            Memory::PerCpu(per_cpu) => rounded_down(per_cpu.saturating_mul(cpus)),
            Memory::PerGpu(per_gpu) => rounded_down(per_gpu.saturating_mul(gpus)),
        };
        let threads = if self.is_exclusive() { u64::MAX } else { cpus.saturating_mul(CORE) };
        Amounts { memory, threads, gpus, ..Amounts::default() }
    }

    /// Whether this many tasks fit into `free`, and into the `allowed_cpus` that the partition has
    /// left on the node.
    fn fits(&self, node: &Node, free: &[i64], allowed_cpus: u64, tasks: u64) -> bool {
        let free_of = |resource: Resource| free[resource as usize].max(0) as u64;
        let NodeUse { blocked_cpus, memory, .. } = self.use_of(node, tasks);
        let free_cpus = (free_of(Resource::Threads) / CORE).min(free_of(Resource::Slots));
        let has_memory = if self.counts_memory() {
            memory <= free_of(Resource::Memory)
        } else {
            // Where memory is not a consumable resource, it only rules out nodes that are too
            // small.
            let (Memory::PerNode(stated) | Memory::PerCpu(stated) | Memory::PerGpu(stated)) =
                self.memory;
            stated <= node.usable_ram
        };
        // Comparing the counts is enough, and much faster, on a node that has only whole GPUs.
        let is_plain =
            || self.gres.is_empty() || node.spec.resources.keys().all(|name| is_gpu(name));
        blocked_cpus <= free_cpus.min(allowed_cpus)
            && has_memory
            && self.gpus(tasks) <= free_of(Resource::Gpus)
            && self
                .gres
                .iter()
                .all(|gres| gres.on_node(tasks) <= free_by_name(node, free, gres.name))
            && (is_plain() || self.grant_gres(node, free, tasks).is_complete)
    }

    /// How many tasks the node can take. `free` is a list of figures from the node's timeline, and
    /// `partition_cpus` is how many CPUs the partition's jobs have on the node now.
    pub fn room(&self, node: &Node, free: &[i64], partition_cpus: u64) -> u64 {
        let free_threads = free[Resource::Threads as usize].max(0) as u64;
        // Most nodes of a busy cluster end here, before any division.
        if free_threads / CORE < self.min_cpus_per_node {
            return 0;
        }
        let busy_cpus = node.capacity.threads.saturating_sub(free_threads) / CORE;
        let allowed_cpus = self
            .partition_spec
            .max_cpus_per_node
            .map_or(u64::MAX, |most| most.saturating_sub(busy_cpus.min(partition_cpus)));
        let fits = |tasks| self.fits(node, free, allowed_cpus, tasks);

        // A binary search finds the largest number of tasks that fits.
        let MinMax { min: mut low, max: mut high } = self.tasks_per_node;
        if !fits(low) {
            return 0;
        }
        while low < high {
            let middle = high - (high - low) / 2;
            if fits(middle) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        low
    }

    /// The allocation of this many tasks on a node that has room for them in `free`.
    pub fn allocation(&self, node: &Node, free: &[i64], tasks: u64) -> NodeAllocation {
        let NodeUse { blocked_cpus, counted_cpus, memory } = self.use_of(node, tasks);
        let memory = if self.counts_memory() { memory } else { 0 };
        if self.is_exclusive() {
            return NodeAllocation {
                cpus: counted_cpus,
                idle: 0,
                memory,
                gpus: node.capacity.gpus,
                resources: node.spec.resources.clone(),
            };
        }
        let GresGrant { gpus, resources, .. } = self.grant_gres(node, free, tasks);
        let mut allocation =
            NodeAllocation { memory, gpus, resources, ..NodeAllocation::default() };
        allocation.set_counted_cpus(counted_cpus, blocked_cpus, node.spec.cpus_per_core);
        allocation
    }

    /// The GPUs and the named resources that this many tasks get out of `free`.
    fn grant_gres(&self, node: &Node, free: &[i64], tasks: u64) -> GresGrant {
        let stock = GresStock {
            gpus: node.capacity.gpus,
            resources: &node.spec.resources,
            unconsumed: &node.spec.unconsumed,
            spreads_shards: self.scheduler.spreads_shards,
        };
        let wanted: Vec<_> =
            self.gres.iter().map(|gres| (gres.name.clone(), gres.on_node(tasks))).collect();
        stock.grant(&wanted, &|name| free_by_name(node, free, name))
    }
}
