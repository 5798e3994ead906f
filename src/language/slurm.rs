//! The keys of what a Slurm site has configured.

use std::collections::BTreeMap;

use crate::engine::Name;
use crate::engine::slurm::{
    Enforcement, FairShare, Holding, Memory, PartitionOptions, PartitionState, QosOptions,
    SchedulerOptions,
};
use crate::language::ValueError;
use crate::language::caveats::Caveats;
use crate::language::codec::{
    Codec, Count, Flag, Label, Maybe, Positive, Raw, Size, Span, Tags, Word,
};
use crate::language::keys::{Key, KeyInfo, Keys, key, keys};
use crate::language::tables::{ResourceTable, pairs};

/// Slurm's own figures have 32 bits.
pub type Weight = Count<{ u32::MAX as u64 }>;

pub const SCHEDULER: Keys<SchedulerOptions> = keys! {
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

pub const PARTITION: Keys<PartitionOptions> = keys! {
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

pub const QOS: Keys<QosOptions> = keys! {
    priority: Weight = "its part in a new job's priority",
    deny_on_limit: Flag = "a job that alone passes a quota is rejected, and does not just wait",
    over_partition: Flag = "its quotas override those of a partition's QOS",
    any_time: Flag = "its jobs are not held to a partition's max_time",
    any_nodes: Flag = "nor to its min_nodes and max_nodes",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};

/// `2G/cpu`, `8G/node` or `16G/gpu`.
pub struct MemoryPer;

impl Codec for MemoryPer {
    type Value = Memory;

    fn read(raw: &Raw) -> Result<Memory, ValueError> {
        let text = raw.scalar()?;
        let (size, per) = text.split_once('/').unwrap_or((text, ""));
        let per = match &*per.trim().to_lowercase() {
            "cpu" => Memory::PerCpu,
            "node" => Memory::PerNode,
            "gpu" => Memory::PerGpu,
            _ => {
                let expected = "a size for each CPU or node, such as 2G/cpu or 8G/node";
                return Err(ValueError::malformed(text, expected));
            }
        };
        Size::read(&Raw::text(size)).map(per)
    }

    fn write(memory: &Memory) -> Raw {
        let (bytes, per) = match *memory {
            Memory::PerCpu(bytes) => (bytes, "cpu"),
            Memory::PerNode(bytes) => (bytes, "node"),
            Memory::PerGpu(bytes) => (bytes, "gpu"),
        };
        Raw::Text(format!("{}/{per}", Raw::Size(bytes).typed()))
    }
}

/// For each node, `CPUS MEMORY GPUS` and then any named resources, as in `8 16G 2 gpu:a100=2`.
/// `4+4` CPUs are four that limits count, and four that lie idle beside them.
pub struct Holdings;

fn holding(text: &str) -> Result<Holding, ValueError> {
    let words: Vec<_> = text.split_whitespace().map(Raw::text).collect();
    let [cpus, memory, gpus, named @ ..] = &words[..] else {
        return Err(ValueError::malformed(text, "CPUs, memory and GPUs, as in `8 16G 0`"));
    };
    let resources = ResourceTable::read(&Raw::List(named.to_vec()))?;
    let (cpus, idle) = cpus.scalar().map(|text| text.split_once('+').unwrap_or((text, "0")))?;
    let (cpus, idle) = (<Count>::read(&Raw::text(cpus))?, <Count>::read(&Raw::text(idle))?);
    Ok(Holding { cpus, idle, memory: Size::read(memory)?, gpus: <Count>::read(gpus)?, resources })
}

impl Codec for Holdings {
    type Value = BTreeMap<Name, Holding>;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        pairs(raw)?
            .iter()
            .map(|(node, text)| Ok((Label::read(&Raw::text(node))?, holding(text.scalar()?)?)))
            .collect()
    }

    fn write(all: &Self::Value) -> Raw {
        let text = |it: &Holding| {
            format!(
                "{} {} {} {}",
                if it.idle > 0 { format!("{}+{}", it.cpus, it.idle) } else { it.cpus.to_string() },
                Raw::Size(it.memory).typed(),
                it.gpus,
                ResourceTable::write(&it.resources).typed().replace(',', " ")
            )
        };
        Raw::Table(
            all.iter()
                .map(|(node, it)| (node.to_string(), Raw::text(text(it).trim_end())))
                .collect(),
        )
    }
}
