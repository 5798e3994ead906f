//! The sentence for each caveat. A caveat names something about a real cluster that the model
//! leaves out, and that makes an answer unsure.

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::language::codec::{Many, Word};

/// The sentence that explains a caveat to the user.
pub fn words(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::PodAffinity => "required pod affinity is not modelled",
        Caveat::AntiAffinity => {
            "its anti-affinity is not modelled, since its pods do not form a domain"
        }
        Caveat::AntiAffinityKey => {
            "anti-affinity by a key other than hostname or zone is not modelled"
        }
        Caveat::AntiAffinityWithOthers => "anti-affinity with other workloads is not modelled",
        Caveat::TopologySpread => "topology spread constraints are not modelled",
        Caveat::HostPorts => "host ports are not modelled",
        Caveat::Volume => "a persistent volume may tie it to a node or zone",
        Caveat::ResourceClaims => "resource claims are not modelled",
        Caveat::SchedulingGates => "scheduling gates are not modelled",
        Caveat::OtherScheduler => "another scheduler places it, by rules that are not modelled",
        Caveat::OtherResources => "it needs a resource that is not counted",
        Caveat::NoController => "it has no controller, so Kubernetes would not start it again",
        Caveat::UnknownGpus => {
            "its GPUs are unknown, so it may need some that the model does not ask for"
        }
        Caveat::GuessedGpus => {
            "its GPUs are unknown to squeue, so it is given all that are in use on its node"
        }
        Caveat::MemoryPerCpu => {
            "its memory may be per CPU, and so larger than shown; the rest is reserved on its nodes"
        }
        Caveat::PendingMemory => "pending, and its memory may be per CPU",
        Caveat::WholeMemory => "pending, and may want all of a node's memory",
        Caveat::UnevenCpus => {
            "its CPUs are not split evenly over its nodes; the rest are reserved there"
        }
        Caveat::Array => "an array of jobs on several nodes each, of which one is shown",
        Caveat::Planned => "Slurm is keeping it for a pending job",
        Caveat::GpusInUse => "Slurm does not count its GPUs in use, so that figure is a guess",
        Caveat::UnexplainedLoad => {
            "holds more than its jobs account for; that is reserved, and does not move if it fails"
        }
        Caveat::Load => "what already runs on the nodes is unknown",
        Caveat::Hypervisor => {
            "assumes that datastores, networks and affinity rules let a VM run anywhere in its cluster"
        }
        Caveat::ClusterRule => "its affinity rule is not modelled",
        Caveat::GuessedHosts => "some VMs state no host, so allot chose theirs",
        Caveat::Cgroups => "cgroups may leave less memory than the nodes have",
        Caveat::Budgets => "disruption budgets were not read, and may stop an eviction",
        Caveat::Quotas => "quotas and limits were not read, and may stop work from growing",
        Caveat::Labels => "the real labels and named resources were not read",
        Caveat::Volumes => "volumes, claims or storage classes were not read",
        Caveat::PriorityClasses => "priority classes were not read",
        Caveat::Namespaces => "the labels of namespaces were not read",
        Caveat::ImmediateVolume => "its volume is chosen before its node, and may be anywhere",
        Caveat::Limits => {
            "its limits, and its namespace's limit ranges, are not applied to a new size"
        }
        Caveat::UncountedQuota => "it also caps claims or workloads, which are not counted",
        Caveat::Injected => "its pods may be given more than their template asks for",
        Caveat::RuntimeClass => "its runtime class was not read, and may add overhead and rules",
        Caveat::Attachment => {
            "its claim is ReadWriteOnce, so a pod on a second node may not be able to attach it"
        }
        Caveat::SecurityExemption => {
            "assumes that the API server does not exempt it from Pod Security"
        }
        Caveat::PodSecurity => {
            "Pod Security's baseline forbids it, and its namespace's labels were not read"
        }
        Caveat::VolumeLimit => {
            "it may not be able to attach that many volumes; its CSINode has the limit"
        }
        Caveat::ObjectCount => {
            "the manifest's Services, Secrets or other objects may pass it, unless they exist already"
        }
        Caveat::Devices => "a device class serves it, from devices that are not counted",
        Caveat::NoNamespace => "its namespace does not exist, so it must be created first",
        Caveat::Template => "its present template is not known, so it is taken to change",
        Caveat::CustomResource => "its operator may run or resize pods, which are not counted",
        Caveat::SizedElsewhere => {
            "something else sets the sizes of its pods, and may undo new ones"
        }
        Caveat::Autoscalers => {
            "autoscalers were not read, and new requests may change their counts"
        }
        Caveat::Webhooks => {
            "assumes that admission webhooks and policies accept the pods unchanged"
        }
        Caveat::Pods => "not every pod was read, so more may have to move",
        Caveat::Order => "the answer is different if the same pods are scheduled in another order",
        Caveat::OrdersUntried => "too many pods move for other orders of scheduling to be tried",
        Caveat::Policy => "not all of Slurm's settings, limits, reservations and jobs were read",
        Caveat::SubmitFilter => "assumes that the site's submit plugin accepts the job unchanged",
        Caveat::Option => "this option is not modelled",
        Caveat::PluginOption => "assumes that no plugin of the site adds this option to sbatch",
        Caveat::QosAccess => "which QOS the user has was not read",
        Caveat::Groups => "it is open only to some Unix groups or hosts, which were not read",
        Caveat::OtherLimits => "it has limits or defaults that are not modelled",
        Caveat::NoUser => "with no --uid, no account's limits or fair share are applied",
        Caveat::Flags => "a reservation has flags or licences that are not modelled",
        Caveat::Preemption => {
            "Slurm may preempt in a way that is not modelled, so a job may start sooner"
        }
        Caveat::Oversubscription => "Slurm may oversubscribe its CPUs, so a job may start sooner",
        Caveat::HiddenJobs => "Slurm has jobs that were not listed",
        Caveat::HiddenReservations => "PrivateData may hide a reservation that is in the way",
        Caveat::HiddenLimits => "PrivateData may hide a limit of its accounts",
        Caveat::HiddenAccounts => "PrivateData hides some users, or the tree of accounts",
        Caveat::HiddenUsage => "PrivateData hides other users' usage, so fair share is not known",
        Caveat::MemoryInUse => "Slurm does not count its memory in use, so less may be free",
        Caveat::ReservedGpus => "a reservation keeps some of its GPUs, which is not modelled",
        Caveat::ReservedLicences => "the licences that it reserves are not counted over time",
        Caveat::GpuCores => "some of its cores are only for jobs with a GPU, which is not modelled",
        Caveat::McsLabel => "Slurm keeps it for the jobs of one MCS label, which is not modelled",
        Caveat::Topology => "Slurm's topology may not let one job span these nodes",
        Caveat::OwnTopology => {
            "it has a topology of its own, which may not let a job span these nodes"
        }
        Caveat::OutsideTopology => "it is not in Slurm's topology, so Slurm may give it no job",
        Caveat::WholeSwitches => "its jobs take whole switches or blocks, which is not modelled",
        Caveat::QueueOrder => {
            "the answer depends on the order of the queue, of which a part is not modelled"
        }
        Caveat::Dependency => "the jobs that it depends on may end sooner, or fail",
        Caveat::NodeChoice => "the answer depends on which nodes, cores or GPUs Slurm chooses",
        Caveat::RecordedWaits => "the replay does not give the waits that the log recorded",
        Caveat::BadRows => "many of its rows could not be read, so the load may be higher",
        Caveat::Script => "sbatch takes a script only if it begins with #! and has Unix line ends",
        Caveat::Timing => {
            "it only just fits in before what comes next, and would not a minute later"
        }
        Caveat::Minutes => {
            "the answer depends on how its minutes in use change, as jobs run and end"
        }
        Caveat::Victims => "assumes that Slurm preempts these jobs, though it may choose others",
        Caveat::Suspended => {
            "a suspended job counts against limits, and takes its CPUs back when it resumes"
        }
        Caveat::Other => "something about it is not modelled",
    }
}

/// Joins an object's note with the sentences of its caveats. `None` if it has neither.
pub fn with_note(note: Option<&Name>, caveats: &[Caveat]) -> Option<String> {
    let mut parts: Vec<&str> = note.iter().map(|note| &***note).collect();
    parts.extend(caveats.iter().map(|&caveat| words(caveat)));
    if parts.is_empty() { None } else { Some(parts.join("; ")) }
}

/// The codec of the key `unmodelled`.
pub type Caveats = Many<Word<Caveat>>;
