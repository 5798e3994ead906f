//! Every change that can be asked of a cluster.

use crate::engine::Name;
use crate::engine::model::budgets::BudgetOptions;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::kubernetes::containers::ContainerResize;
use crate::engine::model::kubernetes::manifest::Manifest;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::quota::QuotaOptions;
use crate::engine::model::reservation::ReservationOptions;
use crate::engine::model::settings::SettingsOptions;
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::shares::{ConsumerOptions, GroupOptions};
use crate::engine::model::slurm::policy::PartitionOptions;
use crate::engine::model::spec::keywords;
use crate::engine::model::units::{Scale, Seconds};

keywords!(
    /// An action on a domain that takes no options.
    DomainVerb {
        Idle = "idle",
        Wake = "wake",
        Query = "query",
        Disable = "disable",
        Enable = "enable",
        Delete = "delete",
    }
);

keywords!(
    /// An action on a node that takes no options.
    NodeVerb {
        Fail = "fail",
        Recover = "recover",
        Cordon = "cordon",
        Uncordon = "uncordon",
        Drain = "drain",
        Remove = "remove",
    }
);

keywords!(
    /// An action on a named object, such as a quota or a profile.
    EditVerb {
        Add = "add",
        Set = "set",
        Remove = "remove",
    }
);

/// The effect on a job of a command that applies to both domains and jobs.
#[derive(Clone, Debug, PartialEq)]
pub enum JobEdit {
    /// Submits a copy of the job under the name `new`.
    Clone {
        new: Name,
    },
    /// Sets the number of tasks.
    Rescale(u64),
    /// Changes the size of each task. `scale` multiplies cores and memory.
    Resize {
        options: JobOptions,
        scale: Option<Scale>,
    },
    /// Gives containers of a workload new sizes, in one rollout.
    ResizeContainers(Vec<ContainerResize>),
    /// Changes any keys of the job.
    Configure(JobOptions),
    /// Restarts one task on another node.
    Move {
        from: Name,
        to: Name,
    },
    Delete,
}

/// A change to a cluster. Where `name` refers to things that exist, it may be a glob, and for nodes
/// also a host list.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Creates a domain, or several equal ones. See [`numbered_names`] for their names.
    Create {
        name: Name,
        count: u64,
        options: DomainOptions,
    },
    /// Creates a copy of a domain under the name `new`.
    Clone {
        name: Name,
        new: Name,
    },
    /// Sets the number of a domain's replicas.
    Rescale {
        name: Name,
        replicas: u64,
    },
    /// Changes the size of each replica. `scale` multiplies the index, and any stated cache or
    /// memory.
    Resize {
        name: Name,
        options: DomainOptions,
        scale: Option<Scale>,
    },
    /// Changes any keys of a domain.
    Configure {
        name: Name,
        options: DomainOptions,
    },
    Domain {
        verb: DomainVerb,
        name: Name,
    },
    /// Moves a replica from one node to another.
    Move {
        name: Name,
        from: Name,
        to: Name,
    },
    /// Takes one replica or task off a node, and lets the placer choose its new node.
    Evict {
        name: Name,
        node: Name,
        /// Whether `name` means a job even if it also matches a domain.
        is_job: bool,
    },
    /// Makes the replica on `node` the leader of its domain.
    Promote {
        name: Name,
        node: Name,
    },
    AddNode {
        name: Name,
        /// The node or machine whose keys the new nodes start from.
        like: Option<Name>,
        options: NodeOptions,
        /// The zones that the new nodes are dealt into, in turn.
        zones: Vec<Name>,
    },
    SetNode {
        name: Name,
        options: NodeOptions,
    },
    Node {
        verb: NodeVerb,
        name: Name,
        allows: AllowedHarm,
    },
    /// Submits a job.
    Submit {
        name: Name,
        options: JobOptions,
        /// Whether tasks that cannot start may wait. If it is `None`, the job's type decides.
        queue: Option<bool>,
    },
    /// Ends `count` tasks of a job, or else all of them.
    Finish {
        name: Name,
        count: Option<u64>,
    },
    /// Lets a held job start.
    Release {
        name: Name,
    },
    /// Changes a job. [`crate::engine::model::cluster::Cluster::resolve`] turns a command about a
    /// domain into this one if its name matches only jobs.
    Job {
        name: Name,
        edit: JobEdit,
        queue: Option<bool>,
    },
    Quota {
        verb: EditVerb,
        name: Name,
        options: QuotaOptions,
    },
    /// Creates or updates the objects of a Kubernetes manifest.
    Apply(Manifest),
    Budget {
        verb: EditVerb,
        name: Name,
        options: BudgetOptions,
    },
    /// Sets how many slots a consumer wants besides the slots of its jobs.
    Demand {
        name: Name,
        slots: u64,
        group: Option<Name>,
    },
    Consumer {
        verb: EditVerb,
        name: Name,
        options: ConsumerOptions,
    },
    Profile {
        verb: EditVerb,
        name: Name,
        options: DomainOptions,
    },
    Shape {
        verb: EditVerb,
        name: Name,
        options: JobOptions,
    },
    Machine {
        verb: EditVerb,
        name: Name,
        options: NodeOptions,
    },
    Reservation {
        verb: EditVerb,
        name: Name,
        options: ReservationOptions,
    },
    SetPartition {
        name: Name,
        options: PartitionOptions,
    },
    SetGroup {
        name: Name,
        options: GroupOptions,
    },
    /// Changes the settings of the whole cluster.
    Set(SettingsOptions),
    /// Moves the simulated clock forward.
    Advance(Seconds),
}

/// The names of the domains that one `create` makes. Several are numbered, as in `web-01` to
/// `web-12`.
pub fn numbered_names(name: &Name, count: u64) -> impl Iterator<Item = Name> {
    let width = count.to_string().len();
    (1..=count).map(move |number| {
        if count == 1 { name.clone() } else { format!("{name}-{number:0width$}").into() }
    })
}

/// How much a drain may hurt the work on its nodes before the drain is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllowedHarm {
    /// All the work must find other nodes.
    None,
    /// Domains and services may be left short of replicas, within their budgets.
    Degraded,
    /// The drain goes ahead whatever is lost.
    Any,
}

impl Command {
    /// A command on a node that allows no harm to its work.
    pub fn node(verb: NodeVerb, name: &Name) -> Self {
        Self::Node { verb, name: name.clone(), allows: AllowedHarm::None }
    }

    pub fn domain(verb: DomainVerb, name: &Name) -> Self {
        Self::Domain { verb, name: name.clone() }
    }

    /// The command that makes a group's share tree divide only the slots whose cores are free.
    pub fn usable_pool(group: &Name) -> Self {
        Self::SetGroup {
            name: group.clone(),
            options: GroupOptions { pool: Some(PoolRule::Usable), ..Default::default() },
        }
    }

    /// Whether the command takes one replica or task to another node.
    pub fn is_move(&self) -> bool {
        matches!(
            self,
            Self::Move { .. } | Self::Evict { .. } | Self::Job { edit: JobEdit::Move { .. }, .. }
        )
    }

    /// The name of the thing that the command acts on or creates.
    pub fn subject(&self) -> Option<&Name> {
        match self {
            Self::Create { name, .. }
            | Self::Clone { new: name, .. }
            | Self::Rescale { name, .. }
            | Self::Resize { name, .. }
            | Self::Configure { name, .. }
            | Self::Domain { name, .. }
            | Self::Move { name, .. }
            | Self::Evict { name, .. }
            | Self::Promote { name, .. }
            | Self::AddNode { name, .. }
            | Self::SetNode { name, .. }
            | Self::Node { name, .. }
            | Self::Submit { name, .. }
            | Self::Finish { name, .. }
            | Self::Release { name }
            | Self::Job { edit: JobEdit::Clone { new: name }, .. }
            | Self::Job { name, .. }
            | Self::Quota { name, .. }
            | Self::Budget { name, .. }
            | Self::Demand { name, .. }
            | Self::Consumer { name, .. }
            | Self::Profile { name, .. }
            | Self::Shape { name, .. }
            | Self::Machine { name, .. }
            | Self::SetPartition { name, .. }
            | Self::Reservation { name, .. }
            | Self::SetGroup { name, .. } => Some(name),
            Self::Apply(manifest) => Some(&manifest.file),
            Self::Set(_) | Self::Advance(_) => None,
        }
    }
}
