//! The configuration of a Slurm site: its scheduler, its partitions and its QOS.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::quota::TresTable;
use crate::engine::model::slurm::preemption::{PreemptBy, PreemptMode};
use crate::engine::model::slurm::request::Memory;
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::units::{Bytes, DAY, Decimal, Seconds};
use crate::engine::model::work::Resources;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

keywords!(
    /// The algorithm for fair share: Fair Tree, or the classic formula.
    FairShare {
        Tree = "tree",
        Classic = "classic",
    }
);

keywords!(
    /// Slurm's `EnforcePartLimits`: when a job beyond the limits of its partitions is rejected.
    Enforcement {
        /// The job is accepted, and waits.
        No = "no",
        /// The job must be within the limits of at least one of its partitions.
        Any = "any",
        /// The job must be within the limits of all of its partitions.
        All = "all",
    }
);

keywords!(
    /// Whether a partition accepts new jobs, and whether it starts them.
    PartitionState {
        Up = "up",
        /// The partition accepts jobs, but starts none.
        Down = "down",
        /// The partition starts the jobs that it has, but accepts no more.
        Drain = "drain",
        /// The partition neither accepts nor starts jobs.
        Inactive = "inactive",
    }
);

keywords!(
    /// How the weighted amounts of a job make its billing.
    Billing {
        Sum = "sum",
        /// The largest of the amounts on nodes, plus the licences.
        Largest = "largest",
        /// The largest of CPUs, memory and nodes, plus all the rest.
        LargestAndGres = "largest_and_gres",
    }
);

/// A weight for each trackable resource, such as `cpu` or `gpu:a100`.
pub type TresWeights = BTreeMap<Name, Decimal>;

impl PartitionState {
    pub fn starts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Drain)
    }

    pub fn accepts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Down)
    }
}

spec!(
    /// The settings from `slurm.conf` that apply to one group.
    SchedulerSpec,
    SchedulerOptions {
        /// Whether a job is charged for whole cores, as under CR_Core.
        counts_cores: bool = true,
        /// Whether jobs hold memory, as under CR_Core_Memory.
        counts_memory: bool = true,
        /// Whether a job's shards may come from several GPUs of a node.
        spreads_shards: bool = false,
        /// Whether the nodes of a job must have an island in common.
        keeps_to_islands: bool = false,
        /// Under `topology/block`, a job of more nodes than this may span islands.
        block_size: Option<u64> = None,
        /// The licences that are reserved, or that are in use outside the cluster's jobs.
        held_elsewhere: Resources = Resources::new(),
        /// The memory of a job that states none. If it is `None`, such a job takes all of a node's
        /// memory.
        default_memory: Option<Memory> = None,
        /// The most memory for a job. One that wants more for each CPU is given more CPUs.
        max_memory: Option<Memory> = None,
        /// The CPUs for each GPU of a job that states no CPUs for each task or GPU.
        default_cpus_per_gpu: Option<u64> = None,
        /// The memory for each GPU of a job that states no memory.
        default_memory_per_gpu: Option<Bytes> = None,
        enforce_part_limits: Enforcement = Enforcement::No,
        /// Whether a job is rejected if its user is not in its account.
        needs_account: bool = false,
        /// Whether a job is rejected if its QOS does not exist, or is not open to its user.
        needs_qos: bool = false,
        /// Every index of an array must be below this.
        max_array: u64 = 1001,
        /// The most jobs in one array.
        max_array_tasks: Option<u64> = None,
        /// The controller keeps fewer jobs than this, counting each job of an array.
        max_jobs: Option<u64> = None,
        fair_share: FairShare = FairShare::Tree,
        /// Divides the exponent of the classic formula.
        damping: u64 = 1,
        /// The weight of fair share in a job's priority.
        fair_share_weight: u64 = 0,
        /// The weight of a new job's size in its priority.
        size_weight: u64 = 0,
        /// Whether small jobs get the priority for size, and not large ones.
        favor_small: bool = false,
        /// The weight of a new job's partition in its priority.
        partition_weight: u64 = 0,
        /// The weight of a new job's QOS in its priority.
        qos_weight: u64 = 0,
        /// How far ahead backfill keeps nodes for planned starts.
        window: Seconds = DAY,
        /// Backfill rounds its plans down to a multiple of this.
        resolution: Seconds = 60,
        /// The weights, in a new job's priority, of its parts of its partition's resources.
        tres_weights: TresTable = TresTable::new(),
        billing: Billing = Billing::Sum,
        /// Whether a job starts only if it can run to its time limit within each budget of minutes.
        safe_limits: bool = false,
        /// The time in which half of the minutes that were used are forgotten.
        half_life: Option<Seconds> = None,
        /// How often Slurm brings the minutes that were used up to date.
        usage_period: Seconds = 300,
        preempt_by: PreemptBy = PreemptBy::None,
        /// The fate of a victim whose partition or QOS states none.
        preempt_mode: PreemptMode = PreemptMode::Off,
        /// For how long after its start a job cannot be preempted.
        preempt_exempt: Seconds = 0,
        /// The highest priority of a job that may be preempted.
        preempt_up_to: Option<u64> = None,
        /// Whether the jobs that started last are tried first, and not the lowest and smallest.
        preempt_youngest: bool = false,
        /// Whether the possible victims keep their order, but for the one that made the job fit.
        preempt_in_order: bool = false,
        /// Slurm's `reorder_count`. The possible victims are reordered once more than this.
        preempt_reorders: u64 = 1,
        /// Whether a job that does not say so may be requeued.
        requeues: bool = true,
    }
);

spec!(
    /// A partition. Its nodes are those that have its name as a tag.
    PartitionSpec,
    PartitionOptions {
        state: PartitionState = PartitionState::Up,
        /// The partition that takes the new jobs while this one accepts none.
        alternate: Option<Name> = None,
        max_time: Option<Seconds> = None,
        /// The time limit of a job that states none.
        default_time: Option<Seconds> = None,
        min_nodes: u64 = 0,
        max_nodes: Option<u64> = None,
        /// The most CPUs of one node that all of the partition's jobs may use together.
        max_cpus_per_node: Option<u64> = None,
        /// Replaces the scheduler's setting of the same name.
        default_memory: Option<Memory> = None,
        /// Replaces the scheduler's setting of the same name.
        max_memory: Option<Memory> = None,
        /// Replaces the scheduler's setting of the same name.
        default_cpus_per_gpu: Option<u64> = None,
        /// Replaces the scheduler's setting of the same name.
        default_memory_per_gpu: Option<Bytes> = None,
        /// Whether each job has its nodes to itself.
        exclusive: bool = false,
        /// Whether a job shares its nodes only with the other jobs of its user.
        exclusive_user: bool = false,
        /// Replaces the scheduler's setting of the same name.
        counts_memory: Option<bool> = None,
        /// Whether its jobs are exempt from the scheduler's `keeps_to_islands`.
        spans_islands: bool = false,
        /// Whether the partition takes the jobs that name none.
        default: bool = false,
        /// The accounts that may use the partition. An empty list lets in all, and `-NAME` shuts
        /// one out.
        accounts: Vec<Name> = Vec::new(),
        /// The QOS that may use the partition, written like `accounts`.
        allow_qos: Vec<Name> = Vec::new(),
        /// The QOS whose quotas apply to all of the partition's jobs.
        qos: Option<Name> = None,
        root_only: bool = false,
        needs_reservation: bool = false,
        /// Jobs in a higher tier go first, whatever their priority.
        tier: u64 = 1,
        /// The partition's factor in a new job's priority.
        priority: u64 = 1,
        /// The weights that make a job's billing. Memory is weighted by the GiB. Without any, the
        /// billing is the number of CPUs.
        billing: TresWeights = TresWeights::new(),
        /// Replaces the scheduler's setting, where jobs preempt by partition.
        preempt_mode: Option<PreemptMode> = None,
        /// How long its jobs may go on running once they are preempted.
        grace: Seconds = 0,
        /// Whether its jobs spare those of a higher priority.
        preempts_by_priority: bool = false,
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

spec!(
    /// A quality of service. Its limits are quotas that name it.
    QosSpec,
    QosOptions {
        /// The factor of the QOS in a new job's priority.
        priority: u64 = 0,
        /// Whether a job that passes a quota by itself is rejected. Otherwise the job waits.
        deny_on_limit: bool = false,
        /// Whether its quotas override those of a partition's QOS.
        over_partition: bool = false,
        /// Whether its jobs are exempt from a partition's `max_time`.
        any_time: bool = false,
        /// Whether its jobs are exempt from a partition's `min_nodes` and `max_nodes`.
        any_nodes: bool = false,
        /// The least that each of its jobs must ask for.
        least: TresTable = TresTable::new(),
        /// Whether backfill keeps no nodes for its jobs.
        no_reserve: bool = false,
        /// Multiplies the minutes that its jobs are charged.
        usage_factor: Decimal = Decimal::ONE,
        /// Whether the factor also multiplies the minutes that a job needs in order to start.
        usage_factor_safe: bool = false,
        /// The QOS whose jobs its jobs may preempt. Within one QOS, priority decides.
        preempts: Vec<Name> = Vec::new(),
        /// Whether its jobs preempt only those of a lower priority.
        preempts_by_priority: bool = false,
        /// Replaces the scheduler's setting, where jobs preempt by QOS.
        preempt_mode: Option<PreemptMode> = None,
        /// Replaces the scheduler's setting of the same name.
        preempt_exempt: Option<Seconds> = None,
        /// How long its jobs may go on running once they are preempted.
        grace: Seconds = 0,
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

/// A partition with its name. One with no name stands for all the nodes of the group.
pub type Partition<'a> = (Option<&'a Name>, &'a PartitionSpec);

impl Cluster {
    /// The partitions that `on` names, or the default one if `on` is empty. The highest tier comes
    /// first.
    ///
    /// The list is never empty: where no partition applies, it has a nameless one without limits.
    pub fn partitions_for<'a>(&'a self, group: &str, on: &[Name]) -> Vec<Partition<'a>> {
        static ALL_NODES: LazyLock<PartitionSpec> = LazyLock::new(PartitionSpec::default);
        let mut partitions = Vec::new();
        if self.scheduler(group).is_some() {
            for (name, partition) in &self.catalog.partitions {
                let is_wanted = if on.is_empty() { partition.default } else { on.contains(name) };
                if is_wanted {
                    partitions.push((Some(name), partition));
                }
            }
        }
        partitions.stable_sort_by_key(|(_, partition)| std::cmp::Reverse(partition.tier));
        if partitions.is_empty() { vec![(None, &ALL_NODES)] } else { partitions }
    }
}
