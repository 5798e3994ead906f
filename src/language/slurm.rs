//! The keys of a Slurm site's configuration: its scheduler, partitions and QOS.

use crate::engine::model::slurm::policy::{
    Billing, Enforcement, FairShare, PartitionOptions, PartitionState, QosOptions, SchedulerOptions,
};
use crate::engine::model::slurm::preemption::{PreemptBy, PreemptMode};
use crate::language::caveats::Caveats;
use crate::language::codec::{
    Count, Factor, Flag, Label, Maybe, MemoryPer, NamedTable, Positive, ResourceTable, Size, Span,
    Tags, Word,
};
use crate::language::keys::{Keys, key_table};

/// A number in Slurm's configuration, which has 32 bits.
pub type Weight = Count<{ u32::MAX as u64 }>;

pub static SCHEDULER: Keys<SchedulerOptions> = key_table! {
    counts_cores: Flag = "a job is charged for whole cores, as under CR_Core",
    counts_memory: Flag = "jobs hold memory, as under CR_Core_Memory",
    spreads_shards: Flag = "a job's shards may come from several GPUs of a node",
    keeps_to_islands: Flag = "a job's nodes must all be in one of their `islands`",
    block_size: Maybe<Positive<Count>> = "a job of more nodes than this may span islands",
    held_elsewhere: ResourceTable = "licences that are reserved, or in use outside the cluster's jobs",
    default_memory: Maybe<MemoryPer> = "for a job that states none, as in 2G/cpu or 8G/node; by default, all of a node's",
    max_memory: Maybe<MemoryPer> = "a job that wants more for each CPU is given more CPUs",
    default_cpus_per_gpu: Maybe<Count> = "for a job that states no CPUs for each task or GPU",
    default_memory_per_gpu: Maybe<Size> = "for a job with GPUs that states no memory",
    enforce_part_limits: Word<Enforcement> = "a job beyond its partitions' limits is rejected, and does not just wait",
    needs_account: Flag = "a user who is not in the account is rejected",
    needs_qos: Flag = "a QOS that does not exist, or is not the user's, is rejected",
    max_array: Weight = "every index of an array is below this",
    max_array_tasks: Maybe<Weight> = "jobs in one array",
    max_jobs: Maybe<Weight> = "the controller keeps fewer jobs than this",
    fair_share: Word<FairShare> = "Fair Tree, or the classic formula",
    damping: Positive<Weight> = "divides the exponent of the classic formula",
    fair_share_weight: Weight = "in a job's priority",
    size_weight: Weight = "in a new job's priority",
    favor_small: Flag = "small jobs get that, and not large ones",
    partition_weight: Weight = "in a new job's priority",
    qos_weight: Weight = "in a new job's priority",
    window: Span = "nodes are kept for starts up to this far ahead",
    resolution: Positive<Span> = "plans are rounded down to this",
    tres_weights: NamedTable<Weight> = "in a new job's priority, for its part of its partition, as in cpu=1000,gpu=3000",
    billing: Word<Billing> = "how a job's weighted resources make its billing",
    safe_limits: Flag = "a job starts only if each budget of minutes would last to its time limit",
    half_life: Maybe<Positive<Span>> = "of the minutes that were used",
    usage_period: Span = "how often Slurm brings those up to date",
    preempt_by: Word<PreemptBy> = "a job preempts those in a lower tier, or those of a QOS that its own lists",
    preempt_mode: Word<PreemptMode> = "what happens to a victim whose partition or QOS does not say",
    preempt_exempt: Span = "a job is not preempted until it has run this long",
    preempt_up_to: Maybe<Weight> = "the highest priority that a victim may have",
    preempt_youngest: Flag = "the jobs that started last are tried first, and not the lowest and smallest",
    preempt_in_order: Flag = "Slurm's strict_order",
    preempt_reorders: Count<100> = "Slurm's reorder_count",
    requeues: Flag = "a victim that did not say may be requeued; otherwise it is cancelled",
};

pub static PARTITION: Keys<PartitionOptions> = key_table! {
    state: Word<PartitionState> = "down takes jobs but starts none; drain starts them but takes none",
    alternate: Maybe<Label> = "gets what `sbatch` sends to it while it takes no jobs",
    max_time: Maybe<Span> = "of a job",
    default_time: Maybe<Positive<Span>> = "for a job that states none; by default, the most",
    min_nodes: Count = "of a job",
    max_nodes: Maybe<Count> = "of a job",
    max_cpus_per_node: Maybe<Count> = "for all of its jobs together",
    default_memory: Maybe<MemoryPer> = "replaces the scheduler's, as in 2G/cpu",
    max_memory: Maybe<MemoryPer> = "replaces the scheduler's",
    default_cpus_per_gpu: Maybe<Count> = "replaces the scheduler's",
    default_memory_per_gpu: Maybe<Size> = "replaces the scheduler's",
    exclusive: Flag = "each job has its nodes to itself",
    exclusive_user: Flag = "a job shares its nodes only with its user's other jobs",
    counts_memory: Maybe<Flag> = "replaces the scheduler's",
    spans_islands: Flag = "its jobs need not keep to one island",
    default: Flag = "for jobs that name none",
    accounts: Tags = "who may use it; by default, all; -NAME shuts one out",
    allow_qos: Tags = "the QOS that may, in the same way",
    qos: Maybe<Label> = "whose quotas bind all of its jobs",
    root_only: Flag = "only root may submit",
    needs_reservation: Flag = "a job must name a reservation",
    tier: Weight = "jobs of a higher tier go first, whatever their priority",
    priority: Weight = "its part in a new job's priority",
    billing: NamedTable<Factor> = "the weights of a job's billing, with mem by the GiB, as in cpu=1,mem=0.25,gpu=16",
    preempt_mode: Maybe<Word<PreemptMode>> = "what happens to its jobs when a higher tier preempts them",
    grace: Span = "how long they may then go on running",
    preempts_by_priority: Flag = "its jobs spare those of a higher priority",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};

pub static QOS: Keys<QosOptions> = key_table! {
    priority: Weight = "its part in a new job's priority",
    deny_on_limit: Flag = "a job that alone passes a quota is rejected, and does not just wait",
    over_partition: Flag = "its quotas override those of a partition's QOS",
    any_time: Flag = "its jobs are not held to a partition's max_time",
    any_nodes: Flag = "nor to its min_nodes and max_nodes",
    least: NamedTable<Count> = "each job must ask for this much, as in gpu=1",
    no_reserve: Flag = "no nodes are kept for its waiting jobs",
    usage_factor: Factor = "multiplies the minutes that its jobs are charged",
    usage_factor_safe: Flag = "that also multiplies the minutes that a job needs to start",
    preempts: Tags = "the QOS whose jobs its own may preempt; within one QOS, priority decides",
    preempts_by_priority: Flag = "its jobs preempt only those of a lower priority",
    preempt_mode: Maybe<Word<PreemptMode>> = "what happens to its jobs when another QOS preempts them",
    preempt_exempt: Maybe<Span> = "replaces the scheduler's",
    grace: Span = "how long its jobs may go on running once they are preempted",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};
