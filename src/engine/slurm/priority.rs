//! The order of a queue: by priority and arrival, and under Slurm by reservation, tier and fair
//! share too.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::request::Request;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{CORE, Time};
use crate::engine::slurm::fair_share::FairShareFactors;

/// The lesser goes first.
pub type QueueOrder = (Reverse<(bool, u64, i64)>, Option<Time>);

pub struct Priorities<'a> {
    cluster: &'a Cluster,
    pub standings: BTreeMap<ConsumerId, FairShareFactors>,
}

impl<'a> Priorities<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, standings: cluster.fair_shares() }
    }

    /// What fair share adds to the priority of a consumer's jobs.
    pub fn points(&self, id: ConsumerId) -> i64 {
        let weight = self
            .cluster
            .scheduler(&self.cluster.consumers[id].spec.group)
            .map_or(0, |it| it.fair_share_weight);
        (self.standings.get(&id).and_then(|it| it.factor).unwrap_or(0.0) * weight as f64) as i64
    }

    pub fn priority(&self, job: &Job) -> i64 {
        job.spec.priority.saturating_add(job.consumer.map_or(0, |id| self.points(id)))
    }

    pub fn turn(&self, job: &Job) -> QueueOrder {
        let (cluster, spec) = (self.cluster, &job.spec);
        let (is_reserved, tier) = match cluster.scheduler(&spec.group) {
            Some(_) => (
                spec.reservation.is_some(),
                cluster.partitions_for(&spec.group, job.on())[0].1.tier,
            ),
            None => (false, 0),
        };
        (Reverse((is_reserved, tier, self.priority(job))), spec.arrives.map(|it| it.now))
    }
}

impl Cluster {
    /// What a new job's priority has apart from fair share.
    pub(super) fn first_priority(
        &self,
        scheduler: &SchedulerSpec,
        spec: &JobSpec,
        request: &Request,
    ) -> i64 {
        let part = |of: u64, whole: Option<u64>| of as f64 / whole.unwrap_or(0).max(1) as f64;
        let catalog = &self.catalog;
        let partition = part(
            self.partitions_for(&spec.group, &spec.on)[0].1.priority,
            catalog.partitions.values().map(|it| it.priority).max(),
        );
        let qos = part(
            self.qos_of(spec).map_or(0, |it| it.1.priority),
            catalog.qos.values().map(|it| it.priority).max(),
        );
        let cpus = self.nodes.values().map(|node| node.capacity.threads / CORE).sum();
        let nodes = request.nodes.map_or(1, |it| it.0);
        let size = (part(nodes, Some(self.nodes.len() as u64))
            + part(
                request.tasks.unwrap_or(nodes) * request.cpus_per_task.unwrap_or(1),
                Some(cpus),
            ))
            / 2.0;
        let size = if scheduler.favor_small { 1.0 - size } else { size };
        let factors = [
            (scheduler.partition_weight, partition),
            (scheduler.qos_weight, qos),
            (scheduler.size_weight, size),
        ];
        factors.iter().map(|&(weight, factor)| weight as f64 * factor.clamp(0.0, 1.0)).sum::<f64>()
            as i64
            - request.nice.unwrap_or(0)
    }
}
