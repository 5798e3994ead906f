//! A request with one partition's defaults filled in: how many of its tasks a node takes, and what
//! they hold there.

use std::cmp::Reverse;

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::limits;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Measure;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::policy::{Partition, SchedulerSpec};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::{FOR_EVER, GPU, Memory, Request, SHARD, is_gpu};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Bytes, CORE, DAY, Name, Seconds};
use crate::engine::model::work::Quantity;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;

/// Slurm plans a job that has no limit as if it ran this long.
const YEAR: Seconds = 365 * DAY;

pub struct SizedRequest<'a> {
    pub spec: &'a JobSpec,
    pub request: &'a Request,
    pub partition: Partition<'a>,
    scheduler: &'a SchedulerSpec,
    pub tasks: u64,
    /// The fewest and the most: of nodes, and of tasks on each.
    pub nodes: (u64, u64),
    per_node: (u64, u64),
    cpus_per_task: u64,
    least_cpus: u64,
    memory: Memory,
    /// Each resource, with how much for each node and how much for each task.
    gres: Vec<(&'a Name, u64, u64)>,
}

/// `free` has the five resources, and then the node's named ones.
fn free_of(node: &Node, free: &[i64], name: &str) -> u64 {
    let named =
        || Some(Resource::ALL.len() + node.spec.resources.keys().position(|key| &**key == name)?);
    if name == GPU { Some(Resource::Gpus as usize) } else { named() }
        .map_or(0, |at| free[at].max(0) as u64)
}

impl<'a> SizedRequest<'a> {
    pub fn new(
        scheduler: &'a SchedulerSpec,
        spec: &'a JobSpec,
        request: &'a Request,
        partition: Partition<'a>,
    ) -> Self {
        let (least, most) = request.nodes.unwrap_or((partition.1.min_nodes.max(1), limits::NODES));
        let least = least.min(request.tasks.unwrap_or(u64::MAX)).max(request.nodes_implied());
        let each = request.tasks_per_node.unwrap_or(1);
        let (tasks, most, per_node) = match request.tasks {
            Some(tasks) => (
                tasks.max(least),
                most.min(tasks),
                (1, request.tasks_per_node.unwrap_or((tasks + 1).saturating_sub(least).max(1))),
            ),
            None => (least * each, least, (each, each)),
        };
        let (cpus_per_task, per_task) =
            (request.cpus_per_task.unwrap_or(1), request.gpus_per_task.iter());
        let per_job =
            request.gpus_per_job.iter().map(|(name, count)| (name, count.div_ceil(least), 0));
        let gres = request.gres.iter().map(|(name, count)| (name, *count, 0)).chain(per_job);
        let mut shape = Self {
            spec,
            request,
            partition,
            scheduler,
            tasks,
            per_node,
            cpus_per_task,
            nodes: (least, most.min(partition.1.max_nodes.unwrap_or(u64::MAX)).max(least)),
            least_cpus: request.least_cpus.unwrap_or(0).max(each * cpus_per_task),
            memory: request
                .memory
                .or(partition.1.default_memory)
                .or(scheduler.default_memory)
                .unwrap_or(Memory::PerNode(0)),
            gres: gres.chain(per_task.map(|(name, count)| (name, 0, *count))).collect(),
        };
        shape.buy_memory_with_cpus();
        shape
    }

    fn max_memory(&self) -> Option<Memory> {
        self.partition.1.max_memory.or(self.scheduler.max_memory)
    }

    /// Under MaxMemPerCPU, a job that wants more is given more CPUs.
    fn buy_memory_with_cpus(&mut self) {
        let Some(Memory::PerCpu(most @ 1..)) = self.max_memory() else { return };
        match self.memory {
            Memory::PerCpu(each) if each > most => {
                let times = each.div_ceil(most);
                (self.cpus_per_task, self.memory) = (
                    self.cpus_per_task.saturating_mul(times),
                    Memory::PerCpu(each.div_ceil(times)),
                );
            }
            Memory::PerNode(all) => self.least_cpus = self.least_cpus.max(all.div_ceil(most)),
            Memory::PerCpu(_) | Memory::PerGpu(_) => {}
        }
    }

    /// Against MaxMemPerNode.
    pub fn memory_objection(&self) -> Option<SlurmReason> {
        let Some(Memory::PerNode(bound)) = self.max_memory() else { return None };
        let need = self.memory_for(self.least_cpus, 1, 0);
        let partition = self.partition.0.cloned().unwrap_or_default();
        (need > bound).then_some(SlurmReason::Bound {
            partition,
            measure: Measure::Common(Resource::Memory),
            bound,
            need,
        })
    }

    pub fn is_exclusive(&self) -> bool {
        self.request.exclusive || self.partition.1.exclusive
    }

    pub fn time(&self) -> Option<Seconds> {
        self.request.time.or(self.spec.expected())
    }

    /// For how long it is planned.
    pub fn length(&self) -> Seconds {
        self.time().filter(|&time| time < FOR_EVER).or(self.partition.1.max_time).unwrap_or(YEAR)
    }

    /// As it is asked for, before it has nodes.
    pub fn cpus(&self) -> u64 {
        self.tasks
            .saturating_mul(self.cpus_per_task)
            .max(self.nodes.0.saturating_mul(self.least_cpus))
    }

    /// As it is asked for, over all its nodes.
    pub fn memory(&self) -> Bytes {
        match self.memory {
            Memory::PerNode(each) => each.saturating_mul(self.nodes.0),
            _ => self.memory_for(self.cpus(), self.tasks, 0),
        }
    }

    /// What it names, over so many nodes.
    pub fn gres(&self, nodes: u64) -> impl Iterator<Item = (&'a Name, u64)> {
        self.gres.iter().map(move |&(name, per_node, per_task)| {
            (name, per_node * nodes + per_task * self.tasks)
        })
    }

    fn gpus(&self, tasks: u64) -> u64 {
        self.gres
            .iter()
            .filter(|it| is_gpu(it.0))
            .map(|&(_, per_node, per_task)| per_node + per_task * tasks)
            .sum()
    }

    fn memory_for(&self, cpus: u64, tasks: u64, whole: Bytes) -> Bytes {
        match self.memory {
            Memory::PerNode(0) => whole,
            Memory::PerNode(all) => all,
            Memory::PerCpu(each) => each.saturating_mul(cpus),
            Memory::PerGpu(each) => each.saturating_mul(self.gpus(tasks)),
        }
    }

    /// The placer that says which nodes the request may use in this partition. It leaves sizes to
    /// [`Self::room`].
    pub fn placer<'p>(&self, cluster: &'p Cluster, ask: Ask<'p>, concerns: &[Concern]) -> Placer<'p>
    where
        'a: 'p,
    {
        let on = self.partition.0.map_or(&self.spec.on[..], std::slice::from_ref);
        Placer::heeding(cluster, Ask { on, ..ask }, concerns).ignoring_size()
    }

    /// For so many tasks there: the CPUs that the node loses, those that limits count, and the
    /// memory.
    fn takes(&self, node: &Node, tasks: u64) -> (u64, u64, Bytes) {
        let threads = node.spec.cpus_per_core;
        let usable = self.request.threads_per_core.map_or(threads, |most| most.min(threads));
        let wanted = tasks.saturating_mul(self.cpus_per_task).max(self.least_cpus);
        let cores = wanted.div_ceil(usable).max(if self.is_exclusive() {
            node.capacity.threads / CORE / threads
        } else {
            0
        });
        let (lost, is_whole) =
            (cores.saturating_mul(threads), self.scheduler.counts_cores || self.is_exclusive());
        let (counted, paid) =
            if is_whole { (lost, cores.saturating_mul(usable)) } else { (wanted, wanted) };
        (lost, counted, self.memory_for(paid, tasks, node.usable_ram))
    }

    /// A GPU that is taken whole takes its shards with it.
    fn shards(&self, node: &Node, tasks: u64) -> u64 {
        self.gpus(tasks) * node.usage_of(SHARD).1 / node.capacity.gpus.max(1)
    }

    fn fits(&self, node: &Node, free: &[i64], tasks: u64) -> bool {
        let (left, (lost, _, memory)) =
            (|resource: Resource| free[resource as usize].max(0) as u64, self.takes(node, tasks));
        let has_memory = match self.memory {
            _ if self.scheduler.counts_memory => memory <= left(Resource::Memory),
            Memory::PerNode(each) | Memory::PerCpu(each) | Memory::PerGpu(each) => {
                each <= node.usable_ram
            }
        };
        lost <= (left(Resource::Threads) / CORE).min(left(Resource::Slots))
            && has_memory
            && self.gpus(tasks) <= left(Resource::Gpus)
            && self.shards(node, tasks) <= free_of(node, free, SHARD)
            && self.gres.iter().all(|&(name, per_node, per_task)| {
                per_node + per_task * tasks <= free_of(node, free, name)
            })
    }

    /// How many tasks the node takes with so much free. `in_partition` is how many CPUs the
    /// partition's jobs have there now.
    pub fn room(&self, node: &Node, free: &[i64], in_partition: u64) -> u64 {
        let in_use =
            (node.capacity.threads.saturating_sub(free[Resource::Threads as usize].max(0) as u64)
                / CORE)
                .min(in_partition);
        let allowed = self.partition.1.max_cpus_per_node.map(|most| most.saturating_sub(in_use));
        let fits = |tasks| {
            self.fits(node, free, tasks)
                && allowed.is_none_or(|most| self.takes(node, tasks).0 <= most)
        };
        let (mut low, mut high) = self.per_node;
        if !fits(low) {
            return 0;
        }
        while low < high {
            let middle = high - (high - low) / 2;
            (low, high) = if fits(middle) { (middle, high) } else { (low, middle - 1) };
        }
        low
    }

    pub fn holding(&self, node: &Node, free: &[i64], tasks: u64) -> NodeAllocation {
        let (lost, cpus, memory) = self.takes(node, tasks);
        let memory = if self.scheduler.counts_memory { memory } else { 0 };
        if self.is_exclusive() {
            return NodeAllocation {
                cpus,
                idle: 0,
                memory,
                gpus: node.capacity.gpus,
                resources: node.spec.resources.clone(),
            };
        }
        let asked = |name: &str| {
            self.gres.iter().filter(|it| &**it.0 == name).map(|it| it.1 + it.2 * tasks).sum::<u64>()
        };
        let (mut holding, mut of_any_type) = (
            NodeAllocation { memory, gpus: self.gpus(tasks), ..NodeAllocation::default() },
            asked(GPU),
        );
        holding.count(cpus, lost, node.spec.cpus_per_core);
        for (name, has) in &node.spec.resources {
            let mut value =
                asked(name) + if &**name == SHARD { self.shards(node, tasks) } else { 0 };
            if is_gpu(name) {
                let more = free_of(node, free, name).saturating_sub(value).min(of_any_type);
                (value, of_any_type) = (value + more, of_any_type - more);
            }
            holding
                .resources
                .extend((value > 0).then(|| (name.clone(), Quantity { value, ..*has })));
        }
        holding
    }

    /// Tasks for each node, from those with `rooms`, which are in order of preference.
    pub fn choose(
        &self,
        cluster: &Cluster,
        mut rooms: Vec<(NodeId, u64)>,
    ) -> Option<Vec<(NodeId, u64)>> {
        let (required, is_spare) = (self.request.required.len(), |id: NodeId| {
            !self.request.required.contains(&cluster.nodes[id].name)
        });
        let enough = |rooms: &[(NodeId, u64)]| {
            let mut sum = 0;
            let has_all = |(count, &(_, room)): (u64, &(NodeId, u64))| {
                sum += room;
                (sum >= self.tasks && count >= self.nodes.0).then_some(count as usize)
            };
            (1..=self.nodes.1).zip(rooms).find_map(has_all)
        };
        if required > 0 {
            rooms.sort_by_cached_key(|&(id, _)| is_spare(id));
            rooms.get(required - 1).filter(|&&(id, _)| !is_spare(id))?;
        }
        let count = enough(&rooms).or_else(|| {
            rooms[required..].sort_by_key(|&(_, room)| Reverse(room));
            enough(&rooms)
        })?;
        rooms.truncate(count);
        let mut left = self.tasks.saturating_sub(count as u64 * self.per_node.0);
        for (_, tasks) in &mut rooms {
            let more = (*tasks - self.per_node.0).min(left);
            (*tasks, left) = (self.per_node.0 + more, left - more);
        }
        Some(rooms)
    }
}
