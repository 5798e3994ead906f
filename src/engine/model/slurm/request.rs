//! [`SbatchRequest`]: the options that a job is submitted to `sbatch` with, and the checks on which of
//! them go together.

use crate::engine::Name;
use crate::engine::model::labels::{LabelTest, NODE, Requirement, Selector};
use crate::engine::model::slurm::constraint::alternatives;
use crate::engine::model::slurm::gres::is_gpu_part;
use crate::engine::model::spec::{Keyword, keywords};
use crate::engine::model::units::{Bytes, Seconds};
use crate::engine::model::work::WorkSpec;

/// Slurm's name for a GPU of any type.
pub const GPU: &str = "gpu";

/// The time limit of a job that asks for unlimited time.
pub const FOR_EVER: Seconds = 1 << 40;

/// Whether the resource is `gpu`, or a type of GPU such as `gpu:a100`.
pub fn is_gpu(resource: &str) -> bool {
    resource.split(':').next() == Some(GPU)
}

/// The key of the label that a node with this feature has.
pub fn feature(name: &str) -> Name {
    format!("feature/{name}").into()
}

/// An amount of memory, as `--mem`, `--mem-per-cpu` or `--mem-per-gpu` states it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "as Slurm names its options")]
pub enum Memory {
    /// An amount of 0 means all of the node's memory.
    PerNode(Bytes),
    PerCpu(Bytes),
    PerGpu(Bytes),
}

keywords!(
    /// The value of `--exclusive`, which says whose jobs may share the job's nodes.
    ExclusiveTo {
        User = "user",
        /// The jobs that have the same MCS label.
        Label = "mcs",
        /// No job may even share a switch or a block with it.
        Topology = "topo",
    }
);

impl ExclusiveTo {
    /// Reads the word in any letter case, since `scontrol` prints it in capitals.
    pub fn from_slurm(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| known.word().eq_ignore_ascii_case(word))
    }
}

/// The value of `--array`.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The value as it was typed.
    pub text: Name,
    /// How many jobs the array has.
    pub size: u64,
    /// How many of the jobs may run at once.
    pub throttle: Option<u64>,
    /// The indexes of the jobs, in ascending ranges that do not overlap.
    pub ranges: Vec<IndexRange>,
}

/// Some indexes of an array, such as `10-20:5`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IndexRange {
    pub first: u64,
    pub last: u64,
    pub step: u64,
}

impl IndexRange {
    pub fn count(self) -> u64 {
        (self.last - self.first) / self.step + 1
    }

    pub fn indexes(self) -> impl Iterator<Item = u64> {
        (self.first..=self.last).step_by(self.step as usize)
    }
}

impl Array {
    /// The indexes of the array's jobs, in the order in which they start.
    pub fn indexes(&self) -> impl Iterator<Item = u64> {
        self.ranges.iter().copied().flat_map(IndexRange::indexes)
    }

    pub fn highest_index(&self) -> u64 {
        self.ranges.iter().map(|range| range.last).max().unwrap_or(0)
    }
}

/// The options of one `sbatch` command. An option that was not given is `None` or empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SbatchRequest {
    /// `--clusters`: the clusters that the job may be sent to.
    pub clusters: Vec<Name>,
    pub partitions: Vec<Name>,
    pub account: Option<Name>,
    pub qos: Option<Name>,
    pub reservation: Option<Name>,
    /// `--nodes`: the fewest and the most.
    pub nodes: Option<(u64, u64)>,
    pub tasks: Option<u64>,
    pub tasks_per_node: Option<u64>,
    pub cpus_per_task: Option<u64>,
    pub cpus_per_gpu: Option<u64>,
    pub tasks_per_gpu: Option<u64>,
    pub tasks_per_core: Option<u64>,
    /// `--mincpus`: the fewest CPUs on each node.
    pub min_cpus_on_each_node: Option<u64>,
    pub threads_per_core: Option<u64>,
    /// Whether the job takes whole nodes.
    pub exclusive: bool,
    pub exclusive_to: Option<ExclusiveTo>,
    pub memory: Option<Memory>,
    /// An earlier memory option of another kind, which conflicts with `memory`.
    pub other_memory: Option<Memory>,
    /// `--tmp`: the local disk that each node must have.
    pub disk: Option<Bytes>,
    /// The generic resources, such as GPUs, that are wanted on each node.
    pub gres: Vec<(Name, u64)>,
    pub gpus_per_job: Option<(Name, u64)>,
    pub gpus_per_task: Option<(Name, u64)>,
    pub licences: Vec<(Name, u64)>,
    /// `--constraint`: the features that the nodes must have.
    pub constraint: Option<Name>,
    /// `--prefer`: the features that Slurm tries first, and gives up if they make the job wait.
    pub preferred: Option<Name>,
    /// `--nodelist`: the nodes that the job must get.
    pub required: Vec<Name>,
    /// `--exclude`: the nodes that the job must not get.
    pub excluded: Vec<Name>,
    pub time: Option<Seconds>,
    /// `--time-min`: backfill may cut the time limit down to this.
    pub min_time: Option<Seconds>,
    pub array: Option<Array>,
    pub hold: bool,
    pub begin: Option<Name>,
    pub dependency: Option<Name>,
    pub nice: Option<i64>,
    /// `--requeue` or `--no-requeue`.
    pub requeue: Option<bool>,
    /// The options that are not modelled, without their values.
    pub unmodelled: Vec<Name>,
}

/// Options that `sbatch` does not accept together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OptionConflict {
    /// Memory is stated in two different ways.
    KindsOfMemory,
    /// Memory is stated for each GPU, but no GPU is asked for.
    MemoryWithoutGpus,
    /// GPUs are asked for both with a type and without one.
    GpusWithAndWithoutType,
    /// The listed nodes, or the tasks, need more nodes than `--nodes` allows.
    TooFewNodes { most: u64, need: u64 },
    /// CPUs are stated both for each task and for each GPU.
    KindsOfCpus,
    /// The GPUs of the job, of each node and of each task do not add up.
    GpuCounts,
    /// GPUs are stated for each task, but nothing says how many tasks there are.
    GpusPerTaskWithoutTasks,
    /// `--ntasks-per-gpu` gives no whole numbers of tasks and GPUs, or meets an option that it
    /// excludes.
    TasksPerGpu,
    /// `--time-min` is more than `--time`.
    MinTimeAboveTime,
}

impl SbatchRequest {
    /// The constraint as sets of features. A node must have every feature of at least one set. It
    /// is `None` if the constraint cannot be modelled, as when it has counts or brackets.
    pub fn features(&self) -> Option<Vec<Vec<&str>>> {
        self.constraint.as_deref().map_or(Some(Vec::new()), alternatives)
    }

    /// Every feature that the request requires or prefers, as far as that can be read.
    pub fn named_features(&self) -> Vec<&str> {
        let preferred = self.preferred.as_deref().and_then(alternatives);
        self.features().into_iter().chain(preferred).flatten().flatten().collect()
    }

    /// The constraint and the excluded nodes, as placement rules.
    pub fn rules(&self) -> WorkSpec {
        let has_feature = |name: &str| Requirement { key: feature(name), check: LabelTest::Exists };
        let has_all = |names: Vec<&str>| Selector(names.into_iter().map(has_feature).collect());
        let where_any = self.features().into_iter().flatten().map(has_all).collect();
        let mut requirements = Vec::new();
        if !self.excluded.is_empty() {
            requirements.push(Requirement {
                key: NODE.into(),
                check: LabelTest::NotIn(self.excluded.clone()),
            });
        }
        WorkSpec { where_any, selector: Selector(requirements.into()), ..WorkSpec::default() }
    }

    /// The resource that each request for GPUs names: `gpu`, or a type.
    fn gpu_types(&self) -> impl Iterator<Item = &Name> {
        let all = self.gres.iter().chain(&self.gpus_per_job).chain(&self.gpus_per_task);
        all.filter(|(name, count)| is_gpu(name) && *count > 0).map(|(name, _)| name)
    }

    /// Whether any option asks for a GPU.
    pub fn wants_gpus(&self) -> bool {
        self.gpu_types().next().is_some()
    }

    /// Whether the job asks for shards or MPS shares of a GPU.
    pub fn wants_gpu_parts(&self) -> bool {
        self.gres.iter().any(|(name, count)| is_gpu_part(name) && *count > 0)
    }

    /// Whether the job asks for one licence or another, as it can with `|` from Slurm 25.05 on.
    pub fn has_choice_of_licences(&self) -> bool {
        self.licences.iter().any(|(name, _)| name.contains('|'))
    }

    /// The fewest nodes that the listed nodes and the tasks need.
    pub(in crate::engine) fn nodes_implied(&self) -> u64 {
        let by_tasks =
            self.tasks.zip(self.tasks_per_node).map_or(0, |(tasks, each)| tasks.div_ceil(each));
        by_tasks.max(self.required.len() as u64)
    }

    /// The first conflict among the options, for which `sbatch` would reject the job.
    pub(super) fn find_option_conflict(&self) -> Option<OptionConflict> {
        if self.other_memory.is_some() {
            return Some(OptionConflict::KindsOfMemory);
        }
        if matches!(self.memory, Some(Memory::PerGpu(_))) && !self.wants_gpus() {
            return Some(OptionConflict::MemoryWithoutGpus);
        }
        if self.gpu_types().any(|name| &**name == GPU)
            && self.gpu_types().any(|name| &**name != GPU)
        {
            return Some(OptionConflict::GpusWithAndWithoutType);
        }
        if self.cpus_per_gpu.is_some() && self.cpus_per_task.is_some() {
            return Some(OptionConflict::KindsOfCpus);
        }
        if self.min_time.zip(self.time).is_some_and(|(min_time, time)| min_time > time) {
            return Some(OptionConflict::MinTimeAboveTime);
        }
        let need = self.nodes_implied();
        let (_, most) = self.nodes?;
        (need > most).then_some(OptionConflict::TooFewNodes { most, need })
    }

    /// Describes each combination of options that is not modelled, although each option alone is.
    /// Slurm's rules for these combinations differ between versions.
    pub fn unmodelled_combinations(&self) -> impl Iterator<Item = &'static str> {
        let gpus: Vec<_> = self.gpu_types().collect();
        let listed = self.required.len() as u64;
        let has_job_or_task_gpus = self.gpus_per_job.is_some() || self.gpus_per_task.is_some();
        let mixes_types = has_job_or_task_gpus && gpus.iter().any(|name| *name != gpus[0]);
        let is_range = self.nodes.is_some_and(|(least, most)| least < most);
        let combinations = [
            (mixes_types || self.leaves_node_gpus_without_tasks(), "GPUs by two options"),
            (self.has_choice_of_licences(), "-L with a choice"),
            // Slurm takes as many nodes as are free, which may pass a limit.
            (is_range && self.tasks.is_none(), "a range of nodes without -n"),
            (listed > 0 && is_range, "-w with a range of nodes"),
            (self.tasks.is_some_and(|tasks| tasks < listed), "-w with more nodes than tasks"),
        ];
        combinations.into_iter().filter(|&(applies, _)| applies).map(|(_, description)| description)
    }

    /// Whether Slurm can give the job only one node.
    pub fn is_for_one_node(&self) -> bool {
        match self.nodes {
            Some((_, most)) => most == 1,
            None => {
                let gpus = self.gpus_per_job.as_ref().map_or(1, |&(_, count)| count);
                self.tasks.unwrap_or(gpus) <= 1 && self.required.len() <= 1
            }
        }
    }
}
