//! What the model leaves out, and which answers rest on it.

use std::collections::BTreeSet;

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::kubernetes::storage::PodClaims;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Uncounted;
use crate::engine::model::settings::Packing;
use crate::engine::model::spec::keywords;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Name;

keywords!(Caveat {
    PodAffinity = "pod_affinity",
    AntiAffinity = "anti_affinity",
    AntiAffinityKey = "anti_affinity_key",
    AntiAffinityWithOthers = "anti_affinity_with_others",
    TopologySpread = "topology_spread",
    HostPorts = "host_ports",
    Volume = "volume",
    ResourceClaims = "resource_claims",
    SchedulingGates = "scheduling_gates",
    OtherScheduler = "other_scheduler",
    OtherResources = "other_resources",
    NoController = "no_controller",
    UnknownGpus = "unknown_gpus",
    GuessedGpus = "guessed_gpus",
    MemoryPerCpu = "memory_per_cpu",
    PendingMemory = "pending_memory",
    WholeMemory = "whole_memory",
    UnevenCpus = "uneven_cpus",
    Array = "array",
    Planned = "planned",
    GpusInUse = "gpus_in_use",
    UnexplainedLoad = "unexplained_load",
    Load = "load",
    Cgroups = "cgroups",
    Budgets = "budgets",
    Quotas = "quotas",
    Labels = "labels",
    Volumes = "storage",
    PriorityClasses = "priority_classes",
    Namespaces = "namespaces",
    ImmediateVolume = "immediate_volume",
    Limits = "limits",
    UncountedQuota = "uncounted_quota",
    Injected = "injected",
    RuntimeClass = "runtime_class",
    Attachment = "attachment",
    NoNamespace = "no_namespace",
    Template = "template",
    Pods = "pods",
    Order = "order",
    Policy = "slurm_policy",
    SubmitFilter = "submit_filter",
    Option = "option",
    QosAccess = "qos_access",
    Groups = "groups",
    OtherLimits = "other_limits",
    NoUser = "no_user",
    Flags = "reservation_flags",
    Preemption = "preemption",
    Oversubscription = "oversubscription",
    HiddenJobs = "hidden_jobs",
    QueueOrder = "queue_order",
    Dependency = "dependency",
    NodeChoice = "node_choice",
    Timing = "timing",
    Script = "script",
    Other = "other",
});

/// What an answer must involve to rest on a caveat of a node or of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaveatScope {
    /// Work is put there.
    Placing,
    /// Work that asks for a GPU is put there.
    PlacingGpus,
    /// Work that has or reads labels, or asks for a named resource, is put there.
    Selecting,
    /// Work that is there already is given more.
    Growing,
    /// It is lost or drained.
    Emptying,
    /// Work is evicted from it.
    Evicting,
    /// A manifest refers to it, and its work then has the caveat.
    Reading,
    /// It is asked when a job starts under Slurm, and that could change it.
    Queueing,
}

impl Caveat {
    pub fn bearing(self) -> CaveatScope {
        match self {
            Self::GpusInUse => CaveatScope::PlacingGpus,
            Self::Labels => CaveatScope::Selecting,
            Self::Pods | Self::UnexplainedLoad => CaveatScope::Emptying,
            Self::Quotas => CaveatScope::Growing,
            Self::Budgets => CaveatScope::Evicting,
            Self::Volumes | Self::PriorityClasses | Self::Namespaces => CaveatScope::Reading,
            Self::Preemption | Self::Oversubscription | Self::HiddenJobs | Self::QueueOrder => {
                CaveatScope::Queueing
            }
            Self::PodAffinity
            | Self::AntiAffinity
            | Self::AntiAffinityKey
            | Self::AntiAffinityWithOthers
            | Self::TopologySpread
            | Self::HostPorts
            | Self::Volume
            | Self::ResourceClaims
            | Self::SchedulingGates
            | Self::OtherScheduler
            | Self::OtherResources
            | Self::NoController
            | Self::UnknownGpus
            | Self::GuessedGpus
            | Self::MemoryPerCpu
            | Self::PendingMemory
            | Self::WholeMemory
            | Self::UnevenCpus
            | Self::Array
            | Self::Planned
            | Self::Load
            | Self::Cgroups
            | Self::ImmediateVolume
            | Self::Limits
            | Self::UncountedQuota
            | Self::Injected
            | Self::RuntimeClass
            | Self::Attachment
            | Self::NoNamespace
            | Self::Template
            | Self::Order
            | Self::Policy
            | Self::SubmitFilter
            | Self::Option
            | Self::QosAccess
            | Self::Groups
            | Self::OtherLimits
            | Self::NoUser
            | Self::Flags
            | Self::Dependency
            | Self::NodeChoice
            | Self::Timing
            | Self::Script
            | Self::Other => CaveatScope::Placing,
        }
    }
}

/// The caveats that an answer rests on, each with the name of the work, node or cluster that has
/// it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unsure(BTreeSet<(Caveat, Name)>);

fn selects(ask: Ask<'_>) -> bool {
    let work = ask.work;
    !(work.labels.is_empty()
        && work.resources.is_empty()
        && work.selector.is_empty()
        && work.apart.is_empty())
        || work.follows_others()
        || !work.where_any.is_empty()
}

impl Unsure {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, Caveat)> {
        self.0.iter().map(|(caveat, name)| (name, *caveat))
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend(more.0.iter().cloned());
    }

    fn add(&mut self, name: &Name, caveats: &[Caveat], bears: impl Fn(CaveatScope) -> bool) {
        self.0.extend(
            caveats
                .iter()
                .filter(|caveat| bears(caveat.bearing()))
                .map(|&caveat| (caveat, name.clone())),
        );
    }

    fn add_place(&mut self, cluster: &Cluster, node: &Node, bears: impl Fn(CaveatScope) -> bool) {
        self.add(&node.name, &node.spec.unmodelled, &bears);
        self.add(&cluster.settings.name, &cluster.settings.unmodelled, &bears);
    }

    /// The work called `name` is put on `node`, or grows there.
    pub fn placing(&mut self, cluster: &Cluster, name: &Name, ask: Ask<'_>, node: &Node) {
        self.add(name, &ask.work.unmodelled, |_| true);
        self.add_place(cluster, node, |bearing| match bearing {
            CaveatScope::Placing => true,
            CaveatScope::PlacingGpus => ask.holds(node, &cluster.settings).gpus > 0,
            CaveatScope::Selecting => selects(ask),
            CaveatScope::Growing
            | CaveatScope::Emptying
            | CaveatScope::Reading
            | CaveatScope::Evicting
            | CaveatScope::Queueing => false,
        });
    }

    /// No node was found. Most of what is left out could only make that more certain.
    pub fn refusing(&mut self, cluster: &Cluster, ask: Ask<'_>) {
        let settings = &cluster.settings;
        self.add(&settings.name, &settings.unmodelled, |bearing| {
            bearing == CaveatScope::Selecting && selects(ask)
        });
    }

    /// No node was found for a pod, but with what was not read, one might be.
    pub fn refusing_pod(&mut self, cluster: &Cluster, name: &Name, ask: Ask<'_>) {
        let Sizing::Task(spec) = ask.size else { return };
        let could_help = [Caveat::PriorityClasses, Caveat::Namespaces, Caveat::OtherScheduler];
        ask.work
            .unmodelled
            .iter()
            .filter(|caveat| could_help.contains(caveat))
            .for_each(|&caveat| self.note(name, caveat));
        if cluster
            .next_pod_claims(cluster.jobs.id(name), spec)
            .iter()
            .any(PodClaims::may_bind_anywhere)
        {
            self.note(name, Caveat::ImmediateVolume);
        }
    }

    /// Only that another order gives another answer, if it does.
    pub fn about_order(mut self) -> Self {
        self.0.retain(|&(caveat, _)| caveat == Caveat::Order);
        self
    }

    pub fn note(&mut self, name: &Name, caveat: Caveat) {
        self.0.insert((caveat, name.clone()));
    }

    /// An object is created for a job, whose quotas may cap how many there are.
    pub fn creating(&mut self, cluster: &Cluster, id: JobId, what: Uncounted) {
        for quota in cluster
            .quotas_of(cluster.ask(WorkId::Job(id)))
            .into_iter()
            .map(|id| &cluster.quotas[id])
        {
            if quota.spec.uncounted.contains(&what) {
                self.note(&quota.name, Caveat::UncountedQuota);
            }
        }
    }

    pub fn growing(&mut self, cluster: &Cluster) {
        self.add(&cluster.settings.name, &cluster.settings.unmodelled, |bearing| {
            bearing == CaveatScope::Growing
        });
    }

    pub fn leaving(&mut self, cluster: &Cluster, node: &Node, how: CaveatScope) {
        self.add_place(cluster, node, |bearing| bearing == how);
        if how == CaveatScope::Emptying {
            self.add_unknown_load(&node.name, &node.spec.unmodelled);
            self.add_unknown_load(&cluster.settings.name, &cluster.settings.unmodelled);
        }
    }

    fn add_unknown_load(&mut self, name: &Name, caveats: &[Caveat]) {
        if caveats.contains(&Caveat::Load) {
            self.note(name, Caveat::Load);
        }
    }

    /// What it rests on that nothing is wrong with the cluster as it stands.
    pub fn about_load(cluster: &Cluster) -> Self {
        let mut unsure = Self::default();
        unsure.add_unknown_load(&cluster.settings.name, &cluster.settings.unmodelled);
        cluster
            .nodes
            .values()
            .for_each(|node| unsure.add_unknown_load(&node.name, &node.spec.unmodelled));
        unsure
    }
}

impl<'a> FromIterator<&'a Self> for Unsure {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(all: I) -> Self {
        Self(all.into_iter().flat_map(|one| one.0.iter().cloned()).collect())
    }
}

impl Cluster {
    pub fn has_caveats(&self) -> bool {
        !self.settings.unmodelled.is_empty()
            || self.settings.packing == Packing::LeastAllocated
            || self.nodes.values().any(|node| !node.spec.unmodelled.is_empty())
            || self.work_ids().any(|id| !self.ask(id).work.unmodelled.is_empty())
    }
}
