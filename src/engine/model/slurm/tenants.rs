//! The rule that keeps users apart. A job with `--exclusive=user`, or in a partition with
//! `ExclusiveUser`, owns its nodes: it starts only where no other user's job runs, and no other
//! user's job starts there until it ends.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::node::Node;
use crate::engine::model::slurm::request::ExclusiveTo;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};

/// A job as the jobs of other users on its node see it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tenant {
    pub user: Option<Name>,
    pub is_owner: bool,
}

impl Tenant {
    /// The job in the partitions that `on` names.
    pub fn of(cluster: &Cluster, spec: &JobSpec, on: &[Name]) -> Self {
        let partitions = &cluster.catalog.partitions;
        let is_partition_exclusive = if on.is_empty() {
            partitions.values().any(|partition| partition.default && partition.exclusive_user)
        } else {
            on.iter()
                .filter_map(|name| partitions.get(name))
                .any(|partition| partition.exclusive_user)
        };
        Self {
            user: spec.user.clone(),
            is_owner: is_partition_exclusive || spec.is_exclusive_to_user(),
        }
    }

    /// The jobs on a node that are outside the model. Unless the node names an owner, their user is
    /// not known.
    pub fn unlisted_on(node: &Node) -> Option<Self> {
        let owner = &node.spec.slurm_owner;
        let exists = owner.is_some() || node.spec.reserved_threads > 0;
        exists.then(|| Self { user: owner.clone(), is_owner: owner.is_some() })
    }

    /// Whether the two cannot be on one node.
    pub fn excludes(&self, other: &Self) -> bool {
        (self.is_owner || other.is_owner) && self.user != other.user
    }
}

impl JobSpec {
    /// Whether the job was submitted with `--exclusive=user`.
    pub fn is_exclusive_to_user(&self) -> bool {
        self.sbatch().is_some_and(|request| request.exclusive_to == Some(ExclusiveTo::User))
    }
}

/// The tenants of one node, each with the time at which it leaves.
#[derive(Clone, Debug, Default)]
pub struct Tenants {
    owners: Vec<(Tenant, Time)>,
    /// These are kept apart because most jobs need not look at them.
    others: Vec<(Tenant, Time)>,
}

impl Tenants {
    pub fn add(&mut self, tenant: Tenant, until: Time) {
        let list = if tenant.is_owner { &mut self.owners } else { &mut self.others };
        list.push((tenant, until));
    }

    /// When the last tenant that keeps the newcomer out has left. It is 0 if none does.
    pub fn open_from(&self, newcomer: &Tenant) -> Time {
        let others = if newcomer.is_owner { &self.others[..] } else { &[] };
        let in_the_way =
            self.owners.iter().chain(others).filter(|(tenant, _)| tenant.excludes(newcomer));
        in_the_way.map(|&(_, until)| until).max().unwrap_or(0)
    }
}
