//! The keys of domains and jobs, and of the profiles and shapes that give them their defaults.

use crate::engine::model::domain::{DomainOptions, DomainState, Spread};
use crate::engine::model::job::spec::{JobOptions, JobType};
use crate::engine::model::kubernetes::{Controller, Hook, Stage};
use crate::engine::model::limits;
use crate::engine::model::work::WorkOptions;
use crate::language::breaches::BreachText;
use crate::language::caveats::Caveats;
use crate::language::codec::{
    Cores, Count, Flag, GroupName, Hosts, Instant, Label, LabelTable, Many, Maybe, NodeAllocations,
    PodTable, Positive, Priority, Prose, ResourceTable, Size, Span, Tags, TaskCounts, Times, Word,
};
use crate::language::containers::ContainerList;
use crate::language::keys::{Keys, key_range, key_table};
use crate::language::rules::{
    Alternatives, ApartRules, Budget, EvenRules, NearRules, SelectorText,
};
use crate::language::sbatch;
use crate::language::taints::{PortText, TolerationText};

pub type Replicas = Positive<Count<{ limits::NODES }>>;
pub type Tasks = Positive<Count<{ limits::TASKS }>>;

/// Makes a table of the keys in brackets, followed by the keys of `WorkOptions`. It fails to
/// compile if a key of `WorkOptions` is left out.
macro_rules! complete_key_table {
    ([$($own:tt)*] $(work.$field:ident $(as $name:literal)?: $codec:ty = $help:literal,)*) => {{
        const _: fn(WorkOptions) = |WorkOptions { $($field: _),* }| {};
        key_table! { $($own)* $(work.$field $(as $name)?: $codec = $help,)* }
    }};
}

/// Makes a table of the given keys, followed by the keys that domains and jobs share. The key of a
/// new placement rule goes here.
macro_rules! work_keys {
    ($($own:tt)*) => {
        complete_key_table! {
            [$($own)*]
            work.labels: LabelTable = "what rules and quotas select it by, as in app=web",
            work.resources: ResourceTable = "named resources for each, as in fpga=1",
            work.charges: ResourceTable = "what only quotas count of each, as in limits.memory=2G",
            work.selector as "where": SelectorText = "only nodes with such labels, as in disk=ssd",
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

pub static DOMAIN: Keys<DomainOptions> = work_keys! {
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

/// The keys of a domain that a profile can give it.
pub static PROFILE: Keys<DomainOptions> = key_range(DOMAIN, "replicas", "spread");

/// Makes a table of the given keys, followed by those of every job. `$count` is the codec of the
/// key `count`.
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

/// The keys of a job that a command can set.
pub static JOB: Keys<JobOptions> = job_keys! { Tasks; };

/// The keys of a job in a cluster file or a manifest. They include the keys that only an import
/// sets, and the count may be 0, as for a workload that is scaled down.
pub static JOB_ENTRY: Keys<JobOptions> = job_keys! {
    Count<{ limits::TASKS }>;
    kind.controller: Maybe<Word<Controller>> = "what keeps its pods; `none` if nothing does",
    kind.workload.part_of: Maybe<Label> = "the workload whose pods these are, though they differ from its template",
    kind.workload.stage: Word<Stage> = "how they differ",
    state.held: Count = "pods that waited in the snapshot; they do not start on opening",
    state.pending: Count = "pods that exist without a node; they count against quotas",
    pods.pods: PodTable = "each pod's name and node; stands for `nodes` if that is absent",
    pods.unready: Tags = "pods that a budget does not count",
    pods.starting: Tags = "pods that have a node but do not run yet",
    pods.start_times: Times = "when the pods started, in seconds since 1970 and in the order of their names; preemption spares the older",
    kind.workload.claims: Tags = "a name that ends in # is numbered for each pod, and one in ? lasts as long as it",
    kind.workload.ordered: Flag = "a StatefulSet's pods start in the order of their numbers",
    kind.workload.first_ordinal: Count = "the number of its first pod",
    kind.workload.surge: Budget = "how many more pods there may be during an update",
    kind.workload.unavailable: Budget = "how many may be missing during an update",
    kind.workload.paused: Flag = "a Deployment is paused, and makes no pod from a new template",
    kind.workload.on_delete: Flag = "a pod keeps its template until something else deletes it",
    kind.workload.not_updated: Count = "a StatefulSet's `partition`: an update leaves this many first pods alone",
    kind.workload.retries: Maybe<Count> = "how many more pods a Job may lose before it fails; by default, any number",
    kind.workload.last_try: Tags = "pods whose loss fails the Job, since their index has no retry left",
    kind.workload.fails_if_evicted: Flag = "the Job fails if a pod is drained or preempted, whatever its retries",
    kind.workload.failed: Flag = "the Job is held because it has failed",
    kind.workload.schedule: Maybe<Prose> = "when a CronJob starts its runs",
    kind.workload.one_run: Flag = "a CronJob never has two runs at once",
    kind.workload.hook: Maybe<Word<Hook>> = "in a manifest, when Helm runs it: before or after the other workloads are applied",
    kind.workload.revision: Maybe<Label> = "a checksum, by which `apply` knows an unchanged template",
    kind.workload.injected: Flag = "its pods have more than its template asks for",
    kind.workload.prefers: Flag = "it has preferences among nodes, so any that passes may be chosen",
    kind.workload.empty_dir: Flag = "its pods have an emptyDir volume, whose data is lost when they leave their node",
    kind.workload.skips_scheduler: Flag = "its template names its node, so no `apart` rule or volume limit keeps it off",
    kind.workload.unstated: Tags = "what some container does not state, as in limits.cpu",
    kind.workload.breaches: Many<BreachText> = "the Pod Security checks that it fails, as in privileged:app; with @32, only before Kubernetes 1.32",
    kind.workload.forbidden: Maybe<Prose> = "why no new pod would be created",
    kind.workload.request: Maybe<Prose> = "how its request was worked out, if `containers` does not show that",
    kind.workload.containers: ContainerList = "each `container`, `sidecar` and `init` in the order of starting, perhaps `injected`, and the sizes of the `pod` and its `overhead`, as in 'container app cpu=0.5 limits.memory=1G'",
    kind.workload.sized_by: Maybe<Label> = "the operator, autoscaler or webhook that sets its pods' sizes; `rightsize` leaves it alone",
    state.queued: Flag = "Slurm had it pending; while it is held, it keeps its place in the queue",
    state.submitted: Maybe<Instant> = "when it was submitted to Slurm, if it was pending",
    state.slurm_reason: Maybe<Prose> = "Slurm's own reason why it was pending",
    state.expected: Maybe<Instant> = "when Slurm expected it to start, if it had planned no nodes",
    state.planned: Hosts = "where Slurm meant to start it",
    state.planned_for: Maybe<Instant> = "when it meant to",
    state.partition: Maybe<Label> = "the one of several partitions that Slurm started it in",
    state.ran: Span = "how long it had run when it was imported",
    state.holds: NodeAllocations = "CPUs, memory, GPUs and named resources on each node where they differ, as in n1 = '8 16G 0'; of 4+4 CPUs, limits count only the first",
    kind.slurm.job_name: Maybe<Prose> = "what its user called it",
    kind.slurm.array: Maybe<Label> = "the array that it belongs to",
    kind.slurm.throttle: Maybe<Count> = "how many jobs of that may run at once",
};

/// The keys of a job that a shape can give it.
pub static SHAPE: Keys<JobOptions> = key_range(JOB, "cores", "slots");
