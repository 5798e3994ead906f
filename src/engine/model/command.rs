//! Every change that can be asked of a cluster.

use crate::engine::model::budgets::BudgetOptions;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::kubernetes::manifest::Manifest;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::quota::QuotaOptions;
use crate::engine::model::reservation::ReservationOptions;
use crate::engine::model::settings::SettingsOptions;
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::shares::{ConsumerOptions, GroupOptions};
use crate::engine::model::slurm::policy::PartitionOptions;
use crate::engine::model::spec::keywords;
use crate::engine::model::units::{Name, Scale, Seconds};

keywords!(DomainVerb {
    Idle = "idle",
    Wake = "wake",
    Query = "query",
    Disable = "disable",
    Enable = "enable",
    Delete = "delete",
});

keywords!(NodeVerb {
    Fail = "fail",
    Recover = "recover",
    Cordon = "cordon",
    Uncordon = "uncordon",
    Drain = "drain",
    Remove = "remove",
});

keywords!(EditVerb { Add = "add", Set = "set", Remove = "remove", });

/// What the commands that domains and jobs have alike do to a job.
#[derive(Clone, Debug, PartialEq)]
pub enum JobEdit {
    Clone {
        new: Name,
    },
    Rescale(u64),
    /// `scale` multiplies cores and memory.
    Resize {
        options: JobOptions,
        scale: Option<Scale>,
    },
    Configure(JobOptions),
    Move {
        from: Name,
        to: Name,
    },
    Delete,
}

/// Where a name picks out existing things, it may be a glob, and for nodes a host list.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Create {
        name: Name,
        options: DomainOptions,
    },
    Clone {
        name: Name,
        new: Name,
    },
    Rescale {
        name: Name,
        replicas: u64,
    },
    /// `scale` multiplies the index, and a stated cache or memory.
    Resize {
        name: Name,
        options: DomainOptions,
        scale: Option<Scale>,
    },
    Configure {
        name: Name,
        options: DomainOptions,
    },
    Domain {
        verb: DomainVerb,
        name: Name,
    },
    Move {
        name: Name,
        from: Name,
        to: Name,
    },
    /// One replica or task leaves the node, and goes where the placer puts it.
    Evict {
        name: Name,
        node: Name,
        /// It means a job, though the name matches a domain.
        is_job: bool,
    },
    Promote {
        name: Name,
        node: Name,
    },
    AddNode {
        name: Name,
        like: Option<Name>,
        options: NodeOptions,
        /// The nodes go into these in turn.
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
    Submit {
        name: Name,
        options: JobOptions,
        queue: Option<bool>,
    },
    Finish {
        name: Name,
        count: Option<u64>,
    },
    Release {
        name: Name,
    },
    /// A command about a domain becomes this if its name matches only jobs: see
    /// [`crate::engine::model::cluster::Cluster::resolve`].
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
    Apply(Manifest),
    Budget {
        verb: EditVerb,
        name: Name,
        options: BudgetOptions,
    },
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
    Set(SettingsOptions),
    Advance(Seconds),
}

/// What a drain may cost the work on its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllowedHarm {
    None,
    /// Domains and services may be left short of replicas, within their budgets.
    Degraded,
    Any,
}

impl Command {
    pub fn node(verb: NodeVerb, name: &Name) -> Self {
        Self::Node { verb, name: name.clone(), allows: AllowedHarm::None }
    }

    pub fn domain(verb: DomainVerb, name: &Name) -> Self {
        Self::Domain { verb, name: name.clone() }
    }

    /// Has a group divide only the slots whose cores are free.
    pub fn usable_pool(group: &Name) -> Self {
        Self::SetGroup {
            name: group.clone(),
            options: GroupOptions { pool: Some(PoolRule::Usable), ..Default::default() },
        }
    }

    /// Whether it takes one replica or task to another node.
    pub fn is_move(&self) -> bool {
        matches!(
            self,
            Self::Move { .. } | Self::Evict { .. } | Self::Job { edit: JobEdit::Move { .. }, .. }
        )
    }

    /// The name of what the command acts on.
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
