//! Caveats, which name the things that the model leaves out, and [`Unsure`], which collects the
//! caveats that could make one answer wrong.

use std::collections::BTreeSet;

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::kubernetes::storage::PodClaims;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Uncounted;
use crate::engine::model::settings::Packing;
use crate::engine::model::spec::keywords;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};

keywords!(
    /// Something about a node, some work or the whole cluster that the model leaves out. An
    /// importer records these in the `unmodelled` key. `docs/cluster-file.md` explains each one.
    Caveat {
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
        Hypervisor = "hypervisor",
        ClusterRule = "cluster_rule",
        GuessedHosts = "guessed_hosts",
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
        SecurityExemption = "security_exemption",
        PodSecurity = "pod_security",
        VolumeLimit = "volume_limit",
        ObjectCount = "object_count",
        Devices = "devices",
        NoNamespace = "no_namespace",
        Template = "template",
        CustomResource = "custom_resource",
        SizedElsewhere = "sized_elsewhere",
        Autoscalers = "autoscalers",
        Webhooks = "webhooks",
        Pods = "pods",
        Order = "order",
        OrdersUntried = "orders_untried",
        Policy = "slurm_policy",
        SubmitFilter = "submit_filter",
        Option = "option",
        PluginOption = "plugin_option",
        QosAccess = "qos_access",
        Groups = "groups",
        OtherLimits = "other_limits",
        NoUser = "no_user",
        Flags = "reservation_flags",
        Preemption = "preemption",
        Oversubscription = "oversubscription",
        HiddenJobs = "hidden_jobs",
        HiddenReservations = "hidden_reservations",
        HiddenLimits = "hidden_limits",
        HiddenAccounts = "hidden_accounts",
        HiddenUsage = "hidden_usage",
        MemoryInUse = "memory_in_use",
        ReservedGpus = "reserved_gpus",
        ReservedLicences = "reserved_licences",
        GpuCores = "gpu_cores",
        McsLabel = "mcs_label",
        Topology = "topology",
        OwnTopology = "own_topology",
        OutsideTopology = "outside_topology",
        WholeSwitches = "whole_switches",
        QueueOrder = "queue_order",
        Dependency = "dependency",
        NodeChoice = "node_choice",
        Timing = "timing",
        Minutes = "minutes",
        Victims = "victims",
        Suspended = "suspended",
        Script = "script",
        RecordedWaits = "recorded_waits",
        BadRows = "bad_rows",
        Other = "other",
    }
);

/// The kind of action that a caveat of a node, or of the cluster, makes unsure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaveatScope {
    /// Placing any work.
    Placing,
    /// Placing work that asks for a GPU.
    PlacingGpus,
    /// Placing work that asks for no GPU.
    PlacingWithoutGpus,
    /// Placing work that asks for memory.
    PlacingMemory,
    /// Starting work. The caveat cannot undo a refusal, a rejection or a wait.
    Starting,
    /// Placing one job on several nodes.
    Spanning,
    /// Asking about Slurm's accounts and their shares.
    Accounting,
    /// Placing work that has or reads labels, or that asks for a named resource.
    Selecting,
    /// Making work larger where it already runs.
    Growing,
    /// Losing or draining a node.
    Emptying,
    /// Evicting work from a node.
    Evicting,
    /// Reading a manifest that refers to the missing objects. Its work then has the caveat.
    Reading,
    /// Predicting when Slurm starts a job.
    Queueing,
}

impl Caveat {
    /// Whether this names code or rules at the site that no import reads. An answer assumes that
    /// they let the request through, says so, and stays sure. So it does with Slurm's choice
    /// of victims, which changes no outcome.
    pub fn is_assumption(self) -> bool {
        matches!(
            self,
            Self::SecurityExemption
                | Self::Hypervisor
                | Self::Webhooks
                | Self::SubmitFilter
                | Self::PluginOption
                | Self::Victims
        )
    }

    /// The kind of action that this caveat makes unsure.
    pub fn action_scope(self) -> CaveatScope {
        match self {
            Self::GpusInUse | Self::ReservedGpus => CaveatScope::PlacingGpus,
            Self::GpuCores => CaveatScope::PlacingWithoutGpus,
            Self::MemoryInUse => CaveatScope::PlacingMemory,
            Self::HiddenReservations | Self::HiddenLimits | Self::WholeSwitches => {
                CaveatScope::Starting
            }
            Self::Topology | Self::OwnTopology => CaveatScope::Spanning,
            Self::HiddenAccounts | Self::HiddenUsage => CaveatScope::Accounting,
            Self::Labels => CaveatScope::Selecting,
            Self::Pods | Self::UnexplainedLoad => CaveatScope::Emptying,
            Self::Quotas | Self::Webhooks => CaveatScope::Growing,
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
            | Self::Hypervisor
            | Self::ClusterRule
            | Self::GuessedHosts
            | Self::Cgroups
            | Self::ImmediateVolume
            | Self::Limits
            | Self::UncountedQuota
            | Self::Injected
            | Self::RuntimeClass
            | Self::Attachment
            | Self::SecurityExemption
            | Self::PodSecurity
            | Self::VolumeLimit
            | Self::ObjectCount
            | Self::Devices
            | Self::NoNamespace
            | Self::Template
            | Self::CustomResource
            | Self::SizedElsewhere
            | Self::Autoscalers
            | Self::Order
            | Self::OrdersUntried
            | Self::Policy
            | Self::SubmitFilter
            | Self::Option
            | Self::PluginOption
            | Self::QosAccess
            | Self::Groups
            | Self::OtherLimits
            | Self::NoUser
            | Self::Flags
            | Self::ReservedLicences
            | Self::McsLabel
            | Self::OutsideTopology
            | Self::Dependency
            | Self::NodeChoice
            | Self::Timing
            | Self::Minutes
            | Self::Victims
            | Self::Suspended
            | Self::Script
            | Self::RecordedWaits
            | Self::BadRows
            | Self::Other => CaveatScope::Placing,
        }
    }
}

/// The caveats that could make an answer wrong, each with the name of the work, node or cluster
/// that has the caveat. The answer is sure if there are none, whatever it assumes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unsure {
    caveats: BTreeSet<(Caveat, Name)>,
    /// The caveats for which [`Caveat::is_assumption`] holds.
    assumptions: BTreeSet<(Caveat, Name)>,
}

/// Whether the placement of the work depends on labels or named resources.
fn uses_labels_or_resources(ask: Ask<'_>) -> bool {
    let work = ask.work;
    let selects_nodes = !work.selector.is_empty() || !work.where_any.is_empty();
    let selects_work = !work.apart.is_empty() || work.has_near_or_even_rule();
    selects_nodes || selects_work || !work.labels.is_empty() || !work.resources.is_empty()
}

impl Unsure {
    /// Whether the answer is sure. Assumptions do not count.
    pub fn is_empty(&self) -> bool {
        self.caveats.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, Caveat)> {
        self.caveats.iter().map(|(caveat, name)| (name, *caveat))
    }

    pub fn assumptions(&self) -> impl Iterator<Item = (&Name, Caveat)> {
        self.assumptions.iter().map(|(caveat, name)| (name, *caveat))
    }

    pub fn extend(&mut self, more: &Self) {
        self.caveats.extend(more.caveats.iter().cloned());
        self.assumptions.extend(more.assumptions.iter().cloned());
    }

    /// Adds the caveats of `name` whose scope `applies`.
    pub fn add(&mut self, name: &Name, caveats: &[Caveat], applies: impl Fn(CaveatScope) -> bool) {
        for &caveat in caveats {
            if applies(caveat.action_scope()) {
                self.note(name, caveat);
            }
        }
    }

    /// Adds the caveats of the node and of the whole cluster whose scope `applies`.
    fn add_of_node_and_cluster(
        &mut self,
        cluster: &Cluster,
        node: &Node,
        applies: impl Fn(CaveatScope) -> bool,
    ) {
        self.add(&node.name, &node.spec.unmodelled, &applies);
        self.add(&cluster.settings.name, &cluster.settings.unmodelled, &applies);
    }

    /// Adds the caveats that apply when the work called `name` is put on `node`, or grows there.
    pub fn add_for_placement(&mut self, cluster: &Cluster, name: &Name, ask: Ask<'_>, node: &Node) {
        self.add(name, &ask.work.unmodelled, |_| true);
        // Only Slurm's own search, which needs an `sbatch` request, keeps a job within an island.
        let may_span_islands =
            ask.batch() > 1 && matches!(ask.size, Sizing::Task(spec) if spec.sbatch().is_none());
        if may_span_islands
            && cluster.scheduler(ask.group).is_some_and(|slurm| slurm.keeps_to_islands)
        {
            self.note(&cluster.settings.name, Caveat::Topology);
        }
        self.add_of_node_and_cluster(cluster, node, |scope| match scope {
            CaveatScope::Placing | CaveatScope::Starting => true,
            CaveatScope::Spanning => may_span_islands,
            CaveatScope::PlacingWithoutGpus => ask.holds(node, &cluster.settings).gpus == 0,
            CaveatScope::PlacingMemory => ask.holds(node, &cluster.settings).memory > 0,
            CaveatScope::PlacingGpus => ask.holds(node, &cluster.settings).gpus > 0,
            CaveatScope::Selecting => uses_labels_or_resources(ask),
            CaveatScope::Growing
            | CaveatScope::Emptying
            | CaveatScope::Reading
            | CaveatScope::Evicting
            | CaveatScope::Accounting
            | CaveatScope::Queueing => false,
        });
    }

    /// Adds the caveats that apply when no node was found. There are few, because most of what the
    /// model leaves out could only make a refusal more certain.
    pub fn add_for_refusal(&mut self, cluster: &Cluster, ask: Ask<'_>) {
        self.add_for_devices(cluster, ask);
        self.add_for_guessed_hosts(cluster);
        let settings = &cluster.settings;
        self.add(&settings.name, &settings.unmodelled, |scope| {
            scope == CaveatScope::Selecting && uses_labels_or_resources(ask)
        });
    }

    /// Where work really runs decides how the free room is split, so a guess can make a no wrong
    /// too.
    pub fn add_for_guessed_hosts(&mut self, cluster: &Cluster) {
        if cluster.settings.unmodelled.contains(&Caveat::GuessedHosts) {
            self.note(&cluster.settings.name, Caveat::GuessedHosts);
        }
    }

    /// Adds a caveat for each resource of a refused pod that a device class serves, if some node
    /// could take the pod otherwise.
    pub fn add_for_devices(&mut self, cluster: &Cluster, ask: Ask<'_>) {
        let Some(spec) = ask.workload() else { return };
        let could_take_pod = |node: &Node| {
            let free = node.free();
            let has_room = free.ram.max(0) as u64 >= spec.memory
                && free.all.threads.max(0) as u64 >= spec.cores;
            node.is_up()
                && node.suits(ask.work)
                && node.untolerated(&ask.work.tolerates).next().is_none()
                && (has_room || cluster.lowest_priority < Some(ask.priority))
        };
        for resource in ask.work.resources.keys() {
            if cluster.catalog.has_device_class_for(resource)
                && cluster.find_admission_denial(ask).is_none()
                && cluster.nodes.values().any(could_take_pod)
            {
                self.note(resource, Caveat::Devices);
            }
        }
    }

    /// Adds the caveats under which a pod that found no node here might find one in the real
    /// cluster.
    pub fn add_for_refused_pod(&mut self, cluster: &Cluster, name: &Name, ask: Ask<'_>) {
        let Sizing::Task(spec) = ask.size else { return };
        for caveat in [Caveat::PriorityClasses, Caveat::Namespaces, Caveat::OtherScheduler] {
            if ask.work.unmodelled.contains(&caveat) {
                self.note(name, caveat);
            }
        }
        if cluster.security_denial(spec).is_some() {
            self.note(name, Caveat::SecurityExemption);
            // The webhook that changed the earlier pods may make these pass.
            if ask.work.unmodelled.contains(&Caveat::Injected) {
                self.note(name, Caveat::Injected);
            }
        }
        let next_pods = cluster.next_pod_claims(cluster.jobs.id(name), spec);
        if next_pods.iter().any(PodClaims::may_bind_anywhere) {
            self.note(name, Caveat::ImmediateVolume);
        }
    }

    /// Whether anything has this caveat.
    pub fn has(&self, caveat: Caveat) -> bool {
        self.caveats.iter().any(|&(other, _)| other == caveat)
    }

    /// Drops a caveat that has been shown not to matter.
    pub fn remove(&mut self, caveat: Caveat) {
        self.caveats.retain(|&(other, _)| other != caveat);
        self.assumptions.retain(|&(other, _)| other != caveat);
    }

    /// Drops every caveat except [`Caveat::Order`].
    pub fn only_order_caveats(mut self) -> Self {
        self.caveats.retain(|&(caveat, _)| caveat == Caveat::Order);
        self
    }

    /// Adds one caveat of the work, node or cluster called `name`.
    pub fn note(&mut self, name: &Name, caveat: Caveat) {
        let set = if caveat.is_assumption() { &mut self.assumptions } else { &mut self.caveats };
        set.insert((caveat, name.clone()));
    }

    /// Adds a caveat for each quota of the job that caps a kind of object which is being created,
    /// and which the model does not count.
    pub fn add_for_new_object(&mut self, cluster: &Cluster, id: JobId, created: Uncounted) {
        for quota_id in cluster.quotas_of(cluster.ask(WorkId::Job(id))) {
            let quota = &cluster.quotas[quota_id];
            if quota.spec.uncounted.contains(&created) {
                self.note(&quota.name, Caveat::UncountedQuota);
            }
        }
    }

    /// Adds the caveats that apply when work is made larger where it runs.
    pub fn add_for_growth(&mut self, cluster: &Cluster) {
        self.add(&cluster.settings.name, &cluster.settings.unmodelled, |scope| {
            scope == CaveatScope::Growing
        });
    }

    /// Adds the caveats that apply when work leaves `node`. `action` is `Emptying` or `Evicting`.
    pub fn add_for_leaving_node(&mut self, cluster: &Cluster, node: &Node, action: CaveatScope) {
        self.add_of_node_and_cluster(cluster, node, |scope| scope == action);
        if action == CaveatScope::Emptying {
            self.add_unknown_load(&node.name, &node.spec.unmodelled);
            self.add_unknown_load(&cluster.settings.name, &cluster.settings.unmodelled);
        }
    }

    fn add_unknown_load(&mut self, name: &Name, caveats: &[Caveat]) {
        for caveat in [Caveat::Load, Caveat::GuessedHosts] {
            if caveats.contains(&caveat) {
                self.note(name, caveat);
            }
        }
    }

    /// The caveats of an answer that gives Slurm's fair shares.
    pub fn of_fair_share(cluster: &Cluster) -> Self {
        let mut unsure = Self::default();
        let settings = &cluster.settings;
        unsure.add(&settings.name, &settings.unmodelled, |scope| scope == CaveatScope::Accounting);
        unsure
    }

    /// The caveats of the answer that nothing is wrong with the cluster: its load may be unknown.
    pub fn of_unknown_load(cluster: &Cluster) -> Self {
        let mut unsure = Self::default();
        unsure.add_unknown_load(&cluster.settings.name, &cluster.settings.unmodelled);
        for node in cluster.nodes.values() {
            unsure.add_unknown_load(&node.name, &node.spec.unmodelled);
        }
        unsure
    }
}

impl<'a> FromIterator<&'a Self> for Unsure {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(all: I) -> Self {
        let mut merged = Self::default();
        for unsure in all {
            merged.extend(unsure);
        }
        merged
    }
}

impl Cluster {
    /// Whether any answer about this cluster could be unsure. Under `LeastAllocated` packing, an
    /// answer may depend on the order of scheduling.
    pub fn has_caveats(&self) -> bool {
        self.settings.unmodelled.iter().any(|caveat| !caveat.is_assumption())
            || self.settings.packing == Packing::LeastAllocated
            || self.nodes.values().any(|node| !node.spec.unmodelled.is_empty())
            || self.work_ids().any(|id| !self.ask(id).work.unmodelled.is_empty())
    }
}
