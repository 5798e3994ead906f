//! Checks a job against the limits and the access lists of one partition.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::quota::Measure;
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::units::{CORE, Seconds};
use crate::engine::slurm::accounts::{accounts_of, list_allows};
use crate::engine::{Cluster, Name};

/// The figures of a whole job that a partition limits.
#[derive(Clone, Copy)]
pub struct JobSize {
    pub time: Option<Seconds>,
    pub cpus: u64,
    /// The fewest nodes that the job needs, and the most that it asks for.
    pub nodes: u64,
    pub most_nodes: u64,
}

/// The sum of `amounts`, if it is less than `need`. The adding stops early, because a partition can
/// have very many nodes.
fn total_if_below(need: u64, mut amounts: impl Iterator<Item = u64>) -> Option<u64> {
    amounts.try_fold(0, |sum, amount| (sum + amount < need).then_some(sum + amount))
}

/// Checks the rules that keep a partition for root, or for jobs in a reservation.
pub(super) fn check_admittance(
    spec: &JobSpec,
    (name, partition): Partition<'_>,
) -> Result<(), SlurmReason> {
    let lacks_root = partition.root_only && spec.user.as_deref().is_some_and(|user| user != "root");
    let lacks_reservation = partition.needs_reservation && spec.reservation.is_none();
    match name {
        Some(name) if lacks_root || lacks_reservation => {
            Err(SlurmReason::NotAllowed { what: "partition", name: name.clone() })
        }
        Some(_) | None => Ok(()),
    }
}

/// Checks that the partition accepts new jobs.
pub(super) fn check_open((name, partition): Partition<'_>) -> Result<(), SlurmReason> {
    match name {
        Some(name) if !partition.state.accepts_jobs() => {
            Err(SlurmReason::Closed { partition: name.clone(), state: partition.state })
        }
        Some(_) | None => Ok(()),
    }
}

impl Cluster {
    /// The first partition that accepts jobs, of this one and the chain of its alternates.
    pub(super) fn open_alternate(&self, name: &str) -> Option<&Name> {
        let partitions = &self.catalog.partitions;
        let chain = std::iter::successors(partitions.get_key_value(name), |(_, partition)| {
            partitions.get_key_value(partition.alternate.as_ref()?)
        });
        // The alternates may form a circle.
        let (name, _) =
            chain.take(partitions.len()).find(|(_, partition)| partition.state.accepts_jobs())?;
        Some(name)
    }

    /// The partitions of a new job that accept it. It is an error if none does.
    pub(super) fn open_partitions(
        &self,
        spec: &JobSpec,
    ) -> Result<Vec<Partition<'_>>, SlurmReason> {
        let mut partitions = self.partitions_for(&spec.group, &spec.on);
        if partitions.iter().all(|&partition| check_open(partition).is_err()) {
            check_open(partitions[0])?;
        }
        partitions.retain(|&partition| check_open(partition).is_ok());
        Ok(partitions)
    }

    /// Checks that the partition could run a job of this size, and that it allows the job's account
    /// and QOS.
    pub(super) fn check_partition_limits(
        &self,
        spec: &JobSpec,
        (name, partition): Partition<'_>,
        size: JobSize,
    ) -> Result<(), SlurmReason> {
        check_admittance(spec, (name, partition))?;
        let Some(name) = name else { return Ok(()) };
        let qos = self.qos_of(spec);
        let out_of_bounds = |measure, bound, need| {
            Err(SlurmReason::Bound { partition: name.clone(), measure, bound, need })
        };
        let check_at_most = |measure, most: Option<u64>, need: u64| match most {
            Some(most) if need > most => out_of_bounds(measure, most, need),
            Some(_) | None => Ok(()),
        };

        // A QOS can lift the partition's limits on time and on nodes.
        if !qos.is_some_and(|(_, qos)| qos.any_time) {
            check_at_most(Measure::Time, partition.max_time, size.time.unwrap_or(0))?;
        }
        if !qos.is_some_and(|(_, qos)| qos.any_nodes) {
            check_at_most(Measure::Nodes, partition.max_nodes, size.most_nodes)?;
            if size.nodes < partition.min_nodes {
                return out_of_bounds(Measure::Nodes, partition.min_nodes, size.nodes);
            }
        }

        // The job cannot have more nodes or CPUs than the partition has in all.
        let members = || self.nodes.values().filter(|node| node.spec.tags.contains(name));
        check_at_most(
            Measure::Nodes,
            total_if_below(size.nodes, members().map(|_| 1)),
            size.nodes,
        )?;
        let threads = size.cpus.saturating_mul(CORE);
        let most_per_node = partition.max_cpus_per_node.map_or(u64::MAX, |most| most * CORE);
        let usable_threads = members().map(|node| node.capacity.threads.min(most_per_node));
        check_at_most(
            Measure::Common(Resource::Threads),
            total_if_below(threads, usable_threads),
            threads,
        )?;

        let allows_account = accounts_of(spec)
            .first()
            .is_none_or(|account| list_allows(&partition.accounts, &[account]));
        let allows_qos = qos.is_none_or(|(qos, _)| list_allows(&partition.allow_qos, &[qos]));
        if !(allows_account && allows_qos) {
            return Err(SlurmReason::NotAllowed { what: "partition", name: name.clone() });
        }
        Ok(())
    }
}
