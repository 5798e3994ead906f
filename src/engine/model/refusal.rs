//! The reasons why a command is refused. A refusal carries names and numbers, which the `report`
//! folder puts into words.

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::hostlist::HostListError;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::limits::Limit;
use crate::engine::model::losses::Losses;
use crate::engine::model::queue::Wait;
use crate::engine::model::quota::QuotaExcess;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::shortage::{Progress, Shortage};
use crate::engine::model::spec::keywords;
use crate::engine::model::units::Milli;
use crate::engine::{Cluster, Command, Name};

keywords!(
    /// The kind of thing that a name refers to.
    Kind {
        Domain = "domain",
        Job = "job",
        Node = "node",
        Consumer = "consumer",
        Profile = "profile",
        Shape = "shape",
        Group = "group",
        Quota = "quota",
        Budget = "budget",
        Machine = "machine",
        Scenario = "scenario",
        Reservation = "reservation",
        Partition = "partition",
    }
);

/// Why a command was refused. A refused command changes nothing.
#[derive(Clone, Debug)]
pub enum Refusal {
    NotFound {
        kind: Kind,
        name: Name,
    },
    Exists {
        kind: Kind,
        name: Name,
    },
    /// The command does not apply to the thing in its current state, which `state` describes.
    WrongState {
        kind: Kind,
        name: Name,
        state: &'static str,
    },
    /// The domain asks for fewer threads than the cluster's `min_threads`.
    TooFewThreads {
        domain: Name,
        threads: Milli,
        minimum: Milli,
    },
    /// The group has fewer nodes, or zones, than the domain has replicas.
    TooFewPlaces {
        /// Whether zones are lacking, and not nodes.
        zones: bool,
        /// How many nodes or zones the group has.
        has: u64,
        shortage: Box<Shortage>,
    },
    /// Too few nodes pass the placement rules, or a quota stops the work.
    NoCapacity(Box<Shortage>),
    /// The objects of a manifest would pass a quota's cap on objects or storage.
    OverQuota(Box<QuotaExcess>),
    /// The API server would reject an object of a manifest that is not a pod, or the new sizes of
    /// a template.
    NotAdmitted(Box<AdmissionDenial>),
    /// The drain would hurt more than the command allows.
    CannotDrain {
        losses: Box<Losses>,
        /// The work that a budget keeps on its node.
        blocked: Vec<WorkId>,
        progress: Progress,
        /// The cluster as the drain would have left it.
        after: Box<Cluster>,
        /// The caveats under which the real drain might succeed.
        add_caveats: Unsure,
    },
    /// The user would run more slots of this type of job than the limit allows.
    UserLimit {
        user: Name,
        kind: JobType,
        running: u64,
        wanted: u64,
        limit: u64,
        progress: Progress,
    },
    /// The share tree does not let the task start.
    OverShare {
        consumer: Name,
        group: Name,
        used: u64,
        wanted: u64,
        allocated: u64,
        /// The stated limit that the task would pass. If it is `None`, the consumer has used up
        /// its allocation.
        ceiling: Option<u64>,
        progress: Progress,
    },
    /// The queue does not let the job start now.
    Waits(Wait, Progress),
    /// The share tree would be impossible, or the job does not name one of its leaves.
    Plan(PlanFault),
    Invalid(Invalid),
    NothingToUndo,
    NothingToRedo,
    /// The caller stopped the command through its token.
    Cancelled,
}

/// Why a command makes no sense for this cluster, however much room there is.
#[derive(Clone, Debug)]
pub enum Invalid {
    /// The command would pass one of the bounds on input.
    Limit(Limit),
    HostList(HostListError),
    /// The domain has no replica on the node.
    NotAHost {
        domain: Name,
        node: Name,
    },
    /// The job has no task on the node.
    NoTaskThere {
        job: Name,
        node: Name,
    },
    /// A read-only domain has no leader to promote.
    ReadOnly {
        domain: Name,
    },
    /// The node is not in `group`, which the work belongs to.
    OtherGroup {
        node: Name,
        group: Name,
    },
    /// A node cannot change its group while it holds work.
    HoldsWork {
        node: Name,
    },
    /// The thing cannot be removed, because `by` refers to it.
    InUse {
        kind: Kind,
        name: Name,
        by: Name,
    },
    Pins(PinFault),
    /// The job would have no tasks.
    NoTasks,
    /// The reservation has no nodes, or does not end after it begins.
    EmptyReservation,
    /// The job has an `sbatch` request, but Slurm does not schedule its group.
    NeedsSlurm,
    /// The `sbatch` request of a submitted job cannot be changed.
    NewRequest,
    /// This key means nothing to the workload's controller.
    NotForPods {
        key: &'static str,
    },
    /// The workload's containers were not imported, or its size was changed as a whole.
    UnknownContainers {
        workload: Name,
    },
    /// The template has no such container, or it has several and none was named.
    NoContainer {
        workload: Name,
        container: Option<Name>,
        known: Vec<Name>,
    },
    /// A webhook adds the container, so the template cannot size it.
    InjectedContainer {
        workload: Name,
        container: Name,
    },

    /// The manifest's file has not been read. `cause` says why, if reading it failed.
    Unread {
        file: Name,
        cause: Option<Name>,
    },
    /// A step was replayed on a newer cluster, where one of its names means another object.
    OtherObject {
        kind: Kind,
        name: Name,
    },
    /// A step was replayed on a newer cluster, where it would move or evict this other pod.
    OtherPod(Name),
    /// `forget` found no blocked step with this number, or none at all.
    NotBlocked(Option<u64>),
    /// Edits that have no commands were merged into a newer cluster, and the result is not valid.
    CannotMerge {
        cause: Name,
    },
    /// An update can neither start a new pod of this workload nor end an old one.
    Stalled(Name),
    /// The manifest with this file name has no pods, apart from those of daemons.
    NoPods(Name),
    /// The default profile cannot be removed.
    DefaultProfile,
    /// A built-in shape cannot be removed.
    BuiltInShape(Name),
}

/// A mistake in the `nodes` key of a domain or job.
#[derive(Clone, Debug)]
pub enum PinFault {
    /// No node has this name.
    Unknown(Name),
    /// This node is listed twice.
    Twice(Name),
    /// This node is down.
    Down(Name),
    /// This node is in another group than the work.
    OtherGroup(Name),
    /// More replicas or tasks are pinned than the work has.
    TooMany { pinned: u64, wanted: u64 },
    /// The domain is not active, or the job is held.
    NotRunning,
    /// A gang must be pinned whole, with one task on each node.
    PartOfGang,
}

impl Refusal {
    /// The word for this refusal in JSON.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotFound { .. } => "not_found",
            Self::Exists { .. } => "exists",
            Self::WrongState { .. } => "wrong_state",
            Self::TooFewThreads { .. } => "too_few_threads",
            Self::TooFewPlaces { zones: false, .. } => "too_few_nodes",
            Self::TooFewPlaces { zones: true, .. } => "too_few_zones",
            Self::NoCapacity(shortage) if let Some(denial) = shortage.find_admission_denial() => {
                match denial {
                    AdmissionDenial::Stated(_)
                    | AdmissionDenial::Insecure { .. }
                    | AdmissionDenial::ClaimSize { .. }
                    | AdmissionDenial::Size(_)
                    | AdmissionDenial::Awaits(_) => "forbidden",
                    AdmissionDenial::Unstated { .. } => "over_quota",
                }
            }
            Self::NoCapacity(shortage) if shortage.excess.is_some() => "over_quota",
            Self::NoCapacity(_) => "no_capacity",
            Self::OverQuota(_) => "over_quota",
            Self::NotAdmitted(_) => "forbidden",
            Self::CannotDrain { .. } => "cannot_drain",
            Self::Waits(wait, _) => wait.code(),
            Self::UserLimit { .. } => "user_limit",
            Self::OverShare { .. } => "over_share",
            Self::Plan(PlanFault::ConsumerRequired { .. }) => "consumer_required",
            Self::Plan(PlanFault::NotALeaf { .. }) => "not_a_leaf",
            Self::Plan(PlanFault::OverPlanned { .. } | PlanFault::BelowChildren { .. }) => {
                "over_planned"
            }
            Self::Plan(PlanFault::ReserveAboveOwn { .. } | PlanFault::BadPath { .. })
            | Self::Invalid(_) => "invalid",
            Self::NothingToUndo => "nothing_to_undo",
            Self::NothingToRedo => "nothing_to_redo",
            Self::Cancelled => "cancelled",
        }
    }

    /// The name of the domain or job that failed, if the command gave another name, such as a glob.
    pub fn failed_member(&self, command: &Command) -> Option<&Name> {
        let name = match self {
            Self::TooFewThreads { domain, .. } => domain,
            Self::NoCapacity(shortage) | Self::TooFewPlaces { shortage, .. } => {
                shortage.need.name()
            }
            _ => return None,
        };
        command.subject().is_some_and(|subject| subject != name).then_some(name)
    }

    /// The caveats under which the real system might accept the command.
    pub fn unsure(&self) -> Unsure {
        let mut unsure = Unsure::default();
        if let Self::NoCapacity(shortage) = self {
            unsure.extend(&shortage.caveats);
            unsure.add_for_refusal(&shortage.cluster, shortage.need.ask());
            unsure.add_for_refused_pod(
                &shortage.cluster,
                shortage.need.name(),
                shortage.need.ask(),
            );
        } else if let Self::CannotDrain { add_caveats: doubt, losses, blocked, after, .. } = self
            && blocked.is_empty()
        {
            unsure.extend(doubt);
            for id in losses.hurt() {
                unsure.add_for_refused_pod(after, after.work_name(id), after.ask(id));
                unsure.add_for_devices(after, after.ask(id));
            }
        }
        unsure
    }

    /// Adds caveats to a refusal for lack of room. Other refusals are always sure.
    pub(in crate::engine) fn add_caveats(&mut self, caveats: &Unsure) {
        if let Self::NoCapacity(shortage) = self {
            shortage.caveats.extend(caveats);
        } else if let Self::CannotDrain { add_caveats: doubt, .. } = self {
            doubt.extend(caveats);
        }
    }

    /// How much of the work could be placed, if this is a refusal to place work.
    pub fn progress(&self) -> Option<Progress> {
        self.clone().progress_mut().copied()
    }

    fn progress_mut(&mut self) -> Option<&mut Progress> {
        match self {
            Self::NoCapacity(shortage) | Self::TooFewPlaces { shortage, .. } => {
                Some(&mut shortage.progress)
            }
            Self::CannotDrain { progress, .. }
            | Self::UserLimit { progress, .. }
            | Self::Waits(_, progress)
            | Self::OverShare { progress, .. } => Some(progress),
            Self::NotFound { .. }
            | Self::Exists { .. }
            | Self::WrongState { .. }
            | Self::TooFewThreads { .. }
            | Self::OverQuota(_)
            | Self::NotAdmitted(_)
            | Self::Plan(_)
            | Self::Invalid(_)
            | Self::NothingToUndo
            | Self::NothingToRedo
            | Self::Cancelled => None,
        }
    }

    /// Restates the refusal of a job's next task for the whole command, which wanted `wanted` tasks
    /// and had already started `started` of them.
    pub(in crate::engine) fn for_whole_command(mut self, wanted: u64, started: u64) -> Self {
        if let Some(progress) = self.progress_mut() {
            *progress =
                Progress { wanted, fit: (started + progress.fit).min(wanted.saturating_sub(1)) };
        }
        self
    }

    pub fn not_found(kind: Kind, name: &Name) -> Self {
        Self::NotFound { kind, name: name.clone() }
    }
}

impl From<Shortage> for Refusal {
    fn from(shortage: Shortage) -> Self {
        Self::NoCapacity(Box::new(shortage))
    }
}

impl From<Invalid> for Refusal {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid)
    }
}

impl From<Limit> for Refusal {
    fn from(limit: Limit) -> Self {
        Invalid::Limit(limit).into()
    }
}

impl From<PinFault> for Refusal {
    fn from(fault: PinFault) -> Self {
        match fault {
            PinFault::Unknown(name) => Self::NotFound { kind: Kind::Node, name },
            other => Invalid::Pins(other).into(),
        }
    }
}

impl From<PlanFault> for Refusal {
    fn from(fault: PlanFault) -> Self {
        Self::Plan(fault)
    }
}
