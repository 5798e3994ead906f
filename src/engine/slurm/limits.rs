//! Finds the Slurm limits that apply to a job. A limit is a quota on a QOS, or on an account and
//! everything below it.

use std::collections::BTreeMap;

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::quota::{Each, ROOT};
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::table::QuotaId;
use crate::engine::slurm::budgets::Meter;
use crate::engine::slurm::tres::Tres;
use crate::engine::{Cluster, Name};

/// A quota as it applies to one job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AppliedQuota {
    pub quota: QuotaId,
    /// The job's user or account, if the quota counts each of those separately.
    pub owner: Option<Name>,
}

/// An index of the quotas that the queue enforces.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    by_qos: BTreeMap<Name, Vec<QuotaId>>,
    by_consumer: BTreeMap<Name, Vec<QuotaId>>,
}

/// The path of the account that a consumer is in. A consumer at the top has none.
fn parent_path(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(parent, _)| parent)
}

impl Limits {
    pub fn new(cluster: &Cluster) -> Self {
        let mut limits = Self::default();
        for (id, quota) in
            cluster.quotas.iter().filter(|(_, quota)| quota.spec.is_enforced_by_queue())
        {
            let entry = match &quota.spec.qos {
                Some(qos) => limits.by_qos.entry(qos.clone()),
                None => {
                    limits.by_consumer.entry(quota.spec.consumer.clone().unwrap_or(ROOT.into()))
                }
            };
            entry.or_default().push(id);
        }
        limits
    }

    pub fn is_empty(&self) -> bool {
        self.by_qos.is_empty() && self.by_consumer.is_empty()
    }

    /// The quotas on a job, in Slurm's order of precedence: the partition's QOS, the job's QOS, and
    /// then the associations from the user up to the root.
    pub fn applying_to(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
    ) -> Vec<AppliedQuota> {
        let qos_names = cluster.qos_by_precedence(spec, partition);
        let on_qos = qos_names.into_iter().filter_map(|name| self.by_qos.get(name));

        let paths = std::iter::successors(spec.consumer.as_deref(), |path| parent_path(path));
        let on_associations = paths.chain([ROOT]).filter_map(|path| self.by_consumer.get(path));

        let apply = |&quota: &QuotaId| {
            let owner = match cluster.quotas[quota].spec.each {
                Some(Each::User) => {
                    spec.user.clone().or_else(|| Some(cluster.association(spec)?.label().into()))
                }
                Some(Each::Account) => {
                    spec.consumer.as_deref().and_then(parent_path).map(Name::from)
                }
                Some(Each::Job | Each::Node | Each::Cluster) | None => None,
            };
            AppliedQuota { quota, owner }
        };
        on_qos
            .chain(on_associations)
            .flatten()
            .filter(|&&id| cluster.quotas[id].spec.of.selects(&spec.work.labels))
            .map(apply)
            .collect()
    }
}

impl Cluster {
    /// The QOS of the partition and of the job. The one that overrides the other comes first.
    pub(super) fn qos_by_precedence<'a>(
        &'a self,
        spec: &'a JobSpec,
        (_, partition): Partition<'a>,
    ) -> Vec<&'a Name> {
        let job_qos = self.qos_of(spec);
        let mut names: Vec<_> = partition.qos.iter().chain(job_qos.map(|(name, _)| name)).collect();
        names.dedup();
        if job_qos.is_some_and(|(_, qos)| qos.over_partition) {
            names.reverse();
        }
        names
    }

    /// Checks that the job has at least the amounts that its QOS require.
    pub(super) fn check_minimums(
        &self,
        spec: &JobSpec,
        partition @ (_, partition_spec): Partition<'_>,
        tres: &Tres,
    ) -> Result<(), SlurmReason> {
        let mut checked = Vec::new();
        for name in self.qos_by_precedence(spec, partition) {
            let Some(qos) = self.catalog.qos.get(name) else { continue };
            for (resource, &least) in &qos.least {
                let need = Meter::new(self, spec, partition_spec).amount(resource, tres);
                let need = need.unwrap_or(0);
                if need < least && !checked.contains(&resource) {
                    let (qos, resource) = (name.clone(), resource.clone());
                    return Err(SlurmReason::TooSmall { qos, resource, least, need });
                }
                checked.push(resource);
            }
        }
        Ok(())
    }
}
