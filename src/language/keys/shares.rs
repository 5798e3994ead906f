//! The keys that divide a cluster among its users: those of quotas, groups and consumers.

use crate::engine::model::limits;
use crate::engine::model::queue::Queueing;
use crate::engine::model::quota::{Each, QuotaOptions, Uncounted};
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::shares::{ConsumerOptions, GroupOptions, Policy};
use crate::language::caveats::Caveats;
use crate::language::codec::{
    Cores, Count, Factor, Flag, GroupName, Label, Many, Maybe, NamedTable, Positive, Prose,
    ResourceTable, Size, Span, Tags, Windows, Word,
};
use crate::language::keys::{Keys, key_range, key_table};
use crate::language::rules::SelectorText;

type Minutes = NamedTable<Count<{ limits::MINUTES }>>;

pub static QUOTA: Keys<QuotaOptions> = key_table! {
    of: SelectorText = "the work that it caps, as in team=blue; by default, all",
    count: Maybe<Count> = "replicas and running tasks",
    cores: Maybe<Cores> = "tasks' cores and replicas' threads together",
    threads: Maybe<Cores> = "the same as cores; with both, the lower holds",
    memory: Maybe<Size> = "in all",
    gpus: Maybe<Count> = "in all",
    storage: Maybe<Size> = "in all",
    slots: Maybe<Count> = "in all",
    resources: ResourceTable = "named resources in all, as in fpga=4",
    finished: Count = "pods that have ended, and still count against `count/pods` in `resources`",
    requires: Tags = "what every container of a new pod must state, as in limits.cpu",
    uncounted: Many<Word<Uncounted>> = "what it also caps, so that making one is unsure: claims, workloads",
    consumer: Maybe<Label> = "only jobs at or below this consumer; / is all",
    qos: Maybe<Label> = "only jobs of this QOS",
    each: Maybe<Word<Each>> = "the caps hold for each of these; cluster marks a stock, such as licences",
    jobs: Maybe<Count> = "running jobs",
    submitted: Maybe<Count> = "running and waiting jobs; only `sbatch` is held to it",
    nodes: Maybe<Count> = "different nodes in use",
    time: Maybe<Span> = "the longest that a job may ask for",
    minutes: Minutes = "a budget, by cpu, mem (MiB), node, gpu, billing, wall or a named resource, as in cpu=60000",
    used_minutes: Minutes = "the part of that which has been used",
    run_minutes: Minutes = "the minutes that running jobs may have left, in the same form",
};

pub static GROUP: Keys<GroupOptions> = key_table! {
    policy: Word<Policy> = "how its pool of slots is divided",
    reclaim: Flag = "tasks beyond an allocation are put back to wait",
    pool: Word<PoolRule> = "whether the slots that it divides leave out the cores that replicas and reservations hold",
    queueing: Word<Queueing> = "whether a job may start before one that is ahead of it",
};

pub static CONSUMER: Keys<ConsumerOptions> = key_table! {
    ratio: Factor = "its weight among its siblings",
    own: Maybe<Count> = "slots that it owns; a branch owns its children's",
    hybrid_own: Maybe<Count> = "its weight under the hybrid policy; a branch has its children's",
    hybrid_reserve: Count = "slots kept for a leaf under the hybrid policy, even unused",
    share_limit: Maybe<Count> = "the most that it takes from the shared pool",
    lend_limit: Maybe<Count> = "the most that a leaf lends",
    borrow_limit: Maybe<Count> = "the most that a leaf borrows",
    rank: Maybe<Positive<Count>> = "1 borrows first; unranked, last",
    grace: Span = "how long a leaf may use more than it is allocated",
    demand: Count = "slots that a leaf wants besides its jobs'",
    group: GroupName = "whose plan it is in",
    note: Maybe<Prose> = "printed with every answer that involves it",
    window: Windows = "figures that replace these between two times of each day",
    usage: Count<{ 1 << 60 }> = "Slurm's RawUsage; of a branch, what it has beyond its children's",
    as_parent: Flag = "Slurm's fair share of `parent`; setting a ratio ends it",
    account: Flag = "under Slurm, it is no user though it is a leaf",
    default: Flag = "the user's default account is the one above this",
    qos: Maybe<Label> = "for jobs that name none; by default, normal",
    allow_qos: Maybe<Tags> = "the QOS that its jobs may name, if that is known",
    unmodelled: Caveats = "what the model leaves out; makes `sbatch` unsure",
};

/// The keys of a consumer that a time window can replace.
pub static WINDOW: Keys<ConsumerOptions> = key_range(CONSUMER, "ratio", "demand");
