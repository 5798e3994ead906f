//! The keys of the cluster's settings and of its nodes.

use crate::engine::model::node::{Exemption, Mode, NodeOptions, NodeState};
use crate::engine::model::settings::{DrfRounding, Packing, SettingsOptions};
use crate::language::caveats::Caveats;
use crate::language::codec::{
    Cores, Count, Factor, Flag, GroupName, Instant, Label, LocalZone, Many, Maybe, NodeLabels,
    Positive, Prose, ResourceTable, Size, Span, Tags, Word,
};
use crate::language::keys::{Keys, key_table};
use crate::language::slurm::Weight;
use crate::language::taints::TaintText;

pub static CLUSTER: Keys<SettingsOptions> = key_table! {
    name: Label = "what the cluster is called; by default, its file's name",
    memory_ratio: Factor = "bytes of memory that a replica takes for each byte of index",
    threads_per_core: Factor = "threads that each core carries",
    min_threads: Cores = "the fewest threads that a domain may ask for",
    exact_fit: Flag = "a replica may take the last byte of a node's memory",
    replica_slots: Count = "slots that each replica takes",
    packing: Word<Packing> = "tasks go to the node with the most free slots, the fewest, the least cost, or the least allocated",
    drf_rounding: Word<DrfRounding> = "whether rounding memory up to the unit may enlarge a DRF grant",
    survive: Maybe<Flag> = "plans keep room to lose any one node, or with false none; by default, the room there is today",
    zones: Maybe<Flag> = "the same for the loss of any one zone",
    clock: Instant = "the simulated time; without a `time_zone`, all times are shown with its offset",
    time_zone: Maybe<LocalZone> = "the zone of the times that are shown, and of those with no offset, as in America/Chicago",
    sample_every: Positive<Span> = "the step of `show history`",
    source: Maybe<Label> = "what an imported cluster was read from",
    taken: Maybe<Instant> = "when it was read from there",
    context: Maybe<Prose> = "the kubectl context, or Slurm's ClusterName, that a native script is for",
    namespace: Maybe<Label> = "where `apply` puts objects that state no namespace; that of the kubectl context",
    note: Maybe<Prose> = "printed once, with the first answer that places work",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};

pub static LIMITS: Keys<SettingsOptions> = key_table! {
    authenticated: Maybe<Count> = "slots that one user may run as authenticated work",
    anonymous: Maybe<Count> = "slots that one client may run as anonymous work",
    asynchronous: Maybe<Count> = "slots that one user may run as asynchronous work",
};

/// The keys of a node, and of a machine that could be bought.
pub static NODE: Keys<NodeOptions> = key_table! {
    cores: Cores = "CPU cores; may be fractional",
    logical_cpus: Maybe<Cores> = "the most threads that one replica may have here; in an estate, by default `cores`",
    memory: Size = "RAM",
    swap: Size = "adds to the memory that replicas may use",
    cgroup_limit: Maybe<Size> = "caps memory and swap together",
    gpus: Count = "GPUs of all types",
    storage: Size = "local storage",
    slots: Maybe<Count> = "by default, whole cores and at least 1",
    mode: Word<Mode> = "the type of task that it takes",
    group: GroupName = "only work of this group comes here",
    zone: Maybe<Label> = "what fails together, such as a rack",
    state: Word<NodeState> = "a cordoned node keeps its load and takes nothing new",
    price: Maybe<Factor> = "per hour",
    memory_ratio: Maybe<Factor> = "replaces the cluster's",
    threads_per_core: Maybe<Factor> = "replaces the cluster's",
    reserved_memory: Size = "held by things outside the model",
    reserved_threads: Cores = "held by things outside the model",
    reserved_gpus: Count = "held by things outside the model",
    reserved_storage: Size = "held by things outside the model",
    reserved_slots: Count = "held by things outside the model",
    reserved_resources: ResourceTable = "named resources held by things outside the model",
    tags: Tags = "what `on` selects by",
    restricted: Flag = "takes only work whose `on` names one of its tags",
    note: Maybe<Prose> = "printed with every answer that involves it",
    protected: Flag = "no fix or plan touches it",
    exempt_from: Maybe<Word<Exemption>> = "`consolidate` keeps it; with `disruption`, no plan moves work off it either",
    labels: NodeLabels = "what `where` and `over` read, as in disk=ssd",
    resources: ResourceTable = "named counts or sizes, as in fpga=2,hugepages=4G",
    volume_limits: ResourceTable = "how many volumes of each driver it can attach, as in ebs.csi.aws.com=25",
    taints: Many<TaintText> = "keep off work that does not tolerate them, as in gpu=true:NoSchedule",
    cpus_per_core: Positive<Count<1024>> = "a task takes its `cores` in multiples of this, as Slurm takes whole cores",
    weight: Weight = "Slurm takes lighter nodes first",
    unconsumed: Tags = "named resources that Slurm's jobs need but do not use up",
    islands: Tags = "the top switches or the block that it is in; with none, it joins any Slurm job",
    slurm_owner: Maybe<Label> = "only this user's Slurm jobs may run here",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};
