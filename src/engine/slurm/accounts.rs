//! Finds the association, the accounts and the QOS of a job, and reads Slurm's access lists.
//!
//! An association is one user in one account. It is stored as a consumer, whose path names the
//! accounts above the user.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::shares::Consumer;
use crate::engine::model::slurm::policy::QosSpec;
use crate::engine::model::table::ConsumerId;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

/// The job's account, followed by the accounts above it.
pub(super) fn accounts_of(spec: &JobSpec) -> Vec<&str> {
    match &spec.consumer {
        Some(path) => path.rsplit('/').skip(1).chain(["root"]).collect(),
        None => Vec::from_iter(spec.sbatch().and_then(|request| request.account.as_deref())),
    }
}

/// Whether an access list allows somebody who has any of `names`. An entry that begins with `-`
/// denies. A list with no other entries allows everybody else.
pub(super) fn list_allows(list: &[Name], names: &[&str]) -> bool {
    let mut denied = list.iter().filter_map(|entry| entry.strip_prefix('-'));
    if denied.any(|entry| names.contains(&entry)) {
        return false;
    }
    let mut allowed = list.iter().filter(|entry| !entry.starts_with('-')).peekable();
    allowed.peek().is_none() || allowed.any(|entry| names.contains(&&**entry))
}

impl Consumer {
    /// Whether the consumer stands for a user, and not for an account.
    pub fn is_user(&self) -> bool {
        self.children.is_empty() && !self.spec.account
    }
}

impl Cluster {
    /// The association that the job runs under.
    pub(super) fn association(&self, spec: &JobSpec) -> Option<&Consumer> {
        self.consumer_id(&spec.group, spec.consumer.as_ref()?).map(|id| &self.consumers[id])
    }

    /// The consumers whose path ends in this name. A user's default association comes first.
    pub fn consumers_with_label(&self, name: &str) -> Vec<ConsumerId> {
        let named = self.consumers.iter().filter(|(_, consumer)| consumer.label() == name);
        let mut ids: Vec<_> = named.map(|(id, _)| id).collect();
        ids.stable_sort_by_key(|&id| !self.consumers[id].spec.default);
        ids
    }

    /// The user's association with this account. Without an account, the user's default
    /// association.
    pub(super) fn find_association(
        &self,
        user: &Name,
        account: Option<&Name>,
    ) -> Option<&Consumer> {
        let account = account.map(|account| account.to_lowercase());
        self.consumers_with_label(user).into_iter().map(|id| &self.consumers[id]).find(|consumer| {
            let parent = consumer.parent.map_or("root", |id| self.consumers[id].label());
            consumer.is_user() && account.as_ref().is_none_or(|account| account == parent)
        })
    }

    /// The QOS that the job names, or else the default of its association, or else `normal`.
    pub fn qos_of<'a>(&'a self, spec: &'a JobSpec) -> Option<(&'a Name, &'a QosSpec)> {
        let requested = spec.sbatch().and_then(|request| request.qos.as_ref());
        let name = requested.or_else(|| self.association(spec)?.spec.qos.as_ref());
        self.catalog.qos.get_key_value(name.map_or("normal", |name| &**name))
    }
}
