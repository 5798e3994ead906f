//! Why a command was not accepted. A refusal carries names and numbers; others put them into words.

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::command::Command;
use crate::engine::model::hostlist::HostListError;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::limits::Limit;
use crate::engine::model::losses::Losses;
use crate::engine::model::queue::Wait;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::shortage::{Progress, Shortage};
use crate::engine::model::spec::keywords;
use crate::engine::model::units::{Milli, Name};

keywords!(Kind {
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
});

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
    /// `state` is a keyword of the thing's kind.
    WrongState {
        kind: Kind,
        name: Name,
        state: &'static str,
    },
    TooFewThreads {
        domain: Name,
        threads: Milli,
        minimum: Milli,
    },
    /// The group has fewer nodes, or zones, than the domain has replicas.
    TooFewPlaces {
        zones: bool,
        has: u64,
        shortage: Box<Shortage>,
    },
    /// Too few nodes pass; or enough would, but for a quota.
    NoCapacity(Box<Shortage>),
    CannotDrain {
        losses: Box<Losses>,
        /// Work whose budget keeps it where it is.
        blocked: Vec<WorkId>,
        progress: Progress,
        after: Box<Cluster>,
        doubt: Unsure,
    },
    UserLimit {
        user: Name,
        kind: JobType,
        running: u64,
        wanted: u64,
        limit: u64,
        progress: Progress,
    },
    /// With a `ceiling`, the task would pass that stated limit; without, the consumer has used its
    /// allocation.
    OverShare {
        consumer: Name,
        group: Name,
        used: u64,
        wanted: u64,
        allocated: u64,
        ceiling: Option<u64>,
        progress: Progress,
    },
    /// The queue does not let it start.
    Waits(Wait, Progress),
    Plan(PlanFault),
    Invalid(Invalid),
    NothingToUndo,
    NothingToRedo,
    Cancelled,
}

#[derive(Clone, Debug)]
pub enum Invalid {
    Limit(Limit),
    HostList(HostListError),
    NotAHost {
        domain: Name,
        node: Name,
    },
    NoTaskThere {
        job: Name,
        node: Name,
    },
    ReadOnly {
        domain: Name,
    },
    OtherGroup {
        node: Name,
        group: Name,
    },
    /// A node cannot change its group while it holds work.
    HoldsWork {
        node: Name,
    },
    InUse {
        kind: Kind,
        name: Name,
        by: Name,
    },
    Pins(PinFault),
    NoTasks,
    EmptyReservation,
    NeedsSlurm,
    NewRequest,
    /// A key that means nothing to the workload's controller.
    NotForPods {
        key: &'static str,
    },

    /// A manifest, which must be read before it is applied.
    Unread {
        file: Name,
        cause: Option<Name>,
    },
    /// A step was made again on a new base, where one of its names means this other object.
    OtherObject {
        kind: Kind,
        name: Name,
    },
    /// Edits that have no commands were merged into a newer cluster, and the result is not valid.
    CannotMerge {
        cause: Name,
    },
    /// An update can neither start a new pod of this workload nor end an old one.
    Stalled(Name),
    /// A manifest.
    NoPods(Name),
    DefaultProfile,
    BuiltInShape(Name),
}

/// What is wrong with a `nodes` key.
#[derive(Clone, Debug)]
pub enum PinFault {
    Unknown(Name),
    Twice(Name),
    Down(Name),
    OtherGroup(Name),
    TooMany { pinned: u64, wanted: u64 },
    NotRunning,
    PartOfGang,
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotFound { .. } => "not_found",
            Self::Exists { .. } => "exists",
            Self::WrongState { .. } => "wrong_state",
            Self::TooFewThreads { .. } => "too_few_threads",
            Self::TooFewPlaces { zones: false, .. } => "too_few_nodes",
            Self::TooFewPlaces { zones: true, .. } => "too_few_zones",
            Self::NoCapacity(shortage) if let Some(ban) = shortage.ban() => match ban {
                AdmissionDenial::Stated(_) | AdmissionDenial::Awaits(_) => "forbidden",
                AdmissionDenial::Unstated { .. } => "over_quota",
            },
            Self::NoCapacity(shortage) if shortage.excess.is_some() => "over_quota",
            Self::NoCapacity(_) => "no_capacity",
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

    /// The one that failed, if the command was about all that match a glob and the refusal does not
    /// say which.
    pub fn member(&self, command: &Command) -> Option<&Name> {
        let name = match self {
            Self::TooFewThreads { domain, .. } => domain,
            Self::NoCapacity(shortage) | Self::TooFewPlaces { shortage, .. } => {
                shortage.need.name()
            }
            _ => return None,
        };
        command.subject().is_some_and(|subject| subject != name).then_some(name)
    }

    pub fn unsure(&self) -> Unsure {
        let mut unsure = Unsure::default();
        if let Self::NoCapacity(shortage) = self {
            unsure.extend(&shortage.doubt);
            unsure.refusing(&shortage.at, shortage.need.ask());
            unsure.refusing_pod(&shortage.at, shortage.need.name(), shortage.need.ask());
        } else if let Self::CannotDrain { doubt, losses, blocked, after, .. } = self
            && blocked.is_empty()
        {
            unsure.extend(doubt);
            losses
                .hurt()
                .for_each(|id| unsure.refusing_pod(after, after.work_name(id), after.ask(id)));
        }
        unsure
    }

    pub(in crate::engine) fn doubt(&mut self, more: &Unsure) {
        if let Self::NoCapacity(shortage) = self {
            shortage.doubt.extend(more);
        } else if let Self::CannotDrain { doubt, .. } = self {
            doubt.extend(more);
        }
    }

    /// For a refusal to place work.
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
            | Self::Plan(_)
            | Self::Invalid(_)
            | Self::NothingToUndo
            | Self::NothingToRedo
            | Self::Cancelled => None,
        }
    }

    /// The refusal of a job's next task, as that of a command which wanted so many and had started
    /// `started` of them.
    pub(in crate::engine) fn within(mut self, wanted: u64, started: u64) -> Self {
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
