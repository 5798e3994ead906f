//! The trackable resources (TRES) of one job, which are the amounts that Slurm's limits count.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::job::Task;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::quota::Measure;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::gres::{is_gpu_part, kind_of};
use crate::engine::model::slurm::request::{GPU, SbatchRequest, is_gpu};
use crate::engine::model::table::{Id, NodeId};
use crate::engine::model::units::{Bytes, CORE, MIB, Seconds};
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::{Cluster, Name};

/// The amounts that one job counts for under limits.
#[derive(Clone, Debug, Default)]
pub struct Tres {
    /// A limit on a measure that is not listed here is not tested.
    pub amounts: BTreeMap<Measure, u64>,
    /// The job's nodes. This is empty if they are not known yet.
    pub nodes: Vec<NodeId>,
    /// How long the job has run in the model. An imported job counts from the import.
    pub elapsed: Seconds,
}

fn count_of(name: &str) -> Measure {
    Measure::Named { name: name.into(), is_size: false }
}

impl Tres {
    pub fn of(amounts: impl IntoIterator<Item = (Measure, u64)>) -> Self {
        let mut tres = Self::default();
        for (measure, amount) in amounts {
            tres.add(measure, amount);
        }
        tres
    }

    fn add(&mut self, measure: Measure, amount: u64) {
        let sum = self.amounts.entry(measure).or_default();
        *sum = sum.saturating_add(amount);
    }

    fn add_common(&mut self, cpus: u64, memory: Bytes, gpus: u64) {
        self.add(Measure::Common(Resource::Threads), cpus.saturating_mul(CORE));
        self.add(Measure::Common(Resource::Slots), cpus);
        self.add(Measure::Common(Resource::Memory), memory);
        self.add(Measure::Common(Resource::Gpus), gpus);
    }

    /// The amount of a resource by its name in Slurm, with `mem` in MiB. `None` if it is not
    /// listed.
    pub fn amount(&self, name: &str) -> Option<u64> {
        let (measure, unit) = match name {
            "cpu" => (Measure::Common(Resource::Slots), 1),
            "mem" => (Measure::Common(Resource::Memory), MIB),
            "node" => (Measure::Nodes, 1),
            GPU => (Measure::Common(Resource::Gpus), 1),
            _ => (count_of(name), 1),
        };
        let as_size = || self.amounts.get(&Measure::Named { name: name.into(), is_size: true });
        Some(self.amounts.get(&measure).or_else(as_size)? / unit)
    }

    /// A request does not say whether its count is a size, so it meets a limit of either kind.
    fn add_gres(&mut self, name: &str, count: u64) {
        for is_size in [false, true] {
            self.add(Measure::Named { name: name.into(), is_size }, count);
        }
    }

    /// The licences that the job asks for, in the order of its request.
    pub fn licences(spec: &JobSpec) -> impl Iterator<Item = (Measure, u64)> {
        let licences = spec.sbatch().into_iter().flat_map(|request| &request.licences);
        licences.map(|(name, count)| (count_of(&format!("license/{name}")), *count))
    }

    /// The amounts that a request states, before it has nodes.
    pub fn requested(sized: &SizedRequest<'_>) -> Self {
        let mut tres = Self::of(Self::licences(sized.spec));
        let mut gpus = 0;
        for (name, count) in sized.total_gres() {
            tres.add_gres(name, count);
            if is_gpu(name) {
                gpus += count;
            } else if kind_of(name) != &**name {
                tres.add_gres(kind_of(name), count);
            }
        }
        tres.add_common(sized.cpus(), sized.memory(), gpus);
        tres.add(Measure::Nodes, sized.nodes.min);
        tres.add(Measure::Time, sized.time().unwrap_or(0));
        tres
    }

    /// The amounts of one job that runs with these allocations.
    pub fn allocated(
        spec: &JobSpec,
        allocations: impl IntoIterator<Item = (NodeId, NodeAllocation)>,
    ) -> Self {
        let mut tres = Self::of(Self::licences(spec));
        tres.add(Measure::Jobs, 1);
        // Parts of a GPU keep others from the whole, and the reverse. Limits count only the side
        // that the job asked for.
        let has_parts = spec.sbatch().is_some_and(SbatchRequest::wants_gpu_parts);
        for (node, mut allocation) in allocations {
            if has_parts {
                allocation.gpus = 0;
                allocation.resources.retain(|name, _| !is_gpu(name));
            } else if allocation.gpus > 0 {
                allocation.resources.retain(|name, _| !is_gpu_part(name));
            }
            tres.add_common(allocation.cpus, allocation.memory, allocation.gpus);
            for (name, quantity) in allocation.resources {
                tres.add(Measure::Named { name, is_size: quantity.is_size }, quantity.value);
            }
            tres.add(Measure::Count, 1);
            tres.nodes.push(node);
        }
        let distinct_nodes = BTreeSet::from_iter(&tres.nodes).len();
        tres.add(Measure::Nodes, distinct_nodes as u64);
        tres
    }

    /// The amounts of running tasks that Slurm sees as one job.
    pub fn of_running(cluster: &Cluster, tasks: &[Task]) -> Self {
        let Some(first) = tasks.first() else { return Self::default() };
        let job = &cluster.jobs[first.job];
        let ask = job.ask(Some(first.job));
        let allocate = |task: &Task| {
            (task.node, ask.allocation_on(&cluster.nodes[task.node], &cluster.settings))
        };
        let elapsed = cluster.now().saturating_sub(first.started);
        Self { elapsed, ..Self::allocated(&job.spec, tasks.iter().map(allocate)) }
    }

    /// The amounts that Slurm tests once it has selected nodes for a request. A type of resource is
    /// tested only if the request names it, or takes whole nodes.
    pub fn selected(sized: &SizedRequest<'_>, allocations: Vec<(NodeId, NodeAllocation)>) -> Self {
        let mut tres = Self::allocated(sized.spec, allocations);
        let is_tested = |name: &Name| {
            !name.contains(':')
                || sized.is_exclusive()
                || sized.total_gres().any(|(requested, _)| requested == name)
        };
        tres.amounts.retain(|measure, _| match measure {
            Measure::Named { name, .. } => is_tested(name),
            _ => true,
        });
        tres
    }

    /// The amounts of one job with `tasks` equal tasks, whose nodes are not known yet.
    pub fn of_equal_tasks(spec: &JobSpec, task: NodeAllocation, tasks: u64) -> Self {
        let any_node = NodeId::from_position(0);
        let mut tres = Self::allocated(spec, [(any_node, task)]);
        tres.nodes.clear();
        for (measure, amount) in &mut tres.amounts {
            if *measure != Measure::Jobs {
                *amount = amount.saturating_mul(tasks);
            }
        }
        tres
    }
}
