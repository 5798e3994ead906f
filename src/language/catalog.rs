//! The kinds of entry in a cluster's catalog, and their keys.
//!
//! The catalog holds the named things that take no room on a node, such as budgets, storage classes
//! and partitions. A line in `kinds!` gives a new kind its section in the cluster file.

use crate::engine::Name;
use crate::engine::model::budgets::{BudgetOptions, BudgetSpec};
use crate::engine::model::catalog::{Catalog, CatalogEntry};
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::kubernetes::autoscalers::{AutoscalerOptions, AutoscalerSpec};
use crate::engine::model::kubernetes::containers::Compute;
use crate::engine::model::kubernetes::objects::{
    ApiServerOptions, ApiServerSpec, DeviceClassOptions, DeviceClassSpec, LimitRangeOptions,
    LimitRangeSpec, NamespaceOptions, NamespaceSpec, OtherObjectsOptions, OtherObjectsSpec,
    PriorityClassOptions, PriorityClassSpec, RuntimeClassOptions, RuntimeClassSpec,
};
use crate::engine::model::kubernetes::storage::{
    ClaimOptions, ClaimSpec, StorageClassOptions, StorageClassSpec, VolumeOptions, VolumeSpec,
};
use crate::engine::model::limits;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::reservation::{ReservationOptions, ReservationSpec};
use crate::engine::model::slurm::policy::{PartitionSpec, QosSpec, SchedulerSpec};
use crate::engine::model::spec::Spec;
use crate::language::caveats::Caveats;
use crate::language::codec::{
    Cores, Count, Flag, Hosts, Instant, Label, LabelTable, Many, Maybe, Positive, Priority, Raw,
    ResourceTable, Size, Tags, TaskCounts, Word,
};
use crate::language::keys;
use crate::language::keys::{Keys, NODE, key_table};
use crate::language::rules::{Alternatives, Budget, SelectorText};
use crate::language::slurm::{PARTITION, QOS, SCHEDULER};
use crate::language::taints::TolerationText;

pub static BUDGET: Keys<BudgetOptions> = key_table! {
    of: SelectorText = "the work that it protects, as in app=web; by default, all",
    min_available: Maybe<Budget> = "a drain keeps this many ready; a count or a percentage",
    max_unavailable: Maybe<Budget> = "a drain leaves no more than this many missing",
    evict_unready: Flag = "a pod that is not ready may always go",
};

pub static RESERVATION: Keys<ReservationOptions> = key_table! {
    nodes: Hosts = "names or host lists",
    from: Instant = "when it begins; by default, now",
    to: Instant = "when it ends; by default, never",
    cores: Maybe<Positive<Cores>> = "of each node; by default, the whole node",
    cores_of: TaskCounts = "the same for single nodes, as in n1=8",
    partition: Maybe<Label> = "for an `sbatch` in it that names none",
    users: Tags = "whom `sbatch` lets in; by default, all; -NAME shuts one out",
    accounts: Tags = "the same for accounts, and all below them",
    unmodelled: Caveats = "what the model leaves out; makes `sbatch` unsure",
};

static AUTOSCALER: Keys<AutoscalerOptions> = key_table! {
    of: Maybe<Label> = "the workload that it scales, in the same namespace; by default, the one of its own name",
    controller: Word<Controller> = "the kind of that workload",
    min: Count<{ limits::TASKS }> = "the fewest pods that it allows",
    max: Count<{ limits::TASKS }> = "the most pods that it allows",
    reads: Many<Word<Compute>> = "whose use decides the count, of cpu and memory; by default, both",
};

static NAMESPACE: Keys<NamespaceOptions> = key_table! {
    labels: LabelTable = "its pods have each as `@namespace/KEY`",
};

static LIMIT_RANGE: Keys<LimitRangeOptions> = key_table! {
    requests: LabelTable = "for a container that states none, as in cpu=500m",
    limits: LabelTable = "for a container that states none",
    min: LabelTable = "for each container",
    max: LabelTable = "for each container",
    max_ratio: LabelTable = "of a container's limit to its request",
    pod_min: LabelTable = "for each pod",
    pod_max: LabelTable = "for each pod",
    pod_max_ratio: LabelTable = "of a pod's limit to its request",
    claim_min: Maybe<Size> = "for each new claim",
    claim_max: Maybe<Size> = "for each new claim",
};

static PRIORITY_CLASS: Keys<PriorityClassOptions> = key_table! {
    priority: Priority = "of its pods",
    preempt: Flag = "its pods preempt",
    default: Flag = "for pods that name none",
};

static API_SERVER: Keys<ApiServerOptions> = key_table! {
    version: Maybe<Count> = "the minor version, such as 34, which decides Pod Security's checks; by default, the latest",
    volume_limits: Flag = "CSINodes were read, so a node that states no limit has none",
    runtime_classes: Flag = "they were read, so a pod that names another is rejected",
    autoscalers: Flag = "they were read, so no other depends on a workload's requests",
};

pub static OTHER_OBJECTS: Keys<OtherObjectsOptions> = key_table! {
    used: ResourceTable = "what quotas count in this namespace beyond its jobs and claims, as in count/services=4",
};

static RUNTIME_CLASS: Keys<RuntimeClassOptions> = key_table! {
    overhead: LabelTable = "added to the request of each of its pods, as in cpu=250m",
    node_labels: LabelTable = "its pods run only on nodes that have these",
    tolerates: Many<TolerationText> = "taints that do not keep its pods off",
};

static DEVICE_CLASS: Keys<DeviceClassOptions> = key_table! {
    resource: Maybe<Label> = "the named resource that it serves, of which nodes may have more than they state",
};

static STORAGE_CLASS: Keys<StorageClassOptions> = key_table! {
    provisions: Flag = "it makes a volume if none is free",
    driver: Maybe<Label> = "what attaches those, as in a node's `volume_limits`",
    immediate: Flag = "a claim is bound before its pod has a node",
    where_any: Alternatives = "the nodes for which it can make one",
    over: Maybe<Label> = "the node label that a new volume is tied by",
    default: Flag = "for claims that name none",
    created: Maybe<Instant> = "of several defaults, the newest holds",
};

static VOLUME: Keys<VolumeOptions> = key_table! {
    class: Maybe<Label> = "its storage class",
    size: Size = "its capacity",
    access: Tags = "its access modes",
    block: Flag = "it has no file system",
    labels: LabelTable = "what a claim's `of` reads",
    claim: Maybe<Label> = "the only claim that may take it",
    driver: Maybe<Label> = "what attaches it",
    where_any: Alternatives = "the nodes that reach it",
};

static CLAIM: Keys<ClaimOptions> = key_table! {
    class: Maybe<Label> = "its storage class",
    takes_default: Flag = "it names no class, so it has the default at the time it is made",
    size: Size = "the least that will do",
    access: Tags = "the access modes that it needs",
    block: Flag = "it wants no file system",
    of: SelectorText = "the volumes that will do",
    volume: Maybe<Label> = "the one that it has, or must have",
    bound: Flag = "it has its volume",
    driver: Maybe<Label> = "what attaches that volume",
    where_any: Alternatives = "the nodes that reach that volume",
};

/// Code that does the same for every kind of entry, although each kind has its own types. [`visit`]
/// calls it once for each kind.
pub trait Visitor {
    fn kind<S: Spec + 'static>(&mut self, kind: CatalogKind<S>);
}

/// One kind of entry, whose values are an `S`.
pub struct CatalogKind<S: Spec> {
    /// The name of the kind's section in a cluster file.
    pub word: &'static str,
    pub keys: Keys<S::Options>,
    /// Finds the entries of this kind in a catalog.
    pub table: fn(&Catalog) -> &imbl::OrdMap<Name, S>,
    /// Wraps an entry in the enum of all kinds.
    pub wrap: fn(S) -> CatalogEntry,
}

/// Each line names a section of the file, the field of [`Catalog`], the variant with its type, and
/// the table of keys.
macro_rules! kinds {
    ($($word:literal: $table:ident, $variant:ident($spec:ident), $keys:ident;)*) => {
        /// The name of every kind.
        pub const WORDS: &[&str] = &[$($word),*];

        pub fn visit(visitor: &mut impl Visitor) {
            $(visitor.kind(CatalogKind { word: $word, keys: $keys, table: |catalog| &catalog.$table, wrap: CatalogEntry::$variant });)*
        }

        /// The name of an entry's kind, and the entry's keys that are not at their defaults.
        pub fn stated(entry: &CatalogEntry) -> (&'static str, Vec<(&'static str, Raw)>) {
            match entry { $(CatalogEntry::$variant(spec) => ($word, keys::stated($keys, &spec.differences_from(&$spec::default()))),)* }
        }
    };
}

kinds! {
    "namespace": namespaces, Namespace(NamespaceSpec), NAMESPACE;
    "limit_range": limit_ranges, LimitRange(LimitRangeSpec), LIMIT_RANGE;
    "priority_class": priority_classes, PriorityClass(PriorityClassSpec), PRIORITY_CLASS;
    "budget": budgets, Budget(BudgetSpec), BUDGET;
    "autoscaler": autoscalers, Autoscaler(AutoscalerSpec), AUTOSCALER;
    "api_server": api_servers, ApiServer(ApiServerSpec), API_SERVER;
    "other_objects": other_objects, OtherObjects(OtherObjectsSpec), OTHER_OBJECTS;
    "runtime_class": runtime_classes, RuntimeClass(RuntimeClassSpec), RUNTIME_CLASS;
    "device_class": device_classes, DeviceClass(DeviceClassSpec), DEVICE_CLASS;
    "storage_class": storage_classes, StorageClass(StorageClassSpec), STORAGE_CLASS;
    "volume": volumes, Volume(VolumeSpec), VOLUME;
    "claim": claims, Claim(ClaimSpec), CLAIM;
    "machine": machines, Machine(NodeSpec), NODE;
    "reservation": reservations, Reservation(ReservationSpec), RESERVATION;
    "scheduler": schedulers, Scheduler(SchedulerSpec), SCHEDULER;
    "partition": partitions, Partition(PartitionSpec), PARTITION;
    "qos": qos, Qos(QosSpec), QOS;
}
