//! The keys of a Slurm site's configuration: its scheduler, partitions and QOS.

use crate::engine::model::slurm::policy::{
    Enforcement, FairShare, PartitionOptions, PartitionState, QosOptions, SchedulerOptions,
};
use crate::language::caveats::Caveats;
use crate::language::codec::{Count, Flag, Label, Maybe, MemoryPer, Positive, Span, Tags, Word};
use crate::language::keys::{Keys, key_table};

/// A number in Slurm's configuration, which has 32 bits.
pub type Weight = Count<{ u32::MAX as u64 }>;

pub static SCHEDULER: Keys<SchedulerOptions> = key_table! {
    counts_cores: Flag = "a job is charged for whole cores, as under CR_Core",
    counts_memory: Flag = "jobs hold memory, as under CR_Core_Memory",
    default_memory: Maybe<MemoryPer> = "for a job that states none, as in 2G/cpu or 8G/node; by default, all of a node's",
    max_memory: Maybe<MemoryPer> = "a job that wants more for each CPU is given more CPUs",
    enforce_part_limits: Word<Enforcement> = "a job beyond its partitions' limits is rejected, and does not just wait",
    needs_account: Flag = "a user who is not in the account is rejected",
    needs_qos: Flag = "a QOS that does not exist, or is not the user's, is rejected",
    max_array: Weight = "jobs in one array",
    fair_share: Word<FairShare> = "Fair Tree, or the classic formula",
    damping: Positive<Weight> = "divides the exponent of the classic formula",
    fair_share_weight: Weight = "in a job's priority",
    size_weight: Weight = "in a new job's priority",
    favor_small: Flag = "small jobs get that, and not large ones",
    partition_weight: Weight = "in a new job's priority",
    qos_weight: Weight = "in a new job's priority",
    window: Span = "nodes are kept for starts up to this far ahead",
    resolution: Positive<Span> = "plans are rounded down to this",
};

pub static PARTITION: Keys<PartitionOptions> = key_table! {
    state: Word<PartitionState> = "down takes jobs but starts none; drain starts them but takes none",
    max_time: Maybe<Span> = "of a job",
    default_time: Maybe<Positive<Span>> = "for a job that states none; by default, the most",
    min_nodes: Count = "of a job",
    max_nodes: Maybe<Count> = "of a job",
    max_cpus_per_node: Maybe<Count> = "for all of its jobs together",
    default_memory: Maybe<MemoryPer> = "replaces the scheduler's, as in 2G/cpu",
    max_memory: Maybe<MemoryPer> = "replaces the scheduler's",
    exclusive: Flag = "each job has its nodes to itself",
    default: Flag = "for jobs that name none",
    accounts: Tags = "who may use it; by default, all; -NAME shuts one out",
    allow_qos: Tags = "the QOS that may, in the same way",
    qos: Maybe<Label> = "whose quotas bind all of its jobs",
    root_only: Flag = "only root may submit",
    needs_reservation: Flag = "a job must name a reservation",
    tier: Weight = "jobs of a higher tier go first, whatever their priority",
    priority: Weight = "its part in a new job's priority",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};

pub static QOS: Keys<QosOptions> = key_table! {
    priority: Weight = "its part in a new job's priority",
    deny_on_limit: Flag = "a job that alone passes a quota is rejected, and does not just wait",
    over_partition: Flag = "its quotas override those of a partition's QOS",
    any_time: Flag = "its jobs are not held to a partition's max_time",
    any_nodes: Flag = "nor to its min_nodes and max_nodes",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};
