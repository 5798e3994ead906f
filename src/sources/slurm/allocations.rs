//! Works out how much of each node each running job holds.
//!
//! With `-d`, scontrol says so exactly. Without it, the amounts that the nodes show as allocated
//! are trusted, and are shared out among the jobs. Either way, a node's load that no job accounts
//! for is left over, and becomes reserved.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::engine::model::caveats::Caveat;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::request::SHARD;
use crate::engine::model::work::Quantity;
use crate::sources::caveats::applicable;
use crate::sources::slurm::jobs::{Job, Phase};
use crate::sources::slurm::nodes::{Load, Node};
use crate::sources::slurm::site::Site;
use crate::sources::slurm::values::named_resources;

/// A job's allocation on each of its nodes, by the node's index.
pub type Allocation = BTreeMap<usize, NodeAllocation>;

/// The running totals of one node, as jobs are charged to it.
struct NodeBalance {
    /// The node's load that no job so far accounts for.
    unexplained: Load,
    /// The node's capacity that no job so far holds.
    free: Load,
    shards_in_use: u64,
}

impl NodeBalance {
    fn new(node: &Node) -> Self {
        // Where Slurm does not count GPUs in use, any GPU of a busy node may be.
        let may_use_all_gpus = !node.tracks_gpus && node.allocated.cpus > 0;
        let gpus = if may_use_all_gpus { node.capacity.gpus } else { node.allocated.gpus };
        Self { unexplained: Load { gpus, ..node.allocated }, free: node.capacity, shards_in_use: 0 }
    }

    fn charge(&mut self, node: &Node, on_node: &NodeAllocation) {
        let cpus = on_node.cpus_kept_from_others().next_multiple_of(node.cpus_per_core);
        for load in [&mut self.unexplained, &mut self.free] {
            load.cpus = load.cpus.saturating_sub(cpus);
            load.memory = load.memory.saturating_sub(on_node.memory);
            load.gpus = load.gpus.saturating_sub(on_node.gpus);
        }
    }

    /// Makes an allocation count GPUs and their shards alike: a whole GPU takes its shards with it,
    /// and shards take the GPUs that they are packed on.
    fn link_shards_and_gpus(&mut self, node: &Node, on_node: &mut NodeAllocation) {
        let shards_per_gpu = node.shards_per_gpu();
        if shards_per_gpu == 0 {
            return;
        }
        let own_shards = on_node.resources.get(SHARD).map_or(0, |shards| shards.value);
        let value = (own_shards + on_node.gpus * shards_per_gpu).min(node.resources[SHARD].value);
        if value > 0 {
            on_node.resources.insert(SHARD.into(), Quantity { value, is_size: false });
        }
        let gpus_before = self.shards_in_use.div_ceil(shards_per_gpu);
        self.shards_in_use += own_shards;
        on_node.gpus += self.shards_in_use.div_ceil(shards_per_gpu) - gpus_before;
    }
}

pub struct Allocations<'a> {
    site: &'a Site,
    /// In the order of the site's nodes.
    balances: Vec<NodeBalance>,
    /// By the index of the job.
    by_job: HashMap<usize, Allocation>,
}

impl<'a> Allocations<'a> {
    pub fn of(site: &'a Site) -> Self {
        let balances = site.nodes.iter().map(NodeBalance::new).collect();
        let mut allocations = Self { site, balances, by_job: HashMap::new() };
        // The jobs that are known best are charged first: those on one node, and then those that
        // state their memory.
        let order: BTreeSet<_> = (site.jobs.iter().enumerate())
            .filter(|(_, job)| job.phase == Phase::Running)
            .map(|(index, job)| (job.nodes.len() > 1, job.memory_with(1) == 0, index))
            .collect();
        for (_, _, index) in order {
            allocations.charge(index);
        }
        // If jobs account for all of a node's CPUs, no unknown job can be using its other GPUs.
        for (node, balance) in site.nodes.iter().zip(&mut allocations.balances) {
            if !node.tracks_gpus && balance.unexplained.cpus == 0 {
                balance.unexplained.gpus = 0;
            }
        }
        allocations
    }

    /// `None` if the job does not run, or could not be matched with its nodes' figures.
    pub fn of_job(&self, job_index: usize) -> Option<&Allocation> {
        self.by_job.get(&job_index)
    }

    /// A node's load that no job accounts for.
    pub fn unexplained(&self, node_index: usize) -> Load {
        self.balances[node_index].unexplained
    }

    /// The caveats of a job's allocation. Only an estimated one has any.
    pub fn caveats(&self, job: &Job, allocation: &Allocation) -> Vec<Caveat> {
        let Some(on_node) = allocation.values().next() else { return Vec::new() };
        if !job.node_allocations.is_empty() {
            return Vec::new();
        }
        let leftovers = || allocation.keys().map(|&index| self.unexplained(index));
        applicable(&[
            (leftovers().any(|load| load.gpus > 0), Caveat::UnknownGpus),
            (on_node.gpus > job.gpus_per_node, Caveat::GuessedGpus),
            (on_node.cpus > 1 && leftovers().any(|load| load.memory > 0), Caveat::MemoryPerCpu),
            (on_node.cpus * allocation.len() as u64 != job.total_cpus, Caveat::UnevenCpus),
        ])
    }

    fn charge(&mut self, job_index: usize) {
        let job = &self.site.jobs[job_index];
        let allocation =
            if job.node_allocations.is_empty() { self.estimate(job) } else { self.exact(job) };
        let Some(allocation) = allocation else { return };
        for (&index, on_node) in &allocation {
            self.balances[index].charge(&self.site.nodes[index], on_node);
        }
        self.by_job.insert(job_index, allocation);
    }

    /// The allocation that scontrol states, within what its nodes have free. It is `None` if a node
    /// is not listed or has no CPU free, as where CPUs are oversubscribed.
    fn exact(&mut self, job: &Job) -> Option<Allocation> {
        let mut allocation = Allocation::new();
        for (name, stated) in &job.node_allocations {
            let index = *self.site.node_indexes.get(name)?;
            let node = &self.site.nodes[index];
            let balance = &mut self.balances[index];
            let mut on_node = stated.clone();
            on_node.cpus = (stated.cpus / node.threads_per_cpu).min(balance.free.cpus);
            if on_node.cpus == 0 {
                return None;
            }
            on_node.resources.retain(|name, _| node.resources.contains_key(name));
            balance.link_shards_and_gpus(node, &mut on_node);
            on_node.memory = on_node.memory.min(balance.free.memory);
            on_node.gpus = on_node.gpus.min(balance.free.gpus);
            allocation.insert(index, on_node);
        }
        self.discount_idle_threads(job, &mut allocation);
        Some(allocation)
    }

    /// A job's `CPU_IDs` cover whole cores, and so may be more than the CPUs that Slurm counts
    /// against it. This takes the difference off the allocation.
    fn discount_idle_threads(&self, job: &Job, allocation: &mut Allocation) {
        let held: u64 = allocation.values().map(|on_node| on_node.cpus).sum();
        let mut surplus = held.saturating_sub(job.total_cpus);
        // Under CR_CPU, the unused threads of a job's last core on each node do not count.
        for (&index, on_node) in allocation.iter_mut() {
            let idle = surplus.min(self.site.nodes[index].cpus_per_core - 1).min(on_node.cpus - 1);
            on_node.cpus -= idle;
            surplus -= idle;
        }
        // With --threads-per-core, the unused threads of its other cores do not count either.
        for (&index, on_node) in allocation.iter_mut() {
            let threads = self.site.nodes[index].cpus_per_core;
            let cpus = on_node.cpus;
            let idle = surplus.min(cpus - cpus.div_ceil(threads));
            on_node.set_counted_cpus(cpus - idle, cpus.next_multiple_of(threads), threads);
            surplus -= idle;
        }
    }

    /// An equal allocation on each of a job's nodes, within the load that is still unexplained
    /// there. It is `None` if a node is not listed, or the job would get no CPU.
    fn estimate(&self, job: &Job) -> Option<Allocation> {
        let indexes = job.nodes.iter().map(|name| self.site.node_indexes.get(name).copied());
        let indexes: BTreeSet<_> = indexes.collect::<Option<_>>()?;
        let nodes: Vec<_> = indexes.iter().map(|&index| &self.site.nodes[index]).collect();
        let least_unexplained = |amount: fn(Load) -> u64| {
            indexes.iter().map(|&index| amount(self.unexplained(index))).min()
        };

        let mut cpus = job.total_cpus.checked_div(nodes.len() as u64)?;
        if nodes.len() > 1 {
            cpus -= cpus % nodes.iter().map(|node| node.cpus_per_core).max()?;
        }
        cpus = cpus.min(least_unexplained(|load| load.cpus)?);
        if cpus == 0 {
            return None;
        }
        // A job that has all the CPUs in use on its one node has everything else in use there too.
        let is_alone = matches!(nodes[..], [node] if node.allocated.cpus == job.total_cpus);
        let mut memory = least_unexplained(|load| load.memory)?;
        if !is_alone && job.memory_with(cpus) > 0 {
            memory = memory.min(job.memory_with(cpus));
        }
        let mut gpus = least_unexplained(|load| load.gpus)?;
        let takes_all_gpus = is_alone && nodes.iter().all(|node| node.tracks_gpus);
        if !takes_all_gpus {
            gpus = gpus.min(job.gpus_per_node);
        }
        let mut resources = named_resources(&job.request.gres);
        resources.retain(|name, requested| {
            nodes.iter().all(|node| {
                node.resources.get(name).is_some_and(|capacity| capacity.value >= requested.value)
            })
        });
        let on_node = NodeAllocation { cpus, idle: 0, memory, gpus, resources };
        Some(indexes.iter().map(|&index| (index, on_node.clone())).collect())
    }
}
