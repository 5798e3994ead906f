//! Every key, defined once for the file, the commands, the forms and the manual.

use crate::engine::domains::{DomainOptions, DomainState, Spread};
use crate::engine::jobs::{JobOptions, JobType};
use crate::engine::limits;
use crate::engine::node::{Exemption, Mode, NodeOptions, NodeState};
use crate::engine::queue::Queueing;
use crate::engine::quota::{QuotaOptions, Uncounted};
use crate::engine::settings::{DrfRounding, Packing, SettingsOptions};
use crate::engine::shares::{ConsumerOptions, GroupOptions, Policy, PoolRule};
use crate::engine::slurm::Each;
use crate::engine::workloads::{Controller, Stage};
use crate::language::caveats::Caveats;
use crate::language::codec::{
    Codec, Cores, Count, Factor, Flag, Form, GroupName, Hosts, Instant, Label, Many, Maybe,
    Positive, Priority, Prose, Raw, Size, Span, Tags, TaskCounts, Windows, Word,
};
use crate::language::rules::{Alternatives, ApartRules, Budget, EvenRules, NearRules, Selecting};
use crate::language::slurm::{Holdings, Weight};
use crate::language::tables::{LabelTable, NodeLabels, PodTable, ResourceTable};
use crate::language::taints::{PortText, TaintText, TolerationText};
use crate::language::text::same_word;
use crate::language::{ValueError, sbatch};

#[derive(Clone, Copy, Debug)]
pub struct KeyInfo {
    pub name: &'static str,
    pub help: &'static str,
    pub form: Form,
}

pub struct Key<O> {
    pub info: KeyInfo,
    pub set: fn(&mut O, &Raw) -> Result<(), ValueError>,
    /// `None` if the key is not stated.
    pub get: fn(&O) -> Option<Raw>,
}

pub type Keys<O> = &'static [Key<O>];

macro_rules! key {
    ($part:ident.$inner:ident.$field:ident: $codec:ty = $help:literal) => {
        Key {
            info: KeyInfo { name: stringify!($field), help: $help, form: <$codec>::FORM },
            set: |options, raw| <$codec>::read(raw).map(|value| options.$part.get_or_insert_default().$inner.$field = Some(value)),
            get: |options| options.$part.as_ref()?.$inner.$field.as_ref().map(<$codec>::write),
        }
    };
    ($part:ident.$field:ident $(as $name:literal)?: $codec:ty = $help:literal) => {
        Key {
            info: KeyInfo { name: [$($name,)? stringify!($field)][0], help: $help, form: <$codec>::FORM },
            set: |options, raw| <$codec>::read(raw).map(|value| options.$part.get_or_insert_default().$field = Some(value)),
            get: |options| options.$part.as_ref()?.$field.as_ref().map(<$codec>::write),
        }
    };
    ($field:ident $(as $name:literal)?: $codec:ty = $help:literal) => {
        Key {
            info: KeyInfo { name: [$($name,)? stringify!($field)][0], help: $help, form: <$codec>::FORM },
            set: |options, raw| <$codec>::read(raw).map(|value| options.$field = Some(value)),
            get: |options| options.$field.as_ref().map(<$codec>::write),
        }
    };
}

macro_rules! keys {
    ($($($path:ident).+ $(as $name:literal)?: $codec:ty = $help:literal,)*) => {
        &[$(key!($($path).+ $(as $name)?: $codec = $help),)*]
    };
}

pub(crate) use key;
pub(crate) use keys;

/// These keys, and then those that domains and jobs have alike.
macro_rules! work_keys {
    ($($own:tt)*) => {
        keys! {
            $($own)*
            work.labels: LabelTable = "what rules and quotas select it by, as in app=web",
            work.resources: ResourceTable = "named resources for each, as in fpga=1",
            work.charges: ResourceTable = "what only quotas count of each, as in limits.memory=2G",
            work.selector as "where": Selecting = "only nodes with such labels, as in disk=ssd",
            work.where_any: Alternatives = "and with any of these, as in disk=ssd | gen>3",
            work.tolerates: Many<TolerationText> = "taints that do not keep it off, as in gpu:NoSchedule; * is all",
            work.ports: Many<PortText> = "ports of its node that each holds, as in 443,53/UDP",
            work.apart: ApartRules = "never in one place with such work: from=app=db over=node",
            work.near: NearRules = "only in a place with such work: to=app=cache over=zone",
            work.even: EvenRules = "about as many in each place: over=zone skew=1",
            work.min_available: Maybe<Budget> = "a drain keeps this many running; a count or a percentage",
            work.max_unavailable: Maybe<Budget> = "a drain leaves no more than this many missing",
            work.preempt: Flag = "displaces work of lower priority if no node has room",
            work.unmodelled: Caveats = "what the model leaves out; makes answers that place it unsure",
        }
    };
}

pub type Replicas = Positive<Count<{ limits::NODES }>>;
pub type Tasks = Positive<Count<{ limits::TASKS }>>;

pub const CLUSTER: Keys<SettingsOptions> = keys! {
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
    clock: Instant = "the simulated time; its offset is the cluster's time zone",
    sample_every: Positive<Span> = "the step of `show history`",
    source: Maybe<Label> = "what an imported cluster was read from",
    taken: Maybe<Instant> = "when it was read from there",
    context: Maybe<Prose> = "the kubectl context, or Slurm's ClusterName, that a native script is for",
    note: Maybe<Prose> = "printed once, with the first answer that places work",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};

pub const LIMITS: Keys<SettingsOptions> = keys! {
    authenticated: Maybe<Count> = "slots that one user may run as authenticated work",
    anonymous: Maybe<Count> = "slots that one client may run as anonymous work",
    asynchronous: Maybe<Count> = "slots that one user may run as asynchronous work",
};

pub const NODE: Keys<NodeOptions> = keys! {
    cores: Cores = "CPU cores; may be fractional",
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
    tags: Tags = "what `on` selects by",
    restricted: Flag = "takes only work whose `on` names one of its tags",
    note: Maybe<Prose> = "printed with every answer that involves it",
    protected: Flag = "no fix or plan touches it",
    exempt_from: Maybe<Word<Exemption>> = "`consolidate` keeps it; with `disruption`, no plan moves work off it either",
    labels: NodeLabels = "what `where` and `over` read, as in disk=ssd",
    resources: ResourceTable = "named counts or sizes, as in fpga=2,hugepages=4G",
    taints: Many<TaintText> = "keep off work that does not tolerate them, as in gpu=true:NoSchedule",
    cpus_per_core: Positive<Count<1024>> = "a task takes its `cores` in multiples of this, as Slurm takes whole cores",
    weight: Weight = "Slurm takes lighter nodes first",
    unmodelled: Caveats = "what the model leaves out; makes answers that rest on it unsure",
};

pub const DOMAIN: Keys<DomainOptions> = work_keys! {
    profile: Label = "where unstated keys come from",
    replicas: Replicas = "processes, each on its own node; the leader counts",
    threads: Cores = "for each replica",
    cache: Size = "for each replica; 0 is a tenth of the node's RAM",
    oversubscribe: Flag = "shares threads with other oversubscribing domains",
    read_only: Flag = "has no leader",
    auto_idle: Flag = "idles when nobody queries it",
    idle_timeout: Positive<Span> = "how long without a query before it idles",
    spread: Word<Spread> = "one replica a node, or one a zone",
    index: Size = "a replica takes memory_ratio times this, plus its cache",
    memory: Maybe<Size> = "for each replica; replaces the formula",
    gpus: Count = "for each replica",
    storage: Size = "for each replica",
    priority: Priority = "higher is placed first, and preempted last",
    group: GroupName = "the nodes that it may use",
    state: Word<DomainState> = "only an active domain holds resources",
    traffic: Maybe<Positive<Span>> = "it is queried this often",
    on: Tags = "only nodes with one of these tags",
    note: Maybe<Prose> = "printed with every answer that involves it",
    protected: Flag = "no fix or plan touches it",
    nodes: Hosts = "where its replicas are now; the first is the leader",
};

pub const PROFILE: Keys<DomainOptions> = DOMAIN.split_at(9).0.split_at(1).1;

/// A job's keys, after some that only a file has.
macro_rules! job_keys {
    ($count:ty; $($first:tt)*) => {
        work_keys! {
            $($first)*
            cores: Cores = "for each task, from the node's threads",
            memory: Size = "for each task; never from swap",
            gpus: Count = "for each task",
            storage: Size = "for each task",
            slots: Maybe<Positive<Count>> = "for each task; by default, its cores rounded up and at least 1",
            count: $count = "equal tasks",
            shape: Maybe<Label> = "where unstated sizes come from",
            job_type as "type": Word<JobType> = "asynchronous work queues when it cannot start",
            user: Maybe<Label> = "whose limit it counts against",
            consumer: Maybe<Label> = "the leaf of the share tree that it draws on",
            group: GroupName = "the nodes that it may use",
            priority: Priority = "higher starts first, and is preempted last",
            service: Flag = "it serves: its loss is an outage, and plans may move its tasks",
            drf: Flag = "each task is granted the same fraction of everything on its node",
            hold: Flag = "does not start until `release`",
            gang: Flag = "its tasks run on distinct nodes, all or none",
            together: Flag = "its tasks start at once, on any nodes, all or none",
            duration: Maybe<Positive<Span>> = "each task ends by itself after this",
            estimate: Maybe<Positive<Span>> = "how long a queue expects each task to run; by default, its duration",
            arrives: Maybe<Instant> = "when it joins the queue; it is held until then",
            reservation: Maybe<Label> = "it runs only within this one",
            kind.slurm.sbatch: Maybe<sbatch::Options> = "what Slurm is asked for; in `submit`, it gives the job its size",
            on: Tags = "only nodes with one of these tags",
            note: Maybe<Prose> = "printed with every answer that involves it",
            protected: Flag = "no fix or plan touches it",
            nodes: TaskCounts = "running tasks on each node",
        }
    };
}

pub const JOB: Keys<JobOptions> = job_keys! { Tasks; };

/// What an import or a manifest states: the keys of a workload and of Slurm, and then those of any
/// job.
pub const JOB_ENTRY: Keys<JobOptions> = job_keys! {
    Count<{ limits::TASKS }>;
    kind.controller: Maybe<Word<Controller>> = "what keeps its pods; `none` if nothing does",
    kind.workload.part_of: Maybe<Label> = "the workload whose pods these are, though they differ from its template",
    kind.workload.stage: Word<Stage> = "how they differ",
    state.held: Count = "pods that waited in the snapshot; they do not start on opening",
    state.pending: Count = "pods that exist without a node; they count against quotas",
    pods.pods: PodTable = "each pod's name and node; stands for `nodes` if that is absent",
    pods.unready: Tags = "pods that a budget does not count",
    pods.starting: Tags = "pods that have a node but do not run yet",
    kind.workload.claims: Tags = "a name that ends in # is numbered for each pod, and one in ? lasts as long as it",
    kind.workload.ordered: Flag = "a StatefulSet's pods start in the order of their numbers",
    kind.workload.first_ordinal: Count = "the number of its first pod",
    kind.workload.surge: Budget = "how many more pods there may be during an update",
    kind.workload.unavailable: Budget = "how many may be missing during an update",
    kind.workload.revision: Maybe<Label> = "a checksum, by which `apply` knows an unchanged template",
    kind.workload.injected: Flag = "its pods have more than its template asks for",
    kind.workload.prefers: Flag = "it has preferences among nodes, so any that passes may be chosen",
    kind.workload.empty_dir: Flag = "its pods have an emptyDir volume, whose data is lost when they leave their node",
    kind.workload.unstated: Tags = "what some container does not state, as in limits.cpu",
    kind.workload.forbidden: Maybe<Prose> = "why no new pod would be created",
    kind.workload.request: Maybe<Prose> = "how its request was worked out",
    state.queued: Flag = "Slurm had it pending; while it is held, it keeps its place in the queue",
    state.planned: Hosts = "where Slurm meant to start it",
    state.planned_for: Maybe<Instant> = "when it meant to",
    state.partition: Maybe<Label> = "the one of several partitions that Slurm started it in",
    state.holds: Holdings = "CPUs, memory, GPUs and named resources on each node where they differ, as in n1 = '8 16G 0'; of 4+4 CPUs, limits count only the first",
    kind.slurm.array: Maybe<Label> = "the array that it belongs to",
    kind.slurm.throttle: Maybe<Count> = "how many jobs of that may run at once",
};

pub const SHAPE: Keys<JobOptions> = JOB.split_at(5).0;

pub const QUOTA: Keys<QuotaOptions> = keys! {
    of: Selecting = "the work that it caps, as in team=blue; by default, all",
    count: Maybe<Count> = "replicas and running tasks",
    cores: Maybe<Cores> = "tasks' cores and replicas' threads together",
    threads: Maybe<Cores> = "the same as cores; with both, the lower holds",
    memory: Maybe<Size> = "in all",
    gpus: Maybe<Count> = "in all",
    storage: Maybe<Size> = "in all",
    slots: Maybe<Count> = "in all",
    resources: ResourceTable = "named resources in all, as in fpga=4",
    requires: Tags = "what every container of a new pod must state, as in limits.cpu",
    uncounted: Many<Word<Uncounted>> = "what it also caps, so that making one is unsure: claims, workloads",
    consumer: Maybe<Label> = "only jobs at or below this consumer; / is all",
    qos: Maybe<Label> = "only jobs of this QOS",
    each: Maybe<Word<Each>> = "the caps hold for each of these; cluster marks a stock, such as licences",
    jobs: Maybe<Count> = "running jobs",
    submitted: Maybe<Count> = "running and waiting jobs; only `sbatch` is held to it",
    nodes: Maybe<Count> = "different nodes in use",
    time: Maybe<Span> = "the longest that a job may ask for",
};

pub const GROUP: Keys<GroupOptions> = keys! {
    policy: Word<Policy> = "how its pool of slots is divided",
    reclaim: Flag = "tasks beyond an allocation are put back to wait",
    pool: Word<PoolRule> = "whether the slots that it divides leave out the cores that replicas and reservations hold",
    queueing: Word<Queueing> = "whether a job may start before one that is ahead of it",
};

pub const CONSUMER: Keys<ConsumerOptions> = keys! {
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

pub const WINDOW: Keys<ConsumerOptions> = CONSUMER.split_at(10).0;

pub fn find<O>(keys: Keys<O>, name: &str) -> Option<&'static Key<O>> {
    keys.iter().find(|key| same_word(key.info.name, name.trim()))
}

pub fn infos<O>(keys: Keys<O>) -> Vec<KeyInfo> {
    keys.iter().map(|key| key.info).collect()
}

/// The keys that `options` state, with their values.
pub fn stated<O>(keys: Keys<O>, options: &O) -> Vec<(&'static str, Raw)> {
    keys.iter().filter_map(|key| Some((key.info.name, (key.get)(options)?))).collect()
}

/// Sets options by the names of their keys. Code that takes a `dyn Fill` is compiled once, and not
/// once for each kind of options.
pub trait Fill {
    /// Sets a key, and gives its usual spelling with the result. `None` if there is no such key.
    fn fill(&mut self, name: &str, value: &Raw) -> Option<(&'static str, Result<(), ValueError>)>;
    /// The error for a key that [`Self::fill`] does not know, and that is not in `also_known`.
    fn unknown_key(&self, name: &str, also_known: &[&'static str]) -> ValueError;
}

pub struct Filler<'a, O: 'static> {
    pub keys: Keys<O>,
    pub options: &'a mut O,
}

impl<O> Fill for Filler<'_, O> {
    fn fill(&mut self, name: &str, value: &Raw) -> Option<(&'static str, Result<(), ValueError>)> {
        let key = find(self.keys, name)?;
        Some((key.info.name, (key.set)(self.options, value)))
    }

    fn unknown_key(&self, name: &str, also_known: &[&'static str]) -> ValueError {
        unknown(name, self.keys, also_known)
    }
}

/// The error for a key that is neither in `keys` nor in `also`.
pub fn unknown<O>(name: &str, keys: Keys<O>, also: &[&'static str]) -> ValueError {
    let known = also.iter().copied().chain(keys.iter().map(|key| key.info.name)).collect();
    ValueError::UnknownKey { name: name.to_owned(), known }
}
