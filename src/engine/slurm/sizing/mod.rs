//! Works out the size of an `sbatch` request in one partition, and divides its tasks among nodes.

mod on_node;

use std::cmp::Reverse;

use crate::engine::model::ask::Ask;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::limits;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Measure;
use crate::engine::model::slurm::policy::{Partition, PartitionSpec, SchedulerSpec};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::{FOR_EVER, Memory, SbatchRequest, is_gpu};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Bytes, CORE, DAY, Seconds};
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::slurm::partitions::JobSize;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

/// Slurm plans a job that has no time limit as if it ran this long.
const YEAR: Seconds = 365 * DAY;

/// A range of counts that includes both ends.
#[derive(Clone, Copy)]
pub struct MinMax {
    pub min: u64,
    pub max: u64,
}

/// A request for one generic resource (GRES), such as a type of GPU.
struct Gres<'a> {
    name: &'a Name,
    per_node: u64,
    per_task: u64,
    /// An amount for the whole job. Each node supplies the same part of it as it has of the
    /// `job_tasks`.
    per_job: u64,
    job_tasks: u64,
}

impl Gres<'_> {
    /// The amount that a node with this many tasks must supply.
    fn on_node(&self, tasks: u64) -> u64 {
        let of_job = self.per_job.saturating_mul(tasks).div_ceil(self.job_tasks);
        self.per_node.saturating_add(self.per_task.saturating_mul(tasks)).saturating_add(of_job)
    }
}

/// A request with the defaults of one partition filled in.
pub struct SizedRequest<'a> {
    pub spec: &'a JobSpec,
    pub request: &'a SbatchRequest,
    /// `None` in a group that has no partitions.
    pub partition_name: Option<&'a Name>,
    pub partition_spec: &'a PartitionSpec,
    scheduler: &'a SchedulerSpec,
    /// The number of Slurm's tasks over all nodes.
    pub tasks: u64,
    /// Whether the request has `--gpus` and no `--ntasks`. Slurm then takes nodes until it has the
    /// GPUs, so each GPU is placed as if it were a task.
    places_gpus: bool,
    pub nodes: MinMax,
    tasks_per_node: MinMax,
    cpus_per_task: u64,
    cpus_per_gpu: u64,
    min_cpus_per_node: u64,
    memory: Memory,
    gres: Vec<Gres<'a>>,
}

/// The generic resources of a request that has these nodes and tasks.
fn gres_of(request: &SbatchRequest, nodes: MinMax, tasks: u64) -> Vec<Gres<'_>> {
    let none_of = |name| Gres { name, per_node: 0, per_task: 0, per_job: 0, job_tasks: tasks };
    let mut gres: Vec<_> = request
        .gres
        .iter()
        .map(|(name, count)| Gres { per_node: *count, ..none_of(name) })
        .collect();
    if let Some((name, count)) = request.gpus_to_spread() {
        let is_even =
            request.tasks.is_some() && nodes.min == nodes.max && count.is_multiple_of(nodes.min);
        gres.push(if is_even {
            Gres { per_node: count / nodes.min, ..none_of(name) }
        } else {
            Gres { per_job: *count, ..none_of(name) }
        });
    }
    // The tasks share the GPUs that are stated for their node, and add none to them.
    if let Some((name, count)) = &request.gpus_per_task
        && request.gpus_per_node().is_none()
    {
        gres.push(Gres { per_task: *count, ..none_of(name) });
    }
    gres
}

/// The fewest nodes that a request asks for, and the most if it states that. `sbatch` never asks
/// for more nodes than tasks.
pub(super) fn nodes_asked(request: &SbatchRequest) -> (u64, Option<u64>) {
    let tasks = request.tasks.unwrap_or(u64::MAX);
    let least = request.nodes.map_or(1, |(least, _)| least.min(tasks));
    (least.max(request.nodes_implied()), request.nodes.map(|(_, most)| most.min(tasks)))
}

/// The nodes that a job may get in a partition. `tasks` is `None` if the job has the same tasks on
/// any number of nodes, and so gets its fewest.
fn node_range(
    spec: &JobSpec,
    request: &SbatchRequest,
    partition: &PartitionSpec,
    tasks: Option<u64>,
) -> MinMax {
    let (mut min, most) = nodes_asked(request);
    // A job in several partitions was raised at submission, and only to the lowest `MinNodes`.
    if spec.on.len() <= 1 && most.is_none_or(|most| most >= partition.min_nodes) {
        min = min.max(partition.min_nodes);
    }
    let max = tasks.map_or(min, |tasks| most.unwrap_or(limits::NODES).min(tasks));
    MinMax { min, max: max.min(partition.max_nodes.unwrap_or(u64::MAX)).max(min) }
}

/// The memory that the request states, or else the default. `DefMemPerGPU` comes before the other
/// defaults, even if only the cluster has it.
fn memory_of(
    scheduler: &SchedulerSpec,
    partition: &PartitionSpec,
    request: &SbatchRequest,
) -> Memory {
    let per_gpu = partition.default_memory_per_gpu.or(scheduler.default_memory_per_gpu);
    let for_gpus = per_gpu.filter(|&bytes| bytes > 0 && request.wants_gpus()).map(Memory::PerGpu);
    match request.memory.or(for_gpus).or(partition.default_memory).or(scheduler.default_memory) {
        Some(Memory::PerCpu(0)) | None => Memory::PerNode(0),
        Some(memory) => memory,
    }
}

impl<'a> SizedRequest<'a> {
    pub fn new(
        scheduler: &'a SchedulerSpec,
        spec: &'a JobSpec,
        request: &'a SbatchRequest,
        (partition_name, partition_spec): Partition<'a>,
    ) -> Self {
        let gpus_to_place = request.gpus_to_spread().filter(|_| request.tasks.is_none());
        let stated_tasks = request.tasks.or(gpus_to_place.map(|&(_, count)| count));
        let nodes = node_range(spec, request, partition_spec, stated_tasks);

        let stated_per_node = request.tasks_per_node.unwrap_or(1);
        let tasks = match stated_tasks {
            Some(tasks) => tasks.max(nodes.min),
            None => nodes.min * stated_per_node,
        };
        let tasks_per_node = match stated_tasks {
            Some(_) => {
                // Each of the other nodes needs at least one task.
                let most_possible = tasks + 1 - nodes.min;
                let stated = request.tasks_per_node.filter(|_| gpus_to_place.is_none());
                MinMax { min: 1, max: stated.unwrap_or(most_possible) }
            }
            None => MinMax { min: stated_per_node, max: stated_per_node },
        };

        let cpus_per_task = request.cpus_per_task.unwrap_or(1);
        let default_cpus_per_gpu = match request.cpus_per_task {
            Some(_) => None,
            None => partition_spec.default_cpus_per_gpu.or(scheduler.default_cpus_per_gpu),
        };
        let mut sized = Self {
            spec,
            request,
            partition_name,
            partition_spec,
            scheduler,
            tasks,
            places_gpus: gpus_to_place.is_some(),
            nodes,
            tasks_per_node,
            cpus_per_task,
            cpus_per_gpu: request.cpus_per_gpu.or(default_cpus_per_gpu).unwrap_or(0),
            min_cpus_per_node: request
                .min_cpus_on_each_node
                .unwrap_or(0)
                .max(stated_per_node * cpus_per_task),
            memory: memory_of(scheduler, partition_spec, request),
            gres: gres_of(request, nodes, tasks),
        };
        sized.add_cpus_for_memory();
        sized
    }

    pub fn partition(&self) -> Partition<'a> {
        (self.partition_name, self.partition_spec)
    }

    fn max_memory(&self) -> Option<Memory> {
        self.partition_spec.max_memory.or(self.scheduler.max_memory)
    }

    /// Under `MaxMemPerCPU`, a job that wants more memory is given more CPUs.
    fn add_cpus_for_memory(&mut self) {
        let Some(Memory::PerCpu(limit @ 1..)) = self.max_memory() else { return };
        match self.memory {
            Memory::PerCpu(per_cpu) if per_cpu > limit => {
                let factor = per_cpu.div_ceil(limit);
                self.cpus_per_task = self.cpus_per_task.saturating_mul(factor);
                self.memory = Memory::PerCpu(per_cpu.div_ceil(factor));
            }
            Memory::PerNode(per_node) => {
                // The tasks of a node all get the same number of CPUs.
                let tasks = self.request.tasks_per_node.unwrap_or(1);
                let cpus = per_node.div_ceil(limit).next_multiple_of(tasks);
                self.min_cpus_per_node = self.min_cpus_per_node.max(cpus);
            }
            Memory::PerCpu(_) | Memory::PerGpu(_) => {}
        }
    }

    /// Checks the request against `MaxMemPerNode`. Where the job takes all of a node's CPUs or
    /// memory, Slurm judges by the partition's first node.
    pub fn check_max_memory(&self, cluster: &Cluster) -> Result<(), SlurmReason> {
        let Some(Memory::PerNode(bound)) = self.max_memory() else { return Ok(()) };
        let first_node = || {
            let is_member =
                |node: &&Node| self.partition_name.is_none_or(|name| node.spec.tags.contains(name));
            cluster.nodes.values().find(is_member)
        };
        let need = match self.memory {
            Memory::PerNode(0) => first_node().map_or(0, |node| node.usable_ram),
            Memory::PerNode(per_node) => per_node,
            Memory::PerCpu(per_cpu) if self.is_exclusive() => {
                per_cpu.saturating_mul(first_node().map_or(0, |node| node.capacity.threads / CORE))
            }
            Memory::PerCpu(per_cpu) => {
                let (_, most_nodes) = nodes_asked(self.request);
                let tasks = self.request.tasks.zip(most_nodes);
                let tasks = tasks.map_or(1, |(tasks, nodes)| tasks.div_ceil(nodes));
                let cpus = tasks.saturating_mul(self.cpus_per_task).max(self.min_cpus_per_node);
                per_cpu.saturating_mul(cpus)
            }
            // Slurm does not hold memory for each GPU to this limit.
            Memory::PerGpu(_) => 0,
        };
        if need <= bound {
            return Ok(());
        }
        let partition = self.partition_name.cloned().unwrap_or_default();
        Err(SlurmReason::Bound {
            partition,
            measure: Measure::Common(Resource::Memory),
            bound,
            need,
        })
    }

    /// Whether the job takes whole nodes.
    pub fn is_exclusive(&self) -> bool {
        self.request.exclusive || self.partition_spec.exclusive
    }

    /// The job's time limit.
    pub fn time(&self) -> Option<Seconds> {
        self.request.time.or(self.spec.expected_run_time())
    }

    /// How long the backfill scheduler expects the job to run.
    pub fn planned_length(&self) -> Seconds {
        self.time().filter(|&time| time < FOR_EVER).or(self.partition_spec.max_time).unwrap_or(YEAR)
    }

    /// The CPUs that are requested over all nodes. The allocation may be larger.
    pub fn cpus(&self) -> u64 {
        let tasks = if self.places_gpus { self.nodes.min } else { self.tasks };
        let for_tasks = tasks.saturating_mul(self.cpus_per_task);
        for_tasks.max(self.nodes.min.saturating_mul(self.min_cpus_per_node))
    }

    /// The memory that is requested over all nodes.
    pub fn memory(&self) -> Bytes {
        match self.memory {
            Memory::PerNode(per_node) => per_node.saturating_mul(self.nodes.min),
            Memory::PerCpu(per_cpu) => per_cpu.saturating_mul(self.cpus()),
            Memory::PerGpu(per_gpu) => {
                let gpus = self.total_gres().filter(|(name, _)| is_gpu(name));
                per_gpu.saturating_mul(gpus.map(|(_, count)| count).fold(0, u64::saturating_add))
            }
        }
    }

    pub fn size(&self) -> JobSize {
        let (_, most_nodes) = nodes_asked(self.request);
        let nodes = self.nodes.min;
        JobSize {
            time: self.time(),
            cpus: self.cpus(),
            nodes,
            most_nodes: most_nodes.unwrap_or(0).max(nodes),
        }
    }

    /// Each generic resource, with the amount that is requested over all nodes.
    pub fn total_gres(&self) -> impl Iterator<Item = (&'a Name, u64)> {
        self.gres.iter().map(|gres| {
            let on_other_nodes = gres.per_node.saturating_mul(self.nodes.min - 1);
            (gres.name, gres.on_node(self.tasks).saturating_add(on_other_nodes))
        })
    }

    /// The GPUs of any type that a node with this many tasks must supply.
    fn gpus(&self, tasks: u64) -> u64 {
        self.gres.iter().filter(|gres| is_gpu(gres.name)).map(|gres| gres.on_node(tasks)).sum()
    }

    /// The memory for this many CPUs and tasks on a node. `--mem=0` asks for all that the node has.
    fn memory_for(&self, node: &Node, cpus: u64, tasks: u64) -> Bytes {
        match self.memory {
            Memory::PerNode(0) => node.usable_ram,
            Memory::PerNode(per_node) => per_node,
            Memory::PerCpu(per_cpu) => per_cpu.saturating_mul(cpus),
            Memory::PerGpu(per_gpu) if self.is_exclusive() => {
                per_gpu.saturating_mul(node.capacity.gpus)
            }
            Memory::PerGpu(per_gpu) => per_gpu.saturating_mul(self.gpus(tasks)),
        }
    }

    /// The CPUs that this many tasks need on a node: for themselves, for their GPUs, and under
    /// `MaxMemPerCPU` for all of the node's memory.
    fn wanted_cpus(&self, node: &Node, tasks: u64) -> u64 {
        let mut cpus = self.real_tasks(tasks).saturating_mul(self.cpus_per_task);
        if self.cpus_per_gpu > 0 {
            cpus = cpus.max(self.gpus(tasks).saturating_mul(self.cpus_per_gpu));
        }
        if let (Memory::PerNode(0), Some(Memory::PerCpu(limit @ 1..))) =
            (self.memory, self.max_memory())
        {
            cpus = cpus.max(node.usable_ram.div_ceil(limit));
        }
        cpus.max(self.min_cpus_per_node)
    }

    /// The tasks that a node runs. They differ from the `placed` ones where GPUs stand for tasks.
    fn real_tasks(&self, placed: u64) -> u64 {
        if self.places_gpus { self.request.tasks_per_node.unwrap_or(1) } else { placed }
    }

    /// The placer that says which nodes the request may use in this partition. It leaves sizes to
    /// [`Self::room`].
    pub fn placer<'p>(&self, cluster: &'p Cluster, ask: Ask<'p>, concerns: &[Concern]) -> Placer<'p>
    where
        'a: 'p,
    {
        let on = self.partition_name.map_or(&self.spec.on[..], std::slice::from_ref);
        Placer::with_concerns(cluster, Ask { on, ..ask }, concerns).ignoring_size()
    }

    /// Chooses the job's nodes, and returns each with its number of tasks. `rooms` has how many
    /// tasks each node could take, in order of preference.
    pub fn distribute_tasks(
        &self,
        cluster: &Cluster,
        mut rooms: Vec<(NodeId, u64)>,
    ) -> Option<Vec<(NodeId, u64)>> {
        // The nodes of `--nodelist` go first, and all of them must have room.
        let required = self.request.required.len();
        if required > 0 {
            let is_required = |id: NodeId| self.request.required.contains(&cluster.nodes[id].name);
            rooms.stable_sort_by_key(|&(id, _)| !is_required(id));
            let &(last, _) = rooms.get(required - 1)?;
            if !is_required(last) {
                return None;
            }
        }
        let count = self.nodes_needed(&rooms).or_else(|| {
            // The preferred nodes are too small, so the nodes with the most room are tried.
            rooms[required..].stable_sort_by_key(|&(_, room)| Reverse(room));
            self.nodes_needed(&rooms)
        })?;
        rooms.truncate(count);

        // Every node gets the minimum, and the remaining tasks fill the nodes in order.
        let minimum = self.tasks_per_node.min;
        let mut remaining = self.tasks.saturating_sub(count as u64 * minimum);
        for (_, tasks) in &mut rooms {
            let extra = (*tasks - minimum).min(remaining);
            *tasks = minimum + extra;
            remaining -= extra;
        }
        Some(rooms)
    }

    /// How many nodes from the front of `rooms` the job needs. `None` if as many as it may have are
    /// not enough.
    pub fn nodes_needed(&self, rooms: &[(NodeId, u64)]) -> Option<usize> {
        let mut total_room = 0;
        for (count, &(_, room)) in (1..=self.nodes.max).zip(rooms) {
            total_room += room;
            if total_room >= self.tasks && count >= self.nodes.min {
                return Some(count as usize);
            }
        }
        None
    }
}
