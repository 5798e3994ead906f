//! Works out how much of each node each running job holds.
//!
//! With `-d`, scontrol says so exactly. Without it, the amounts that the nodes show as allocated
//! are trusted, and are shared out among the jobs. Either way, a node's load that no job accounts
//! for is left over, and becomes reserved.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::gres::{GresGrant, is_gpu_part, kind_of};
use crate::engine::model::slurm::request::{GPU, is_gpu};
use crate::engine::model::work::Resources;
use crate::sources::caveats::applicable;
use crate::sources::slurm::gres::GpuIndex;
use crate::sources::slurm::jobs::{Job, Phase};
use crate::sources::slurm::nodes::{Load, Node};
use crate::sources::slurm::site::Site;

/// A job's allocation on each of its nodes, by the node's index.
pub type Allocation = BTreeMap<usize, NodeAllocation>;

/// The running totals of one node, as jobs are charged to it.
struct NodeBalance {
    /// The node's load that no job so far accounts for.
    unexplained: Load,
    /// The node's capacity that no job so far holds.
    free: Load,
    /// The same two figures for the node's named resources.
    unexplained_resources: Resources,
    free_resources: Resources,
    /// The GPUs of which the jobs so far have parts, and how many GPUs they were charged for that.
    divided_gpus: BTreeSet<GpuIndex>,
    gpus_charged_for_parts: u64,
}

fn amount_of(resources: &Resources, name: &str) -> u64 {
    resources.get(name).map_or(0, |quantity| quantity.value)
}

/// The whole GPUs in a list of resources.
fn whole_gpus(counts: &[(Name, u64)]) -> u64 {
    counts.iter().filter(|(name, _)| is_gpu(name)).map(|&(_, count)| count).sum()
}

impl NodeBalance {
    fn new(node: &Node) -> Self {
        // Where Slurm does not count GPUs in use, any GPU of a busy node may be.
        let may_use_all_gpus = !node.tracks_gpus && node.allocated.cpus > 0;
        let gpus = if may_use_all_gpus { node.capacity.gpus } else { node.allocated.gpus };
        Self {
            unexplained: Load { gpus, ..node.allocated },
            free: node.capacity,
            unexplained_resources: node.resources_in_use.clone(),
            free_resources: node.resources.clone(),
            divided_gpus: BTreeSet::new(),
            gpus_charged_for_parts: 0,
        }
    }

    fn charge(&mut self, node: &Node, on_node: &NodeAllocation) {
        let cpus = on_node.cpus_kept_from_others().next_multiple_of(node.cpus_per_core);
        for load in [&mut self.unexplained, &mut self.free] {
            load.cpus = load.cpus.saturating_sub(cpus);
            load.memory = load.memory.saturating_sub(on_node.memory);
            load.gpus = load.gpus.saturating_sub(on_node.gpus);
        }
        for resources in [&mut self.unexplained_resources, &mut self.free_resources] {
            for (name, left) in resources {
                left.value = left.value.saturating_sub(amount_of(&on_node.resources, name));
            }
        }
    }

    /// The generic resources of a job that has these, within what is free.
    fn grant(&self, node: &Node, counts: &[(Name, u64)]) -> GresGrant {
        let counts = node.with_known_types(counts);
        let free = |name: &str| {
            if name == GPU { self.free.gpus } else { amount_of(&self.free_resources, name) }
        };
        let mut grant = node.gres_stock().grant(&counts, &free);
        grant.gpus = grant.gpus.max(whole_gpus(&counts).min(self.free.gpus));
        // The type of a whole GPU is not guessed, since a wrong guess would tie the job to it.
        if !counts.iter().any(|(name, _)| is_gpu_part(name)) {
            let is_stated = |name: &Name| counts.iter().any(|(stated, _)| stated == name);
            grant.resources.retain(|name, _| !is_gpu(name) || is_stated(name));
        }
        grant
    }

    /// The GPUs to charge to a job that has parts of these. It would be `if_packed` if Slurm had
    /// put all parts on as few GPUs as it could.
    fn charge_divided_gpus(&mut self, divided: &[GpuIndex], if_packed: u64) -> u64 {
        self.divided_gpus.extend(divided.iter().cloned());
        let uncharged =
            (self.divided_gpus.len() as u64).saturating_sub(self.gpus_charged_for_parts);
        let gpus = uncharged.max(if_packed).min(self.free.gpus);
        self.gpus_charged_for_parts += gpus;
        gpus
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

    /// The named resources in use on a node that no job accounts for.
    pub fn unexplained_resources(&self, node_index: usize) -> Resources {
        let NodeBalance { unexplained, unexplained_resources, .. } = &self.balances[node_index];
        let mut resources = unexplained_resources.clone();
        resources.retain(|name, quantity| {
            // A type may have been guessed, so it is trusted no further than the total.
            let kind = kind_of(name);
            let total =
                if kind == GPU { unexplained.gpus } else { amount_of(unexplained_resources, kind) };
            quantity.value = quantity.value.min(total);
            quantity.value > 0 && *unexplained != Load::default()
        });
        self.site.sized_gres.mark(&mut resources);
        resources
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
            (
                on_node.gpus > job.gpus_per_node && !job.request.wants_gpu_parts(),
                Caveat::GuessedGpus,
            ),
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
            let cpus = (stated.threads / node.threads_per_cpu).min(balance.free.cpus);
            if cpus == 0 {
                return None;
            }
            let GresGrant { mut gpus, resources, .. } = balance.grant(node, &stated.gres);
            if whole_gpus(&stated.gres) == 0 {
                gpus = balance.charge_divided_gpus(&stated.divided_gpus, gpus);
            }
            let memory = stated.memory.min(balance.free.memory);
            allocation.insert(index, NodeAllocation { cpus, idle: 0, memory, gpus, resources });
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
        let mut wanted = job.request.gres.clone();
        wanted.retain(|(name, _)| &**name != GPU);
        if !job.request.wants_gpu_parts() {
            wanted.push((GPU.into(), gpus.saturating_sub(whole_gpus(&wanted))));
        }
        let on_node = |&index: &usize| {
            let grant = self.balances[index].grant(&self.site.nodes[index], &wanted);
            let gpus = if job.request.wants_gpu_parts() { gpus.max(grant.gpus) } else { gpus };
            (index, NodeAllocation { cpus, idle: 0, memory, gpus, resources: grant.resources })
        };
        Some(indexes.iter().map(on_node).collect())
    }
}
